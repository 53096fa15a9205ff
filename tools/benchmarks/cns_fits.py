"""NIST's 27 nonlinear regressions from both of their starts, beside SciPy's Levenberg-Marquardt.

Each runs until it ends by itself. dsml gets only the start, and restarts = 0. A fit is solved if
its sum of squares has six of the certified digits. Both are also run from starts that are moved
at random by up to a factor of 1.5, on which nothing was tuned.
"""

from statistics import median
from typing import Any, NamedTuple

import numpy as np
import scipy.optimize
from cns_peers import minimize, parser_for
from common import cases, row, table
from models.nist import CURVES, Regression

BUDGET = 20_000


class Fit(NamedTuple):
    is_solved: bool
    evaluations: int
    error_digits: float


def is_solved(problem: Regression, loss: float) -> bool:
    """Lanczos1 fits to the last digit of its data."""
    return bool(loss <= problem.least * (1 + 1e-6) + 1e-22)


def fit_by_scipy(problem: Regression, start: Any) -> Fit:
    calls = []

    def residuals(b: Any) -> Any:
        calls.append(b)
        return problem.residuals(b)

    found = scipy.optimize.least_squares(residuals, start, method="lm", max_nfev=BUDGET)
    return Fit(is_solved(problem, 2 * found.cost), len(calls), np.nan)


def fit_by_dsml(problem: Regression, start: Any, keys: Any) -> Fit:
    summary = minimize(problem.residuals, start, restarts=0, stop={"cost": BUDGET}, **keys).summary
    errors = np.array(summary["standard_errors"] or [None] * len(start), float)
    miss = np.max(np.abs(np.sort(errors) / np.sort(problem.errors) - 1))
    return Fit(is_solved(problem, summary["loss"]), summary["cost"], float(-np.log10(miss)))


def compare(label: str, starts: list[tuple[str, Any]], keys: Any, is_alone: bool) -> None:
    ours = [fit_by_dsml(Regression(name), start, keys) for name, start in starts]
    theirs = [] if is_alone else [fit_by_scipy(Regression(name), start) for name, start in starts]
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=False) if a.is_solved and b.is_solved]
    ratio = median([a.evaluations / b.evaluations for a, b in pairs] or [np.nan])
    methods = [ours] if is_alone else [ours, theirs]
    digits = [each.error_digits for each in ours if each.is_solved]
    row(
        label,
        *(f"{sum(each.is_solved for each in fits)} of {len(fits)}" for fits in methods),
        *(f"{median(each.evaluations for each in fits):.0f}" for fits in methods),
        *([] if is_alone else [f"{ratio:.2f}"]),
        f"{sum(each >= 3 for each in digits)} of {len(digits)}",
    )


def main() -> None:
    options = parser_for(__doc__, has_seeds=False).parse_args()
    given = cases([(name, start) for name in CURVES for start in Regression(name).starts])
    rng = np.random.default_rng(2)
    moved = [(name, start * 1.5 ** rng.uniform(-1, 1, len(start))) for name, start in given]
    headings = ("Solved: dsml", "SciPy", "Median evaluations: dsml", "SciPy", "Median ratio")
    table("Starts", *(headings[:3:2] if options.alone else headings), "Standard errors to 3 digits")
    keys = dict(options.set)
    compare("NIST's", list(given), keys, options.alone)
    compare("Moved", moved, keys, options.alone)
    if not options.alone:
        compare("NIST's, descent = false", list(given), keys | {"descent": False}, False)


if __name__ == "__main__":
    main()
