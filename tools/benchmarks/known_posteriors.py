"""Running [posterior] on the problems of models/posteriors.py, and judging any sampler's result."""

import functools
import json
import sys
from typing import Any, NamedTuple

import h5py
import numpy as np
from common import HERE, trained
from models.posteriors import PROBLEMS, Truth


class Result(NamedTuple):
    evaluations: float
    # The largest of any parameter, in units of what is allowed: 0.1 deviations, 10%, and 0.2.
    errors: tuple[float, float, float]
    warnings: list[str] = []

    @property
    def is_right(self) -> bool:
        return all(error <= 1 for error in self.errors)


@functools.cache
def truth_of(name: str) -> Truth:
    truth: Truth = PROBLEMS[name]().truth()
    return truth


def errors_of(
    name: str, samples: Any, log_evidence: float | None, weights: Any = None
) -> tuple[float, float, float]:
    truth, mean = truth_of(name), np.average(samples, 0, weights)
    deviation = np.sqrt(np.average((samples - mean) ** 2, 0, weights))
    return (
        float(np.max(np.abs(mean - truth.mean) / truth.deviation) / 0.1),
        float(np.max(np.abs(deviation / truth.deviation - 1)) / 0.1),
        0 if log_evidence is None else float(abs(log_evidence - truth.log_evidence) / 0.2),
    )


def job_for(name: str, seed: int, more: str = "") -> str:
    problem = PROBLEMS[name]()
    first, second = ("lower", "upper") if problem.is_uniform else ("mean", "sigma")
    return (
        f'seed = {seed}\n[system]\npython = "{HERE}/models/posteriors.py"\nproblem = "{name}"\n'
        f'interpreter = "{sys.executable}"\ndimension = {len(problem.first)}\n'
        f"[run]\nevaluations = false\n[posterior]\n{first} = {problem.first.tolist()}\n"
        f"{second} = {problem.second.tolist()}\n{more}\n"
    )


def by_dsml(name: str, seed: int, more: str = "") -> Result:
    with trained(job_for(name, seed, more)) as run, h5py.File(run / "checkpoint.h5") as file:
        summary = json.loads((run / "summary.json").read_text())
        errors = errors_of(name, file["posterior/samples"][()], file["posterior/log_evidence"][()])
    return Result(summary["cost"], errors, summary["warnings"])
