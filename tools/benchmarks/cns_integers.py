"""Integers among the parameters, beside pycma with its integer handling and IPOP restarts.

On bbob-mixint both begin in the middle of the bounds, with a deviation of a quarter of each range.
"""

from statistics import median
from typing import Any

import cma
import numpy as np
from cns_peers import evaluations_of, python_system
from coco_peers import TARGETS, Traced, cached, first_hits, hits_of, least_loss
from coco_plot import plot_targets, share
from common import cases, row, sized, table, train
from models.large import Large
from models.mixint import Mixint

BUDGET_PER_DIMENSION = sized(2000, 10)
INSTANCES = cases(range(11, 14))
VARIANTS = {"dsml": "", "descent = false": "descent = false"}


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


def mixint_by_dsml(function: int, dimension: int, instance: int, keys: str) -> list[float]:
    model = Mixint(dimension, function, instance)
    problem, budget = model.problem, BUDGET_PER_DIMENSION
    least, integers = least_loss(problem), problem.number_of_integer_variables
    named = "".join(
        f'x{i} = {{ kind = "{"integer" if i < integers else "real"}", lower = {a}, upper = {b} }}\n'
        for i, (a, b) in enumerate(zip(problem.lower_bounds, problem.upper_bounds, strict=True))
    )
    job = (
        f"seed = {100 * function + instance}\n"
        + python_system("mixint", dimension, f"function = {function}\ninstance = {instance}")
        + f"[parameters]\n{named}[cns]\n{keys}\n"
        f"[stop]\ncost = {budget * dimension}\ntarget = {least + 0.99 * TARGETS[-1]}\n"
    )
    return first_hits(evaluations_of(job, budget * dimension)["loss"] - least)


def half_integers(seed: int) -> list[float]:
    """Evaluations to 1e-6 on an ellipsoid in 30 dimensions, of which every other is an integer."""
    budget, loss = sized(100_000, 50), Large(30, "ellipsoid", 0).loss
    named = "".join(f'x{i}.kind = "{"real" if i % 2 else "integer"}"\n' for i in range(30))
    system = python_system("large", 30, 'shape = "ellipsoid"\nrotation = 0')
    start = f"seed = {seed}\n{system}[stop]\ntarget = 1e-6\ncost = {budget}\n[parameters]\n{named}"
    ours = [train(f"{start}[cns]\nmean = 1\nsigma = 1.2\n{keys}") for keys in VARIANTS.values()]
    options = {"seed": seed, "integer_variables": list(range(0, 30, 2))}
    theirs = cached(
        f"half-integers-{seed}-{budget}",
        lambda: hits_of(pycma, Traced(loss, 0, budget), np.ones(30), 1.2, options),
    )
    return [each["cost"] if each["loss"] <= 1e-6 else np.inf for each in ours] + [theirs[40]]


def main() -> None:
    names, curves = [*VARIANTS, "pycma"], {}
    table("", *names)
    for d in cases([5, 10, 20]):
        problems = [(f, d, i) for f in cases(range(1, 25)) for i in INSTANCES]
        curves[d] = {
            name: [mixint_by_dsml(*each, keys) for each in problems]
            for name, keys in VARIANTS.items()
        } | {"pycma": [mixint_by_pycma(*each) for each in problems]}
        shares = (share(hits, BUDGET_PER_DIMENSION * d) for hits in curves[d].values())
        row(f"bbob-mixint, d = {d}: % of targets", *shares)
    costs = np.array([half_integers(seed) for seed in cases(range(11, 16))])
    row("Half integers: median evaluations", *(f"{median(each):.0f}" for each in costs.T))
    plot_targets("bbob-mixint", curves, BUDGET_PER_DIMENSION)


if __name__ == "__main__":
    main()
