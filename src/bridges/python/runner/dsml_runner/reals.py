"""What counts as a real number among the things that a model returns. NumPy's own conversions drop
masks and imaginary parts, and read texts."""

from __future__ import annotations

import math
import reprlib
from typing import Any, Iterable

import numpy as np

from .channel import ModelError


def is_masked_array(value: Any) -> bool:
    """Also those of libraries that follow np.ma, such as Astropy."""
    return isinstance(value, np.ndarray) and hasattr(value, "mask") and hasattr(value, "filled")


def unmasked(value: Any) -> Any:
    """With NaN for what is masked, and an array for a tensor."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, (list, tuple)):
        return [each if type(each) is float else unmasked(each) for each in value]
    if is_masked_array(value) and value.dtype.kind in "fiubO" and np.any(value.mask):
        return np.where(value.mask, np.nan, np.asarray(value))
    if hasattr(value, "detach") and hasattr(value, "cpu"):
        return value.detach().cpu()
    return value


def as_array(value: Any) -> Any:
    """Of objects, if it is ragged or of a type that NumPy lacks."""
    try:
        return np.asarray(unmasked(value))
    except (TypeError, ValueError):
        return np.array(None)


def as_real(value: Any) -> float | bool | None:
    """None unless it is one real number. A truth value stays one."""
    if isinstance(value, (np.ndarray, np.generic)):
        if value.size != 1 or value.dtype.kind not in "fiubO":
            return None
        value = np.asarray(unmasked(value))
        if value.dtype.kind == "O":
            return as_real(value.item())
    try:
        if hasattr(value, "item"):
            value = value.item()
        if isinstance(value, bool):
            return value
        if isinstance(value, complex) or not hasattr(value, "__float__"):
            return None
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
    except (TypeError, ValueError, RuntimeError):
        return None


def as_number(value: Any, function: str, output: str = "") -> float | bool:
    number = as_real(value)
    if number is None:
        what = f" for its output {output!r}" if output else ""
        raise ModelError(f"{function} must return one number{what}, not {reprlib.repr(value)}")
    return number


def refuse_truths(values: Iterable[Any]) -> None:
    """As log densities, True and False would both be possible."""
    if any(isinstance(as_real(each), bool) for each in values):
        raise ModelError(
            "log_prior returned True or False, and must return the logarithm of a density; write "
            "np.where(condition, 0.0, -np.inf)"
        )


class TruthWatch:
    """An objective may score with True and False alone. Among numbers, one stands for a failure,
    and must not win as 0 or 1."""

    def __init__(self, sense: str) -> None:
        self.sense, self.sign = sense, 1 if sense == "reward" else -1
        self.best_truth, self.worst_number = -math.inf, math.inf

    def note(self, score: float | bool) -> None:
        merit = self.sign * score
        if isinstance(score, bool):
            self.best_truth = max(self.best_truth, merit)
        elif -math.inf < merit < self.worst_number:
            self.worst_number = merit
        if self.best_truth > self.worst_number:
            raise ModelError(
                f"{self.sense} returned {bool(self.best_truth)} at one point, which would beat "
                f'the {self.sign * self.worst_number:g} of another. Return float("nan") for a '
                "failure, and a float for a score"
            )
