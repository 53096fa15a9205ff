"""minimize and maximize."""

import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dsml import from_scipy
from dsml.driver import Callback, drive
from dsml.library import JobError
from dsml.objective import Objective, digest_of
from dsml.search import Result, Search

# Without a stop rule, a run ends with its first search, which under noise may never narrow.
MOST_PER_DIMENSION = 10_000


def minimize(
    f: Callable[..., Any],
    x0: ArrayLike | None = None,
    sigma: ArrayLike | None = None,
    *,
    args: tuple[Any, ...] = (),
    bounds: Any = None,
    callback: Callback | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Result:
    """Finds the point at which f(x, *args) is least.

    f         returns a number, or a dict with "loss" and further outputs. With `parameters`, it may
              take them by name, and with an argument `rng` it gets a seeded NumPy Generator
    bounds    a pair (lower, upper) for each coordinate
    callback  gets the Result after each batch, and stops the run by returning True
    executor  scores a batch's points at once, to the same result; set `parallel` to its workers
    progress  whether to show a bar; by default on a terminal and in a notebook

    Further keyword arguments are those of Search: seed, stop, parameters, constraints, residuals,
    parallel, output, and the keys of [cns]. Without `stop` the run ends when a search converges.
    Ctrl-C returns the result so far. This is also a `method` for scipy.optimize.minimize.
    """
    if "jac" in options:
        callback = callback and from_scipy.callback_of(callback)
        progress = options.pop("disp", progress)
        from_scipy.take_options(options)
    for name, value, is_right in (
        ("f", f, callable(f)),
        ("callback", callback, callback is None or callable(callback)),
        ("executor", executor, executor is None or hasattr(executor, "submit")),
    ):
        if not is_right:
            raise JobError(f"{name} cannot be {value!r}")
    if bounds is not None:
        options = from_scipy.bounds_of(bounds) | options
    if not options.get("stop"):
        size = len(options.get("parameters") or ()) or np.size(x0)  # type: ignore[arg-type]
        options = {"restarts": 0, **options, "stop": {"cost": MOST_PER_DIMENSION * max(size, 1)}}
    name = getattr(f, "__name__", type(f).__name__)
    is_fit = options.setdefault("residuals", name == "residuals")
    sense = "residuals" if is_fit else "reward" if options.get("maximize") else "loss"
    if keeps_each := options.get("output") is not None:
        options["_tables"] = {"system": {"function": name}, "run": {"digest": digest_of(f, args)}}
    if (limits := options.pop("constraints", None)) and from_scipy.are_scipys(limits):
        f = from_scipy.Constrained(f, limits, x0, sense)
        limits = f.table
    with Search(x0, sigma, constraints=limits or None, **options) as search:
        objective = Objective(f, args, sense, search.job.get("parameters", {}))
        result = drive(search, objective, executor, callback, progress, keeps_each)
    for text in result.warnings:
        warnings.warn(text, stacklevel=2)
    return result


def maximize(
    f: Callable[..., Any],
    x0: ArrayLike | None = None,
    sigma: ArrayLike | None = None,
    **options: Any,
) -> Result:
    """As minimize, for the point at which f is greatest. In a dict its score is "reward"."""
    return minimize(f, x0, sigma, maximize=True, **options)
