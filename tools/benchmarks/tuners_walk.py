"""The share of the best fixed setting's gain that the tuners keep on a noisy walk."""

import numpy as np
from common import row, table
from study_problems import FUTURES, STRATEGIES, fixed, system
from study_sweeps import Keys, scores

COST = 2e8
GRID_COST = 2e6  # a fixed setting's gain is in proportion to its cost
STARTS: dict[str, Keys] = {
    "default": {},
    "(100, 1000)": {"dsml.mu": 100, "dsml.tau": 1000},
    "(1, 300)": {"dsml.mu": 1, "dsml.tau": 300},
}


def main() -> None:
    table("Futures", "Best fixed (μ, τ)", "Its gain per cost", *STARTS)
    for futures in ("shared", "independent"):
        walk = system("walk", futures, reward_noise=10)
        gains = {
            setting: float(np.median(scores({**walk, **fixed(*setting)}, [GRID_COST]))) / GRID_COST
            for setting in [*STRATEGIES, *FUTURES, (7, 14), (10, 16), (14, 22), (14, 28)]
        }
        best = max(gains, key=lambda setting: gains[setting])
        cells = [futures, str(best), f"{gains[best]:.3g}"]
        for start in STARTS.values():
            kept = scores({**walk, "dsml.tuner": "auto", **start}, [COST]) / COST / gains[best]
            cells.append(f"{np.median(kept):.0%} ({kept.min():.0%})")
        row(*cells)


if __name__ == "__main__":
    main()
