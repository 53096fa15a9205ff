"""Three classic losses, which dsml and its peers all call."""

import random
import time
from typing import Any

import numpy as np


class Classic:
    """With `seconds`, an evaluation sleeps for a log-normal time (σ = 1) of that mean."""

    def __init__(self, dimension: int, shape: str, rotation: int, seconds: float = 0.0) -> None:
        self.shape, self.seconds = shape, seconds
        normals = np.random.default_rng(rotation).standard_normal((dimension, dimension))
        self.axes = np.logspace(0, 3, dimension)[:, None] * np.linalg.qr(normals)[0]

    def loss(self, x: Any) -> float:
        if self.seconds:
            time.sleep(self.seconds * random.Random(x.tobytes()).lognormvariate(-0.5, 1))
        if self.shape == "Rosenbrock":
            return float(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2))
        y = x if self.shape == "Sphere" else self.axes @ x
        return float(y @ y)
