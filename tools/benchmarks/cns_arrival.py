"""CNS by arrival beside other ways to use 64 processes, on evaluations of uneven times.

Usage: cns_arrival.py [PYTHON]. Propulate needs older libraries than the other peers, so it runs
only if an interpreter that has it is named. pycma gets the time that dsml took. Propulate
gets as many evaluations, since its messages between all ranks take long on few cores.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cma
from cns_peers import PRECISION, SIGMA, job_for, start_point
from common import HERE, LOCAL_MPI, on_ranks, row, sized, table, train
from models.classics import Classic

RANKS, SECONDS = sized((64, 0.15), (1, 0.0))
SHAPE, DIMENSION, SEED = "Rotated ellipsoid", 10, 101


def pycma_on_a_pool(limit: float) -> tuple[float, float]:
    """The seconds taken and the least loss."""
    options = {"popsize": max(RANKS, 10), "seed": SEED, "verbose": -9, "ftarget": PRECISION}
    search = cma.CMAEvolutionStrategy(start_point(DIMENSION, SEED), SIGMA, options)
    loss = Classic(DIMENSION, SHAPE, SEED, SECONDS).loss
    with ProcessPoolExecutor(RANKS) as pool:
        began = time.perf_counter()
        while not search.stop() and time.perf_counter() - began < limit:
            points = search.ask()
            search.tell(points, list(pool.map(loss, points)))
        return time.perf_counter() - began, search.best.f


def propulate(python: str, evaluations: int) -> tuple[float, int]:
    """The least loss after so many evaluations on each rank, and the number in all."""
    command = [*on_ranks(RANKS)[:-1], python, str(HERE / "propulate_run.py"), SHAPE]
    with tempfile.TemporaryDirectory() as folder:
        words = map(str, (DIMENSION, SEED, SECONDS, evaluations))
        subprocess.run([*command, *words], check=True, cwd=folder, env=os.environ | LOCAL_MPI)
        return float(Path(folder, "least").read_text()), RANKS * evaluations


def main() -> None:
    table("Method", "Budget", "Least loss")
    system = f'shape = "{SHAPE}"\nrotation = {SEED}\nseconds = {SECONDS}'
    job = job_for("classics", system, DIMENSION, SEED, 'order = "arrival"', f"target = {PRECISION}")
    ours = train(f"parallel = {max(RANKS - 1, 10)}\n{job}", on_ranks(RANKS))
    row("dsml", f"{ours['seconds']:.0f} s, {ours['cost']:,} evaluations", f"{ours['loss']:.1g}")
    seconds, least = pycma_on_a_pool(ours["seconds"])
    row("pycma", f"{seconds:.0f} s", f"{least:.1g}")
    for python in sys.argv[1:]:
        least, count = propulate(python, ours["cost"] // RANKS + 1)
        row("Propulate", f"{count:,} evaluations", f"{least:.1g}")


if __name__ == "__main__":
    main()
