"""The arrays in a request: views of its body, which is changed in place and sent back."""

from __future__ import annotations

from typing import Any

import numpy as np

from .state import Field

REAL, SEED = np.dtype(np.float64), np.dtype(np.uint64)


class Batch:
    def __init__(self, body: bytearray, lanes: int, fields: list[Field]) -> None:
        self.body, self.lanes = body, lanes
        self.scores: Any = np.ndarray(lanes, REAL, body)
        self.fields: list[Any] = []
        offset = 8 * lanes
        for field in fields:
            self.fields.append(np.ndarray((lanes, *field.shape), field.dtype, body, offset))
            offset += (lanes * field.row_bytes + 7) & ~7
        self.state_bytes = offset

    def seeds(self) -> list[list[int]]:
        """Each lane's, in order of use."""
        flat = np.frombuffer(self.body, SEED)[self.state_bytes // 8 :]
        seeds: list[list[int]] = flat.reshape(-1, self.lanes).T.tolist()
        return seeds

    def noise(self, rows: int) -> Any:
        return np.ndarray((rows, self.lanes), REAL, self.body, self.state_bytes)
