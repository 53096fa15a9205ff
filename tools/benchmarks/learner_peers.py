"""The learners in models/, and dsml's rivals on them. Each rival has so many workers for a critical
path of so many steps, counted as dsml counts them. Each is told which parameter is the rate, lowers
it along a cosine, and answers with the best learner that it ever scored."""

import copy
import importlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

CHECKS = 16  # the scores of a run that goes to its end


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
    path: int
    price: float  # of a score, in the steps that its time would buy
    ranges: dict[str, Range]

    def learner(self, seed: int) -> Any:
        torch.manual_seed(seed)
        return importlib.import_module(f"models.{self.name}").Learner(np.random.default_rng(seed))

    def spread(self, rng: Any, size: int) -> list[dict[str, float]]:
        """A Latin hypercube."""
        places = {name: (rng.permutation(size) + rng.random(size)) / size for name in self.ranges}
        return [{n: each.at(places[n][i]) for n, each in self.ranges.items()} for i in range(size)]


FASHION = Task("fashion", 400, 3, {"lr": Range(1e-4, 1, log=True)})
MOMENTUM = {"lr": Range(1e-4, 1, log=True), "decay": Range(1e-5, 0.1, log=True)}
MOMENTUM |= {"momentum": Range(0, 0.95)}
FACTORS = {"lr": Range(1e-3, 1, log=True), "penalty": Range(1e-4, 1, log=True)}
ADAM = {"lr": Range(1e-5, 0.1, log=True), "decay": Range(1e-4, 1, log=True)}
ADAM |= {"momentum": Range(0.5, 0.99), "dropout": Range(0, 0.5)}
CONTROL = {"lr": Range(1e-5, 1, log=True), "noise": Range(0.03, 3, log=True)}
CONTROL |= {"discount": Range(0.5, 1), "momentum": Range(0, 0.95)}
TASKS = [
    FASHION,
    Task("mislabelled", 600, 2, MOMENTUM),
    Task("factorisation", 600, 2, FACTORS),
    Task("transformer", 300, 4, ADAM),
    Task("reinforce", 300, 2, CONTROL),
]


def loss_of(learner: Any) -> float:
    loss: float = learner.loss()["loss"]
    return loss if math.isfinite(loss) else math.inf


class Field:
    """Trains learners a leg at a time, and keeps the best that it has scored."""

    def __init__(self, task: Task, seed: int) -> None:
        self.task, self.rng, self.start = task, np.random.default_rng(seed), task.learner(seed)
        self.least, self.best = math.inf, self.start

    def leg(
        self, learner: Any, values: dict[str, float], leg: int, legs: int, path: float
    ) -> float:
        steps = max(round(path / legs - self.task.price), 1)
        for step in range(steps):
            share = (1 + math.cos(math.pi * (leg + step / steps) / legs)) / 2
            learner.step(self.rng, **values | {"lr": share * values["lr"]})
        if (loss := loss_of(learner)) < self.least:
            self.least, self.best = loss, copy.deepcopy(learner)
        return loss


def random_search(task: Task, width: int, seed: int) -> Any:
    field = Field(task, seed)
    for values in task.spread(field.rng, width):
        learner = copy.deepcopy(field.start)
        for leg in range(CHECKS):
            if field.leg(learner, values, leg, CHECKS, task.path) == math.inf:
                break
    return field.best


def asha(task: Task, width: int, seed: int) -> Any:
    """Li and others, arXiv 1810.05934: after 1 leg and after 3, only the best third go on. A whole
    run takes 10 legs of the 16, so that the workers that are freed can finish theirs."""
    field, life = Field(task, seed), 10
    rungs: dict[int, list[float]] = {1: [], 3: []}
    waiting = [values for _ in range(CHECKS) for values in task.spread(field.rng, width)]
    runs: list[Any] = [None] * width
    for _ in range(CHECKS):
        for worker in range(width):
            learner, values, legs = runs[worker] or (copy.deepcopy(field.start), waiting.pop(), 0)
            loss = field.leg(learner, values, legs, life, task.path * life / CHECKS)
            others = rungs.get(legs + 1, [])
            others.append(loss)
            goes_on = legs + 1 < life and loss <= sorted(others)[len(others) // 3] < math.inf
            runs[worker] = (learner, values, legs + 1) if goes_on else None
    return field.best


def pbt(task: Task, width: int, seed: int, rounds: int = CHECKS, factor: float = 1.4) -> Any:
    """Jaderberg and others, arXiv 1711.09846: the worst quarter copies the best quarter, and
    perturbs each of its parameters."""
    field, quarter = Field(task, seed), max(width // 4, 1)
    learners = [copy.deepcopy(field.start) for _ in range(width)]
    values = task.spread(field.rng, width)
    for leg in range(rounds):
        members = zip(learners, values, strict=True)
        order = np.argsort([field.leg(*each, leg, rounds, task.path) for each in members])
        for worse in order[-quarter:]:
            better = order[field.rng.integers(quarter)]
            learners[worse] = copy.deepcopy(learners[better])
            values[worse] = {
                name: each.perturbed(values[better][name], factor, field.rng.random() < 0.5)
                for name, each in task.ranges.items()
            }
    return field.best
