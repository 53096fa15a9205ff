"""What a run reports, and how it ends."""

import contextlib
import fcntl
import os
import pty
import re
import signal
import struct
import subprocess
import termios

import h5py
import numpy as np
import pytest
from harness import DSML, PLUGINS, TRAIN, execute, wait_until

WALK = '[system]\nname = "walk"\nreward_noise = 10\n[dsml]\nmu = 1\ntau = 2\ntuner = "off"\n'
PROBE = f'[system]\nlibrary = "{PLUGINS}/probe.so"\n[dsml]\nmu = 1\ntau = 2\n'


def test_help_version_and_usage():
    for program in (TRAIN, DSML):
        assert "Usage:" in execute(program, "--help").stdout
        assert execute(program, "--version").stdout.startswith(program.name + " 2.")
        assert "--help" in execute(program, "--nonsense", status=2).stderr
        assert "--help" in execute(program, status=2).stderr


def test_every_listed_system_describes_itself():
    names = [line.split()[0] for line in execute(DSML, "systems").stdout.splitlines()]
    assert {"ou", "walk", "taffy", "sphere", "ellipsoid", "rosenbrock", "rastrigin"} <= set(names)
    for name in names:
        assert "Options" in execute(DSML, "systems", name).stdout
    assert "dt = 0.01" in execute(DSML, "systems", "ou").stdout
    assert "nan_above" in execute(DSML, "systems", PLUGINS / "probe.so").stdout
    execute(DSML, "systems", "nonsense", status=2)


def test_the_checkpoint_and_the_summary(new_run):
    run = new_run(WALK)
    said = run.train("stop.generations=300", 'history.fields=["x"]').stdout
    assert "finished (generations)" in said
    assert "standard error" in said
    assert run.summary["cost"] == 300 * 30
    assert np.array_equal(run["history/cost"], 30 * np.arange(1, 301))
    assert run["history/state/x"][-1] == run["state/x"]
    assert (run["history/tau"] == 2).all()
    with h5py.File(run.checkpoint) as file:
        assert file.attrs["format_version"] == 2
        assert b"reward_noise = 10" in file.attrs["job"]
    assert 'DATASET "reward"' in execute("h5dump", run.checkpoint).stdout
    assert run.train("--quiet", "stop.generations=301", 'history.fields=["x"]').stdout == ""


def test_the_reported_score_is_not_a_lucky_one(new_run):
    run = new_run(WALK + f"[sweep]\nseed = {list(range(60))}")
    run.train("stop.generations=5", "dsml.futures=independent", 'history.fields=["x"]')
    errors, luck = [], []
    for folder in run.folder.glob("seed=*"):
        member = type(run)(run.job, folder)
        errors.append(
            (member.summary["reward"] - member["state/x"]) / member.summary["standard_error"]
        )
        luck.append(member["history/best"][-1] - member["state/x"])
    assert abs(np.mean(errors)) < 3 / np.sqrt(60)
    assert 0.7 < np.std(errors) < 1.3
    assert np.mean(luck) > 10  # the control: what the winner's own score would have claimed


def test_a_target_is_reached_by_the_answer_and_not_by_luck(new_run):
    run = new_run(WALK + f"[sweep]\nseed = {list(range(20))}")
    run.train("stop.target=12", "dsml.futures=independent", "dsml.mutants=200")
    members = [type(run)(run.job, folder) for folder in run.folder.glob("seed=*")]
    assert {member.summary["stop_reason"] for member in members} == {"target"}
    assert min(member["state/x"] for member in members) > 11
    assert all(member["history/best"][0] > 12 for member in members)


def test_a_loss_is_made_smaller(new_run):
    run = new_run(PROBE)
    run.train("system.sense=loss", "stop.target=-50")
    assert run.summary["loss"] == run["state/x"] < -50
    assert run.summary["standard_error"] == 0
    assert "reward" not in run.summary


def test_a_non_finite_score_never_wins_and_is_counted(new_run):
    run = new_run(PROBE)
    settings = ["dsml.selection=present", "system.nan_above=5", 'history.fields=["x"]']
    said = run.train(*settings, "stop.generations=200").stderr
    assert 4 < run["history/state/x"].max() <= 5
    assert run.summary["non_finite"] == run["history/non_finite"].sum() > 200
    assert f"{run.summary['non_finite']} candidates" in said


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize("algorithm", ["[dsml]", '[cns]\nfield = "x"'])
def test_a_run_with_no_finite_score_ends_and_says_so(new_run, ranks, algorithm):
    run = new_run(f'[system]\nlibrary = "{PLUGINS}/probe.so"\nnan_above = -1e300\n{algorithm}')
    assert "no candidate had a finite reward" in run.train(ranks=ranks, status=1).stderr
    assert run.summary["stop_reason"] == "non_finite"
    assert run.summary["reward"] is None


@pytest.mark.mpi
@pytest.mark.parametrize("rank", [0, 2])
def test_an_error_on_one_rank_ends_all_with_one_message(new_run, rank):
    done = new_run(PROBE).train(
        f"system.failing_rank={rank}", "run.share=always", ranks=4, status=1
    )
    assert (done.stdout + done.stderr).count("the reactor is at 101%") == 1
    assert re.search(rf"rank {rank} on \S+, generation 1", done.stderr)


def test_without_a_stop_rule_it_says_so_and_logs_plain_lines(new_run):
    run = new_run(WALK)
    with run.start(ranks=2) as process:
        lines = [process.stdout.readline() for _ in range(3)]
        (run.folder / "STOP").touch()
        rest = process.communicate()[0]
    assert process.returncode == 75
    assert "runs until stopped" in lines[1]
    assert lines[2].startswith("reward ")
    assert "\x1b" not in "".join(lines) + rest


def test_a_terminal_gets_a_bar_with_the_score_and_the_time_left(new_run):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 90, 0, 0))
    command = new_run(WALK).command("stop.generations=1e12")
    shown = bytearray()

    def has_bar():
        shown.extend(os.read(screen, 4096))
        return b" left  reward " in shown

    with subprocess.Popen(command, stdout=terminal) as process:
        os.close(terminal)
        try:
            wait_until(has_bar)
        finally:
            process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):  # the terminal closes
            while True:
                has_bar()
    assert process.returncode == 75
    assert b"\r[" in shown
    assert b"Run stopped (signal)" in shown
