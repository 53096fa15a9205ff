"""What a job says of each parameter alone: its scale, its bounds and its prior."""

import math
from typing import Any

import numpy as np

from dsml.run import Array, Run


def table_of(run: Run, heading: str) -> dict[str, Any]:
    """The keys of the parameter with this heading among the evaluations; none for any other."""
    if heading not in run.point_headings:
        return {}
    index, named = run.point_headings.index(heading), list(run.job.get("parameters", {}).values())
    if named:
        return dict(named[index])
    shared = run.job.get("cns") or run.job.get("posterior") or {}
    return {
        key: value[index] if isinstance(value, list) else value
        for key, value in shared.items()
        if key in ("kind", "lower", "upper")
    }


def is_on_log_scale(run: Run, heading: str) -> bool:
    return "log" in table_of(run, heading).get("kind", "")


def bounds_of(table: dict[str, Any]) -> dict[str, float]:
    """Those that a value can press against. A circle has none, nor has a log scale at 0."""
    kind = table.get("kind", "")
    given = {side: table[side] for side in ("lower", "upper") if side in table}
    return {
        side: bound
        for side, bound in given.items()
        if math.isfinite(bound) and kind != "periodic" and (bound > 0 or "log" not in kind)
    }


def prior_quantiles(run: Run, heading: str) -> Array | None:
    """At evenly spaced levels, without 0 and 1."""
    every = run.posterior.get("prior_quantiles")
    if every is None or heading not in run.point_headings:
        return None
    own: Array = every[run.point_headings.index(heading)]
    return own if np.isfinite(own).all() else None


def prior_shares(run: Run, heading: str, edges: Array) -> Array | None:
    """The prior's probability between each two edges; NaN in tails that the quantiles leave out."""
    quantiles = prior_quantiles(run, heading)
    if quantiles is None:
        return None
    levels = np.arange(1, len(quantiles) + 1) / (len(quantiles) + 1)
    if not np.all(np.diff(quantiles) > 0):  # on steps
        return np.asarray(np.histogram(quantiles, edges)[0] / len(quantiles))
    bounds = bounds_of(table_of(run, heading))
    # A bound is the quantile at 0 or 1, unless a tail lies between.
    if quantiles[0] - bounds.get("lower", -math.inf) < 2 * (quantiles[1] - quantiles[0]):
        quantiles, levels = np.append(bounds["lower"], quantiles), np.append(0, levels)
    if bounds.get("upper", math.inf) - quantiles[-1] < 2 * (quantiles[-1] - quantiles[-2]):
        quantiles, levels = np.append(quantiles, bounds["upper"]), np.append(levels, 1)
    place = np.log if is_on_log_scale(run, heading) else np.asarray
    below = np.interp(place(edges), place(quantiles), levels, left=np.nan, right=np.nan)
    return np.asarray(np.diff(below))
