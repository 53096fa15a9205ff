"""Posteriors from a small budget, through a model of the loss, against quadrature."""

import numpy as np
import pytest

import dsml
from dsml.report import agreement

BOX = {"a": {"lower": -4, "upper": 4}, "b": {"lower": -4, "upper": 8}}
T = np.linspace(0, 4, 20)
SEEN = 5 * np.exp(-0.7 * T) + 0.3 * np.random.default_rng(3).normal(size=20)


def bent(a, b):
    return (a**2 + ((b - a**2 / 2) / 0.5) ** 2) / 2 + np.log1p(np.exp(2 * a))


def two_modes(a, b):
    return ((abs(a - 0.2) - 2) ** 2 + (b - a) ** 2) / 0.1 + 0.3 * a


def sampled(model, cost, parameters=BOX, seed=1, **more):
    job = {"seed": seed, "system": {"python": model}, "parameters": parameters, "posterior": {}}
    return dsml.train(job | {"stop": {"cost": cost}} | more, quiet=True)


def middles(table, count=400):
    return table["lower"] + (np.arange(count) + 0.5) * (table["upper"] - table["lower"]) / count


def assert_right(run, density, **values):
    """To the precision that it states. The mean of `density` is the evidence."""
    allowed = run.summary["precision"] + 0.04  # for the choice of 4,000 samples
    for name, each in values.items():
        mean = np.average(each, weights=density)
        deviation = np.sqrt(np.average((each - mean) ** 2, weights=density))
        assert run.samples[name].mean() == pytest.approx(mean, abs=allowed * deviation)
        assert run.samples[name].std() == pytest.approx(deviation, rel=allowed)
    assert run.summary["log_evidence"] == pytest.approx(np.log(density.mean()), abs=allowed)


@pytest.mark.parametrize(("loss", "seed"), [(bent, 1), (bent, 2), (two_modes, 1), (two_modes, 2)])
def test_a_few_rounds_give_the_posterior(loss, seed):
    run = sampled(loss, 160, seed=seed, parallel=8)
    a, b = np.meshgrid(*map(middles, BOX.values()))
    assert run.summary["cost"] <= 160 and run.summary["precision"] < 0.15
    assert not np.any(run.history["samples"] % 8)
    assert_right(run, np.exp(-loss(a, b)), a=a, b=b)


def test_residuals_give_the_noise_and_the_picture_too():
    def residuals(a, b):
        return {"residuals": b * np.exp(-a * T) - SEEN, "level": b * np.exp(-a * T)}

    box = {"a": {"lower": 0.1, "upper": 3}, "b": {"lower": 0, "upper": 20}}
    run = sampled(residuals, 48, box, parallel=4)
    a, b = np.meshgrid(*map(middles, box.values()))
    squares = ((b[..., None] * np.exp(-a[..., None] * T) - SEEN) ** 2).sum(axis=2)
    density = (np.pi * squares) ** -10.0 * 362880 / 2  # which is Γ(10)
    assert_right(run, density, a=a, b=b)
    variance = np.average(squares, weights=density) / 18
    assert np.mean(run.samples["noise"] ** 2) == pytest.approx(variance, rel=0.05)
    match = agreement.matches(run)["level"]
    assert match.observed == pytest.approx(SEEN) and run.predictions["level"].shape == (12, 20)
    assert agreement.coverage(match, agreement.band_of(run, "level"))[0] >= 17


def test_a_seam_steps_and_a_joint_prior(model_run):
    source = """
    def loss(phase, n):
        return 8 * (1 - np.cos(phase)) + (n - 6.3) ** 2 / 6
    def log_prior(phase, n):
        return 0 if n >= 5 else -np.inf
    """
    run = model_run(
        source,
        '[parameters]\nphase = { kind = "periodic", lower = 0, upper = 6.283185307179586 }\n'
        'n = { kind = "integer", lower = 0, upper = 20 }\n[posterior]\n[stop]\ncost = 100',
    )
    assert "from a model of the loss" in run.train("parallel=10").stdout
    samples, n = dsml.load(run.folder).samples, np.arange(5, 21)
    assert np.mean(samples["phase"] > np.pi) == pytest.approx(0.5, abs=0.04)
    assert np.cos(samples["phase"]).mean() == pytest.approx(0.9352, abs=0.01)  # I₁(8) / I₀(8)
    expected = np.average(n, weights=np.exp(-((n - 6.3) ** 2) / 6))
    assert samples["n"].min() == 5 and samples["n"].mean() == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(
    ("loss", "cost", "reason"),
    [
        (lambda a, b: bent(a, b) + np.sin(300 * a * b), 96, "failed its check on 16 fresh"),
        (lambda a, b: bent(a, b), 10, "too few evaluations"),
    ],
)
def test_a_model_that_fails_its_check_fails_the_run(loss, cost, reason):
    with pytest.raises(dsml.RunError, match=reason) as failure:
        sampled(loss, cost, parallel=16)
    assert failure.value.run.summary["cost"] == cost


def sinusoid():
    times = np.sort(np.random.default_rng(1).uniform(0, 30, 40))
    seen = np.sin(1.7 * times + 0.03) + np.random.default_rng(2).normal(0, 0.7, 40)

    def residuals(w, phase):
        return np.sin(w * times + phase) - seen

    turn = {"kind": "periodic", "lower": 0, "upper": 2 * np.pi}
    return residuals, {"w": {"lower": 0.1, "upper": 5}, "phase": turn}


@pytest.mark.parametrize(
    ("seed", "cost", "posterior", "reason"),
    [
        (7, 60, {}, "2 descents have met 2 different modes"),
        (11, 60, {}, "leaves out probable points"),
        (9, 60, {}, "does not keep rising along w"),  # a side lobe, which passes all else
        (3, 100, {"noise": 0.7}, "far larger than posterior.noise allows"),
    ],
)
def test_one_mode_of_many_fails_the_run(seed, cost, posterior, reason):
    residuals, box = sinusoid()
    with pytest.raises(dsml.RunError, match=reason + ".*raise the limit") as failure:
        sampled(residuals, cost, box, seed, posterior=posterior)
    assert failure.value.run.summary["cost"] == cost


def test_a_second_mode_that_the_first_draws_miss_is_found():
    def loss(a, b, c):
        lower = 8 * ((a - 1) ** 2 + (b - 1) ** 2 + c**2) + 9
        return min(lower, 14 * ((a + 2.5) ** 2 + (b + 2) ** 2 + (c + 1) ** 2))

    run = sampled(loss, 80, dict.fromkeys("abc", BOX["a"]), seed=3)
    assert run.samples["a"].mean() == pytest.approx(-2.5, abs=0.02)


def test_a_run_ends_early_only_once_restarts_keep_returning(model_run):
    job = "[parameters]\na = { lower = -4, upper = 4 }\nb = { lower = -4, upper = 8 }\n[posterior]"
    run = model_run("def loss(a, b):\n    return 8 * a**2 + 4 * (b - a) ** 2", job)
    run.train("stop.cost=50")
    assert run.summary["precision"] < 0.025 and run.summary["cost"] == 50
    run.train("stop.cost=400")
    assert 50 < run.summary["cost"] < 400
    assert run["posterior/emulation/modes"][:, 1].tolist() == [17]


def test_a_deviation_that_comes_from_a_far_tail_is_right():
    """Michaelis and Menten's law: a thousandth of the mass gives most of the variance of k."""
    x, y = np.array([0.02, 0.06, 0.11, 0.22, 0.56, 1.1]), np.array([76, 97, 123, 159, 191, 207])

    def residuals(v, k):
        return v * x / (k + x) - y

    box = {"v": {"lower": 1, "upper": 1000}, "k": {"kind": "log", "lower": 1e-4, "upper": 10}}
    run = sampled(residuals, 100, box, seed=3, parallel=4)
    v, k = np.meshgrid(middles(box["v"]), 10 ** middles({"lower": -4, "upper": 1}))
    squares = (residuals(v[..., None], k[..., None]) ** 2).sum(axis=2)
    assert run.summary["precision"] < 0.1
    assert_right(run, (np.pi * squares) ** -3.0, v=v, k=k)


def test_more_budget_goes_on_and_an_ample_one_samples(model_run):
    source = "def loss(a, b):\n    return (a**2 + ((b - a**2 / 2) / 0.5) ** 2) / 2"
    job = "[parameters]\na = { lower = -4, upper = 4 }\nb = { lower = -4, upper = 8 }\n[posterior]"
    run, stopped = model_run(source, job), model_run(source, job)
    run.train("parallel=8", "stop.cost=10", status=1)
    stopped.train("parallel=8", "stop.cost=10", status=1)
    first = run["posterior/emulation/points"]
    run.train("parallel=8", "stop.cost=90")
    assert np.array_equal(run["posterior/emulation/points"][:10], first)
    stopped.train("parallel=8", "stop.cost=90", "stop.generations=6", status=1)
    stopped.train("parallel=8", "stop.cost=90", "run.share=always", ranks=3)
    assert stopped.bits() == run.bits()
    run.train("parallel=8")
    assert "precision" not in run.summary and run.summary["effective_samples"] > 1000
