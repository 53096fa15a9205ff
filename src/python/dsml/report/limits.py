"""Where the answer and the evaluations stand towards the job's bounds and constraints."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dsml.evaluations import typed
from dsml.report import marginals
from dsml.report.outcome import Finding, Outcome, Passed, listed
from dsml.report.style import number
from dsml.run import Array, Columns, Run

# Our own. What is this part of the tried range from a limit is never close to it.
NEAR = 0.03
ROUND_OFF = 1e-6
SAME_DIGITS = 1e-3
MOST_PARAMETERS = 20_000  # about a second
SHARE_OF_FRONT = 0.2  # its ends lie on bounds in almost any problem


class Contact(NamedTuple):
    side: str
    limit: float
    is_exact: bool

    def text(self, noun: str) -> str:
        return f"{'on' if self.is_exact else 'close to'} its {self.side} {noun}"


def constraints_of(run: Run) -> dict[str, dict[str, float]]:
    """By each output's heading."""
    return {run.output_heading(name): own for name, own in run.job.get("constraints", {}).items()}


def is_within(values: Any, table: dict[str, float]) -> Any:
    """The tolerance of an equality is about the search's own."""
    lower, upper = table.get("lower", -np.inf), table.get("upper", np.inf)
    tolerance = table.get("tolerance", 1e-6 * (abs(lower) or 1) if lower == upper else 0)
    return (values >= lower - tolerance) & (values <= upper + tolerance)


def meets_constraints(run: Run) -> Array:
    """For each evaluation."""
    meets = np.ones(len(run.evaluations["status"]), bool)
    for name, table in constraints_of(run).items():
        meets &= is_within(run.evaluations.get(name, np.nan), table)
    return meets


def range_text(table: dict[str, Any]) -> str:
    ends = {side: number(end, 10) for side, end in marginals.bounds_of(table).items()}
    if len(ends) == 2:
        return " to ".join(dict.fromkeys(ends.values()))
    words = {"lower": "at least", "upper": "at most"}
    return "".join(f"{words[side]} {end}" for side, end in ends.items())


@functools.lru_cache(maxsize=1)
def answer_of(run: Run) -> dict[str, tuple[Any, dict[str, Any]]]:
    """By each parameter's heading, its value and its keys."""
    values = list((run.summary.get("parameters") or {}).values())
    tables = run.job["parameters"] if run.schedule else marginals.tables_of(run)
    if not values and "cns" in run.job:
        values = run.state[run.settings["cns.field"]].ravel().tolist()
        for index, own in enumerate(run.job.get("parameters", {}).values()):
            values[index] = typed(np.array([values[index]]), own).tolist()[0]
    return dict(zip(tables, zip(values, tables.values(), strict=False), strict=False))


def _best_rows(run: Run) -> Array:
    scores = run.evaluations.get(run.score_name)
    if scores is None:
        return np.zeros(0, int)
    rows = np.flatnonzero(np.isfinite(scores) & meets_constraints(run))
    order = np.argsort(scores[rows] * (1 if run.score_name == "loss" else -1), kind="stable")
    return np.asarray(rows[order[: max(len(rows) // 10, 5)]])


def _can_press(table: dict[str, Any]) -> bool:
    """What is held, or has only two values, is always on a bound."""
    ends = marginals.bounds_of(table)
    width = ends.get("upper", np.inf) - ends.get("lower", -np.inf)
    is_free = width > (1 if "integer" in table.get("kind", "") else 0)
    return bool(ends) and is_free and not table.keys() & {"choices", "value"}


def _contact(value: Any, table: dict[str, Any], tried: Any, best: Array) -> Contact | None:
    """A search with noise stays some way inside a limit that holds it. So a value is also close
    to one that is within the scatter of the best evaluations."""
    ends = marginals.bounds_of(table)
    if value is None or not _can_press(table):
        return None
    place = marginals.scale_in(table)
    side = min(ends, key=lambda each: abs(place(ends[each]) - place(value)))
    distance = abs(place(ends[side]) - place(value))
    if tried is None:
        tried, best = [*ends.values(), value], best[:0]
    places = place(np.asarray(tried, float))
    known, near = (each[np.isfinite(each)] for each in (places, places[best]))
    if distance and (not len(known) or distance > NEAR * np.ptp(known)):
        return None
    # A limit of 0 has no digits of its own, and what was tried may be far larger than the answer.
    size = abs(place(ends[side])) or SAME_DIGITS * np.quantile(abs(np.append(known, 0)), 0.9)
    if distance <= ROUND_OFF * size:
        return Contact(side, ends[side], True)
    is_close = len(near) and distance <= 3 * np.median(abs(near - place(value)))
    is_close = is_close or abs(value - ends[side]) <= SAME_DIGITS * abs(ends[side])
    return Contact(side, ends[side], False) if is_close else None


@functools.lru_cache(maxsize=1)
def on_bounds(run: Run) -> dict[str, Contact]:
    if len(answer_of(run)) > MOST_PARAMETERS:
        return {}
    best = _best_rows(run)
    found = {
        name: _contact(value, table, run.evaluations.get(name), best)
        for name, (value, table) in answer_of(run).items()
    }
    return {name: contact for name, contact in found.items() if contact}


def standings(run: Run) -> dict[str, str]:
    """Of the answer, by each constrained output's name."""
    best, found = _best_rows(run), {}
    for name, table in run.job.get("constraints", {}).items():
        value = run.summary.get("outputs", {}).get(name)
        if value is None:
            continue
        contact = _contact(value, table, run.evaluations.get(run.output_heading(name)), best)
        if not run.summary.get("feasible") and not is_within(value, table):
            found[name] = "broken"
        else:
            found[name] = f"met, {contact.text('limit')}" if contact else "met"
    return found


def _along_bounds(
    columns: Columns, tables: dict[str, dict[str, Any]], weights: Array, least: float
) -> Iterator[str]:
    """Where rows with at least that share of the weight lie on a bound."""
    for name, table in tables.items():
        ends = marginals.bounds_of(table)
        if name not in columns or not _can_press(table):
            continue
        place = marginals.scale_in(table)
        places = place(columns[name].astype(float))
        reach = 1e-3 * np.ptp(np.nan_to_num(places))
        for side, end in ends.items():
            share = weights[abs(places - place(end)) <= reach].sum() / max(weights.sum(), 1)
            if share >= least:
                yield f"{name} is on its {side} bound, {number(end, 10)}, for {share:.0%}"


def bounds(run: Run) -> Iterator[Outcome]:
    remedy = "If a bound is only a guess, move it, since a better answer may lie beyond."
    if run.posterior or run.inference or len(answer_of(run)) > MOST_PARAMETERS:
        return
    if run.front:
        tables, count = marginals.tables_of(run), len(next(iter(run.front.values())))
        along = _along_bounds(run.front, tables, np.ones(count), max(SHARE_OF_FRONT, 1.5 / count))
        if texts := [f"{text} of its points" for text in along]:
            yield Finding("The front runs along a bound", f"{listed(texts)}. {remedy}", False)
        return
    if run.schedule:
        steps = np.diff(run.schedule["step"], append=run.arrays["state/lineage/steps"])
        along = _along_bounds(run.schedule, run.job["parameters"], steps, 0.5)
        if texts := [f"{text} of the steps" for text in along]:
            yield Finding("The schedule runs along a bound", f"{listed(texts)}. {remedy}", False)
            return
    texts = [
        f"{name} is {contact.text('bound')}, {number(contact.limit, 10)}"
        for name, contact in on_bounds(run).items()
    ]
    if texts and not any("lies on a bound" in each for each in run.summary.get("warnings", ())):
        yield Finding("The answer lies on a bound", f"{listed(texts)}. {remedy}", is_problem=False)
    elif not texts and any(_can_press(own) for _, own in answer_of(run).values()):
        yield Passed("The answer is clear of its bounds")


def constraints(run: Run) -> Iterator[Outcome]:
    """One that is broken is the run's own warning."""
    if run.summary.get("feasible"):
        whose = "Every point of the front" if run.front else "The answer"
        yield Passed(f"{whose} meets every constraint")
