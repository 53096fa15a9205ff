"""An empty [cns] against augmented random search, on Gymnasium's environments at equal steps.

python tools/benchmarks/gymnasium_agents.py [tune]
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from ars import Search, Setting
from common import ROOT, cases, row, sized, table, trained

sys.path.insert(0, str(ROOT / "src" / "python"))
import dsml  # noqa: E402

STEPS, EPISODES = sized(5e5, 300), sized(10, 1)
SEEDS, TUNING_SEEDS = cases(range(1, 6)), (101, 102)
# Each grid begins with its best, as `tune` finds it, and has the paper's setting next.
GRIDS = {
    "Hopper-v5": [
        Setting(0.02, 0.03, 4, 2, shift=1),
        Setting(0.01, 0.025, 8, 4, shift=1),
        Setting(0.02, 0.025, 8, 4, shift=1),
        Setting(0.04, 0.05, 8, 4, shift=1),
        Setting(0.025, 0.03, 16, 4, shift=1),
        Setting(0.02, 0.05, 8, 4),
    ],
    "Swimmer-v5": [
        Setting(0.05, 0.1, 4, 2),
        Setting(0.02, 0.01, 1, 1),
        Setting(0.05, 0.05, 1, 1),
        Setting(0.1, 0.2, 4, 2),
    ],
}


def mean_return(name: str, policy: Callable[[Any], Any]) -> float:
    """From resets that training never saw."""
    world: Any = gymnasium.make(name)
    total = 0.0
    for episode in range(EPISODES):
        observation, over = world.reset(seed=10**6 + episode)[0], False
        while not over:
            observation, reward, ended, cut_off, _ = world.step(policy(observation))
            total, over = total + reward, ended or cut_off
    return total / EPISODES


def by_ars(name: str, setting: Setting, seed: int) -> float:
    search = Search(name, setting, seed)
    search.train(STEPS)
    return mean_return(name, search.act)


def by_dsml(name: str, seed: int) -> float:
    system = f'gymnasium = "{name}"\ninterpreter = "{sys.executable}"'
    job = (
        f"seed = {seed}\n[system]\n{system}\n[cns]\n[stop]\ncost = {STEPS}\n[summary]\nsamples = 2"
    )
    with trained(job) as folder:
        return mean_return(name, dsml.Run(folder).model())


def show(name: str, method: object, run: Callable[[int], float], seeds: Any) -> None:
    returns = [run(seed) for seed in seeds]
    row(name, method, ", ".join(f"{each:.0f}" for each in returns), f"{np.mean(returns):.0f}")


if __name__ == "__main__":
    table("Environment", "Method", "Returns", "Mean")
    for name, grid in cases(list(GRIDS.items())):
        if sys.argv[1:] == ["tune"]:
            for setting in grid:
                show(name, setting, partial(by_ars, name, setting), TUNING_SEEDS)
        else:
            show(name, "dsml", partial(by_dsml, name), SEEDS)
            show(name, "ARS", partial(by_ars, name, grid[0]), SEEDS)
