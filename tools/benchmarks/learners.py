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
from learner_peers import TASKS, Task, asha, pbt, random_search

RIVALS: dict[str, Callable[..., Any]] = {"Random search": random_search, "ASHA": asha, "PBT": pbt}
COSTLY = ("fashion", "transformer", "reinforce")


def seeds_of(task: Task, width: int) -> range:
    return range(1, 1 + sized(4 if width > 8 and task.name in COSTLY else 8, 1))


def idle_cost(task: Task, width: int) -> float:
    """A generation's blends do not fill the width. There are at most 14 such rounds."""
    blends = 2 + 2 * min(len(task.ranges), width // 2) + width.bit_length()
    return min(14, task.path / (16 * task.price)) * (-blends % width) * task.price


def by_dsml(task: Task, width: int, path: int, seed: int) -> float:
    cost = width * path - idle_cost(task, width)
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
