"""Figures of every parameter, in the user's own names and units, from a run's evaluations."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from dsml.report import importance, limits, marginals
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


def _dots(axes: Axes, x: Array, y: Array, meets: Array) -> None:
    look: dict[str, Any] = {"alpha": 0.4 if len(x) > 200 else 0.7, "rasterized": len(x) > 200}
    axes.plot(x[~meets], y[~meets], "x", color=COLOURS[1], markersize=3.5, **look)
    axes.plot(x[meets], y[meets], ".", color=COLOURS[0], markersize=3.5, **look)
    axes.margins(x=0.05)


def shade_beyond(axes: Axes, side: str, ends: dict[str, float]) -> None:
    """Draws limits along one side of a panel, and shades what they forbid."""
    line, span = (axes.axvline, axes.axvspan) if side == "x" else (axes.axhline, axes.axhspan)
    for end in ends.values():
        line(end, color=INK, linestyle="--", linewidth=1, gid="limit")
    low, high = axes.get_xlim() if side == "x" else axes.get_ylim()
    for name, end in ends.items():
        span(low if name == "lower" else high, end, color=COLOURS[1], alpha=0.07, linewidth=0)
    axes.set(**{f"{side}lim": (low, high)})


def _spaced(rows: Array) -> Array:
    return np.take(rows, np.linspace(0, len(rows) - 1, min(len(rows), MOST_DOTS)).astype(int))


def constraints(run: Run) -> Iterator[Chart]:
    tried, aims = run.evaluations, run.job.get("objectives", {})
    score = run.output_heading(next(iter(aims))) if aims else run.score_name
    names = [name for name in run.job.get("constraints", {}) if run.output_heading(name) in tried]
    rows = _spaced(np.flatnonzero(np.isfinite(tried.get(score, ()))))
    if not names or not len(rows):
        return
    outputs = run.summary.get("outputs", {})
    reached = outputs.get(next(iter(aims))) if aims else result(run, score)
    caption = (
        "A dashed line is a limit, and the shade is beyond it. Crosses break this constraint or "
        "another." + (" The ring is the answer." if outputs else "")
    )
    chart = Chart("constraints", "The constraints", caption, "", "")
    meets, names = limits.meets_constraints(run)[rows], names[:MOST_PARAMETERS]
    for axes, name in zip(chart.panels(len(names)), names, strict=True):
        x, y = tried[run.output_heading(name)][rows], tried[score][rows]
        ends = marginals.bounds_of(run.job["constraints"][name])
        _dots(axes, x, y, meets)
        if outputs.get(name) is not None and reached is not None:
            axes.plot(outputs[name], reached, "o", color=INK, fillstyle="none")
        axes.set(xlabel=literal(name, 24), ylabel=literal(score, 24))
        _output_axis(axes, x[np.isfinite(x)], list(ends.values()))
        is_loss = next(iter(aims.values())) == "min" if aims else score == "loss"
        _score_axis(axes, y, is_loss, reached)
        shade_beyond(axes, "x", ends)
    yield chart


def _output_axis(axes: Axes, values: Array, ends: list[float]) -> None:
    """Holds the limits, and leaves out the few that are furthest from them."""
    shown = np.append(np.quantile(values, [0.03, 0.97]) if len(values) else [], ends)
    if np.all(values > 0) and 0 < 300 * shown.min() < shown.max():
        axes.set_xscale("log")
    elif margin := np.ptp(shown) / 12:
        axes.set_xlim(shown.min() - margin, shown.max() + margin)


def _score_axis(axes: Axes, scores: Array, is_loss: bool, answer: float | None) -> None:
    """The worst few would leave no room for the rest, and are arrows at the edge."""
    if is_loss and scores.min() >= 0 and np.quantile(scores, 0.95) > 100 * scores.min():
        if np.any(scores > 0):
            axes.set_yscale("log")
        return
    shown = [*np.quantile(scores, [0, 0.95] if is_loss else [0.05, 1]), answer]
    low, high = np.nanquantile(np.array(shown, float), [0, 1])
    if low < high:
        low, high = low - (high - low) / 20, high + (high - low) / 20
        axes.set_ylim(low, high)
        for dots in axes.lines[:2]:
            x, y = np.asarray(dots.get_xdata()), np.asarray(dots.get_ydata())
            beyond = x[(y > high) if is_loss else (y < low)]
            edge = np.full(len(beyond), high if is_loss else low)
            look: dict[str, Any] = {"color": dots.get_color(), "alpha": 0.6, "markersize": 5}
            axes.plot(beyond, edge, marker=6 if is_loss else 7, linestyle="", **look)


def _ringed(run: Run, scored: Array) -> tuple[str, int]:
    """The best score may be luck or break a constraint, but the answer is not always listed."""
    tried, is_answer = run.evaluations, np.ones(len(scored), bool)
    answer = limits.answer_of(run)
    for name, (value, _) in answer.items():
        is_answer &= value is None or (name in tried and tried[name][scored] == value)
    if answer and is_answer.any():
        own = scored[is_answer]
        return "the answer", own[
            np.argmin(abs(tried[run.score_name][own] - result(run, run.score_name)))
        ]
    losses = tried[run.score_name][scored] * (1 if run.score_name == "loss" else -1)
    return "the best", scored[np.lexsort([losses, ~limits.meets_constraints(run)[scored]])[0]]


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
    rows = _spaced(scored)
    ringed, row = _ringed(run, scored)
    rows = np.append(rows, row)
    note = f"A dot for each evaluation, and a ring round {ringed}."
    meets, contacts = limits.meets_constraints(run), limits.on_bounds(run)
    meets[row] = run.summary.get("feasible", meets[row])
    note += "" if meets[rows].all() else " Crosses break a constraint."
    note += " A dashed line is a bound that the answer lies on." if contacts else ""
    note += f" {MOST_DOTS:,} of {len(scored):,} are drawn." if len(scored) > MOST_DOTS else ""
    note += f" The first {len(shown)} of {len(names):,} parameters." if shown != names else ""
    against = Chart("scores", f"The {score} against each parameter", note, "", "")
    along = Chart("tried", "The values that were tried", note, "", "")
    if None in importance.of_run(run)[1].values():
        against.caption += " They are too few, alike or rough to tell which parameters mattered."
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
        _score_axis(first, scores, score == "loss", scores[-1])
        if name in contacts:
            for axes, side in ((first, "x"), (second, "y")):
                shade_beyond(axes, side, {contacts[name].side: contacts[name].limit})
    yield from (against, along)
