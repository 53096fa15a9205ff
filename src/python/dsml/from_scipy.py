"""What scipy.optimize.minimize passes to a `method`, in dsml's own terms."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from dsml.library import JobError

STOP_RULES = {"maxfev": "cost", "maxiter": "generations"}


def bounds_of(bounds: Any) -> dict[str, Any]:
    """From SciPy's Bounds, or a pair for each coordinate."""
    if hasattr(bounds, "lb"):
        return {"lower": np.squeeze(bounds.lb), "upper": np.squeeze(bounds.ub)}
    try:
        pairs = [(-np.inf if a is None else a, np.inf if b is None else b) for a, b in bounds]
    except (TypeError, ValueError):
        raise JobError("bounds must have a pair (lower, upper) for each coordinate") from None
    return {"lower": [pair[0] for pair in pairs], "upper": [pair[1] for pair in pairs]}


def are_scipys(constraints: Any) -> bool:
    return not isinstance(constraints, Mapping) or callable(constraints.get("fun"))


def _values(constraint: Any, x: Any) -> Any:
    if isinstance(constraint, Mapping):
        return np.ravel(constraint["fun"](x, *constraint.get("args", ())))
    return np.ravel(constraint.A @ x if hasattr(constraint, "A") else constraint.fun(x))


def _limits(constraint: Any) -> tuple[Any, Any]:
    if not isinstance(constraint, Mapping):
        return constraint.lb, constraint.ub
    if constraint.get("type") not in ("eq", "ineq"):
        raise JobError('each of constraints must have the type "eq" or "ineq"')
    return 0.0, 0.0 if constraint["type"] == "eq" else np.inf


class Constrained:
    """A function whose further outputs are those of SciPy's constraints. `table` limits them."""

    def __init__(self, function: Callable[..., Any], constraints: Any, x0: Any, sense: str) -> None:
        self.function, self.sense = function, sense
        self.constraints = constraints if isinstance(constraints, list | tuple) else [constraints]
        self.table: dict[str, dict[str, float]] = {}
        for number, each in enumerate(self.constraints):
            _, lower, upper = np.broadcast_arrays(
                _values(each, np.asarray(x0, float)), *_limits(each)
            )
            for index in np.flatnonzero(np.isfinite(lower) | np.isfinite(upper)):
                sides = {"lower": lower[index], "upper": upper[index]}.items()
                self.table[f"c{number}_{index}"] = {key: at for key, at in sides if np.isfinite(at)}

    def __call__(self, x: Any, *args: Any) -> dict[str, Any]:
        outputs = {
            f"c{number}_{index}": value
            for number, each in enumerate(self.constraints)
            for index, value in enumerate(_values(each, x))
        }
        return {self.sense: self.function(x, *args), **outputs}


def take_options(options: dict[str, Any]) -> None:
    """Rewrites them in place. Derivatives are of no use to a search."""
    for name in ("jac", "hess", "hessp"):
        options.pop(name, None)
    if rules := {rule: options.pop(name) for name, rule in STOP_RULES.items() if name in options}:
        options["stop"] = {**rules, **options.get("stop", {})}
    if (tolerance := options.pop("tol", None)) is not None:
        options.setdefault("tolerance", tolerance)


def callback_of(callback: Callable[..., object]) -> Callable[[Any], object]:
    if list(inspect.signature(callback).parameters) == ["intermediate_result"]:
        return callback
    return lambda result: callback(result.x) is True
