"""Findings about the model itself: what it leaves in the data, and bounds that decide its answer.

The limits are our own. Each test must pass both a size that matters, and one that chance reaches
about once in a thousand runs.
"""

import math
from collections.abc import Iterator

import numpy as np

from dsml.report import agreement, marginals
from dsml.report.finding import Finding
from dsml.report.style import number
from dsml.run import Array, Run

RARE = 3.1  # a normal passes it once in a thousand times
LEAST_CORRELATION = 0.2
LEAST_COVERAGE = 0.85
EDGE = 0.05  # the share of the samples that counts as being at a bound


def correlation(run: Run) -> Iterator[Finding]:
    fit = agreement.residuals_of(run)
    if not fit or len(fit.values) < 8:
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


def coverage(run: Run) -> Iterator[Finding]:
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


def _is_piled(distances: Array, prior: Array | None) -> bool:
    """Whether the samples are about as dense at the bound as anywhere, and not by their prior."""
    edge, quarter, half, most = np.quantile(distances, [EDGE, 0.25, 0.5, 0.75])
    if edge <= 0:  # on steps
        own, expected = np.mean(distances <= 0), 0 if prior is None else np.mean(prior <= 0)
        is_mode = own >= np.unique(distances, return_counts=True)[1].max() / len(distances)
        return bool(is_mode and own > 2 * expected)
    is_dense = EDGE / edge > 0.8 * 0.5 / max(most - quarter, 1e-300)
    return bool(is_dense and (prior is None or np.mean(prior <= half) < 0.3))


def bounds(run: Run) -> Iterator[Finding]:
    for name, values in run.samples.items():
        own, quantiles = marginals.table_of(run, name), marginals.prior_quantiles(run, name)
        place = np.log if marginals.is_on_log_scale(run, name) else np.asarray
        limits = marginals.bounds_of(own)
        if quantiles is None and len(limits) == 2:
            spaced = np.geomspace if place is np.log else np.linspace
            quantiles = spaced(limits["lower"], limits["upper"], 200)
        for side, bound in limits.items():
            prior = None if quantiles is None else abs(place(quantiles) - place(bound))
            if np.ptp(values) and _is_piled(abs(place(values) - place(bound)), prior):
                yield Finding(
                    f"The posterior of {name} is piled against its {side} bound",
                    f"The data would take it past {number(bound)}, so its interval depends on "
                    "that bound. If the bound is only a guess, move it.",
                )
    for name, value in (run.summary.get("parameters") or {}).items() if run.cns else ():
        own = run.job["parameters"][name]
        for side, bound in marginals.bounds_of(own).items():
            if value == bound and not run.summary.get("standard_errors"):  # whose warning says so
                detail = f"It is {number(bound)}. If that is only a guess, move it."
                headline = f"The answer's {name} is on its {side} bound"
                yield Finding(headline, detail, is_problem=False)
