"""python = "mine.py": what a model may look like, and what it is told when it is wrong."""

import csv

import numpy as np
import pytest
from harness import DSML, ENVIRONMENT, ROOT, execute

SELECTION = '[dsml]\ntuner = "off"\nmutants = 5\nmu = 3\ntau = 20\n[stop]\ngenerations = 4\n'
CNS = "dimension = 3\n[cns]\n[stop]\ngenerations = 4\n"
NAMED = """
[parameters]
rate = { kind = "log", lower = 1e-4, upper = 1 }
depth = { kind = "integer", lower = 1, upper = 9 }
shape = { choices = ["flat", "round", "it's {odd}"] }
[cns]
[stop]
generations = 80
"""
ONE_FIELD = "def init(): return {'z': 0.0}\ndef reward(s): return s.z\n"


@pytest.mark.parametrize("futures", ["shared", "independent"])
def test_vectorized_ou_follows_the_built_in_one(new_run, futures):
    rest = f"reward_noise = 1\n{SELECTION}"
    ours = new_run(f'[system]\nname = "ou"\n{rest}')
    theirs = new_run(f'[system]\npython = "{ROOT}/jobs/models/ou.py"\n{rest}')
    for run in (ours, theirs):
        run.train(f"dsml.futures={futures}", "stop.generations=30")
    for path in ("state/z", "state/y", "history/reward"):
        assert theirs[path] == pytest.approx(ours[path], rel=1e-10)


# Each has what a step must not carry over unseen: an alias, a wider type, a transposed array.
PLAIN = """
class Learner:
    def init(self, rng):
        return dict(w=rng.normal(size=(9, 9)), old=np.zeros((9, 9)), level=np.float32(1), t=0,
                    count=np.int32(0), up=False)

    def step(self, s, rng):
        s.w += 0.1 * rng.standard_t(5, size=(9, 9))
        s.level = s.level * np.float64(1.01) + (s.w - s.old).sum(axis=0)[0]
        while rng.random() < 0.5:
            s.count += 1
        s.w = s.w.T
        s.old, s.t, s.up = s.w, s.t + 0.5, s.level > 0

    def reward(self, s, rng):
        return s.level + s.count + s.up + rng.normal()
"""
VECTORIZED = """
class Learner:
    vectorized = True

    def init(self, rng):
        return dict(w=rng.normal(size=(9, 9)), old=np.zeros((9, 9)), level=np.float32(1), t=0,
                    count=np.int32(0), up=False)

    def step(self, s, rng):
        s.w += rng.normal(0, 0.1, size=s.w.shape)
        s.level = s.level * np.float64(1.01) + (s.w - s.old).sum(axis=1)[:, 0]
        s.count += rng.integers(3)
        s.w = s.w.transpose(0, 2, 1)
        return dict(old=s.w, t=s.t + 0.5, up=s.level > 0)

    def reward(self, s, rng):
        return s["level"] + s.count + s.up + rng.uniform(-1, 1)
"""
MATRIX = """
vectorized = 16
W = np.random.default_rng(0).normal(size=(40, 40)) / 6

def init():
    return {"h": np.zeros(40)}

def step(s, rng):
    assert len(s.h) == 16
    s.h = np.tanh(s.h @ W) + rng.normal(size=s.h.shape)

def loss(s):
    return s.h @ W[0]
"""


@pytest.mark.parametrize("source", [PLAIN, VECTORIZED, MATRIX], ids=["plain", "rows", "matrix"])
def test_same_bits_at_any_rank_and_lane_count_and_after_a_resume(model_run, source):
    alone, resumed = model_run(source, SELECTION), model_run(source, SELECTION)
    execute(DSML, "check", alone.job)
    alone.train()
    resumed.train("stop.generations=2", "run.lanes=1")
    resumed.train("run.share=always", ranks=3)
    assert resumed.bits() == alone.bits()
    if source is not MATRIX:
        types = [alone[f"state/{name}"].dtype for name in ("w", "level", "t", "count", "up")]
        assert types == [np.float64, np.float32, np.float64, np.int32, np.uint8]
        assert alone["state/t"] == 4 * 3 * 0.5


@pytest.mark.parametrize("vectorized", [False, True])
def test_draws_have_their_distributions(model_run, vectorized):
    source = f"""
    vectorized = {vectorized}
    def init(): return dict(draws=np.zeros((4, 2000)))
    def step(s, rng):
        size = s.draws[..., 0, :].shape
        s.draws = np.stack([rng.normal(1, 2, size), rng.uniform(2, 4, size),
                            rng.exponential(3, size), rng.integers(-1, 2, size)], axis=-2)
    def reward(s): return s.draws[..., 0, 0]
    """
    run = model_run(source, SELECTION)
    run.train("stop.generations=1")
    draws, deviations = run["state/draws"], np.array([2, 3**-0.5, 3, (2 / 3) ** 0.5])
    assert np.all(abs(draws.mean(axis=1) - [1, 3, 3, 0]) < 4 * deviations / 2000**0.5)
    assert np.allclose(draws.std(axis=1), deviations, rtol=0.12)


@pytest.mark.parametrize(
    "source",
    [
        """
        def loss(shape, depth, rate):
            assert (type(rate), type(depth), type(shape)) == (float, int, str)
            return np.log(rate / 0.01) ** 2 + abs(depth - 7) + (shape != "it's {odd}")
        """,
        """
        vectorised = True
        def reward(**p):
            odd = p["shape"] == "it's {odd}"
            return odd - np.log(p["rate"] / 0.01) ** 2 - abs(p["depth"] - 7)
        """,
    ],
    ids=["plain", "rows"],
)
def test_named_parameters_arrive_by_name_and_kind(model_run, source):
    run = model_run(source, NAMED)
    run.train()
    assert run["state/x"] == pytest.approx([0.01, 7, 2], rel=0.02)


def test_feasible_and_report(model_run):
    source = """
    dimension = 2
    def loss(x):
        assert x[0] >= 1
        return x @ x
    def feasible(x): return x[0] >= 1
    def report(x): return {"first coordinate": x[0]}
    """
    run = model_run(source, "[cns]\nmean = 3\n[stop]\ngenerations = 80\n")
    run.train()
    assert run.summary["loss"] == pytest.approx(1, abs=0.01)
    assert run.summary["metrics"] == {"first coordinate": run["state/x"][0]}


def test_only_a_model_that_draws_is_taken_for_noisy(model_run):
    source = "def loss(x, rng, noise=0.0): return x @ x + (noise and rng.normal(0, noise))"
    run = model_run(source, CNS)
    assert "fresh scores" not in run.train().stdout
    assert "of 64 fresh scores" in run.train("--fresh", "system.noise=1").stdout


def test_every_rank_gets_the_same_options_in_one_process(model_run, tmp_path):
    source = """
    import os
    from pathlib import Path

    class Model:
        def __init__(self, data: Path, gain, sizes=(1, 2), rates=(0.5,), tag="a", fast=False,
                     scale: float = 1, none=None, one=None, empty=("b",), top=np.inf, dimension=0):
            seen = {key: value for key, value in locals().items() if key != "self"}
            Path(f"{os.getpid()}.seen").write_text(repr(seen))
        def loss(self, x): return x @ x
    """
    given = (
        'data = "mine.py"\ngain = 2.0\nsizes = [3]\nrates = 1\none = [4]\nempty = []\nFast = true\n'
    )
    model_run(source, given + CNS).train("run.share=always", ranks=3)
    expected = dict(data=tmp_path / "mine.py", gain=2.0, sizes=(3,), rates=(1.0,), tag="a")
    expected |= dict(fast=True, scale=1.0, none=None, one=[4], empty=[], top=np.inf, dimension=3)
    assert [path.read_text() for path in tmp_path.glob("*.seen")] == [repr(expected)] * 3


def test_a_sweep_shares_one_process_per_rank_and_no_globals(model_run, tmp_path):
    (tmp_path / "settings.py").write_text("floor = None")
    source = """
    import os, settings
    open(f"{os.getpid()}.seen", "w").close()

    class Model:
        def __init__(self, floor=0.0): settings.floor = floor
        def loss(self, x): return settings.floor
    """
    run = model_run(source, CNS + '[sweep]\n"system.floor" = [1, 2, 3, 4]')
    run.train("run.share=always", ranks=2)
    assert len(list(tmp_path.glob("*.seen"))) == 2
    with open(run.folder / "sweep.csv") as table:
        assert [float(row["loss"]) for row in csv.DictReader(table)] == [1, 2, 3, 4]


def test_printing_and_reading_harm_nothing(model_run, tmp_path):
    source = """
    import os, sys
    print("loading")
    def loss(x):
        print("é" * 10000, x)
        os.write(1, b"\\0\\xff")
        assert sys.stdin.read() == ""
        return x @ x
    log = open("log.txt", "w")
    log.write("flushed at the end")
    if __name__ == "__main__":
        raise SystemExit("only when run as a script")
    """
    noisy = model_run(source, CNS)
    assert "loading" in noisy.train().stderr
    assert (tmp_path / "log.txt").read_text() == "flushed at the end"
    assert "loading" not in noisy.train("--dry-run").stdout
    quiet = model_run("def loss(x): return x @ x", CNS)
    quiet.train()
    assert noisy.bits() == quiet.bits()


def test_an_exception_comes_back_once_with_its_traceback(model_run):
    source = """
    def inner(x): raise ValueError("no such pendulum")
    def loss(x): return inner(x)
    """
    errors = model_run(source, CNS).train("run.share=always", ranks=3, status=1).stderr
    assert errors.count("ValueError: no such pendulum") == 1
    assert 'mine.py", line 4, in loss' in errors and 'mine.py", line 3, in inner' in errors
    assert "dsml_runner" not in errors


@pytest.mark.parametrize(
    "source, rest, status, message",
    [
        ("def loss(x:", CNS, 2, 'mine.py", line 2'),
        ("def cost(x): return 0", CNS, 2, "no function named loss or reward"),
        ("def loss(x): return 0", "[cns]", 2, "system.dimension is required"),
        ("def loss(x, gain=1.0): 0", "gian = 2\n" + CNS, 2, ":3: unknown key system.gian; did you"),
        ("def loss(x, gain=1.0): 0", 'gain = "a"\n' + CNS, 2, ":3: system.gain must be a finite"),
        ("def loss(x, gain): return 0", CNS, 2, "system.gain is required"),
        ("def loss(rate, dept, shape): 0", NAMED, 2, "[parameters.depth]; did you mean dept?"),
        ("class A:\n loss = len\nclass B:\n loss = len", CNS, 2, "several models, A and B"),
        ("def init(): return {'z': 'a'}\ndef loss(s): 0", SELECTION, 2, "a field is a number or"),
        ("def loss(): return 1", CNS, 2, "loss must take the point"),
        (
            "def step(s): pass\ndef loss(s): return s.z",
            SELECTION,
            2,
            "a model with step needs init",
        ),
        ("vectorized = True\ndef loss(x, rng): rng.poisson()", CNS, 1, "rng has normal, "),
        ("def loss(x): pass", CNS, 1, "loss must return one number, not None"),
        ("vectorized = True\ndef loss(x): return x.sum()", CNS, 1, "one number per row"),
        ("def loss(x): raise SystemExit(3)", CNS, 1, "SystemExit: 3"),
        ("def loss(x): raise OSError('ab' * 9999 + 'c')", CNS, 1, "ababc"),
        ("import os\ndef loss(x): os._exit(3)", CNS, 1, "Python process exited with status 3"),
        ("import os\ndef loss(x): os.kill(os.getpid(), 11)", CNS, 1, "Segmentation fault"),
        ("import os\ndef loss(x): return os.write(3, b'a' * 99)", CNS, 1, "makes no sense"),
        (
            ONE_FIELD + "def step(s): s.zz = 1",
            SELECTION,
            1,
            "step set zz; the fields from init are z",
        ),
        (ONE_FIELD + "def step(s): s.z = [1, 2]", SELECTION, 1, "has shape (), and was given (2,)"),
        (ONE_FIELD + "def step(s): return s.z + 1", SELECTION, 1, "step must change the state"),
        (
            ONE_FIELD + "vectorized = True\ndef step(s, rng):\n s.z += 1\n"
            " if s.z[0] > 2: rng.normal()",
            SELECTION,
            1,
            "must draw as many random numbers in every call",
        ),
    ],
)
def test_a_fault_is_named(model_run, source, rest, status, message):
    assert message in model_run(source, rest).train(status=status).stderr


def test_it_runs_in_the_users_environment(model_run, tmp_path):
    execute("python3", "-m", "venv", "--without-pip", tmp_path / "env")
    run = model_run("import sibling\ndef loss(x): return sibling.LOSS + x @ x", CNS)
    active = ENVIRONMENT | {"VIRTUAL_ENV": str(tmp_path / "env")}
    errors = run.train(env=active, status=2).stderr
    assert f"{tmp_path}/env/bin/python cannot import NumPy" in errors

    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "numpy.pth").write_text(f"{np.__path__[0]}/..\n")
    (packages / "only_here.py").write_text("LOSS = 1000")
    (tmp_path / "sibling.py").write_text("from only_here import LOSS")
    run.train("system.interpreter=env/bin/python")
    assert run.summary["loss"] >= 1000
