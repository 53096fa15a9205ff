"""The report's check of a model against its data, and predictions of any length."""

import io
import textwrap

import numpy as np
import pandas
import pytest
from harness import DSML, execute

import dsml
from dsml.report import agreement, charts, findings, groups, marginals, style

DECAY = """
    import numpy as np
    T = np.linspace(0, 4, {count})
    ERRORS = np.random.default_rng(3).normal(size=len(T))
    for i in range(1, len(T)):
        ERRORS[i] = {memory} * ERRORS[i - 1] + np.sqrt(1 - {memory} ** 2) * ERRORS[i]
    SEEN = 5 * np.exp(-0.7 * T) + 0.02 * ERRORS
    def residuals(amount, rate):
        level = amount * np.exp(-rate * T)
        return dict(residuals={residuals}, level=level, spent=np.cumsum(level))
"""
PARAMETERS = """
[parameters]
amount = { start = 4, spread = 2 }
rate = { lower = 0.1, upper = 2 }
"""
FIT = PARAMETERS + "[cns]\nrestarts = 0\n"
POSTERIOR = PARAMETERS + '[posterior]\nnoise = "unknown"\nprecision = 0.1\n'


def decay(residuals="level - SEEN", memory=0, count=200):
    return textwrap.dedent(DECAY.format(residuals=residuals, memory=memory, count=count))


def data_of(source):
    exec(source, known := {})
    return known


def headlines(run):
    return [each.headline for each in findings.examine(groups.Comparison([run]))]


def trained(model_run, source, job, *settings):
    run = model_run(source, job)
    run.train(*settings)
    return dsml.load(run.folder)


@pytest.mark.parametrize(
    ("residuals", "seen"),
    [
        ("(SEEN - level) / (1 + T)", slice(None)),
        ("np.log(level / SEEN)", slice(None)),
        ("np.ma.masked_where(np.arange(len(T)) % 7 == 3, level - SEEN)", np.arange(200) % 7 != 3),
        ("(level - SEEN) * (T < 3)", slice(150)),
        ("np.append(rate - 0.7, level - SEEN)", slice(None)),
    ],
)
def test_the_observations_are_found_from_the_residuals(model_run, residuals, seen):
    run = trained(model_run, decay(residuals), FIT)
    expected = np.full(200, np.nan)
    expected[seen] = data_of(decay())["SEEN"][seen]
    assert list(agreement.matches(run)) == ["level"]
    np.testing.assert_allclose(agreement.matches(run)["level"].observed, expected, rtol=1e-8)


def test_the_band_of_a_fit_is_that_of_least_squares(model_run):
    run = trained(model_run, decay(), FIT)
    amount, rate = run.summary["parameters"].values()
    t = data_of(decay())["T"]
    slopes = np.column_stack([np.exp(-rate * t), -amount * t * np.exp(-rate * t)])
    leverage = (np.linalg.qr(slopes)[0] ** 2).sum(axis=1)
    noise, band = np.sqrt(run.summary["loss"] / 198), agreement.band_of(run, "level")
    assert band.inner[1] - band.middle == pytest.approx(1.96 * noise * np.sqrt(leverage), rel=0.01)
    assert band.outer[1] - band.middle == pytest.approx(1.96 * noise * np.sqrt(1 + leverage), 1e-3)
    assert headlines(run) == []


def test_a_pattern_and_too_little_noise_are_findings(model_run):
    run = trained(model_run, decay(memory=0.8), FIT, "cns.noise=0.005")
    assert {"The residuals are correlated", "The model does not cover the data"} <= set(
        headlines(run)
    )


def test_a_posterior_with_four_years_of_predictions(model_run):
    run = trained(model_run, decay(count=1461), POSTERIOR)
    days = data_of(decay(count=1461))["T"]
    amount, rate = (run.samples[name][:, None] for name in ("amount", "rate"))
    np.testing.assert_allclose(run.predictions["level"], amount * np.exp(-rate * days), rtol=1e-12)
    assert run.evaluations["level[1460]"].shape == run.evaluations["loss"].shape
    match = agreement.matches(run)["level"]
    inside, count = agreement.coverage(match, agreement.band_of(run, "level"))
    assert inside / count == pytest.approx(0.95, abs=0.02) and headlines(run) == []
    with style.applied():
        names = [chart.name for chart in charts.draw_all(groups.Comparison([run]))[0]]
    assert names == ["corner", "output-1", "output-2", "residuals", "correlation"]
    text = execute(DSML, "export", run.path, "--samples").stdout
    table = pandas.read_csv(io.StringIO(text))
    assert list(table) == [*run.samples, "loss"]
    assert all(np.allclose(table[name], values, 1e-14, 0) for name, values in run.samples.items())
    assert "no front" in execute(DSML, "export", run.path, "--front", status=2).stderr


def test_mass_against_a_bound_is_told_from_a_prior_that_reaches_it(model_run):
    source = "def loss(a, b, c):\n    return 50 * ((a + 0.05) ** 2 + (b - 0.3) ** 2)"
    job = "[parameters]\n" + "".join(f"{name} = {{ lower = 0, upper = 1 }}\n" for name in "abc")
    run = trained(model_run, source, job + "[posterior]\nprecision = 0.05")
    piled = [each for each in headlines(run) if "piled" in each]
    assert piled == ["The posterior of a is piled against its lower bound"]
    shares = marginals.prior_shares(run, "a", np.array([0, 0.1, 0.4]))
    assert shares == pytest.approx([0.1, 0.3], abs=0.001)


def test_an_array_may_be_as_long_as_the_residuals(model_run):
    source = "def loss(x):\n    return dict(loss=x @ x, y=x[0] * np.arange(%d))"
    job = "dimension = 2\n[cns]\nsamples = 2\n[stop]\ngenerations = 1"
    run = trained(model_run, source % 10**6, job)
    assert np.array_equal(run.outputs["y"][:, -1], 999999 * run.points["x[0]"])
    failed = model_run(source % (10**6 + 1), job).train(status=1)
    assert "its output y has 1000001 numbers" in failed.stderr


def test_arrays_of_changing_length_and_numbers_named_like_theirs(model_run):
    source = """
    def loss(n):
        one_by_one = {f"{name}[{i}]": i for i in range(600 * n) for name in "uv"}
        return {"loss": n, "y": np.arange(n) + 0.5 if n > 1 else -1.0, "z[2]": n, **one_by_one}
    """
    job = '[parameters]\nn = { kind = "integer", lower = 1, upper = 3 }\n[cns]'
    table = pandas.DataFrame(trained(model_run, source, job).evaluations).groupby("n").first()
    found = table[["y", "y[0]", "y[2]", "z[2]", "u[599]", "v[1799]"]].fillna(0).values.tolist()
    assert found == [[-1, 0, 0, 1, 599, 0], [0, 0.5, 0, 2, 599, 0], [0, 0.5, 2.5, 3, 599, 1799]]
    assert "z[0]" not in table
