"""A calibration as users meet it: gaps in the data, a model that is edited, and rounded outputs."""

import math
import re

import numpy as np
import pytest

import dsml
from dsml.report import agreement, groups, page

T = np.linspace(0, 1, 12)
SEEN = 1 + 2 * T + 0.1 * np.random.default_rng(1).normal(size=len(T))
LINE = f"""
import time
import numpy as np
T, SEEN = np.array({T.tolist()}), np.array({SEEN.tolist()})
def residuals(a, b, c=0.0):
    level = a + b * T + c * T**2
    return RESULT
"""
PARAMETERS = """
[parameters]
a = { lower = -5, upper = 5, start = START }
b = { lower = -5, upper = 5 }
""".replace("START", repr(float(SEEN[0])))  # where the first residual is 0 by chance
POSTERIOR = PARAMETERS + "[posterior]\nprecision = 0.1\n"


def line(result):
    return LINE.replace("RESULT", result)


def log_evidence(noise):
    """Of the line, under its flat prior, and one of 1 / noise if that is not given."""
    slopes = np.column_stack([T**0, T])
    squares, half = np.linalg.lstsq(slopes, SEEN, rcond=None)[1][0], (len(T) - 2) / 2
    volume = -math.log(100) - np.linalg.slogdet(slopes.T @ slopes)[1] / 2
    if noise:
        return volume - half * math.log(2 * math.pi * noise**2) - squares / 2 / noise**2
    return volume + math.lgamma(half) - math.log(2) - half * math.log(math.pi * squares)


@pytest.mark.parametrize("settings", [[], ["posterior.noise=0.1"], ["stop.cost=150"]])
def test_a_posterior_leaves_out_residuals_that_are_always_0(model_run, settings):
    run = model_run(line("np.append(level - SEEN, np.zeros(20))"), POSTERIOR)
    run.train(*settings)
    found, noise = dsml.load(run.folder), 0.1 * ("posterior.noise=0.1" in settings)
    assert found.posterior["log_evidence"] == pytest.approx(log_evidence(noise), abs=0.3)
    assert noise or 0.05 < np.median(found.samples["noise"]) < 0.09
    assert not found.summary["warnings"] or "stop.cost=150" in settings


def test_a_residual_that_is_seldom_other_than_0_counts_whenever_the_run_stops(model_run):
    source = line("np.append(level - SEEN, 1e-9 * (abs(b - 2) < 0.2))")
    whole, cut = model_run(source, POSTERIOR), model_run(source, POSTERIOR)
    whole.train()
    for generations in (1, 2, 3):
        cut.train(f"stop.generations={generations}", status=None)
    cut.train("stop.generations=1000")
    assert whole["residuals/is_observed"].all()
    assert np.array_equal(whole["posterior/samples"], cut["posterior/samples"])


FRONT = PARAMETERS + '[objectives]\nlow = "min"\nhigh = "max"\n'


@pytest.mark.parametrize(
    ("job", "ahead", "message"),
    [
        (PARAMETERS + "[cns]\n", "a + 2 * b", "gave the ahead"),
        (POSTERIOR, "a + T * b", "other numbers in its output ahead"),
        (FRONT, "a + 2 * b", "gave the ahead"),
    ],
)
def test_a_changed_output_refuses_a_resume_but_a_new_one_or_a_time_does_not(
    model_run, tmp_path, job, ahead, message
):
    def source(more):
        rest = f"took=time.perf_counter(), day=int(time.time()), {more})"
        if job is FRONT:
            return line("dict(low=a + b, high=a - b, " + rest).replace("def residuals", "def loss")
        return line("dict(residuals=level - SEEN, " + rest)

    run = model_run(source("gone=a"), job)
    (path,) = tmp_path.glob("*.py")
    run.train("stop.generations=1", status=None)
    path.write_text(source(f"ahead=100 * ({ahead})"))
    run.train("stop.generations=1", status=None)
    path.write_text(source(f"ahead={ahead}"))
    assert message in run.train("stop.generations=2", status=2).stderr


def test_posteriors_are_ranked_by_their_evidence(model_run):
    plain, bent = (model_run(line("level - SEEN"), POSTERIOR) for _ in range(2))
    plain.train()
    bent.train("parameters.c={lower=-50,upper=50}")
    runs = [dsml.load(each.folder) for each in (bent, plain)]
    assert runs[0].summary["loss"] < runs[1].summary["loss"]
    text = re.sub("<[^>]*>", " ", page._ranking(groups.Comparison(runs)))
    evidence = re.search(r"Median log evidence.* without c +1 +(\S+) ± .* with c ", text)
    assert float(evidence[1].replace("−", "-")) == pytest.approx(log_evidence(0), abs=0.3)


def test_residuals_keep_their_places_after_a_gap(model_run):
    gaps = "np.ma.masked_where(np.arange(12) % 5 == 2, level - SEEN)"
    run = model_run(
        line(f"dict(residuals={gaps}, level=level)"), PARAMETERS + "[cns]\nrestarts = 0"
    )
    run.train()
    found = dsml.load(run.folder)
    places = agreement.numbering(found, agreement.residuals_of(found))
    assert list(places) == [0, 1, 3, 4, 5, 6, 8, 9, 10, 11]
