"""A search whose loop is the caller's."""

import contextlib
import math
import numbers
import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dsml import from_scipy, jobs
from dsml.evaluations import choices_of, is_active
from dsml.library import TAKES_SEEDS, Evaluation, Handle, JobError, is_large
from dsml.objective import Objective, evaluation_of
from dsml.point import point_of
from dsml.result import Result, result_of
from dsml.run import Array, RunError, tomllib

Table = Mapping[str, Any]
Folder = str | os.PathLike[str] | None

FINISHED = ("generations", "cost", "target", "converged", "exhausted")
# Without a stop rule, a run ends with its first search, which under noise may never narrow.
MOST_PER_DIMENSION = 10_000
NO_CAP = 2**53  # from here on a double cannot count
HEAD = 1000  # the values by which a point is looked up
# How libdsml's messages name what a caller gave as an argument.
ARGUMENTS = {
    "cns.mean": "x0",
    "system.dimension": "x0",
    "cns.": "",
    "--fresh or another --": "another ",
}

# The open searches that a later one may take a folder from, by the thread that made them and that
# folder. When a notebook's cell runs again, its last Search lives until the new one has been made.
_replaceable: weakref.WeakValueDictionary[Any, Handle] = weakref.WeakValueDictionary()


def _start_of(x0: ArrayLike | None) -> Array | None:
    try:
        start = None if x0 is None else np.atleast_1d(np.asarray(x0))
        if start is not None and start.dtype != np.float32:
            start = start.astype(float, casting="same_kind")
    except (TypeError, ValueError) as cause:
        raise JobError(f"x0 must be an array of real numbers, not {x0!r}") from cause
    if start is not None and not (start.size and np.isfinite(start).all()):
        raise JobError(f"x0 must hold one or more finite numbers, not {x0!r}")
    return start


def _cap_of(name: str, value: Any) -> int | None:
    if value is not None and not (isinstance(value, numbers.Real) and float(value) >= 0):
        raise JobError(f"{name} must be a number from 0, or None, not {value!r}")
    return None if value is None or float(value) >= NO_CAP else int(float(value))


def traits_of(f: Any, args: tuple[Any, ...] = ()) -> int:
    return TAKES_SEEDS * Objective(f, args, "loss", ()).takes_rng


def _open_isotropic(job: Mapping[str, Any], folder: Path | None, traits: int) -> Handle | None:
    """The start of such a search is too large to write in its job, and may stay in float32. None
    if the job, or the run in its folder, needs another family."""
    cns, system = job.get("cns"), job["system"]
    if not isinstance(cns, Mapping) or not isinstance(size := system.get("dimension"), int):
        return None
    start = None
    if isinstance(mean := cns.get("mean"), np.ndarray) and mean.size == size:
        start, cns = np.ascontiguousarray(_start_of(mean)), {**cns, "mean": None}
        system = {"precision": start.dtype.name, **system}
        if start.dtype.name != system["precision"]:
            return None
    job = {**job, "system": system, "cns": cns}
    if not is_large(jobs.as_toml(job), folder, start, traits):
        return None
    return Handle(jobs.as_toml({**job, "cns": {**cns, "family": "isotropic"}}), folder, start)


class LargeBatch:
    """Points that are made one at a time, as they are read."""

    def __init__(self, handle: Handle, count: int, like: Array) -> None:
        self.handle, self.count, self.like = handle, count, like

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Array]:
        return (
            self.handle.point(i, np.empty(self.like.shape, self.like.dtype))
            for i in range(self.count)
        )

    def whole(self) -> Array:
        points = np.empty((self.count, *self.like.shape), self.like.dtype)
        for index, point in enumerate(points):
            self.handle.point(index, point)
        return points


class Search:
    """Asks for points, and is told their scores. It can be pickled at any moment.

    x0           where to begin; None if `parameters` says it all
    sigma        the first standard deviation: one number, or one per coordinate
    bounds       a pair (lower, upper) for each coordinate, or SciPy's Bounds
    parameters   named parameters, as the job's [parameters] table
    objectives   outputs to trade against each other, such as {"mass": "min", "stiffness": "max"}
    constraints  limits on further outputs, as [constraints]; or SciPy's constraints
    stop         as [stop], such as {"cost": 500}; without it the run ends when a search converges
    maxfev       the most points to ask for, and `maxiter` the most generations. To reach either is
                 no success
    tol          SciPy's name for `tolerance`
    residuals    whether a score is an array, whose sum of squares is the loss
    parallel     how many points a batch should have, at least
    output       a folder in which to keep an ordinary run, or from which to go on

    Further keyword arguments are keys of [cns].
    """

    constraints: from_scipy.Constraints | None = None
    _shortfalls: Mapping[str, str] = {}  # the message for each stop reason that is no success here
    _place: Any = None  # its key in _replaceable
    _maxfev: int | None = None
    _refused = 0  # the points that keep_feasible has kept from the caller

    def __init__(
        self,
        x0: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        *,
        seed: int = 1,
        bounds: Any = None,
        parameters: Table | None = None,
        objectives: Mapping[str, str] | None = None,
        constraints: Any = None,
        stop: Table | None = None,
        maxfev: float | None = None,
        maxiter: float | None = None,
        tol: float | None = None,
        residuals: bool = False,
        maximize: bool = False,
        parallel: int | None = None,
        output: Folder = None,
        _tables: Mapping[str, Table] = {},
        _traits: int = 0,
        **cns: Any,
    ) -> None:
        start = _start_of(x0)
        if start is None and not parameters:
            raise JobError("x0 or parameters must be given")
        if start is not None and parameters and start.size != len(parameters):
            raise JobError(f"x0 has {start.size} numbers, and parameters names {len(parameters)}")
        shape = () if start is None else start.shape
        if bounds is not None:
            cns = (sides := from_scipy.bounds_of(bounds)) | cns
            if start is not None and sides["lower"].size in (1, start.size):
                # In doubles, since a bound may round outwards in float32.
                inside = np.clip(start.ravel().astype(float), sides["lower"], sides["upper"])
                start = start if (inside == start.ravel()).all() else inside.reshape(shape)
        constraints = list(constraints) if isinstance(constraints, np.ndarray) else constraints
        if constraints and from_scipy.are_scipys(constraints):
            start = None if start is None else start.astype(float)
            self.constraints = from_scipy.Constraints(constraints, start)
            constraints = self.constraints.table
        for key, value in (("mean", start), ("sigma", sigma), ("tolerance", tol)):
            if value is not None:
                cns[key] = value
        cns = {key: np.ravel(v) if np.shape(v) == shape != () else v for key, v in cns.items()}
        size = len(parameters or ()) or math.prod(shape)
        job: dict[str, Any] = {"seed": seed, "parallel": parallel, "parameters": parameters}
        job["stop"] = self._stop_rules(stop or {}, maxfev, maxiter, size, cns)
        job |= {"objectives": objectives, "constraints": constraints or None, "cns": cns, **_tables}
        job["system"] = {
            "dimension": None if start is None else start.size,
            "sense": "reward" if maximize else "loss",
            "residuals": residuals,
            **job.get("system", {}),
        }
        try:
            self._open(job, output, shape, _traits)
        except JobError as fault:
            message = str(fault)
            for key, argument in ARGUMENTS.items():
                message = message.replace(key, argument)
            raise JobError(message) from None

    def _stop_rules(
        self, stop: Table, maxfev: Any, maxiter: Any, size: int, cns: dict[str, Any]
    ) -> Table:
        """The job's [stop]. A caller's `stop` is a budget to spend, where SciPy's are only caps."""
        if not isinstance(stop, Mapping):
            raise JobError(f'stop must be a dict, such as {{"cost": 500}}, not {stop!r}')
        rules = {name: value for name, value in stop.items() if value is not None}
        self._maxfev, maxiter = _cap_of("maxfev", maxfev), _cap_of("maxiter", maxiter)
        if maxiter == 0:  # only the start is scored
            self._maxfev = int(self._maxfev != 0)
        caps = {"cost": ("maxfev", self._maxfev), "generations": ("maxiter", maxiter)}
        if not rules:
            cns.setdefault("restarts", 0)
            if self._maxfev is None:
                caps["cost"] = "cost", MOST_PER_DIMENSION * size
        self._shortfalls = {}
        for rule, (name, cap) in caps.items():
            # A rule that is no number is left for libdsml to refuse.
            if (
                cap
                and isinstance(own := rules.get(rule, math.inf), numbers.Real)
                and cap < float(own)
            ):
                rules[rule], self._shortfalls[rule] = cap, name
        return rules

    @classmethod
    def from_job(cls, job: Mapping[str, Any], output: Folder = None, _traits: int = 0) -> "Search":
        """For a whole job with [cns] or [posterior], whose [system] names no model."""
        search = cls.__new__(cls)
        search._open(job, output, (), _traits)
        return search

    def _open(
        self, job: Mapping[str, Any], output: Folder, shape: tuple[int, ...], traits: int
    ) -> None:
        folder = None if output is None else Path(output)
        self._place = folder and (os.getpid(), threading.current_thread(), folder.resolve())
        if earlier := _replaceable.pop(self._place, None):
            with contextlib.suppress(RunError):  # as when its folder has been removed
                earlier.close()
        handle = _open_isotropic(job, folder, traits) or Handle(jobs.as_toml(job), folder)
        if folder:
            _replaceable[self._place] = handle
        self._adopt(handle, shape)

    def _adopt(self, handle: Handle, shape: tuple[int, ...]) -> None:
        self.handle = handle
        self.job: dict[str, Any] = tomllib.loads(self.handle.job())
        system = self.job["system"]
        self.sense: str = "residuals" if system["residuals"] else system["sense"]
        self.objectives: list[str] = list(self.job.get("objectives", ()))
        self._shape = shape if len(shape) > 1 else ()
        self._like: Array | None = None  # a point's shape and type, if points are large
        if self.job.get("cns", {}).get("family") == "isotropic":
            zero = np.zeros((), system["precision"])
            self._like = np.broadcast_to(zero, self._shape or handle.dimension)
        self._kinds: dict[str, Any] = {
            name: choices_of(own) or (round if "integer" in own["kind"] else float)
            for name, own in self.job.get("parameters", {}).items()
        }
        self._conditional = [name for name in self._kinds if "when" in self.job["parameters"][name]]

    def _named(self, values: Array) -> dict[str, Any]:
        named = {
            name: kind[round(value)] if isinstance(kind, list) else kind(value)
            for (name, kind), value in zip(
                self._kinds.items(), values[: len(self._kinds)].tolist(), strict=True
            )
        }
        for name in self._conditional:
            if not is_active(name, self.job["parameters"], named):
                named[name] = None
        return named

    def _shaped(self, points: Array) -> Any:
        if self._kinds:
            return [point_of(values, self._named(values)) for values in points]
        return points.reshape(-1, *self._shape) if self._shape else points

    def ask(self) -> Any:
        """The next batch: an array with a point in each row, or with `parameters` a list of Points.
        Its size varies, and is 0 once the run has ended. Until it is told, it stays the same."""
        points = self.ask_lazily()
        return points.whole() if isinstance(points, LargeBatch) else points

    def ask_lazily(self) -> Any:
        """As ask, but large points are made one by one as they are iterated over."""
        points = self._batch()
        return points if isinstance(points, LargeBatch) else self._shaped(points)

    def _batch(self) -> Array | LargeBatch:
        if self._like is not None:
            count = len(range(self.handle.count())[: self._calls_left])
            return LargeBatch(self.handle, count, self._like)
        points, limits = self.handle.ask(), self.constraints
        while limits and limits.kept:
            outside = [i for i, x in enumerate(self._shaped(points)) if not limits.admit(x)]
            if not outside:
                break
            for index in outside:
                self.handle.tell_one(index, Evaluation(math.nan))
            self._refused += len(outside)
            points = self.handle.ask()
        return points if self._maxfev is None else points[: self._calls_left]

    @property
    def _calls_left(self) -> int | None:
        return None if self._maxfev is None else self._maxfev - self.handle.told + self._refused

    def tell(self, points: Iterable[Any], scores: Iterable[Any]) -> None:
        """Takes what f gave for some or all points of the batch, in any order: a number, a dict
        with further outputs, or residuals. The next ask gives any that were left out."""
        given, found = list(points), list[Evaluation]()
        try:
            for each in scores:
                found.append(evaluation_of(each, self.sense, self.objectives))
        except BaseException:
            if not isinstance(scores, Sized):  # they are made as they are read, as by map
                self._tell(given[: len(found)], found)
            raise
        self._tell(given, found)

    def _places(self, given: list[Any]) -> list[int]:
        """Where in the batch each point is. A large one is looked up by its head, and compared."""
        batch, head = self._batch(), slice(HEAD)
        unplaced: dict[bytes, list[tuple[int, Array]]] = {}
        with contextlib.suppress(TypeError, ValueError):
            for number, each in enumerate(given):
                values = np.asarray(each, float if self._like is None else None).reshape(-1)
                unplaced.setdefault(values[head].astype(float).tobytes(), []).append(
                    (number, values)
                )
        places = {}
        for index, values in enumerate(batch):
            values = values.reshape(-1)
            alike = unplaced.get(values[head].astype(float).tobytes(), [])
            for at, (number, other) in enumerate(alike):
                if values.size < HEAD or np.array_equal(values, other):
                    places[number] = index
                    del alike[at]
                    break
            if len(places) == len(given):
                return [places[number] for number in range(len(given))]
        if given:
            raise JobError("points must be those of the last ask, unchanged, and told once")
        return []

    def _tell(self, given: list[Any], found: list[Evaluation]) -> None:
        if len(given) != len(found):
            raise JobError(f"there are {len(given)} points and {len(found)} scores")
        for index, x, each in zip(self._places(given), given, found, strict=True):
            self.handle.tell_one(
                index, self.constraints.added(x, each) if self.constraints else each
            )

    @property
    def done(self) -> bool:
        return not len(self._batch())

    @property
    def result(self) -> Result:
        (point, score), summary = self.handle.best(), self.handle.summary()
        errors, doubts = summary.get("standard_errors"), summary["warnings"]
        if errors is not None:
            errors = np.array(list(errors.values()) if self._kinds else errors, float)
        if summary["non_finite"] <= self._refused != 0:  # libdsml takes those points for failures
            doubts = [text for text in doubts if "not finite" not in text]
        if summary["stop_reason"] == "unreliable":
            doubts = [*doubts, summary["failure"]]
        point = point if self._like is None else point.astype(self._like.dtype, copy=False)
        result = result_of({"x": self._shaped(point[None])[0], "fun": score})
        reason = summary["stop_reason"] or ("maxfev" if self._calls_left == 0 else "running")
        success = reason in FINISHED and reason not in self._shortfalls and math.isfinite(score)
        result.set_ending(self._shortfalls.get(reason, reason), success)
        result.update(
            nfev=summary["evaluations"] - self._refused,
            nit=summary["generations"],
            parameters=self._named(point),
            standard_errors=errors,
            warnings=doubts,
            summary=summary,
        )
        if self.objectives:
            result.front = self.handle.front(self.job.get("parameters", {}))
            balanced = (summary["front"]["balanced"] or {}).get("objectives", {})
            result.fun = np.array([balanced.get(name) for name in self.objectives], float)
        return result

    # A pickle outlives releases, so it holds a checkpoint and only what that cannot give back.
    def __getstate__(self) -> tuple[Any, ...]:
        names = ("constraints", "_shortfalls", "_maxfev", "_refused")
        own = {name: getattr(self, name) for name in names}
        return self.handle.saved(), self._shape, *own.items(), ("told", self.handle.told)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._adopt(Handle.restored(state[0]), state[1])
        own = dict(state[2:])
        self.handle.told = own.pop("told", 0)
        vars(self).update(own)

    def close(self) -> None:
        """Saves a run that has a folder, and releases that."""
        self.handle.close()

    def __enter__(self) -> "Search":
        _replaceable.pop(self._place, None)  # within `with`, it is plainly still in use
        return self

    def __exit__(self, *fault: object) -> None:
        self.close()
