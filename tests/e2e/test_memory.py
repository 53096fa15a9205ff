"""Memory is estimated before it is taken, and does not grow with a run's length."""

import os
import re

import numpy as np
import pytest
from faults import OU, bad_disk
from harness import ENVIRONMENT, PLUGINS, execute

TINY = '[system]\nname = "walk"\n[dsml]\ntuner = "off"\nmutants = 2\nmu = 1\ntau = 2\n'
LARGE = f"""
[system]
library = "{PLUGINS}/probe.so"
floats = 2500000
[dsml]
tuner = "off"
mutants = 2
mu = 1
tau = 2
[stop]
generations = 1
"""


def peak_bytes(run, *arguments):
    # By a small parent, since a child's peak starts at the size of the process that forked it.
    done = execute(
        "/usr/bin/time", "--format=%M", *run.command("--quiet", *arguments), env=bad_disk(run)
    )
    return 1024 * int(done.stderr.split()[-1])


@pytest.mark.parametrize(
    ("job", "settings", "key"),
    [
        (OU, ["dsml.mutants=1e6", "dsml.tau=1e6", "dsml.mu=1"], "dsml."),
        (OU, ["history.rows=1e9"], "history.rows"),
        (LARGE, ["system.floats=2e8"], "state"),
        ('[system]\nname = "sphere"\ndimension = 100000\n[cns]', ["cns.family=full"], "cns.family"),
    ],
    ids=["futures", "history", "state", "covariance"],
)
def test_a_job_that_cannot_fit_is_refused_with_the_figure(new_run, job, settings, key):
    run = new_run(job)
    message = run.train(*settings, "run.memory=1", status=2).stderr
    assert re.search(r"needs about [\d.e+]+ \w+ of memory and there is 1", message), message
    assert key in message
    assert not run.folder.exists()


def test_the_estimate_covers_what_is_taken(new_run):
    run = new_run(LARGE)
    (estimate,) = re.findall(r"Memory on rank 0: up to ([\d.]+) MB", run.train("--dry-run").stdout)
    taken = max(peak_bytes(run), peak_bytes(run, "stop.generations=2"))
    taken -= peak_bytes(new_run(LARGE), "system.floats=1")
    assert 0.5 < taken / (1e6 * float(estimate)) < 1.25


def test_the_workers_on_a_node_count(new_run):
    run = new_run(LARGE)
    small_node = ENVIRONMENT | {"SLURM_MEM_PER_NODE": "260"}
    message = run.train(ranks=4, env=small_node, status=2).stderr
    assert "with 4 ranks on a node the job needs about" in message
    assert "fewer ranks" in message
    run.train(env=small_node)


def test_two_million_generations_cost_no_more_than_the_first_few(new_run):
    short, long = new_run(TINY), new_run(TINY)
    # The history is at its fullest just before it thins.
    short_peak = peak_bytes(short, "stop.generations=200000")
    long_peak = peak_bytes(long, "stop.generations=2e6", "checkpoint.every=0.3s")
    assert long_peak < short_peak + 4e6
    assert os.path.getsize(long.checkpoint) <= os.path.getsize(short.checkpoint)
    rows, seconds = long["history/generation"], long["timing/history_seconds"]
    assert 50000 <= len(rows) <= 100000
    assert rows[-1] == 2e6
    assert seconds.shape == rows.shape
    assert np.all(np.diff(seconds) >= 0)
    assert 0 < seconds[-1] <= long.summary["seconds"]


def test_saving_does_not_leak(new_run):
    few, many = (
        peak_bytes(new_run(TINY), f"stop.generations={count}", "checkpoint.every=0s")
        for count in (50, 1000)
    )
    assert many < few + 2.5e6
