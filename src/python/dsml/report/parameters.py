"""Figures of every parameter, in the user's own names and units, from a run's evaluations."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from dsml.report import marginals
from dsml.report.chart import Chart
from dsml.report.groups import result, setting_text
from dsml.report.marginals import is_on_log_scale
from dsml.report.style import COLOURS, INK, literal
from dsml.run import Array, Run

MOST_PARAMETERS = 48
MOST_DOTS = 3000


def place(axes: Axes, run: Run, name: str, values: Array, side: str) -> Array:
    """Where values lie along one side of a panel. Choices are spread a little, to be seen."""
    if values.dtype.kind in "fi":
        axes.set(**{f"{side}scale": "log" if is_on_log_scale(run, name) else "linear"})
        return values
    texts, places = np.unique([setting_text(each) for each in values.tolist()], return_inverse=True)
    labels = [literal(text, 12) for text in texts]
    (axes.xaxis if side == "x" else axes.yaxis).set_ticks(range(len(texts)), labels)
    shifts = np.random.default_rng(1).uniform(-0.2, 0.2, len(values))
    shifts[-1:] = 0  # which has the ring
    return places + shifts


def is_present(values: Array) -> Array:
    """An inactive parameter is NaN, or None among choices."""
    if values.dtype.kind == "f":
        return np.asarray(~np.isnan(values))
    return np.array([each is not None for each in values.tolist()], bool)


def _limits(table: dict[str, float]) -> tuple[float, float]:
    """With their tolerance. That of an equality is about the search's own."""
    lower, upper = table.get("lower", -np.inf), table.get("upper", np.inf)
    tolerance = table.get("tolerance", 1e-6 * (abs(lower) or 1) if lower == upper else 0)
    return lower - tolerance, upper + tolerance


def meets_constraints(run: Run) -> Array:
    """For each evaluation."""
    meets = np.ones(len(run.evaluations["status"]), bool)
    for name, table in run.job.get("constraints", {}).items():
        values, (lower, upper) = (
            run.evaluations.get(run.output_heading(name), np.nan),
            _limits(table),
        )
        meets &= (values >= lower) & (values <= upper)
    return meets


def _dots(axes: Axes, x: Array, y: Array, meets: Array) -> None:
    look: dict[str, Any] = {"alpha": 0.4, "markersize": 3, "rasterized": True}
    axes.plot(x[~meets], y[~meets], "x", color=COLOURS[1], **look)
    axes.plot(x[meets], y[meets], ".", color=COLOURS[0], **look)
    axes.margins(x=0.05)


def _constraints(run: Run, rows: Array, note: str) -> Iterator[Chart]:
    tried, score = run.evaluations, run.score_name
    tables = {run.output_heading(name): own for name, own in run.job.get("constraints", {}).items()}
    shown = [name for name in tables if name in tried][:MOST_PARAMETERS]
    if not shown:
        return
    title = f"The {score} against each constrained output"
    chart = Chart("constraints", title, f"{note} A dashed line is a limit.", "", "")
    for axes, name in zip(chart.panels(len(shown)), shown, strict=True):
        x, y = tried[name][rows], tried[score][rows]
        _dots(axes, x, y, meets_constraints(run)[rows])
        axes.plot(x[-1], y[-1], "o", color=INK, fillstyle="none")
        for limit in marginals.bounds_of(tables[name]).values():
            axes.axvline(limit, color=INK, linestyle="--", linewidth=1)
        axes.set(xlabel=literal(name, 24), ylabel=score)
        _score_axis(axes, y, score == "loss")
    yield chart


def _score_axis(axes: Axes, scores: Array, is_loss: bool) -> None:
    """The worst few would leave no room for the rest."""
    if is_loss and scores.min() >= 0 and np.quantile(scores, 0.95) > 100 * scores.min():
        if np.any(scores > 0):
            axes.set_yscale("log")
        return
    low, high = np.quantile(scores, [0, 0.95] if is_loss else [0.05, 1])
    if low < high:
        axes.set_ylim(low - (high - low) / 20, high + (high - low) / 20)


def charts(run: Run) -> Iterator[Chart]:
    tried, score = run.evaluations, run.score_name
    scored = np.flatnonzero(np.isfinite(tried.get(score, ())))
    if not len(scored):
        return
    present = {name: tried[name][is_present(tried[name])] for name in run.point_headings}
    names = [name for name, values in present.items() if np.any(values != values[:1])]
    shown = names[:MOST_PARAMETERS]
    if not shown:
        return
    rows = scored[np.linspace(0, len(scored) - 1, min(len(scored), MOST_DOTS)).astype(int)]
    ringed, shortfall = "the best score", tried[score][scored] * (1 if score == "loss" else -1)
    if "constraints" in run.job:  # which the best score may break
        ringed, shortfall = "the answer", abs(tried[score][scored] - result(run, score))
    rows = np.append(rows, scored[np.argmin(shortfall)])
    note = f"A dot for each evaluation, and a ring round {ringed}."
    meets = meets_constraints(run)
    meets[rows[-1]] = run.summary.get("feasible", meets[rows[-1]])
    note += "" if meets[rows].all() else " Crosses break a constraint."
    note += f" {MOST_DOTS:,} of {len(scored):,} are drawn." if len(scored) > MOST_DOTS else ""
    note += f" The first {len(shown)} of {len(names):,} parameters." if shown != names else ""
    against = Chart("scores", f"The {score} against each parameter", note, "", "")
    along = Chart("tried", "The values that were tried", note, "", "")
    scores = tried[score][rows]
    panels = zip(shown, against.panels(len(shown)), along.panels(len(shown)), strict=True)
    for name, first, second in panels:
        is_drawn = is_present(tried[name][rows])
        own = rows[is_drawn]
        values = tried[name][own]
        first.set(xlabel=literal(name, 24), ylabel=score)
        second.set(xlabel="evaluation", ylabel=literal(name, 24))
        for axes, x, y in (
            (first, place(first, run, name, values, "x"), scores[is_drawn]),
            (second, own + 1, place(second, run, name, values, "y")),
        ):
            _dots(axes, x, y, meets[own])
            if is_drawn[-1]:
                axes.plot(x[-1], y[-1], "o", color=INK, fillstyle="none")
        _score_axis(first, scores, score == "loss")
    yield from (against, along)
    yield from _constraints(run, rows, note)
