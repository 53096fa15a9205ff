"""Fits: residuals from each kind of model, their standard errors, and NIST's certified values."""

import sys

import numpy as np
import pytest
from harness import PLUGINS, ROOT

BENCHMARKS = ROOT / "tools" / "benchmarks"
sys.path.insert(0, str(BENCHMARKS))
from models.nist import CURVES, Regression  # noqa: E402

SEEN = [1.1, 2.9, 5.2, 6.8, 9.1]
LINE = f"def residuals(a, b):\n    return a + b * np.arange(5) - {SEEN}\n"
VECTORISED = f"""
vectorized = True
def residuals(a, b):
    return a[:, None] + b[:, None] * np.arange(5) - {SEEN}
"""
PRINTED = (
    f'echo solver: 3 steps; echo residuals:; awk -v a=$1 -v b=$2 \'BEGIN {{ split("{SEEN}", y, '
    '/[][, ]+/); for (t = 0; t < 5; t++) printf "%s\\r\\n", a + b * t - y[t + 2] }\''
)
NAMED = "[parameters]\na.start = 0\nb.start = 1\n"
ONCE = "[cns]\nrestarts = 0\n"


def assert_is_the_least_squares_line(run, digits=1e-6):
    (slope, intercept), covariance = np.polyfit(range(5), SEEN, 1, cov=True)
    summary = run.summary
    assert summary["parameters"] == pytest.approx({"a": intercept, "b": slope}, rel=digits)
    errors = dict(zip("ba", np.sqrt(np.diag(covariance)), strict=True))
    assert summary["standard_errors"] == pytest.approx(errors, rel=10 * digits)
    assert summary["warnings"] == []


@pytest.mark.parametrize("source", [LINE, VECTORISED], ids=["plain", "vectorised"])
@pytest.mark.parametrize("keys", ["", 'order = "arrival"'])
def test_a_line_from_python(model_run, source, keys):
    run = model_run(source, NAMED + ONCE + keys)
    said = run.train().stdout
    assert_is_the_least_squares_line(run)
    assert run.summary["stop_reason"] == "converged" and run.summary["cost"] < (200 if keys else 30)
    assert f"+- {run.summary['standard_errors']['b']:.4g}" in said


def test_a_line_from_a_plug_in_on_three_ranks(new_run):
    job = f'[system]\nlibrary = "{PLUGINS}/line_fit.so"\n{NAMED}{ONCE}'
    alone, shared = new_run(job), new_run(job)
    alone.train()
    shared.train("run.share=always", ranks=3)
    assert_is_the_least_squares_line(alone)
    assert alone.bits() == shared.bits()


def test_a_line_from_a_command_that_prints_six_digits(script_run):
    run = script_run(PRINTED, ["{a}", "{b}"], f"residuals = 5\n{NAMED}{ONCE}[stop]\ncost = 200")
    run.train()
    assert_is_the_least_squares_line(run, digits=2e-3)


def test_a_command_that_prints_too_few_has_no_score(script_run):
    rest = f"residuals = 6\nretries = 0\n{NAMED}[cns]\n[stop]\ngenerations = 2"
    said = script_run(PRINTED, ["{a}", "{b}"], rest).train(status=1).stderr
    assert '5 numbers follow its last word, "residuals:", and system.residuals is 6' in said


def test_fewer_residuals_do_not_win(model_run):
    run = model_run("def residuals(a, b):\n    return [a - 3, b, 1][: 3 - (a > 1)]", NAMED + ONCE)
    assert "residuals" in run.train(status=1).stderr


def test_what_the_data_leave_open_gets_a_warning(model_run):
    run = model_run(f"def residuals(a, b):\n    return a + b - np.array({SEEN})", NAMED + ONCE)
    run.train("stop.cost=300")
    assert sum(run.summary["parameters"].values()) == pytest.approx(np.mean(SEEN))
    assert "the data does not determine a, b" in run.summary["warnings"][0]


def test_an_answer_on_a_bound_gets_a_warning(model_run):
    run = model_run(LINE, f"{NAMED}b.upper = 1.5\n{ONCE}")
    run.train()
    assert run.summary["parameters"] == pytest.approx({"a": np.mean(SEEN) - 3, "b": 1.5})
    assert "on a bound of b" in run.summary["warnings"][0]


@pytest.mark.parametrize("kind", ["residuals", "loss"])
def test_sizes_a_million_apart_need_no_sigma(model_run, kind):
    misfit = "a * np.exp(-b * t) - 2.4e5 * np.exp(-3e-4 * t)"
    value = misfit if kind == "residuals" else f"np.sum(({misfit}) ** 2)"
    source = f"t = np.linspace(0, 8000, 20)\ndef {kind}(a, b):\n    return {value}"
    run = model_run(
        source, "[parameters]\na.start = 1e5\nb.start = 1e-4\n[cns]\n[stop]\ncost = 300"
    )
    run.train()
    assert run.summary["parameters"] == pytest.approx({"a": 2.4e5, "b": 3e-4}, rel=1e-6)


@pytest.mark.parametrize("name", list(CURVES)[::3])
def test_nists_certified_values(new_run, name):
    problem = Regression(name)
    start = problem.starts[1]
    system = f'python = "{BENCHMARKS}/models/nist.py"\ndimension = {len(start)}\ndataset = "{name}"'
    run = new_run(f"[system]\n{system}\n{ONCE}mean = {start.tolist()}\n[stop]\ncost = 3000")
    run.train()
    assert run.summary["loss"] == pytest.approx(problem.least, rel=1e-6, abs=1e-22)
    assert run.summary["standard_errors"] == pytest.approx(problem.errors, rel=5e-3)


def test_a_vectorised_model_may_mask_an_observation(model_run):
    seen = f"np.ma.masked_invalid({SEEN} + [np.nan])"
    run = model_run(VECTORISED.replace(str(SEEN), seen).replace("(5)", "(6)"), NAMED + ONCE)
    run.train()
    assert_is_the_least_squares_line(run)
