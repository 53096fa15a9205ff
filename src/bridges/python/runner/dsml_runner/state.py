"""The state that the model's functions see, and its fields."""

from __future__ import annotations

import math
import reprlib
from typing import Any, Mapping

import numpy as np

from .channel import ModelError
from .reals import as_array

# In the order of dsml_type. Booleans are stored as bytes.
TYPES = [np.dtype(name) for name in ("float64", "float32", "int64", "int32", "uint8")]
MOST_AXES = 8


class State:
    """Fields as attributes, `s.z`, or as items, `s["z"]`."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.__dict__ = values

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.__dict__[name] = value

    def __repr__(self) -> str:
        return f"State({self.__dict__})"


class Field:
    def __init__(self, name: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> None:
        self.name, self.dtype, self.shape = name, dtype, shape
        self.row_bytes = dtype.itemsize * math.prod(shape)

    def describe(self) -> list[object]:
        stored = np.dtype("uint8") if self.dtype.kind == "b" else self.dtype
        return [self.name, TYPES.index(stored), len(self.shape), *self.shape]

    def conform(self, value: Any, shape: tuple[int, ...]) -> Any:
        """A new array, as the value would be after a trip to dsml and back. Since trips come at
        other steps on other rank counts, every step ends like one."""
        given = as_array(value)
        if given.dtype.kind not in ("fiub" if self.dtype.kind == "f" else "iub"):
            raise ModelError(
                f"the field {self.name} holds {self.dtype}, as init set it, and was given "
                f"{reprlib.repr(value)}"
            )
        if given.shape not in (shape, self.shape, ()):
            raise ModelError(
                f"the field {self.name} has shape {shape}, and was given {given.shape}"
            )
        result = np.empty(shape, self.dtype)
        result[...] = given
        if self.dtype.kind in "iu" and given.dtype != self.dtype and np.any(result != given):
            raise ModelError(
                f"the field {self.name} holds {self.dtype}, as init set it, which is too narrow "
                f"for {reprlib.repr(value)}"
            )
        return result

    def single(self, row: Any) -> Any:
        """One trajectory's value: an array, or a plain number where that loses nothing."""
        if self.shape:
            return row
        return row[()] if self.dtype == np.float32 else row.item()


def values_of(start: Any) -> Mapping[str, Any]:
    values = start if isinstance(start, Mapping) else getattr(start, "__dict__", None)
    if not values or not all(isinstance(name, str) for name in values):
        raise ModelError(
            f'init must return the state as a dict like {{"z": 0.0}}, not {reprlib.repr(start)}'
        )
    return values


def fields_of(start: Any) -> list[Field]:
    fields = []
    for name, value in values_of(start).items():
        array = as_array(value)
        dtype = array.dtype
        # Who writes z = 0 seldom means that z must stay whole.
        if dtype.kind == "i" and not hasattr(value, "dtype"):
            dtype = np.dtype(np.float64)
        if (dtype not in TYPES and dtype.kind != "b") or array.ndim > MOST_AXES:
            raise ModelError(
                f"init gave the field {name} the value {reprlib.repr(value)}; a field is a number "
                f"or an array of {', '.join(map(str, TYPES))} or bool, with up to {MOST_AXES} axes "
                "and rows of equal length"
            )
        fields.append(Field(name, dtype, array.shape))
    return fields


def check_names(values: Mapping[str, Any], fields: list[Field], function: str) -> None:
    known = [field.name for field in fields]
    for name in sorted(values.keys() ^ set(known)):
        verb = "dropped" if name in known else "set"
        raise ModelError(f"{function} {verb} {name}; the fields from init are {', '.join(known)}")


def take_result(state: State, result: Any) -> None:
    """A step may return the fields that it changes, in place of changing them."""
    if not isinstance(result, (State, Mapping)):
        raise ModelError(
            "step must change the state, or return a dict of new values, not "
            + reprlib.repr(result)
        )
    vars(state).update(vars(result) if isinstance(result, State) else result)
