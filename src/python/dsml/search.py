"""A search whose loop is the caller's."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dsml import jobs
from dsml.evaluations import choices_of
from dsml.library import Handle, JobError
from dsml.objective import evaluation_of
from dsml.point import point_of
from dsml.run import Array, tomllib

Table = Mapping[str, Any]
Folder = str | os.PathLike[str] | None

FINISHED = ("generations", "cost", "target", "converged", "exhausted")
ARGUMENTS = {
    "cns.mean": "x0",
    "system.dimension": "x0",
    "cns.": "",
    "--fresh or another --": "another ",
}


@dataclass
class Result:
    """The answer so far. Its first fields are SciPy's, and `result["x"]` works too."""

    x: Array
    fun: float  # the loss, or the reward of maximize
    nfev: int  # the evaluations so far, with those that measured the answer
    nit: int  # generations
    success: bool  # whether it has ended by a stop rule, at a point that meets the constraints
    status: int
    message: str  # the summary's stop_reason, or "running", "interrupted" or "callback"
    parameters: dict[str, Any]
    standard_errors: Array | None  # of a fit
    warnings: list[str]
    summary: dict[str, Any] = field(repr=False)

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


def _start_of(x0: ArrayLike | None) -> Array | None:
    try:
        start = (
            None if x0 is None else np.atleast_1d(np.asarray(x0).astype(float, casting="same_kind"))
        )
    except (TypeError, ValueError) as cause:
        raise JobError(f"x0 must be an array of real numbers, not {x0!r}") from cause
    if start is not None and not (start.size and np.isfinite(start).all()):
        raise JobError(f"x0 must hold one or more finite numbers, not {x0!r}")
    return start


class Search:
    """Asks for points, and is told their scores. It can be pickled at any moment.

    x0           where to begin; None if `parameters` says it all
    sigma        the first standard deviation: one number, or one per coordinate
    parameters   named parameters, as the job's [parameters] table
    constraints  limits on further outputs, as [constraints]
    stop         as [stop], such as {"cost": 500, "target": 1e-8}
    residuals    whether a score is an array, whose sum of squares is the loss
    parallel     how many points a batch should have, at least
    output       a folder in which to keep an ordinary run, or from which to go on

    Further keyword arguments are keys of [cns].
    """

    def __init__(
        self,
        x0: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        *,
        seed: int = 1,
        parameters: Table | None = None,
        constraints: Table | None = None,
        stop: Table | None = None,
        residuals: bool = False,
        maximize: bool = False,
        parallel: int | None = None,
        output: Folder = None,
        _tables: Mapping[str, Table] = {},
        **cns: Any,
    ) -> None:
        start = _start_of(x0)
        if start is None and not parameters:
            raise JobError("x0 or parameters must be given")
        if start is not None and parameters and start.size != len(parameters):
            raise JobError(f"x0 has {start.size} numbers, and parameters names {len(parameters)}")
        for key, value in (("mean", start), ("sigma", sigma)):
            if value is not None:
                cns[key] = value
        shape = () if start is None else start.shape
        cns = {key: np.ravel(v) if np.shape(v) == shape != () else v for key, v in cns.items()}
        job: dict[str, Any] = {"seed": seed, "parallel": parallel, "parameters": parameters}
        job |= {"constraints": constraints, "stop": stop, "cns": cns, **_tables}
        job["system"] = {
            "dimension": None if start is None else start.size,
            "sense": "reward" if maximize else "loss",
            "residuals": residuals,
            **job.get("system", {}),
        }
        try:
            self._open(job, output, shape)
        except JobError as fault:
            message = str(fault)
            for key, argument in ARGUMENTS.items():
                message = message.replace(key, argument)
            raise JobError(message) from None

    @classmethod
    def from_job(cls, job: Mapping[str, Any], output: Folder = None) -> "Search":
        """For a whole job with [cns] or [posterior], whose [system] names no model."""
        search = cls.__new__(cls)
        search._open(job, output, ())
        return search

    def _open(self, job: Mapping[str, Any], output: Folder, shape: tuple[int, ...]) -> None:
        try:
            handle = Handle(jobs.as_toml(job), None if output is None else Path(output))
        except JobError as fault:
            raise JobError(jobs.without_place(str(fault), "the job")) from None
        self._adopt(handle, shape)

    def _adopt(self, handle: Handle, shape: tuple[int, ...]) -> None:
        self.handle = handle
        self.job: dict[str, Any] = tomllib.loads(self.handle.job())
        system = self.job["system"]
        self.sense: str = "residuals" if system["residuals"] else system["sense"]
        self._shape = shape if len(shape) > 1 else ()
        self._kinds: dict[str, Any] = {
            name: choices_of(own) or (round if "integer" in own["kind"] else float)
            for name, own in self.job.get("parameters", {}).items()
        }

    def _named(self, values: Array) -> dict[str, Any]:
        return {
            name: kind[round(value)] if isinstance(kind, list) else kind(value)
            for (name, kind), value in zip(self._kinds.items(), values.tolist(), strict=False)
        }

    def _shaped(self, points: Array) -> Any:
        if self._kinds:
            return [point_of(values, self._named(values)) for values in points]
        return points.reshape(-1, *self._shape) if self._shape else points

    def ask(self) -> Any:
        """The next batch: an array with a point in each row, or with `parameters` a list of Points.
        Its size varies, and is 0 once the run has ended. Until it is told, it stays the same."""
        return self._shaped(self.handle.ask())

    def tell(self, points: Iterable[Any], scores: Iterable[Any]) -> None:
        """Takes what f gave for some or all points of the batch, in any order: a number, a dict
        with further outputs, or residuals. The next ask gives any that were left out."""
        given, found = list(points), [evaluation_of(each, self.sense) for each in scores]
        if len(given) != len(found):
            raise JobError(f"there are {len(given)} points and {len(found)} scores")
        waiting: dict[bytes, list[int]] = {}
        for index, values in enumerate(self.handle.ask()):
            waiting.setdefault(values.tobytes(), []).append(index)
        try:
            places = [waiting[np.asarray(each, float).tobytes()].pop(0) for each in given]
        except (KeyError, IndexError, TypeError, ValueError):
            raise JobError(
                "points must be those of the last ask, unchanged, and told once"
            ) from None
        for index, each in zip(places, found, strict=True):
            self.handle.tell_one(index, each)

    @property
    def done(self) -> bool:
        return not len(self.handle.ask())

    @property
    def result(self) -> Result:
        (point, score), summary = self.handle.best(), self.handle.summary()
        errors, reason = summary.get("standard_errors"), summary["stop_reason"] or "running"
        if errors is not None:
            errors = np.array(list(errors.values()) if self._kinds else errors, float)
        success = reason in FINISHED and math.isfinite(score)
        return Result(
            x=self._shaped(point[None])[0],
            fun=score,
            nfev=summary["evaluations"],
            nit=summary["generations"],
            success=success,
            status=int(not success),
            message=reason,
            parameters=self._named(point),
            standard_errors=errors,
            warnings=summary["warnings"],
            summary=summary,
        )

    # Only the checkpoint's format is promised, so all else is made anew from it.
    def __getstate__(self) -> tuple[bytes, tuple[int, ...]]:
        return self.handle.saved(), self._shape

    def __setstate__(self, state: tuple[bytes, tuple[int, ...]]) -> None:
        self._adopt(Handle.restored(state[0]), state[1])

    def close(self) -> None:
        """Saves a run that has a folder, and releases that."""
        self.handle.close()

    def __enter__(self) -> "Search":
        return self

    def __exit__(
        self, kind: type | None, fault: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()
