"""Integers among the parameters, beside pycma with its integer handling and IPOP restarts.

On bbob-mixint both begin in the middle of the bounds, with a deviation of a quarter of each range.
"""

from statistics import median
from typing import Any

import cma
import numpy as np
from cns_peers import minimize, parser_for, scores_of
from coco_peers import TARGETS, Traced, cached, first_hits, hits_of, least_loss
from coco_plot import plot_targets, share
from common import cases, row, sized, table
from models.large import Large
from models.mixint import Mixint

BUDGET_PER_DIMENSION = sized(2000, 10)
INSTANCES = cases(range(11, 14))
VARIANTS = {"dsml": {}, "descent = false": {"descent": False}}


def pycma(traced: Traced, start: Any, sigma: float, options: dict[str, Any]) -> None:
    cma.fmin2(traced, start, sigma, {"verbose": -9, **options}, restarts=9)


def mixint_by_pycma(function: int, dimension: int, instance: int) -> Any:
    model = Mixint(dimension, function, instance)
    problem, budget = model.problem, BUDGET_PER_DIMENSION
    lower, upper = problem.lower_bounds, problem.upper_bounds
    options = {
        "seed": 100 * function + instance,
        "bounds": [lower, upper],
        "CMA_stds": upper - lower,
        "integer_variables": list(range(problem.number_of_integer_variables)),
    }
    traced = Traced(model.loss, least_loss(problem), budget * dimension)
    return cached(
        f"mixint-f{function}-d{dimension}-i{instance}-{budget}",
        lambda: hits_of(pycma, traced, (lower + upper) / 2, 0.25, options),
    )


def mixint_by_dsml(function: int, dimension: int, instance: int, keys: Any) -> list[float]:
    model = Mixint(dimension, function, instance)
    problem, budget = model.problem, BUDGET_PER_DIMENSION * dimension
    least, integers = least_loss(problem), problem.number_of_integer_variables
    named = {
        f"x{i}": {"kind": "integer" if i < integers else "real", "lower": a, "upper": b}
        for i, (a, b) in enumerate(zip(problem.lower_bounds, problem.upper_bounds, strict=True))
    }
    target, seed = least + 0.99 * TARGETS[-1], 100 * function + instance
    losses = scores_of(model.loss, None, budget, target, parameters=named, seed=seed, **keys)
    return first_hits(np.subtract(losses, least))


def half_integers(seed: int, keys: Any) -> Any:
    """Evaluations to 1e-6 on an ellipsoid in 30 dimensions, of which every other is an integer.
    They are dsml's with these keys of [cns], or pycma's for None."""
    budget, loss = sized(100_000, 50), Large(30, "ellipsoid", 0).loss
    if keys is None:
        options = {"seed": seed, "integer_variables": list(range(0, 30, 2))}
        return cached(
            f"half-integers-{seed}-{budget}",
            lambda: hits_of(pycma, Traced(loss, 0, budget), np.ones(30), 1.2, options),
        )[40]
    named = {f"x{i}": {"kind": "real" if i % 2 else "integer"} for i in range(30)}
    stop = {"target": 1e-6, "cost": budget}
    found = minimize(loss, np.ones(30), sigma=1.2, parameters=named, seed=seed, stop=stop, **keys)
    return found.summary["cost"] if found.fun <= 1e-6 else np.inf


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("dimensions", type=int, nargs="*", default=cases([5, 10, 20]))
    options, curves = parser.parse_args(), {}
    methods: dict[str, Any] = {name: dict(options.set) | keys for name, keys in VARIANTS.items()}
    methods = {"dsml": methods["dsml"]} if options.alone else methods | {"pycma": None}
    table("", *methods)
    for d in options.dimensions:
        problems = [(f, d, i) for f in cases(range(1, 25)) for i in INSTANCES[: options.seeds]]
        curves[d] = {
            name: [
                mixint_by_pycma(*each) if keys is None else mixint_by_dsml(*each, keys)
                for each in problems
            ]
            for name, keys in methods.items()
        }
        shares = (share(hits, BUDGET_PER_DIMENSION * d) for hits in curves[d].values())
        row(f"bbob-mixint, d = {d}: % of targets", *shares)
    seeds = cases(range(11, 16))[: options.seeds]
    costs = [[half_integers(seed, keys) for seed in seeds] for keys in methods.values()]
    row("Half integers: median evaluations", *(f"{median(each):.0f}" for each in costs))
    if not options.alone:
        plot_targets("bbob-mixint", curves, BUDGET_PER_DIMENSION)


if __name__ == "__main__":
    main()
