"""A run's answer as tables of text: each parameter, with its uncertainty where that is known."""

import math
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from dsml.report import limits
from dsml.report.groups import setting_text
from dsml.report.style import number
from dsml.run import Run

Table = tuple[list[str], list[list[str]]]

MOST_VALUES = 8


def _text(value: Any, digits: int = 6) -> str:
    if value is None:
        return "–"
    return number(value, digits) if isinstance(value, float) else setting_text(value)


def digits_for(value: float | None, spread: float | None) -> int:
    """Enough to show a tenth of the spread."""
    if not value or not spread:
        return 6
    return min(max(int(math.log10(abs(value)) // 1 - math.log10(spread) // 1) + 2, 2), 15)


def _intervals(intervals: dict[str, Any]) -> Table:
    rows = []
    for name, own in intervals.items():
        median, lower, upper, mean = (
            _text(own[key], digits_for(own[key], own["deviation"]))
            for key in ("median", "lower", "upper", "mean")
        )
        rows.append([name, median, f"{lower} to {upper}", mean, _text(own["deviation"], 2)])
    return ["Parameter", "Median", "95% interval", "Mean", "Deviation"], rows


def _with_column(table: Table, heading: str, cells: list[str]) -> Table:
    if not any(cells):
        return table
    return [*table[0], heading], [[*row, cell] for row, cell in zip(table[1], cells, strict=True)]


def _parameters(run: Run) -> Table | None:
    answer = limits.answer_of(run)
    if not answer:
        return None
    field = run.settings.get("cns.field", "x")
    names = run.job.get("parameters") or [f"{field}[{index}]" for index in range(len(answer))]
    errors = run.summary.get("standard_errors") or []
    errors = list(errors.values()) if isinstance(errors, dict) else errors
    rows = [
        [name, _text(value, digits_for(value, error) + 1 if error else 6)]
        for name, (value, _), error in zip_longest(names, answer.values(), errors)
    ]
    table = _with_column(
        (["Parameter", "Value"], rows), "Standard error", [_text(each, 3) for each in errors]
    )
    table = _with_column(table, "Bounds", [limits.range_text(own) for _, own in answer.values()])
    contacts = limits.on_bounds(run)
    notes = [contacts[name].text("bound") if name in contacts else "" for name in answer]
    return _with_column(table, "", notes)


def _constraints(run: Run) -> Table:
    standings, values = limits.standings(run), run.summary.get("outputs", {})
    heading = [
        "Constrained output",
        "At the balanced point" if run.front else "Value",
        "Must be",
        "",
    ]
    return heading, [
        [name, _text(values.get(name)), limits.range_text(own), standings.get(name, "")]
        for name, own in run.job["constraints"].items()
    ]


def _state(run: Run) -> Table:
    rows = []
    for name, values in run.state.items():
        shown = ", ".join(number(float(value), 6) for value in values.flat[:MOST_VALUES])
        if values.size > MOST_VALUES:
            shown += f", … ({' × '.join(map(str, values.shape))} values)"
        rows.append([name, shown])
    return ["Field of the state", "Value"], rows


def _front(run: Run, described: dict[str, Any]) -> Table:
    aims = run.job["objectives"]
    points = {
        f"{'Least' if aims[name] == 'min' else 'Most'} {name}": own
        for name, own in described["ends"].items()
    } | {"Balanced": described["balanced"]}
    names = dict.fromkeys([*map(run.output_heading, aims), *run.point_headings, *run.front])
    rows = [own["row"] for own in points.values()]
    table = [[name, *map(_text, run.front[name][rows].tolist())] for name in names]
    return ["", *points], [["Row of the front", *map(str, rows)], *table]


def tables(run: Run) -> Iterator[Table]:
    has_front = bool(run.front and run.summary.get("front"))
    intervals = run.summary.get("intervals")
    if has_front:
        yield _front(run, run.summary["front"])
    elif own := _intervals(intervals) if intervals else _parameters(run):
        yield own
    if run.state and not has_front and (not own or "dsml" in run.job):
        yield _state(run)
    constrained = run.job.get("constraints", {})
    if constrained:
        yield _constraints(run)
    figures = {**run.summary.get("outputs", {}), **(run.summary.get("metrics") or {})}
    rows = [[name, _text(value)] for name, value in figures.items() if name not in constrained]
    if rows and not has_front:
        yield ["Output", "Value"], rows
