"""Population based training (Jaderberg and others, arXiv 1711.09846), and fixed schedules, for the
learners in models/. Each spends a given cost, counted as dsml counts it."""

import copy
import importlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch


@dataclass(frozen=True)
class Range:
    lower: float
    upper: float
    log: bool = False

    def at(self, place: float) -> float:
        if self.log:
            return float(self.lower * (self.upper / self.lower) ** place)
        return self.lower + (self.upper - self.lower) * place

    def perturbed(self, value: float, factor: float, up: bool) -> float:
        """By a factor, or on a plain scale by as many tenths of the range as that has doublings."""
        shift = math.log2(factor) * (self.upper - self.lower) / 10 * (1 if up else -1)
        moved = value * factor ** (1 if up else -1) if self.log else value + shift
        return min(max(moved, self.lower), self.upper)


@dataclass(frozen=True)
class Task:
    name: str
    figure: str
    cost: float
    ranges: dict[str, Range]

    def learner(self, seed: int) -> Any:
        torch.manual_seed(seed)
        return importlib.import_module(f"models.{self.name}").Learner(np.random.default_rng(seed))


FASHION = Task("fashion", "test accuracy, %", 24000, {"lr": Range(1e-4, 1, log=True)})
ADAM = {"lr": Range(1e-5, 0.1, log=True), "decay": Range(1e-4, 1, log=True)}
ADAM |= {"momentum": Range(0.5, 0.99), "dropout": Range(0, 0.5)}
CONTROL = {"lr": Range(1e-5, 1, log=True), "noise": Range(0.03, 3, log=True)}
CONTROL |= {"discount": Range(0.5, 1), "momentum": Range(0, 0.95)}
TASKS = [
    FASHION,
    Task("transformer", "test loss", 4000, ADAM),
    Task("reinforce", "test loss", 4000, CONTROL),
]


def advance(learner: Any, rng: Any, steps: float, values: dict[str, float]) -> None:
    for _ in range(max(round(steps), 1)):
        learner.step(rng, **values)


def loss_of(learner: Any) -> float:
    loss: float = learner.loss()["loss"]
    return loss if math.isfinite(loss) else math.inf


def pbt(task: Task, score_cost: float, seed: int, size: int, rounds: int, factor: float) -> Any:
    """The worst quarter copies the best quarter, and perturbs each of its parameters. The answer is
    the best learner that any round saw."""
    rng, best = np.random.default_rng(seed), (math.inf, task.learner(seed))
    learners = [copy.deepcopy(best[1]) for _ in range(size)]
    places = {name: (rng.permutation(size) + rng.random(size)) / size for name in task.ranges}
    values = [{n: each.at(places[n][i]) for n, each in task.ranges.items()} for i in range(size)]
    quarter = max(size // 4, 1)
    for _ in range(rounds):
        for learner, own in zip(learners, values, strict=True):
            advance(learner, rng, task.cost / size / rounds - score_cost, own)
        losses = [loss_of(learner) for learner in learners]
        order = np.argsort(losses)
        if losses[order[0]] < best[0]:
            best = losses[order[0]], copy.deepcopy(learners[order[0]])
        for worse in order[-quarter:]:
            better = order[rng.integers(quarter)]
            learners[worse] = copy.deepcopy(learners[better])
            values[worse] = {
                name: each.perturbed(values[better][name], factor, rng.random() < 0.5)
                for name, each in task.ranges.items()
            }
    return best[1]


def cosines(task: Task, score_cost: float, seed: int, peaks: list[float]) -> Any:
    """The best of several runs that share the cost, each with a rate that falls from its peak."""
    rng, learners = np.random.default_rng(seed), [task.learner(seed) for _ in peaks]
    steps = max(round(task.cost / len(peaks) - score_cost), 1)
    for learner, peak in zip(learners, peaks, strict=True):
        for step in range(steps):
            learner.step(rng, lr=peak * (1 + math.cos(math.pi * step / steps)) / 2)
    return min(learners, key=loss_of)
