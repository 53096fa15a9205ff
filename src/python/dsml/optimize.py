"""minimize and maximize."""

import re
import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

from numpy.typing import ArrayLike

from dsml import from_scipy, networks
from dsml.driver import Callback, drive
from dsml.library import IS_NETWORK, JobError
from dsml.objective import Objective
from dsml.result import Result
from dsml.search import Search, traits_of

# Options of SciPy's own methods whose values no job could hold.
FOREIGN_OPTIONS = ("direc", "hess_inv0", "initial_simplex", "workers")


def _search_for_scipy(x0: ArrayLike | None, options: dict[str, Any]) -> Search:
    """SciPy's methods warn of an option that they do not know, and go on without it."""
    from scipy.optimize import OptimizeWarning

    unknown = {name: "" for name in FOREIGN_OPTIONS if name in options}
    while True:
        try:
            search = Search(x0, **{key: options[key] for key in options if key not in unknown})
            break
        except JobError as fault:
            found = re.match(r"unknown key (\w+)(;.*)?$", str(fault))
            if not found or found[1] in unknown:
                raise
            unknown[found[1]] = found[2] or ""
    for name, hint in unknown.items():
        warnings.warn(f"Unknown solver options: {name}{hint}", OptimizeWarning, stacklevel=4)
    return search


def minimize(
    f: Callable[..., Any],
    x0: Any = None,
    sigma_or_args: Any = None,
    *,
    callback: Callback | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Result:
    """Finds the point at which f(x, *args) is least.

    f         returns a number, or a dict with "loss" and further outputs. With `parameters`, it may
              take them by name, and with an argument `rng` it gets a seeded NumPy Generator
    x0        where to begin. With a torch.nn.Module, f takes a module, and the Result's x is one
    args      further arguments of f. In third place a tuple is this, and anything else is `sigma`
    callback  gets the Result after each batch, and stops the run by returning True
    executor  scores a batch's points at once, to the same result; set `parallel` to its workers
    progress  whether to show a bar; by default on a terminal and in a notebook

    Further keyword arguments are those of Search: sigma, bounds, seed, stop, maxfev, parameters,
    constraints, output and more. Without `stop` the run ends when a search converges.
    Ctrl-C returns the result so far. This is also a `method` for scipy.optimize.minimize.
    """
    for name, value, is_right in (
        ("f", f, callable(f)),
        ("callback", callback, callback is None or callable(callback)),
        ("executor", executor, executor is None or hasattr(executor, "submit")),
    ):
        if not is_right:
            raise JobError(f"{name} cannot be {value!r}")
    if sigma_or_args is not None:
        third = "args" if isinstance(sigma_or_args, tuple) else "sigma"
        if third in options:
            raise JobError(f"{third} is given twice: by name, and as the third argument")
        options[third] = sigma_or_args
    args = options.pop("args", ())
    args = args if isinstance(args, tuple) else (args,)
    name = getattr(f, "__name__", type(f).__name__)
    if for_scipy := "jac" in options:
        for derivative in ("jac", "hess", "hessp"):
            options.pop(derivative, None)
        callback = None if callback is None else from_scipy.callback_of(callback)
        progress = bool(options.pop("disp", False) or progress)
        options.setdefault("maxfev", options.pop("maxfun", None))
    options.setdefault("residuals", name == "residuals" and not for_scipy)
    options["_traits"] = traits_of(f, args)
    system = {} if options.get("output") is None else {"function": name}
    network = networks.Network(x0, options.get("output")) if networks.is_module(x0) else None
    if network:
        x0, options["_traits"], system["precision"] = network.start, IS_NETWORK, network.precision
    if system:
        options["_tables"] = {"system": system}
    with _search_for_scipy(x0, options) if for_scipy else Search(x0, **options) as search:
        objective = Objective(
            f, args, search.sense, search.job.get("parameters", {}), search.objectives
        )
        result = (network.train if network else drive)(
            search, objective, executor, callback, progress
        )
    if for_scipy and result.message == "interrupted":
        raise KeyboardInterrupt  # or a loop around this one, as in basinhopping, would go on
    for text in result.warnings:
        warnings.warn(text, stacklevel=2)
    return result


minimize.lower = lambda: from_scipy.MethodName("_custom")  # type: ignore[attr-defined]


def maximize(f: Callable[..., Any], *arguments: Any, **options: Any) -> Result:
    """As minimize, for the point at which f is greatest. In a dict its score is "reward"."""
    return minimize(f, *arguments, maximize=True, **options)
