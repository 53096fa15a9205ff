"""Nothing finished is lost through Python, and nothing that it starts outlives it."""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from harness import ENVIRONMENT, MPIRUN, ROOT, execute, wait_until

import dsml

WITH_PACKAGE = ENVIRONMENT | {"PYTHONPATH": str(ROOT / "src" / "python")}
ENDLESS = {"system": {"name": "walk"}, "dsml": {}, "stop": {"wall_time": "300s"}}
FORK = get_context("fork")


@pytest.fixture(autouse=True)
def in_a_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def bowl(x):
    return float(np.sum((x - 1) ** 2))


def kept():
    return sorted(dsml.load("run").evaluations["loss"])


def finished():
    return sorted(float(path.read_text()) for path in Path().glob("finished-*"))


def troubled(x, trouble, caller):
    """The first evaluation causes the trouble, once another is under way."""
    try:
        os.mkdir("first")
    except FileExistsError:
        Path("begun").touch()
        wait_until(Path("troubled").exists)
        time.sleep(0.2)
    else:
        wait_until(Path("begun").exists)
        Path("troubled").touch()
        if not trouble:
            raise OSError("a passing fault")
        os.kill(caller, trouble)
    Path(f"finished-{time.time_ns()}-{x.tobytes().hex()}").write_text(repr(bowl(x)))
    return bowl(x)


def minimize_in_trouble(pool, trouble):
    options = {"args": (trouble, os.getpid()), "parallel": 8, "output": "run"}
    return dsml.minimize(troubled, [0, 0, 0], executor=pool, **options)


@pytest.mark.parametrize("trouble", [None, signal.SIGINT])
@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_an_executors_running_evaluations_are_kept(kind, trouble):
    with ThreadPoolExecutor(8) if kind == "threads" else ProcessPoolExecutor(8, FORK) as pool:
        if trouble:
            assert minimize_in_trouble(pool, trouble).message == "interrupted"
        else:
            with pytest.raises(OSError, match="a passing fault"):
                minimize_in_trouble(pool, trouble)
        if kind == "processes":
            assert pool.submit(signal.getsignal, signal.SIGTERM).result() == signal.SIG_DFL
    assert kept() == finished() != []
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_term_and_hup_save_the_run_and_then_end_the_process(number):
    def work():
        signal.signal(number, signal.SIG_DFL)  # nohup may have had it ignored
        minimize_in_trouble(ThreadPoolExecutor(8), number)

    process = FORK.Process(target=work)
    process.start()
    process.join()
    assert process.exitcode == -number and dsml.load("run").status["state"] == "stopped"
    assert kept() == finished() != []


def test_a_score_that_ctrl_c_cut_short_is_not_kept():
    def forgiving(x):
        try:
            if x.any():
                signal.raise_signal(signal.SIGINT)
            return bowl(x)
        except KeyboardInterrupt:
            return -1.0

    assert dsml.minimize(forgiving, [0, 0], output="run").message == "interrupted"
    assert -1 not in dsml.load("run").evaluations.get("loss", ())


def test_scores_that_were_made_before_a_fault_are_told():
    search = dsml.Search([0, 0], parallel=4)
    points = search.ask()
    with pytest.raises(ZeroDivisionError):
        search.tell(points, (1 / each for each in range(2, 2 - len(points), -1)))
    assert np.array_equal(search.ask(), points[2:])


def step(search):
    points = search.ask()
    search.tell(points, map(bowl, points))


def test_a_cell_that_runs_again_takes_over_its_folder():
    first = dsml.Search([0, 0], output="run")
    step(first)
    told = sorted(map(float, dsml.load("run").evaluations["loss"]))
    second = dsml.Search([0, 0], output=Path("run").resolve())
    with pytest.raises(dsml.RunError, match="a later one has taken over"):
        first.ask()
    first.close()
    assert kept() == told
    while not second.done:
        step(second)
    assert second.result.x.tobytes() == dsml.minimize(bowl, [0, 0]).x.tobytes()
    shutil.rmtree("run")
    third = dsml.Search([0, 0], output="run")
    shutil.rmtree("run")
    with dsml.Search([0, 0], output="run") as fourth:
        step(fourth)
    assert kept() == told and third is not fourth


def test_a_folder_that_is_in_use_is_refused():
    def nested(x):
        with pytest.raises(dsml.JobError, match="in use"):
            dsml.Search([0, 0], output="run")
        return bowl(x)

    assert dsml.minimize(nested, [0, 0], maxfev=2, output="run").nfev == 2
    search = dsml.Search([0, 0], output="other")
    with ThreadPoolExecutor() as pool, pytest.raises(dsml.JobError, match="in use"):
        pool.submit(dsml.minimize, bowl, [0, 0], output="other").result()
    step(search)
    search.close()


def test_the_heartbeat_goes_on_while_a_model_holds_the_interpreter():
    def compiled(x):
        wait = (
            b'a=$(cat run/.owner); for i in $(seq 600); do [ "$a" = "$(cat run/.owner)" ] || exit 0'
            b"; sleep 0.1; done; exit 1"
        )
        return float(ctypes.PyDLL(None).system(wait))

    before = threading.active_count()
    assert dsml.minimize(compiled, [0], maxfev=1, output="run").fun == 0
    wait_until(lambda: threading.active_count() <= before)


@pytest.mark.parametrize(
    "number, ranks", [(signal.SIGTERM, 2), (signal.SIGHUP, 1), (signal.SIGKILL, 2)]
)
def test_the_trainer_saves_and_ends_with_python(number, ranks):
    script = (
        "import dsml, signal\nsignal.signal(signal.SIGHUP, signal.SIG_DFL)\n"
        f"dsml.train({ENDLESS}, 'run', ranks={ranks})"
    )
    with subprocess.Popen([sys.executable, "-c", script], env=WITH_PACKAGE) as python:
        wait_until(Path("run/checkpoint.h5").exists)
        python.send_signal(number)
    assert python.returncode == -number
    wait_until(lambda: not Path("run/.owner").exists())
    assert json.loads(Path("run/summary.json").read_text())["stop_reason"] == "signal"


def test_each_rank_of_another_launcher_trains_its_own_job():
    script = """
import dsml, os
rank = int(os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ["PMI_RANK"])
job = {"seed": rank + 1, "system": {"name": "walk"}, "dsml": {}, "stop": {"generations": 2}}
dsml.train(job, f"run{rank}", ranks=rank + 1)
"""
    execute(*MPIRUN, "-n", 2, sys.executable, "-c", script, env=WITH_PACKAGE)
    for rank in range(2):
        run = dsml.load(f"run{rank}")
        assert run.job["seed"] == run.summary["ranks"]["count"] == rank + 1


def test_train_starts_more_ranks_than_there_are_slots(monkeypatch):
    Path("hosts").write_text("localhost slots=1\n")
    local = {name: value for name, value in ENVIRONMENT.items() if "_rmaps_" not in name}
    for name in "OMPI_MCA_orte", "PRTE_MCA_prte":
        local[f"{name}_default_hostfile"] = os.path.abspath("hosts")
    monkeypatch.setattr(os, "environ", local)
    run = dsml.train(ENDLESS | {"stop": {"generations": 2}}, ranks=2, quiet=True)
    assert run.summary["ranks"]["count"] == 2
