"""The nonlinear regressions of NIST's Statistical Reference Datasets, as a fit for dsml.

../nist.json has their numbers (https://www.itl.nist.gov/div898/strd/), and the source of each.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy import cos, exp, pi, sin

NUMBERS = json.loads((Path(__file__).resolve().parents[1] / "nist.json").read_text())


def saturation(b: Any, x: Any) -> Any:
    return b[0] * (1 - exp(-b[1] * x))


def decay_over_line(b: Any, x: Any) -> Any:
    return exp(-b[0] * x) / (b[1] + b[2] * x)


def decay_and_peaks(b: Any, x: Any) -> Any:
    peaks = sum(b[i] * exp(-(((x - b[i + 1]) / b[i + 2]) ** 2)) for i in (2, 5))
    return b[0] * exp(-b[1] * x) + peaks


def decays(b: Any, x: Any) -> Any:
    return sum(b[i] * exp(-b[i + 1] * x) for i in (0, 2, 4))


def rational(b: Any, x: Any) -> Any:
    above = len(b) // 2 + 1
    return np.polyval(b[:above][::-1], x) / (1 + x * np.polyval(b[above:][::-1], x))


def cycles(b: Any, x: Any) -> Any:
    waves = ((12, b[1], b[2]), b[3:6], b[6:9])
    return b[0] + sum(c * cos(2 * pi * x / t) + s * sin(2 * pi * x / t) for t, c, s in waves)


CURVES: dict[str, Callable[[Any, Any], Any]] = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD": saturation,
    "Chwirut1": decay_over_line,
    "Chwirut2": decay_over_line,
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": cycles,
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    **dict.fromkeys(["Gauss1", "Gauss2", "Gauss3"], decay_and_peaks),
    **dict.fromkeys(["Hahn1", "Kirby2", "Thurber"], rational),
    **dict.fromkeys(["Lanczos1", "Lanczos2", "Lanczos3"], decays),
    "MGH09": lambda b, x: b[0] * x * (x + b[1]) / (x * (x + b[2]) + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1a": saturation,
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda b, x: b[0] - b[1] * x[0] * exp(-b[2] * x[1]),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda b, x: b[0] - b[1] * x - np.arctan(b[2] / (x - b[3])) / pi,
}


class Regression:
    def __init__(self, dataset: str) -> None:
        own = {key: np.array(values) for key, values in NUMBERS[dataset].items()}
        self.starts, self.certified, self.errors = own["starts"], own["certified"], own["errors"]
        self.least, self.x, self.curve = float(own["least"]), own["x"], CURVES[dataset]
        self.y = np.log(own["y"]) if dataset == "Nelson" else own["y"]

    def residuals(self, b: Any) -> Any:
        with np.errstate(all="ignore"):
            return self.curve(b, self.x) - self.y
