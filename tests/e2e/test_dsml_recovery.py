"""A run never dies of its own choice, and the race is not misled by a long lag."""

import numpy as np
import pytest
from harness import PLUGINS
from test_dsml import over_seeds

# A divergence shows in the reward two steps later.
DOOMED = """
vectorized = True

def init():
    return {"skill": 0.0, "a": 0.0, "b": 0.0}

def step(s, rng):
    s.b += (s.a - s.b) / 10
    s.a += (s.skill - s.a) / 10
    s.skill += np.where(rng.random() < 0.02, np.nan, rng.normal() - 0.05)

def reward(s):
    return s.b
"""


def test_a_doomed_parent_is_left_for_a_sound_ancestor(model_run):
    def trained(*settings, status=0):
        run = model_run(DOOMED, "[dsml]\n[stop]\ncost = 5e4\n")
        run.train(*settings, status=status)
        return run

    fixed = trained("dsml.tuner=off", "dsml.mu=3", "dsml.tau=6").summary["reward"]
    assert trained().summary["reward"] > 0.8 * fixed > 500
    blind = ["dsml.selection=present", "dsml.mu=3"]
    assert trained(*blind, "dsml.recover=false", status=1).summary["stop_reason"] == "non_finite"
    recovered = trained(*blind)
    assert recovered["dsml/returns"] > 10
    assert recovered["history/best"][-10:][np.isfinite(recovered["history/best"][-10:])][0] > 500


@pytest.mark.parametrize("setting", ["dsml.mu=3", "dsml.selection=replicator", "dsml.tuner=rdsa"])
def test_going_back_keeps_the_bits(model_run, setting):
    source = DOOMED.replace("0.02", "0.1")
    job = "[dsml]\nmutants = 2\nmu = 3\ntau = 4\n"
    whole, broken = (model_run(source, job) for _ in range(2))
    whole.train(setting, "stop.generations=200")
    for generations in (50, 51, 52, 200):
        broken.train(setting, f"stop.generations={generations}")
    assert broken.bits() == whole.bits()
    assert whole["dsml/returns"] > 0


@pytest.mark.parametrize(("death", "least"), [("undefined", 0.5), ("penalty", 0.3)])
def test_no_seed_is_lost_to_a_death_that_shows_late(new_run, death, least):
    job = f'[system]\nlibrary = "{PLUGINS}/doomed.so"\n[dsml]\n[stop]\ncost = 1e5\n'
    runs = over_seeds(
        new_run, job, 20, "history.rows=4", "summary.samples=4", f"system.death={death}"
    )
    rewards = [run.summary["reward"] for run in runs]
    assert np.median(rewards) > 2000  # the safe mu = 3, tau = 10 reaches 1,100
    assert min(rewards) > least * np.median(rewards)


def test_what_pays_after_a_race_is_over_is_found(new_run):
    """No race is long enough for the swing to build up: races alone reach 0.4."""
    job = '[system]\nname = "pendulum"\n[dsml]\n[history]\nrows = 4\n[stop]\ncost = 5e5\n'
    assert np.mean([run.summary["reward"] for run in over_seeds(new_run, job, 10)]) > 0.7


def test_no_seed_ends_off_the_ledge(new_run):
    job = '[system]\nname = "ledge"\n[dsml]\n[history]\nrows = 4\n[stop]\ncost = 1e6\n'
    assert all(run.summary["reward"] >= 0 for run in over_seeds(new_run, job, 10))


def test_the_answer_is_the_best_that_was_verified(model_run):
    source = """
        def init():
            return {"age": 0.0, "x": 0.0}
        def step(s, rng):
            s.age += 1
            s.x = rng.normal()
        def reward(s, rng):
            return -abs(s.age - 200) + 1e-3 * s.x + rng.normal()
    """
    run = model_run(source, "[dsml]\n[history]\nfields = ['age']\n[stop]\ncost = 3e4\n")
    run.train()
    assert run["history/state/age"].max() > 320
    assert run.summary["reward"] > -30
    assert run.summary["reward"] == pytest.approx(-abs(run["state/age"] - 200), abs=0.5)


def test_the_last_parent_wins_where_it_is_better(new_run):
    run = new_run('[system]\nname = "walk"\n[dsml]\n[history]\nfields = ["x"]\n')
    run.train("stop.generations=1001")
    assert run["state/x"] == run["history/state/x"][-1] == run.summary["reward"]


def test_a_lag_far_longer_than_a_race_does_not_mislead(new_run):
    def reward(*settings):
        job = '[system]\nname = "ou"\ndt = 0.001\nreward_noise = 1\n[dsml]\n[stop]\ncost = 1e5\n'
        runs = over_seeds(new_run, job, 9, "history.rows=4", *settings)
        return np.median([run.summary["reward"] for run in runs])

    best = reward("dsml.tuner=off", "dsml.mu=1", "dsml.tau=2")
    assert reward() > 0.6 * best
