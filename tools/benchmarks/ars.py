"""Augmented random search, V2-t, from Mania, Guy and Recht (arXiv 1803.07055), Algorithm 2."""

from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np


@dataclass(frozen=True)
class Setting:
    rate: float
    noise: float
    directions: int
    best: int
    shift: float = 0  # taken from each step's reward in training, to cancel a bonus for survival


class Search:
    def __init__(self, name: str, setting: Setting, seed: int) -> None:
        self.world: Any = gymnasium.make(name)
        self.setting, self.rng = setting, np.random.default_rng(seed)
        inputs, outputs = self.world.observation_space.shape[0], self.world.action_space.shape[0]
        self.weights = np.zeros((outputs, inputs))
        self.steps, self.sums, self.squares = 0, np.zeros(inputs), np.zeros(inputs)
        self.mean, self.deviation = np.zeros(inputs), np.ones(inputs)

    def act(self, observation: Any, change: Any = 0) -> Any:
        action = (self.weights + change) @ ((observation - self.mean) / self.deviation)
        return action.clip(self.world.action_space.low, self.world.action_space.high)

    def episode(self, change: Any) -> float:
        observation, _ = self.world.reset(seed=int(self.rng.integers(2**31)))
        total, seen, over = 0.0, [], False
        while not over:
            seen.append(observation)
            observation, reward, ended, cut, _ = self.world.step(self.act(observation, change))
            total, over = total + reward - self.setting.shift, ended or cut
        self.steps += len(seen)
        self.sums += np.sum(seen, axis=0)
        self.squares += np.square(seen).sum(axis=0)
        return total

    def train(self, steps: float) -> None:
        setting = self.setting
        while self.steps < steps:
            directions = self.rng.normal(size=(setting.directions, *self.weights.shape))
            returns = np.array(
                [[self.episode(sign * setting.noise * d) for sign in (1, -1)] for d in directions]
            )
            best = np.argsort(-returns.max(axis=1))[: setting.best]
            gains = (returns[best, 0] - returns[best, 1]) / max(returns[best].std(), 1e-8)
            self.weights += setting.rate / setting.best * np.tensordot(gains, directions[best], 1)
            self.mean = self.sums / self.steps
            variance = self.squares / self.steps - self.mean**2
            self.deviation = np.sqrt(np.where(variance > 1e-14, variance, np.inf))
