"""The peers on COCO's suites. They are slow and do not change, so their results are cached."""

import tempfile
from collections.abc import Callable
from contextlib import chdir, suppress
from typing import Any

import cma
import numpy as np
import scipy.optimize
from common import CACHE, kept

TARGETS = np.logspace(2, -8, 51)


class Finished(Exception):
    pass


class Traced:
    """An objective that ends the search at the evaluation that meets the last target or budget."""

    def __init__(self, objective: Callable[[Any], float], least: float, budget: int) -> None:
        self.objective, self.least, self.budget = objective, least, budget
        self.gaps: list[float] = []

    def note(self, gap: float) -> None:
        self.gaps.append(gap)
        if gap <= TARGETS[-1] or len(self.gaps) >= self.budget:
            raise Finished

    def __call__(self, x: Any) -> float:
        value = float(self.objective(x))
        self.note(value - self.least)
        return value


def first_hits(gaps: Any) -> list[float]:
    """The evaluations until each target was reached, or infinity."""
    best = np.fmin.accumulate(np.append(np.inf, gaps))
    reached = np.searchsorted(-best, -TARGETS)
    return [float(count) if count < len(best) else np.inf for count in reached]


def least_loss(problem: Any) -> float:
    """Of a problem from one of COCO's suites, which tell their best point only in a file."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        problem._best_parameter("print")
        return float(problem(np.loadtxt("._bbob_problem_best_parameter.txt")))


def cached(name: str, compute: Callable[[], Any]) -> Any:
    return kept(CACHE / f"cma-{cma.__version__}" / f"{name}.json", compute)


def hits_of(search: Callable[..., None], traced: Traced, *arguments: Any) -> list[float]:
    with suppress(Finished):
        search(traced, *arguments)
    return first_hits(traced.gaps)


def starts(traced: Traced, dimension: int, seed: int) -> Callable[[], Any]:
    """The origin, which is scored as dsml scores it, and then points all over BBOB's box."""
    rng, first = np.random.default_rng(seed), [np.zeros(dimension)]
    traced(first[0])
    return lambda: first.pop() if first else rng.uniform(-4, 4, dimension)


def bipop(traced: Traced, dimension: int, seed: int) -> None:
    options = {"seed": seed, "verbose": -9}
    cma.fmin2(traced, starts(traced, dimension, seed), 2, options, restarts=9, bipop=True)


def lq_cma(traced: Traced, dimension: int, seed: int) -> None:
    options = {"seed": seed, "verbose": -9}
    cma.fmin_lq_surr2(traced, starts(traced, dimension, seed), 2, options, restarts=9)


def slsqp(traced: Traced, dimension: int, seed: int) -> None:
    """With the tolerance of Hansen's SLSQP-11, since SciPy's own stops short of the targets."""
    rng, start = np.random.default_rng(seed), np.zeros(dimension)
    while True:
        options = {"ftol": 1e-11, "maxiter": 10**6}
        scipy.optimize.minimize(traced, start, method="SLSQP", options=options)
        start = rng.uniform(-4, 4, dimension)
