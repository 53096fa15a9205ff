"""Large points, which the isotropic family makes where they are scored."""

import pickle
import signal

import numpy as np
import pytest
from harness import BUILD, DSML, ENVIRONMENT, ROOT, TORCH_PYTHON, execute, wait_until

import dsml

SIZE = 1500
CENTRE = np.random.default_rng(0).normal(size=SIZE).astype(np.float32)
ZEROS = np.zeros(SIZE, np.float32)

MODEL = """
    import os, pathlib, time

    def init(rng):
        return {"w": rng.normal(size=(50, 1400)).astype(np.float32), "target": 2.0}

    calls = 0

    def loss(s, rng):
        global calls
        assert s.w.dtype == np.float32
        if (calls := calls + 1) == 150 and "AT_CALL" in os.environ:
            pathlib.Path("reached").touch()
            time.sleep(100) if os.environ["AT_CALL"] == "wait" else 1 / 0
        time.sleep(3e-4)
        return np.mean((s.w[rng.integers(50, size=10)] - s.target) ** 2)
"""
JOB = "[cns]\nsamples = 63\n[stop]\ngenerations = 6\n[summary]\nsamples = 4"


def test_the_bits_depend_on_neither_ranks_nor_kills(model_run, tmp_path):
    whole, shared, killed = (model_run(MODEL, JOB) for _ in range(3))
    whole.train()
    assert whole["state/w"].dtype == np.float32
    assert whole["history/loss"][0] == pytest.approx(5, 0.05)
    shared.train("stop.generations=2", ranks=2)
    shared.train(ranks=3)
    assert shared.bits() == whole.bits()

    process = killed.start("checkpoint.every=0s", env=ENVIRONMENT | {"AT_CALL": "wait"})
    wait_until((tmp_path / "reached").exists)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    journal = sum(file.stat().st_size for file in (killed.folder / "journal").iterdir())
    assert 0 < journal < 300 * 150  # a point has 280,000 bytes
    killed.train()
    assert killed.bits() == whole.bits()


def test_a_failed_sample_is_made_again(model_run):
    run = model_run(MODEL, JOB)
    run.train(env=ENVIRONMENT | {"AT_CALL": "raise"}, status=1)
    assert "ran to its end" in execute(DSML, "replay", run.folder).stdout


def minibatch(x, rng):
    rows = rng.integers(SIZE, size=750)
    return float(np.mean((x[rows] - CENTRE[rows]) ** 2))


def distance(x):
    return float(np.mean((x - CENTRE) ** 2))


def test_noise_is_found_and_does_not_choose_the_answer():
    own = np.random.default_rng(1)
    for f in (minibatch, lambda x: distance(x) + 1e-3 * own.normal()):
        result = dsml.minimize(f, ZEROS + 1, stop={"cost": 4000})
        assert result.x.dtype == np.float32
        assert distance(result.x) < 0.7 * distance(ZEROS + 1)
        assert result.fun == pytest.approx(
            distance(result.x), abs=4 * result.summary["standard_error"]
        )


def test_a_minibatch_for_each_generation_is_noise_too():
    search = dsml.Search(ZEROS + 1, stop={"cost": 1000})
    for batch in range(20):
        points = search.ask()
        search.tell(points, [distance(x) + 10 * (batch > 0) for x in points])
    assert distance(search.result.x) < 0.95 * distance(ZEROS + 1)  # and not the first batch's best


def test_under_noise_a_start_that_cannot_be_beaten_is_kept():
    own = np.random.default_rng(1)
    with pytest.warns(match="the answer is the start"):
        result = dsml.minimize(
            lambda x: distance(x) + 0.01 * own.normal(), CENTRE, stop={"cost": 1000}
        )
    assert np.array_equal(result.x, CENTRE)


@pytest.mark.filterwarnings("ignore:.*not finite")
def test_without_noise_it_converges_beside_failures_and_from_a_plateau():
    for f, start in (
        (lambda x: np.sum((x - 1) ** 2) if x.max() < 1.5 else np.nan, 0),
        (lambda x: np.sum((np.round(x) - 3) ** 2), 0),
    ):
        result = dsml.minimize(f, np.full(20, start), family="isotropic")
        assert result.message == "converged"
        assert result.fun == f(result.x) < 1e-15


@pytest.mark.filterwarnings("ignore:every point")
def test_weights_that_begin_tiny_learn_as_zeros_do():
    def loss(x, rng):
        return ((x - 0.1) ** 2).mean() + 1e-9 * rng.random()

    starts = [np.full(1100, size, np.float32) for size in (0, 1e-7)]
    of_zeros, of_tiny = (dsml.minimize(loss, each, stop={"cost": 3000}).fun for each in starts)
    assert of_tiny < 1.5 * of_zeros < 0.007


def test_a_loss_that_ignores_the_point_fails():
    result = dsml.minimize(lambda x, rng: rng.random(), ZEROS, stop={"cost": 400})
    assert (result.success, result.message) == (False, "unreliable")


def test_a_loop_of_ones_own_has_the_same_bits():
    wanted = dsml.minimize(distance, ZEROS, stop={"cost": 100})
    search = dsml.Search(ZEROS.reshape(30, 50), stop={"cost": 100})
    while not search.done:
        points = search.ask()[::-3]
        assert (points.dtype, points.shape[1:]) == (np.float32, (30, 50))
        changed = points[0].copy()
        changed[-1, -1] += 1
        with pytest.raises(dsml.JobError, match="unchanged"):
            search.tell([changed], [0])
        search.tell(points, [distance(x.ravel()) for x in points])
        search = pickle.loads(pickle.dumps(search))
    assert np.array_equal(search.result.x.ravel(), wanted.x)


def test_a_folder_goes_on_only_from_its_own_start(tmp_path):
    dsml.minimize(minibatch, ZEROS, stop={"cost": 100}, output=tmp_path)
    with pytest.raises(dsml.JobError, match="start is not the one"):
        dsml.minimize(minibatch, ZEROS + 1, output=tmp_path)
    resumed = dsml.minimize(minibatch, ZEROS, stop={"cost": 300}, output=tmp_path)
    assert np.array_equal(resumed.x, dsml.minimize(minibatch, ZEROS, stop={"cost": 300}).x)


def test_bounds_take_another_family_unless_this_one_is_named():
    assert dsml.Search(ZEROS, bounds=[(-1, 1)]).job["cns"]["family"] == "auto"
    with pytest.raises(dsml.JobError, match='family cannot be "isotropic" with lower'):
        dsml.Search(ZEROS, bounds=[(-1, 1)], family="isotropic")


NETWORK = """
import torch
from torch import nn

X = torch.randn(500, 4, generator=torch.Generator().manual_seed(0))

def init(width=8):
    frozen = nn.Linear(4, width).requires_grad_(False)
    return nn.Sequential(frozen, nn.BatchNorm1d(width), nn.Dropout(0.01), nn.Linear(width, 1))

def loss(net):
    x = X[torch.randint(500, (64,))]
    return ((net(x)[:, 0] - x[:, 0]) ** 2).mean()
"""
TRAINING = """
import dsml, torch
from mine import X, init, loss
from torch import nn

torch.manual_seed(0)
net = init()
before, stream = [each.clone() for each in net.parameters()], torch.get_rng_state()
whole = dsml.minimize(loss, net, stop={"cost": 600}).x
assert torch.equal(stream, torch.get_rng_state())
assert all(map(torch.equal, before, net.parameters()))
assert torch.equal(whole[0].weight, net[0].weight)
assert loss(whole.eval()) < 0.2 < 0.5 < loss(net.eval())

dsml.minimize(loss, net.train(), stop={"cost": 100}, output="kept")
net[3].reset_parameters()
resumed = dsml.minimize(loss, net, stop={"cost": 600}, output="kept").x
again = dsml.minimize(loss, resumed, stop={"cost": 600}, output="kept").x  # with no training left
for each in (resumed, again):
    assert all(map(torch.equal, whole.parameters(), each.parameters()))
assert all(map(torch.equal, whole.buffers(), resumed.buffers()))

def has_right_statistics(net):
    inputs, norm = net[0](X), net[1]
    return torch.allclose(norm.running_mean, inputs.mean(0), atol=0.1) and torch.allclose(
        norm.running_var, inputs.var(0), rtol=0.2
    )

assert has_right_statistics(whole) and has_right_statistics(again) and whole[1].momentum == 0.1

def refusal(*arguments, **options):
    try:
        dsml.minimize(*arguments, stop={"cost": 10}, **options)
    except dsml.JobError as fault:
        return str(fault)

assert "0.weight is not trained" in refusal(loss, init(), output="kept")
assert "1.running_mean" in refusal(lambda net: loss(net.train()) + loss(net.eval()), init())
spectral = nn.utils.parametrizations.spectral_norm(nn.Linear(4, 2))
assert "parametrizations.weight" in refusal(loss, spectral)

def clipping(net):
    net.weight.data = net.weight.clamp(-0.01, 0.01)
    return loss(net)

assert "changes the module's weight" in refusal(clipping, nn.Linear(4, 1))
assert not refusal(lambda net: net(torch.arange(5)).sum(), nn.Embedding(5, 9, max_norm=0.1))

def inside(net):
    assert net.weight.double().abs().max() <= 0.1
    return loss(net)

for cost in (20, 40):
    dsml.minimize(inside, nn.Linear(4, 1), bounds=[(-0.1, 0.1)], stop={"cost": cost}, output="box")

import sys
system = {"python": "mine.py", "width": 12, "interpreter": sys.executable}
trained = dsml.train({"system": system, "cns": {}, "stop": {"cost": 600}}, quiet=True).model()
assert trained[0].out_features == 12 and has_right_statistics(trained) and loss(trained) < 0.2
"""


def test_a_torch_module_comes_back_trained(tmp_path):
    (tmp_path / "mine.py").write_text(NETWORK)
    paths = {"PYTHONPATH": f"{ROOT}/src/python", "DSML_BUILD": str(BUILD), "OMP_NUM_THREADS": "1"}
    execute(TORCH_PYTHON, "-c", TRAINING, cwd=tmp_path, env=ENVIRONMENT | paths)


NEAR = CENTRE[:20].astype(float)


def ridge(x):
    return (x[0] - 5) ** 2 + 100 * np.linalg.norm(x[1:] - NEAR[1:])


@pytest.mark.filterwarnings("ignore:.*not finite")
@pytest.mark.parametrize(
    "f, start, cause",
    [
        (lambda x: abs(x - 1).max(), ZEROS, "kink"),
        (ridge, 0 * NEAR, "kink"),  # after 500 evaluations for each coordinate
        (lambda x: ((x - 1) ** 2).mean() if x.min() >= 0 else np.nan, ZEROS, "fail"),
        (lambda x: np.float32(1e7) + ((x - 1) ** 2).mean(), ZEROS[:100], "rounding"),
    ],
)
def test_a_stall_is_not_convergence(f, start, cause):
    with pytest.warns(match=f"stalled .*{cause}"):
        result = dsml.minimize(f, start, family="isotropic")
    assert (result.success, result.message) == (False, "unreliable")


@pytest.mark.parametrize(
    "f, start, least, within",
    [
        (lambda x: np.linalg.norm(x - NEAR), 0 * NEAR, 0, 1e-10),
        (lambda x: abs(x - NEAR).sum(), NEAR, 0, 0),
        (lambda x: np.maximum(NEAR - x, 0).sum(), 0 * NEAR, 0, 0),
        (lambda x: (np.exp(x - 1) - x).sum(dtype=np.float32) + np.float32(9), ZEROS[:20], 9, 1e-4),
        (lambda x: ((x - np.float32(1e7)) ** 2).mean(), ZEROS[:8], 0, 10),
    ],
    ids=["a cone", "a kink", "a plateau", "in rounding", "a slope that rounding hides at first"],
)
def test_a_minimum_is_shown_to_be_one(f, start, least, within):
    result = dsml.minimize(f, start, family="isotropic")
    assert result.message == "converged"
    assert result.fun == pytest.approx(least, abs=within)


def test_the_test_of_a_minimum_depends_on_neither_ranks_nor_stops(model_run):
    model = "def loss(x): return np.sum((x - 1) ** 2)\ndimension = 3"
    job = """
        [run]
        share = "always"
        [stop]
        generations = 100
        [cns]
        family = "isotropic"
        samples = 15
        mean = 2
        tolerance = 0.1
    """
    whole, shared = model_run(model, job), model_run(model, job)
    whole.train()
    assert whole["history/restarts"][-1] > 0
    first_test = np.argmax(whole["history/restarts"])  # ends there, and has 3 generations a scale
    shared.train(f"stop.generations={first_test - 1}")
    shared.train(ranks=2)
    assert shared.bits() == whole.bits()


def test_libdsml_says_which_points_are_large():
    def family(start, **options):
        return dsml.Search(start, **options).job["cns"]["family"]

    usual = np.random.default_rng(0).normal(size=10_001)
    mixed = usual * 100.0 ** (np.arange(usual.size) % 2)
    assert (
        family(usual) == family(mixed, sigma=1) == family(usual[:1001], noisy=True) == "isotropic"
    )
    assert family(mixed) == family(usual[:1001]) == family(ZEROS[:1000]) == "auto"
    for start, wanted in ((usual, "isotropic"), (mixed, "auto")):  # as in a job file
        job = {"system": {"dimension": start.size}, "cns": {"mean": start.tolist()}}
        assert dsml.Search.from_job(job).job["cns"]["family"] == wanted
