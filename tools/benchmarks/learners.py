"""An empty [dsml] against population based training, at equal cost. It needs PyTorch.

python tools/benchmarks/learners.py [NAME...]
"""

import dataclasses
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from common import HERE, cases, row, sized, table, train
from pbt import FASHION, TASKS, Task, advance, cosines, loss_of, pbt

SEEDS, TUNING_SEEDS = cases(range(1, 7)), cases(range(101, 103))
# Members, rounds, and the factor of a perturbation.
GRID = cases([(size, *rest) for size in (2, 4, 8) for rest in ((12, 2.0), (30, 1.4))])


def score_cost(task: Task) -> float:
    """The time of a score, in steps."""
    learner, rng = task.learner(0), np.random.default_rng(0)
    middle = {name: each.at(0.5) for name, each in task.ranges.items()}
    ratios = []
    for _ in range(sized(15, 1)):
        began = time.process_time()
        advance(learner, rng, 20, middle)
        stepped = time.process_time()
        learner.loss()
        ratios.append(20 * (time.process_time() - stepped) / (stepped - began))
    return round(float(np.median(ratios)), 1)


def by_dsml(task: Task, price: float, top: str, seed: int) -> float:
    job = f'seed = {seed}\n{top}\n[system]\npython = "{HERE}/models/{task.name}.py"\n'
    job += f'interpreter = "{sys.executable}"\nscore_cost = {price}\n[parameters]\n'
    for name, each in task.ranges.items():
        job += f"{name} = {{ lower = {each.lower}, upper = {each.upper}, "
        job += f"log = {str(each.log).lower()} }}\n"
    return float(train(f"{job}[dsml]\n[stop]\ncost = {task.cost}\n")["metrics"]["test"])


def tested(method: Callable[..., Any], *settings: Any) -> Callable[[int], float]:
    return lambda seed: float(method(seed, *settings).report()["test"])


def compare(task: Task) -> None:
    price = score_cost(task)
    population = partial(pbt, task, price)
    losses = {each: sum(loss_of(population(s, *each)) for s in TUNING_SEEDS) for each in GRID}
    tuned = min(GRID, key=losses.__getitem__)
    wide = min([each for each in GRID if each[0] == 8] or GRID, key=losses.__getitem__)
    methods: dict[str, Callable[[int], float]] = {
        "dsml": partial(by_dsml, task, price, ""),
        f"PBT {tuned}": tested(population, *tuned),
        "dsml, `parallel = 8`": partial(by_dsml, task, price, "parallel = 8"),
        f"PBT {wide}": tested(population, *wide),
    }
    if task.name == FASHION.name:
        schedules = partial(cosines, task, price)
        methods["the best of 8 cosines"] = tested(schedules, np.geomspace(0.05, 1, 8).tolist())
        methods["one cosine, from 0.4"] = tested(schedules, [0.4])
    for name, method in methods.items():
        figures = np.array([method(seed) for seed in SEEDS])
        error = figures.std() / max(len(figures) - 1, 1) ** 0.5
        row(f"{task.name}: {task.figure}", price, name, f"{figures.mean():.4g} ± {error:.2g}")


if __name__ == "__main__":
    torch.set_num_threads(1)
    table("Learner", "A score, in steps", "Method", "Mean")
    for each in cases([task for task in TASKS if task.name in sys.argv[1:] or not sys.argv[1:]]):
        compare(dataclasses.replace(each, cost=sized(each.cost, 50)))
