"""Runs over three hosts that differ, freeze or lose their cable."""

import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from costly import KINDS, by_point, calls, costly_job, exported
from faults import OU, arm, clean_bits, faulty_job, status
from harness import PLUGINS, TRAIN, execute, is_mpich, wait_until
from hosts import private_hosts
from test_stateful import JOB, LEARNER

# The hosts are set up for Open MPI's launcher.
ON_OPEN_MPI_5 = [] if is_mpich() else [pytest.mark.mpi]

MODEL = "import helper\ndef loss(x):\n    return helper.SCALE * (x @ x)\n"
OLD_NUMPY = """
import numpy, socket
if socket.gethostname() == "node3":
    numpy.__version__ = "0.1"
def loss(x):
    return x @ x
"""
SHORT = '[cns]\nsamples = 8\n[stop]\ngenerations = 3\n[run]\nshare = "always"\n'
SILENCES = ["frozen_ranks", "frozen_host", "cut"]
# Under /tmp, so each host has its own.
LOCAL = Path("/tmp/local")


def cases(name, values, on_open_mpi_5):
    """Parametrises a test, of which tools/test-other-mpis repeats only some cases."""
    marked = [pytest.param(v, marks=ON_OPEN_MPI_5 if v in on_open_mpi_5 else []) for v in values]
    return pytest.mark.parametrize(name, marked)


@pytest.fixture
def hosts(tmp_path):
    with private_hosts(tmp_path) as made:
        yield made


def train(hosts, run, *arguments, status=0):
    command = hosts.mpirun(*run.command(*arguments))
    return execute(*command, env=hosts.environment, status=status, timeout=120)


@contextmanager
def started(hosts, run, *arguments):
    """The launcher, and the file that takes its errors."""
    errors = run.job.parent / "errors"
    with open(errors, "w") as file:
        command = hosts.mpirun(*run.command(*arguments))
        quiet = dict.fromkeys(["stdin", "stdout"], subprocess.DEVNULL)
        process = subprocess.Popen(command, env=hosts.environment, stderr=file, **quiet)
    try:
        yield process, errors
    finally:
        process.kill()
        process.wait()


def put_everywhere(hosts, name, contents, on_node3=None):
    for host in ("node1", "node2", "node3"):
        hosts.put(host, LOCAL / name, on_node3 if host == "node3" and on_node3 else contents)


@cases("kind", [*KINDS, "dsml"], ["plug-in"])
def test_three_hosts_give_the_bits_of_one_rank(hosts, new_run, tmp_path, kind):
    dynamical = OU + '[stop]\ngenerations = 30\n[run]\nshare = "always"'
    run = new_run(
        dynamical
        if kind == "dsml"
        else costly_job(tmp_path, kind, 0.02, SHORT + "evaluations = true")
    )
    # With its width stated, a slow machine is not told that ranks are idle.
    run.job.write_text("parallel = 4\n" + run.job.read_text())
    assert "dsml-train: warning" not in train(hosts, run).stderr
    assert run.summary["warnings"] == []
    assert run.bits() == clean_bits(new_run, run)
    if kind != "dsml":
        assert {"node2", "node3"} <= set(exported(run).host)


def test_an_error_names_its_host_and_rank(hosts, new_run):
    run = new_run(faulty_job(rank=3, above=20))
    arm(run)
    assert "rank 3 on node3, generation" in train(hosts, run, status=1).stderr
    assert "rank 3 on node3" in status(run.folder)["message"]


def local_job(hosts, differing):
    """A job with files on each host's own disk, of which one differs on node3."""
    plugin = (PLUGINS / "bowl.so").read_bytes()
    files = {
        "model.py": (MODEL, MODEL.replace("x @ x", "x @ x + 1")),
        "helper.py": ("SCALE = 1\n", "SCALE = 2\n"),
        "model.sh": ("#!/bin/sh\ncat data.txt\n", "#!/bin/sh\necho 2\n"),
        "data.txt": ("1\n", "2\n"),
        "bowl.so": (plugin, plugin + b"\0"),
    }
    for name, (usual, other) in files.items():
        put_everywhere(hosts, name, usual, other if name == differing else None)
    if differing.endswith(".py"):
        return f'[system]\npython = "{LOCAL}/model.py"\ndimension = 2\n{SHORT}'
    if differing == "bowl.so":
        return f'[system]\nlibrary = "{LOCAL}/bowl.so"\n{SHORT}'
    words = f'command = ["{LOCAL}/model.sh", "{{x}}"]\nfiles = ["{LOCAL}/data.txt"]'
    return f"[system]\n{words}\ndimension = 2\n{SHORT}"


@cases("differing", ["model.py", "helper.py", "model.sh", "data.txt", "bowl.so"], ["bowl.so"])
def test_another_model_on_one_host_is_refused(hosts, new_run, differing):
    run = new_run(local_job(hosts, differing))
    errors = train(hosts, run, status=2).stderr
    (line,) = (line for line in errors.splitlines() if "another model" in line)
    assert f"{differing} differs from that on rank 0 on node1" in line
    assert " on node3" in line
    assert run.summary["cost"] == 0


def test_a_file_that_one_host_lacks_is_named(hosts, new_run):
    for host in ("node1", "node2"):
        hosts.put(host, LOCAL / "bowl.so", (PLUGINS / "bowl.so").read_bytes())
    run = new_run(f'[system]\nlibrary = "{LOCAL}/bowl.so"\n{SHORT}')
    errors = train(hosts, run, status=None)
    assert errors.returncode in (1, 2)
    assert any("on node3" in line and "bowl.so" in line for line in errors.stderr.splitlines())


def check_warned(run, errors, subject, place="on node3"):
    (warning,) = run.summary["warnings"]
    assert place in warning
    assert f"{subject} differs" in warning
    assert warning in errors


def test_another_build_on_one_host_is_a_warning(hosts, new_run):
    run = new_run(f'[system]\nlibrary = "{PLUGINS}/bowl.so"\n{SHORT}')
    put_everywhere(hosts, "dsml-train", TRAIN.read_bytes(), TRAIN.read_bytes() + b"\0")
    command = hosts.mpirun(LOCAL / "dsml-train", *run.command()[1:])
    check_warned(run, execute(*command, env=hosts.environment).stderr, "dsml-train")


def test_another_numpy_on_one_host_is_a_warning(hosts, new_run, tmp_path):
    (tmp_path / "model.py").write_text(OLD_NUMPY)
    run = new_run(f'[system]\npython = "model.py"\ndimension = 2\n{SHORT}')
    check_warned(run, train(hosts, run).stderr, "NumPy")


def test_a_library_setting_that_only_the_first_host_has_is_a_warning(hosts, new_run, tmp_path):
    run = new_run(costly_job(tmp_path, "plug-in", 0.02, SHORT))
    hosts.environment["MKL_CBWR"] = "COMPATIBLE"
    check_warned(run, train(hosts, run).stderr, "MKL_CBWR", "not set against COMPATIBLE")


def slow_job(folder, generations=6):
    rest = f'[cns]\nsamples = 10\n[stop]\ngenerations = {generations}\n[run]\nhang_limit = "2s"'
    return costly_job(folder, "plug-in", 0.1, rest + "\nevaluations = true")


def await_calls(run, count):
    wait_until(lambda: calls(run).total() >= count)


def check_like_a_quiet_run(new_run, run):
    quiet = new_run(run.job)
    quiet.train(ranks=4)
    assert run.bits() == quiet.bits()
    return quiet


@cases("fault", SILENCES, SILENCES)
def test_the_others_take_over_from_a_silent_host(hosts, new_run, tmp_path, fault):
    run = new_run(slow_job(tmp_path))
    with started(hosts, run) as (process, errors):
        await_calls(run, 15)
        if fault == "cut":
            hosts.cut("node3")
        else:
            hosts.signal("node3", signal.SIGSTOP, "dsml-train" if fault == "frozen_ranks" else "")
        # mpirun itself waits for a host that is silent, until it is killed.
        assert process.wait(90) == (0 if fault == "frozen_ranks" else -9), errors.read_text()
    assert "on node3 has gone silent; the others take over" in errors.read_text()
    assert run.summary["ranks"]["lost"] > 0
    assert status(run.folder)["state"] == "finished"
    assert by_point(exported(run)).equals(by_point(exported(check_like_a_quiet_run(new_run, run))))


@cases("fault", ["frozen", "cut"], ["cut"])
def test_a_host_that_comes_back_does_no_harm_and_works_again(hosts, new_run, tmp_path, fault):
    run = new_run(slow_job(tmp_path, 10_000))
    with started(hosts, run) as (process, errors):
        await_calls(run, 15)
        hosts.cut("node3") if fault == "cut" else hosts.signal("node3", signal.SIGSTOP)
        wait_until(lambda: "gone silent" in errors.read_text())
        hosts.mend("node3") if fault == "cut" else hosts.signal("node3", signal.SIGCONT)
        wait_until(
            lambda: errors.read_text().count("answers again")
            == errors.read_text().count("gone silent")
        )
        since = len(exported(run))
        wait_until(lambda: "node3" in set(exported(run).host[since + 10 :]))
        (run.folder / "STOP").touch()
        assert process.wait(60) == 75, errors.read_text()
    (run.folder / "STOP").unlink(missing_ok=True)
    last = status(run.folder)["generations"] + 2
    run.job.write_text(slow_job(tmp_path, last))
    train(hosts, run)
    check_like_a_quiet_run(new_run, run)


SLOW_ONCE = """
import os, socket, time
def loss(x):
    if socket.gethostname() == "node2" and not os.path.exists("slept"):
        open("slept", "w").close()
        time.sleep(50)
    time.sleep(0.05)
    return x @ x
"""


def test_by_default_silence_is_noticed_and_a_long_evaluation_is_not(hosts, new_run, tmp_path):
    (tmp_path / "model.py").write_text(SLOW_ONCE)
    rest = "[cns]\nsamples = 400\n[stop]\ngenerations = 1"
    run = new_run(f'[system]\npython = "model.py"\ndimension = 2\n{rest}')
    with started(hosts, run) as (process, errors):
        wait_until((tmp_path / "slept").exists)
        hosts.signal("node3", signal.SIGSTOP, "dsml-train")
        assert process.wait(120) == 0, errors.read_text()
    assert "on node3 has gone silent" in errors.read_text()
    assert "on node2 has gone silent" not in errors.read_text()
    assert exported(run).seconds.max() > 50


def test_opaque_states_cross_hosts_by_a_shared_folder_or_the_run_says_so(hosts, model_run):
    alone, spread, apart = (model_run(LEARNER, JOB) for _ in range(3))
    alone.train()
    train(hosts, spread)
    assert spread.bits() == alone.bits()
    apart.folder = LOCAL / "run"
    assert "a file system that all hosts share" in train(hosts, apart, status=1).stderr
