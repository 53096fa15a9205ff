"""One of COCO's noiseless functions, as a model for dsml."""

from typing import Any

import cocoex


class Bbob:
    def __init__(self, dimension: int, function: int, instance: int) -> None:
        self.problem = cocoex.BareProblem("bbob", function, dimension, instance)

    def loss(self, x: Any) -> float:
        return float(self.problem(x))
