"""However a job ends, nothing that its model started lives on, and a stop is never a failure."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
from harness import ENVIRONMENT, wait_until

# Leaves a daemon in a session of its own. While the file `stall` exists it waits, and answers a
# stop signal as a simulator that saves its work would: with success, and a score that is wrong.
SCRIPT = """#!/bin/sh
(setsid sleep 1000 > /dev/null &)
trap 'echo -1e9; exit 0' TERM INT USR1
if [ -e "$1/stall" ]; then sleep 1000 & touch "$1/stalled"; wait; fi
echo "$2"
"""
MODEL = """
import subprocess
def loss(x):
    return float(subprocess.check_output(["./sim", ".", str(x[0])]))
"""
SYSTEMS = {"command": 'command = ["./sim", "{job_folder}", "{x}"]', "python": 'python = "mine.py"'}


class Job:
    """A run whose processes are known by a mark in their environment."""

    def __init__(self, run, folder):
        self.run, self.folder = run, folder
        (folder / "scratch").mkdir()
        self.environment = ENVIRONMENT | {"JOB_MARK": str(folder), "TMPDIR": f"{folder}/scratch"}

    def processes(self):
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if f"JOB_MARK={self.folder}\0".encode() in (entry / "environ").read_bytes():
                    found[int(entry.name)] = (entry / "comm").read_text().strip()
        return found

    def send(self, number, only=None):
        """The youngest first, which is the hardest order."""
        for process, name in sorted(self.processes().items(), reverse=True):
            with contextlib.suppress(ProcessLookupError):
                if only in (None, name):
                    os.kill(process, number)

    def stall(self, *arguments, ranks=None):
        (self.folder / "stall").touch()
        started = self.run.start(
            *arguments, ranks=ranks, env=self.environment, start_new_session=True
        )
        wait_until((self.folder / "stalled").exists)
        return started

    def await_end(self, started):
        errors = started.communicate(timeout=60)[1]
        wait_until(lambda: not self.processes(), seconds=20)
        assert not list(self.folder.glob("scratch/dsml-*"))
        assert not (self.run.folder / "failed").exists()
        return errors


@pytest.fixture(params=SYSTEMS)
def job(request, tmp_path, new_run):
    (tmp_path / "sim").write_text(SCRIPT)
    (tmp_path / "sim").chmod(0o755)
    (tmp_path / "mine.py").write_text(MODEL)
    rest = "dimension = 1\n[cns]\n[stop]\ngenerations = 2\n"
    made = Job(new_run(f"[system]\n{SYSTEMS[request.param]}\n{rest}"), tmp_path)
    yield made
    made.send(signal.SIGKILL)


def test_a_job_that_finishes(job):
    job.run.train(env=job.environment)
    assert not job.processes()


@pytest.mark.parametrize("ranks", [None, 2])
def test_ranks_that_are_killed(job, ranks):
    started = job.stall("run.share=always", ranks=ranks)
    assert "sleep" in job.processes().values()
    if ranks:
        job.send(signal.SIGKILL, only="dsml-train")
    else:
        os.killpg(started.pid, signal.SIGKILL)
    job.await_end(started)


def test_ctrl_c(job):
    started = job.stall()
    os.killpg(started.pid, signal.SIGINT)
    assert job.await_end(started) == ""
    assert started.returncode == 75


@pytest.mark.parametrize("number, ranks", [(signal.SIGTERM, None), (signal.SIGUSR1, 2)])
def test_a_stop_signal_to_every_process_as_from_slurm(job, number, ranks):
    started = job.stall("run.share=always", ranks=ranks)
    (job.folder / "stall").unlink()
    job.send(number)
    job.await_end(started)
    assert started.returncode == 75
    job.run.train(env=job.environment)
    resumed = job.run.bits()
    job.run.train("--fresh", env=job.environment)
    assert job.run.bits() == resumed
