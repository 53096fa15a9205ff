"""Read the runs and sweeps of dsml-train, running or finished.

>>> run = dsml.load("runs/ou")
>>> pandas.DataFrame(run.history)
"""

import os
from pathlib import Path

from dsml.run import Run, RunError
from dsml.sweep import Sweep, is_sweep

__all__ = ["Run", "RunError", "Sweep", "load"]
__version__ = "1.0.0"


def load(path: str | os.PathLike[str]) -> Run | Sweep:
    """Reads a run's folder, a sweep's folder or a checkpoint file, as it is at this moment."""
    place = Path(path).expanduser()
    return Sweep(place) if is_sweep(place) else Run(place)
