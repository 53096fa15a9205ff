"""Streaming inference, against the Kalman filter and the CNS paper's Wiener signal."""

import csv
import sys

import numpy as np
import pytest
from harness import PLUGINS, ROOT, Run, execute

SIGNAL = (ROOT / "jobs/wiener.csv").read_text().splitlines()
WIENER = '[system]\nname = "wiener"\n[inference]\ndata = "data.csv"\n'
REGRESSION = f'[system]\nlibrary = "{PLUGINS}/regression.so"\n[inference]\ndata = "data.csv"\n'


@pytest.fixture
def new_inference(tmp_path):
    def make(job, lines, name="run"):
        folder = tmp_path / name
        folder.mkdir(exist_ok=True)
        (folder / "job.toml").write_text(job)
        (folder / "data.csv").write_text("\n".join(lines) + "\n")
        return Run(folder / "job.toml", folder / "out")

    return make


def posterior(run):
    return list(csv.DictReader((run.folder / "posterior.csv").read_text().splitlines()))


def regression_data(rows, diffusion, seed=0):
    """Uneven times, and a gap in every seventh row."""
    random = np.random.default_rng(seed)
    elapsed = random.exponential(3, rows)
    steps = random.standard_normal((rows, 2)) * np.sqrt(np.outer(elapsed, diffusion))
    x = np.cumsum(steps, axis=0) + np.array([1, -0.5])
    u = random.standard_normal(rows)
    y = x[:, 0] + x[:, 1] * u + random.standard_normal(rows)
    y[3::7] = np.nan
    table = np.column_stack([np.cumsum(elapsed), u, y])
    return table, ["t,u,y", *(",".join(map(str, row)) for row in table)], x


def kalman(table, diffusion, sigma=1.0):
    mean, covariance, before = np.zeros(2), sigma**2 * np.eye(2), table[0, 0]
    steps = []
    for time, u, y in table:
        covariance = covariance + np.diag(diffusion) * (time - before)
        before, row = time, np.array([1, u])
        variance, miss = row @ covariance @ row + 1, y - row @ mean
        if not np.isnan(y):
            gain = covariance @ row / variance
            mean, covariance = mean + gain * miss, covariance - np.outer(gain, gain) * variance
        steps.append((mean, covariance, -(miss**2 / variance + np.log(2 * np.pi * variance)) / 2))
    return [np.array(part) for part in zip(*steps, strict=True)]


@pytest.mark.parametrize("sigma", [1.0, 1000.0])
def test_a_linear_gaussian_model_gives_the_kalman_filter(new_inference, sigma):
    table, lines, _ = regression_data(60, [0.01, 0.002])
    table[30, 2] = 5000  # far beyond any sample
    lines[31] = ",".join(map(str, table[30]))
    run = new_inference(REGRESSION + f"diffusion = [0.01, 0.002]\nsigma = {sigma}", lines)
    assert "far more than the filter had predicted" in run.train(status=1).stderr
    means, covariances, log_predictives = kalman(table, [0.01, 0.002], sigma)
    np.testing.assert_allclose(run["inference/mean"], means, rtol=1e-5, atol=1e-7)
    np.testing.assert_allclose(run["inference/covariance"], covariances, rtol=1e-5, atol=1e-7)
    np.testing.assert_allclose(run["inference/log_predictive"], log_predictives, rtol=1e-5)
    assert np.array_equal(run["cns/covariance"], run["inference/covariance"][-1])
    assert np.array_equal(run["cns/mean"], run["state/x"])
    assert run.summary["reward"] == pytest.approx(np.nanmean(log_predictives))
    assert [float(row["x[1]"]) for row in posterior(run)] == list(run["inference/mean"][:, 1])


@pytest.mark.parametrize("diffusion", [(0, 0), (0.003, 0.003), (0, 0.01), (300, 300)])
def test_the_diffusion_is_found_from_the_data(new_inference, diffusion):
    table, lines, _ = regression_data(600, diffusion)
    run = new_inference(REGRESSION, lines)
    run.train()
    assert np.nanmean((kalman(table, diffusion)[2] - run["inference/log_predictive"])[50:]) < 0.03
    for found, true in zip(run["inference/diffusion"][-1], diffusion, strict=True):
        assert true / 4 < found < true * 4 if true else found < 1e-4


def test_the_papers_signal_is_tracked_only_with_diffusion():
    script = ROOT / "tools/benchmarks/inference.py"
    assert execute(sys.executable, script, "--data").stdout.splitlines() == SIGNAL
    rows = [line.split("|")[2:5] for line in execute(sys.executable, script).stdout.splitlines()]
    published, _, given, chosen, exact = (
        (float(error), float(covered.strip(" %"))) for error, _, covered in rows[3:]
    )
    assert chosen[0] <= 0.21
    assert chosen[1] >= 90
    assert given[0] == pytest.approx(exact[0], abs=0.01)
    assert published[0] > 0.3
    assert published[1] < 60


def test_appended_rows_give_the_bits_of_one_run_at_any_rank_count(new_inference):
    lines = SIGNAL[:60]
    for row in (1, 20, 21, 22, 59):
        lines[row] = lines[row].split(",")[0] + ",NA,"
    whole = new_inference(WIENER, lines, "whole")
    whole.train("run.share=always", ranks=3)
    for end in (5, 21, 22, 40, 40, 59, 60):
        parts = new_inference(WIENER, lines[:end])
        parts.train(status=None)  # so few rows may fail the checks
        assert len(parts["inference/time"]) == end - 1
    assert parts.bits() == whole.bits()
    assert posterior(parts) == posterior(whole)


@pytest.mark.parametrize(
    ("edited", "message"),
    [
        ([*SIGNAL[:5], SIGNAL[5].split(",")[0] + ",77,0", *SIGNAL[6:30]], "data.csv:6: this row"),
        ([*SIGNAL[:5], *SIGNAL[6:30]], "data.csv:6: this row"),
        (SIGNAL[:10], "has 9 rows, and the run took up 19"),
    ],
)
def test_changed_rows_are_refused_and_the_run_is_kept(new_inference, edited, message):
    run = new_inference(WIENER, SIGNAL[:20])
    run.train()
    before = run.checkpoint.read_bytes()
    assert message in new_inference(WIENER, edited).train(status=2).stderr
    assert run.checkpoint.read_bytes() == before


def test_a_missing_value_is_a_longer_interval_and_dates_are_times(new_inference):
    job = WIENER + "diffusion = 0.01\nsigma = 0.3\n"
    plain = new_inference(job, ["t,w", "0,0", "1,1.5", "3.5,-2"], "plain")
    rows = ["2024-02-28;0", "2024-02-29;1,5", "2024-03-01;", "2024-03-02 12:00;-2"]
    dated = new_inference(
        job, ["\ufeffPrices", "", "Date;Close;Note", *(row + ";ok" for row in rows)], "dated"
    )
    plain.train()
    dated.train()
    assert dated["cns/mean"] == pytest.approx(plain["cns/mean"], rel=1e-9)
    before, gap = posterior(dated)[1:3]
    assert (gap["time"], gap["log_predictive"]) == ("2024-03-01", "")
    assert float(gap["log_sigma_sd"]) ** 2 == pytest.approx(
        float(before["log_sigma_sd"]) ** 2 + 0.01
    )


@pytest.mark.parametrize(
    ("form", "first", "second", "days"),
    [
        (None, "28 Feb 2024", "1 MARCH 2024", 2),
        (None, "Feb 28, 2024", "Mar 1 2024 6:00 PM", 2.75),
        (None, "28-Feb-2024 12:00 AM", "01.03.2024 12:00:00 UTC", 2.5),
        (None, "2024/02/28", "2024-02-28T02:00:00.5+02:00", 0.5 / 86400),
        ("%d/%m/%Y", "01/03/2024", "01/04/2024 12:00", 31.5),
        ("%m/%d/%y", "01/03/24", "01/04/24", 1),
        ("%H:%M:%S", "00:00:00", "06:00:00.25", 21600.25 / 86400),
        ("%Y%m%d", "20240229", "20240301", 1),
        ("", "20240229", "20240301", 72),
    ],
)
def test_dates_are_read_in_plain_forms_or_a_stated_one(new_inference, form, first, second, days):
    job = WIENER + ("" if form is None else f'time_format = "{form}"')
    run = new_inference(job, ["t;w", f"{first};0", f"{second};1"])
    run.train(status=None)
    assert np.diff(run["inference/time"]) == [days]


@pytest.mark.parametrize(
    ("extra", "value"),
    [("", 21.375), ('columns = ["w"]', 21.375), ('decimal_mark = "comma"', 21375)],
)
def test_only_the_job_makes_thousands_of_a_point(new_inference, extra, value):
    rows = ["t,w,sensor", "0,21.375,192.168.100.101", "1,21.412,192.168.100.101"]
    run = new_inference(WIENER + extra, rows)
    run.train(status=None)
    assert run["inference/observations"][0] == [value]


def test_no_two_columns_of_the_posterior_share_a_name(new_inference):
    names = "[parameters.k]\n[parameters.k_sd]\n"
    run = new_inference(REGRESSION + names, ["u,y", "1,1", "2,3"])
    run.train()
    last = posterior(run)[-1]
    assert len(last) == 20
    assert float(last["k_sd"]) == run["cns/mean"][1]
    assert float(last["k_sd_"]) == np.sqrt(run["cns/covariance"][0, 0])


@pytest.mark.parametrize("volatility", [1e-4, 1e4])
def test_a_volatility_far_from_the_prior_is_found(new_inference, volatility):
    values = volatility * np.random.default_rng(0).standard_normal(300)
    run = new_inference(WIENER, ["x", *map(str, values)])
    run.train("system.values=normalised")
    assert run["cns/mean"][0] == pytest.approx(np.log(volatility), abs=0.3)


def test_named_parameters_are_reported_in_their_own_coordinates(new_inference):
    u = np.random.default_rng(0).standard_normal(200)
    names = '[parameters.level]\nspread = 5\n[parameters.gain]\nkind = "log"\nstart = 2\n'
    run = new_inference(REGRESSION + names, ["u,y", *(f"{x},{7 * x - 3}" for x in u)])
    run.train()
    last = {name: float(value) for name, value in posterior(run)[-1].items()}
    assert last["level_lower"] < -3 < last["level_upper"] < -2.5
    assert 6.5 < last["gain_lower"] < 7 < last["gain_upper"]
    assert run["state/x"][1] == last["gain"] == pytest.approx(np.exp(run["cns/mean"][1]))


def test_an_observation_that_nothing_explains_is_counted_and_passed_over(new_inference):
    run = new_inference(REGRESSION, ["u,y", "1,1", "1,1e7", "1,1"])
    run.train()
    assert np.array_equal(run["inference/mean"][0], run["inference/mean"][1])
    assert list(np.isfinite(run["inference/log_predictive"])) == [True, False, True]
    assert run["progress/non_finite"] > 0
    new_inference(REGRESSION, ["u,y", *["1,1e7"] * 3], "barren").train(status=1)


@pytest.mark.parametrize(
    ("extra", "lines", "message"),
    [
        ("", ["t,w", "2,0", "1,1"], 'data.csv:3: column "t": 1 is before the time on line 2'),
        ("", ["t,w", "1,0", "1,1"], "needs time to pass"),
        ("", ["t,w", "1,0", ",1"], 'data.csv:3: column "t": the time is missing'),
        ("", ["t,w", "01/02/2024,0"], "set inference.time_format"),
        ("", ["t,w", "01.03.24,0"], "set inference.time_format"),
        ("", ["t,w", "2024-02-30,0"], "is not a date"),
        ("", ["t,w", "2024-02-03 12:30.5,0"], "is not a date"),
        ("", ["t,w", "20240229,0"], "may be a date or a number; set inference.time_format"),
        ('time_format = "%m/%d/%Y"', ["t,w", "1/2/2024,0", "13/2/2024,1"], "data.csv:3:"),
        ('time_format = "%m/%d/%Y"', ["t,w", "1/2/24,0"], "no date in inference.time_format"),
        ('time_format = "%Y-%m"', ["t,w", "2024-03-01,0"], "no date in inference.time_format"),
        ("", ["t;w", "0;1.234"], "set inference.decimal_mark"),
        ("", ["t,price,id", "0,$5,1", "1,$6,2"], "inference.columns names"),
        ("", ["t,w", "1,0", "2,"], "at least two rows"),
        ("", ["t,w"], "at least two rows"),
        ("", ["seconds,value", "1,0", "2,1"], "Name the column of times"),
        ("", ["date,time,value", "1,1,0"], "may be the time"),
        ("", ["t,a,b", "1,0,0"], "inference.columns names"),
        ("", ["1,0", "2,1"], "no header"),
        ("", ["1", "2"], "no header"),
        ('columns = ["a", "b"]', SIGNAL, "job.toml:5: inference.columns lists 2"),
        ("diffusion = -1", SIGNAL, "job.toml:5: inference.diffusion must be"),
        ("sigma = 0", SIGNAL, "must be above 0"),
        ("mean = [1, 2]", SIGNAL, "one number or 1"),
        ("sampels = 50", SIGNAL, "inference.samples"),
        ("[parameters.h]\nstep = 1", SIGNAL, "no step"),
    ],
)
def test_bad_input_is_named(new_inference, extra, lines, message):
    assert message in new_inference(WIENER + extra, lines).train(status=2).stderr


def test_a_system_that_observes_nothing_is_refused(new_inference):
    run = new_inference(WIENER.replace("wiener", "walk"), SIGNAL)
    assert "needs a likelihood" in run.train(status=2).stderr


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_python_likelihood_agrees_with_the_built_in_one(new_inference, vectorized):
    job = WIENER + "diffusion = 0.001\n"
    built_in = new_inference(job, SIGNAL[:40], "built-in")
    job = job.replace('name = "wiener"', 'python = "mine.py"') + "[parameters.h]\n"
    mine = new_inference(job, SIGNAL[:40])
    mine.job.with_name("mine.py").write_text(
        f"import numpy as np\nvectorized = {vectorized}\n"
        "def loss(h, value, previous_value, elapsed):\n"
        "    return h + (value - previous_value) ** 2 / elapsed * np.exp(-2 * h) / 2\n"
    )
    built_in.train()
    mine.train()
    np.testing.assert_allclose(mine["inference/mean"], built_in["inference/mean"], atol=1e-9)
