"""One figure, and the drawing of history columns on it."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dsml.report import curves
from dsml.report.groups import Group
from dsml.report.style import INK, label_ticks, literal
from dsml.run import Array, Run

Column = str | Callable[[Run], Array | None]


def _smooth_seconds(run: Run) -> Array:
    """The history's clock ticks every few milliseconds. In between, time goes with cost."""
    seconds, cost = run.history["seconds"], run.history["cost"]
    ticks = np.flatnonzero(np.diff(seconds[:-1], prepend=-1) > 0)
    end = max(seconds[-1], run.arrays["timing/seconds"])
    return np.asarray(np.interp(cost, [*cost[ticks], cost[-1]], [*seconds[ticks], end]))


def _values(run: Run, column: Column) -> Array | None:
    if column == "seconds" and len(run.history.get("seconds", ())):
        return _smooth_seconds(run)
    return run.history.get(column) if isinstance(column, str) else column(run)


def _climbs_early(run: Run) -> bool:
    """Whether DSML made half of its progress in a sliver of the run."""
    if "mu" not in run.history:
        return False
    cost, score = curves.drawable(run.history["cost"], run.history[run.score_name])
    if len(score) < curves.POINTS:
        return False
    halfway = abs(score - score[0]) >= abs(np.median(score[cost > cost[-1] / 2]) - score[0]) / 2
    return bool(cost[halfway.argmax()] < 0.03 * cost[-1])


class Chart:
    def __init__(self, name: str, title: str, caption: str, x_label: str, y_label: str) -> None:
        self.name, self.title, self.caption = name, title, caption
        self.figure = Figure(figsize=(5.8, 3.1), layout="constrained")
        self.axes = self.figure.add_subplot(xlabel=literal(x_label), ylabel=literal(y_label, 40))
        self.groups: dict[str, str] = {}  # the colour of each that is drawn
        self.keys: dict[str, Line2D] = {}  # what each kind of line means
        self.is_empty = True
        self.is_wide = False

    def divide(self, rows: int, columns: int, size: tuple[float, float]) -> Array:
        """Puts a grid of panels in place of the one."""
        self.axes.remove()
        self.figure.set_size_inches(size)
        self.is_empty, self.is_wide = False, size[0] > 7
        return np.asarray(self.figure.subplots(rows, columns, squeeze=False))

    def panels(self, count: int) -> list[Axes]:
        columns = min(count, 4)
        rows = -(-count // columns)
        grid = self.divide(rows, columns, (5.8, 3.1) if count < 3 else (11.6, 2.3 * rows))
        for spare in grid.flat[count:]:
            spare.remove()
        return list(grid.flat[:count])

    @staticmethod
    def against(x: str, groups: list[Group], name: str, title: str, y_label: str) -> "Chart":
        """A chart along a history column, logarithmic if a linear axis would hide the start."""
        chart = Chart(name, title, "", {"seconds": "seconds of training"}.get(x, x), y_label)
        runs = [run for group in groups for run in group.runs if len(run.history.get(x, ()))]
        ends = [run.history[x][-1] for run in runs]
        early = x == "cost" and 2 * sum(map(_climbs_early, runs)) > len(runs)
        if early or (ends and max(ends) > 30 * min(ends) > 0):
            chart.axes.set_xscale("log")
        return chart

    def explain(self, label: str, **look: Any) -> None:
        self.keys[literal(label, 24)] = Line2D([], [], **{"color": INK, **look})

    def trace(self, groups: list[Group], x: Column, y: Column, **look: Any) -> list[curves.Curve]:
        """Draws each group: one run as a line within its range, several as median and quartiles."""
        drawn = []
        for group in groups:
            curve = self._curve(group, x, y, look.get("points", curves.POINTS))
            if curve is None:
                continue
            line = {"color": group.colour, "marker": "o" if len(curve.x) == 1 else "", **look}
            line.pop("points", None)
            if line.pop("band", True):
                band = {"color": line["color"], "alpha": 0.18, "linewidth": 0}
                self.axes.fill_between(curve.x, curve.low, curve.high, **band)
            self.axes.plot(curve.x, curve.middle, **line)
            self.groups[group.label] = group.colour
            self.is_empty = False
            drawn.append(curve)
        return drawn

    def band(self, x: Array, lines: tuple[Array, Array, Array], colour: str) -> None:
        """Draws the middle line in a band from the first to the last."""
        known = np.isfinite(lines).all(axis=0)
        low, middle, high = (
            curves.condense(*curves.drawable(x[known], line[known]), points=1200) for line in lines
        )
        self.axes.fill_between(low.x, low.low, high.high, color=colour, alpha=0.18, linewidth=0)
        self.axes.plot(middle.x, middle.middle, color=colour)
        self.is_empty &= not known.any()

    def belief(self, x: Array, mean: Array, reach: Array, colour: str) -> None:
        """Draws a mean with a band that reaches so far to either side, in the axis's own scale."""
        if self.axes.get_yscale() == "log":
            self.band(x, (mean * np.exp(-reach), mean, mean * np.exp(reach)), colour)
        else:
            self.band(x, (mean - reach, mean, mean + reach), colour)

    def _curve(self, group: Group, x: Column, y: Column, points: int) -> curves.Curve | None:
        log_x, log_y = self.axes.get_xscale() == "log", self.axes.get_yscale() == "log"
        each, finished = [], []
        for run in group.runs:
            across, up = _values(run, x), _values(run, y)
            if across is None or up is None:
                continue
            hidden = (log_x & (across <= 0)) | (log_y & (up <= 0))
            across, up = curves.drawable(across[~hidden], up[~hidden])
            if len(across):
                each.append(curves.condense(across, up, log_x, points))
                finished.append(run.status.get("state") == "finished")
        if len(each) > 1:
            return curves.combine(each, finished, log_x)
        return each[0] if each else None

    def finish(self) -> None:
        for axes in self.figure.axes:
            label_ticks(axes, 6 if len(self.figure.axes) == 1 else 4)
        if self.keys:
            self.axes.legend(
                self.keys.values(),
                self.keys,
                loc="lower right",
                bbox_to_anchor=(1, 1),
                borderaxespad=0,
                ncol=4 if max(map(len, self.keys)) <= 12 else 2,
            )

    def svg(self) -> bytes:
        stream = io.BytesIO()
        self.figure.savefig(stream, format="svg", dpi=130, metadata={"Date": None})
        return stream.getvalue()

    def save(self, path: Path) -> None:
        """Adds the title and the groups' names, which a page shows beside the figure."""
        self.figure.suptitle(literal(self.title), x=0.01, ha="left", fontweight="bold")
        if len(self.groups) > 1:
            lines = [Line2D([], [], color=colour, linewidth=3) for colour in self.groups.values()]
            labels = [" " + literal(label) for label in self.groups]  # a leading _ would hide one
            self.figure.legend(lines, labels, loc="upper left", bbox_to_anchor=(0.08, 0))
        self.figure.savefig(path, dpi=160, bbox_inches="tight")
