"""An empty [dsml] against its rivals, at equal width and equal critical path. It needs PyTorch.

python tools/benchmarks/learners.py [NAME...]
"""

import dataclasses
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from common import CACHE, HERE, cases, kept, row, sized, table, train
from learner_peers import CHECKS, TASKS, Task, asha, pbt, random_search

RIVALS: dict[str, Callable[..., Any]] = {"Random search": random_search, "ASHA": asha, "PBT": pbt}
COSTLY = ("fashion", "transformer", "reinforce")


def seeds_of(task: Task, width: int) -> range:
    return range(1, 1 + sized(4 if width > 8 and task.name in COSTLY else 8, 1))


def by_dsml(task: Task, width: int, path: int, seed: int) -> float:
    """Blends do not fill the width, so their rounds are taken off the path."""
    cost = width * max(path - CHECKS * task.price * (width > 1), path / 2)
    job = f"seed = {seed}\nparallel = {width}\n" if width > 1 else f"seed = {seed}\n"
    job += f'[system]\npython = "{HERE}/models/{task.name}.py"\n'
    job += f'interpreter = "{sys.executable}"\nscore_cost = {task.price}\n[parameters]\n'
    for name, each in task.ranges.items():
        job += f"{name} = {{ lower = {each.lower}, upper = {each.upper}, "
        job += f"log = {str(each.log).lower()} }}\n"
    return float(train(f"{job}[dsml]\n[stop]\ncost = {cost}\n")["metrics"]["test"])


def by_rival(name: str, task: Task, width: int, seed: int) -> float:
    path = CACHE / "learners" / f"{task.name}-{task.path}-{name}-{width}-{seed}.json"
    return float(kept(path, lambda: RIVALS[name](task, width, seed).report()["test"]))


def mean_of(method: Callable[[int], float], seeds: range) -> str:
    figures = np.array([method(seed) for seed in seeds])
    return f"{figures.mean():.4g} ± {figures.std() / max(len(figures) - 1, 1) ** 0.5:.2g}"


def compare(task: Task, width: int) -> None:
    """One worker has the time of eight, in which a rival's eight members take turns."""
    members, seeds = max(width, 8), seeds_of(task, width)
    methods = [partial(by_dsml, task, width, task.path * members // width)]
    methods += [partial(by_rival, name, task, members) for name in RIVALS]
    row(task.name, width, *(mean_of(method, seeds) for method in methods))


if __name__ == "__main__":
    torch.set_num_threads(1)
    np.seterr(all="ignore")
    table("Learner", "Width", "dsml", *RIVALS)
    for each in cases([task for task in TASKS if task.name in sys.argv[1:] or not sys.argv[1:]]):
        for workers in sized((1, 8, 63), (8,)):
            compare(dataclasses.replace(each, path=sized(each.path, 20)), workers)
