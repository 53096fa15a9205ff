"""The arrays in a request: views of its body, which is changed in place and sent back."""

from __future__ import annotations

import struct
from typing import Any, Tuple

import numpy as np

from .state import Field

REAL = np.dtype(np.float64)
HEADING = struct.Struct("=5Q")
# The live lanes, the steps, and their random numbers with a column per lane. Those are either
# seeds, or so many rows of normals and then rows of uniforms.
Leg = Tuple[int, int, Any, int]


class Batch:
    """`supplied` are the fields that dsml fills, which follow the model's own."""

    def __init__(
        self, body: bytearray, lanes: int, fields: list[Field], supplied: list[Field]
    ) -> None:
        self.lanes = lanes
        self.scores: Any = np.ndarray(lanes, REAL, body)
        self.fields: list[Any] = []
        offset = 8 * lanes
        for field in fields + supplied:
            self.fields.append(np.ndarray((lanes, *field.shape), field.dtype, body, offset))
            offset += (lanes * field.row_bytes + 7) & ~7
        self.fields, self.supplied = self.fields[: len(fields)], self.fields[len(fields) :]
        self.state_bytes = offset
        self.legs: list[Leg] = []
        while offset < len(body):
            live, steps, seeds, normals, uniforms = HEADING.unpack_from(body, offset)
            rows = seeds + normals + uniforms
            numbers: Any = np.ndarray((rows, live), REAL, body, offset + HEADING.size)
            self.legs.append((live, steps, numbers, normals))
            offset += HEADING.size + 8 * rows * live

    def seeds(self, leg: int = 0) -> list[list[int]]:
        """Each live lane's, in order of use."""
        seeds: list[list[int]] = self.legs[leg][2].view(np.uint64).T.tolist()
        return seeds
