"""Figures of a posterior's samples: the corner plot, and the model's outputs in bands."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from dsml.report.chart import Chart
from dsml.report.parameters import is_on_log_scale
from dsml.report.style import COLOURS, INK, literal
from dsml.run import Array, Run

MOST_IN_CORNER = 8
MOST_OUTPUTS = 12
SHADES = LinearSegmentedColormap.from_list("shades", ["#ffffff", COLOURS[0], "#02304a"])


def _edges(values: Array, is_log: bool) -> Array:
    low, high = np.quantile(values, [0.0005, 0.9995])
    if values.dtype.kind == "i" and high - low < 30 and not is_log:
        return np.arange(np.floor(low) - 0.5, high + 1)
    if low == high:
        low, high = values.min(), values.max()
    return np.asarray(np.geomspace(low, high, 31) if is_log else np.linspace(low, high, 31))


def _histogram(axes: Axes, values: Array, edges: Array) -> None:
    axes.stairs(np.histogram(values, edges)[0], edges, fill=True, color=COLOURS[0], alpha=0.75)
    for place, dashes in zip(np.quantile(values, [0.025, 0.5, 0.975]), ":-:", strict=True):
        axes.axvline(place, color=INK, linestyle=dashes, linewidth=0.9)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)


def _corner(run: Run, samples: dict[str, Array], edges: dict[str, Array]) -> Chart:
    count, names = len(samples), list(samples)
    caption = (
        "The diagonal has each parameter alone, with its median and 95% interval. "
        "Below it, darker cells hold more of the samples of a pair."
    )
    chart = Chart("corner", "Corner plot", caption, "", "")
    side = max(1.25 * count + 0.8, 5)
    grid = chart.divide(count, count, (side, side if count > 1 else 3))
    for (row, column), axes in np.ndenumerate(grid):
        if column > row:
            axes.remove()
            continue
        across, up = names[column], names[row]
        axes.set_xscale("log" if is_on_log_scale(run, across) else "linear")
        if row == column:
            _histogram(axes, samples[across], edges[across])
        else:
            counts = np.histogram2d(samples[up], samples[across], [edges[up], edges[across]])[0]
            axes.pcolormesh(edges[across], edges[up], counts**0.7, cmap=SHADES, rasterized=True)
            axes.set_yscale("log" if is_on_log_scale(run, up) else "linear")
        axes.set_xlim(edges[across][0], edges[across][-1])
        axes.grid(False)
        axes.tick_params(labelbottom=row == count - 1, labelleft=not column)
        axes.set_xlabel(literal(across, 18) if row == count - 1 else "")
        axes.set_ylabel(literal(up, 18) if row and not column else "")
    return chart


def _bands(name: str, values: Array, number: int) -> Chart:
    caption = "The median over the samples, in bands that hold 50% and 95% of them."
    chart = Chart(f"output-{number}", f"Output: {name}", caption, "index", name)
    values = values[np.isfinite(values.reshape(len(values), -1)).all(axis=1)]
    chart.is_empty = not len(values)
    if len(values) and values.ndim == 1:
        chart.caption = "Over the samples, with its median and 95% interval."
        chart.axes.set(xlabel=literal(name), ylabel="")
        _histogram(chart.axes, values, np.histogram_bin_edges(values, 30))
    elif len(values):
        places = np.arange(values.shape[1])
        for tail in (0.025, 0.25):
            low, high = np.quantile(values, [tail, 1 - tail], axis=0)
            chart.axes.fill_between(places, low, high, color=COLOURS[0], alpha=0.25, linewidth=0)
        chart.axes.plot(places, np.median(values, axis=0), color=COLOURS[0], linewidth=1)
        chart.axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return chart


def charts(run: Run) -> Iterator[Chart]:
    samples = {name: each for name, each in run.samples.items() if np.any(each != each[0])}
    if not samples:
        return
    edges = {name: _edges(each, is_on_log_scale(run, name)) for name, each in samples.items()}
    corner = _corner(run, dict(list(samples.items())[:MOST_IN_CORNER]), edges)
    if len(samples) > MOST_IN_CORNER:
        corner.caption += f" These are the first {MOST_IN_CORNER} of {len(samples)}."
    yield corner
    if len(samples) > MOST_IN_CORNER:
        caption = "With its median and 95% interval."
        every = Chart("marginals", "Each parameter alone", caption, "", "")
        for axes, name in zip(every.panels(len(samples)), samples, strict=True):
            axes.set(
                xscale="log" if is_on_log_scale(run, name) else "linear", xlabel=literal(name, 24)
            )
            _histogram(axes, samples[name], edges[name])
        yield every
    for number, (name, values) in enumerate(list(run.predictions.items())[:MOST_OUTPUTS], start=1):
        yield _bands(name, values, number)
