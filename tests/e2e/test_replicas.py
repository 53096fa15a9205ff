"""With `parallel`, a learner's last line has replicas, which are averaged where that helps."""

import numpy as np
import pytest
from harness import ENVIRONMENT, wait_until

import dsml

RATE = "[parameters]\nlr = { kind = 'log', lower = 1e-3, upper = 1 }\n"
REST = "[dsml]\n[run]\nshare = 'always'\n[stop]\ncost = 2400\n"
LEARNER = """
import collections, os, time

TARGET = np.random.default_rng(0).normal(size=100)

class Learner:
    stateful = True

    def __init__(self):
        self.w, self.kept, self.steps = np.zeros(100, np.float32), 1.0, 0
        self.ring, self.recent = np.zeros((70, 3)), collections.deque(maxlen=5)

    def step(self, rng, lr):
        self.w -= lr * (self.w - TARGET + rng.normal(size=100))
        self.ring[self.steps % 70] = rng.integers(1000, size=3)
        self.recent.append(rng.integers(1000, size=100) * 1.0)
        self.kept, self.steps = self.error(), self.steps + 1

    def error(self):
        return float(np.mean((self.w - TARGET) ** 2))

    def loss(self):
        if self.kept != self.error() and self.steps > int(os.environ.get("PAUSE_FROM", 10**9)):
            open("paused", "w").close()
            time.sleep(100)
        return SCORE
"""


def trained(model_run, score, *settings, **options):
    run = model_run(LEARNER.replace("SCORE", score), RATE + REST)
    run.train("parallel=8", *settings, **options)
    return run


def test_a_blend_is_the_answer_and_its_records_are_real(model_run, tmp_path):
    run = trained(model_run, "self.error()")
    learner = dsml.load(run.folder).model()
    # The mean of n noisy targets has an error of 1 / n, so no single line could be this near.
    assert learner.error() == run.summary["loss"] < 0.5 / learner.steps
    assert learner.w.dtype == np.float32
    assert not np.any(learner.ring % 1) and not np.any(np.array(learner.recent) % 1)

    broken = trained(model_run, "self.error()", "stop.generations=6", ranks=3)
    process = broken.start("parallel=8", env=ENVIRONMENT | {"PAUSE_FROM": "150"})
    wait_until((tmp_path / "paused").exists)  # in the score of a blend
    process.kill()
    process.communicate()
    broken.train("parallel=8")
    assert broken.bits() == run.bits()


@pytest.mark.parametrize("score", ["self.kept", "self.error() + (self.kept != self.error())"])
def test_a_blend_that_does_not_score_better_is_never_kept(model_run, score):
    run = trained(model_run, score, "stop.cost=1200")
    learner = dsml.load(run.folder).model()
    assert learner.kept == learner.error() == run.summary["loss"]


def test_more_width_gives_less_loss_and_the_rate_falls(new_run):
    def final(width, seed):
        run = new_run("[system]\nname = 'noisy-quadratic'\n" + RATE.replace("lr", "rate") + REST)
        run.train(f"parallel={width}", f"stop.cost={3000 * width}", f"seed={seed}")
        rates = dsml.load(run.folder).schedule["rate"]
        return run.summary["loss"], rates[-1] / rates.max()

    narrow, wide = (np.median([final(width, seed) for seed in range(5)], 0) for width in (8, 63))
    assert wide[0] < narrow[0] / 3 and narrow[1] < 0.3


WALKER = """
def init():
    return {"x": 0.0, "steps": 0.0}

def step(s, lr):
    s.x, s.steps = s.x + lr, s.steps + 1

def loss(s):
    return SCORE
"""
# The loss first rises from 0. Only a high rate gets over that within the budget.
PLATEAU = "(1e-4 * s.x if s.x < 20 else 20 / s.x - 1)"


@pytest.mark.parametrize("score", [PLATEAU, f"{PLATEAU} + (s.steps < 60)"])
def test_a_line_that_has_stalled_is_surveyed_again(model_run, score):
    run = model_run(WALKER.replace("SCORE", score), RATE + REST)
    run.train("parallel=8", "stop.cost=4000")
    assert run.summary["loss"] < -0.8


def test_a_line_that_gains_has_not_stalled_whatever_the_offset(model_run):
    run = model_run(WALKER.replace("SCORE", "1e6 - s.x"), RATE + REST)
    run.train("parallel=8", "stop.cost=1200")
    assert run["tuner/surveys"] == 1


CLIMBER = """
SLOPES = np.linspace(-1, 1, 20)[np.random.default_rng(0).permutation(20)]

def init():
    return {"w": np.zeros(20)}

def step(s, rng, lr):
    s.w += 0.01 * (SLOPES + 0.1 * rng.normal(size=20))
    s.w /= max(np.linalg.norm(s.w) / LIMIT, 1)

def reward(s):
    return s.w @ SLOPES / (SLOPES @ SLOPES)
"""


def test_leaps_outrun_the_steps_and_the_answer_keeps_their_limit(model_run):
    free = model_run(CLIMBER.replace("LIMIT", "np.inf"), RATE + REST)
    free.train("parallel=8")
    assert free.summary["reward"] > 1.5 * 0.01 * free["state/lineage/steps"]
    bounded = model_run(CLIMBER.replace("LIMIT", "5"), RATE + REST)
    bounded.train("parallel=8")
    assert np.linalg.norm(bounded["state/w"]) == pytest.approx(4.99, abs=0.0101)
