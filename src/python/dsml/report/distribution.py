"""Figures of a distribution: CNS's as it searches, and a posterior as it follows the data."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dsml.evaluations import is_active
from dsml.report import curves
from dsml.report.chart import Chart
from dsml.report.groups import Group
from dsml.report.marginals import is_on_log_scale
from dsml.report.style import COLOURS, INK
from dsml.run import Array, Columns, Run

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
    tables = run.job.get("parameters", {})
    held = {name: table["value"] for name, table in tables.items() if "value" in table}
    return {
        name: table["kind"].removesuffix("-integer")
        for position, (name, table) in enumerate(tables.items())
        if table["kind"] != "categorical"
        and not _is_held(run, table, position)
        and is_active(name, tables, held)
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
    spreads = first.history.get("spread_max", ())
    if _only_run(groups) and first.settings.get("cns.descent") and len(set(spreads)) < 2:
        return  # descents found the answer, and the distribution never moved
    named, kind = _numeric_parameters(first), first.settings.get("cns.kind", "")
    kind = kind.removesuffix("-integer")
    # Named parameters have units of their own, so each gets its own axis. A lone run's evaluations
    # show them all, and better.
    recorded = 0 if _only_run(groups) and first.evaluations else RECORDED_COORDINATES
    for index, name in enumerate(list(named)[:recorded]):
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
    if "parameters" in run.job:
        return list(run.job["parameters"])
    field, count = run.settings["inference.field"], run.inference["mean"].shape[1]
    return [f"{field}[{index}]" for index in range(count)] if count > 1 else [field]


def _filtered(run: Run, index: int, name: str) -> tuple[Array, Array, Array]:
    if "filtered" in run.inference:
        median, _, lower, upper = run.inference["filtered"][:, index].T
        return lower, median, upper
    # As an earlier release stored it.
    mean, variance = run.inference["mean"][:, index], run.inference["covariance"][:, index, index]
    lines = mean + np.outer([-2, 0, 2], np.sqrt(variance))
    lower, median, upper = np.exp(lines) if is_on_log_scale(run, name) else lines
    return lower, median, upper


def posteriors(groups: list[Group]) -> Iterator[Chart]:
    inferring = [group for group in groups if group.runs[0].inference]
    if not inferring:
        return
    caption = "Given the data up to each time: the median, and a band of two standard deviations."
    if any(len(group.runs) > 1 for group in inferring):
        caption += " The first run of each setting."
    first = inferring[0].runs[0]
    for index, name in enumerate(_latent_names(first)):
        chart = Chart(f"posterior-{index + 1}", f"Posterior of {name}", caption, "time", name)
        chart.axes.set_yscale("log" if is_on_log_scale(first, name) else "linear")
        for group in inferring:
            run = group.runs[0]
            if index < run.inference["mean"].shape[1]:
                chart.band(run.inference["time"], _filtered(run, index, name), group.colour)
                chart.groups[group.label] = group.colour
        if _only_run(groups) and "smoothed" in first.inference and len(first.inference["time"]):
            smoothed = first.inference["time"], first.inference["smoothed"][:, index, 0]
            line = curves.condense(*curves.drawable(*smoothed), points=1200)
            chart.axes.plot(line.x, line.middle, color=INK, linestyle="--", linewidth=1)
            chart.explain("given all of the data", linestyle="--", linewidth=1)
        yield chart
