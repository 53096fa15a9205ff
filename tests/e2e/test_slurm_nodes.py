"""Jobs over both nodes of a real SLURM: many ranks, frozen ranks, and the ways of other sites."""

import os
import pty
import shutil
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from costly import by_point, calls, costly_job, exported, take_calls
from faults import arm, await_fault, clean_bits, disarm, faulty_job, status, trainers_of
from harness import ROOT, execute, wait_until
from private_slurm import HOST, NODES, await_requeue, log_of, private_slurm, submit

pytestmark = pytest.mark.xdist_group("slurm_nodes")

BOTH = ["--nodes=2"]
# Open MPI 5 fails to start on these two nodes with two ranks on one and one on the other.
TWO_ON_EACH = [*BOTH, "--ntasks=4", "--ntasks-per-node=2"]
# Sleeps are log-normal, and their median comes from outside the job.
UNEVEN = """set -e
sleep "$(awk -v median="${MEDIAN:-0}" -v seed=$$ 'BEGIN {
  srand(seed); print median * exp(0.7 * sqrt(-2 * log(1 - rand())) * cos(6.283 * rand())) }')"
awk -v x="$2" -v y="$3" 'BEGIN { printf "%.17g\\n", x * x + y * y }'
echo "$2 $3" >> "$1/calls"
"""


@pytest.fixture(scope="module")
def cluster():
    with private_slurm(mpi="pmi2") as made:  # which Debian's Open MPI does not speak
        yield made


@pytest.fixture
def slurm(cluster):
    yield cluster
    cluster.cancel_all()


def variables_of(pid):
    entries = Path(f"/proc/{pid}/environ").read_text().split("\0")
    return dict(entry.split("=", 1) for entry in entries if entry)


def ranks_of(run):
    """Each rank's variables, by its process."""
    return {pid: variables_of(pid) for pid in trainers_of(run)}


@pytest.mark.parametrize("launcher, ranks", [([], 1), (["mpirun", "-n", "2"], 2)])
def test_what_is_typed_in_an_interactive_shell_is_no_task(slurm, new_run, launcher, ranks):
    run = new_run(faulty_job())
    keyboard, terminal = pty.openpty()
    shell = subprocess.Popen(
        ["srun", "--ntasks=2", f"--nodelist={HOST}", "--pty", "bash", "--norc"],
        env=slurm.environment | {"HISTFILE": ""},
        **dict.fromkeys(["stdin", "stdout", "stderr"], terminal),
    )
    os.close(terminal)
    screen = b""
    with open(keyboard, "r+b", buffering=0) as user, suppress(OSError):  # the terminal's end
        screen += user.read(4096)
        user.write(
            " ".join(["timeout --foreground 60", *launcher, *run.command(), "; exit\n"]).encode()
        )
        while shown := user.read(4096):
            screen += shown
    assert shell.wait(60) == 0, screen.decode()
    assert run.summary["ranks"]["count"] == ranks
    assert run.bits() == clean_bits(new_run, run)


def test_each_rank_gets_the_cpus_of_a_task_whatever_the_sites_mpi(slurm, new_run):
    run = new_run(faulty_job(fault="hang", above=20))
    # A step that asks for nothing would get the whole nodes.
    job = submit(slurm, run, options=[*BOTH, "--cpus-per-task=2", "--exclusive"])
    await_fault(run)
    ranks = ranks_of(run).values()
    assert sorted(rank["SLURMD_NODENAME"] for rank in ranks) == sorted(NODES)
    assert all("PMIX_RANK" in rank and "OMPI_COMM_WORLD_RANK" not in rank for rank in ranks)
    step = slurm.run("scontrol", "show", "step", f"{job}.{next(iter(ranks))['SLURM_STEP_ID']}")
    assert "CPUs=4 Tasks=2" in step


def test_slurm_mpi_type_overrules_the_scripts_choice(slurm, new_run):
    run = new_run(faulty_job())
    job = submit(slurm, run, options=["--export=ALL,SLURM_MPI_TYPE=none"])
    assert slurm.await_end(job) == "FAILED"
    assert "--mpi" in log_of(run)
    assert not run.checkpoint.exists()


def test_without_pmix_mpirun_starts_the_ranks_and_the_warning_is_heeded(slurm, new_run, tmp_path):
    (tmp_path / "srun").write_text(
        f'#!/bin/sh\n[ "$1" = --mpi=list ] && exec echo none pmi2\nexec {shutil.which("srun")} "$@"'
    )
    (tmp_path / "srun").chmod(0o755)
    run = new_run(faulty_job(fault="hang", above=20))
    path = f"--export=ALL,PATH={tmp_path}:{slurm.environment['PATH']}"
    job = submit(slurm, run, options=[*BOTH, path])
    await_fault(run)
    assert sorted(rank["OMPI_COMM_WORLD_RANK"] for rank in ranks_of(run).values()) == ["0", "1"]
    slurm.run("scancel", "--signal=USR1", "--batch", job)
    await_requeue(slurm, job)
    disarm(run)
    assert slurm.await_end(job) == "COMPLETED", log_of(run)
    assert "so mpirun does" in log_of(run)
    assert run.bits() == clean_bits(new_run, run)


@pytest.mark.parametrize("option", ["-qo", "--out"])
def test_the_folder_is_found_however_its_option_is_spelt(slurm, new_run, tmp_path, option):
    run = new_run(faulty_job(fault="hang", above=20))
    arm(run)
    # Were the script to look elsewhere, it would see no progress and give up.
    options = ["--ntasks=1", "--export=ALL,DSML_RESTARTS=0"]
    script = [ROOT / "slurm/train.sbatch", option, run.folder.name, run.job]
    job = slurm.submit(*options, *script, cwd=tmp_path)
    await_fault(run)
    slurm.run("scancel", "--signal=USR1", job)
    await_requeue(slurm, job)
    disarm(run)
    assert slurm.await_end(job) == "COMPLETED", log_of(run)
    assert not (tmp_path / "runs").exists()
    assert run.bits() == clean_bits(new_run, run)


def test_a_models_own_mpirun_is_not_bound_to_the_first_core(slurm, script_run, monkeypatch):
    cores = "grep Cpus_allowed_list /proc/self/status"
    rest = "dimension = 1\n[cns]\nsamples = 4\n[stop]\ngenerations = 1\n[run]\nshare = 'always'"
    run = script_run(f"mpirun -n 1 {cores} >> $1/calls && echo 1", ["{job_folder}", "{x}"], rest)
    # The tests' own settings would hide the binding.
    monkeypatch.delitem(slurm.environment, "OMPI_MCA_hwloc_base_binding_policy")
    monkeypatch.delitem(slurm.environment, "PRTE_MCA_hwloc_default_binding_policy")
    assert slurm.await_end(submit(slurm, run, options=BOTH)) == "COMPLETED", log_of(run)
    assert calls(run).total() >= 4
    assert list(calls(run)) == [execute(*cores.split()).stdout.strip()]


def slow_run(new_run, folder):
    rest = '[cns]\nsamples = 10\n[stop]\ngenerations = 8\n[run]\nhang_limit = "2s"'
    return new_run(costly_job(folder, "plug-in", 0.1, rest))


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


@contextmanager
def second_node_frozen(run, with_daemon=False):
    wait_until(lambda: calls(run).total() >= 10)
    frozen = [pid for pid, rank in ranks_of(run).items() if rank["SLURM_NODEID"] == "1"]
    assert frozen
    if with_daemon:
        frozen.append(parent_of(frozen[0]))
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    try:
        wait_until(lambda: log_of(run).count("has gone silent; the others take over") == 2)
        yield
    finally:
        for pid in frozen:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize("with_daemon", [False, True], ids=["rank", "slurmstepd"])
def test_the_others_finish_without_a_frozen_node(slurm, new_run, tmp_path, with_daemon):
    run = slow_run(new_run, tmp_path)
    job = submit(slurm, run, options=TWO_ON_EACH)
    with second_node_frozen(run, with_daemon):
        # SLURM itself waits for a node to clean up.
        slurm.await_state(job, lambda state: state != "RUNNING")
    assert slurm.await_end(job) == "COMPLETED", log_of(run)
    assert slurm.ask(job, "RestartCnt") == "0"
    assert run.summary["ranks"]["lost"] == 2
    assert run.bits() == clean_bits(new_run, run, "system.sleep=0")


def test_a_run_that_stops_with_a_frozen_rank_is_requeued(slurm, new_run, tmp_path):
    run = slow_run(new_run, tmp_path)
    run.job.write_text(run.job.read_text().replace("generations = 8", "generations = 10000"))
    job = submit(slurm, run, options=TWO_ON_EACH)
    with second_node_frozen(run):
        slurm.run("scancel", "--signal=USR1", job)
        await_requeue(slurm, job)
    stopped = status(run.folder)
    assert (stopped["stop_reason"], stopped["lost"]) == ("signal", 2)
    run.job.write_text(run.job.read_text().replace("10000", str(stopped["generations"] + 2)))
    assert slurm.await_end(job) == "COMPLETED", log_of(run)
    assert "ended abruptly" not in log_of(run)
    assert run.bits() == clean_bits(new_run, run, "system.sleep=0")


@pytest.mark.parametrize("script", ["train.sbatch", "seeds.sbatch"])
def test_nodes_and_tasks_per_node_set_the_ranks(slurm, new_run, script):
    run = new_run('[system]\nname = "walk"\n[dsml]\n[stop]\ngenerations = 1')
    options = ["--array=1", "--export=ALL,SLURM_MPI_TYPE=pmix"]
    job = submit(slurm, run, script=script, options=options, size=[*BOTH, "--ntasks-per-node=1"])
    assert slurm.await_end(job) == "COMPLETED", log_of(run)
    assert "on 2 ranks" in log_of(run)


def points(lines):
    return Counter(tuple(map(float, line.split())) for line in lines.elements())


def test_64_ranks_outlast_allocations_and_refuse_only_an_edit_that_matters(
    slurm, script_run, new_run
):
    rest = "dimension = 2\n[cns]\nsamples = 400\n[stop]\ngenerations = 1\n[run]\nevaluations = true"
    run = script_run(UNEVEN, ["{job_folder}", "{x}"], rest)
    unbroken = new_run(run.job)
    unbroken.train()
    expected = points(take_calls(run))

    job = submit(slurm, run, options=["--ntasks=64", "--export=ALL,MEDIAN=1"])
    ever, recorded, script = Counter(), set(), run.job.parent / "sim"
    for stops in (1, 2):
        slurm.await_start(job)
        wait_until(lambda: calls(run).total() >= 64)
        slurm.run("scancel", "--signal=USR1", "--batch", job)
        await_requeue(slurm, job, stops)
        assert status(run.folder)["generations"] == 0
        called = points(take_calls(run))
        assert len(recorded & set(called)) == (6 if stops == 2 else 0)
        ever += called
        table = exported(run)
        recorded = set(zip(table["x[0]"], table["x[1]"], strict=True))
        # A program can be killed between its last line and its exit.
        assert len(set(ever) - recorded) <= 8
        if stops == 1:
            script.write_text(script.read_text() + "# a comment\n")

    commented = script.read_text()
    script.write_text(commented.replace("x * x", "(x - 1)^2"))
    assert slurm.await_end(job) == "FAILED", log_of(run)
    assert slurm.ask(job, "RestartCnt") == "2"
    assert "ExitCode=2:0" in slurm.run("scontrol", "show", "job", job)
    assert log_of(run).count("belongs to another model (changed: sim)") == 1
    assert set(points(take_calls(run))) <= recorded

    script.write_text(commented)
    assert slurm.await_end(submit(slurm, run, options=["--ntasks=64"])) == "COMPLETED", log_of(run)
    assert points(calls(run)) == expected - Counter(recorded)
    assert run.summary["ranks"]["count"] == 64
    assert run.bits() == unbroken.bits()
    assert by_point(exported(run)).equals(by_point(exported(unbroken)))
