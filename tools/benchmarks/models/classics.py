"""Three classic losses, which dsml and pycma both call."""

from typing import Any

import numpy as np


class Classic:
    def __init__(self, dimension: int, shape: str, rotation: int) -> None:
        self.shape = shape
        normals = np.random.default_rng(rotation).standard_normal((dimension, dimension))
        self.axes = np.logspace(0, 3, dimension)[:, None] * np.linalg.qr(normals)[0]

    def loss(self, x: Any) -> float:
        if self.shape == "Rosenbrock":
            return float(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2))
        y = x if self.shape == "Sphere" else self.axes @ x
        return float(y @ y)
