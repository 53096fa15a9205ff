"""Policies for Gymnasium's environments."""

import gymnasium
import numpy as np
import pytest

import dsml
from dsml.policy import Policy, _follow

CARTPOLE = (
    '[system]\ngymnasium = "CartPole-v1"\nepisode_steps = 200\n[cns]\n[summary]\nsamples = 8\n'
)
OWN = """
import gymnasium
import numpy as np

class Aim(gymnasium.Env):
    observation_space = gymnasium.spaces.Dict({"target": gymnasium.spaces.Box(999, 1001, (1,))})
    action_space = gymnasium.spaces.Box(2, 6, (1,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.look(), {}

    def look(self):
        self.target = self.np_random.uniform(999, 1001, 1).astype(np.float32)
        return {"target": self.target}

    def step(self, action):
        assert action in self.action_space
        reward = -float(action[0] - (self.target[0] - 995.5)) ** 2
        return self.look(), reward, False, False, {}

gymnasium.register("Aim-v0", Aim, max_episode_steps=10)

class Worn(Aim):
    wear = 0

    def step(self, action):
        self.wear += np.random.random()
        return super().step(np.clip(action - np.float32(self.wear / 100), 2, 6))

gymnasium.register("Worn-v0", Worn, max_episode_steps=10)
"""


def test_a_policy_is_learnt_with_the_same_bits_and_can_be_called(new_run):
    whole, broken = new_run(CARTPOLE), new_run(CARTPOLE)
    whole.train("stop.cost=3e4")
    broken.train("stop.cost=5e3", ranks=3)
    broken.train("stop.cost=3e4")
    assert broken.bits() == whole.bits()
    assert whole.summary["reward"] > 190
    run = dsml.load(whole.folder)
    # Each step earns 1 here, and episodes end early.
    assert np.array_equal(run.evaluations["reward"], run.evaluations["cost"])
    assert run.evaluations["cost"].min() < 20
    assert whole["state/totals"][0] == whole.summary["cost"]
    policy, world = run.model(), gymnasium.make("CartPole-v1")
    observation = world.reset(seed=5)[0]
    for _ in range(150):
        observation, _, fallen, _, _ = world.step(policy(observation))
        assert not fallen


def test_the_normaliser_finds_a_signal_on_a_large_offset(new_run, tmp_path):
    (tmp_path / "aim.py").write_text(OWN)

    def reward(*settings):
        run = new_run('[system]\ngymnasium = "aim:Aim-v0"\n[cns]\n[stop]\ncost = 2e4\n')
        run.train(*settings)
        assert dsml.load(run.folder).model()({"target": np.array([1000.0])}).shape == (1,)
        return run.summary["reward"]

    assert reward() > -0.01
    assert reward("system.hidden=[3]") > -0.3
    assert reward("system.normalize=false") < -1


@pytest.mark.parametrize("name", ["aim:Worn-v0", "BipedalWalker-v3"])
def test_an_episode_does_not_depend_on_those_before(tmp_path, monkeypatch, name):
    (tmp_path / "aim.py").write_text(OWN)
    monkeypatch.syspath_prepend(tmp_path)
    policy = Policy(name, episode_steps=150)
    points = np.random.default_rng(0).normal(size=(4, policy.dimension))

    def rewards(order):
        return {i: policy.reward(points[i], np.random.default_rng(i))["reward"] for i in order}

    assert rewards(range(4)) == rewards(reversed(range(4)))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("system.gymnasium=Nowhere-v0", "Nowhere"),
        ("system.hidden=[0]", "must list whole numbers above 0"),
        ("system.hiden=[4]", "did you mean system.hidden"),
    ],
)
def test_a_slip_gets_a_message(new_run, setting, message):
    assert message in new_run(CARTPOLE).train(setting, status=2).stderr


def test_a_films_camera_follows_the_body():
    world = gymnasium.make("Hopper-v5", render_mode="rgb_array").unwrapped
    _follow(world)
    assert world.model.camera(world.mujoco_renderer.camera_id).name == "track"
    _follow(gymnasium.make("CartPole-v1").unwrapped)  # which has none
