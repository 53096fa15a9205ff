"""One of COCO's functions of integers and reals, as a model for dsml."""

from typing import Any

import cocoex


class Mixint:
    def __init__(self, dimension: int, function: int, instance: int) -> None:
        chosen = f"dimensions: {dimension} function_indices: {function}"
        self.suite = cocoex.Suite("bbob-mixint", f"instances: {instance}", chosen)
        self.problem = self.suite[0]

    def loss(self, x: Any) -> float:
        return float(self.problem(x))
