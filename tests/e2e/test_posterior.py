"""[posterior], against closed forms and quadrature."""

import math
import sys

import numpy as np
import pytest
import scipy.stats
from harness import PLUGINS, ROOT

import dsml

sys.path.insert(0, str(ROOT / "tools" / "benchmarks"))
from known_posteriors import by_dsml, moment_errors, sampled  # noqa: E402

SEEN = np.array([1.1, 2.9, 5.2, 6.8, 9.1])
DESIGN = np.column_stack([np.ones(5), np.arange(5)])
LINE = f"""
def residuals(a, b):
    line = a + b * np.arange(5)
    return {{"residuals": line - {SEEN.tolist()}, "line": line, "end": line[-1]}}
"""
NORMAL = "[parameters]\na = { start = 0, spread = 3 }\nb = { start = 1, spread = 3 }\n[posterior]\n"
BOX = "[parameters]\na = { lower = -5, upper = 5 }\nb = { lower = -5, upper = 5 }\n[posterior]\n"
BANANA = "def loss(a, b):\n    return a * a + 50 * (b - a * a) ** 2"


def assert_matches(run, mean, deviation, log_evidence):
    samples = run["posterior/samples"]
    assert np.all(abs(samples.mean(axis=0) - mean) <= 0.1 * np.array(deviation))
    assert samples.std(axis=0) == pytest.approx(deviation, rel=0.1)
    assert run["posterior/log_evidence"] == pytest.approx(log_evidence, abs=0.1)
    assert run.summary["stop_reason"] == "converged"


def assert_is_the_line(run, noise):
    covariance = np.linalg.inv(DESIGN.T @ DESIGN / noise**2 + np.eye(2) / 9)
    mean = covariance @ (DESIGN.T @ SEEN / noise**2 + np.array([0, 1]) / 9)
    data = scipy.stats.multivariate_normal(
        DESIGN[:, 1], 9 * DESIGN @ DESIGN.T + noise**2 * np.eye(5)
    )
    assert_matches(run, mean, np.sqrt(np.diag(covariance)), data.logpdf(SEEN))


def warnings_of(run, *settings):
    run.train(*settings, status=None)
    return " | ".join(run.summary["warnings"])


@pytest.mark.parametrize(
    "name",
    ["Gaussian, d = 20", "banana", "against a bound", "a hidden mode, d = 10", "seven in order"],
)
def test_known_posteriors_are_right_and_cheap(name):
    results = [by_dsml(name, seed) for seed in (201, 202)]
    assert all(each.is_right and each.evaluations < 7000 for each in results)


def test_every_corner_of_three_phases_is_found():
    run = sampled(lambda x: 50 * (1 - np.cos(x)).sum(), in_box(3, 0, 2 * np.pi, precision=0.05))
    corners = np.bincount((run.posterior["samples"] > np.pi) @ [1, 2, 4]) / 4000
    assert corners == pytest.approx([1 / 8] * 8, abs=0.04)
    assert run.summary["log_evidence"] == pytest.approx(-8.617, abs=0.15)


def test_a_funnel_that_is_not_filled_fails_and_keeps_its_draws():
    result = by_dsml("eight schools, centred", 1, patience=1500)
    assert result.has_failed and np.isfinite(result.errors).all()


def in_box(dimension, lower, upper, **keys):
    box = {"lower": lower, "upper": upper}
    return {"system": {"dimension": dimension}, "posterior": box | keys}


def test_a_stand_in_loss_everywhere_fails():
    run = sampled(lambda x: 1e100, in_box(2, 0, 1, patience=1000))
    assert run.summary["stop_reason"] == "unreliable" and "a stand-in" in run.status["message"]


def linear_problem(dimension, rows):
    random = np.random.default_rng(0)
    design = random.normal(size=(rows, dimension)) + random.normal(size=(rows, 1))
    return design, design @ random.normal(size=dimension) + 0.3 * random.normal(size=rows)


@pytest.mark.parametrize("dimension, rows, most", [(2, 20, 3000), (12, 40, 5000), (80, 200, 3500)])
def test_the_noise_is_inferred_under_a_vague_prior(dimension, rows, most):
    design, seen = linear_problem(dimension, rows)

    def residuals(x):
        return design @ x - seen

    run = sampled(residuals, in_box(dimension, -1e5, 1e5))
    mean, (squares,), *_ = np.linalg.lstsq(design, seen)
    freedom, information = rows - dimension, design.T @ design
    deviation = np.sqrt(np.diag(np.linalg.inv(information)) * squares / (freedom - 2))
    assert max(moment_errors(run.posterior["samples"], mean, deviation)) < 1
    variance = scipy.stats.invgamma(freedom / 2, scale=squares / 2)
    noise = run.summary["intervals"]["noise"]
    assert [noise["lower"], noise["upper"]] == pytest.approx(
        np.sqrt(variance.interval(0.95)), rel=0.04
    )
    evidence = math.lgamma(freedom / 2) - freedom / 2 * np.log(np.pi * squares) - np.log(2)
    evidence -= np.linalg.slogdet(information)[1] / 2 + dimension * np.log(2e5)
    assert run.summary["log_evidence"] == pytest.approx(evidence, abs=0.1)
    assert run.summary["stop_reason"] == "converged" and run.summary["cost"] < most


def test_six_points_with_unknown_noise_have_a_long_tail():
    """Michaelis and Menten's curve. The moments are from a quadrature."""
    x, y = np.array([[0.02, 0.06, 0.11, 0.22, 0.56, 1.1], [76, 97, 123, 159, 191, 207]])

    def residuals(p):
        return p[0] * x / (p[1] + x) - y

    named = {"V": {"lower": 1, "upper": 1000}, "K": {"kind": "log", "lower": 1e-4, "upper": 10}}
    run = sampled(residuals, {"parameters": named})
    assert run.summary["stop_reason"] == "converged"
    assert max(moment_errors(run.posterior["samples"], [212.05, 0.06914], [27.46, 0.0917])) < 1


def test_too_few_residuals_for_their_noise_fail_at_once():
    def residuals(x):
        return x - 1

    run = sampled(residuals, in_box(2, -5, 5))
    assert "set posterior.noise" in run.status["message"] and run.summary["cost"] < 200


MANY = """
A = np.random.default_rng(0).normal(size=(90, 60))
def residuals(x):
    return A @ (x + bend * x**2) - A.sum(axis=1) / 2
"""
MANY_KEYS = "dimension = 60\n[posterior]\nmean = 0\nsigma = 1\nnoise = 0.3\nprecision = 0.08"


def test_many_parameters_go_on_after_any_budget_and_fail_if_far_from_linear(model_run):
    whole, pieces = (model_run("bend = 0.05" + MANY, MANY_KEYS) for _ in range(2))
    whole.train()
    for cost in (30, 100):
        pieces.train(f"stop.cost={cost}", status=1)
    pieces.train()
    assert np.array_equal(pieces["posterior/samples"], whole["posterior/samples"])
    root = (np.sqrt(1.1) - 1) / 0.1
    assert whole["posterior/samples"].mean() == pytest.approx(root, abs=0.005)
    bent = model_run("bend = 5" + MANY, MANY_KEYS.replace("0.3", "20"))
    assert "must be nearly linear" in bent.train(status=1).stderr


def test_a_start_from_a_fit_finds_a_needle(model_run):
    needle = "def loss(a, b):\n    return min(5e5 * ((a - 3) ** 2 + (b - 1) ** 2), 100)"
    fit = model_run(needle, "[parameters]\na.start = 3\nb.start = 1\n[cns]\n[stop]\ncost = 10")
    fit.train()
    run = model_run(needle, f'[start]\nfrom = "{fit.folder}"\n{BOX}')
    assert warnings_of(run) == ""
    assert_matches(run, [3, 1], [1e-3, 1e-3], np.log(2e-6 * np.pi / 100))


def test_a_line_with_its_intervals_predictions_and_inference_data(model_run):
    run = model_run(LINE, NORMAL + "noise = 0.2")
    said = run.train().stdout
    assert_is_the_line(run, 0.2)
    assert run.summary["warnings"] == [] and run.summary["cost"] < 2500
    loaded, slope = dsml.load(run.folder), run.summary["intervals"]["b"]
    a, b = loaded.samples.values()
    assert np.mean((slope["lower"] < b) & (b < slope["upper"])) == pytest.approx(0.95, abs=0.003)
    assert f"b = {slope['median']:.4g}, 95% interval {slope['lower']:.4g} to" in said
    assert np.array_equal(loaded.predictions["line"], a[:, None] + b[:, None] * np.arange(5))
    data = loaded.to_arviz()
    assert np.array_equal(data.posterior["b"], [b])
    assert np.array_equal(data.posterior_predictive["end"], [a + b * 4])
    assert data.posterior.attrs["log_evidence"] == run.summary["log_evidence"]
    loaded.samples, loaded.predictions = {"draw": a}, {"chain": b}  # the names of ArviZ's axes
    assert np.array_equal(loaded.to_arviz().posterior["parameters.draw"], [a])
    assert np.array_equal(loaded.to_arviz().posterior_predictive["outputs.chain"], [b])


def test_a_plug_ins_residuals(new_run):
    run = new_run(f'[system]\nlibrary = "{PLUGINS}/line_fit.so"\n{NORMAL}noise = 0.7')
    run.train()
    assert_is_the_line(run, 0.7)


def test_a_command_on_a_log_scale_with_a_held_value(script_run):
    script = "exec awk -v k=$1 -v c=$2 'BEGIN { print (log(k) - c)^2 / 0.08 }'"
    named = '[parameters]\nc = -2\nk = { kind = "log", lower = 1e-4, upper = 100 }'
    run = script_run(script, ["{k}", "{c}"], f"{named}\n[posterior]\nprecision = 0.06")
    run.train(ranks=2)
    held, k = run["posterior/samples"].T
    assert np.all(held == -2) and np.log(k).mean() == pytest.approx(-2, abs=0.04)
    assert run.summary["log_evidence"] == pytest.approx(np.log(0.2 * 2.5066 / 13.8155), abs=0.1)


def test_integers_a_reward_a_cut_prior_and_feasible(model_run):
    source = "def reward(n, a):\n    return -abs(n - 1) - a\ndef feasible(n, a):\n    return n != 2"
    named = (
        'n = { kind = "integer", lower = 0, upper = 3 }\na = { start = 0, spread = 1, lower = 0 }'
    )
    run = model_run(source, f"[parameters]\n{named}\n[posterior]")
    run.train()
    masses, a = np.exp([-1, 0, -np.inf, -2]), scipy.stats.truncnorm(1, np.inf, loc=-1)
    n = scipy.stats.rv_discrete(values=(range(4), masses / masses.sum()))
    evidence = masses.mean() * 2 * np.exp(0.5) * scipy.stats.norm.sf(1)
    assert_matches(run, [n.mean(), a.mean()], [n.std(), a.std()], np.log(evidence))


def test_the_same_bits_on_any_ranks_and_after_any_budget(model_run):
    whole, shared, pieces = (model_run(BANANA, BOX) for _ in range(3))
    whole.train("parallel=7")
    shared.train("parallel=7", "run.share=always", ranks=3)
    assert shared.bits() == whole.bits()
    assert not np.any(whole["posterior/draws/stages/end"] % 7)
    pieces.train("parallel=7", "stop.generations=1", status=1)  # a small budget would emulate
    for cost in pieces.summary["cost"] + np.array([1, 140, 201, 300, 700]):
        assert "budget ran out" in pieces.train("parallel=7", f"stop.cost={cost}", status=1).stderr
        assert pieces.summary["cost"] == cost and "do not use" in pieces.summary["warnings"][0]
    assert warnings_of(pieces, "parallel=7") == ""
    for name, bits in whole.bits().items():
        assert not name.startswith(("posterior", "state")) or pieces.bits()[name] == bits


def test_a_kill_within_a_stage_repeats_no_evaluation(model_run, tmp_path):
    source = f"""
import os, time
{BANANA.replace("loss", "banana")}
def loss(a, b):
    with open("calls", "a") as calls:
        calls.write("x")
        if calls.tell() == 400:
            calls.flush()
            time.sleep(0.2)
            os.kill(int(open("trainer").read()), 9)
            time.sleep(60)
    time.sleep(0.002)
    return banana(a, b)
"""
    run = model_run(source, BOX + "[stop]\ncost = 1000")
    trainer = run.start()
    (tmp_path / "trainer").write_text(str(trainer.pid))
    trainer.communicate()
    assert trainer.returncode == -9
    run.train(status=1)
    assert (tmp_path / "calls").stat().st_size < 1040
    unbroken = model_run(BANANA, BOX + "[stop]\ncost = 1000")
    unbroken.train(status=1)
    assert run.bits() == unbroken.bits()


@pytest.mark.parametrize(
    "loss, keys, warning",
    [
        ("50 * a * a", BOX, "does not determine b: the posterior is about the same as the prior"),
        ("50 * (a + b) ** 2", NORMAL, "does not determine one combination of a, b"),
        ("np.nan if a > 0.1 else 9 * (a * a + b * b)", BOX, "within the posterior failed"),
        ("a * a + b * b + 0.1 * rng.normal()", BOX, "draws random numbers"),
    ],
)
def test_each_doubt_has_its_warning(model_run, loss, keys, warning):
    source = f"def loss(a, b{', rng' * ('rng' in loss)}):\n    return {loss}"
    assert warning in warnings_of(model_run(source, keys))


def test_an_infinite_loss_is_no_failure(model_run):
    run = model_run("def loss(a, b):\n    return np.inf if a < 0 else 2 * (a * a + b * b)", BOX)
    assert warnings_of(run) == ""
    half = scipy.stats.halfnorm(scale=0.5)
    assert_matches(run, [half.mean(), 0], [half.std(), 0.5], np.log(np.pi / 400))


def test_residuals_that_belie_their_noise(model_run):
    assert "have a deviation of 0.18" in warnings_of(model_run(LINE, NORMAL + "noise = 0.02"))


def test_no_finite_score_fails_the_run(model_run):
    run = model_run("def loss(a, b):\n    return np.nan", BOX + "patience = 1000")
    assert "no candidate had a finite loss" in run.train(status=1).stderr


@pytest.mark.parametrize(
    "b, keys, message",
    [
        ("{ lower = 0 }", "", "job0.toml:5: parameters.b needs a prior"),
        ("{ spread = 1 }", "", "job0.toml:5: parameters.b needs a prior"),
        ('{ choices = ["x", "y"] }', "", "cannot be sampled; list them under [sweep]"),
        ("2", "noise = 1", "job0.toml:7: posterior.noise needs a model that gives residuals"),
        ("2", "sample = 5000", "posterior.samples"),
        ("2", "[constraints]\nc.upper = 1", "needs [cns]"),
    ],
)
def test_bad_jobs_are_named(model_run, b, keys, message):
    rest = f"[parameters]\na = {{ lower = 0, upper = 1 }}\nb = {b}\n[posterior]\n{keys}"
    assert message in model_run(BANANA, rest).train(status=2).stderr


@pytest.mark.parametrize("dimension", [51, 10**8])
def test_too_many_parameters_are_refused(new_run, dimension):
    run = new_run(
        f'[system]\nname = "sphere"\ndimension = {dimension}\n[posterior]\nmean = 0\nsigma = 1'
    )
    assert "at most 50 parameters" in run.train(status=2).stderr
