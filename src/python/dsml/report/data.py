"""Figures of the model against the data: its outputs in bands, and its residuals."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from dsml.report import agreement, corner
from dsml.report.agreement import NORMAL_95
from dsml.report.chart import Chart
from dsml.report.style import COLOURS, GREY, INK, literal
from dsml.run import Array, Run

MOST_OUTPUTS = 12
MOST_DOTS = 5000
MOST_LAGS = 30


def _dots(axes: Axes, x: Array, y: Array) -> None:
    few = len(x) <= 200
    size, alpha = (5, 1) if few else (2, 0.5)
    axes.plot(x, y, ".", color=INK, markersize=size, alpha=alpha, rasterized=not few)


def _shade(axes: Axes, places: Array, edges: Array, alpha: float) -> None:
    axes.fill_between(places, *edges, color=COLOURS[0], alpha=alpha, linewidth=0)


def _against_data(chart: Chart, match: agreement.Match, band: agreement.Band) -> None:
    inside, count = agreement.coverage(match, band)
    chart.caption = (
        "The light band should hold 95% of the observations, as it includes their noise. "
        f"It holds {inside:,} of {count:,}."
    )
    _shade(chart.axes, band.places, band.outer, 0.2)
    if band.inner is not None:
        chart.caption += " The dark band is the 95% interval of the model alone."
        _shade(chart.axes, band.places, band.inner, 0.45)
    _dots(chart.axes, band.places, match.observed[band.places])
    chart.axes.plot(band.places, band.middle, color=COLOURS[0], linewidth=1)
    chart.axes.set_yscale("log" if match.is_log else "linear")
    chart.explain("observed", marker=".", linestyle="")
    chart.explain("model", color=COLOURS[0])
    chart.explain("with noise", color=COLOURS[0], alpha=0.2, linewidth=7)


def _over_samples(chart: Chart, name: str, outputs: Array, rows: Array) -> None:
    places = agreement.drawn_places(outputs.shape[-1])
    values = outputs[rows] if outputs.ndim == 1 else outputs[np.ix_(rows, places)]
    values = values[np.isfinite(values).all(axis=tuple(range(1, values.ndim)))]
    chart.is_empty = not len(values)
    if len(values) and values.ndim == 1:
        chart.caption = "Over the samples, with its median and 95% interval."
        chart.axes.set(xlabel=literal(name), ylabel="")
        corner.histogram(chart.axes, values, np.histogram_bin_edges(values, 30))
    elif len(values):
        chart.caption = (
            "The median over the samples, in bands that hold 50% and 95% of them. "
            "They include no noise of observation."
        )
        for tail in (0.025, 0.25):
            _shade(chart.axes, places, np.quantile(values, [tail, 1 - tail], axis=0), 0.25)
        chart.axes.plot(places, np.median(values, axis=0), color=COLOURS[0], linewidth=1)


def _outputs(run: Run) -> Iterator[Chart]:
    matches = agreement.matches(run)
    names = dict.fromkeys([*matches, *(run.outputs if run.samples else [])])
    for number, name in enumerate(list(names)[:MOST_OUTPUTS], start=1):
        chart = Chart(f"output-{number}", f"Output: {name}", "", "index", name)
        if run.outputs[name].ndim > 1:
            chart.axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if name in matches and (band := agreement.band_of(run, name)):
            chart.title, chart.is_empty = f"The model against the data: {name}", False
            _against_data(chart, matches[name], band)
        elif run.samples:
            rows = run.predicting_rows
            _over_samples(chart, name, run.outputs[name], rows[rows >= 0])
        yield chart


def _residuals(fit: agreement.Residuals, places: Array, has_match: bool) -> Iterator[Chart]:
    caption = "Of the evaluation that fitted best. The band should hold 95%, with no pattern."
    if not has_match:
        caption += " Return the prediction as an output to see it against the observations."
    chart = Chart("residuals", "Residuals", caption, "index", "residual")
    shown = agreement.drawn_places(len(fit.values), MOST_DOTS)
    reach = NORMAL_95 * fit.noise
    chart.axes.axhspan(-reach, reach, color=COLOURS[0], alpha=0.2, linewidth=0)
    chart.axes.axhline(0, color=COLOURS[0], linewidth=1)
    _dots(chart.axes, places[shown], fit.values[shown])
    chart.axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    chart.is_empty = False
    yield chart

    lags = min(len(fit.values) // 4, MOST_LAGS)
    if lags < 2:
        return
    caption = "Between residuals so many places apart. Independent ones stay mostly in the band."
    chart = Chart("correlation", "Correlation of the residuals", caption, "lag", "correlation")
    reach = NORMAL_95 / math.sqrt(len(fit.values))
    chart.axes.axhspan(-reach, reach, color=GREY, alpha=0.25, linewidth=0)
    chart.axes.bar(
        range(1, lags + 1), agreement.correlations(fit.values, lags), 0.5, color=COLOURS[0]
    )
    chart.axes.set(xlim=(0.3, lags + 0.7), ylim=(-1, 1))
    chart.axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    chart.is_empty = False
    yield chart


def _simulations(observed: Array, simulated: Array) -> Chart:
    caption = (
        "Simulations whose parameters stand for the posterior, in bands that hold 50% and 95% of "
        "them. They include their noise, so the observations should lie within."
    )
    chart = Chart("simulated", "The model against the data", caption, "index", "value")
    places = agreement.drawn_places(len(observed))
    for tail in (0.025, 0.25):
        low, high = np.quantile(simulated[:, places], [tail, 1 - tail], axis=0)
        if len(places) > 30:
            _shade(chart.axes, places, np.array([low, high]), 0.25)
        else:  # a few numbers are seldom a series
            chart.axes.bar(places, high - low, 0.6, low, color=COLOURS[0], alpha=0.25)
    _dots(chart.axes, places, observed[places])
    chart.axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    chart.axes.use_sticky_edges, chart.is_empty = False, False
    return chart


def charts(run: Run) -> Iterator[Chart]:
    if len(run.posterior.get("simulated", ())):
        yield _simulations(run.posterior["observed"], run.posterior["simulated"])
    yield from _outputs(run)
    fit = agreement.residuals_of(run)
    if fit and len(fit.values) > 1:
        yield from _residuals(fit, agreement.numbering(run, fit), bool(agreement.matches(run)))
