"""CNS by arrival beside Propulate on 64 processes, with evaluations of uneven times.

Usage: cns_arrival.py [PYTHON]. Propulate needs older libraries than the other peers, so it runs
only if an interpreter that has it is named. They are compared by evaluations, since its messages
between all ranks take long on few cores.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from cns_peers import PRECISION, job_for
from common import HERE, LOCAL_MPI, on_ranks, row, sized, table, train

RANKS, SECONDS = sized((64, 0.15), (1, 0.0))
EVALUATIONS_EACH = 126  # Propulate's
SHAPE, DIMENSION, SEED = "Rotated ellipsoid", 10, 101


def propulate(python: str, evaluations: int) -> tuple[float, int]:
    """The least loss after so many evaluations on each rank, and the number in all."""
    command = [*on_ranks(RANKS)[:-1], python, str(HERE / "propulate_run.py"), SHAPE]
    with tempfile.TemporaryDirectory() as folder:
        words = map(str, (DIMENSION, SEED, SECONDS, evaluations))
        subprocess.run([*command, *words], check=True, cwd=folder, env=os.environ | LOCAL_MPI)
        return float(Path(folder, "least").read_text()), RANKS * evaluations


def main() -> None:
    table("Method", "Evaluations", "Least loss")
    system = f'shape = "{SHAPE}"\nrotation = {SEED}\nseconds = {SECONDS}'
    job = job_for("classics", system, DIMENSION, SEED, 'order = "arrival"', f"target = {PRECISION}")
    ours = train(f"parallel = {max(RANKS - 1, 10)}\n{job}", on_ranks(RANKS))
    row("dsml", f"{ours['cost']:,}", f"{ours['loss']:.1g}")
    for python in sys.argv[1:]:
        least, count = propulate(python, EVALUATIONS_EACH)
        row("Propulate", f"{count:,}", f"{least:.1g}")


if __name__ == "__main__":
    main()
