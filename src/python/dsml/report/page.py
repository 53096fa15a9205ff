"""The HTML page. It holds no script and refers to nothing outside itself."""

import base64
import html
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import dsml
from dsml.report import answer, findings
from dsml.report.chart import Chart
from dsml.report.groups import EVIDENCE, EVIDENCE_ERROR, Comparison, Group, result, setting_text
from dsml.report.outcome import Finding
from dsml.report.style import number, printable

MOST_ROWS = 200
MOST_VALUES = 8
SOURCES = ("name", "library", "python", "command", "gymnasium", "function")
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Markup(str):
    """Text that is HTML already. Any other text is escaped on its way into an element."""


def _escaped(text: str) -> str:
    if isinstance(text, Markup):
        return text
    return html.escape("\n".join(map(printable, text.split("\n"))))


def _tag(name: str, *children: str, **attributes: str) -> Markup:
    pairs = "".join(f' {key.rstrip("_")}="{_escaped(value)}"' for key, value in attributes.items())
    closing = "" if name in ("img", "meta") else f"</{name}>"
    return Markup(f"<{name}{pairs}>{''.join(map(_escaped, children))}{closing}")


def _table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> Markup:
    lines = [_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows[:MOST_ROWS]]
    if len(rows) > MOST_ROWS:
        lines.append(_tag("tr", _tag("td", f"and {len(rows) - MOST_ROWS:,} more")))
    return _tag("table", _tag("tr", *(_tag("th", cell) for cell in heading)), *lines)


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{number(seconds / length, 3)} {unit}"
    if seconds < 1:
        return f"{number(1000 * seconds, 3)} ms"
    return f"{number(seconds, 3)} s" if math.isfinite(seconds) else "–"


def _count(value: float) -> str:
    return f"{value:,.0f}" if value < 1e6 else number(value, 3)


def _score(run: dsml.Run) -> str:
    score, error = result(run, run.score_name), result(run, "standard_error")
    if not error > 0 or not math.isfinite(score + error):
        return number(score, 6)
    return f"{number(score, min(answer.digits_for(score, error), 6))} ± {number(error, 2)}"


def _state(run: dsml.Run) -> str:
    reason = run.status.get("stop_reason")
    state = str(run.status.get("state", "checkpoint"))
    return f"{state} ({reason})".replace("_", " ") if reason else state


def _effort(run: dsml.Run) -> list[str]:
    counts = [_count(result(run, key)) for key in ("generations", "cost")]
    return [*counts, _duration(result(run, "seconds"))]


def _subtitle(comparison: Comparison) -> str:
    systems = dict.fromkeys(
        setting_text(run.settings[key])
        for run in comparison.runs
        for key in (f"system.{word}" for word in SOURCES)
        if key in run.settings
    )
    algorithms = [
        name
        for name in ("DSML", "CNS", "inference", "posterior")
        if any(name.lower() in r.job for r in comparison.runs)
    ]
    states = Counter(str(run.status.get("state", "saved")) for run in comparison.runs)
    parts = [", ".join(list(systems)[:MOST_VALUES]), ", ".join(algorithms)]
    if len(comparison.runs) > 1:
        parts.append("runs: " + ", ".join(f"{count} {state}" for state, count in states.items()))
    return " · ".join(filter(None, parts))


def _evidence(value: float, error: float) -> str:
    return f"{number(round(value, 2), 9)} ± {number(error, 1)}"


def _tiles(run: dsml.Run) -> Markup:
    names = [run.score_name.capitalize(), "Generations", "Cost", "Training time", "State"]
    values = [_score(run), *_effort(run), _state(run)]
    if run.samples:
        names[:2] = "Log evidence", "Effective samples"
        values[0] = _evidence(result(run, EVIDENCE), result(run, EVIDENCE_ERROR))
        values[1] = _count(float(run.posterior["effective_samples"]))
        if "precision" in run.posterior:
            names[1] = "Precision, by a model of the loss"
            values[1] = f"{number(float(run.posterior['precision']), 2)} deviations"
        if not math.isfinite(run.posterior["log_evidence"]):
            del names[0], values[0]
    if run.front:
        names[0], values[0] = "Points on the front", _count(len(next(iter(run.front.values()))))
    pairs = zip(names, values, strict=True)
    tiles = (_tag("div", _tag("dt", name), _tag("dd", value)) for name, value in pairs)
    return _tag("dl", *tiles, class_="tiles")


def _named(group: Group) -> Markup:
    colour = f"background: {group.colour or 'none'}"
    return _tag("span", _tag("span", class_="swatch", style=colour), group.label)


def _score_heading(comparison: Comparison) -> str:
    return " or ".join(sorted({run.score_name for run in comparison.runs}))


def _ranking(comparison: Comparison) -> Markup:
    rows = []
    for group in sorted(comparison.groups, key=Group.rank):
        low, median, high = group.quartiles(group.merit)
        spread = f"{number(low)} to {number(high)}" if len(group.runs) > 1 else "–"
        cost, seconds = group.quartiles("cost")[1], group.quartiles("seconds")[1]
        figures = [number(median), spread, _count(cost), _duration(seconds)]
        if group.merit == EVIDENCE:
            figures[0] = _evidence(median, group.quartiles(EVIDENCE_ERROR)[1])
        rows.append([_named(group), str(len(group.runs)), *figures])
    merits = sorted({group.merit for group in comparison.groups})
    score = f"Median {' or '.join(merits)}"
    heading = ["Setting, best first", "Runs", score, "Quartiles", "Median cost", "Median time"]
    caveat = "Evidences compare models only where their residuals have the same data and weights."
    notes = [_tag("p", caveat)] if EVIDENCE in merits else []
    return _tag("div", _table(heading, rows), *notes, class_="scroll")


def _findings(found: list[Finding], checked: list[str]) -> Iterable[Markup]:
    for finding in found:
        yield _tag(
            "div",
            _tag("p", _tag("strong", f"{finding.headline}."), " ", finding.detail),
            _tag("p", finding.whose(), class_="who"),
            class_="finding problem" if finding.is_problem else "finding note",
        )
    if checked:
        has_problems = any(finding.is_problem for finding in found)
        lead = "These checks passed." if has_problems else "No problem was found by these checks."
        items = _tag("ul", *(_tag("li", line) for line in checked))
        yield _tag("div", _tag("p", _tag("strong", lead)), items, class_="finding")


def _figure(chart: Chart) -> Markup:
    source = Markup("data:image/svg+xml;base64," + base64.b64encode(chart.svg()).decode())
    picture = _tag("img", src=source, alt=chart.title)
    caption = _tag("figcaption", chart.caption)
    look = "wide" if chart.is_wide else ""
    return _tag("figure", _tag("h3", chart.title), picture, caption, id=chart.name, class_=look)


def _figures(comparison: Comparison, charts: list[Chart]) -> Iterable[Markup]:
    legend: list[str] = list(map(_named, comparison.drawn)) if len(comparison.groups) > 1 else []
    if len(comparison.groups) > len(comparison.drawn):
        legend.append(f"(the best {len(comparison.drawn)} of {len(comparison.groups):,})")
    if charts:
        grid = _tag("div", *map(_figure, charts), class_="charts")
        yield _tag("section", _tag("div", *legend, class_="legend"), grid)


def _details(comparison: Comparison) -> Iterable[Markup]:
    runs = comparison.runs
    if len(runs) > 1:
        heading = ["Run", _score_heading(comparison).capitalize(), "Generations", "Cost", "Time"]
        rows = [[comparison.name_of(run), _score(run), *_effort(run), _state(run)] for run in runs]
        yield _tag("details", _tag("summary", "Every run"), _table([*heading, "State"], rows))
    for group in comparison.drawn:
        first = group.runs[0]
        title = _tag("summary", f"The job of {comparison.name_of(first)}")
        yield _tag("details", title, _tag("pre", first.job_text))


def _answer(comparison: Comparison, found: list[Finding]) -> Iterable[Markup]:
    if problems := sum(each.is_problem and not each.is_about_speed for each in found):
        count = "is a reason" if problems == 1 else f"are {problems} reasons"
        yield _tag("p", f"There {count} for doubt, under the next heading.", class_="doubt")
    if len(comparison.runs) == 1:
        yield _tiles(comparison.runs[0])
        tables = (_table(heading, rows) for heading, rows in answer.tables(comparison.runs[0]))
        yield _tag("div", *(_tag("div", each, class_="scroll") for each in tables), class_="answer")
    elif comparison.groups:
        yield _ranking(comparison)


def render(
    comparison: Comparison, found: list[Finding], of_answer: list[Chart], of_course: list[Chart]
) -> str:
    body = [_tag("header", _tag("h1", comparison.title), _tag("p", _subtitle(comparison)))]
    body += [_tag("h2", "What is the answer?"), *_answer(comparison, found)]
    body += _figures(comparison, of_answer)
    body += [_tag("h2", "Can it be trusted?"), *_findings(found, findings.checked(comparison))]
    if of_course:
        body += [_tag("h2", "How did it get there?"), *_figures(comparison, of_course)]
    if comparison.groups:
        body += [_tag("h2", "Details"), *_details(comparison)]
    body.append(_tag("footer", f"Written by dsml-report {dsml.__version__}"))
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", content=POLICY, **{"http-equiv": "Content-Security-Policy"}),
        Markup('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        _tag("title", f"{comparison.title} · dsml report"),
        _tag("style", Markup(Path(__file__).with_name("page.css").read_text(encoding="utf-8"))),
    )
    page = _tag("html", head, _tag("body", *(Markup(f"{part}\n") for part in body)), lang="en")
    return f"<!DOCTYPE html>\n{page}\n"
