"""What the report says of an answer: its bounds and constraints, and which parameters mattered."""

import itertools

import numpy as np
import pytest
from harness import ROOT

import dsml
from dsml.report import (
    answer,
    corner,
    findings,
    front,
    groups,
    importance,
    limits,
    parameters,
    style,
)

UNIT = {"lower": 0, "upper": 1}


@pytest.fixture
def searched(tmp_path):
    def search(f, *arguments, **options):
        dsml.minimize(f, *arguments, output=tmp_path / "run", **options)
        return dsml.load(tmp_path / "run")

    return search


def notes(run):
    return {each.headline: each.detail for each in findings.examine(groups.Comparison([run]))}


def marked(axes, marker):
    return next(line for line in axes.lines if line.get_marker() == marker).get_xydata()


def test_limits_are_shown_and_what_breaks_them_is_marked(searched):
    run = searched(
        lambda a, b, c: {"loss": a + b + (c - 0.5) ** 2, "load": b, "slack": c},
        parameters=dict.fromkeys("abc", UNIT),
        constraints={"load": {"lower": 0.4}, "slack": {"lower": 0.1, "upper": 0.9}},
        stop={"cost": 60},
    )
    own, constrained = answer.tables(run)
    assert [row[2:] for row in own[1]] == [["0 to 1", "on its lower bound"], *[["0 to 1", ""]] * 2]
    assert [row[2:] for row in constrained[1]] == [
        ["at least 0.4", "met, on its lower limit"],
        ["0.1 to 0.9", "met"],
    ]
    assert notes(run)["The answer lies on a bound"].startswith("a is on its lower bound, 0. ")
    checked = findings.checked(groups.Comparison([run]))
    assert "The answer meets every constraint." in checked
    assert not any("bounds" in line or "residuals" in line for line in checked)

    load, slack = run.evaluations["load"], run.evaluations["slack"]
    breaks = (load < 0.4) | (slack < 0.1) | (slack > 0.9)
    panels = next(parameters.constraints(run)).figure.axes
    assert breaks.any() and np.array_equal(marked(panels[0], "x")[:, 0], load[breaks])
    for axes, ends in zip(panels, [[0.4], [0.1, 0.9]], strict=True):
        assert [line.get_xdata()[0] for line in axes.lines if line.get_gid() == "limit"] == ends


def test_a_small_value_within_wide_bounds_is_not_on_one(searched):
    bounds = [(0, 1e6), (-1, 1), (2, 2)]
    run = searched(lambda x: (x[0] - 3) ** 2 + (x[1] - 2) ** 2, [10, 0, 2], bounds=bounds)
    assert limits.on_bounds(run) == {"x[1]": ("upper", 1, True)}


def test_a_front_on_a_bound_and_its_crosses(searched):
    run = searched(
        lambda a, b: {"first": a + b, "second": 1 - a + b},
        parameters=dict.fromkeys("ab", UNIT),
        objectives={"first": "min", "second": "min"},
        constraints={"first": {"lower": 0.3}},
        stop={"cost": 60},
    )
    assert "b is on its lower bound, 0, for" in notes(run)["The front runs along a bound"]
    first, axes = run.evaluations["first"], next(front.of_answer(run)).figure.axes[0]
    assert first.min() < 0.3 and np.array_equal(marked(axes, "x")[:, 0], first[first < 0.3])


def test_the_answer_of_every_released_run_is_described():
    for checkpoint in ROOT.glob("tests/formats/*/*/checkpoint.h5"):
        run = dsml.load(checkpoint.parent)
        findings.examine(groups.Comparison([run]))
        assert all(rows for _, rows in answer.tables(run)), checkpoint


def effects(points, scores):
    return importance.effects(importance.Design(points, np.arange(points.shape[1])), scores)


@pytest.mark.parametrize("seed", range(3))
def test_shares_are_sobols_total_effects(seed):
    points = np.random.default_rng(seed).uniform(size=(120, 4))
    a, b, c, _ = points.T - 0.5
    # The terms have the variances 9/12, 1/12 and 36/144, and the last counts for both b and c.
    found = effects(points, 1e9 + 3 * a + b + 6 * b * c)
    assert found.shares.mean(axis=0) == pytest.approx(np.array([9, 4, 3, 0]) / 16, abs=0.07)


@pytest.mark.parametrize("seed", range(5))
def test_noise_and_parameters_that_move_together_get_no_shares(seed):
    stream = np.random.default_rng(seed)
    assert effects(stream.uniform(size=(40, 6)), stream.normal(size=40)) is None
    path = np.linspace(0, 1, 40)[:, None] + 0.02 * stream.normal(size=(40, 3))
    assert effects(path, path[:, 0] ** 2) is None


def test_parameters_of_every_kind_are_compared(searched):
    def loss(rate, method, momentum, phase, idle):
        return np.log10(rate) ** 2 / 4 + (method == "sgd") + np.cos(phase) / 2

    kinds = {
        "rate": {"kind": "log", "lower": 1e-3, "upper": 1e3},
        "method": {"choices": ["sgd", "adam"]},
        "momentum": UNIT | {"when": {"method": "sgd"}},
        "phase": {"kind": "periodic", "lower": 0, "upper": 2 * np.pi},
        "idle": UNIT,
    }
    run = searched(loss, parameters=kinds, costly=False, stop={"cost": 150})
    names, found = importance.of_run(run)
    shares = dict(zip(names, found["loss"].shares.mean(axis=0), strict=True))
    assert min(shares["rate"], shares["method"], shares["phase"]) > 0.05
    assert shares["momentum"] + shares["idle"] < 0.01


def test_the_corner_plots_labels_keep_clear_of_each_other(model_run):
    centres = {f"a_rather_long_name_{i}": each for i, each in enumerate([123456.7, -3e-7, 1e9, 1])}
    terms = (f"(({name} - {each}) / {each * 1e-6}) ** 2" for name, each in centres.items())
    job = (f"{name} = {{ start = {c}, spread = {abs(c) * 1e-6} }}\n" for name, c in centres.items())
    trained = model_run(
        f"def loss({', '.join(centres)}):\n    return {' + '.join(terms)}",
        f"[parameters]\n{''.join(job)}[posterior]\nprecision = 0.1",
    )
    trained.train()
    with style.applied():
        chart = next(corner.charts(dsml.load(trained.folder)))
        chart.finish()
        chart.figure.draw_without_rendering()
        texts = []
        for axis in (each for axes in chart.figure.axes for each in (axes.xaxis, axes.yaxis)):
            low, high = axis.get_view_interval()
            ticks = [tick for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]
            texts += [axis.label, *(tick.label1 for tick in ticks)]
        boxes = [
            text.get_window_extent() for text in texts if text.get_visible() and text.get_text()
        ]
    assert len(boxes) > 20
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))
