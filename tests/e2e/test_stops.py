"""Clean stops, and what dsml status makes of a run."""

import csv
import json
import os
import signal
import time
from contextlib import suppress

import pytest
from faults import (
    OU,
    arm,
    await_fault,
    await_progress,
    bad_disk,
    clean_bits,
    disarm,
    faulty_job,
    finish,
    started,
    status,
    trainers_of,
    with_descendants,
    written_status,
)
from harness import DSML, ENVIRONMENT, execute, is_mpich, wait_until

SWEEP = "[sweep]\nseed = [1, 2, 3]\n"


def assert_stopped(run, reason):
    report = status(run.folder)
    assert (report["state"], report["stop_reason"]) == ("stopped", reason)
    assert run.summary["stop_reason"] == reason
    assert run["progress/generations"] == report["generations"]


@pytest.mark.parametrize("way", ["SIGUSR1", "SIGTERM", "SIGINT", "STOP", "stop"])
def test_a_stop_saves_and_the_same_command_goes_on(new_run, way):
    run = new_run(OU)
    with started(run) as process:
        await_progress(run, process)
        if way.startswith("SIG"):
            process.send_signal(getattr(signal, way))
        else:
            (run.folder / way).touch()
        finish(process, 75)
    assert_stopped(run, "signal" if way.startswith("SIG") else "stop_file")
    assert run.summary["generations"] > 0
    budget = f"stop.generations={run.summary['generations'] + 20}"
    run.train(budget)
    assert run.bits() == clean_bits(new_run, run, budget)


@pytest.mark.mpi
@pytest.mark.parametrize("way", ["usr1", "term", "stop_file"])
@pytest.mark.threads
def test_a_stop_does_not_wait_for_a_generation_that_never_ends(new_run, way):
    run = new_run(faulty_job(fault="hang", above=20))
    arm(run)
    with started(run, ranks=3) as process:
        await_fault(run)
        if way == "stop_file":
            (run.folder / "STOP").touch()
        elif way == "usr1":
            process.send_signal(signal.SIGUSR1)
        else:
            for pid in trainers_of(run):
                os.kill(pid, signal.SIGTERM)
        # MPICH's launcher forgets the status of the last ranks to end, once it has sent a signal.
        may_forget = way == "usr1" and is_mpich()
        finish(process, None if may_forget else 75)
        assert process.returncode in (0, 75)
        wait_until(lambda: not trainers_of(run))
    assert_stopped(run, "stop_file" if way == "stop_file" else "signal")
    assert run["progress/generations"] > 0
    disarm(run)
    run.train()
    assert run.bits() == clean_bits(new_run, run)


SLOW_MODELS = {
    "python": 'python = "model.py"',
    "command": 'command = ["sh", "-c", "sleep 0.02; echo $0", "{x}"]',
}


@pytest.mark.parametrize("model", SLOW_MODELS)
@pytest.mark.threads
def test_a_signal_that_also_kills_the_models_programs_is_a_clean_stop(new_run, tmp_path, model):
    """SLURM signals every process of a job, whoever started it."""
    (tmp_path / "model.py").write_text(
        "import time\ndef loss(x):\n    time.sleep(0.02)\n    return x\n"
    )
    run = new_run(f"[system]\n{SLOW_MODELS[model]}\n[parameters.x]\nstart = 1.0\n[cns]\n")
    with started(run, ranks=2) as process:
        await_progress(run, process)
        wait_until(lambda: len(with_descendants(trainers_of(run))) > 2)
        for pid in with_descendants(trainers_of(run)):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
        finish(process, 75)
    budget = f"stop.generations={run.summary['generations'] + 1}"
    run.train(budget, "summary.samples=2")
    assert run.bits() == clean_bits(new_run, run, budget, "summary.samples=2")


def test_a_launcher_that_is_terminated_leaves_time_to_save(new_run):
    run = new_run(faulty_job(fault="hang", above=20))
    arm(run)
    with started(run, ranks=2) as process:
        await_fault(run)
        process.terminate()
        finish(process, None)
    assert run["progress/generations"] > 0


@pytest.mark.threads
def test_clocks_stop_a_run_that_is_stuck_in_its_model(new_run):
    run = new_run(faulty_job(fault="hang", above=20))
    arm(run)
    run.train("stop.wall_time=300ms", status=75)
    assert_stopped(run, "wall_time")
    # An end that passes before a slow start is ignored, and then a later one is tried.
    for seconds in (2, 8, 32):
        ending = {"SLURM_JOB_END_TIME": str(int(time.time()) + seconds)}
        run.train(f"stop.wall_time={seconds}s", env=ENVIRONMENT | ending, status=75)
        if run.summary["stop_reason"] != "wall_time":
            break
    assert_stopped(run, "allocation")


def test_an_allocation_end_in_the_past_is_ignored(new_run):
    run = new_run(faulty_job(generations=5, sleep=0.0002))
    run.train(env=ENVIRONMENT | {"SLURM_JOB_END_TIME": "1000"})


@pytest.mark.parametrize("place", ["setup", "init", "report"])
def test_a_signal_stops_a_run_wherever_its_model_is(new_run, place):
    run = new_run(faulty_job(fault="hang", place=place))
    arm(run)
    with started(run) as process:
        await_fault(run)
        process.send_signal(signal.SIGUSR1)
        finish(process, 75)
    disarm(run)
    run.train()
    assert run.bits() == clean_bits(new_run, run)


def test_a_stop_file_counts_while_a_worker_is_still_in_setup(new_run):
    run = new_run(faulty_job(fault="hang", place="setup", rank=1))
    arm(run)
    with started(run, ranks=2) as process:
        await_fault(run)
        (run.folder / "STOP").touch()
        finish(process, 75)


def test_a_signal_ends_a_dry_run(new_run):
    run = new_run(faulty_job(fault="hang", place="setup"))
    arm(run)
    with started(run, "--dry-run") as process:
        await_fault(run)
        process.terminate()
        finish(process, -signal.SIGTERM)


def test_status_follows_a_run_through_its_life(new_run):
    run = new_run(OU)
    assert "not a run's folder" in execute(DSML, "status", run.folder, status=2).stderr
    with started(run, "stop.generations=1e15") as process:
        await_progress(run, process)
        report = status(run.folder)
        assert report["state"] == "running"
        assert report["fraction"] == pytest.approx(report["generations"] / 1e15)
    assert "stopped (killed)" in execute(DSML, "status", run.folder).stdout
    run.train("stop.generations=30")
    text = execute(DSML, "status", run.folder).stdout
    assert "finished (generations), 100%" in text
    assert "generation 30," in text


def test_status_on_another_node_goes_by_the_heartbeat(new_run):
    run = new_run(OU)
    login_node = bad_disk(run, host="login", lacks="locks")
    with started(run) as process:
        await_progress(run, process)
        assert status(run.folder, env=login_node)["state"] == "running"
    pid, beat, host = (run.folder / ".owner").read_text().split()
    (run.folder / ".owner").write_text(f"{pid} {float(beat) - 121} {host}")
    assert status(run.folder, env=login_node)["stop_reason"] == "killed"


def member_bits(run):
    members = [type(run)(run.job, run.folder / f"seed={seed}") for seed in (1, 2, 3)]
    return [member.bits() for member in members]


@pytest.mark.parametrize("way", ["stop_file", "signal", "killed"])
@pytest.mark.threads
def test_a_sweep_stops_and_resumes_as_a_whole(new_run, way):
    run, clean = (new_run(faulty_job(fault="hang", above=20) + SWEEP) for _ in range(2))
    clean.train()
    arm(run)
    with started(run, "run.members=2") as process:
        await_fault(run)
        assert status(run.folder)["state"] == "running"
        if way == "stop_file":
            (run.folder / "STOP").touch()
        else:
            process.send_signal(signal.SIGUSR1 if way == "signal" else signal.SIGKILL)
        finish(process, -signal.SIGKILL if way == "killed" else 75)
    for folder in run.folder, run.folder / "seed=1", run.folder / "seed=2":
        assert status(folder)["stop_reason"] == way
    disarm(run)
    single = type(run)(new_run(faulty_job()).job, run.folder)
    assert "holds a sweep" in single.train(status=2).stderr
    run.train()
    assert member_bits(run) == member_bits(clean)
    assert "3 of 3 members done" in execute(DSML, "status", run.folder).stdout


def test_a_stopped_sweep_keeps_the_rows_of_members_that_it_did_not_reach(new_run):
    run = new_run(faulty_job(fault="hang") + SWEEP)
    run.train()
    arm(run)
    with started(run, "stop.generations=50") as process:
        await_fault(run)
        wait_until(lambda: written_status(run.folder)["state"] == "running")
        process.terminate()
        finish(process, 75)
    with open(run.folder / "sweep.csv") as file:
        reasons = [row["stop_reason"] for row in csv.DictReader(file)]
    assert reasons == ["signal", "generations", "generations"]
    assert json.loads((run.folder / "summary.json").read_text())["stop_reason"] == "signal"


NEVER_FEASIBLE = """
import pathlib, time
calls = 0
def feasible(x):
    global calls
    calls += 1
    if calls == 30:
        pathlib.Path(__file__).with_name("drawing").touch()
    time.sleep(0.005)
    return calls < 3
def loss(x):
    return x @ x
"""


@pytest.mark.parametrize("reason", ["signal", "stop_file"])
def test_a_stop_cuts_short_an_ask_of_many_short_calls(new_run, tmp_path, reason):
    (tmp_path / "model.py").write_text(NEVER_FEASIBLE)
    run = new_run('[system]\npython = "model.py"\ndimension = 2\n[posterior]\nlower = 0\nupper = 1')
    with started(run) as process:
        wait_until((tmp_path / "drawing").exists)
        if reason == "signal":
            process.terminate()
        else:
            (run.folder / "STOP").touch()
        finish(process, 75)
    assert_stopped(run, reason)
