import itertools

import pytest
from harness import Run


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
