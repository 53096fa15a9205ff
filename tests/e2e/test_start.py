"""The answer is never worse than the start, however wide the bounds or the first spread."""

import numpy as np
import pytest

import dsml

BOWL = "def loss(x):\n    return float(((x - 0.3) ** 2).sum())\n"
NOISY = "def loss(x, rng):\n    return ((x - 0.3) ** 2).sum() + 0.01 * rng.normal() * x[0]\n"
HIDDEN = "import random\n" + BOWL.replace("sum())", "sum()) + 1e-4 * random.random()")
CLOSE = "mean = 0.301\nlower = 0\nupper = 1\n"


@pytest.fixture
def python_run(new_run, tmp_path):
    def make(model, keys, cost=300, dimension=20):
        (tmp_path / "model.py").write_text(model)
        system = f'[system]\npython = "model.py"\ndimension = {dimension}'
        return new_run(f"{system}\n[stop]\ncost = {cost}\n[cns]\n{keys}")

    return make


@pytest.mark.parametrize(
    ("model", "keys"),
    [
        (BOWL, ""),
        (BOWL, "family = 'diagonal'"),
        (BOWL + "def feasible(x):\n    return x[0] < 0.5", ""),
        (NOISY, ""),
        (NOISY, "noisy = true"),
        (HIDDEN, ""),
    ],
    ids=["plain", "diagonal", "feasible", "noisy", "declared", "hidden"],
)
def test_a_good_start_stays_the_answer(python_run, model, keys):
    run = python_run(model, CLOSE + keys)
    run.train("cns.costly=false")  # the models would find the minimum
    assert list(run["state/x"]) == [0.301] * 20
    assert "the answer is the start" in run.summary["warnings"][0]


@pytest.mark.parametrize("keys", ["", "noisy = true"])
def test_the_global_model_leaves_no_good_start_for_a_worse_point(python_run, keys):
    run = python_run(HIDDEN, CLOSE + keys, cost=100)
    run.train()
    assert np.sum((run["state/x"] - 0.3) ** 2) < 3e-3


@pytest.mark.parametrize("model", [BOWL, NOISY], ids=["plain", "noisy"])
def test_a_poor_start_is_left_behind(python_run, model):
    run = python_run(model, "mean = 2", cost=600, dimension=3)
    run.train()
    assert run["state/x"] == pytest.approx(0.3, abs=0.05)
    assert run.summary["warnings"] == []


@pytest.mark.parametrize("keys", ["kind = 'log'", "surrogate = true"])
def test_the_start_is_scored_once_and_exactly_in_the_first_generation(python_run, keys):
    run = python_run(BOWL, f"mean = 0.123\n{keys}", cost=60, dimension=1)
    run.train()
    table = dsml.load(run.folder).evaluations
    assert list(table["generation"][table["x[0]"] == 0.123]) == [table["generation"].min()]


def test_a_start_that_is_not_feasible_is_not_scored(python_run):
    run = python_run(BOWL + "def feasible(x):\n    return x[0] > 0.5", CLOSE)
    run.train()
    assert dsml.load(run.folder).evaluations["x[0]"].min() > 0.5


def test_a_run_is_no_worse_than_the_one_it_starts_from(python_run):
    first = python_run(BOWL, "lower = 0\nupper = 1", cost=3000)
    first.train()
    second = python_run(BOWL, f'lower = 0\nupper = 1\n[start]\nfrom = "{first.folder}"')
    second.train()
    assert second.summary["loss"] <= first.summary["loss"] < 1e-9


def test_the_start_competes_with_earlier_evaluations(python_run, tmp_path):
    (tmp_path / "earlier.csv").write_text("x[0],loss\n0.9,0.36\n")
    run = python_run(BOWL, 'mean = 0.3\n[start]\nevaluations = "earlier.csv"', 5, dimension=1)
    run.train()
    assert run.summary["loss"] == 0


def test_a_duel_with_the_start_resumes_with_the_same_bits(python_run):
    whole, parts = python_run(NOISY, CLOSE), python_run(NOISY, CLOSE)
    whole.train()
    parts.train("stop.cost=60")
    parts.train()
    assert whole.bits() == parts.bits()


@pytest.mark.parametrize(
    ("keys", "optimum", "cost"),
    [
        ("mean = 1\nlower = -1e20\nupper = 1e20", 0.3, 1000),
        ("lower = -1e10\nupper = 1e10", 0.3, 1000),
        ("lower = 0\nupper = 1e30", 0.3, 1000),
        ("lower = 0\nupper = 1e20", 3e19, 6000),
        ("mean = 1\nsigma = 1e20", 0.3, 6000),
        ("mean = 1\nsigma = 1e20\nlower = 0", 0.3, 20000),
        ("lower = -1e20\nupper = 1e20", 3e19, 3000),
        ("mean = 1e-18", 3e-19, 6000),
        ("", 3e-19, 20000),
    ],
)
def test_the_scale_need_not_fit_the_bounds_or_sigma(python_run, keys, optimum, cost):
    model = f"def loss(x):\n    return float(((x / {optimum} - 1) ** 2).sum())"
    run = python_run(model, keys, cost, dimension=3)
    run.train("stop.target=1e-10")
    np.testing.assert_allclose(run["state/x"], optimum, rtol=1e-5)


@pytest.mark.parametrize(("drift", "warnings"), [(-1, 1), (1, 0)])
def test_dsml_warns_when_it_ends_below_its_start(new_run, tmp_path, drift, warnings):
    (tmp_path / "model.py").write_text(
        "def init():\n    return {'z': 0.0}\ndef reward(s):\n    return s['z']\n"
        f"def step(s, rng):\n    s['z'] += {drift} + 0.1 * rng.normal()"
    )
    run = new_run('[system]\npython = "model.py"\n[dsml]\ntuner = "off"\n[stop]\ngenerations = 30')
    run.train()
    assert sum("worse than the start" in line for line in run.summary["warnings"]) == warnings
