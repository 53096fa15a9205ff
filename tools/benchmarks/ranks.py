"""Time to a target against the number of ranks, with models that sleep.

Usage: ranks.py FIGURE. Runs on few ranks go side by side, since they hardly use a core.
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from cns_peers import PRECISION, job_for
from common import TRAIN, cases, compile_model, on_ranks, row, sized, table, train
from matplotlib.figure import Figure

RANKS = sized([1, 4, 16, 64], [1])
SEEDS = cases([101, 102, 103])
EVALUATION, STEP = sized((0.05, 0.02), (0, 0))

Measured = dict[int, tuple[float, float]]


def search(shape: str, order: str, seed: int) -> str:
    system = f'shape = "{shape}"\nrotation = {seed}\nseconds = {EVALUATION}'
    return job_for("classics", system, 10, seed, f'order = "{order}"', f"target = {PRECISION}")


def jobs_of(seed: int, walks: Path) -> dict[str, str]:
    lag = f'seed = {seed}\n[system]\nlibrary = "{walks}"\nkind = "lag"\nseconds = {STEP}\n'
    return {
        "CNS by generations, ellipsoid": search("Rotated ellipsoid", "generation", seed),
        "CNS by arrival, ellipsoid": search("Rotated ellipsoid", "arrival", seed),
        "CNS by arrival, Rosenbrock": search("Rosenbrock", "arrival", seed),
        "DSML, lag": lag + "[dsml]\n[stop]\ntarget = 300",
    }


def timed(job: str, ranks: int) -> tuple[float, float]:
    """One rank runs the job that a user without a cluster would write."""
    if ranks == 1:
        summary = train(job.replace('"arrival"', '"generation"'), [str(TRAIN)])
    else:
        summary = train('parallel = "ranks"\n' + job, on_ranks(ranks))
    assert summary["stop_reason"] == "target"
    return summary["seconds"], summary["ranks"]["busy"]


def measure(walks: Path) -> dict[str, Measured]:
    """Per job and number of ranks, the median seconds and share of the ranks that were busy."""
    jobs = [jobs_of(seed, walks) for seed in SEEDS]
    found: dict[str, Measured] = {name: {} for name in jobs[0]}
    for ranks in RANKS:
        with ThreadPoolExecutor(max(RANKS) // ranks) as pool:
            runs = {
                name: [pool.submit(timed, each[name], ranks) for each in jobs] for name in found
            }
        for name, each in runs.items():
            seconds, busy = zip(*(run.result() for run in each), strict=True)
            found[name][ranks] = median(seconds), median(busy)
    return found


def draw(found: dict[str, Measured], path: str) -> None:
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, measured in found.items():
        axes.loglog(RANKS, [measured[ranks][0] for ranks in RANKS], "o-", label=name)
    axes.minorticks_off()
    axes.set_xticks(RANKS, [str(ranks) for ranks in RANKS])
    ticks = [5, 10, 20, 50, 100, 200]
    axes.set_yticks(ticks, [str(seconds) for seconds in ticks])
    axes.set(xlabel="ranks", ylabel="seconds to the target")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=100)


def main(folder: Path) -> None:
    found = measure(compile_model("slow_walks", folder))
    table("Job", "One rank", *(f"{ranks} ranks" for ranks in RANKS[1:]), f"Busy on {RANKS[-1]}")
    for name, measured in found.items():
        alone = measured[1][0]
        gains = (f"{alone / measured[ranks][0]:.1f}×" for ranks in RANKS[1:])
        row(name, f"{alone:.0f} s", *gains, f"{measured[RANKS[-1]][1]:.0%}")
    draw(found, sys.argv[1])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
