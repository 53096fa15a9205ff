"""How a fit's or a posterior's model agrees with the data.

A model gives residuals, and never the data. But where an output is the prediction, each of its
numbers is observation + scale * residual at every point, or that in logarithms. So a few
evaluations tell which output that is, what was observed, and with what error.
"""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dsml import posterior
from dsml.run import Array, Run

MOST_DRAWN = 2000  # numbers of an output
DRAWS = 2000  # of each, from which its band is taken
NORMAL_95 = 1.96


class Residuals(NamedTuple):
    values: Array  # of the best fit, but for those that are always 0
    places: Array  # of those among all
    noise: float  # their deviation, as given or as inferred
    is_noise_given: bool


class Match(NamedTuple):
    """An output that predicts observations. Each array has a value for each of its numbers."""

    name: str
    best: Array  # at the best fit
    observed: Array  # NaN where there is no observation
    scale: Array  # its change for a residual's change of 1
    is_log: bool  # whether that is the change of its logarithm
    pairs: tuple[Array, Array]  # the places of those that are observed, and of their residuals


class Band(NamedTuple):
    places: Array
    middle: Array
    inner: Array | None  # the two edges of the 95% interval of the model alone
    outer: Array  # the same with the noise


def residuals_of(run: Run) -> Residuals | None:
    kept = run.arrays.get("residuals/values")
    if kept is None or "observed" in run.posterior:  # a simulator's are its raw numbers
        return None
    places = np.flatnonzero(kept.any(axis=0))
    values = kept[0, places]
    given = run.settings.get("posterior.noise", run.settings.get("cns.noise"))
    if isinstance(given, int | float) and given > 0:
        return Residuals(values, places, float(given), True)
    if "noise" in run.posterior and run.samples:
        return Residuals(values, places, float(np.median(run.posterior["noise"])), False)
    freedom = len(values) - int(np.ptp(run.arrays["residuals/points"], axis=0).astype(bool).sum())
    if freedom < 1 or not values.any():
        return None
    return Residuals(values, places, math.sqrt(values @ values / freedom), False)


def correlations(values: Array, lags: int) -> Array:
    """At lags from 1 on. They are about 0, not the mean, so that an offset counts as a pattern."""
    products = [values[lag:] @ values[:-lag] for lag in range(1, lags + 1)]
    return np.asarray(np.array(products) / max(float(values @ values), 1e-300))


def _rounding(*tables: Array) -> float:
    with np.errstate(over="ignore"):
        is_single = any(np.array_equal(each, each.astype(np.float32)) for each in tables)
    return 1e-6 if is_single else 1e-11


def _scales(outputs: Array, residuals: Array, rounding: float) -> Array:
    """For each column, the slope of the one on the other: NaN unless the rows lie on one line, and
    0 if neither changes."""
    rise, step = outputs - outputs[0], residuals - residuals[0]
    widest = abs(step).argmax(axis=0)[None]
    across = np.take_along_axis(step, widest, 0)[0]
    slopes = np.take_along_axis(rise, widest, 0)[0] / np.where(across, across, np.inf)
    size = abs(outputs) + abs(slopes * residuals)
    is_line = np.all(abs(rise - slopes * step) <= 4 * rounding * (size + size[0]), axis=0)
    return np.asarray(np.where(is_line & ((slopes != 0) == (across != 0)), slopes, np.nan))


def _follow(outputs: Array, residuals: Array, rounding: float) -> Array | None:
    """For each column of the shorter table, the first of the longer that goes with it, in order."""
    stride, lengths = 256, (outputs.shape[1], residuals.shape[1])
    spare, shorter = abs(lengths[0] - lengths[1]), min(lengths)
    found, done, skipped = np.empty(shorter, int), 0, 0

    def agree(own: Array, other: Array) -> Array:
        first, second = (own, other) if lengths[0] < lengths[1] else (other, own)
        return ~np.isnan(_scales(outputs[:, first], residuals[:, second], rounding))

    while done < shorter and skipped <= spare:
        own = np.arange(done, min(done + stride, shorter))
        run = int(np.append(agree(own, own + skipped), False).argmin())
        found[done : done + run] = own[:run] + skipped
        done += run
        if run < len(own):
            ahead = np.arange(skipped, min(skipped + stride, spare + 1))
            skipped += int(np.append(agree(0 * ahead + done, ahead + done), True).argmax())
    return found if done == shorter else None


def _pairs(outputs: Array, residuals: Array, rounding: float) -> tuple[Array, Array] | None:
    """The columns of each that go together. Observations may be missing, an output may go on past
    them, and the residuals may be of several outputs."""
    forwards = _follow(outputs, residuals, rounding)
    backwards = (
        None if forwards is None else _follow(outputs[:, ::-1], residuals[:, ::-1], rounding)
    )
    if forwards is None or backwards is None:
        return None
    longer = max(outputs.shape[1], residuals.shape[1])
    sure = np.flatnonzero(forwards == longer - 1 - backwards[::-1])
    return (forwards[sure], sure) if outputs.shape[1] == longer else (sure, forwards[sure])


def _match(name: str, outputs: Array, residuals: Array, is_log: bool) -> Match | None:
    rounding, best = _rounding(outputs, residuals), outputs[0]
    if is_log:
        outputs = np.log(outputs)
    pairs = _pairs(outputs, residuals, rounding)
    if pairs is None:
        return None
    own, theirs = pairs[0], residuals[:, pairs[1]]
    slopes = _scales(outputs[:, own], theirs, rounding)
    known = slopes[slopes != 0]
    if len(known) < 2:
        return None
    # Any two tables lie on lines if all their rows change in one direction, as under one factor.
    steps = (theirs - theirs[0]) / np.maximum(abs(theirs).max(axis=1, keepdims=True), 1e-300)
    directions = np.linalg.svd(steps, compute_uv=False)
    is_telling = len(directions) > 1 and directions[1] > 100 * rounding * math.sqrt(len(own))
    if not is_telling and not np.allclose(known, np.median(known), rtol=1e-3, atol=0):
        return None
    slopes = np.where(slopes, slopes, np.median(known))
    observed = np.full(len(best), np.nan)
    observed[own] = outputs[0, own] - slopes * theirs[0]
    scale = np.interp(np.arange(len(best)), own, abs(slopes))
    return Match(name, best, np.exp(observed) if is_log else observed, scale, is_log, pairs)


def _matches(run: Run) -> Iterator[Match]:
    kept, fit = run.arrays.get("residuals/values"), residuals_of(run)
    if kept is None or not fit or not run.outputs:
        return
    points = posterior.named_samples(run.arrays["residuals/points"], run.layout)
    rows = posterior.rows_of(points, run.points)
    for name, values in run.outputs.items():
        if values.ndim < 2 or rows[0] < 0:
            continue
        usable = (rows >= 0) & np.isfinite(values[rows]).all(axis=1)
        outputs, residuals = values[rows[usable]], kept[usable][:, fit.places]
        with np.errstate(all="ignore"):
            tries = (_match(name, outputs, residuals, is_log) for is_log in (False, True))
            match = next(filter(None, tries), None) if usable[0] else None
        if match:
            yield match


@functools.lru_cache(maxsize=1)
def matches(run: Run) -> dict[str, Match]:
    return {match.name: match for match in _matches(run)}


def numbering(run: Run, fit: Residuals) -> Array:
    """The index of each residual. Those that are masked never reach a run, so it is taken from an
    output that the residuals follow, where there is one."""
    for match in matches(run).values():
        own, theirs = match.pairs
        if len(theirs) > len(fit.places) / 2 and np.all(own >= fit.places[theirs]):
            latest = np.searchsorted(theirs, np.arange(len(fit.places)), "right") - 1
            gaps = np.where(latest < 0, 0, (own - fit.places[theirs])[latest])
            return np.asarray(fit.places + gaps)
    return fit.places


def drawn_places(count: int, most: int = MOST_DRAWN) -> Array:
    """Indices, evenly spaced from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).astype(int)


def _deviations_of_fit(run: Run, name: str, places: Array) -> Array | None:
    """Of the prediction, by the fit's covariance and the slopes among the nearest evaluations."""
    errors, covariance = run.summary.get("standard_errors"), run.arrays.get("cns/fit/covariance")
    errors = np.array(list(errors.values()) if isinstance(errors, dict) else errors or [], float)
    free = np.flatnonzero(errors > 0)
    if covariance is None or not len(free):
        return None
    varied = np.flatnonzero(np.diag(covariance) > 0)
    covariance = covariance[np.ix_(varied, varied)]
    if len(varied) != len(free) or not np.allclose(np.diag(covariance), errors[free] ** 2, 0.01, 0):
        return None
    best = posterior.named_samples(run.arrays["residuals/points"][:1], run.layout)
    row, columns = posterior.rows_of(best, run.points)[0], list(run.points.values())
    outputs = run.outputs[name][:, places]
    steps = np.column_stack([(columns[j] - columns[j][row]) / errors[j] for j in free])
    lengths = np.linalg.norm(steps, axis=1)
    is_near = (lengths > 1e-7) & (lengths < 3) & np.isfinite(outputs).all(axis=1)
    for j in np.flatnonzero(~(errors > 0)):
        is_near &= (columns[j] == columns[j][row]) | (columns[j][row] != columns[j][row])
    weights = 1 / lengths[is_near, None]
    slopes, _, rank, _ = np.linalg.lstsq(
        weights * steps[is_near], weights * (outputs[is_near] - outputs[row]), rcond=1e-6
    )
    slopes /= errors[free, None]
    variances = np.einsum("ji,jk,ki->i", slopes, covariance, slopes)
    return np.asarray(np.sqrt(np.maximum(variances, 0))) if rank == len(free) else None


def _band_of_fit(run: Run, match: Match, noise: float) -> Band:
    places = drawn_places(len(match.best))
    middle, own = match.best[places], _deviations_of_fit(run, match.name, places)
    unit = middle if match.is_log else 1

    def edges(deviations: Array) -> Array:
        reach = np.outer([-NORMAL_95, NORMAL_95], deviations)
        return np.asarray(middle * np.exp(reach) if match.is_log else middle + reach)

    whole = np.hypot(noise * match.scale[places], 0 if own is None else own / unit)
    return Band(places, middle, None if own is None else edges(own / unit), edges(whole))


def _band_of_posterior(run: Run, match: Match, noise: float) -> Band | None:
    places, rows = drawn_places(len(match.best)), run.predicting_rows
    chosen = np.resize(np.flatnonzero(rows >= 0), DRAWS)
    values = run.outputs[match.name][np.ix_(rows[chosen], places)]
    is_finite = np.isfinite(values).all(axis=1)
    if rows.max() < 0 or not is_finite.any():
        return None
    noises = run.posterior["noise"][chosen, None] if "noise" in run.posterior else noise
    errors = np.random.default_rng(1).standard_normal(values.shape) * noises * match.scale[places]
    noisy = values * np.exp(errors) if match.is_log else values + errors
    low, middle, high = np.quantile(values[is_finite], [0.025, 0.5, 0.975], axis=0)
    outer = np.quantile(noisy[is_finite], [0.025, 0.975], axis=0)
    return Band(places, middle, np.array([low, high]), outer)


@functools.lru_cache(maxsize=16)
def band_of(run: Run, name: str) -> Band | None:
    fit, match = residuals_of(run), matches(run)[name]
    if not fit or (run.posterior and not run.samples):
        return None
    return (_band_of_posterior if run.posterior else _band_of_fit)(run, match, fit.noise)


def coverage(match: Match, band: Band) -> tuple[int, int]:
    """How many of the observations that are drawn lie within the band, and how many there are."""
    observed = match.observed[band.places]
    inside = (observed >= band.outer[0]) & (observed <= band.outer[1])
    return int(inside.sum()), int(np.isfinite(observed).sum())


def is_exact(match: Match) -> bool:
    """Whether it meets the observations to more digits than any measurement has."""
    return bool(np.nanmax(abs(match.observed - match.best)) <= 1e-6 * abs(match.best).max())
