"""Losses in hundreds or thousands of dimensions, which dsml and its peers all call."""

from typing import Any

import numpy as np
import scipy.fft


class Large:
    """A rotation is two cosine transforms with random signs, which mixes every coordinate with
    every other in d log d steps. Rotation 0 is none."""

    vectorized = True

    def __init__(self, dimension: int, shape: str, rotation: int) -> None:
        self.shape, self.along = shape, np.linspace(0, 1, dimension)
        self.signs = np.random.default_rng(rotation).choice(
            [-1, 1], (2 * bool(rotation), dimension)
        )
        condition = 1e8 if shape == "long cigar" else 1e6
        self.weights = condition ** (np.sign(self.along) if "cigar" in shape else self.along)

    def loss(self, x: Any) -> Any:
        for signs in self.signs:
            x = scipy.fft.dct(signs * x, norm="ortho")
        if self.shape == "different powers":
            return np.sum(np.abs(x) ** (2 + 4 * self.along), axis=-1)
        if self.shape == "Rosenbrock":
            before, after = x[..., :-1], x[..., 1:]
            return np.sum(100 * (before * (before + 2) - after) ** 2 + before**2, axis=-1)
        return np.sum(self.weights * x * x, axis=-1)
