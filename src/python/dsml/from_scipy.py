"""SciPy's bounds, constraints and callbacks, in dsml's own terms."""

import contextlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np

from dsml.library import Evaluation, JobError
from dsml.result import Result

MOST_CONSTRAINED = 1000  # outputs, as in space/constraints.h


def bounds_of(bounds: Any) -> dict[str, Any]:
    """From SciPy's Bounds, or a pair for each coordinate. One pair stands for all."""
    try:
        if hasattr(bounds, "lb"):
            bounds = np.broadcast(bounds.lb, bounds.ub)
        pairs = [(-np.inf if a is None else a, np.inf if b is None else b) for a, b in bounds]
        lower, upper = (np.hstack(side).astype(float) for side in zip(*pairs, strict=True))
    except (TypeError, ValueError):
        raise JobError("bounds must have a pair (lower, upper) for each coordinate") from None
    return {"lower": lower.squeeze(), "upper": upper.squeeze()}


def are_scipys(constraints: Any) -> bool:
    return not isinstance(constraints, Mapping) or callable(constraints.get("fun"))


def _values(constraint: Any, x: Any) -> Any:
    x = np.array(x, float)  # the function may write to it
    if isinstance(constraint, Mapping):
        return np.ravel(constraint["fun"](x, *constraint.get("args", ())))
    return np.ravel(constraint.A @ x if hasattr(constraint, "A") else constraint.fun(x))


def _limits(constraint: Any) -> tuple[Any, Any, Any]:
    """Lower, upper and keep_feasible."""
    if hasattr(constraint, "A") or hasattr(constraint, "fun"):
        return constraint.lb, constraint.ub, constraint.keep_feasible
    is_dict = isinstance(constraint, Mapping) and "fun" in constraint
    if not is_dict or (kind := str(constraint.get("type")).lower()) not in ("eq", "ineq"):
        raise JobError(
            "each of constraints must be a LinearConstraint, a NonlinearConstraint, or a dict "
            'with a fun and the type "eq" or "ineq"'
        )
    return 0.0, 0.0 if kind == "eq" else np.inf, False


class Constraints:
    """SciPy's, as further outputs of each evaluation. `table` is the job's limits on those."""

    def __init__(self, given: Any, x0: Any) -> None:
        if x0 is None:
            raise JobError("constraints in SciPy's form need x0")
        self._given = given if isinstance(given, list | tuple) else [given]
        self.kept: list[tuple[Any, Any, Any]] = []  # those with keep_feasible, and their limits
        names, parts = [], []
        for number, each in enumerate(self._given):
            lower, upper, keeps, _ = np.broadcast_arrays(*_limits(each), _values(each, x0))
            if (keeps := keeps & (lower != upper)).any():
                self.kept.append((each, *np.where(keeps, [lower, upper], [[-np.inf], [np.inf]])))
            names += [f"c{number}_{index}" for index in range(lower.size)]
            parts.append([lower, upper])
        if not self.admit(x0):
            raise JobError("x0 must meet the constraints that have keep_feasible")
        self._lower, self._upper = lower, upper = np.hstack(parts).astype(float)
        rows = np.flatnonzero(np.isfinite(lower) | np.isfinite(upper))
        # Where there are too many, the worst breach of a run of inequalities stands for them all.
        self._runs: dict[str, Any] = {}
        is_equal = (lower == upper)[rows]
        if len(rows) > MOST_CONSTRAINED > is_equal.sum():
            runs = np.array_split(rows[~is_equal], MOST_CONSTRAINED - is_equal.sum())
            self._runs, rows = {f"breach_{i}": run for i, run in enumerate(runs)}, rows[is_equal]
        self._rows = {names[row]: row for row in rows}
        self.table = {name: {"upper": 0.0} for name in self._runs}
        for name, row in self._rows.items():
            sides = {"lower": lower[row], "upper": upper[row]}
            self.table[name] = {side: at for side, at in sides.items() if np.isfinite(at)}

    def admit(self, x: Any) -> bool:
        """Whether keep_feasible lets f be called there."""
        return all(
            np.all((lower <= (values := _values(each, x))) & (values <= upper))
            for each, lower, upper in self.kept
        )

    def added(self, x: Any, found: Evaluation) -> Evaluation:
        values = np.hstack([_values(each, x) for each in self._given]).astype(float)
        outputs = {name: values[row] for name, row in self._rows.items()}
        for name, run in self._runs.items():
            outputs[name] = np.fmax(
                self._lower[run] - values[run], values[run] - self._upper[run]
            ).max()
        return found._replace(outputs={**found.outputs, **outputs})

    def score(self, objective: Callable[[Any, int], Evaluation], x: Any, seed: int) -> Evaluation:
        before = np.array(x)  # f may write to it
        return self.added(before, objective(x, seed))


def callback_of(callback: Callable[..., object]) -> Callable[[Result], None]:
    """As SciPy calls it: once in each iteration, and with no regard for what it returns."""
    takes_result, iterations = False, 0
    with contextlib.suppress(ValueError):  # as for some that are compiled
        takes_result = set(inspect.signature(callback).parameters) == {"intermediate_result"}

    def call(result: Result) -> None:
        nonlocal iterations
        if result.nit > iterations:
            iterations = result.nit
            callback(intermediate_result=result) if takes_result else callback(result.x)

    return call


class MethodName(str):
    """shgo asks any method for its name in lower case. So does lmfit.minimize, which then matches
    prefixes, and would run Nelder-Mead for an unknown name without a word."""

    def startswith(self, *prefix: Any) -> NoReturn:
        raise JobError("lmfit takes method=dsml.minimize only in Minimizer.scalar_minimize")
