"""Priors as jobs and models state them. The posterior and the evidence have closed forms."""

import math
import signal

import numpy as np
import pytest
import scipy.stats
from harness import wait_until

import dsml
from dsml.report.marginals import prior_shares, unbroken

QUICK = "[posterior]\nprecision = 0.04\n"
ORDERED = """
CENTRES = np.linspace(0.15, 0.85, 7)
def loss(x):
    return (((x - CENTRES) / 0.02) ** 2).sum() / 2
def log_prior(x):
    return 0 if (np.diff(x) > 0).all() else -np.inf
"""
BOX = f"dimension = 7\n{QUICK}lower = 0\nupper = 1\n"


def assert_matches(samples, exact):
    assert samples.mean() == pytest.approx(exact.mean(), abs=0.15 * exact.std())
    assert samples.std() == pytest.approx(exact.std(), rel=0.15)


def test_conjugate_families_with_their_evidence():
    def loss(rate, share):  # 7 events in 3 hours, and 9 heads and then a tail
        return 3 * rate - 7 * math.log(rate) - 9 * math.log(share) - math.log1p(-share)

    named = {"rate": {"prior": "gamma", "shape": 3, "rate": 2}}
    named["share"] = {"prior": "beta", "a": 2, "b": 5}
    job = {"system": {"python": loss}, "parameters": named, "posterior": {"precision": 0.04}}
    run = dsml.train(job, quiet=True)
    assert_matches(run.samples["rate"], scipy.stats.gamma(10, scale=1 / 5))
    assert_matches(run.samples["share"], scipy.stats.beta(11, 6))
    evidence = 2**3 / 2 * math.gamma(10) / 5**10 * 30 * math.gamma(11) * 120 / math.gamma(17)
    assert run.summary["log_evidence"] == pytest.approx(math.log(evidence), abs=0.1)
    prior = scipy.stats.beta(2, 5).ppf(np.arange(1, 200) / 200)
    assert run.posterior["prior_quantiles"][1] == pytest.approx(prior)


def test_ordered_values_are_normalised_and_a_changed_prior_is_refused(model_run, tmp_path):
    run = model_run(ORDERED, BOX)
    run.train()
    assert_matches(run["posterior/samples"][:, 0], scipy.stats.norm(0.15, 0.02))
    evidence = 5040 * (0.02 * math.sqrt(2 * math.pi)) ** 7
    assert run.summary["log_evidence"] == pytest.approx(math.log(evidence), abs=0.1)
    model = tmp_path / "mine.py"
    model.write_text(model.read_text().replace("return 0 if", "return -x[0] if"))
    assert "log_prior or feasible has changed" in run.train(status=2).stderr


def test_a_hierarchy_whose_members_have_no_prior_of_their_own(model_run):
    model = """
    vectorized = True
    def loss(mean, a, b):
        return ((a - 1) ** 2 + (b - 3) ** 2) / 2 + np.log(2 * np.pi)
    def log_prior(mean, a, b):
        return -((a - mean) ** 2 + (b - mean) ** 2) / 8 - np.log(8 * np.pi)
    """
    named = "[parameters]\nmean = { prior = 'normal', scale = 5 }\na = {}\nb = { start = 40 }\n"
    run = model_run(model, named + QUICK)
    run.train()
    assert_matches(run["posterior/samples"][:, 0], scipy.stats.norm(0.8 / 0.44, 0.44**-0.5))
    data = scipy.stats.multivariate_normal([0, 0], 25 + 5 * np.eye(2))
    assert run.summary["log_evidence"] == pytest.approx(data.logpdf([1, 3]), abs=0.1)


def test_a_prior_whose_mass_cannot_be_measured_fails_the_run(model_run):
    model = """
    vectorized = True
    def loss(x):
        return x[:, 0]
    def log_prior(x):
        return -((np.hypot(*x.T) - 0.9) / 1e-7) ** 2
    """
    run = model_run(model, BOX.replace("7", "2"))
    assert "mass of log_prior could not be measured" in run.train(status=1).stderr


def test_a_direction_is_summarised_across_the_seam(model_run):
    model = "def loss(p):\n    return -50 * np.cos(np.radians(p - 1))"
    run = model_run(
        model, "[parameters]\np = { kind = 'periodic', lower = 0, upper = 360 }\n" + QUICK
    )
    run.train()
    exact = {"median": 1, "mean": 1, "deviation": 8.14, "lower": -15, "upper": 17}
    assert run.summary["intervals"]["p"] == pytest.approx(exact, abs=1.5)
    loaded = dsml.load(run.folder)
    assert unbroken(loaded, "p").mean() == pytest.approx(run.summary["intervals"]["p"]["mean"])
    assert prior_shares(loaded, "p", np.array([-18, 0, 36])) == pytest.approx([0.05, 0.1])


@pytest.mark.parametrize(
    "source",
    [
        "def log_prior(x): return bool(x[0] < x[1])",
        "def log_prior(x): return x[0] < x[1] and -x[0]",
        "def log_prior(x): return x[:, 0] < x[:, 1]\nvectorized = True",
    ],
)
def test_a_truth_is_no_log_prior(model_run, source):
    run = model_run(f"def loss(x): return x.sum(-1)\n{source}", BOX)
    assert "np.where(condition, 0.0, -np.inf)" in run.train(status=1).stderr


def test_a_prior_under_another_name_gets_a_warning(model_run):
    model = "def loss(x): return x[0]\ndef lnprior(x): return 0"
    run = model_run(model, BOX.replace("7", "1"))
    assert "lnprior is not used as a prior" in run.train().stderr


@pytest.mark.parametrize("function, impossible", [("feasible", False), ("log_prior", "-np.inf")])
def test_a_stop_does_not_wait_for_the_search_for_a_possible_point(
    model_run, tmp_path, function, impossible
):
    model = f"""
    import pathlib, time
    def loss(x):
        return 0
    def {function}(x):
        pathlib.Path({str(tmp_path / "asked")!r}).touch()
        time.sleep(0.002)
        return {impossible}
    """
    with model_run(model, BOX).start() as process:
        wait_until((tmp_path / "asked").exists)
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=120)
    assert process.returncode == 75


@pytest.mark.parametrize(
    "keys, table, message",
    [
        ("prior = 'gama'", "posterior", "gamma"),
        ("prior = 'gamma', rate = 2", "posterior", "parameters.x.shape"),
        ("prior = 'gamma', shape = 0", "posterior", ":4: parameters.x.shape must be above 0"),
        ("prior = 'gamma', shape = 1, rate = 2, scale = 3", "posterior", "give only one"),
        (
            "prior = 'half-normal', sigma = 2",
            "posterior",
            "x.sigma is no key of this prior, which takes scale",
        ),
        ("prior = 'normal', mean = 1, sd = 2", "posterior", "which takes location and scale"),
        ("prior = 'normal'", "posterior]\nmean = 1\n[stop", "mean does not shape a named prior"),
        ("prior = 'beta', a = 1, b = 2, lower = 1", "posterior", "has no mass between"),
        ("prior = 'cauchy', start = 3", "posterior", "give the prior's centre as location"),
        ("prior = 'exponential', start = -1", "posterior", "a value that its prior rules out"),
        ("lower = 0", "posterior", "needs a prior"),
        ("prior = 'exponential'", "cns", "needs [posterior], and this job has [cns]"),
    ],
)
def test_a_bad_prior_has_one_message(new_run, keys, table, message):
    run = new_run(f"[system]\nname = 'sphere'\n[parameters]\nx = {{ {keys} }}\n[{table}]\n")
    assert message in run.train(status=2).stderr
