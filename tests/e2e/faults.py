"""What the tests of stops, faults and recovery share."""

import json
import os
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

from harness import DSML, ENVIRONMENT, PLUGINS, execute, wait_until

OU = """
[system]
name = "ou"
reward_noise = 1.0
[dsml]
[history]
fields = ["z"]
"""


def faulty_job(generations=40, algorithm="", **options):
    """A job on tests/plugins/faulty.c, whose rounds are shared out however short they are."""
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in options.items())
    algorithm = algorithm or '[dsml]\ntuner = "off"\nmutants = 8\nmu = 2\ntau = 6'
    return f"""
[system]
library = "{PLUGINS}/faulty.so"
{lines}
{algorithm}
[stop]
generations = {generations}
[run]
share = "always"
"""


def arm(run):
    (run.job.parent / "reached").unlink(missing_ok=True)
    (run.job.parent / "armed").touch()


def disarm(run):
    (run.job.parent / "armed").unlink()


def await_fault(run):
    wait_until((run.job.parent / "reached").exists)


def clean_bits(new_run, run, *arguments):
    """The bits of the same job, left in peace."""
    clean = new_run(run.job)
    clean.train(*arguments)
    return clean.bits()


def status(folder, **options):
    return json.loads(execute(DSML, "status", "--json", folder, **options).stdout)


def written_status(folder):
    try:
        return json.loads((folder / "status.json").read_text())
    except FileNotFoundError:
        return {}


def await_progress(run, process):
    def has_progress():
        assert process.poll() is None, process.communicate()
        report = written_status(run.folder)
        return report.get("state") == "running" and report["generations"] > 0

    wait_until(has_progress)


def bad_disk(run, **faults):
    """An environment in which the run's folder has these faults of tests/plugins/bad_disk.c."""
    settings = {f"BAD_DISK_{name.upper()}": str(value) for name, value in faults.items()}
    preload = {"LD_PRELOAD": str(PLUGINS / "bad_disk.so"), "BAD_DISK": str(run.folder)}
    return ENVIRONMENT | preload | settings


def trainers_of(run):
    """The live processes that train into this run's folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            words = (process / "cmdline").read_bytes().split(b"\0")
            if words[0].endswith(b"dsml-train") and bytes(run.folder) in words:
                found.append(int(process.name))
    return found


def with_descendants(pids):
    """These processes first, as SLURM has it, and then all that they started."""
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) in pids:
                children.append(int(stat.parent.name))
    return pids + with_descendants(children) if children else pids


@contextmanager
def started(run, *arguments, **options):
    """Run.start, but a failed test leaves no process behind."""
    process = run.start(*arguments, **options)
    try:
        yield process
    finally:
        for pid in trainers_of(run):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.kill()
        process.communicate()


def finish(process, expected):
    """Waits for the end, checks the exit status unless that is None, and returns the errors."""
    output, errors = process.communicate(timeout=120)
    assert expected is None or process.returncode == expected, (process.returncode, output, errors)
    return errors


def kill_every_rank(run):
    for pid in trainers_of(run):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not trainers_of(run))
