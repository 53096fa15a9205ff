"""Draws the default tuner following a lag that changes in the middle of a run.

python tools/benchmarks/tuners_following.py FILE.png
"""

import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from study_problems import system
from study_sweeps import SEEDS, job_text, train

COST = 3e6
CHANGES = [(0, 12, 6e4), (12, 0, 1.2e4)]  # the lag before and after, and the x at which it changes


def draw(axes: Axes, before: int, after: int, change_at: float) -> None:
    relay = system("relay", lag=before, later_lag=after, change_at=change_at)
    text = job_text({**relay, "history.fields": ["changed"], "history.rows": 4000}, SEEDS)
    since_change = np.linspace(-COST / 3, COST / 2, 400)
    taus = []
    with tempfile.TemporaryDirectory() as folder:
        for row in train(text, Path(folder), COST):
            with h5py.File(Path(folder, row["folder"], "checkpoint.h5")) as file:
                cost, tau = file["history/cost"][:], file["history/tau"][:]
                change = cost[np.argmax(file["history/state/changed"][:])]
            taus.append(tau[np.searchsorted(cost[:-1], change + since_change)])
            axes.plot(since_change / 1e6, taus[-1], color="#0072b2", alpha=0.25, lw=0.8)
    axes.plot(since_change / 1e6, np.median(taus, axis=0), color="#0072b2", lw=2.5)
    axes.axvline(0, color="black", ls=":", lw=1)
    axes.set(yscale="log", xlabel="cost since the change, in millions")
    axes.set_title(f"the lag goes from {before} to {after} steps", size=10)
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    figure = Figure(figsize=(8, 2.5), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, change in zip(panels, CHANGES, strict=True):
        draw(axes, *change)
    panels[0].set_ylabel("τ: ten seeds, and median")
    figure.savefig(sys.argv[1], dpi=90)


if __name__ == "__main__":
    main()
