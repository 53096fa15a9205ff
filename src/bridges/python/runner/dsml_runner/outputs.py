"""What a score gives besides one number: further outputs in a dict, and a fit's residuals."""

from __future__ import annotations

import math
import reprlib
import struct
from array import array
from typing import Any, Callable, Iterable, Iterator, Mapping

import numpy as np

from .channel import ModelError, pack_words
from .reals import as_array, as_real, is_masked_array

HEADING = struct.Struct("=2Q")
RESIDUALS, SIMULATE, OBJECTIVES = "residuals", "simulate", "objectives"
ARRAY_SENSES = (RESIDUALS, SIMULATE)  # a simulation's numbers travel as residuals do


def split(result: Mapping[Any, Any], sense: str) -> tuple[Any, Iterator[tuple[str, Any]]]:
    """The score, and the other outputs."""
    if sense not in result:
        keys = ", ".join(map(repr, result)) or "none"
        raise ModelError(f"a dict that {sense} returns must have the key {sense!r}; it has {keys}")
    return result[sense], ((str(name), value) for name, value in result.items() if name != sense)


def split_objectives(
    result: Any, function: str, names: list[str]
) -> tuple[float, Iterator[tuple[str, Any]]]:
    """Beside [objectives] every key is an output, and the score only tells of a failure."""
    if isinstance(result, Mapping):
        return 0.0, ((str(name), value) for name, value in result.items())
    if result is not None and ((number := as_real(result)) is None or math.isfinite(number)):
        raise ModelError(
            f"{function} must return a dict with {' and '.join(names)}, not {reprlib.repr(result)}"
        )
    return math.nan, iter(())


def spread_arrays(
    outputs: Iterable[tuple[str, Any]],
    totals: int,
    row_axes: int,
    take: Callable[[str, Any], bool] | None = None,
) -> Iterator[tuple[str, Any]]:
    """With an output for each number of an array, unless `take` takes it whole. A vectorised
    model's have an axis of rows too."""
    for name, value in outputs:
        if type(value) is float and name != "totals":
            yield name, value
            continue
        values, is_totals = as_array(value), name == "totals" and totals
        if is_totals and values.shape[-1:] != (totals,):
            raise ModelError(f"the output 'totals' must have {totals} numbers, not {values.shape}")
        if is_totals or (values.ndim == row_axes + 1 and values.shape[-1] > 1 and name != "cost"):
            if take and name != "totals" and values.dtype.kind in "fiub" and take(name, values):
                continue
            yield from (
                (f"{name}[{index}]", values[..., index]) for index in range(values.shape[-1])
            )
        else:
            yield name, value


def _observed(result: Any) -> Any:
    """Without those that are masked. NumPy also masks a quotient that has overflowed, which is a
    failure, and must not pass for a missing observation."""
    if not is_masked_array(result) or result.dtype.kind not in "fiu" or np.all(result.mask):
        return result
    values = np.asarray(result)
    return values if np.isinf(values).any() else values[~np.broadcast_to(result.mask, values.shape)]


def as_residuals(result: Any, sense: str = RESIDUALS) -> Any:
    values = as_array(_observed(result) if sense == RESIDUALS else result)
    if values.dtype.kind not in ("fiu" if sense == RESIDUALS else "fiub") or not values.size:
        raise ModelError(
            f"{sense} must return an array of real numbers, not {reprlib.repr(result)}"
        )
    return values


class Outputs:
    """Those of one request. dsml adds them up, so no sum depends on how calls are grouped."""

    def __init__(self) -> None:
        self.named: dict[str, tuple[array[int], array[float]]] = {}
        self.arrays: list[bytes] = []

    def clear(self) -> None:
        self.named.clear()
        self.arrays.clear()

    def add_residuals(self, lane: int, result: Any, sense: str) -> float:
        """Returns a stand-in for the score, which dsml works out."""
        self.add_array(lane, None, as_residuals(result, sense))
        return 0.0

    def add_array(self, lane: int, name: str | None, values: Any) -> bool:
        word = b"" if name is None else pack_words([name])
        heading = struct.pack("=4Q", 0, values.size, lane, len(word))
        self.arrays += [heading, word, bytes(-len(word) % 8), values.astype(float).tobytes()]
        return True

    def add(self, name: str, lanes: Iterable[int], values: Iterable[float]) -> None:
        known = self.named.get(name) or self.named.setdefault(name, (array("Q"), array("d")))
        known[0].extend(lanes)
        known[1].extend(values)

    def pack(self) -> bytes:
        parts: list[Any] = list(self.arrays)
        for name, (lanes, values) in self.named.items():
            word = pack_words([name])
            parts += [
                HEADING.pack(len(word), len(lanes)),
                word,
                bytes(-len(word) % 8),
                lanes,
                values,
            ]
        return b"".join(parts)
