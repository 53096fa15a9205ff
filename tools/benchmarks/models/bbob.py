"""One of COCO's noiseless functions, as a model for dsml."""

import zlib
from typing import Any

import cocoex


class Bbob:
    """With `roughness`, each point has an error of its own, as from a solver's tolerance. It is up
    to that part of the height above the optimum."""

    def __init__(self, dimension: int, function: int, instance: int, roughness: float = 0) -> None:
        self.problem = cocoex.BareProblem("bbob", function, dimension, instance)
        self.least, self.roughness = self.problem.best_value(), roughness

    def loss(self, x: Any) -> float:
        exact, error = self.problem(x), zlib.crc32(x.tobytes()) / 2**31 - 1
        return float(exact + self.roughness * error * (exact - self.least))
