"""Evaluations that sleep for log-normal times (σ = 1), 8 a rank, against a first-come queue.

The queue is worked out from the same sleeps, in the same order, on all of the ranks and with no
time for messages.
"""

import heapq
import tempfile
from pathlib import Path

from common import cases, on_ranks, row, sized, table, train

MEDIAN = sized(0.15, 0.001)
GENERATIONS = sized(4, 1)
MODEL = f"""
import random, time
def loss(x):
    time.sleep({MEDIAN} * random.Random(x.tobytes()).lognormvariate(0, 1))
    return x @ x
"""


def first_come(sleeps: list[float], ranks: int) -> float:
    free_at = [0.0] * ranks
    for seconds in sleeps:
        heapq.heapreplace(free_at, free_at[0] + seconds)
    return max(free_at)


def sleeps_of(folder: Path, job: str) -> list[list[float]]:
    """By generation, from a run on one rank that notes them in place of sleeping."""
    note = f"log = open({str(folder / 'sleeps')!r}, 'a', 1)\n"
    note += "time.sleep = lambda seconds: print(seconds, file=log)"
    (folder / "model.py").write_text(MODEL + note)
    (folder / "sleeps").write_text("")
    train(job)
    sleeps = [float(line) for line in (folder / "sleeps").read_text().split()]
    each = len(sleeps) // GENERATIONS
    return [sleeps[first : first + each] for first in range(0, each * GENERATIONS, each)]


def main(folder: Path) -> None:
    table("Ranks", "Against the first-come queue", "Busy")
    for ranks in cases([4, 8, 16, 64]):
        job = (
            f'seed = {ranks}\n[system]\npython = "{folder}/model.py"\ndimension = 10\n'
            f"[cns]\nsamples = {8 * ranks}\n[stop]\ngenerations = {GENERATIONS}"
        )
        queue = sum(first_come(sleeps, ranks) for sleeps in sleeps_of(folder, job))
        (folder / "model.py").write_text(MODEL)
        summary = train(job, on_ranks(ranks))
        row(ranks, f"{summary['seconds'] / queue:.2f}×", f"{summary['ranks']['busy']:.0%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
