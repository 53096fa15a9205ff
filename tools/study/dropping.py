"""Would dropping losing mutants early pay? A NumPy model of DSML prints the cost that it saves.

Every mutant is scored on a first part of its samples, and only the best few get the rest. The
first part is the start of every future, which assumes that futures can be resumed for nothing, or
the shorter futures. Each rule gets its own best timescales, cut and number of survivors.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SEEDS, MUTANTS = 100, 10
Array = NDArray[np.float64]
Mask = NDArray[np.bool_]


def step_walk(state: Array, noise: Array) -> Array:
    return state - 0.1 + noise


def step_ou(state: Array, noise: Array) -> Array:
    z, y = state
    return np.stack([0.99 * z + 0.1 * noise, y + 0.01 * (z * z * z - y)])


@dataclass(frozen=True)
class Model:
    """The reward is the last field."""

    title: str
    step: Callable[[Array, Array], Array]
    fields: int
    reward_noise: float
    shared: bool
    goal: float
    timescales: list[tuple[int, int]]


MODELS = [
    Model("walk", step_walk, 1, 10, True, 100, [(1, 2), (1, 3), (1, 4), (2, 4)]),
    Model("walk, independent", step_walk, 1, 10, False, 150, [(5, 12), (10, 20), (10, 30)]),
    Model("ou", step_ou, 2, 1, True, 1000, [(1, 2), (1, 3)]),
    Model("ou, independent", step_ou, 2, 1, False, 100, [(2, 24), (1, 12)]),
]


def rewards(model: Model, mutants: Array, taken: Mask, random: np.random.Generator) -> Array:
    """[step][future][seed][mutant], and 0 where no sample is taken."""
    shape = (taken.shape[1], SEEDS, 1 if model.shared else MUTANTS)
    state, samples = np.repeat(mutants[:, None], taken.shape[1], axis=1), []
    for _ in taken:
        state = model.step(state, random.normal(size=shape))
        samples.append(state[-1] + model.reward_noise * random.normal(size=shape))
    return np.array(samples) * taken[:, :, None, None]


def cost_to_goal(model: Model, mu: int, taken: Mask, first: Mask, kept: int, limit: float) -> float:
    """Until the mean reward over seeds reaches the goal; `limit` if that costs more."""
    random = np.random.default_rng(1)
    each = MUTANTS * (mu + 2 * first.sum()) + kept * 2 * (taken.sum() - first.sum())
    parent = np.zeros((model.fields, SEEDS, 1))
    for generation in range(1, int(limit / each) + 1):
        mutants = np.repeat(parent, MUTANTS, axis=2)
        for _ in range(mu):
            mutants = model.step(mutants, random.normal(size=(SEEDS, MUTANTS)))
        samples = rewards(model, mutants, taken, random)
        early = samples[first].sum(axis=0)
        survives = early >= np.sort(early, axis=1)[:, -kept, None]
        winner = np.where(survives, samples.sum(axis=(0, 1)), -np.inf).argmax(axis=1)
        parent = mutants[:, np.arange(SEEDS), winner, None]
        if parent[-1].mean() >= model.goal:
            return float(generation * each)
    return limit


def least_cost(model: Model, rule: str, limit: float) -> float:
    choices = [(1.0, MUTANTS)] if rule == "none" else list(itertools.product([0.3, 0.6], [2, 4]))
    for (mu, tau), (cut, kept) in itertools.product(model.timescales, choices):
        lengths = tau // np.arange(1, tau // (mu + 1) + 1) - mu
        steps = np.arange(tau - mu)[:, None]
        taken = steps < lengths
        first = steps < cut * lengths
        if rule == "shorter":
            first = taken & (lengths <= cut * lengths[0])
        if first.any():
            limit = cost_to_goal(model, mu, taken, first, kept, limit)
    return limit


def main() -> None:
    print("| System | Cost to the goal | Saved by the start of each future | By shorter futures |")
    print("| --- | --- | --- | --- |")
    for model in MODELS:
        plain = least_cost(model, "none", 3e5)
        saved = [1 - least_cost(model, rule, plain) / plain for rule in ("start", "shorter")]
        print(f"| {model.title} | {plain:.0f} | {saved[0]:.0%} | {saved[1]:.0%} |", flush=True)


if __name__ == "__main__":
    main()
