"""Problems with constraints, as models for dsml. Each output must be at most 0."""

from typing import Any

import cocoex
import numpy as np


def spring(x: Any) -> tuple[float, list[float]]:
    """The weight of a tension spring (Belegundu, 1982; Arora, 1989)."""
    wire, coil, turns = x
    shear = (4 * coil - wire) * coil / (12566 * wire**3 * (coil - wire)) + 1 / (5108 * wire**2)
    deflection, surge = coil**3 * turns / (71785 * wire**4), 140.45 * wire / (coil**2 * turns)
    return (turns + 2) * coil * wire**2, [
        1 - deflection,
        shear - 1,
        1 - surge,
        (wire + coil) / 1.5 - 1,
    ]


def welded_beam(x: Any) -> tuple[float, list[float]]:
    """The cost of a welded beam (Rao, 1996; Coello, 2000)."""
    weld, length, height, width = x
    load, span, young, rigidity = 6000, 14, 30e6, 12e6
    radius = np.hypot(length, weld + height) / 2
    inertia = 8**0.5 * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    direct, twist = load / (2**0.5 * weld * length), load * (span + length / 2) * radius / inertia
    shear = np.sqrt(direct**2 + direct * twist * length / radius + twist**2)
    buckling = 4.013 * young * height * width**3 / (6 * span**2)
    buckling *= 1 - height / (2 * span) * np.sqrt(young / (4 * rigidity))
    bar = 0.04811 * height * width * (span + length)
    return 1.10471 * weld**2 * length + bar, [
        shear - 13600,
        6 * load * span / (width * height**2) - 30000,
        weld - width,
        0.10471 * weld**2 + bar - 5,
        0.125 - weld,
        4 * load * span**3 / (young * height**3 * width) - 0.25,
        load - buckling,
    ]


DESIGNS = {"spring": spring, "welded beam": welded_beam}


class Design:
    """One of those by name, or else a function of COCO's bbob-constrained by its number."""

    def __init__(self, dimension: int, problem: str, instance: int = 1) -> None:
        self.dimension = dimension
        self.evaluate: Any = DESIGNS.get(problem, self._from_coco)
        if problem not in DESIGNS:
            chosen = f"dimensions: {dimension} function_indices: {problem}"
            self.suite = cocoex.Suite("bbob-constrained", f"instances: {instance}", chosen)
            self.coco = self.suite[0]

    def _from_coco(self, x: Any) -> tuple[float, Any]:
        return self.coco(x), self.coco.constraint(x)

    def loss(self, x: Any) -> dict[str, float]:
        with np.errstate(all="ignore"):
            value, excesses = self.evaluate(x)
        return {"loss": value, **{f"g{i}": excess for i, excess in enumerate(excesses)}}
