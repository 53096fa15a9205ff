"""What a job says of each parameter alone: its scale, its bounds and its prior."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np

from dsml.run import Array, Run

FARTHEST = 6  # the stored quantiles are at even steps of a normal, to so many deviations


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


def scale_of(run: Run, heading: str) -> Callable[[Any], Any]:
    return np.log if is_on_log_scale(run, heading) else np.asarray


def bounds_of(table: dict[str, Any]) -> dict[str, float]:
    """Those that a value can press against. A circle has none, nor has a log scale at 0."""
    kind = table.get("kind", "")
    given = {side: table[side] for side in ("lower", "upper") if side in table}
    return {
        side: bound
        for side, bound in given.items()
        if math.isfinite(bound) and kind != "periodic" and (bound > 0 or "log" not in kind)
    }


def prior_below(run: Run, heading: str, values: Array) -> Array | None:
    """The prior's probability of less than each value, if the run has stored its prior."""
    if heading not in run.point_headings:
        return None
    index = run.point_headings.index(heading)
    if "prior_samples" in run.posterior:
        draws = np.sort(run.posterior["prior_samples"][:, index])
        return np.asarray(np.searchsorted(draws, values) / len(draws))
    if "prior_quantiles" not in run.posterior:
        return None
    quantiles = run.posterior["prior_quantiles"][:, index]
    levels = [NormalDist().cdf(z) for z in np.linspace(-FARTHEST, FARTHEST, len(quantiles))]
    place = scale_of(run, heading)
    return np.asarray(np.interp(place(values), place(quantiles), levels))


def prior_shares(run: Run, heading: str, edges: Array) -> Array | None:
    """The prior's probability between each two edges. Draws from a joint prior are few, so they are
    counted over wider bins."""
    step = 5 if "prior_samples" in run.posterior and len(edges) > 30 else 1
    below = prior_below(run, heading, edges[::step])
    return None if below is None else np.repeat(np.diff(below) / step, step)
