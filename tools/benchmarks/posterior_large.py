"""[posterior] on many parameters: a random design, with responses that are bent more and more.

    residuals = design (x + bend tanh(x)^2) - data,  under a standard normal prior

The truth is exact importance sampling in the coordinates that make the residuals linear. A run is
right if all means are within 0.1 deviations, and all deviations within 10%.
"""

import time
from typing import Any

import numpy as np
from common import cases, row, sized, table
from known_posteriors import Result, moment_errors, sampled

NOISE = 3


def truth_of(design: Any, seen: Any, bend: float, is_known: bool) -> tuple[Any, Any]:
    """Draws y = x + bend tanh(x)^2 and the noise as if y had the prior, and weighs them for x."""
    random, (rows, d) = np.random.default_rng(1), design.shape
    squares, axes = np.linalg.eigh(design.T @ design)
    pull = axes.T @ design.T @ seen
    variances = NOISE**2 * (np.ones((1, 1)) if is_known else np.geomspace(0.5, 2, 400)[:, None])
    precisions = squares / variances + 1
    means = pull / variances / precisions
    depths = (np.log(precisions) - means**2 * precisions).sum(axis=1)
    depths += (rows * np.log(variances) + seen @ seen / variances)[:, 0]
    chances = np.exp((depths.min() - depths) / 2)
    if not bend:
        mean = np.average(means @ axes.T, 0, chances)
        spreads = (means @ axes.T - mean) ** 2 + 1 / precisions @ axes.T**2
        return mean, np.sqrt(np.average(spreads, 0, chances))
    chosen = random.choice(len(chances), 20000, p=chances / chances.sum())
    x = y = (
        means[chosen] + random.normal(size=(len(chosen), d)) / precisions[chosen] ** 0.5
    ) @ axes.T
    for _ in range(8):
        x = y - bend * np.tanh(x) ** 2
    logs = ((y**2 - x**2) / 2 - np.log1p(2 * bend * np.tanh(x) / np.cosh(x) ** 2)).sum(axis=1)
    weights = np.exp(logs - logs.max())
    mean = np.average(x, 0, weights)
    return mean, np.sqrt(np.average((x - mean) ** 2, 0, weights))


def measure(d: int, bend: float, is_known: bool) -> None:
    random = np.random.default_rng(0)
    design, x = random.normal(size=(2 * d, d)), random.normal(size=d)
    seen = design @ (x + bend * np.tanh(x) ** 2) + NOISE * random.normal(size=2 * d)

    def residuals(x: Any) -> Any:
        return design @ (x + bend * np.tanh(x) ** 2) - seen

    keys = {"mean": 0, "sigma": 1, "noise": NOISE if is_known else "unknown"}
    began = time.process_time()
    run = sampled(residuals, {"system": {"dimension": d}, "posterior": keys})
    seconds = time.process_time() - began
    errors = moment_errors(run.posterior["samples"], *truth_of(design, seen, bend, is_known))
    found = Result(run.summary["cost"], (*errors, 0), run.status["state"] == "failed")
    worst = f"{max(errors) / 10:.3f}"
    row(d, bend, keys["noise"], found.verdict, worst, f"{found.evaluations:,}", f"{seconds:.0f}")


def main() -> None:
    table("Parameters", "Bend", "Noise", "Result", "Worst error", "Evaluations", "Seconds")
    jobs = [(0, True), (0, False), (0.03, False), (0.1, False), (0.2, False)]
    for bend, is_known in cases(jobs):
        measure(sized(500, 60), bend, is_known)
    if sized(True, False):
        measure(2000, 0, False)


if __name__ == "__main__":
    main()
