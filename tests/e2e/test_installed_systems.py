"""What holds for each of the systems that are plug-ins."""

import pytest
from harness import ROOT

JOBS = {
    "cartpole": ["cns.steps=40"],
    "swimmer-dsml": ["system.report_steps=10"],
    "fashion-mnist": ["system.max_rows=500", "dsml.mu=5", "dsml.tau=14"],
    "meta-learner": ["system.units=19", "system.exam_tasks=1"],
    "plastic-rnn": ["system.units=19", "system.report_steps=10"],
}


@pytest.mark.parametrize("job", JOBS)
def test_the_same_bits_across_ranks_and_resume(new_run, job):
    settings = [*JOBS[job], 'run.share="always"']
    alone, together = (new_run(ROOT / "jobs" / f"{job}.toml") for _ in range(2))
    alone.train(*settings, "stop.generations=6")
    together.train(*settings, "stop.generations=2")
    together.train(*settings, "stop.generations=6", ranks=3)
    assert together.bits() == alone.bits()
    assert together.summary["metrics"] == alone.summary["metrics"]
