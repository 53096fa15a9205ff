"""dsml.minimize, maximize, Search and train."""

import copy
import os
import pickle
import signal
import sys
import threading
import zlib
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from harness import ENVIRONMENT, ROOT, Run, execute, wait_until
from scipy.optimize import rosen

import dsml

NAMED = {
    "held": 2.5,
    "rate": {"kind": "log", "lower": 1e-4, "upper": 1},
    "layers": {"kind": "integer", "lower": 1, "upper": 6},
    "shape": {"choices": ["round", "flat"]},
}
BEST = {"held": 2.5, "rate": pytest.approx(0.01, rel=1e-3), "layers": 4, "shape": "flat"}


def by_name(held, rate, layers, shape):
    assert (type(held), type(rate), type(layers)) == (float, float, int)
    return np.log(100 * rate) ** 2 + abs(layers - 4) + (shape == "round")


@pytest.fixture(autouse=True)
def local_mpi(monkeypatch, tmp_path):
    for name in ENVIRONMENT.keys() - os.environ.keys():
        monkeypatch.setenv(name, ENVIRONMENT[name])
    monkeypatch.chdir(tmp_path)


def test_a_closure_with_no_stop_rule_and_no_files(tmp_path, capfd):
    centre, calls = np.array([[1.0, 2], [3, 4]]), []

    def distance(x, power):
        calls.append(x)
        return np.sum(abs(x - centre) ** power)

    result = dsml.minimize(distance, np.zeros((2, 2)), args=(2,))
    assert result.x == pytest.approx(centre) and result.fun == distance(result.x, 2)
    assert result.success and result.message == "converged" and result.nfev == len(calls) - 1 < 2000
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")


def test_maximize_with_bounds_and_a_target():
    result = dsml.maximize(lambda x: int(10 * x[0]), [0], bounds=[(None, 3)], stop={"target": 29})
    assert 2.9 <= result.x[0] <= 3 and result["fun"] >= 29 and result.message == "target"


@pytest.mark.parametrize(
    "f", [by_name, lambda **p: by_name(**p), lambda p: by_name(**p) + 0 * p[1] * p["layers"]]
)
def test_named_parameters(f):
    result = dsml.minimize(f, parameters=NAMED, stop={"cost": 600})
    assert result.parameters == BEST == dict(pickle.loads(pickle.dumps(result.x)))
    for each in copy.copy(result.x), copy.deepcopy(result.x):
        assert dict(each) == BEST and not np.shares_memory(each, result.x)


def test_constraints_and_residuals():
    def design(x):
        return {"loss": (x[0] - 2) ** 2 + (x[1] - 1) ** 2, "radius": np.hypot(*x)}

    result = dsml.minimize(design, [0, 0], constraints={"radius": {"upper": 1}})
    assert result.x == pytest.approx(np.array([2, 1]) / 5**0.5, abs=1e-5)
    with pytest.warns(match="no point was found"):
        assert not dsml.minimize(design, [0, 0], constraints={"radius": {"upper": -1}}).success
    t, y = np.arange(5), np.array([1.1, 2.9, 5.2, 6.8, 9.1])
    fit = dsml.minimize(lambda x: x[0] * t + x[1] - y, [1, 0], residuals=True)
    line, covariance = np.polyfit(t, y, 1, cov=True)
    assert fit.x == pytest.approx(line) and fit.nfev < 30
    assert fit.standard_errors == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-5)


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_an_executor_changes_no_bit(kind):
    options = {"parallel": 4, "stop": {"cost": 300}, "seed": 5}
    pool = (
        ThreadPoolExecutor(3) if kind == "threads" else ProcessPoolExecutor(2, get_context("fork"))
    )
    with pool:
        shared = dsml.minimize(rosen, [0, 0, 0], executor=pool, **options)
    alone = dsml.minimize(rosen, [0, 0, 0], **options)
    assert (shared.x.tobytes(), shared.nfev) == (alone.x.tobytes(), alone.nfev)


def test_a_callback_sees_the_progress_and_stops_it():
    seen = []
    result = dsml.minimize(rosen, [-1, 2], callback=lambda r: seen.append(r.fun) or r.fun < 0.1)
    assert seen == sorted(seen, reverse=True) and seen[-1] == result.fun < 0.1 <= seen[-2]
    assert result.message == "callback" and not result.success


@pytest.mark.parametrize("at", [3, 40])
def test_ctrl_c_gives_the_best_so_far_and_a_folder_goes_on(at):
    scores = []

    def interrupted(x):
        if len(scores) == at:
            scores.append(np.inf)
            signal.raise_signal(signal.SIGINT)
        scores.append(rosen(x))
        return scores[-1]

    options = {"stop": {"cost": 100}, "output": "run"}
    result = dsml.minimize(interrupted, [-1, 2], **options)
    assert result.message == "interrupted" and result.fun == min(scores) == rosen(result.x)
    assert dsml.load("run").status["state"] == "stopped"
    resumed = dsml.minimize(interrupted, [-1, 2], **options)
    whole = dsml.minimize(rosen, [-1, 2], stop={"cost": 100})
    assert resumed.x.tobytes() == whole.x.tobytes()
    assert 1 < len(scores) - whole.nfev <= 1 + 7  # the one that was cut short, and the old points


def test_an_exception_of_f_comes_through_and_a_mended_f_goes_on():
    with pytest.raises(ZeroDivisionError):
        dsml.minimize(lambda x: 1 / 0, [0], output="run")
    assert dsml.minimize(lambda x: abs(x[0] - 1), [0], output="run").fun < 1e-9


def test_the_progress_bar(capsys):
    dsml.minimize(rosen, [0, 0], stop={"cost": 200}, progress=True)
    assert "200/200" in capsys.readouterr().err


@pytest.mark.parametrize(
    "source, tables, options",
    [
        ("def loss(x):\n    return np.sum(abs(x - 1) ** 1.5)", "", {}),
        ("def loss(x, rng):\n    return x @ x + rng.normal()", "", {}),
        ("def residuals(x):\n    return np.append(np.sin(x), x @ x - 2)", "", {}),
        (
            "def loss(x):\n    return {'loss': x.sum(), 'size': x @ x, 'cost': 2}",
            "[constraints]\nsize.upper = 1",
            {"constraints": {"size": {"upper": 1}}},
        ),
    ],
    ids=["plain", "noisy", "residuals", "constraints"],
)
def test_a_folder_has_the_bits_of_the_same_job_under_mpirun(model_run, source, tables, options):
    job = model_run(source, f"dimension = 3\n[cns]\nmean = [2, 3, 4]\nsigma = 1\n{tables}")
    job.train("seed=7", "stop.cost=400", ranks=3)
    exec(source, made := {"np": np})
    f = made.get("loss") or made["residuals"]
    result = dsml.minimize(f, [2, 3, 4], 1.0, seed=7, stop={"cost": 400}, output="own", **options)
    own = Run(job.job, "own")
    assert own.bits() == job.bits() and result.fun == own.summary["loss"] == job.summary["loss"]
    ours, theirs = (dsml.load(each.folder).evaluations["loss"] for each in (own, job))
    assert sorted(ours) == sorted(theirs) and len(ours) == result.nfev


def test_a_search_is_pickled_at_any_moment():
    search, plain = (dsml.Search([0, 0, 0], 0.5, seed=2, stop={"cost": 150}) for _ in range(2))
    while len(points := plain.ask()):
        plain.tell(points, [rosen(x) for x in points])
    turn = 0
    while not search.done:
        points = search.ask()[::-2]
        if (turn := turn + 1) % 4 == 0:
            search = pickle.loads(pickle.dumps(search))
        search.tell(points, [rosen(x) for x in points])
    assert search.result.x.tobytes() == plain.result.x.tobytes()
    assert (search.result.nfev, search.result.message) == (plain.result.nfev, "cost")


def test_a_search_refuses_points_that_it_did_not_ask_for():
    search = dsml.Search([0, 0])
    points = search.ask()
    with pytest.raises(ValueError, match="points must be those of the last ask"):
        search.tell(points + 1, np.zeros(len(points)))
    with pytest.raises(ValueError, match="2 scores"):
        search.tell(points, [1, 2])
    assert np.array_equal(search.ask(), points)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"f": 3}, "^f "),
        ({"f": lambda x: x}, "residuals=True"),
        ({"f": lambda x: None}, "f must return one number"),
        ({"x0": None}, "x0 or parameters"),
        ({"x0": ["a"]}, "^x0 "),
        ({"x0": [np.nan]}, "^x0 "),
        ({"sigma": -1}, "^sigma must be above 0"),
        ({"sigma": [1, 2, 3]}, "^sigma has 3 numbers"),
        ({"lower": 5}, "^x0 must lie between"),
        ({"bounds": [1, 2]}, "^bounds "),
        ({"seed": -1}, "^seed "),
        ({"stop": {"cots": 5}}, "stop.cots; .*stop.cost"),
        ({"stop": 5}, "^stop "),
        ({"restart": 2}, "key restart; .*restarts"),
        ({"samples": object()}, "^samples "),
        ({"executor": 4}, "^executor "),
        ({"parameters": {"a": [0, 1], "b": 1}}, "^parameters.a "),
        ({"parameters": {"a": {}, "b": {}}, "f": lambda a: a}, "^parameters.b is never used"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(dsml.JobError, match=message):
        dsml.minimize(**{"f": rosen, "x0": [0, 0]} | arguments)


def test_train_runs_a_file_on_ranks_with_the_same_bits(new_run, capsys):
    direct = new_run(ROOT / "jobs" / "ou.toml")
    direct.train("stop.cost=1e5", 'history.fields=["z"]')
    keys = {"stop.cost": 1e5, "history.fields": ["z"]}
    run = dsml.train(direct.job, "own", ranks=2, settings=keys)
    assert Run(direct.job, run.path).bits() == direct.bits()
    assert "on 2 ranks" in capsys.readouterr().out


def test_train_runs_a_learner_from_a_dict_in_a_folder_that_goes_with_it(tmp_path):
    (tmp_path / "learner.py").write_text(
        "class Learner:\n    stateful = True\n    x = 9.0\n"
        "    def step(self, rate):\n        self.x *= 1 - rate\n"
        "    def loss(self):\n        return self.x**2\n"
    )
    job = {"system": {"python": "learner.py"}, "dsml": {}, "stop": {"cost": 300}}
    run = dsml.train(job | {"parameters": {"rate": {"lower": 0, "upper": 0.5}}}, quiet=True)
    assert run.model().loss() == run.summary["loss"] < 1e-9
    folder = run.path
    del run
    assert not folder.exists()


def test_train_samples_the_posterior_of_a_closure():
    centre = 0.7
    job = {"parameters": {"m": {"lower": -5, "upper": 5}}, "posterior": {}}
    run = dsml.train(job | {"system": {"python": lambda m: 50 * (m - centre) ** 2}})
    assert run.samples["m"].mean() == pytest.approx(centre, abs=0.01)
    assert run.samples["m"].std() == pytest.approx(0.1, rel=0.1)


def test_train_raises_for_a_bad_job_and_a_failed_run():
    with pytest.raises(dsml.JobError, match="^dsml-train: unknown key cns.sigam"):
        dsml.train({"system": {"name": "sphere"}, "cns": {"sigam": 1}})
    with pytest.raises(dsml.RunError, match="no candidate had a finite reward"):
        dsml.train({"system": {"name": "walk", "drift": 1e307}, "dsml": {}}, "run")


@pytest.mark.parametrize("ranks", [1, 2])
def test_train_survives_ctrl_c(tmp_path, ranks):
    def interrupt():
        wait_until((tmp_path / "run" / "checkpoint.h5").exists)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt).start()
    job = {"system": {"name": "walk"}, "dsml": {}, "stop": {"wall_time": "60s"}}
    run = dsml.train(job, "run", ranks=ranks, quiet=True)
    assert run.summary["stop_reason"] == "signal"


def test_the_library_survives_running_out_of_memory():
    script = """
import dsml, pickle, resource
search = dsml.Search([0.5] * 3000, family="full", descent=False)
points = search.ask()
held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + 20_000_000,) * 2)
try:
    pickle.dumps(search)
except dsml.RunError as fault:
    print(fault)
"""
    paths = ENVIRONMENT | {"PYTHONPATH": str(ROOT / "src" / "python")}
    assert "out of memory" in execute(sys.executable, "-c", script, env=paths).stdout


def test_on_a_rough_loss_descents_leave_the_budget_to_the_surrogate():
    """Each point has an error of its own, as from a solver's tolerance."""

    def least(seed, **keys):
        axes = np.logspace(0, 2, 5)[:, None] * np.random.default_rng(seed).normal(size=(5, 5))

        def loss(x):
            return np.sum((axes @ (x - 1)) ** 2) * (1 + 0.01 * zlib.crc32(x.tobytes()) / 2**32)

        return dsml.minimize(loss, np.zeros(5), seed=seed, stop={"cost": 400}, **keys).fun

    assert np.median([least(seed) for seed in range(15)]) < 1e-8
    assert np.median([least(seed, surrogate=False) for seed in range(15)]) > 1e-2
