"""Training without gradients: optimise a function, run a job, and read the runs.

>>> dsml.minimize(lambda x: x @ x, [3, 4]).x
>>> run = dsml.train("job.toml", "runs/job")
>>> pandas.DataFrame(dsml.load("runs/job").history)
"""

from dsml.library import JobError
from dsml.optimize import maximize, minimize
from dsml.point import Point
from dsml.result import Result
from dsml.run import Run, RunError
from dsml.search import Search
from dsml.sweep import Sweep, load
from dsml.training import train

__all__ = [
    "JobError",
    "Point",
    "Result",
    "Run",
    "RunError",
    "Search",
    "Sweep",
    "load",
    "maximize",
    "minimize",
    "train",
]
__version__ = "2.0.0"  # the one place: the wheel and CMake read it here
