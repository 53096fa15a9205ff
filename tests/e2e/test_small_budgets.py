"""What saves evaluations by default, descents and the surrogate, and that it keeps the bits."""

import numpy as np
import pytest

import dsml

ROSENBROCK = "def loss(x):\n    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)"
RIPPLES = "def loss(x):\n    return np.sum((x - 1.3) ** 2 + 2 * np.sin(4 * x) ** 2)"
OUTPUTS = "def loss(x):\n    return {'loss': np.sum(np.abs(x - 2) ** 1.5), 'size': x @ x}"
RESIDUALS = "def residuals(x):\n    return np.append(10 * (x[1:] - x[:-1] ** 2), np.sin(3 * x) - 2)"


def cost_of(model_run, source, keys, *settings):
    run = model_run(source, f"dimension = 5\n[cns]\n{keys}\n[stop]\ntarget = 1e-6\ncost = 20000")
    run.train(*settings)
    assert run.summary["stop_reason"] == "target"
    return run.summary["cost"]


def test_a_smooth_valley_costs_a_fraction_of_plain_sampling(model_run):
    plain = cost_of(model_run, ROSENBROCK, "descent = false\nsurrogate = false")
    assert cost_of(model_run, ROSENBROCK, "") < plain / 3


@pytest.mark.parametrize("order", ["generation", "arrival"])
def test_the_surrogate_pays_in_a_wide_job_and_fills_it(model_run, order):
    source = "def loss(x):\n    return np.sum(np.cumsum(x - 1) ** 2 * 10.0 ** np.arange(5))"
    keys = f'order = "{order}"\ndescent = false\n'
    plain = cost_of(model_run, source, keys + "surrogate = false", "parallel=16")
    assert cost_of(model_run, source, keys, "parallel=16") < plain / 2


def test_every_round_of_a_wide_job_has_work_for_all(model_run):
    run = model_run(ROSENBROCK, "dimension = 5\n[cns]\n[stop]\ncost = 1000")
    run.train("parallel=16")
    spent = np.diff(run["history/cost"], prepend=0)
    assert spent.sum() / (16 * np.ceil(spent / 16)).sum() > 0.9


def test_round_off_is_not_noise(model_run):
    source = """
    import random
    def loss(x):
        return sum((x - 0.3) ** 2 + 1) * (1 + 1e-13 * random.SystemRandom().random())
    """
    run = model_run(source, "dimension = 6\n[cns]\nlower = 0\nupper = 1\n[stop]\ncost = 100")
    run.train("cns.surrogate=true")
    assert run["state/x"] == pytest.approx(0.3, abs=1e-9)
    assert not run["cns/answer/noisy"] and len(dsml.load(run.folder).evaluations["loss"]) < 120


def test_noise_ends_the_descents(model_run):
    source = "import random\ndef loss(x):\n    return x @ x + random.SystemRandom().random()"
    run = model_run(source, "dimension = 3\n[cns]\nmean = 3\n[stop]\ncost = 3000")
    run.train()
    assert run["cns/answer/noisy"] and np.linalg.norm(run["state/x"]) < 0.7


def test_a_descent_goes_round_failures(model_run):
    source = "def loss(x):\n    return np.nan if x[0] > 1.01 else np.sum((x - 1) ** 2)"
    assert cost_of(model_run, source, "") < 200


@pytest.mark.parametrize(
    "source, rest",
    [
        (RIPPLES, "dimension = 3\n[cns]"),
        (RIPPLES, "dimension = 3\n[cns]\n[run]\nshare = 'always'\n#parallel=8"),
        (RIPPLES, "dimension = 4\n[cns]\nfamily = 'low-rank'"),
        (RIPPLES, "[parameters]\nn.kind = 'integer'\na.lower = 0\nb.kind = 'log'\n[cns]"),
        (OUTPUTS, "dimension = 3\n[cns]\n[constraints]\nsize.upper = 2"),
        (RESIDUALS, "dimension = 3\n[cns]"),
    ],
    ids=["narrow", "wide", "low-rank", "integers", "constraints", "residuals"],
)
def test_a_run_in_pieces_has_the_bits_of_a_whole_one(model_run, source, rest):
    whole, pieces, settings = model_run(source, rest), model_run(source, rest), rest.split("#")[1:]
    whole.train("stop.generations=150", *settings)
    for generations, ranks in [(1, None), (2, None), (7, None), (40, 3), (91, None), (150, None)]:
        pieces.train(f"stop.generations={generations}", *settings, ranks=ranks)
    assert pieces.bits() == whole.bits()


@pytest.mark.parametrize(
    "source, rest",
    [(RIPPLES, ""), (OUTPUTS, "[constraints]\nsize.upper = 2"), (RESIDUALS, "")],
    ids=["surrogate", "constraints", "residuals"],
)
def test_by_arrival_the_journal_replays_a_run_that_was_in_pieces(model_run, source, rest):
    rest = f"dimension = 3\n[cns]\norder = 'arrival'\n{rest}"
    first, replayed = model_run(source, rest), model_run(source, rest)
    for cost, ranks in [(5, None), (43, 3), (400, None)]:
        first.train(f"stop.cost={cost}", "parallel=8", ranks=ranks)
    replayed.folder.mkdir()
    (first.folder / "journal").rename(replayed.folder / "journal")
    replayed.train("stop.cost=400", "parallel=8")
    assert replayed.bits() == first.bits()
