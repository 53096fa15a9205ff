"""Problems on which a search stalls or strays."""

import numpy as np
import pytest

CIGAR = """
vectorized = True
AXIS = np.ones(100) / 10
def loss(x):
    along = (x * AXIS).sum(axis=1)
    return along**2 + 1e8 * ((x - along[:, None] * AXIS) ** 2).sum(axis=1)
"""
NOISY = """
def loss(x, rng):
    own = np.random.default_rng([rng.integers(2**63), *x.view(np.uint64)])
    return x @ x * np.exp(own.standard_normal())
"""
ELLIPSOID = "def loss(x):\n    return np.sum(1e6 ** np.linspace(0, 1, len(x)) * x * x)"


def summaries(model_run, source, rest):
    for seed in (1, 2, 3):
        run = model_run(source, rest)
        run.train(f"seed={seed}", "run.evaluations=false")
        yield run.summary


def test_a_search_that_still_gains_is_not_ended(model_run):
    rest = "dimension = 100\n[cns]\nmean = 3\nrestarts = 0\ndescent = false\n[stop]\ntarget = 1e-8"
    assert {each["stop_reason"] for each in summaries(model_run, CIGAR, rest)} == {"target"}


def test_noise_that_grows_with_the_loss(model_run):
    rest = "dimension = 6\n[cns]\nmean = 3\nsigma = 1\n[stop]\ncost = 8000"
    assert max(each["loss"] for each in summaries(model_run, NOISY, rest)) < 1e-3


def test_integers_do_not_stall_the_reals(model_run):
    named = "".join(f'x{i}.kind = "{"real" if i % 2 else "integer"}"\n' for i in range(30))
    rest = f"[parameters]\n{named}[cns]\nmean = 1\nsigma = 1.2\n[stop]\ntarget = 1e-6\ncost = 31000"
    assert {each["stop_reason"] for each in summaries(model_run, ELLIPSOID, rest)} == {"target"}


@pytest.mark.parametrize("dimension, has_axes", [(200, False), (201, True)])
def test_auto_takes_the_low_rank_family_where_it_pays(new_run, dimension, has_axes):
    run = new_run(f'[system]\nname = "sphere"\ndimension = {dimension}\n[cns]\nmean = 1')
    run.train("stop.generations=20")
    assert ("cns/family/axes" in run.bits()) == has_axes
    assert np.all(run["cns/covariance" if dimension == 200 else "cns/variance"].sum(axis=0) != 0)
