"""[constraints] on a model's outputs."""

import numpy as np
import pytest
from harness import ROOT

import dsml

# The nearest point to (2, 1) in the unit disc is (2, 1) / sqrt(5).
DISC = """
def loss(a, b):
    return {"loss": (a - 2) ** 2 + (b - 1) ** 2, "radius": np.hypot(a, b)}
"""
NOISY_DISC = """
def loss(a, b, rng):
    own = np.random.default_rng([rng.integers(2**63), hash((a, b)) % 2**63]).normal(0, 0.02, 2)
    return {"loss": (a - 2) ** 2 + (b - 1) ** 2 + own[0], "radius": np.hypot(a, b) + own[1]}
"""
NEAREST = {"a": 2 / 5**0.5, "b": 1 / 5**0.5}


def job(limits="radius = { upper = 1 }", keys="", cost=100):
    named = "a = { start = -3, spread = 1 }\nb = { start = 3, spread = 1 }"
    return f"[parameters]\n{named}\n[constraints]\n{limits}\n[cns]\n{keys}\n[stop]\ncost = {cost}\n"


@pytest.mark.parametrize(
    "keys, cost",
    [("", 100), ("descent = false", 2000), ('order = "arrival"', 1000)],
    ids=["descent", "sampling", "arrival"],
)
def test_the_answer_lies_on_the_constraint_and_meets_it(model_run, keys, cost):
    run = model_run(DISC, job(keys=keys, cost=cost))
    run.train()
    assert run.summary["parameters"] == pytest.approx(NEAREST, abs=1e-3)
    assert run.summary["loss"] == pytest.approx((5**0.5 - 1) ** 2, abs=1e-6)
    assert run.summary["feasible"] and run.summary["outputs"]["radius"] <= 1


@pytest.mark.parametrize("limits, radius", [("lower = 3", 3), ("lower = 4, upper = 4", 4)])
def test_a_lower_limit_and_an_equality(model_run, limits, radius):
    run = model_run(DISC, job(f"radius = {{ {limits} }}", cost=300))
    run.train()
    assert run.summary["loss"] == pytest.approx((radius - 5**0.5) ** 2, abs=1e-4)


def test_a_target_is_not_met_outside(model_run):
    run = model_run(DISC, job(cost=200) + "target = 1")
    run.train()
    assert min(dsml.load(run.folder).evaluations["loss"]) < 1
    assert run.summary["stop_reason"] == "cost"


def test_where_no_point_will_do_the_run_fails_and_shows_the_nearest(model_run):
    run = model_run(DISC.replace("np.hypot(a, b)", "2 + a * a + b * b"), job(cost=600))
    said = run.train(status=1).stderr
    assert "no point was found that meets the constraints" in said and "must be at most 1" in said
    assert run.summary["stop_reason"] == "infeasible" and not run.summary["feasible"]
    assert run.summary["outputs"]["radius"] == pytest.approx(2, abs=1e-3)
    run.train(status=1)


def test_under_noise_the_answer_keeps_inside(model_run):
    # One seed in seven ends far inside, and a few end outside and fail. Rounding decides which.
    answers = []
    for seed in range(1, 6):
        run = model_run(NOISY_DISC, job(cost=1500))
        if run.train(f"seed={seed}", status=None).returncode:
            assert run.summary["stop_reason"] == "infeasible"
        else:
            answers.append(list(run.summary["parameters"].values()))
    assert len(answers) >= 3
    a, b = np.transpose(answers)
    assert 0.9 < np.median(np.hypot(a, b)) <= 1 and np.hypot(a, b).max() < 1.02
    assert np.median(a / b) == pytest.approx(2, rel=0.3)


def test_a_commands_outputs(script_run):
    script = (
        'awk -v a=$1 -v b=$2 \'BEGIN { printf "loss %.15g\\nradius %.15g\\n", '
        "(a - 2)^2 + (b - 1)^2, sqrt(a^2 + b^2) }'"
    )
    run = script_run(script, ["{a}", "{b}"], f'score_label = "loss"\noutputs = ["radius"]\n{job()}')
    run.train()
    assert run.summary["parameters"] == pytest.approx(NEAREST, abs=1e-3)


def test_an_earlier_evaluation_outside_is_not_the_answer(model_run, tmp_path):
    (tmp_path / "old.csv").write_text("a,b,loss,radius\n2,1,0,2.236\n0,0,5,0\n")
    run = model_run(DISC, job() + '[start]\nevaluations = "old.csv"')
    run.train()
    assert run.summary["parameters"] == pytest.approx(NEAREST, abs=1e-3)


@pytest.mark.parametrize(
    "limits, message",
    [
        ("Radius = { upper = 1 }", "gives no number"),
        ("radius = 1", "must be a table"),
        ("radius = {}", "needs a finite lower or upper"),
        ("radius = { lower = 2, upper = 1 }", "must leave lower below upper"),
        ("radius = { uper = 1 }", "upper"),
    ],
)
def test_a_bad_constraint_is_named_with_its_line(model_run, limits, message):
    said = model_run(DISC, job(limits)).train(status=2).stderr
    assert "job0.toml:7" in said and message in said


def test_the_spring(new_run):
    run = new_run(
        f'[system]\npython = "{ROOT}/tools/benchmarks/models/designs.py"\ndimension = 3\n'
        'problem = "spring"\n[cns]\nlower = [0.05, 0.25, 2]\nupper = [2, 1.3, 15]\n[constraints]\n'
        + "".join(f"g{i}.upper = 0\n" for i in range(4))
        + "[stop]\ncost = 500"
    )
    run.train()
    assert run.summary["loss"] == pytest.approx(0.0126652328, abs=1e-7)
