"""A quadratic under noise, which dsml and pycma both call."""

from collections.abc import Callable
from typing import Any

import numpy as np

NOISES: dict[str, Callable[[float, np.random.Generator], float]] = {
    "log-normal factor": lambda loss, rng: loss * np.exp(rng.standard_normal()),
    "normal factor": lambda loss, rng: loss * (1 + 0.5 * rng.standard_normal()),
    "Cauchy factor": lambda loss, rng: loss * (1 + 0.1 * rng.standard_cauchy()),
    "Cauchy term": lambda loss, rng: loss + rng.standard_cauchy(),
    "normal term": lambda loss, rng: loss + rng.standard_normal(),
}


class Noisy:
    """No two points share their noise, as in a simulator whose draws depend on its parameters."""

    def __init__(self, dimension: int, shape: str, rotation: int, noise: str) -> None:
        normals = np.random.default_rng(rotation).standard_normal((dimension, dimension))
        lengths = np.logspace(0, 0 if shape == "Sphere" else 3, dimension)
        self.axes, self.noise = lengths[:, None] * np.linalg.qr(normals)[0], NOISES[noise]

    def exact(self, x: Any) -> float:
        y = self.axes @ x
        return float(y @ y)

    def loss(self, x: Any, rng: np.random.Generator) -> float:
        own = np.random.default_rng([rng.integers(2**63), *x.view(np.uint64)])
        return float(self.noise(self.exact(x), own))
