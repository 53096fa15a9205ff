"""Time to a target against the number of ranks, with models that sleep.

Runs on few ranks go side by side, since they hardly use a core.
"""

import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from statistics import median

from cns_peers import PRECISION, SIGMA, start_point
from common import TRAIN, cases, compile_model, on_ranks, row, sized, table, train

FEW, MANY = sized((8, 64), (1, 1))
SEEDS = cases([101, 102, 103])
EVALUATION, STEP = sized((0.025, 0.005), (0, 0))


def jobs_of(seed: int, valley: Path, walks: Path) -> dict[str, str]:
    search = (
        f'seed = {seed}\n[system]\nlibrary = "{valley}"\nrosenbrock = true\n'
        f"seconds = {EVALUATION}\nsigma = 1\n[stop]\ntarget = {PRECISION}\n"
        f"[cns]\nmean = {start_point(10, seed)}\nsigma = {SIGMA}\n"
    )
    lag = f'seed = {seed}\n[system]\nlibrary = "{walks}"\nkind = "lag"\nseconds = {STEP}\n'
    return {
        "CNS by generations": search + 'order = "generation"',
        "CNS by arrival": search + 'order = "arrival"',
        "DSML": lag + "[dsml]\n[stop]\ntarget = 200",
    }


def timed(job: str, ranks: int) -> tuple[float, float]:
    """One rank runs the job that a user without a cluster would write."""
    if ranks == 1:
        summary = train(job.replace('"arrival"', '"generation"'), [str(TRAIN)])
    else:
        summary = train('parallel = "ranks"\n' + job, on_ranks(ranks))
    assert summary["stop_reason"] == "target"
    return summary["seconds"], summary["ranks"]["busy"]


def main(folder: Path) -> None:
    models = [compile_model(name, folder) for name in ("slow_sphere", "slow_walks")]
    jobs = [jobs_of(seed, *models) for seed in SEEDS]
    table("Job", "One rank", f"{FEW} ranks", f"{MANY} ranks", f"Busy on {MANY}")
    with ThreadPoolExecutor(2 * len(jobs) * len(jobs[0])) as pool:
        narrow = {
            name: [[pool.submit(timed, each[name], ranks) for each in jobs] for ranks in (1, FEW)]
            for name in jobs[0]
        }
        wait([run for _, runs in narrow.values() for run in runs])
        wide = {name: [timed(each[name], MANY) for each in jobs] for name in jobs[0]}
    for name, runs in narrow.items():
        alone, few = (median(run.result()[0] for run in each) for each in runs)
        many, busy = map(median, zip(*wide[name], strict=True))
        row(name, f"{alone:.0f} s", f"{alone / few:.1f}×", f"{alone / many:.1f}×", f"{busy:.0%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
