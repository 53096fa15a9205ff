"""Running [posterior] on the problems of models/posteriors.py, and judging any sampler's result."""

import contextlib
import functools
import io
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from common import ROOT
from models.posteriors import PROBLEMS, Truth

sys.path.insert(0, str(ROOT / "src" / "python"))
import dsml  # noqa: E402


class Result(NamedTuple):
    evaluations: float
    # The largest of any parameter, in units of what is allowed: 0.1 deviations, 10%, and 0.2.
    errors: tuple[float, float, float]
    has_failed: bool = False

    @property
    def is_right(self) -> bool:
        return self.verdict == "right"

    @property
    def verdict(self) -> str:
        is_near = all(error <= 1 for error in self.errors)
        return "failed" if self.has_failed else "right" if is_near else "wrong"


def counts_of(results: list[Result]) -> list[int]:
    verdicts = [each.verdict for each in results]
    return [verdicts.count(each) for each in ("right", "failed", "wrong")]


@functools.cache
def truth_of(name: str) -> Truth:
    truth: Truth = PROBLEMS[name]().truth()
    return truth


def moment_errors(
    samples: Any, mean: Any, deviation: Any, weights: Any = None
) -> tuple[float, float]:
    own_mean = np.average(samples, 0, weights)
    own = np.sqrt(np.average((samples - own_mean) ** 2, 0, weights))
    return (
        float(np.max(np.abs(own_mean - mean) / deviation) / 0.1),
        float(np.max(np.abs(own / deviation - 1)) / 0.1),
    )


def errors_of(
    name: str, samples: Any, log_evidence: float | None, weights: Any = None
) -> tuple[float, float, float]:
    truth = truth_of(name)
    return (
        *moment_errors(samples, truth.mean, truth.deviation, weights),
        0 if log_evidence is None else float(abs(log_evidence - truth.log_evidence) / 0.2),
    )


def sampled(function: Callable[[Any], Any], job: dict[str, Any]) -> Any:
    """The run, failed or not, of a loss or residuals that take an array."""

    def model(x: Any) -> Any:
        return function(np.asarray(x))

    model.__name__ = "residuals" if function.__name__ == "residuals" else "loss"
    system = {"python": model, **job.get("system", {})}
    whole = {"posterior": {}, "run": {"evaluations": False}, **job, "system": system}
    with np.errstate(all="ignore"), contextlib.redirect_stderr(io.StringIO()):
        try:
            return dsml.train(whole, quiet=True)
        except dsml.RunError as failure:
            return failure.run


def run_of(name: str, seed: int, parallel: int = 1, **keys: Any) -> Any:
    problem = PROBLEMS[name]()
    first, second = ("lower", "upper") if problem.is_uniform else ("mean", "sigma")
    keys |= {first: problem.first.tolist(), second: problem.second.tolist()}
    job = {"seed": seed, "parallel": parallel, "system": {"dimension": len(problem.first)}}
    return sampled(lambda x: problem.loss(x[None])[0], job | {"posterior": keys})


def by_dsml(name: str, seed: int, **keys: Any) -> Result:
    run = run_of(name, seed, **keys)
    errors = errors_of(name, run.posterior["samples"], run.posterior["log_evidence"])
    return Result(run.summary["cost"], errors, run.status["state"] == "failed")
