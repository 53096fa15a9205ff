"""Posteriors from a few hundred evaluations, against the truth and beside PyVBMC.

A run's error is that of its worst mean, in deviations, or of its worst deviation, as a fraction.
Arguments name problems of models/calibrations.py; without any, it runs those that the method was
not tuned on.
"""

import sys
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from common import QUICK, cases, row, sized, table
from emulation_peers import by_pyvbmc, moments, truth_of
from known_posteriors import sampled
from models.calibrations import HELD_OUT, calibration

SEEDS = cases(range(111, 116))
PEERS_SEEDS = () if QUICK else (1,)  # a run takes minutes
BUDGET, WIDTH = sized(300, 60), 16


class Result(NamedTuple):
    passed: bool
    error: float
    stated: float
    cost: float
    rounds: float


def error_of(name: str, found: dict[str, Any]) -> float:
    truth = truth_of(name)
    deviation = np.array(truth["deviation"])
    of_means = abs(np.subtract(found["mean"], truth["mean"])) / deviation
    return float(max(of_means.max(), abs(found["deviation"] / deviation - 1).max()))


def by_dsml(name: str, by_residuals: bool, seed: int, budget: float, width: int = 1) -> Result:
    problem = calibration(name)

    def residuals(x: Any) -> Any:
        return problem.model(x[None])[0]

    keys = {"mean": problem.mean.tolist(), "sigma": problem.deviation.tolist()}
    job = {
        "seed": seed,
        "parallel": width,
        "system": {"dimension": len(problem.mean)},
        "stop": {"cost": budget},
        "posterior": keys | ({"noise": 1} if by_residuals else {}),
    }
    run = sampled(residuals if by_residuals else lambda x: problem.loss(x[None])[0], job)
    rounds = np.ceil(run.history["samples"] / width).sum()
    if not run.samples:
        return Result(False, np.inf, np.inf, run.summary["cost"], rounds)
    error = error_of(name, moments(run.posterior["samples"], run.summary["log_evidence"]))
    passed = run.status["state"] == "finished"
    return Result(passed, error, run.summary["precision"], run.summary["cost"], rounds)


def cell(results: list[Result]) -> str:
    failed = sum(not each.passed for each in results)
    text = f"{median(each.error for each in results):.3f}" if results else ""
    return text + (f" ({failed} failed)" if failed else "")


def main() -> None:
    headings = ("Evaluations", "PyVBMC", "dsml, loss", "dsml, residuals")
    table("Posterior", *headings, f"{WIDTH} wide: rounds", "loss", "residuals")
    every: list[Result] = []
    for name in sys.argv[1:] or cases(list(HELD_OUT)):
        problem, theirs = calibration(name), [by_pyvbmc(name, seed, BUDGET) for seed in PEERS_SEEDS]
        cost = round(median([each["cost"] for each in theirs] or [BUDGET]))
        forms = [False, True][: problem.model(problem.truth[None]).ndim]
        cells = [f"{name}, d = {len(problem.mean)}", cost]
        cells.append(cell([Result(own["passed"], error_of(name, own), 0, 0, 0) for own in theirs]))
        rounds = max(round(cost / WIDTH), 8)
        for budget, width in ((cost, 1), (rounds * WIDTH, WIDTH)):
            ours = [[by_dsml(name, form, seed, budget, width) for seed in SEEDS] for form in forms]
            every += [each for results in ours for each in results]
            cells += [rounds] * (width > 1) + [*map(cell, ours), ""][:2]
        row(*cells)
    passed = [each for each in every if each.passed]
    table("Runs", "Passed", "Within twice their precision", "Median stated", "Largest error")
    within = sum(each.error <= 2 * each.stated for each in passed)
    stated = median([each.stated for each in passed] or [0])
    largest = max((each.error for each in passed), default=0)
    row(len(every), len(passed), within, f"{stated:.2f}", f"{largest:.2f}")


if __name__ == "__main__":
    main()
