"""Models that fail, crash or hang, dsml replay, and workers that die."""

import os
import re
import signal

import pytest
from faults import arm, clean_bits, disarm, faulty_job, status, trainers_of
from harness import DSML, ENVIRONMENT, MPIRUN, execute, is_mpich, wait_until

CAUSES = {
    "error": "the valve is stuck",
    "crash": "crashed (Segmentation fault)",
    "abort": "crashed (Aborted)",
    "overflow": "crashed (Segmentation fault)",
    "double_free": "crashed (Aborted)",
    "exit": "called exit",
    "hang": "run.hang_limit",
}
# The options under which this launcher's MPI outlives a worker, if it can.
ULFM_OPTIONS = os.environ.get("DSML_ULFM", "").split()


def fail(run, fault, rank, *arguments, ranks=None):
    """Has the run fail, and returns the one line that names the cause."""
    arm(run)
    limit = ["run.hang_limit=1s"] if fault == "hang" else []
    errors = run.train(*limit, *arguments, ranks=ranks, status=1, timeout=120).stderr
    (line,) = (line for line in errors.splitlines() if CAUSES[fault] in line)
    assert f"rank {rank}" in line
    wait_until(lambda: not trainers_of(run))
    return line


def check_failed_piece(new_run, fault, rank, ranks):
    run = new_run(faulty_job(fault=fault, rank=rank, above=20))
    line = fail(run, fault, rank, ranks=ranks)
    assert re.search(r"generation \d+, mutants? \d", line)
    report = status(run.folder)
    assert report["state"] == "failed"
    assert report["message"] in line
    trusted = rank or "crashed" not in line
    assert run["progress/generations"] == (report["generations"] if trusted else 0)
    assert (run.folder / "failed-piece.h5").exists()
    disarm(run)
    run.train()
    assert run.bits() == clean_bits(new_run, run)
    assert "no piece has failed" in execute(DSML, "replay", run.folder, status=2).stderr


@pytest.mark.parametrize("fault", CAUSES)
def test_a_fault_in_a_lone_process_is_named(new_run, fault):
    check_failed_piece(new_run, fault, 0, None)


@pytest.mark.mpi
@pytest.mark.parametrize(
    ("fault", "rank"), [("error", 2), ("crash", 1), ("exit", 2), ("hang", 1), ("crash", 0)]
)
def test_a_fault_on_one_rank_ends_them_all(new_run, fault, rank):
    check_failed_piece(new_run, fault, rank, 3)


@pytest.mark.parametrize("fault", ["crash", "exit", "hang"])
@pytest.mark.parametrize("place", ["setup", "init", "feasible", "report", "teardown"])
def test_a_fault_outside_any_piece_is_named(new_run, place, fault):
    algorithm = "[cns]" if place == "feasible" else ""
    run = new_run(faulty_job(5, algorithm, fault=fault, place=place))
    assert place in fail(run, fault, 0)
    if place in ("report", "teardown"):
        assert run["progress/generations"] == 5


@pytest.mark.parametrize("place", ["init", "feasible", "report"])
@pytest.mark.threads
def test_an_error_outside_any_piece_is_named(new_run, place):
    algorithm = "[cns]" if place == "feasible" else ""
    assert place in fail(new_run(faulty_job(5, algorithm, place=place)), "error", 0)


@pytest.mark.parametrize("fault", ["error", "crash", "hang"])
def test_whichever_call_of_feasible_goes_wrong(new_run, fault):
    """Under noise, calls come while a job opens, a round is asked for, and its results are told."""
    for call in range(1, 9):
        search = "[cns]\nmean = 1.0\nsamples = 3\nnoisy = true"
        run = new_run(faulty_job(5, search, fault=fault, place="feasible", call=call))
        assert "feasible" in fail(run, fault, 0)
        disarm(run)
        run.train()
        assert run.bits() == clean_bits(new_run, run)


@pytest.mark.parametrize("fault", [pytest.param("error", marks=pytest.mark.mpi), "crash", "hang"])
def test_setup_that_fails_on_one_worker_alone(new_run, fault):
    run = new_run(faulty_job(fault=fault, place="setup", rank=1))
    assert "in setup" in fail(run, fault, 1, ranks=2)


def test_a_worker_whose_state_differs_is_noticed(new_run):
    run = new_run(faulty_job(fault="grow", place="setup", rank=1))
    arm(run)
    assert "16 bytes here and 8 on rank 0" in run.train(ranks=2, status=1).stderr


def test_a_long_piece_of_short_calls_is_no_hang(new_run):
    run = new_run(faulty_job(1, sleep=0.02))
    run.train("run.hang_limit=1s")
    assert run.summary["seconds"] > 1


def test_replay_meets_the_same_state_and_noise(new_run, tmp_path):
    run = new_run(faulty_job(above=20))
    arm(run)
    errors = run.train(ranks=3, status=1).stderr
    (state,) = re.findall(r"stuck at \S+", errors)
    assert f"dsml replay {run.folder}" in errors
    moved = run.folder.rename(tmp_path / "moved")
    assert state in execute(DSML, "replay", moved, status=1).stderr
    disarm(run)
    assert "without a fault" in execute(DSML, "replay", moved).stdout


def test_replay_hands_a_crash_to_the_debugger(new_run):
    run = new_run(faulty_job(fault="overflow", above=20))
    fail(run, "overflow", 0)
    execute(DSML, "replay", run.folder, status=-signal.SIGSEGV, cwd=run.folder)
    offline = ENVIRONMENT | {"DEBUGINFOD_URLS": ""}
    session = execute(DSML, "replay", run.folder, "--gdb", env=offline).stdout
    assert re.search(r"SIGSEGV.*faulty\.c:\d+", session, re.DOTALL)


@pytest.mark.threads
def test_a_failed_member_ends_a_sweep_and_the_others_are_saved(new_run):
    run = new_run(faulty_job() + '[sweep]\n"system.above" = [1000, 20]\n')
    sound, culprit = run.folder / "system.above=1000", run.folder / "system.above=20"
    assert str(culprit) in fail(run, "error", 0, "run.members=2")
    assert status(run.folder)["state"] == status(culprit)["state"] == "failed"
    assert status(sound)["stop_reason"] == "other_member"
    assert type(run)(run.job, sound)["progress/generations"] > 0
    assert CAUSES["error"] in execute(DSML, "replay", run.folder, status=1).stderr


@pytest.mark.mpi
def test_a_dead_worker_ends_the_job_and_the_same_command_goes_on(new_run):
    run = new_run(faulty_job(fault="die", rank=2, above=20, once=True))
    arm(run)
    # MPICH's launcher may forget a status once it has sent a signal, as it does to the others.
    assert run.train(ranks=3, status=None).returncode not in (0, 75) or is_mpich()
    assert '"finished"' not in execute(DSML, "status", "--json", run.folder, status=None).stdout
    if "DSML_MPIRUN" not in os.environ:  # other launchers may kill without warning
        assert run["progress/generations"] > 0
    run.train()
    assert run.bits() == clean_bits(new_run, run)


def train_under_ulfm(run, ranks, expected):
    return execute(*MPIRUN, *ULFM_OPTIONS, "-n", ranks, *run.command(), status=expected, timeout=90)


if ULFM_OPTIONS:

    @pytest.mark.mpi
    @pytest.mark.parametrize(
        ("ranks", "options", "lost"),
        [
            (4, {"rank": 2, "above": 20}, 1),
            (4, {"rank": 1, "place": "setup"}, 1),
            (4, {"rank": -2}, 3),
            (14, {"rank": 1, "above": 20, "ballast": 400000}, 1),
        ],
        ids=["in_a_piece", "in_setup", "all_of_them", "one_that_relays"],
    )
    def test_the_others_take_over_from_dead_workers(new_run, ranks, options, lost):
        run = new_run(faulty_job(fault="die", **options))
        arm(run)
        errors = train_under_ulfm(run, ranks, 0).stderr
        assert errors.count("has died; the others take over") == lost
        assert run.summary["ranks"]["lost"] == lost
        disarm(run)
        assert run.bits() == clean_bits(new_run, run)

    @pytest.mark.mpi
    def test_workers_do_not_outlive_rank_0(new_run):
        run = new_run(faulty_job(fault="die", rank=0, above=20))
        arm(run)
        assert train_under_ulfm(run, 3, None).returncode not in (0, 75)
        wait_until(lambda: not trainers_of(run))

    @pytest.mark.mpi
    def test_a_failure_is_still_a_failure_under_ulfm(new_run):
        run = new_run(faulty_job(rank=1, above=20))
        arm(run)
        assert CAUSES["error"] in train_under_ulfm(run, 3, 1).stderr


@pytest.mark.mpi
def test_another_mpis_launcher_is_an_error_that_says_so(new_run):
    run = new_run(faulty_job())
    ours, launcher = ("MPICH", "mpirun.openmpi") if is_mpich() else ("Open MPI", "mpirun.mpich")
    errors = execute(launcher, "-n", 2, *run.command(), status=2).stderr
    assert errors.count("belongs to another MPI") == 1
    assert ours in errors
    assert not run.folder.exists()
