"""Findings about the model itself: what it leaves in the data, and bounds that decide its answer.

The limits are our own. Each test must pass both a size that matters, and one that chance reaches
about once in a thousand runs.
"""

import math
from collections.abc import Iterator

import numpy as np

from dsml.report import agreement, marginals
from dsml.report.outcome import Finding, Outcome, Passed
from dsml.report.style import number
from dsml.run import Run

RARE = 3.1  # a normal passes it once in a thousand times
LEAST_CORRELATION = 0.2
LEAST_COVERAGE = 0.85
FEWEST = 8  # residuals to judge by
EDGE = 0.05  # the share of the samples that counts as being at a bound


def correlation(run: Run) -> Iterator[Outcome]:
    fit = agreement.residuals_of(run)
    if not fit or len(fit.values) < FEWEST:
        return
    found, count = float(agreement.correlations(fit.values, 1)[0]), len(fit.values)
    # What round-off or an early stop leaves of an exact fit is smooth, and means nothing.
    sizes = abs(run.arrays["residuals/values"]).max(axis=1)
    is_exact = sizes[0] < 1e-5 * sizes[1] and sizes[0] < 1e-5
    is_exact &= not run.posterior and all(map(agreement.is_exact, agreement.matches(run).values()))
    # Fisher's transformation makes a correlation about normal.
    rare = math.tanh(RARE / math.sqrt(count - 1))
    if found > max(rare, LEAST_CORRELATION) and not is_exact:
        factor = min(math.sqrt((1 + found) / max(1 - found, 1e-9)), math.sqrt(count))
        yield Finding(
            "The residuals are correlated",
            f"Neighbours have a correlation of {number(round(found, 2))}, and the "
            f"{'intervals' if run.posterior else 'standard errors'} assume none, so they may be "
            f"about {number(factor, 2)} times too small. Either the model misses a pattern in the "
            "data, or the errors are correlated: then subtract that fraction of each residual from "
            "the next.",
        )
    elif not is_exact:
        evidence = f"their correlation is {number(round(found, 2))}"
        yield Passed("Neighbouring residuals are not clearly alike", evidence)


def coverage(run: Run) -> Iterator[Outcome]:
    fit = agreement.residuals_of(run)
    if not fit or (run.posterior and not run.samples):
        return
    bands = {name: agreement.band_of(run, name) for name in agreement.matches(run)}
    counts = {
        f"observations of {name}": agreement.coverage(agreement.matches(run)[name], band)
        for name, band in bands.items()
        if band
    }
    within = int(np.sum(abs(fit.values) <= agreement.NORMAL_95 * fit.noise))
    for what, (inside, count) in (counts or {"residuals": (within, len(fit.values))}).items():
        # The square root makes a count of rare events about normal, with a deviation of a half.
        surprise = 2 * (math.sqrt(count - inside) - math.sqrt(0.05 * count))
        if inside < LEAST_COVERAGE * count and surprise > RARE:
            yield Finding(
                "The model does not cover the data",
                f"The band that should hold 95% of the {what} holds {100 * inside / count:.0f}%. "
                + (
                    "The noise is larger than the job says, or the model misses something."
                    if fit.is_noise_given
                    else "Their errors may be larger than the others': divide each residual by "
                    "its own. Or else the model, or its priors, keep it from the data."
                ),
            )
        elif count >= FEWEST:
            yield Passed(f"The 95% band covers the {what}", f"{inside:,} of {count:,}")


def _is_piled(run: Run, name: str, bound: float, limits: dict[str, float]) -> bool:
    """Whether the samples are about as dense at the bound as anywhere, and not by their prior."""
    values = run.samples[name]
    place = marginals.scale_of(run, name)
    distances = abs(place(values) - place(bound))
    edge, quarter, half, most = np.quantile(distances, [EDGE, 0.25, 0.5, 0.75])
    if edge > 0:
        is_dense = EDGE / edge > 0.8 * 0.5 / max(most - quarter, 1e-300)
    else:  # on steps
        is_dense = np.unique(distances, return_counts=True)[1].argmax() == 0
    further = values[distances >= half]
    median = further[abs(further - bound).argmin()]
    below = marginals.prior_below(run, name, np.array([median], float))
    if below is not None:
        share = below[0] if bound == limits.get("lower") else 1 - below[0]
    else:
        share = half / np.ptp(place(list(limits.values()))) if len(limits) == 2 else 0
    return bool(is_dense and share < 0.3)


def bounds(run: Run) -> Iterator[Outcome]:
    is_piled = []
    for name, values in run.samples.items():
        limits = marginals.bounds_of(marginals.table_of(run, name))
        for side, bound in limits.items() if np.ptp(values) else ():
            is_piled.append(_is_piled(run, name, bound, limits))
            if is_piled[-1]:
                yield Finding(
                    f"The posterior of {name} is piled against its {side} bound",
                    f"The data would take it past {number(bound)}, so its interval depends on "
                    "that bound. If the bound is only a guess, move it.",
                )
    if is_piled and not any(is_piled):
        yield Passed("The posterior is not piled against a bound")
