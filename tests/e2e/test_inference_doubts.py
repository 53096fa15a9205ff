"""The streaming filter's checks of itself, partial rows, bounds, commands and smoothing."""

import csv
import sys

import numpy as np
import pytest
import scipy.stats
from harness import ROOT

import dsml

BENCHMARKS = ROOT / "tools" / "benchmarks"
sys.path.insert(0, str(BENCHMARKS))
from inference import as_csv  # noqa: E402
from models.posteriors import IN_BED  # noqa: E402

NILE = ROOT / "tests" / "data" / "nile.csv"
FLOWS = np.loadtxt(NILE, delimiter=",", skiprows=2)[:, 1]
LEVEL = "vectorized = True\ndef loss(level, volume):\n    return (volume - level) ** 2 / 30198"
NILE_JOB = f"""
[parameters]
level = {{ start = 1000, spread = 300 }}
[inference]
data = "{NILE}"
time = "year"
"""
SENSORS = "def loss(level, a, b):\n    return np.nansum([50 * (a - level)**2, 2 * (b - level)**2])"
CONSTANT = (
    "[parameters]\nlevel = { start = 0, spread = 5 }\n[inference]\ndata = 'd.csv'\ndiffusion = 0\n"
)
SOME = "time,a,b\n0,2.9,3.7\n1,3.1,\n2,,2.5\n3,,\n4,3.05,NA\n"


def table_of(run):
    rows = list(csv.DictReader((run.folder / "posterior.csv").read_text().splitlines()))
    return {name: np.array([float(row[name] or "nan") for row in rows]) for name in rows[0]}


def members_by_seed(run, seeds, status=0):
    run.train(f"sweep.seed={list(seeds)}", status=status)
    return list(dsml.load(run.folder))


def test_an_epidemic_taken_row_by_row_fails_and_points_to_posterior(model_run, tmp_path):
    (tmp_path / "d.csv").write_text(
        "time,ill\n" + "".join(f"{t},{n}\n" for t, n in enumerate(IN_BED, 1))
    )
    source = f"""
    import sys; sys.path.append("{BENCHMARKS}")
    from models.posteriors import infected
    vectorized = True
    def loss(x, time, ill):
        return (infected(*np.exp(x.T), int(time[0]))[:, -1] - ill) ** 2 / 450
    """
    prior = f"mean = {np.log([1.5, 0.4, 1]).tolist()}\nsigma = [0.7, 0.7, 1]"
    run = model_run(source, f"dimension = 3\n[inference]\ndata = 'd.csv'\ndiffusion = 0\n{prior}")
    for each in members_by_seed(run, range(8), status=1):
        assert each.status["state"] == "failed" and "use [posterior]" in each.status["message"]
        assert len(each.inference["mean"]) == len(IN_BED)


@pytest.mark.parametrize("keys", ["", "diffusion = 1469.1"])
def test_the_nile_has_no_warning(model_run, keys):
    members = members_by_seed(model_run(LEVEL, NILE_JOB + keys), range(5))
    assert not any(each.summary["warnings"] for each in members)


def test_wiener_series_fail_only_if_their_drift_is_denied(new_run, tmp_path):
    for seed in range(101, 106):
        (tmp_path / "d.csv").write_text(as_csv(seed))
        job = '[system]\nname = "wiener"\n[inference]\ndata = "d.csv"\nmean = 0.5\nsigma = 0.37\n'
        tracking, fixed = new_run(job), new_run(job + "diffusion = 0")
        assert not tracking.train().stderr and tracking.summary["warnings"] == []
        assert "far more than the filter had predicted" in fixed.train(status=1).stderr


def test_a_model_that_understates_its_noise_fails(model_run):
    run = model_run(LEVEL.replace("30198", "3000"), NILE_JOB + "diffusion = 100")
    assert "far more than the filter had predicted" in run.train(status=1).stderr


def test_smoothed_estimates_are_those_given_all_of_the_data(model_run):
    run = model_run(LEVEL, NILE_JOB + "diffusion = 1469.1")
    run.train()
    years = np.arange(100)
    prior = 300**2 + 1469.1 * np.minimum.outer(years, years)
    gain = prior @ np.linalg.inv(prior + 15099 * np.eye(100))
    found = table_of(run)
    assert found["level_smoothed"] == pytest.approx(1000 + gain @ (FLOWS - 1000), rel=1e-8)
    assert found["level_smoothed_sd"] ** 2 == pytest.approx(np.diag(prior - gain @ prior), rel=1e-7)
    assert run.summary["intervals"]["level"]["deviation"] == pytest.approx(found["level_sd"][-1])


def assert_has_used(run, a, b):
    precision = 100 * len(a) + 4 * len(b) + 1 / 25
    level = run.summary["intervals"]["level"]
    assert level["mean"] == pytest.approx((100 * sum(a) + 4 * sum(b)) / precision, rel=1e-6)
    assert level["deviation"] == pytest.approx(precision**-0.5, rel=1e-6)


def test_every_value_of_partial_rows_is_used(model_run, tmp_path):
    run, whole = model_run(SENSORS, CONSTANT), model_run(SENSORS, CONSTANT)
    for end in (26, 33, len(SOME)):
        (tmp_path / "d.csv").write_text(SOME[:end])
        run.train()
    assert_has_used(run, [2.9, 3.1, 3.05], [3.7, 2.5])
    assert "scored 3 rows with values missing" in run.summary["warnings"][0]
    whole.train()
    assert whole.bits() == run.bits()


@pytest.mark.parametrize("b", ["b", "int(100 * b + 0.5) / 100"], ids=["NaN", "exception"])
def test_a_model_that_needs_every_value_skips_those_rows(model_run, tmp_path, b):
    (tmp_path / "d.csv").write_text(SOME)
    source = f"def loss(level, a, b):\n    return 50 * (a - level)**2 + 2 * ({b} - level)**2"
    run = model_run(source, CONSTANT)
    run.train()
    assert_has_used(run, [2.9], [3.7])
    (warning,) = run.summary["warnings"]
    assert "3 rows with some values missing were skipped" in warning


def test_a_command_gets_the_data_in_its_placeholders(script_run, tmp_path):
    (tmp_path / "d.csv").write_text(SOME)
    script = (
        'exec awk -v x=$1 -v a=$2 -v b=$3 \'BEGIN { printf "%.15g\\n", '
        '(a "" == "nan" ? 0 : 50 * (a - x)^2) + (b "" == "nan" ? 0 : 2 * (b - x)^2) }\''
    )
    run = script_run(script, ["{level}", "{a}", "{b}"], CONSTANT + "samples = 6")
    run.train("run.share=always", ranks=2)
    assert_has_used(run, [2.9, 3.1, 3.05], [3.7, 2.5])


def test_a_probability_within_its_bounds(model_run, tmp_path):
    heads = np.random.default_rng(1).random(200) < 0.1
    (tmp_path / "d.csv").write_text("head\n" + "\n".join(map(str, heads * 1)))
    source = "def loss(p, head):\n    assert 0 <= p <= 1\n    return -np.log(p if head else 1 - p)"
    rest = "[parameters]\np = { lower = 0, upper = 1 }\n[inference]\ndata = 'd.csv'\ndiffusion = 0"
    run = model_run(source, rest)
    run.train()
    exact, found = (
        scipy.stats.beta(1 + heads.sum(), 201 - heads.sum()),
        run.summary["intervals"]["p"],
    )
    assert found["mean"] == pytest.approx(exact.mean(), abs=0.2 * exact.std())
    assert [found["lower"], found["upper"]] == pytest.approx(exact.interval(0.95), rel=0.1)
    assert table_of(run)["p_sd"][-1] == pytest.approx(exact.std(), rel=0.1)
