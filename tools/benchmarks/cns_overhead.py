"""The whole time per evaluation on a loss that costs next to nothing, beside pagmo's xNES and
pycma."""

import os
import time

os.environ["OMP_NUM_THREADS"] = "1"

import cma
import pygmo
from common import cases, row, sized, table, train

REPEATS = sized(5, 1)


def ours(dimension: int, samples: int, generations: int) -> float:
    summary = train(
        f'[system]\nname = "rosenbrock"\ndimension = {dimension}\n[stop]\n'
        f"generations = {generations}\n[cns]\nmean = 3\nsigma = 2\nmax_samples = {samples}\n"
    )
    return float(summary["seconds"] / summary["cost"])


def xnes(dimension: int, samples: int, generations: int) -> float:
    """The loss is pagmo's own, in C++, so Python takes no part."""
    population = pygmo.population(pygmo.rosenbrock(dimension), samples, seed=1)
    search = pygmo.algorithm(pygmo.xnes(gen=generations, ftol=0, xtol=0, seed=1))
    began = time.perf_counter()
    population = search.evolve(population)
    return (time.perf_counter() - began) / int(population.problem.get_fevals() - samples)


def pycma(dimension: int, samples: int, generations: int) -> float:
    search = cma.CMAEvolutionStrategy([3.0] * dimension, 2.0, {"seed": 1, "verbose": -9})
    began = time.perf_counter()
    for _ in range(generations):
        points = search.ask()
        search.tell(points, [x @ x for x in points])
    return (time.perf_counter() - began) / (samples * generations)


def time_per_evaluation() -> None:
    table("d", "dsml", "pagmo's xNES", "pycma", "dsml / xNES")
    for dimension, samples, generations in cases([(10, 10, 2000), (100, 17, 200)]):
        plans = [(ours, 5 * generations), (xnes, generations), (pycma, 100)]
        rounds = [
            [run(dimension, samples, length) for run, length in plans] for _ in range(REPEATS)
        ]
        best = [min(times) for times in zip(*rounds, strict=True)]
        row(dimension, *(f"{1e6 * each:.2f} µs" for each in best), f"{best[0] / best[1]:.3f}")


if __name__ == "__main__":
    time_per_evaluation()
