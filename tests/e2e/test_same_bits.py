"""One seed, one answer: at any rank count, any lane count, and across any stop."""

import numpy as np
import pytest
from harness import PLUGINS

DSML = """
[system]
name = "ou"
reward_noise = 1
[dsml]
mu = 5
tau = 150
[stop]
generations = 70
[history]
fields = ["z"]
[run]
share = "always"
"""
CNS = """
[system]
name = "rastrigin"
dimension = 6
[cns]
mean = 3.0
sigma = 2.0
samples = 130
[stop]
generations = 25
[run]
share = "always"
"""
both = pytest.mark.parametrize("job", [DSML, CNS], ids=["dsml", "cns"])
PROBE = f'[system]\nlibrary = "{PLUGINS}/probe.so"\n[dsml]\n[run]\nshare = "always"\n'


@both
@pytest.mark.parametrize("ranks", [1, 2, pytest.param(3, marks=pytest.mark.mpi), 7, 64])
def test_any_rank_count(new_run, job, ranks):
    alone, together = new_run(job), new_run(job)
    alone.train()
    together.train(ranks=ranks)
    assert together.bits() == alone.bits()
    assert together.summary["standard_error"] == alone.summary["standard_error"]
    work = together["timing/rank_cost"]
    assert len(work) == ranks
    assert work[1:].all()
    assert ranks == 1 or work[1:].sum() > 0.2 * together.summary["cost"]


@both
def test_another_seed_gives_other_bits(new_run, job):
    zero, one = new_run(job), new_run(job)
    zero.train("seed=0")
    one.train("seed=1")
    assert not np.array_equal(zero["history/best"], one["history/best"])


@both
@pytest.mark.parametrize("lanes", [1, 7, 48])
def test_any_lane_count(new_run, job, lanes):
    usual, narrow = new_run(job), new_run(job)
    usual.train()
    narrow.train(f"run.lanes={lanes}")
    assert narrow.bits() == usual.bits()


@both
def test_a_stop_after_every_generation(new_run, job):
    whole, stepped = new_run(job), new_run(job)
    whole.train()
    for generation in range(1, whole.summary["generations"] + 1):
        stepped.train(f"stop.generations={generation}", ranks={5: 3, 12: 2}.get(generation))
        assert stepped.summary["generations"] == generation
    assert stepped.bits() == whole.bits()


def test_a_larger_budget_extends_a_run_whose_history_has_thinned(new_run):
    whole, extended = new_run(DSML), new_run(DSML)
    settings = ["history.rows=9", "stop.generations=1e9", "stop.target=1e9"]
    whole.train(*settings, "stop.cost=3e6")
    for cost in ["1e5", "777777", "3e6", "3e6"]:
        extended.train(*settings, f"stop.cost={cost}")
    assert extended.bits() == whole.bits()
    assert len(whole["history/cost"]) <= 9 < whole.summary["generations"]


@pytest.mark.mpi
def test_more_workers_than_mutants_all_step_the_model(new_run):
    run = new_run(PROBE)
    settings = ["dsml.mutants=2", "dsml.mu=1", "dsml.tau=60", "dsml.tuner=off"]
    run.train(*settings, "system.witness=true", "stop.generations=5", ranks=6)
    assert len(list(run.folder.glob("stepped-*"))) == 6


@pytest.mark.parametrize("ranks", [pytest.param(3, marks=pytest.mark.mpi), 14])
def test_a_large_state(new_run, ranks):
    """On many ranks, one worker passes the parent on to the others of its node."""
    alone, together = new_run(PROBE), new_run(PROBE)
    settings = ["system.floats=300000", "dsml.mu=2", "dsml.tau=8", "stop.generations=6"]
    alone.train(*settings)
    together.train(*settings, ranks=ranks)
    assert together.bits() == alone.bits()
    assert alone["state/weights"].shape == (300000,)
    assert alone["state/weights"].all()
