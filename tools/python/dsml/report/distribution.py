"""Figures of a distribution: CNS's as it searches, and a posterior as it follows the data."""

import csv
from collections.abc import Iterator
from typing import Any

import numpy as np

from dsml.report.chart import Chart
from dsml.report.groups import Group
from dsml.report.style import COLOURS
from dsml.run import Array, Columns, Run

MOST_LATENT_VALUES = 6
RECORDED_COORDINATES = 4


def _is_held(run: Run, table: dict[str, Any], position: int) -> bool:
    def setting(own: str, shared: str) -> Any:
        found = table.get(own, run.settings.get(f"cns.{shared}"))
        return found[position] if isinstance(found, list) else found

    lower, upper = setting("lower", "lower"), setting("upper", "upper")
    has_no_range = lower is not None and lower == upper
    return "value" in table or has_no_range or setting("spread", "sigma") == 0


def _numeric_parameters(run: Run) -> dict[str, str]:
    """The scale of each of the job's named parameters that has a mean and a spread."""
    return {
        name: table["kind"].removesuffix("-integer")
        for position, (name, table) in enumerate(run.job.get("parameters", {}).items())
        if table["kind"] != "categorical" and not _is_held(run, table, position)
    }


def _only_run(groups: list[Group]) -> Run | None:
    return groups[0].runs[0] if len(groups) == 1 and len(groups[0].runs) == 1 else None


def _means(groups: list[Group], chart: Chart, indices: range, kind: str | None) -> Chart:
    if kind == "log":
        chart.axes.set_yscale("log")
    run = _only_run(groups)
    if not run:
        chart.caption = f"Coordinate {indices[0]}."
        chart.trace(groups, "cost", f"mean_{indices[0]}")
        return chart
    chart.caption = "A band reaches one standard deviation to either side."
    for index, colour in zip(indices, COLOURS, strict=False):
        if f"mean_{index}" in run.history:
            mean, spread = run.history[f"mean_{index}"], run.history[f"spread_{index}"]
            chart.belief(run.history["cost"], mean, spread, colour)
            if len(indices) > 1:
                chart.explain(f"coordinate {index}", color=colour)
    return chart


def _spreads(groups: list[Group]) -> Chart:
    chart = Chart.against("cost", groups, "cns-spreads", "CNS's spreads", "standard deviation")
    chart.caption = "They shrink as the search closes in, and jump at a restart."
    chart.axes.set_yscale("log")
    for column, label, dashes in (("spread_max", "widest", "-"), ("spread_min", "narrowest", "--")):
        chart.trace(groups, "cost", column, linestyle=dashes)
        chart.explain(f"{label} coordinate", linestyle=dashes)
    return chart


def _latest(cns: Columns) -> Chart:
    caption = "Each coordinate's mean, within two standard deviations, at the last checkpoint."
    chart = Chart("cns-distribution", "CNS's distribution", caption, "coordinate", "value")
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
    first = groups[0].runs[0]
    named, kind = _numeric_parameters(first), first.settings.get("cns.kind", "")
    kind = kind.removesuffix("-integer")
    # Named parameters have units of their own, so each gets its own axis.
    for index, name in enumerate(list(named)[:RECORDED_COORDINATES]):
        alike = [
            group for group in groups if list(_numeric_parameters(group.runs[0])) == list(named)
        ]
        chart = Chart.against("cost", alike, f"cns-mean-{index + 1}", f"CNS's mean of {name}", name)
        yield _means(alike, chart, range(index, index + 1), named[name])
    if not named:
        chart = Chart.against("cost", groups, "cns-means", "CNS's means", "mean")
        yield _means(groups, chart, range(RECORDED_COORDINATES), kind)
    yield _spreads(groups)
    if _only_run(groups) and not named and kind != "log" and "mean" in first.cns:
        yield _latest(first.cns)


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
