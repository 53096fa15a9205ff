"""The built-in ou, vectorised: each field is an array with a row per trajectory."""

from __future__ import annotations

from typing import Any

import numpy as np


class OrnsteinUhlenbeck:
    vectorized = True

    def __init__(self, dt: float = 0.01, reward_noise: float = 0.0) -> None:
        self.dt, self.root_dt, self.reward_noise = dt, dt**0.5, reward_noise

    def init(self) -> dict[str, float]:
        return {"z": 0.0, "y": 0.0}

    def step(self, s: Any, rng: np.random.Generator) -> None:
        z = s.z
        s.y += self.dt * (z * z * z - s.y)
        s.z = z - z * self.dt + self.root_dt * rng.normal(size=z.shape)

    def reward(self, s: Any, rng: np.random.Generator) -> Any:
        if self.reward_noise:
            return s.y + self.reward_noise * rng.normal(size=s.y.shape)
        return s.y
