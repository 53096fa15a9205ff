"""What a job says of each parameter alone: its scale, its bounds and its prior."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from dsml.evaluations import Layout
from dsml.run import Array, Run


def layout_of(run: Run) -> Layout:
    """The first release did not always store which field holds the point."""
    point = run.state.get(run.settings.get("cns.field", ""))
    return run.layout if point is None else run.layout._replace(dimension=point.size)


@functools.lru_cache(maxsize=1)
def tables_of(run: Run) -> dict[str, dict[str, Any]]:
    """Each parameter's keys, by its heading among the evaluations."""
    layout, shared = layout_of(run), run.job.get("cns") or run.job.get("posterior") or {}
    shared = {key: shared[key] for key in ("kind", "lower", "upper") if key in shared}
    named = list(layout.parameters.values())
    return {
        heading: {key: own[index] if isinstance(own, list) else own for key, own in shared.items()}
        | (named[index] if named else {})
        for index, heading in enumerate(layout.point_headings())
    }


def table_of(run: Run, heading: str) -> dict[str, Any]:
    return tables_of(run).get(heading, {})


def is_on_log_scale(run: Run, heading: str) -> bool:
    return "log" in table_of(run, heading).get("kind", "")


def scale_in(table: dict[str, Any]) -> Callable[[Any], Any]:
    if "log" in table.get("kind", ""):
        return np.log
    return np.asarray


def scale_of(run: Run, heading: str) -> Callable[[Any], Any]:
    return scale_in(table_of(run, heading))


def _circle_of(run: Run, heading: str) -> tuple[float, float] | None:
    """The lower bound and the period of a periodic parameter."""
    table = table_of(run, heading)
    is_circle = table.get("kind") == "periodic"
    return (table["lower"], table["upper"] - table["lower"]) if is_circle else None


def unbroken(run: Run, heading: str) -> Array:
    """A parameter's samples. A circle is cut opposite their mean, as it is for the intervals."""
    values, circle = run.samples[heading], _circle_of(run, heading)
    if circle is None:
        return values
    middle, period = circle[0] + circle[1] / 2, circle[1]
    turn = np.angle(np.exp(2j * np.pi * (values - middle) / period).sum()) / (2 * np.pi)
    return np.asarray(values - period * np.round((values - middle) / period - turn))


def bounds_of(table: dict[str, Any]) -> dict[str, float]:
    """Those that a value can press against. A circle has none, nor has a log scale at 0."""
    kind = table.get("kind", "")
    given = {side: table[side] for side in ("lower", "upper") if side in table}
    return {
        side: bound
        for side, bound in given.items()
        if math.isfinite(bound) and kind != "periodic" and (bound > 0 or "log" not in kind)
    }


def _prior_curve(run: Run, heading: str) -> tuple[Array, Array] | None:
    """The prior's quantiles on the parameter's scale, and their levels. Those that are stored are
    evenly spaced, without 0 and 1."""
    if "prior_quantiles" not in run.posterior or heading not in run.point_headings:
        return None
    place = scale_of(run, heading)
    own = place(run.posterior["prior_quantiles"][run.point_headings.index(heading)])
    levels = np.arange(1, len(own) + 1) / (len(own) + 1)
    bounds = {side: place(bound) for side, bound in bounds_of(table_of(run, heading)).items()}
    # A bound is the quantile at 0 or 1, unless a tail lies between.
    if own[0] - bounds.get("lower", -math.inf) < own[4] - own[0]:
        own, levels = np.append(bounds["lower"], own), np.append(0, levels)
    if bounds.get("upper", math.inf) - own[-1] < own[-1] - own[-5]:
        own, levels = np.append(own, bounds["upper"]), np.append(levels, 1)
    return own, levels


def prior_below(run: Run, heading: str, values: Array) -> Array | None:
    """The prior's probability of less than each value, if the run has stored its prior."""
    curve = _prior_curve(run, heading)
    if curve is not None and (circle := _circle_of(run, heading)):
        lower, period = circle
        turns, rest = np.divmod(values - lower, period)
        places, levels = np.r_[0, curve[0] - lower, period], np.r_[0, curve[1], 1]
        return np.asarray(turns + np.interp(rest, places, levels))
    return None if curve is None else np.interp(scale_of(run, heading)(values), *curve)


def prior_shares(run: Run, heading: str, edges: Array) -> Array | None:
    """The prior's probability between each two edges. A joint prior's quantiles come from a few
    hundred draws, so its shares are smoothed."""
    below = prior_below(run, heading, edges)
    if below is None:
        return None
    shares, reach = np.diff(below), 3 if "posterior/joint_prior/examples" in run.arrays else 0
    return np.array([shares[max(i - reach, 0) : i + reach + 1].mean() for i in range(len(shares))])
