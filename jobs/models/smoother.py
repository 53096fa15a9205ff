"""An objective with named parameters: how well a kernel smoother recovers a noisy curve."""

import numpy as np


def loss(width: float, kernel: str, rng: np.random.Generator, noise: float = 0.3) -> float:
    t = np.linspace(0, 1, 100)
    truth = np.sin(6 * t)
    distance = np.abs(t[:, None] - t) / width
    weights = np.exp(-(distance**2)) if kernel == "gaussian" else distance < 1
    smooth = weights @ rng.normal(truth, noise) / weights.sum(axis=1)
    return float(np.mean((smooth - truth) ** 2))
