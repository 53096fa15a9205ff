"""A point of named parameters."""

from collections.abc import Iterable, KeysView
from typing import Any

import numpy as np

from dsml.run import Array


class Point(np.ndarray[Any, Any]):
    """The array that a model file's `loss(x)` gets, with each choice as its index. It also gives
    each value by name and in its own type, so `point["rate"]` and `f(**point)` work. An inactive
    parameter is None there, and has its starting value in the array."""

    named: dict[str, Any] = {}  # noqa: RUF012 (a view, or an array made from it, has no names)

    def keys(self) -> KeysView[str]:
        return self.named.keys()

    def items(self) -> Iterable[tuple[str, Any]]:
        return self.named.items()

    def __getitem__(self, key: Any) -> Any:
        return self.named[key] if isinstance(key, str) else np.asarray(self)[key]

    def __array_wrap__(self, result: Any, *context: Any) -> Any:
        return np.asarray(result)[()]

    def __reduce__(self) -> tuple[Any, ...]:
        return point_of, (np.asarray(self), self.named)

    def __copy__(self) -> "Point":
        return point_of(np.array(self), dict(self.named))

    def __deepcopy__(self, memo: Any) -> "Point":
        return self.__copy__()

    def __repr__(self) -> str:
        return f"Point({self.named})" if self.named else repr(np.asarray(self))


def point_of(values: Array, named: dict[str, Any]) -> Point:
    point = values.view(Point)
    point.named = named
    return point
