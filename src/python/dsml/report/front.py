"""Figures of a front: the trade-off, how it grew, and each parameter along it."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from dsml.report import limits, marginals, parameters
from dsml.report.chart import Chart
from dsml.report.groups import Group
from dsml.report.style import COLOURS, GREY, INK, literal, number
from dsml.run import Array, Run

MOST_DOTS = 3000
MOST_LINES = 300
STAGES = 4


def signs_of(run: Run) -> dict[str, int]:
    """By each objective's heading, what multiplies it into a loss."""
    return {
        run.output_heading(name): 1 if aim == "min" else -1
        for name, aim in run.job.get("objectives", {}).items()
    }


def _label(run: Run, name: str) -> str:
    return f"{literal(name, 24)} ({'less' if signs_of(run)[name] > 0 else 'more'} is better)"


def _is_log(values: Array) -> bool:
    """If a linear axis would press most of them together."""
    low, median, high = np.quantile(values, [0, 0.5, 1])
    return bool(0 < 100 * low < high and 10 * median < high)


def _frame(axes: Axes, side: str, values: Array) -> None:
    """The front and a margin, since poor evaluations may be any way off."""
    ends = np.array([values.min(), values.max()])
    low, high = np.log(ends) if _is_log(values) else ends
    margin = (high - low) / 10 or abs(low) / 10 or 1
    limits = np.array([low - margin, high + margin])
    limits = np.exp(limits) if _is_log(values) else limits
    axes.set(**{f"{side}scale": "log" if _is_log(values) else "linear", f"{side}lim": limits})


def balanced_row(run: Run) -> int | None:
    row: int | None = ((run.summary.get("front") or {}).get("balanced") or {}).get("row")
    return row if row is not None and row < len(next(iter(run.front.values()))) else None


def _ring(axes: Axes, x: float, y: float) -> None:
    axes.plot(x, y, "o", color=INK, fillstyle="none", markersize=9, markeredgewidth=1.4)


def _pair(axes: Axes, run: Run, across: str, up: str) -> None:
    front, tried = run.front, run.evaluations
    if across in tried and up in tried:
        meets = limits.meets_constraints(run)
        for chosen, marker, colour in ((~meets, "x", COLOURS[1]), (meets, ".", GREY)):
            rows = np.flatnonzero(chosen)
            rows = rows[:: -(-len(rows) // MOST_DOTS) or 1]
            look: dict[str, Any] = {"alpha": 0.45, "markersize": 3, "rasterized": True}
            axes.plot(tried[across][rows], tried[up][rows], marker, color=colour, **look)
    x, y = front[across], front[up]
    errors = [front.get(f"{name}.error") for name in (up, across)]
    if errors[0] is not None:
        axes.errorbar(x, y, errors[0], errors[1], fmt="none", ecolor=COLOURS[0], elinewidth=0.7)
    axes.plot(
        x, y, ".", color=COLOURS[0], markersize=5 if len(x) < 200 else 3, rasterized=len(x) > 1000
    )
    if (row := balanced_row(run)) is not None:
        _ring(axes, x[row], y[row])
    _frame(axes, "x", x)
    _frame(axes, "y", y)
    for side, name in (("x", across), ("y", up)):
        ends = marginals.bounds_of(limits.constraints_of(run).get(name, {}))
        parameters.shade_beyond(axes, side, ends)


def _trade_off(run: Run, names: list[str]) -> Chart:
    caption = (
        "No other point beats a blue one in every objective. The ring is the balanced point, and "
        "grey dots are other evaluations nearby."
    )
    if "constraints" in run.job:
        caption += " Crosses break a constraint."
    if f"{names[0]}.error" in run.front:
        caption += " Bars reach one standard error."
    chart = Chart("front", "The front", caption, "", "")
    count = len(names) - 1
    side = max(1.9 * count + 0.8, 5.8)
    grid = chart.divide(count, count, (side, side if count > 1 else 3.8))
    for (row, column), axes in np.ndenumerate(grid):
        if column > row:
            axes.remove()
            continue
        across, up = names[column], names[row + 1]
        _pair(axes, run, across, up)
        wrap = " (", " (" if count == 1 else "\n("
        axes.tick_params(labelbottom=row == count - 1, labelleft=not column)
        axes.set_xlabel(_label(run, across).replace(*wrap) if row == count - 1 else "")
        axes.set_ylabel("" if column else _label(run, up).replace(*wrap))
    return chart


def _profiles(run: Run, names: list[str]) -> Chart:
    caption = (
        "A line for each point, with each objective's best at the top. Lines that cross show a "
        "trade. The black one is the balanced point."
    )
    chart = Chart("front-profiles", "The objectives side by side", caption, "", "")
    gains = np.column_stack([-sign * run.front[name] for name, sign in signs_of(run).items()])
    worst, best = gains.min(axis=0), gains.max(axis=0)
    heights = (gains - worst) / np.where(best > worst, best - worst, 1)
    shown = heights[:: -(-len(heights) // MOST_LINES)]
    lines = [np.column_stack([range(len(names)), each]) for each in shown]
    colours = colormaps["viridis"](shown[:, 0])
    chart.axes.add_collection(LineCollection(lines, colors=colours, alpha=0.5, linewidths=0.8))
    if (row := balanced_row(run)) is not None:
        chart.axes.plot(heights[row], color=INK, linewidth=2)
    for place, sign in enumerate(signs_of(run).values()):
        chart.axes.text(place, 1.03, number(-sign * best[place]), ha="center", va="bottom")
        chart.axes.text(place, -0.03, number(-sign * worst[place]), ha="center", va="top")
    chart.axes.set_xticks(range(len(names)), [literal(name, 14) for name in names])
    chart.axes.set(yticks=[], ylim=(-0.14, 1.14), xlim=(-0.3, len(names) - 0.7))
    chart.axes.spines["left"].set_visible(False)
    chart.is_empty = False
    return chart


def unbeaten(first: Array, second: Array) -> Array:
    """The rows of two losses that no other row beats in both, in the order of the first."""
    order = np.lexsort([second, first])
    record = np.minimum.accumulate(np.append(np.inf, second[order]))[:-1]
    return np.asarray(order[second[order] < record])


def _growth(run: Run, names: list[str]) -> Iterator[Chart]:
    tried, signs, (across, up) = run.evaluations, signs_of(run), names[:2]
    if across not in tried or up not in tried:
        return
    caption = "The best trade-offs among the first so many evaluations."
    caption += " These are the first two objectives." if len(names) > 2 else ""
    caption += " Single scores include their luck." if f"{up}.error" in run.front else ""
    chart = Chart("front-growth", "How the front grew", caption, "", "")
    chart.axes.set(xlabel=_label(run, across), ylabel=_label(run, up))
    usable = limits.meets_constraints(run) & (tried["status"] == "ok")
    ends = np.unique(
        np.geomspace(max(len(usable) / 30, 1), len(usable), STAGES).round().astype(int)
    )
    for end, shade in zip(ends, np.linspace(0.3, 1, len(ends)), strict=True):
        x, y = (tried[name][:end][usable[:end]] for name in (across, up))
        rows, colour = unbeaten(signs[across] * x, signs[up] * y), colormaps["viridis_r"](shade)
        marker = "." if len(rows) < 40 else ""
        chart.axes.step(x[rows], y[rows], where="post", color=colour, marker=marker)
        chart.explain(f"{end:,}", color=colour)
        chart.is_empty &= not len(rows)
    _frame(chart.axes, "x", run.front[across])
    _frame(chart.axes, "y", run.front[up])
    yield chart


def _along(run: Run, first: str) -> Iterator[Chart]:
    front = run.front
    names = [name for name in run.point_headings if name in front]
    shown = [name for name in names if "value" not in run.job.get("parameters", {}).get(name, {})]
    shown = shown[: parameters.MOST_PARAMETERS]
    if not shown:
        return
    caption = "A dot for each point of the front, and a ring round the balanced one."
    chart = Chart("front-parameters", "Each parameter along the front", caption, "", "")
    row = balanced_row(run)
    rows = np.arange(len(front[first]))[:: -(-len(front[first]) // MOST_DOTS)]
    rows = rows if row is None else np.append(rows, row)
    for axes, name in zip(chart.panels(len(shown)), shown, strict=True):
        is_drawn = parameters.is_present(front[name][rows])
        x, y = front[first][rows[is_drawn]], front[name][rows[is_drawn]]
        y = parameters.place(axes, run, name, y, "y")
        axes.plot(x, y, ".", color=COLOURS[0], markersize=3, rasterized=len(x) > 1000)
        if row is not None and is_drawn[-1]:
            _ring(axes, x[-1], y[-1])
        axes.set(xlabel=literal(first, 24), ylabel=literal(name, 24))
        _frame(axes, "x", front[first])
    yield chart


def of_answer(run: Run) -> Iterator[Chart]:
    if not run.front:
        return
    names = list(signs_of(run))
    yield _trade_off(run, names)
    if len(names) > 2:
        yield _profiles(run, names)
    yield from _along(run, names[0])


def of_course(run: Run) -> Iterator[Chart]:
    if run.front:
        yield from _growth(run, list(signs_of(run)))


def compared(groups: list[Group]) -> Iterator[Chart]:
    """Each run measures its hypervolume in its own scales, so only the points compare."""
    runs = [(group, run) for group in groups for run in group.runs if run.front]
    if len(runs) < 2:
        return
    first = runs[0][1]
    pairs = itertools.islice(itertools.combinations(signs_of(first), 2), 3)
    for index, (across, up) in enumerate(pairs, start=1):
        chart = Chart(f"fronts-{index}", "The fronts", "Every run's points.", "", "")
        chart.axes.set(xlabel=_label(first, across), ylabel=_label(first, up))
        for group, run in runs:
            if across in run.front and up in run.front:
                x, y = run.front[across], run.front[up]
                chart.axes.plot(x, y, ".", color=group.colour, ms=3, alpha=0.7, rasterized=True)
                chart.groups[group.label], chart.is_empty = group.colour, False
        chart.axes.margins(x=0.05)
        yield chart
