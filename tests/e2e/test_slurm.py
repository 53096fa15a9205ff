"""The scripts in slurm/, submitted as they are to a real SLURM."""

import pytest
from faults import await_fault, clean_bits, disarm, faulty_job, status, written_status
from harness import Run, execute, wait_until
from private_slurm import await_requeue, log_of, private_slurm, submit

pytestmark = pytest.mark.xdist_group("slurm")


@pytest.fixture(scope="module")
def slurm():
    with private_slurm() as cluster:
        yield cluster


@pytest.mark.parametrize("to", [[], ["--batch"]], ids=["ranks", "script"])
def test_warning_requeue_and_finish_give_the_same_bits(slurm, new_run, to):
    run = new_run(faulty_job(fault="hang", above=20))
    run.train("stop.generations=1", "seed=7")
    job = submit(slurm, run, "--fresh", script="train.sbatch")
    await_fault(run)
    assert status(run.folder)["slurm_job"] == job
    slurm.run("scancel", "--signal=USR1", *to, job)
    await_requeue(slurm, job)
    assert status(run.folder)["stop_reason"] == "signal"
    disarm(run)
    assert slurm.await_end(job) == "COMPLETED", log_of(run)
    assert "Resuming after generation" in log_of(run)
    assert log_of(run).count("Moved the old run") == 1
    assert run.summary["ranks"]["count"] == 2
    assert run.bits() == clean_bits(new_run, run)


def test_the_script_tells_the_trainer_when_the_allocation_ends(slurm, new_run):
    run = new_run(faulty_job(fault="hang", above=20))
    job = submit(slurm, run, options=["--ntasks=1"])
    await_fault(run)
    with open(f"/proc/{written_status(run.folder)['pid']}/environ") as file:
        environment = dict(entry.split("=", 1) for entry in file.read().split("\0") if entry)
    updated = written_status(run.folder)["updated"]
    assert int(environment["SLURM_JOB_END_TIME"]) == pytest.approx(updated + 3600, abs=200)

    slurm.run("scancel", job)
    assert slurm.await_end(job) == "CANCELLED"
    assert slurm.ask(job, "RestartCnt") == "0"
    assert run["progress/generations"] > 0


def test_a_job_that_slurm_requeues_saves_first(slurm, new_run):
    run = new_run(faulty_job(fault="hang", above=20))
    job = submit(slurm, run)
    await_fault(run)
    slurm.run("scontrol", "requeue", job)
    wait_until(lambda: slurm.ask(job, "State") == "PENDING")
    assert run["progress/generations"] > 0
    disarm(run)
    assert slurm.await_end(job) == "COMPLETED", log_of(run)
    assert run.bits() == clean_bits(new_run, run)


@pytest.mark.parametrize("cause", ["stop_file", "error", "crash_in_setup", "bad_job"])
def test_what_the_user_must_see_to_is_not_tried_again(slurm, new_run, cause):
    options = {
        "stop_file": {"fault": "hang"},
        "error": {"rank": 1},
        "crash_in_setup": {"fault": "crash", "place": "setup"},
        "bad_job": {"misspelt": 1},
    }
    run = new_run(faulty_job(**options[cause]))
    job = submit(slurm, run)
    if cause == "stop_file":
        await_fault(run)
        (run.folder / "STOP").touch()
    assert slurm.await_end(job) == "FAILED"
    code = {"stop_file": 75, "bad_job": 2}.get(cause, 1)
    assert f"ExitCode={code}:0" in slurm.run("scontrol", "show", "job", job), log_of(run)
    assert "train.sbatch:" not in log_of(run)


def test_a_dead_worker_is_survived_by_saving_and_restarting(slurm, new_run):
    run = new_run(faulty_job(fault="die", rank=1, above=20, once=True))
    assert slurm.await_end(submit(slurm, run)) == "COMPLETED", log_of(run)
    assert log_of(run).count("ended abruptly") == 1
    assert "Resuming after generation" in log_of(run)
    # Open MPI 5 may end rank 0 before it can save.
    if "Open MPI) 4." in execute("mpirun", "--version").stdout:
        assert "Resuming after generation 0" not in log_of(run)
    assert run.bits() == clean_bits(new_run, run)


def test_srun_without_pmix_gets_advice(slurm, new_run):
    command = ["srun", "--ntasks=2", "--mpi=none", *new_run(faulty_job()).command()]
    done = execute(*command, env=slurm.environment, status=None)
    assert done.returncode != 0
    # Open MPI 4 aborts, and 5 starts each process alone.
    assert "use srun --mpi=pmix" in done.stderr or "srun with the --mpi that suits" in done.stderr


def test_restarts_are_bounded(slurm, new_run):
    run = new_run(faulty_job(fault="die", rank=1))
    job = submit(slurm, run, options=["--export=ALL,DSML_RESTARTS=1"])
    assert slurm.await_end(job) == "FAILED"
    assert log_of(run).count("Training faulty") == 2
    assert "giving up" in log_of(run)


def test_starts_without_progress_are_bounded(slurm, new_run):
    run = new_run(faulty_job(fault="hang"))
    options = ["--ntasks=1", "--export=ALL,DSML_RESTARTS=1"]
    job = submit(slurm, run, "--set", "stop.wall_time=100ms", options=options)
    assert slurm.await_end(job) == "FAILED"
    assert "2 starts in a row saved nothing" in log_of(run)


def test_an_array_trains_each_seed_and_requeues_one_task_alone(slurm, new_run):
    run = new_run(faulty_job(fault="hang", above=20))
    job = submit(slurm, run, script="seeds.sbatch", options=["--array=0-1"])
    seeds = [Run(run.job, run.folder / f"seed={seed}") for seed in (0, 1)]
    wait_until(lambda: all(written_status(seed.folder).get("generations") for seed in seeds))
    slurm.run("scancel", "--signal=USR1", f"{job}_1")
    await_requeue(slurm, f"{job}_1")
    disarm(run)
    for number, seed in enumerate(seeds):
        assert slurm.await_end(f"{job}_{number}") == "COMPLETED", log_of(run)
        assert slurm.ask(f"{job}_{number}", "RestartCnt") == str(number)
        assert seed.bits() == clean_bits(new_run, run, f"seed={number}")
