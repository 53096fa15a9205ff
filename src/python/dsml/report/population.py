"""Figures of a learner's population: who descends from whom, and which values were tried."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from dsml.report import curves
from dsml.report.chart import Chart
from dsml.report.groups import setting_text
from dsml.report.style import COLOURS, GREY, literal
from dsml.run import Array, Run

MOST_PARAMETERS = 24
OWN_COLUMNS = 5  # before the parameters
KEPT, FAILED = COLOURS[:2]


def _draw_tree(axes: Axes, run: Run, heights: Array, origins: Array) -> None:
    """A line from each row's parent. One that has none comes from `origins`, at step 0."""
    lines = run.population
    steps, parents, kept = lines["steps"], lines["parent"], lines["kept"]
    # Once the record has given up its oldest rows, one without a parent may have begun anywhere.
    is_whole = lines["cost"][0] <= run.history["cost"][0]
    x = np.where(parents >= 0, steps[parents], 0 if is_whole else steps)
    y = np.where(parents >= 0, heights[parents], origins)
    edges = np.stack([np.column_stack([x, y]), np.column_stack([steps, heights])], axis=1)
    is_drawn = np.isfinite(edges).all(axis=(1, 2))
    others = list(edges[is_drawn & ~kept])
    axes.add_collection(LineCollection(others, colors=GREY, linewidths=0.6, alpha=0.6))
    axes.add_collection(LineCollection(list(edges[is_drawn & kept]), colors=KEPT, zorder=3))
    failed = np.isnan(lines[run.score_name])
    axes.plot(steps[~failed], heights[~failed], ".", color=GREY, markersize=2.5, rasterized=True)
    axes.plot(steps[kept], heights[kept], ".", color=KEPT, markersize=4, zorder=3)
    crosses = axes.plot(steps[failed], heights[failed], "x", color=FAILED, markersize=4)
    crosses[0].set(clip_on=False, in_layout=False)
    # Most lines are dropped within the first few hundredths of the answer's steps.
    axes.set_xscale("function", functions=(lambda x: np.sqrt(np.abs(x)), np.square))
    axes.set(xlim=(0, steps.max() * 1.03), xlabel="a line's steps (square-root scale)")


def _descent(run: Run) -> Chart:
    name, lines = run.score_name, run.population
    caption = "Each dot is joined to the line that it went on from. Crosses at the edge failed."
    chart = Chart("descent", "Who descends from whom", caption, "", name)
    scores = np.clip(lines[name], -curves.LARGEST, curves.LARGEST)
    finite = scores[np.isfinite(scores)]
    if not len(finite):
        return chart
    # Lines that diverge would leave no room for the rest.
    sign = 1 if name == "loss" else -1
    least = finite[finite > 0].min(initial=np.inf)
    is_log = sign > 0 and finite.min() >= 0 and np.median(finite[:16]) > 10 * least
    scores = np.maximum(scores, least) if is_log else scores
    losses = np.log(scores) if is_log else sign * scores
    first = losses[lines["cost"] == lines["cost"][0]]
    usual = np.nanmax([np.nanmedian(first), np.nanmedian(losses), *losses[lines["kept"]]])
    best = np.nanmin(losses)
    span = min(np.nanmax(losses) - best, 1.25 * (usual - best)) or 1
    ends = np.array([best - span / 20, best + span * 1.05])
    ends = np.exp(ends) if is_log else sign * ends
    chart.axes.set_yscale("log" if is_log else "linear")
    heights = np.where(np.isnan(scores), ends[1], scores)
    _draw_tree(chart.axes, run, heights, np.full(len(scores), np.nan))
    chart.axes.set_ylim(ends.min(), ends.max())
    chart.explain("the answer", color=KEPT)
    chart.explain("dropped", color=GREY, linewidth=0.6)
    chart.is_empty = False
    return chart


def _heights(axes: Axes, values: Array, table: dict[str, object]) -> Array:
    if "choices" not in table:
        axes.set_yscale("log" if "log" in str(table.get("kind")) else "linear")
        return values.astype(float)
    texts = [setting_text(each) for each in np.array(table["choices"], object).tolist()]
    axes.set_yticks(range(len(texts)), [literal(text, 12) for text in texts])
    axes.set_ylim(-0.5, len(texts) - 0.5)
    return np.array([texts.index(setting_text(each)) for each in values.tolist()], float)


def charts(run: Run) -> Iterator[Chart]:
    if not run.population:
        return
    yield _descent(run)
    columns = list(run.population.values())[OWN_COLUMNS:]
    varied = [
        (name, table, values)
        for (name, table), values in zip(run.job["parameters"].items(), columns, strict=True)
        if "value" not in table
    ]
    caption = "Every line's values, with the answer's in blue. A cross is a line that failed."
    if len(varied) > MOST_PARAMETERS:
        caption += f" The first {MOST_PARAMETERS} of {len(varied):,} parameters."
    chart = Chart("population", "The values that were tried", caption, "", "")
    varied = varied[:MOST_PARAMETERS]
    for axes, (name, table, values) in zip(chart.panels(len(varied)), varied, strict=True):
        heights = _heights(axes, values, table)
        _draw_tree(axes, run, heights, heights)
        axes.set_ylabel(literal(name, 24))
    yield chart
