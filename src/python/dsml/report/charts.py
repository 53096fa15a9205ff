"""Which figures a report has. One that the runs hold nothing for is left out."""

from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import MaxNLocator

from dsml.report import (
    corner,
    curves,
    data,
    distribution,
    front,
    importance,
    parameters,
    population,
    ranks,
)
from dsml.report.chart import Chart
from dsml.report.groups import EVIDENCE, Comparison, Group, result, setting_text
from dsml.report.style import COLOURS, GREY, literal
from dsml.run import Array, Run

MOST_FIELDS = 6
MOST_VALUES = 8
MOST_SCHEDULES = 24


def _spans_decades(groups: list[Group], column: str) -> bool:
    """Whether a column is never negative, and too wide for a linear axis."""
    parts = [run.history.get(column, np.zeros(0)) for group in groups for run in group.runs]
    values = np.concatenate([part[np.isfinite(part)] for part in parts])
    positive = values[values > 0]
    return len(positive) > 0 and values.min() >= 0 and positive.max() / 300 > positive.min()


def _scores(groups: list[Group]) -> Iterator[Chart]:
    for score in sorted({group.score_name for group in groups}):
        alike = [group for group in groups if group.score_name == score]
        bands = (
            "Lines are medians across runs, and bands span the quartiles. "
            "A run that has finished keeps its last value."
            if any(len(group.runs) > 1 for group in alike)
            else "Where many generations share a point, the line is their median "
            "and the band their range."
        )
        for x, noun, caption in (
            ("cost", "cost", f"Cost counts steps and scores. {bands}"),
            ("seconds", "time", "Clock time, summed over all starts, without start-up."),
        ):
            title = f"{score.capitalize()} against {noun}"
            chart = Chart.against(x, alike, f"{score}-{noun}", title, score)
            chart.caption = caption
            if score == "loss" and _spans_decades(alike, score):
                chart.axes.set_yscale("log")
            history = alike[0].runs[0].history
            is_batch = np.array_equal(history.get("batch", ()), history.get(score, ()), True)
            if x == "cost" and is_batch and "batch" in history:
                chart.caption += " It is the mean of the samples, so it worsens as they spread."
            if x == "cost" and score == "hypervolume":
                chart.caption += " It is in the front's own scales, and falls when those widen."
            if (
                len(alike) == 1
                and not is_batch
                and chart.trace(alike, x, "batch", color=GREY, linewidth=0.8)
            ):
                chart.explain("mean of the samples", color=GREY)
                chart.explain(score, color=alike[0].colour)
            chart.trace(alike, x, score)
            yield chart


def _results(comparison: Comparison) -> Iterator[Chart]:
    groups = sorted(comparison.drawn, key=Group.rank)
    if len(groups) < 2 or groups[0].merit != groups[-1].merit:
        return
    score = groups[0].merit
    if score == "hypervolume":  # which each run measures in its own scales
        return
    caption = "A dot for each run's answer, and a bar at each setting's median."
    chart = Chart("results", f"The {score} reached", caption, score, "")
    everything = []
    for place, group in enumerate(groups):
        heights = place + np.linspace(-0.2, 0.2, len(group.runs) + 2)[1:-1]
        heights, scores = curves.drawable(heights, np.array([result(r, score) for r in group.runs]))
        if len(scores):
            chart.axes.plot(scores, heights, "o", color=group.colour, alpha=0.6, markersize=4)
            chart.axes.vlines(np.median(scores), place - 0.35, place + 0.35, color=group.colour)
            chart.is_empty = False
            everything += list(scores)
    if everything and score != EVIDENCE and 0 < 300 * min(everything) < max(everything):
        chart.axes.set_xscale("log")
    chart.axes.set_yticks(range(len(groups)), [literal(group.values, 30) for group in groups])
    chart.axes.set_ylim(len(groups) - 0.5, -0.5)
    chart.axes.margins(x=0.05)
    yield chart


def _timescales(groups: list[Group]) -> Chart:
    chart = Chart.against("cost", groups, "timescales", "Timescales μ and τ", "steps")
    chart.caption = (
        "A mutant is its parent after μ steps, and is judged by futures that run until τ."
    )
    chart.axes.set_yscale("log")
    for column, label, dashes in (("mu", "μ", "-"), ("tau", "τ", "--")):
        chart.trace(groups, "cost", column, linestyle=dashes, points=150)
        chart.explain(label, linestyle=dashes)
    return chart


def _spread(groups: list[Group]) -> Chart:
    chart = Chart.against("cost", groups, "spread", "Spread among mutants", "spread of score")
    chart.caption = (
        "The standard deviation of the mutants' scores: what selection has to work with."
    )
    if _spans_decades(groups, "spread"):
        chart.axes.set_yscale("log")
    chart.trace(groups, "cost", "spread")
    return chart


def _horizon(groups: list[Group]) -> Chart:
    title = "Horizon at which mutants are best told apart"
    chart = Chart.against("cost", groups, "horizon", title, "steps")
    chart.caption = "The end of the future that best separates the mutants, between μ and τ."
    chart.axes.set_yscale("log")
    if chart.trace(groups, "cost", "horizon", points=100) and len(groups) == 1:
        chart.trace(groups, "cost", "tau", color=GREY, linestyle="--", band=False, points=100)
        chart.explain("horizon", color=groups[0].colour)
        chart.explain("τ", color=GREY, linestyle="--")
    return chart


def _selection(groups: list[Group]) -> Chart:
    chart = Chart.against("cost", groups, "selection", "Strength of selection", "agreement")
    chart.caption = "The correlation between the mutants' scores on odd and on even futures."
    chart.trace(groups, "cost", "agreement", points=60, band=len(groups[0].runs) > 1)
    chart.axes.set_ylim(min(chart.axes.get_ylim()[0], -0.1), 1.05)
    chart.axes.axhline(0, color=GREY, linestyle=":")
    chart.explain("chance", color=GREY, linestyle=":")
    return chart


def _failures(groups: list[Group]) -> Chart:
    chart = Chart.against("cost", groups, "failures", "Failed evaluations", "per generation")
    chart.caption = "Candidates whose evaluation failed or gave no finite score."
    if any(np.any(run.history.get("non_finite", 0) > 0) for g in groups for run in g.runs):
        chart.trace(groups, "cost", "non_finite")
        chart.axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    return chart


def _field(groups: list[Group], name: str, number: int) -> Chart:
    chart = Chart.against("cost", groups, f"state-{number}", f"State: {name}", name)
    chart.caption = "The answer so far, as history.fields records it."
    recorded = next(
        r.state_history[name] for g in groups for r in g.runs if name in r.state_history
    )
    width = int(np.prod(recorded.shape[1:]))
    shown = min(width, MOST_VALUES if len(groups) == 1 else 1)
    for index in range(shown):

        def value(run: Run, index: int = index) -> Array | None:
            rows = run.state_history.get(name, np.zeros(0))
            return rows.reshape(len(rows), -1)[:, index] if rows.size > index * len(rows) else None

        chart.trace(groups, "cost", value, **({"color": COLOURS[index]} if shown > 1 else {}))
    if shown < width:
        chart.caption += f" The first {shown} of its {width:,} values."
    return chart


def _schedules(groups: list[Group]) -> Iterator[Chart]:
    runs = [(group, run) for group in groups for run in group.runs if run.schedule]
    names = dict.fromkeys(name for _, run in runs for name in list(run.schedule)[1:])
    for number, name in enumerate(list(names)[:MOST_SCHEDULES], start=1):
        caption = "Its value along the answer's line of descent."
        chart = Chart(
            f"schedule-{number}", f"Schedule: {name}", caption, "the answer's steps", name
        )
        having = [(group, run) for group, run in runs if name in run.schedule]
        tables = [run.job["parameters"].get(name, {}) for _, run in having]
        if all("value" in table for table in tables):
            continue
        has_choices = any("choices" in table for table in tables)
        if not has_choices and all("log" in table.get("kind", "") for table in tables):
            chart.axes.set_yscale("log")
        places: dict[str, int] = {}
        for group, run in having:
            steps = [*run.schedule["step"], run.arrays["state/lineage/steps"]]
            values = [*run.schedule[name].tolist(), run.schedule[name].tolist()[-1]]
            if has_choices:
                values = [places.setdefault(setting_text(each), len(places)) for each in values]
            chart.axes.step(steps, values, where="post", color=group.colour)
            chart.is_empty = False
        if places:
            chart.axes.set_yticks(range(len(places)), [literal(text, 20) for text in places])
        yield chart


def _tempering(groups: list[Group]) -> Iterator[Chart]:
    for column, title, caption in (
        ("temperature", "From the prior to the posterior", "The likelihood's power: 1 at the end."),
        ("effective_samples", "Effective samples", "What the weighted samples are worth."),
    ):
        name = column.replace("_", " ")
        chart = Chart.against("cost", groups, column.replace("_", "-"), title, name)
        chart.caption = caption
        chart.trace(groups, "cost", column, marker=".")
        chart.axes.set_ylim(bottom=0)
        yield chart


def _of_answer(comparison: Comparison) -> Iterator[Chart]:
    yield from distribution.posteriors(comparison.drawn)
    yield from _results(comparison)
    yield from front.compared(comparison.drawn)
    if len(comparison.runs) == 1:
        yield from front.of_answer(comparison.runs[0])
        yield from parameters.constraints(comparison.runs[0])
        yield from importance.charts(comparison.runs[0])
        yield from corner.charts(comparison.runs[0])
        yield from data.charts(comparison.runs[0])


def _of_course(comparison: Comparison) -> Iterator[Chart]:
    groups = comparison.drawn
    yield from _scores([group for group in groups if "posterior" not in group.runs[0].job])
    if sampling := [group for group in groups if "posterior" in group.runs[0].job]:
        yield from _tempering(sampling)
    if len(comparison.runs) == 1 and "cns" in comparison.runs[0].job:
        yield from front.of_course(comparison.runs[0])
        yield from parameters.charts(comparison.runs[0])
    if len(comparison.runs) == 1:
        yield from population.charts(comparison.runs[0])
    yield from _schedules(groups)
    # A learner's lines have no futures, and some are meant to diverge.
    if mutating := [g for g in groups if "dsml" in g.runs[0].job and not g.runs[0].population]:
        yield from (draw(mutating) for draw in (_timescales, _spread, _horizon, _selection))
    if searching := [group for group in groups if "cns" in group.runs[0].job]:
        yield from distribution.searches(searching)
    yield _failures(groups)
    fields = dict.fromkeys(name for g in groups for run in g.runs for name in run.state_history)
    for number, name in enumerate(list(fields)[:MOST_FIELDS], start=1):
        yield _field(groups, name, number)
    yield ranks.chart(comparison)
    yield ranks.timeline(comparison)


def draw_all(comparison: Comparison) -> tuple[list[Chart], list[Chart]]:
    """The figures of the answer, and those of how the runs came to it."""
    answer, course = (
        [chart for chart in charts if not chart.is_empty]
        for charts in (_of_answer(comparison), _of_course(comparison))
    )
    for chart in answer + course:
        chart.finish()
    return answer, course
