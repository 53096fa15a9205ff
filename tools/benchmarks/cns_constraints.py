"""Constraints on a model's outputs, beside pycma's fmin_con2 with IPOP restarts.

Only a point that meets every constraint counts, and an evaluation gives the loss and all outputs.
"""

from statistics import median
from typing import Any

import cma
import numpy as np
from cns_peers import parser_for, scores_of
from coco_peers import TARGETS, Traced, cached, first_hits, hits_of, least_loss
from coco_plot import plot_targets, share
from common import cases, row, sized, table
from models.designs import Design

# The bounds and the least loss.
DESIGNS: dict[str, tuple[list[float], list[float], float]] = {
    "spring": ([0.05, 0.25, 2], [2, 1.3, 15], 0.0126652328),
    "welded beam": ([0.1, 0.1, 0.1, 0.1], [2, 10, 10, 2], 1.7248523086),
}
BUDGET_PER_DIMENSION = sized(1000, 20)
VARIANTS = {"dsml": {}, "dsml, descent = false": {"descent": False}}


def by_dsml(model: Design, start: Any, least: float, budget: int, **keys: Any) -> list[float]:
    limits = {name: {"upper": 0} for name in model.loss(start) if name != "loss"}
    target = least + 0.99 * TARGETS[-1]
    scores = scores_of(model.loss, start, budget, target, constraints=limits, **keys)
    found = np.array([list(each.values()) for each in scores])
    return first_hits(np.where(np.all(found[:, 1:] <= 0, axis=1), found[:, 0] - least, np.inf))


def fmin_con2(traced: Traced, model: Design, start: Any, sigma: float, options: Any) -> None:
    def loss(x: Any) -> float:
        value, excesses = model.evaluate(x)
        traced.note(value - traced.least if max(excesses) <= 0 else np.inf)
        return float(value)

    for restart in range(10):
        own = {
            "verbose": -9,
            "popsize_factor": 2**restart,
            "seed": options["seed"] + 1000 * restart,
        }
        cma.fmin_con2(
            loss, start, sigma, lambda x: list(model.evaluate(x)[1]), options=options | own
        )


def design_hits(name: str, seed: int, keys: Any) -> list[float]:
    """dsml's with these keys of [cns], or the peer's for None."""
    lower, upper, least = DESIGNS[name]
    model, budget = Design(len(lower), name), sized(20_000, 50)
    start = np.random.default_rng(seed).uniform(lower, upper)
    if keys is not None:
        return by_dsml(model, start, least, budget, seed=seed, lower=lower, upper=upper, **keys)
    options = {"seed": seed, "bounds": [lower, upper], "CMA_stds": np.subtract(upper, lower)}
    return hits_of(fmin_con2, Traced(float, least, budget), model, start, 0.25, options)


def coco_hits(function: int, dimension: int, instance: int, keys: Any) -> Any:
    model, budget = Design(dimension, str(function), instance), BUDGET_PER_DIMENSION * dimension
    start, least = model.coco.initial_solution, least_loss(model.coco)
    if keys is not None:
        return by_dsml(model, start, least, budget, seed=function, sigma=1, **keys)
    return cached(
        f"fmin_con2-f{function}-d{dimension}-i{instance}-{budget}",
        lambda: hits_of(
            fmin_con2, Traced(float, least, budget), model, start, 1, {"seed": function}
        ),
    )


def main() -> None:
    options = parser_for(__doc__).parse_args()
    methods: dict[str, Any] = {name: dict(options.set) | keys for name, keys in VARIANTS.items()}
    methods = {"dsml": methods["dsml"]} if options.alone else methods | {"fmin_con2": None}
    table("Median evaluations to within 1e-6", *methods)
    seeds = cases(range(101, 116))[: options.seeds]
    for name in cases(list(DESIGNS)):
        costs = [[design_hits(name, seed, keys)[40] for seed in seeds] for keys in methods.values()]
        row(name, *(f"{median(each):.0f}" for each in costs))
    table("bbob-constrained, % of targets", *(f"{n}: {b} d" for b in (100, 1000) for n in methods))
    curves = {}
    for d in cases([2, 5, 10]):
        curves[d] = {
            name: [coco_hits(function, d, 11, keys) for function in cases(range(1, 55))]
            for name, keys in methods.items()
        }
        row(f"d = {d}", *(share(each, b * d) for b in (100, 1000) for each in curves[d].values()))
    if not options.alone:
        plot_targets("bbob-constrained", curves, BUDGET_PER_DIMENSION)


if __name__ == "__main__":
    main()
