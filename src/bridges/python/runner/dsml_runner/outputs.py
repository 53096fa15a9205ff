"""What a score gives besides one number: further outputs in a dict, and a fit's residuals."""

from __future__ import annotations

import reprlib
import struct
from array import array
from typing import Any, Iterable, Iterator, Mapping

import numpy as np

from .channel import ModelError, pack_words
from .reals import as_array, is_masked_array

HEADING = struct.Struct("=2Q")
RESIDUALS = "residuals"


def split(result: Mapping[Any, Any], sense: str) -> tuple[Any, Iterator[tuple[str, Any]]]:
    """The score, and the other outputs."""
    if sense not in result:
        keys = ", ".join(map(repr, result)) or "none"
        raise ModelError(f"a dict that {sense} returns must have the key {sense!r}; it has {keys}")
    return result[sense], ((str(name), value) for name, value in result.items() if name != sense)


def spread_arrays(
    outputs: Iterable[tuple[str, Any]], totals: int, row_axes: int
) -> Iterator[tuple[str, Any]]:
    """With an output for each number of an array. A vectorised model's have an axis of rows too."""
    for name, value in outputs:
        if type(value) is float and name != "totals":
            yield name, value
            continue
        values, is_totals = as_array(value), name == "totals" and totals
        if is_totals and values.shape[-1:] != (totals,):
            raise ModelError(f"the output 'totals' must have {totals} numbers, not {values.shape}")
        if is_totals or (values.ndim == row_axes + 1 and values.shape[-1] > 1 and name != "cost"):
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


def as_residuals(result: Any) -> Any:
    values = as_array(_observed(result))
    if values.dtype.kind not in "fiu" or not values.size:
        raise ModelError(
            f"residuals must return an array of real numbers, not {reprlib.repr(result)}"
        )
    return values


class Outputs:
    """Those of one request. dsml adds them up, so no sum depends on how calls are grouped."""

    def __init__(self) -> None:
        self.named: dict[str, tuple[array[int], array[float]]] = {}
        self.residuals: list[bytes] = []

    def clear(self) -> None:
        self.named.clear()
        self.residuals.clear()

    def add_residuals(self, lane: int, result: Any) -> float:
        """Returns a stand-in for the score, which dsml works out."""
        values = as_residuals(result)
        heading = struct.pack("=3Q", 0, values.size, lane)
        self.residuals.append(heading + values.astype(float).tobytes())
        return 0.0

    def add(self, name: str, lanes: Iterable[int], values: Iterable[float]) -> None:
        known = self.named.get(name) or self.named.setdefault(name, (array("Q"), array("d")))
        known[0].extend(lanes)
        known[1].extend(values)

    def pack(self) -> bytes:
        parts: list[Any] = list(self.residuals)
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
