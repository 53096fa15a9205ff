"""Which parameters mattered, from evaluations that a search chose for another purpose.

    keep the evaluations that lie apart, since most crowd round the answer
    for each quarter of them:
        fit a Gaussian process, with a length for each parameter, to the other three
        predict that quarter
        for each parameter: give each evaluation another's value of it, and take the mean
            square of the change in the prediction (Jansen's estimate of Sobol's total effect)
    say nothing unless the predictions were good

The limits are our own.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from dsml.report import marginals
from dsml.report.chart import Chart
from dsml.report.population import OWN_COLUMNS
from dsml.report.style import COLOURS, INK, literal
from dsml.run import Array, Columns, Run

MOST_PARAMETERS = 48
MOST_BARS = 20
MOST_CANDIDATES = 5000
APART = 0.02  # of the range that was tried
PARTS = 4
STEPS = 30
LEAST_EXPLAINED = 0.6
LEAST_OF_RANKS = 0.75
WELL_EXPLAINED = 0.9
LEAST_INDEPENDENCE = 0.05  # the least eigenvalue of the parameters' correlations


class Effects(NamedTuple):
    shares: Array  # a row for each part that was held back, and a column for each parameter
    explained: float  # the share of the variance of the scores that were held back
    is_of_ranks: bool = False


class Design(NamedTuple):
    features: Array  # a row for each evaluation; NaN where a parameter is inactive
    owners: Array  # the parameter of each column


def _features(values: Array, kind: str, period: float) -> Array:
    """Columns in which the furthest two values are about 1 apart."""
    if values.dtype.kind not in "fi" or kind == "categorical":
        texts = np.array([repr(each) for each in values.tolist()])
        choices = np.setdiff1d(texts, ["None", "nan"])
        return np.where(np.isin(texts, choices)[:, None], (texts[:, None] == choices) / 2, np.nan)
    if kind == "periodic":
        angles = 2 * np.pi * values / period
        return np.column_stack([np.cos(angles), np.sin(angles)]) / 2
    places = np.log(values) if "log" in kind else values.astype(float)
    places = places - np.nanmin(places)
    return np.asarray(places[:, None] / np.nanmax(places))


def _filled(features: Array) -> Array:
    return np.asarray(np.nan_to_num(features - np.nanmean(features, axis=0)))


def _apart(points: Array, most: int) -> Array:
    """Rows, each the furthest from those before it."""
    rows, gaps = [0], np.full(len(points), np.inf)
    while len(rows) < most:
        gaps = np.minimum(gaps, ((points - points[rows[-1]]) ** 2).sum(axis=1))
        if gaps.max() < APART**2:
            break
        rows.append(int(gaps.argmax()))
    return np.array(rows)


def _kernel(first: Array, second: Array) -> Array:
    squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    return np.asarray(np.exp(-squares / 2))


def _fitted(points: Array, owners: Array, scores: Array) -> Callable[[Array], Array]:
    """Climbs the marginal likelihood (Rasmussen and Williams, equation 5.9) by Rprop, in the
    logarithms of each 1 / length² and of the noise's share."""
    count, middle = owners.max() + 1, scores.mean()
    logs = np.append(np.full(count, np.log(4 / count)), -4.0)
    strides, before = np.full(count + 1, 0.5), np.zeros(count + 1)
    for _ in range(STEPS):
        units, noise = np.exp(logs[owners] / 2), np.exp(logs[-1])
        scaled = points * units
        kernel = _kernel(scaled, scaled)
        inverse = np.linalg.inv(kernel + noise * np.eye(len(points)))
        weights = inverse @ (scores - middle)
        pull = np.outer(weights, weights) * len(points) / (weights @ (scores - middle)) - inverse
        slopes = (scaled * (pull * kernel @ scaled)).sum(axis=0)
        slopes -= (pull * kernel).sum(axis=1) @ scaled**2
        signs = np.sign(np.append(np.bincount(owners, slopes), np.trace(pull)))
        strides = np.minimum(strides * np.where(signs * before < 0, 0.5, 1.2), 1)
        logs, before = np.clip(logs + strides * signs, -14, 5), signs
    return lambda others: middle + _kernel(others * units, scaled) @ weights


def _effects(design: Design, scores: Array) -> Effects:
    points, owners = _filled(design.features), design.owners
    stream, parts = np.random.default_rng(1), np.arange(len(scores)) % PARTS
    predicted, shares = np.empty(len(scores)), np.zeros((PARTS, owners.max() + 1))
    for part, own in enumerate(shares):
        predict = _fitted(points[parts != part], owners, scores[parts != part])
        usual = predict(points)
        predicted[parts == part] = usual[parts == part]
        for parameter in range(len(own)):
            columns = np.flatnonzero(owners == parameter)
            active = np.flatnonzero(~np.isnan(design.features[:, columns[0]]))
            rows = np.tile(active, -(-400 // len(points)))
            changed = points[rows]
            changed[:, columns] = points[np.ix_(stream.permutation(rows), columns)]
            own[parameter] = ((predict(changed) - usual[rows]) ** 2).sum()
    explained = 1 - np.mean((predicted - scores) ** 2) / scores.var()
    return Effects(shares / shares.sum(axis=1, keepdims=True), float(explained))


def _is_confounded(design: Design) -> bool:
    """Along one descent all parameters move together, and any might take the credit."""
    alone = np.bincount(design.owners)[design.owners] == 1
    points = _filled(design.features)[:, alone]
    if points.shape[1] < 2:
        return False
    least = np.linalg.eigvalsh(np.nan_to_num(np.corrcoef(points.T)))[0]
    return bool(least < LEAST_INDEPENDENCE)


def effects(design: Design, scores: Array) -> Effects | None:
    count = design.owners.max() + 1
    rows = _apart(_filled(design.features), min(max(120, 8 * count), 300))
    design, scores = Design(design.features[rows], design.owners), scores[rows]
    if len(rows) < 8 + 2 * count or not np.ptp(scores) or _is_confounded(design):
        return None
    found = _effects(design, np.asarray(scores / abs(scores).max()))
    if not found.explained >= WELL_EXPLAINED:  # a few huge scores may be all that it saw
        ordered = np.sort(scores)
        # On a plateau the order would be that of round-off.
        ranks = np.searchsorted(ordered, scores + 1e-6 * (ordered[-3] - ordered[2]), "right")
        of_ranks = _effects(design, ranks.astype(float))._replace(is_of_ranks=True)
        if of_ranks.explained >= LEAST_OF_RANKS and not found.explained > of_ranks.explained - 0.05:
            return of_ranks
    return found if found.explained >= LEAST_EXPLAINED else None


def _varies(values: Array) -> bool:
    return len({each for each in values.tolist() if each is not None and each == each}) > 1


def _trials(run: Run) -> tuple[Columns, dict[str, dict[str, Any]]]:
    """A table of trials, and the keys of each parameter in it."""
    if "cns" in run.job and len(run.point_headings) <= 10 * MOST_PARAMETERS:
        return run.evaluations, marginals.tables_of(run)
    if not (lines := run.population):
        return {}, {}
    # Later lines owe their scores to their ancestors' values too.
    is_first = (lines["parent"] < 0) & (lines["steps"] == lines["steps"][0])
    is_first &= lines["cost"][0] <= run.history["cost"][0]
    tables = dict(zip(list(lines)[OWN_COLUMNS:], run.job["parameters"].values(), strict=True))
    return {name: own[is_first] for name, own in lines.items()}, tables


@functools.lru_cache(maxsize=1)
def of_run(run: Run) -> tuple[list[str], dict[str, Effects | None]]:
    """The parameters, and their effects on each score. Empty where there is nothing to compare."""
    tried, tables = _trials(run)
    aims = list(map(run.output_heading, run.job.get("objectives", ()))) or [run.score_name]
    if not tried.keys() >= {*aims, *tables}:
        return [], {}
    is_scored = np.all([np.isfinite(tried[aim]) for aim in aims], axis=0)
    rows = np.flatnonzero(is_scored & (tried["status"] == "ok") if "cns" in run.job else is_scored)
    later = rows[MOST_CANDIDATES // 2 :]  # the first are the most spread out
    rows = np.append(rows[: MOST_CANDIDATES // 2], later[:: 1 + 2 * len(later) // MOST_CANDIDATES])
    values = {name: tried[name][rows] for name in tables if _varies(tried[name][rows])}
    if not 2 <= len(values) <= MOST_PARAMETERS:
        return [], {}
    blocks = []
    for name, own in values.items():
        table = tables[name]
        period = table.get("upper", 0) - table.get("lower", 0)
        blocks.append(_features(own, table.get("kind", ""), period))
    owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    design = Design(np.hstack(blocks), owners)
    with np.errstate(all="ignore"):
        return list(values), {aim: effects(design, tried[aim][rows]) for aim in aims}


def charts(run: Run) -> Iterator[Chart]:
    names, found = of_run(run)
    known = {aim: each for aim, each in found.items() if each}
    if not known:
        return
    caption = (
        "Each one's share in the changes over the values that were tried, alone or with others. "
        "It comes from a model of the evaluations, and a line spans four fits of that."
    )
    chart = Chart("importance", "Which parameters mattered", caption, "", "")
    order = np.argsort(-sum(each.shares.mean(axis=0) for each in known.values()), kind="stable")
    order, places = order[:MOST_BARS], range(min(len(order), MOST_BARS))
    size = (5.8 if len(known) < 3 else 11.6, max(0.22 * len(order) + 0.7, 2))
    for axes, (aim, each) in zip(chart.divide(1, len(known), size)[0], known.items(), strict=True):
        shares = 100 * each.shares[:, order]
        axes.barh(places, shares.mean(axis=0), 0.6, color=COLOURS[0])
        axes.hlines(places, shares.min(axis=0), shares.max(axis=0), color=INK, linewidth=1)
        for place, own in zip(places, shares.T, strict=True):
            axes.text(own.max() + 2, place, f"{own.mean():.0f}%", va="center")
        axes.set_yticks(places, [literal(names[index], 24) for index in order])
        axes.tick_params(labelleft=aim == next(iter(known)))
        subject = f"for the order of {aim}" if each.is_of_ranks else f"for {aim}"
        axes.set(xlim=(0, 125), xticks=[], ylim=(len(order) - 0.5, -0.5))
        axes.set_xlabel(literal(subject, 36), loc="left")
        axes.spines["bottom"].set_visible(False)
        axes.grid(False)
    least = min(each.explained for each in known.values())
    chart.caption += f" It explains {int(100 * least)}% of the variance in those held back."
    if run.population:
        chart.caption += f" They are the first lines, after {run.population['steps'][0]:,} steps."
    if len(names) > MOST_BARS:
        chart.caption += f" These are the first {MOST_BARS} of {len(names)}."
    if unknown := [aim for aim in found if aim not in known]:
        chart.caption += f" The evaluations cannot tell for {', '.join(unknown)}."
    yield chart
