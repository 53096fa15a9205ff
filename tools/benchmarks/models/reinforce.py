"""REINFORCE with a linear policy, which learns to hold a chain of masses and springs still."""

from typing import Any

import numpy as np

MASSES, LENGTH, TICK = 4, 25, 0.2
SPRINGS = np.eye(MASSES, k=1) + np.eye(MASSES, k=-1) - 2 * np.eye(MASSES)
MOTION = np.eye(2 * MASSES) + TICK * np.block(
    [[0 * SPRINGS, np.eye(MASSES)], [SPRINGS, 0 * SPRINGS]]
)
HELD_OUT, TEST = (np.random.default_rng(n).normal(size=(n, 2 * MASSES)) for n in (200, 5000))


class Learner:
    stateful = True

    def __init__(self, rng: Any, score_cost: float = 1.0) -> None:
        self.gains, self.velocity = np.zeros((2, 2 * MASSES, MASSES))
        self.score_cost = score_cost

    def episodes(self, state: Any, noise: Any) -> tuple[Any, Any]:
        """The states and the costs, by time and episode."""
        states, costs = [], []
        for jolt in noise:
            force = np.clip(state @ self.gains + jolt, -3, 3)
            states.append(state)
            costs.append(np.log1p((state**2).sum(axis=1) + 0.1 * (force**2).sum(axis=1)))
            state = state @ MOTION.T
            state[:, MASSES:] += TICK * force
        return np.array(states), np.array(costs)

    def step(self, rng: Any, lr: float, noise: float, discount: float, momentum: float) -> None:
        jolts = rng.normal(size=(LENGTH, 8, MASSES))
        states, costs = self.episodes(rng.normal(size=(8, 2 * MASSES)), noise * jolts)
        to_come = np.triu(discount ** abs(np.arange(LENGTH) - np.arange(LENGTH)[:, None])) @ costs
        to_come -= to_come.mean(axis=1, keepdims=True)
        gradient = np.einsum("te,tes,tem->sm", to_come, states, jolts) / (noise * to_come.size)
        self.velocity = momentum * self.velocity + gradient
        self.gains = self.gains - lr * self.velocity

    def cost_from(self, starts: Any) -> float:
        return float(self.episodes(starts, np.zeros(LENGTH))[1].sum(axis=0).mean())

    def loss(self) -> dict[str, float]:
        return {"loss": self.cost_from(HELD_OUT), "cost": self.score_cost}

    def report(self) -> dict[str, float]:
        return {"test": self.cost_from(TEST)}
