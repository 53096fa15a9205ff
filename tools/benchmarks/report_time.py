"""How long dsml-report takes on a short history, and on one at the default limit."""

import subprocess
import tempfile
import time
from pathlib import Path

from common import TRAIN, cases, row, table, train_example


def measure(rows: int, folder: Path) -> None:
    settings = ["dsml.tuner=off", "dsml.mu=1", "dsml.tau=4", "stop.cost=1e12"]
    settings += [f"stop.generations={rows}", f"history.rows={rows}"]
    train_example("ou", folder, *settings)
    began = time.perf_counter()
    subprocess.run([TRAIN.with_name("dsml-report"), "--quiet", folder], check=True)
    seconds = time.perf_counter() - began
    row(f"{rows:,}", f"{seconds:.1f}", (folder / "report.html").stat().st_size // 1000)


if __name__ == "__main__":
    table("Rows of history", "Seconds", "Page, kB")
    with tempfile.TemporaryDirectory() as scratch:
        for count in cases([1000, 100_000]):
            measure(count, Path(scratch) / str(count))
