"""dsml and pycma as the CNS benchmarks run them: the same model, start and first deviation."""

import sys
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
from common import HERE, ROOT, trained

sys.path.insert(0, str(ROOT / "src" / "python"))
import dsml as dsml  # noqa: E402

SIGMA = 2.0
PRECISION = 1e-8


def start_point(dimension: int, seed: int) -> list[float]:
    return [float(x) for x in np.random.default_rng(seed).uniform(-4, 4, dimension)]


def python_system(model: str, dimension: int, keys: str) -> str:
    return (
        f'[system]\npython = "{HERE}/models/{model}.py"\n'
        f'interpreter = "{sys.executable}"\ndimension = {dimension}\n{keys}\n'
    )


def job_for(model: str, system: str, dimension: int, seed: int, cns: str, stop: str) -> str:
    return (
        f"seed = {seed}\n{python_system(model, dimension, system)}"
        f"[cns]\nmean = {start_point(dimension, seed)}\nsigma = {SIGMA}\n{cns}\n[stop]\n{stop}\n"
    )


def evaluations_of(job: str, budget: int) -> dict[str, Any]:
    """The first so many of a run, in their order."""
    with trained(job) as folder:
        return {name: values[:budget] for name, values in dsml.Run(folder).evaluations.items()}


def run_dsml(
    model: str, system: str, dimension: int, seed: int, target: float, budget: int, cns: str = ""
) -> tuple[float, int]:
    """The least loss and the evaluations spent, by the last generation that fits in the budget."""
    job = job_for(model, system, dimension, seed, cns, f"target = {target!r}\ncost = {budget}")
    with trained(job) as folder, h5py.File(folder / "checkpoint.h5") as run:
        losses, costs = run["history/loss"][()], run["history/cost"][()]
    return float(losses[costs <= budget][-1]), int(costs[costs <= budget][-1])


def batches(
    search: Any, model: Any, width: int = 1, most: float = np.inf
) -> Iterator[tuple[int, Any, list[Any]]]:
    """Runs a search in this process, for at most so many rounds. After each batch it gives the
    rounds so far, the points and their scores. A batch that overflows takes further rounds."""
    rounds = 0
    while len(points := search.ask()) and (rounds := rounds - len(points) // -width) <= most:
        scores = [model(each) for each in points]
        search.tell(points, scores)
        yield rounds, points, scores
