"""Reduces histories of any length to the few hundred points that a figure can show."""

from dataclasses import dataclass

import numpy as np

from dsml.run import Array

POINTS = 400
LARGEST = 1e150  # beyond it an axis's own arithmetic overflows


@dataclass
class Curve:
    x: Array
    middle: Array
    low: Array
    high: Array


def drawable(x: Array, y: Array) -> tuple[Array, Array]:
    keep = np.isfinite(x) & np.isfinite(y)
    return x[keep].astype(float), np.clip(y[keep].astype(float), -LARGEST, LARGEST)


def _grid(first: float, last: float, points: int, log_x: bool) -> Array:
    if log_x and first > 0:
        return np.geomspace(first, last, points)
    return np.linspace(first, last, points)


def condense(x: Array, y: Array, log_x: bool = False, points: int = POINTS) -> Curve:
    """The median, least and greatest of y in each of a number of stretches of a rising x."""
    if len(x) <= points:
        return Curve(x, y, y, y)
    edges = _grid(x[0], x[-1], points, log_x)
    starts = np.unique(np.append(np.searchsorted(x, edges[1:]).clip(max=len(x) - 1), 0))
    ends = np.append(starts[1:], len(x))
    stretch = np.repeat(np.arange(len(starts)), ends - starts)
    ordered = y[np.lexsort((y, stretch))]
    below, above = (starts + ends - 1) // 2, (starts + ends) // 2
    median = (ordered[below] + ordered[above]) / 2
    return Curve((x[below] + x[above]) / 2, median, ordered[starts], ordered[ends - 1])


def combine(curves: list[Curve], finished: list[bool], log_x: bool = False) -> Curve:
    """The median and quartiles across runs.

    A finished run keeps its last value. Dropping it would leave only the slow runs at the end.
    """
    x = _grid(min(c.x[0] for c in curves), max(c.x[-1] for c in curves), POINTS, log_x)
    values = np.array(
        [
            np.interp(x, curve.x, curve.middle, right=None if done else np.nan)
            for curve, done in zip(curves, finished, strict=True)
        ]
    )
    # Allowing for NaN is a hundred times slower.
    percentile = np.nanpercentile if np.isnan(values).any() else np.percentile
    low, middle, high = percentile(values, [25, 50, 75], axis=0)
    return Curve(x, middle, low, high)
