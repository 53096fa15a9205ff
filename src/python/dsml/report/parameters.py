"""Figures of every parameter, in the user's own names and units, from a run's evaluations."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from dsml.report.chart import Chart
from dsml.report.groups import result, setting_text
from dsml.report.marginals import is_on_log_scale
from dsml.report.style import COLOURS, INK, literal
from dsml.run import Array, Run

MOST_PARAMETERS = 48
MOST_DOTS = 3000


def _place(axes: Axes, run: Run, name: str, values: Array, side: str) -> Array:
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


def _is_present(values: Array) -> Array:
    """An inactive parameter is NaN, or None among choices."""
    if values.dtype.kind == "f":
        return np.asarray(~np.isnan(values))
    return np.array([each is not None for each in values.tolist()], bool)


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
    present = {name: tried[name][_is_present(tried[name])] for name in run.point_headings}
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
    note += f" {MOST_DOTS:,} of {len(scored):,} are drawn." if len(scored) > MOST_DOTS else ""
    note += f" The first {len(shown)} of {len(names):,} parameters." if shown != names else ""
    against = Chart("scores", f"The {score} against each parameter", note, "", "")
    along = Chart("tried", "The values that were tried", note, "", "")
    scores = tried[score][rows]
    panels = zip(shown, against.panels(len(shown)), along.panels(len(shown)), strict=True)
    for name, first, second in panels:
        is_drawn = _is_present(tried[name][rows])
        own = rows[is_drawn]
        values = tried[name][own]
        first.set(xlabel=literal(name, 24), ylabel=score)
        second.set(xlabel="evaluation", ylabel=literal(name, 24))
        for axes, x, y in (
            (first, _place(first, run, name, values, "x"), scores[is_drawn]),
            (second, own + 1, _place(second, run, name, values, "y")),
        ):
            axes.plot(x, y, ".", color=COLOURS[0], alpha=0.4, markersize=3, rasterized=True)
            if is_drawn[-1]:
                axes.plot(x[-1], y[-1], "o", color=INK, fillstyle="none")
            axes.margins(x=0.05)
        _score_axis(first, scores, score == "loss")
    yield from (against, along)
