import gc
import itertools
import json
import os
import signal
import textwrap

import pytest

# Before NumPy loads: the idle threads of OpenBLAS and OpenMP spin, in every Python that a test
# starts. A test about threads overrules this with OPENBLAS_NUM_THREADS.
os.environ |= {"GOTO_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"}

from harness import Run  # noqa: E402

# A shell starts a background command with Ctrl-C ignored, and tests that press it would not end.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    gc.freeze()  # so that no later collection searches SciPy, pandas and Matplotlib


@pytest.fixture
def new_run(tmp_path):
    """Makes a run, in a folder of its own, of a job given as text or as a path."""
    numbers = itertools.count()

    def make(job):
        number = next(numbers)
        if isinstance(job, str):
            text, job = job, tmp_path / f"job{number}.toml"
            job.write_text(text)
        return Run(job, tmp_path / f"run{number}")

    return make


@pytest.fixture
def model_run(tmp_path, new_run):
    def make(source, rest):
        (tmp_path / "mine.py").write_text("import numpy as np\n" + textwrap.dedent(source))
        return new_run(f'[system]\npython = "mine.py"\n{rest}')

    return make


@pytest.fixture
def script_run(tmp_path, new_run):
    def make(
        script, words=("{x}",), rest="dimension = 2\n[cns]\nsamples = 4\n[stop]\ngenerations = 2\n"
    ):
        (tmp_path / "sim").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "sim").chmod(0o755)
        return new_run(f"[system]\ncommand = {json.dumps(['./sim', *words])}\n{rest}")

    return make
