"""emcee and dynesty, each at the least effort with which it is right in nine seeds of ten."""

import warnings
from collections.abc import Iterator
from statistics import median
from typing import Any

import dynesty
import emcee
import numpy as np
import scipy.special
from common import sized
from known_posteriors import Result, errors_of
from models.posteriors import PROBLEMS, Problem

SEEDS = sized(range(101, 111), range(1))
MOVES = {
    "stretch": None,
    "differential": [(emcee.moves.DEMove(), 0.9), (emcee.moves.DEMove(gamma0=1), 0.1)],
}


def from_unit_cube(problem: Problem, u: Any) -> Any:
    if problem.is_uniform:
        return problem.first + u * (problem.second - problem.first)
    return problem.first + scipy.special.ndtri(u) * problem.second


def chain(name: str, seed: int, moves: Any) -> Iterator[Result]:
    """From the prior, 1.3 times as long each time, with the first third discarded. A point outside
    the bounds costs it nothing, and it need not give the evidence."""
    problem, spent = PROBLEMS[name](), 0

    def log_density(x: Any) -> Any:
        nonlocal spent
        prior = problem.log_prior(x)
        spent += int(np.isfinite(prior).sum())
        return prior - problem.loss(x)

    d = len(problem.first)
    walkers = max(32, 4 * d)
    sampler = emcee.EnsembleSampler(walkers, d, log_density, moves=moves, vectorize=True)
    start = from_unit_cube(problem, np.random.default_rng(seed).random((walkers, d)))
    state = emcee.State(start, random_state=np.random.RandomState(seed).get_state())
    while True:
        state = sampler.run_mcmc(state, int(0.3 * sampler.iteration) or 100)
        samples = sampler.get_chain(discard=sampler.iteration // 3, flat=True)
        yield Result(spent, errors_of(name, samples, None))


def by_emcee(name: str, most: float) -> float:
    """The median evaluations with the better of two moves; infinite if that is more than `most`."""
    least = np.inf
    for moves in reversed(MOVES.values()):
        for results in zip(*(chain(name, seed, moves) for seed in SEEDS), strict=True):
            spent = median(each.evaluations for each in results)
            if np.mean([each.is_right for each in results]) >= 0.9:
                least = min(least, spent)
            if spent >= min(most, least):
                break
    return float(least)


def nested(name: str, seed: int, live: int, most: float) -> Result:
    problem, spent = PROBLEMS[name](), 0

    def log_likelihood(x: Any) -> float:
        nonlocal spent
        spent += 1
        return -float(problem.loss(x[None])[0])

    sampler = dynesty.NestedSampler(
        log_likelihood,
        lambda u: from_unit_cube(problem, u),
        len(problem.first),
        nlive=live,
        rstate=np.random.default_rng(seed),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        sampler.run_nested(print_progress=False, maxcall=most)
    found = sampler.results
    return Result(spent, errors_of(name, found.samples, found.logz[-1], found.importance_weights()))


def by_dynesty(name: str, most: float) -> float:
    """The same, with its defaults and more and more live points."""
    for live in sized((100, 140, 200, 280, 400, 560, 800, 1100, 1600, 2200, 3200), (100,)):
        results: list[Result] = []
        for seed in SEEDS:
            results.append(nested(name, seed, live, most))
            if results[-1].evaluations >= most:
                return float("inf")
            if sum(not each.is_right for each in results) > len(SEEDS) // 10:
                break
        else:
            return median(each.evaluations for each in results)
    return float("inf")
