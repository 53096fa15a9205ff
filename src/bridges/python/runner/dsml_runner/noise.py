"""The two kinds of `rng`, both fed by dsml."""

from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np

from .channel import ModelError

ROW_DRAWS = ("normal", "standard_normal", "uniform", "random", "exponential", "integers")


class CallSeeds(np.random.SeedSequence):
    """What rng.spawn and SciPy's samplers derive their streams from. It stands in for a sequence
    made from the call's seed, which takes longer to make than many a call, and is seldom needed."""

    def __init__(self, current: Callable[[], np.random.SeedSequence]) -> None:
        super().__init__(0)
        self.current = current

    def __getattribute__(self, name: str) -> Any:
        return getattr(super().__getattribute__("current")(), name)


class Seeded:
    """Calls functions with a NumPy Generator that starts afresh from dsml's seed."""

    def __init__(self) -> None:
        self.seed = 0
        self.sequence: np.random.SeedSequence | None = None
        self.bits = np.random.PCG64(CallSeeds(self._current_sequence))
        self.generator = np.random.Generator(self.bits)
        self.words = {"state": 0, "inc": 1}
        self.state: Any = {**self.bits.state, "state": self.words}
        self.drew = False

    def _current_sequence(self) -> np.random.SeedSequence:
        if self.sequence is None:
            self.sequence = np.random.SeedSequence(self.seed)
        self.drew = True
        return self.sequence

    def call(self, function: Callable[[Any, Any], Any], subject: Any, seed: int) -> Any:
        self.seed, self.sequence = seed, None
        self.words["state"] = seed << 64 | seed
        self.words["inc"] = seed << 1 | 1
        self.bits.state = self.state
        result = function(subject, self.generator)
        self.drew = self.drew or self.bits.state["state"] != self.words
        return result


class Supply:
    """Rows of random numbers, with a column per trajectory."""

    __slots__ = ("rows", "next")

    def __init__(self) -> None:
        self.rows: Any = None
        self.next = 0


class RowGenerator:
    """The part of NumPy's Generator that can give each row of a batch a stream of its own."""

    def __init__(self) -> None:
        self.normals, self.uniforms = Supply(), Supply()
        self.batch = (0,)
        self.stand_in: np.random.Generator | None = None

    def fill(self, normals: Any, uniforms: Any) -> None:
        self.normals.rows, self.uniforms.rows = normals, uniforms
        self.normals.next = self.uniforms.next = 0
        self.batch = normals.shape[1:]

    def _draw(self, supply: Supply, size: Any) -> Any:
        first = supply.next
        one_per_row = size is None or size == self.batch or size == self.batch[0]
        if one_per_row and first < len(supply.rows):
            supply.next = first + 1
            return supply.rows[first]
        shape = self.batch if size is None else tuple(size) if np.ndim(size) else (size,)
        if shape[:1] != self.batch:
            raise ValueError(
                f"in a vectorized model the size of a draw starts with the number of rows, here "
                f"{self.batch[0]}, as in size=s.z.shape; it is {shape}"
            )
        supply.next += math.prod(shape[1:])
        if self.stand_in:
            return self.stand_in.random(shape)
        if supply.next > len(supply.rows):
            raise uneven_draws()
        return supply.rows[first : supply.next].T.copy().reshape(shape)

    def _size(self, size: Any, *arguments: Any) -> Any:
        if size is None and any(type(each) not in (int, float) for each in arguments):
            return np.broadcast(*arguments).shape or None
        return size

    def standard_normal(self, size: Any = None) -> Any:
        return self._draw(self.normals, size)

    def random(self, size: Any = None) -> Any:
        return self._draw(self.uniforms, size)

    def normal(self, loc: Any = None, scale: Any = None, size: Any = None) -> Any:
        if loc is None and scale is None:
            return self._draw(self.normals, size)
        loc, scale = 0.0 if loc is None else loc, 1.0 if scale is None else scale
        return loc + scale * self._draw(self.normals, self._size(size, loc, scale))

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return low + np.subtract(high, low) * self.random(self._size(size, low, high))

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return scale * -np.log(self.random(self._size(size, scale)))

    def integers(self, low: Any, high: Any = None, size: Any = None) -> Any:
        low, high = (0, low) if high is None else (low, high)
        return low + self.uniform(0, high - low, size).astype(np.int64)


def uneven_draws() -> ModelError:
    return ModelError(
        "a vectorized function must draw as many random numbers in every call, or a row's numbers "
        "would depend on the other rows; always draw, and choose with np.where"
    )
