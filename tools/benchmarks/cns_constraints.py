"""Constraints on a model's outputs, beside pycma's fmin_con2 with IPOP restarts.

Only a point that meets every constraint counts, and an evaluation gives the loss and all outputs.
"""

from statistics import median
from typing import Any

import cma
import numpy as np
from cns_peers import evaluations_of, python_system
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
VARIANTS = {"dsml": "", "dsml, descent = false": "descent = false"}


def gaps_by_dsml(model: Design, system: str, cns: str, stop: tuple[float, int], seed: int) -> Any:
    least, budget = stop
    names = [name for name in model.loss(np.ones(model.dimension)) if name != "loss"]
    limits = "".join(f"{name} = {{ upper = 0 }}\n" for name in names)
    job = (
        f"seed = {seed}\n{python_system('designs', model.dimension, system)}[constraints]\n{limits}"
        f"[cns]\n{cns}\n[stop]\ncost = {budget}\ntarget = {least + 0.99 * TARGETS[-1]}\n"
    )
    found = evaluations_of(job, budget)
    is_met = np.all([found[name] <= 0 for name in names], axis=0)
    return np.where(is_met, found["loss"] - least, np.inf)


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


def design_hits(name: str, seed: int) -> list[list[float]]:
    lower, upper, least = DESIGNS[name]
    model, budget = Design(len(lower), name), sized(20_000, 50)
    start = np.random.default_rng(seed).uniform(lower, upper)
    cns = f"mean = {start.tolist()}\nlower = {lower}\nupper = {upper}\n"
    ours = [
        first_hits(gaps_by_dsml(model, f'problem = "{name}"', cns + keys, (least, budget), seed))
        for keys in VARIANTS.values()
    ]
    options = {"seed": seed, "bounds": [lower, upper], "CMA_stds": np.subtract(upper, lower)}
    traced = Traced(float, least, budget)
    return [*ours, hits_of(fmin_con2, traced, model, start, 0.25, options)]


def coco_hits(function: int, dimension: int, instance: int) -> list[list[float]]:
    model, budget = Design(dimension, str(function), instance), BUDGET_PER_DIMENSION * dimension
    start, least = model.coco.initial_solution, least_loss(model.coco)
    system = f'problem = "{function}"\ninstance = {instance}'
    cns = f"mean = {start.tolist()}\nsigma = 1\n"
    ours = [
        first_hits(gaps_by_dsml(model, system, cns + keys, (least, budget), function))
        for keys in VARIANTS.values()
    ]
    theirs = cached(
        f"fmin_con2-f{function}-d{dimension}-i{instance}-{budget}",
        lambda: hits_of(
            fmin_con2, Traced(float, least, budget), model, start, 1, {"seed": function}
        ),
    )
    return [*ours, theirs]


def main() -> None:
    names = [*VARIANTS, "fmin_con2"]
    table("Median evaluations to within 1e-6", *names)
    for name in cases(list(DESIGNS)):
        hits = np.array([design_hits(name, seed) for seed in cases(range(101, 116))])
        row(name, *(f"{median(each):.0f}" for each in hits[:, :, 40].T))
    table("bbob-constrained, % of targets", *(f"{n}: {b} d" for b in (100, 1000) for n in names))
    curves = {}
    for d in cases([2, 5, 10]):
        hits = np.array([coco_hits(function, d, 11) for function in cases(range(1, 55))])
        curves[d] = dict(zip(names, hits.swapaxes(0, 1), strict=True))
        row(f"d = {d}", *(share(each, b * d) for b in (100, 1000) for each in curves[d].values()))
    plot_targets("bbob-constrained", curves, BUDGET_PER_DIMENSION)


if __name__ == "__main__":
    main()
