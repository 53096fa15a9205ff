"""pycma as the benchmarks run it. `python cns_pycma.py` fills the cache of its BBOB results."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cma
import cocoex
import numpy as np

SIGMA = 2.0
PRECISION = 1e-8
DIMENSIONS = (2, 10, 20)
FUNCTIONS = range(1, 25)
INSTANCES = range(1, 6)
BUDGET_PER_DIMENSION = 10_000
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "dsml-benchmarks"

Objective = Callable[[Any], float]


def start_point(dimension: int, seed: int) -> list[float]:
    return [float(x) for x in np.random.default_rng(seed).uniform(-4, 4, dimension)]


class Finished(Exception):
    pass


class Counted:
    """An objective that ends the search at the very evaluation that meets the target or budget."""

    def __init__(self, objective: Objective, least: float, budget: int) -> None:
        self.objective, self.least, self.budget = objective, least, budget
        self.evaluations, self.gap = 0, float("inf")

    def __call__(self, x: Any) -> float:
        value = float(self.objective(x))
        self.evaluations += 1
        self.gap = min(self.gap, value - self.least)
        if self.gap <= PRECISION or self.evaluations >= self.budget:
            raise Finished
        return value


def minimise(counted: Counted, dimension: int, seed: int, surrogate: bool = False) -> Counted:
    """Default options with IPOP restarts, each from a new point in [-4, 4]^d."""
    starts = (start_point(dimension, seed + 1_000_000 * restart) for restart in range(100))
    search = cma.fmin_lq_surr2 if surrogate else cma.fmin2
    try:
        search(counted, lambda: next(starts), SIGMA, {"seed": seed, "verbose": -9}, restarts=20)
    except Finished:
        pass
    return counted


def bbob_seed(function: int, instance: int) -> int:
    return 100 * function + instance


def bbob_result(function: int, dimension: int, instance: int) -> tuple[float, int]:
    """The least gap to the optimum, and the evaluations spent."""
    path = CACHE / f"cma-{cma.__version__}" / f"f{function}-d{dimension}-i{instance}.json"
    if not path.exists():
        problem = cocoex.BareProblem("bbob", function, dimension, instance)
        counted = Counted(problem, problem.best_value(), BUDGET_PER_DIMENSION * dimension)
        minimise(counted, dimension, bbob_seed(function, instance))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps([counted.gap, counted.evaluations]))
    gap, evaluations = json.loads(path.read_text())
    return gap, evaluations


if __name__ == "__main__":
    for d in DIMENSIONS:
        for i in INSTANCES:
            for f in FUNCTIONS:
                print(f, d, i, *bbob_result(f, d, i), flush=True)
