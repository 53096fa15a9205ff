"""[posterior] on many parameters: a random design, with responses that are bent more and more.

    residuals = design (x + bend tanh(x)^2) - data,  under a standard normal prior

The truth is exact importance sampling in the coordinates that make the residuals linear. A run is
right if all means are within 0.1 deviations, and all deviations within 10%.
"""

from typing import Any

import numpy as np
from common import row, sized, table
from known_posteriors import Result, moment_errors, sampled

NOISE = 3


def truth_of(design: Any, seen: Any, bend: float) -> tuple[Any, Any]:
    """Draws y = x + bend tanh(x)^2 and the noise as if y had the prior, and weighs them for x."""
    random, (rows, d) = np.random.default_rng(1), design.shape
    squares, axes = np.linalg.eigh(design.T @ design)
    pull = axes.T @ design.T @ seen
    variances = NOISE**2 * np.geomspace(0.5, 2, 400)[:, None]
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


def measure(d: int, bend: float) -> None:
    random = np.random.default_rng(0)
    design, x = random.normal(size=(2 * d, d)), random.normal(size=d)
    seen = design @ (x + bend * np.tanh(x) ** 2) + NOISE * random.normal(size=2 * d)

    def residuals(x: Any) -> Any:
        return design @ (x + bend * np.tanh(x) ** 2) - seen

    keys = {"mean": 0, "sigma": 1}
    run = sampled(residuals, {"system": {"dimension": d}, "posterior": keys})
    errors = moment_errors(run.posterior["samples"], *truth_of(design, seen, bend))
    found = Result(run.summary["cost"], (*errors, 0), run.status["state"] == "failed")
    worst = f"{max(errors) / 10:.3f}"
    row(d, bend, found.verdict, worst, f"{found.evaluations:,}")


def main() -> None:
    table("Parameters", "Bend", "Result", "Worst error", "Evaluations")
    for d, bend in sized([(500, 0), (500, 0.1), (500, 0.2), (2000, 0)], [(60, 0.03)]):
        measure(d, bend)


if __name__ == "__main__":
    main()
