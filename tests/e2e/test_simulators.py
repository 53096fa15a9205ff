"""[posterior] with `observed`, against closed forms. The budgets are a tenth of the usual."""

import numpy as np
import pytest
import scipy.stats
from harness import PLUGINS

import dsml

MEAN = "def simulate(mean, rng):\n    return mean + rng.normal(size=2)\n"
JOB = """
[parameters]
mean = { prior = "normal" }
[stop]
cost = 1000
[posterior]
observed = [1.5, 2.5]
"""
EXACT = scipy.stats.norm(4 / 3, 3**-0.5)


def assert_matches(samples, exact):
    assert samples.mean() == pytest.approx(exact.mean(), abs=0.2 * exact.std())
    assert samples.std() == pytest.approx(exact.std(), rel=0.15)


@pytest.mark.mpi
def test_more_budget_and_more_ranks_end_with_the_samples_of_an_unbroken_run(model_run, new_run):
    run = model_run(MEAN, JOB)
    assert "too few simulations" in run.train("stop.cost=200", status=1).stderr
    run.train(ranks=2)
    whole = new_run(run.job)
    assert "evidence" not in whole.train().stdout
    assert np.array_equal(run["posterior/samples"], whole["posterior/samples"])
    assert abs(run["posterior/samples"].mean() - 4 / 3) < 2 * run.summary["precision"] * EXACT.std()
    assert_matches(dsml.load(run.folder).samples["mean"], EXACT)
    assert run.summary["intervals"]["mean"]["median"] == pytest.approx(4 / 3, abs=0.12)
    assert run["posterior/simulated"].mean() == pytest.approx(4 / 3, abs=0.3)


def test_a_function_with_counts_failures_and_a_missing_value():
    def counts(rate, rng):
        return rng.poisson(rate, 3) * (1 if rate < 4 else np.nan)

    job = {"system": {"python": counts}, "stop": {"cost": 2000}}
    job["parameters"] = {"rate": {"prior": "gamma", "shape": 3, "rate": 2}}
    run = dsml.train(job | {"posterior": {"observed": np.array([0, np.nan, 1])}}, quiet=True)
    assert_matches(run.samples["rate"], scipy.stats.gamma(4, scale=1 / 4))


def test_a_tail_that_no_simulation_bears_out_is_cut(model_run):
    """Beside a bound, a Gaussian in the prior's quantiles reaches far across the range."""
    model = """
    vectorized = True
    def simulate(mean, rng):
        size = np.where(rng.random(len(mean)) < 0.5, 1, 0.1)
        return np.c_[mean + size * rng.normal(size=len(mean))]
    """
    job = JOB.replace('prior = "normal"', "lower = -10, upper = 10").replace("1.5, 2.5", "9.5")
    run = model_run(model, job)
    run.train("stop.cost=3500", "posterior.precision=0.33")
    x = np.linspace(0, 10, 10001)
    density = scipy.stats.norm.pdf(x, 9.5, 1) + scipy.stats.norm.pdf(x, 9.5, 0.1)
    exact, samples = np.cov(x, aweights=density) ** 0.5, run["posterior/samples"]
    assert samples.min() > 5
    assert samples.std() == pytest.approx(exact, rel=2 * run.summary["precision"])


def test_a_phase_on_the_seam_in_a_vectorized_model(model_run):
    model = """
    vectorized = True
    def simulate(phase, rng):
        return np.c_[np.cos(phase), np.sin(phase)] + rng.normal(0, 0.2, (len(phase), 2))
    """
    job = JOB.replace(
        'mean = { prior = "normal" }',
        "phase = { kind = 'periodic', lower = 0, upper = 6.283185307179586 }",
    )
    run = model_run(model, job.replace("1.5, 2.5", "[1], [0]"))
    run.train("stop.cost=2000")
    phases = run["posterior/samples"]
    assert 0 <= phases.min() < 0.01 and 6.27 < phases.max() < 2 * np.pi
    assert_matches((phases + np.pi) % (2 * np.pi) - np.pi, scipy.stats.vonmises(25))
    assert run.summary["intervals"]["phase"]["deviation"] == pytest.approx(0.2, rel=0.2)


def test_a_plug_in_with_a_log_prior_and_data_as_a_spreadsheet_saves_them(new_run, tmp_path):
    (tmp_path / "seen.csv").write_bytes(b"\xef\xbb\xbffirst;second\r\n0,5;-0,5\r\n")
    job = JOB.replace("[1.5, 2.5]", '"seen.csv"').replace(
        'prior = "normal"', "lower = -9, upper = 9"
    )
    run = new_run(f'[system]\nlibrary = "{PLUGINS}/noisy_mean.so"\n{job}')
    assert "precise only to 0.1" in run.train(status=1).stderr
    run.train("stop.cost=2000")
    assert_matches(run["posterior/samples"], scipy.stats.halfnorm(scale=3**-0.5))
    (tmp_path / "seen.csv").write_text("0.5\n0.5\n")
    assert "posterior.observed has changed" in run.train(status=2).stderr


def test_a_command_prints_as_many_numbers_as_were_observed(script_run):
    run = script_run('echo "$1" 7', ["{mean}"], JOB)
    assert "too few simulations" in run.train("stop.cost=5", status=1).stderr
    points, outputs = (run[f"posterior/simulations/{name}"] for name in ("points", "outputs"))
    assert np.array_equal(outputs, np.c_[points, [7] * 5])


def test_data_that_the_simulator_cannot_make_fail_the_run_and_keep_its_draws(model_run):
    run = model_run(MEAN, JOB.replace("1.5, 2.5", "-9, 9"))
    with pytest.raises(dsml.RunError, match="unlike every simulation") as failure:
        dsml.train(run.job, quiet=True)
    assert np.isfinite(failure.value.run.samples["mean"]).all()


@pytest.mark.parametrize(
    "model, observed, message",
    [
        (MEAN, "[1, 2, 3]", "simulates 2 numbers, and posterior.observed has 3"),
        (MEAN, "[1, inf]", ":9: posterior.observed must be a list of finite numbers"),
        (MEAN, "[]", "posterior.observed holds no number"),
        (MEAN, "'mine.py'", "posterior.observed cannot be read"),
        ("def loss(mean): return 0", "[1]", "has no function named simulate"),
    ],
)
def test_bad_input(model_run, model, observed, message):
    run = model_run(model, JOB.replace("[1.5, 2.5]", observed))
    assert message in run.train(status=None).stderr
