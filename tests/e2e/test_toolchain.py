"""What depends on the compiler and the libraries. tools/test-toolchains runs it on other builds.

DSML_INTERPRETER names the Python for models."""

import fcntl
import os
import resource
import sys
from contextlib import suppress

import numpy as np
import pytest
from faults import trainers_of
from harness import DSML, ENVIRONMENT, execute, wait_until

INTERPRETER = os.environ.get("DSML_INTERPRETER", sys.executable)
THREADS = [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS")]
# Large enough for a BLAS to use its threads.
SEARCH = '[system]\nname = "rastrigin"\ndimension = 150\n[cns]\nfamily = "full"\n'
SURROGATE = '[system]\nname = "sphere"\ndimension = 6\n[cns]\nmean = 3.0\nsurrogate = true\n'
NETWORK = """
[system]
name = "sgd-mlp"
data = "points.csv"
task = "regression"
hidden = 500
batch = 500
[dsml]
tuner = "off"
mutants = 2
mu = 1
tau = 2
"""
WALK = '[system]\nname = "ou"\n[dsml]\n'
ANNOTATED = """
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from pathlib import Path
    from numpy.typing import NDArray

def loss(x: NDArray, file: Path) -> float:
    return x @ x + len(file.read_text())
"""


def threads(count):
    return ENVIRONMENT | dict.fromkeys(THREADS, str(count))


@pytest.mark.parametrize("job", [WALK, SEARCH, NETWORK], ids=["dsml", "cns", "sgd-mlp"])
def test_ranks_threads_and_resuming_change_no_bit(new_run, tmp_path, job):
    points = np.random.default_rng(1).normal(size=(1000, 100))
    np.savetxt(tmp_path / "points.csv", points, delimiter=",", fmt="%.3f")
    alone, shared = new_run(job), new_run(job)
    alone.train("stop.generations=3", env=threads(1))
    shared.train("stop.generations=2", env=threads(2))
    shared.train("stop.generations=3", 'run.share="always"', ranks=2, env=threads(2))
    assert alone.bits() == shared.bits()


def test_lapack_finds_the_least_of_a_quadratic(new_run):
    run = new_run(SURROGATE)
    run.train("stop.target=1e-12", "stop.cost=100")
    assert run.summary["stop_reason"] == "target"


def test_a_lock_on_the_checkpoint_stops_no_reader(new_run):
    run = new_run(WALK)
    run.train("stop.generations=1")
    with run.checkpoint.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert "damaged" not in execute(DSML, "export", run.folder).stderr
        assert "damaged" not in run.train("stop.generations=2").stderr


@pytest.mark.parametrize("room", [1000, 50_000])
def test_a_failed_write_is_no_crash(new_run, room):
    run = new_run(SEARCH)
    process = run.start("stop.generations=2000", "checkpoint.every=0s", ranks=2)
    # Only now, because MPI starts by making large files.
    wait_until(run.checkpoint.exists)
    for pid in trainers_of(run):
        with suppress(ProcessLookupError):  # the run may have failed already
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (room, room))
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 1, errors
    assert "File too large" in errors


def test_annotations_may_use_names_that_only_a_type_checker_imports(new_run, tmp_path):
    is_lazy = execute(INTERPRETER, "-c", "import annotationlib", status=None).returncode == 0
    future = "" if is_lazy else "from __future__ import annotations"
    (tmp_path / "model.py").write_text(future + ANNOTATED)
    run = new_run('[system]\npython = "model.py"\ndimension = 2\nfile = "model.py"\n[cns]\n')
    run.train("stop.generations=1", f'system.interpreter="{INTERPRETER}"')
