"""A run's answer as tables of text: each parameter, with its uncertainty where that is known."""

import math
from collections.abc import Iterator
from typing import Any

from dsml.report.groups import setting_text
from dsml.report.style import number
from dsml.run import Run

Table = tuple[list[str], list[list[str]]]

MOST_VALUES = 8


def _text(value: Any, digits: int = 6) -> str:
    if value is None:
        return "–"
    return number(value, digits) if isinstance(value, float) else setting_text(value)


def _digits(value: float | None, spread: float | None) -> int:
    """Enough to show a tenth of the spread."""
    if not value or not spread:
        return 6
    return min(max(int(math.log10(abs(value)) // 1 - math.log10(spread) // 1) + 2, 2), 15)


def _intervals(intervals: dict[str, Any]) -> Table:
    rows = []
    for name, own in intervals.items():
        median, lower, upper, mean = (
            _text(own[key], _digits(own[key], own["deviation"]))
            for key in ("median", "lower", "upper", "mean")
        )
        rows.append([name, median, f"{lower} to {upper}", mean, _text(own["deviation"], 2)])
    return ["Parameter", "Median", "95% interval", "Mean", "Deviation"], rows


def _parameters(run: Run) -> Table | None:
    values, errors = run.summary.get("parameters"), run.summary.get("standard_errors")
    if not values and "cns" in run.job and not run.job.get("parameters"):
        field = run.settings["cns.field"]
        point = run.state[field].ravel().tolist()
        values = {f"{field}[{index}]": value for index, value in enumerate(point)}
    if not values:
        return None
    if not errors:
        return ["Parameter", "Value"], [[name, _text(value)] for name, value in values.items()]
    pairs = zip(
        values.items(), errors.values() if isinstance(errors, dict) else errors, strict=True
    )
    return ["Parameter", "Value", "Standard error"], [
        [name, _text(value, _digits(value, error) + 1), _text(error, 3)]
        for (name, value), error in pairs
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
    if run.front and run.summary.get("front"):
        yield _front(run, run.summary["front"])
        return
    intervals = run.summary.get("intervals")
    own = _intervals(intervals) if intervals else _parameters(run)
    if own:
        yield own
    if run.state and (not own or "dsml" in run.job):
        yield _state(run)
    if figures := {**run.summary.get("outputs", {}), **(run.summary.get("metrics") or {})}:
        yield ["Output", "Value"], [[name, _text(value)] for name, value in figures.items()]
