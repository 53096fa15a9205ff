"""A policy for a Gymnasium environment. dsml-train runs a copy of this file as the model behind
system.gymnasium, so it imports nothing of the package."""

import os
import random
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# An action's deviation, in half ranges, where inputs are normalised and weights have CNS's sigma.
GAIN = 0.9
# The part of a bonus for staying alive that ranking leaves out. The bonus teaches a robot to stand
# still (Mania, Guy and Recht, arXiv 1803.07055), but it may be the only reward that there is.
UNCOUNTED_BONUS = 0.9
# Gymnasium's environments whose reset leaves nothing of the last episode. Any other is made anew
# for each, or a score would depend on what its rank had run before.
FORGETFUL = ("gymnasium.envs.mujoco.", "gymnasium.envs.classic_control.")
# A variance below this part of the mean square is the round-off of a constant input.
LEAST_VARIANCE = 1e-12
FILM_RATE = 25  # frames a second


def _follow(world: Any) -> None:
    """Gymnasium's own choice of a MuJoCo camera may stay where the body began."""
    renderer = getattr(world, "mujoco_renderer", None)
    for index in range(world.model.ncam if renderer else 0):
        if renderer and world.model.camera(index).name == "track":
            renderer.camera_id = index


class Policy:
    """Call it with an observation to get an action."""

    def __init__(
        self,
        gymnasium: str,  # the environment; "mine:Mine-v0" first imports mine
        hidden: Sequence[int] = (),  # the sizes of tanh layers; without any the policy is linear
        normalize: bool = True,  # whether to scale observations, of up to 449 numbers
        episode_steps: int = 0,  # the limit on an episode; 0 for the environment's own
    ) -> None:
        if ":" in gymnasium:  # MODULE:NAME, and the module may lie beside the job
            sys.path.append(os.getcwd())
        self.name, self.normalize = gymnasium, normalize
        self.limit = episode_steps or None
        self.world: Any = gym.make(gymnasium, max_episode_steps=self.limit)
        if not self.world.spec.max_episode_steps:
            raise ValueError(f"{gymnasium} has no limit on an episode; set system.episode_steps")
        spec = self.world.spec
        self.reuses = str(spec.entry_point).startswith(FORGETFUL) and not spec.additional_wrappers
        self.sees, self.does = self.world.observation_space, self.world.action_space
        if not isinstance(self.does, gym.spaces.Box | gym.spaces.Discrete):
            raise ValueError(f"the actions of {gymnasium} are {self.does}, not a Box or Discrete")
        layers = np.atleast_1d(hidden).tolist()
        if not all(isinstance(size, int) and size > 0 for size in layers):
            raise ValueError("system.hidden must list whole numbers above 0")
        self.sizes: list[int] = [
            gym.spaces.flatdim(self.sees),
            *layers,
            gym.spaces.flatdim(self.does),
        ]
        if isinstance(self.does, gym.spaces.Box):
            bounded = self.does.bounded_below & self.does.bounded_above
            low, high = np.where(bounded, self.does.low, -1), np.where(bounded, self.does.high, 1)
            self.middle, self.reach = (low + high) / 2, (high - low) / 2
        self.adopt(np.zeros(self.dimension), np.zeros(self.totals))

    @property
    def dimension(self) -> int:
        return sum((inputs + 1) * outputs for inputs, outputs in pairwise(self.sizes))

    @property
    def totals(self) -> int:
        """The number of observations so far, their sums, and the sums of their squares."""
        return 1 + 2 * self.sizes[0] if self.normalize else 0

    def adopt(self, x: Array, totals: Array | None) -> None:
        self.layers = []
        for depth, (inputs, outputs) in enumerate(pairwise(self.sizes), start=2):
            block, x = np.split(x, [(inputs + 1) * outputs])
            scale = (GAIN if depth == len(self.sizes) else 1) / np.sqrt(inputs + 1)
            block = scale * block.reshape(outputs, inputs + 1)
            self.layers.append((block[:, :-1], block[:, -1]))
        self.mean, self.deviation = np.zeros(self.sizes[0]), np.ones(self.sizes[0])
        if totals is not None and totals.size and totals[0]:
            self.mean, squares = totals[1:].reshape(2, -1) / totals[0]
            variance = squares - self.mean**2
            self.deviation = np.sqrt(np.where(variance > LEAST_VARIANCE * squares, variance, 1))

    def _act(self, inputs: Array) -> Any:
        values = (inputs - self.mean) / self.deviation
        for depth, (weights, bias) in enumerate(self.layers):
            values = weights @ (np.tanh(values) if depth else values) + bias
        does = self.does
        if isinstance(does, gym.spaces.Discrete):
            return int(does.start + values.argmax())
        action = self.middle + self.reach * values.reshape(does.shape)
        return np.minimum(np.maximum(action, does.low), does.high).astype(does.dtype)

    def _inputs(self, observation: Any) -> Array:
        is_flat = type(observation) is np.ndarray and observation.shape == (self.sizes[0],)
        return np.asarray(observation if is_flat else gym.spaces.flatten(self.sees, observation))

    def __call__(self, observation: Any) -> Any:
        return self._act(self._inputs(observation))

    def _episode(self, world: Any, seed: int) -> Iterator[tuple[Array, float, float]]:
        """Each step's inputs, its reward, and the bonus within that."""
        observation, over = world.reset(seed=seed)[0], False
        while not over:
            inputs = self._inputs(observation).astype(np.float64)
            observation, reward, ended, cut_off, info = world.step(self._act(inputs))
            over = ended or cut_off
            yield inputs, float(reward), float(info.get("reward_survive", 0))

    def reward(self, x: Array, rng: Any, totals: Array | None = None) -> dict[str, Any]:
        """The model's score: the return of an episode."""
        self.adopt(x, totals)
        seed = int(rng.integers(2**31))
        if not self.reuses:
            # It may draw from the global generators, as it is made too.
            random.seed(seed)
            np.random.seed(seed)
            self.world.close()
            self.world = gym.make(self.name, max_episode_steps=self.limit, disable_env_checker=True)
            self.world.action_space.seed(seed)
        steps = self._episode(self.world, seed)
        inputs, rewards, bonuses = zip(*steps, strict=True)
        outputs: dict[str, Any] = {"reward": sum(rewards), "cost": len(rewards)}
        outputs["shaping"] = -UNCOUNTED_BONUS * sum(bonuses)
        if self.normalize:
            seen = np.array(inputs)
            outputs["totals"] = np.hstack([len(seen), seen.sum(axis=0), (seen**2).sum(axis=0)])
        return outputs

    def watch(self, path: str | os.PathLike[str], seed: int = 0, seconds: float = 20) -> None:
        """Writes an episode as a GIF, or as any video that imageio can write."""
        import imageio.v2 as imageio

        world: Any = gym.make(self.name, max_episode_steps=self.limit, render_mode="rgb_array")
        _follow(world.unwrapped)
        rate = world.metadata.get("render_fps", FILM_RATE)
        stride = max(round(rate / FILM_RATE), 1)
        steps = zip(range(round(seconds * rate)), self._episode(world, seed), strict=False)
        frames = [world.render() for step, _ in steps if step % stride == 0]
        world.close()
        is_gif = os.fspath(path).lower().endswith(".gif")
        pace = {"duration": 1000 * stride / rate, "loop": 0} if is_gif else {"fps": rate / stride}
        imageio.mimsave(os.fspath(path), frames, **pace)
