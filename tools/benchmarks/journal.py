"""The journal: what kills lose, and what a million evaluations cost rank 0."""

import os
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import h5py
from common import LOCAL_MPI, TRAIN, on_ranks, row, sized, table

MODEL = """
import time
def loss(x, sleep=0.0):
    time.sleep(sleep)
    print(*x, file=open("calls", "a"))
    return ((x - 1) ** 2).sum()
"""
SEARCH = '[system]\npython = "model.py"\ndimension = 30\nsleep = 0.003\n[cns]\n'


def calls(folder: Path) -> list[str]:
    return (folder / "calls").read_text().splitlines()


def bits(run: Path) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    with h5py.File(run / "checkpoint.h5") as file:
        names: list[str] = []
        file.visit(names.append)
        for name in names:
            if isinstance(file[name], h5py.Dataset) and not name.startswith("timing/"):
                found[name] = file[name][()].tobytes()
    return found


def kill_once(folder: Path, ranks: int, chance: random.Random) -> None:
    """Every rank at once, soon after the start has begun to work."""
    program = on_ranks(ranks) if ranks > 1 else [str(TRAIN)]
    every = chance.choice(["0s", "50ms", "60s"])
    size = (folder / "calls").stat().st_size
    command = [*program, "job.toml", "-q", "-o", "killed", "-s", f"checkpoint.every={every}"]
    quiet = subprocess.DEVNULL
    environment = os.environ | LOCAL_MPI
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdin=quiet, stdout=quiet, stderr=quiet
    ) as process:
        while (folder / "calls").stat().st_size == size:
            assert process.poll() is None
            time.sleep(0.002)
        time.sleep(chance.uniform(0, 0.08))
        tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
        children = [int(pid) for task in tasks for pid in task.read_text().split()]
        for pid in children if ranks > 1 else [process.pid]:
            os.kill(pid, signal.SIGKILL)
        time.sleep(0.02)
        process.kill()


def kills(folder: Path) -> None:
    (folder / "model.py").write_text(MODEL)
    (folder / "job.toml").write_text(SEARCH)
    (folder / "calls").touch()
    chance, in_flight, count = random.Random(1), 0, sized(1000, 2)
    for kill in range(count):
        ranks = 3 if kill % 10 == 9 else 1
        kill_once(folder, ranks, chance)
        in_flight += ranks
    budget = f"stop.cost={len(calls(folder)) + 100}"
    subprocess.run([TRAIN, "job.toml", "-q", "-o", "killed", "-s", budget], cwd=folder, check=True)
    with_kills = Counter(calls(folder))
    (folder / "calls").unlink()
    command = [str(TRAIN), "job.toml", "-q", "-o", "clean", "-s", budget, "-s", "system.sleep=0"]
    subprocess.run(command, cwd=folder, check=True)
    clean = Counter(calls(folder))
    same = bits(folder / "killed") == bits(folder / "clean")
    table("Kills", "Evaluations", "In flight at a kill", "Ended and run again", "Same bits")
    row(count, clean.total(), in_flight, (with_kills - clean).total(), "yes" if same else "NO")


def measure(folder: Path, cost: float, listed: bool) -> tuple[float, float, float]:
    """Seconds of the clock, the peak in MB, and seconds for one more generation with its saves."""
    job = '[system]\nname = "rastrigin"\ndimension = 10\n[cns]\nmax_samples = 10\n'
    job += f"[run]\nevaluations = {str(listed).lower()}\n"
    (folder / "cheap.toml").write_text(job + "[history]\nrows = 100")
    with tempfile.TemporaryDirectory(dir=folder) as run:
        command = ["/usr/bin/time", "-f", "%e %M", str(TRAIN), "cheap.toml", "-q", "-o", run]
        figures = []
        for budget in [cost, *(cost + 100 * more for more in range(1, 12))]:
            began = time.perf_counter()
            done = subprocess.run(
                [*command, "-s", f"stop.cost={budget}"], cwd=folder, check=True, capture_output=True
            )
            figures.append((time.perf_counter() - began, float(done.stderr.split()[-1]) / 1e3))
    return *figures[0], sorted(seconds for seconds, _ in figures[1:])[5]


def overhead(folder: Path) -> None:
    table(
        "Evaluations", "Rank 0's time for each", "Peak memory", "Resuming, a generation, and saving"
    )
    for cost in sized([1e5, 1e6, 1e7], [1e3]):
        (with_record, peak, save), (without, _, _) = (
            measure(folder, cost, each) for each in (True, False)
        )
        row(
            f"{cost:,.0f}",
            f"{1e6 * (with_record - without) / cost:.1f} µs",
            f"{peak:.0f} MB",
            f"{1e3 * save:.0f} ms",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        overhead(Path(scratch))
        kills(Path(scratch))
