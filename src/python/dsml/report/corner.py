"""Figures of a posterior's samples: the corner plot, and each parameter over its prior."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from dsml.report.chart import Chart
from dsml.report.marginals import is_on_log_scale, prior_shares, unbroken
from dsml.report.style import COLOURS, INK, literal, wrapped
from dsml.run import Array, Run

MOST_IN_CORNER = 8
MOST_ALONE = 48
SHADES = LinearSegmentedColormap.from_list("shades", ["#ffffff", COLOURS[0], "#02304a"])


def _edges(values: Array, is_log: bool) -> Array:
    low, high = np.quantile(values, [0.0005, 0.9995])
    if values.dtype.kind == "i" and high - low < 30 and not is_log:
        return np.arange(np.floor(low) - 0.5, high + 1)
    if low == high:
        low, high = values.min(), values.max()
    return np.asarray(np.geomspace(low, high, 31) if is_log else np.linspace(low, high, 31))


def histogram(axes: Axes, values: Array, edges: Array) -> None:
    axes.stairs(np.histogram(values, edges)[0], edges, fill=True, color=COLOURS[0], alpha=0.75)
    for place, dashes in zip(np.quantile(values, [0.025, 0.5, 0.975]), ":-:", strict=True):
        axes.axvline(place, color=INK, linestyle=dashes, linewidth=0.9)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)


def _marks(run: Run) -> str:
    prior = ", and its prior in orange" if "prior_quantiles" in run.posterior else ""
    return f"its median and 95% interval{prior}"


def _marginal(axes: Axes, run: Run, name: str, edges: Array) -> None:
    values = unbroken(run, name)
    histogram(axes, values, edges)
    shares = prior_shares(run, name, edges)
    if shares is not None:
        middles, top = (edges[1:] + edges[:-1]) / 2, axes.get_ylim()[1]
        axes.plot(middles, len(values) * shares, color=COLOURS[1], gid="prior")
        axes.set_ylim(-0.02 * top, top)


def _corner(run: Run, samples: dict[str, Array], edges: dict[str, Array]) -> Chart:
    count, names = len(samples), list(samples)
    caption = (
        f"The diagonal has each parameter alone, with {_marks(run)}. "
        "Below it, darker cells hold more of the samples of a pair."
    )
    chart = Chart("corner", "Corner plot", caption, "", "")
    side = max(1.25 * count + 1.4, 5)
    grid = chart.divide(count, count, (side, side if count > 1 else 3))
    for (row, column), axes in np.ndenumerate(grid):
        if column > row:
            axes.remove()
            continue
        across, up = names[column], names[row]
        axes.set_xscale("log" if is_on_log_scale(run, across) else "linear")
        if row == column:
            _marginal(axes, run, across, edges[across])
        else:
            counts = np.histogram2d(samples[up], samples[across], [edges[up], edges[across]])[0]
            axes.pcolormesh(edges[across], edges[up], counts**0.7, cmap=SHADES, rasterized=True)
            axes.set_yscale("log" if is_on_log_scale(run, up) else "linear")
        axes.set_xlim(edges[across][0], edges[across][-1])
        axes.grid(False)
        axes.tick_params(labelbottom=row == count - 1, labelleft=not column)
        # Upright, numbers of any length keep clear of each other.
        axes.tick_params("x", labelrotation=90 if count > 2 else 0)
        axes.set_xlabel(wrapped(across, 14) if row == count - 1 else "")
        axes.set_ylabel(wrapped(up, 14) if row and not column else "")
    chart.figure.align_labels()
    return chart


def charts(run: Run) -> Iterator[Chart]:
    samples = {
        name: unbroken(run, name) for name, each in run.samples.items() if np.any(each != each[0])
    }
    if not samples:
        return
    edges = {name: _edges(each, is_on_log_scale(run, name)) for name, each in samples.items()}
    corner = _corner(run, dict(list(samples.items())[:MOST_IN_CORNER]), edges)
    if len(samples) > MOST_IN_CORNER:
        corner.caption += f" These are the first {MOST_IN_CORNER} of {len(samples)}."
    yield corner
    if len(samples) > MOST_IN_CORNER:
        caption = f"With {_marks(run)}."
        every = Chart("marginals", "Each parameter alone", caption, "", "")
        shown = list(samples)[:MOST_ALONE]
        if len(shown) < len(samples):
            every.caption += f" These are the first {MOST_ALONE} of {len(samples):,}."
        for axes, name in zip(every.panels(len(shown)), shown, strict=True):
            axes.set(
                xscale="log" if is_on_log_scale(run, name) else "linear", xlabel=literal(name, 24)
            )
            _marginal(axes, run, name, edges[name])
        yield every
