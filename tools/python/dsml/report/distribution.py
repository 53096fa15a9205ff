"""Figures of a distribution: CNS's as it searches, and a posterior as it follows the data."""

import csv
from collections.abc import Iterator

import numpy as np

from dsml.report.chart import Chart
from dsml.report.groups import Group
from dsml.report.style import COLOURS
from dsml.run import Array, Run

MOST_LATENT_VALUES = 6


def _coordinate_names(run: Run) -> list[str]:
    """The user's own names if there are any, for as many coordinates as the history has."""
    count = sum(name.startswith("mean_") for name in run.history)
    named = list(run.summary.get("parameters", {}))
    return named[:count] if len(named) >= count else [f"coordinate {i}" for i in range(count)]


def _means(groups: list[Group]) -> Chart:
    chart = Chart.against("cost", groups, "cns-means", "CNS's means", "mean")
    if len(groups) > 1 or len(groups[0].runs) > 1:
        chart.caption = "The mean of the first coordinate."
        chart.trace(groups, "cost", "mean_0")
        return chart
    chart.caption = "The first coordinates' means, with bands of one standard deviation."
    run = groups[0].runs[0]
    for index, (name, colour) in enumerate(zip(_coordinate_names(run), COLOURS, strict=False)):
        mean, spread = run.history[f"mean_{index}"], run.history[f"spread_{index}"]
        chart.belief(run.history["cost"], mean, spread, colour)
        chart.explain(name, color=colour)
    return chart


def _spreads(groups: list[Group]) -> Chart:
    chart = Chart.against("cost", groups, "cns-spreads", "CNS's spreads", "standard deviation")
    chart.caption = "They shrink as the search closes in, and jump at a restart."
    chart.axes.set_yscale("log")
    for column, label, dashes in (("spread_max", "widest", "-"), ("spread_min", "narrowest", "--")):
        chart.trace(groups, "cost", column, linestyle=dashes)
        chart.explain(f"{label} coordinate", linestyle=dashes)
    return chart


def _latest(groups: list[Group]) -> Chart:
    caption = "Each coordinate's mean, within two standard deviations, at the last checkpoint."
    chart = Chart("cns-distribution", "CNS's distribution", caption, "coordinate", "value")
    cns = groups[0].runs[0].cns
    if len(groups) > 1 or len(groups[0].runs) > 1 or not {"variance", "covariance"} & set(cns):
        return chart
    spread = np.sqrt(cns["variance"] if "variance" in cns else np.diagonal(cns["covariance"]))
    places = np.arange(len(spread))
    if len(places) > 60:
        chart.belief(places, cns["mean"], 2 * spread, COLOURS[0])
    else:
        chart.axes.errorbar(places, cns["mean"], 2 * spread, fmt="o", color=COLOURS[0], ms=4)
        chart.axes.set_xticks(places[:: 1 + len(places) // 16])
        chart.axes.set_xlim(-0.5, len(places) - 0.5)
        chart.is_empty = False
    return chart


def searches(groups: list[Group]) -> Iterator[Chart]:
    return (draw(groups) for draw in (_means, _spreads, _latest))


def _latent_names(run: Run) -> list[str]:
    """From posterior.csv, which a run has once it ends."""
    count = run.inference["mean"].shape[1]
    try:
        with open(run.path / "posterior.csv", encoding="utf-8-sig", errors="replace") as stream:
            heading = next(csv.reader(stream), [])
    except (OSError, csv.Error):
        heading = []
    names = [name for name in heading if f"{name}_sd" in heading]
    return names if len(names) == count else [f"latent value {i}" for i in range(count)]


def _posterior(run: Run, index: int) -> tuple[Array, Array, Array]:
    found = run.inference
    return found["time"], found["mean"][:, index], 2 * np.sqrt(found["covariance"][:, index, index])


def posteriors(groups: list[Group]) -> Iterator[Chart]:
    inferring = [group for group in groups if group.runs[0].inference]
    if not inferring:
        return
    caption = "The mean, and a band of two standard deviations."
    if any(len(group.runs) > 1 for group in inferring):
        caption += " The first run of each setting."
    for index, name in enumerate(_latent_names(inferring[0].runs[0])[:MOST_LATENT_VALUES]):
        chart = Chart(f"posterior-{index + 1}", f"Posterior of {name}", caption, "time", name)
        for group in inferring:
            if index < group.runs[0].inference["mean"].shape[1]:
                chart.belief(*_posterior(group.runs[0], index), group.colour)
                chart.groups[group.label] = group.colour
        yield chart
