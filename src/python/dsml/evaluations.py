"""A run's evaluations as columns, which libdsml reads."""

import ctypes
import os
import warnings
from ctypes import POINTER, c_char, c_char_p, c_size_t, c_void_p
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from dsml import programs

Columns = dict[str, Any]

LAST = ("status", "seconds", "host")
FIXED = ("generation", *LAST)
ARRAY = "[]"  # ends the name of one in a table, since a lone number may have the same


class _Column(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("type", c_char), ("width", c_size_t), ("values", c_void_p))


class _Table(ctypes.Structure):
    _fields_ = (
        ("rows", c_size_t),
        ("column_count", c_size_t),
        ("columns", POINTER(_Column)),
        ("warning", c_char_p),
    )


class Layout(NamedTuple):
    parameters: dict[str, Any]  # the resolved job's table
    dimension: int

    def point_headings(self) -> list[str]:
        if not self.parameters or not self.dimension:
            return [f"x[{index}]" for index in range(self.dimension)]
        taken = (*FIXED, "loss", "reward")
        return [f"parameters.{name}" if name in taken else name for name in self.parameters]


def choices_of(parameter: dict[str, Any]) -> list[Any]:
    """As the model gets them; none for a number."""
    if parameter.get("kind") != "categorical":
        return []
    if "choices" not in parameter:
        value = parameter["value"]
        return [False, True] if isinstance(value, bool) else [value]
    return list(parameter["choices"])


def is_active(name: str, parameters: dict[str, Any], values: dict[str, Any]) -> bool:
    """Whether its `when` in the resolved job is met, as far as `values` tell. True is not 1."""

    def is_among(value: Any, allowed: list[Any]) -> bool:
        return any(a == value and isinstance(a, bool) == isinstance(value, bool) for a in allowed)

    return all(
        (other not in values or is_among(values[other], allowed))
        and is_active(other, parameters, values)
        for other, allowed in parameters[name].get("when", {}).items()
    )


def _text(choice: Any) -> str:
    if choice is None:
        return ""
    return str(choice).lower() if isinstance(choice, bool) else str(choice)


def _chosen(choices: list[Any], indices: Any) -> Any:
    is_mixed = len({type(each) for each in choices}) > 1
    return np.array(choices, dtype=object if is_mixed else None)[indices.astype(int)]


def typed(values: Any, parameter: dict[str, Any]) -> Any:
    if choices := choices_of(parameter):
        return _chosen(choices, values)
    is_whole = parameter.get("kind") in ("integer", "log-integer")
    return values.astype(np.int64) if is_whole else values


def _retyped(column: Any, parameter: dict[str, Any]) -> Any:
    """HDF5 has the texts of flags and of choices of several types, and none for an inactive one."""
    choices = choices_of(parameter)
    if "when" in parameter and "" not in choices:
        choices.append(None)
    if column.dtype.kind != "U" or all(isinstance(each, str) for each in choices):
        return column
    index = {_text(each): place for place, each in enumerate(choices)}
    reals = {each: place for place, each in enumerate(choices) if isinstance(each, float)}
    texts, rows = np.unique(column, return_inverse=True)
    # C and Python differ in where they begin to write an exponent.
    places = [index[text] if text in index else reals[float(text)] for text in texts]
    return _chosen(choices, np.array(places, int)[rows])


def _copied(column: _Column, rows: int) -> Columns:
    name, is_text = column.name.decode(errors="replace"), column.type == b"S"
    dtype = np.dtype(f"S{column.width}" if is_text else f"{column.type.decode()}8")
    values = np.empty((rows, column.width) if column.width and not is_text else rows, dtype)
    ctypes.memmove(values.ctypes.data, column.values, values.nbytes)
    if is_text:
        texts, places = np.unique(values, return_inverse=True)
        return {name: np.array([text.decode(errors="replace") for text in texts], str)[places]}
    return {f"{name}{ARRAY}" if column.width else name: values}


def stored_table(datasets: Columns, layout: Layout) -> Columns:
    """From the datasets of a table, in which / and % are escaped."""
    table: Columns = {}
    for name, values in datasets.items():
        is_text = values.dtype.kind == "S"
        texts = [text.decode(errors="replace") for text in values.tolist()] if is_text else []
        table[unquote(name.removesuffix("%"))] = np.array(texts, str) if is_text else values
    for name, parameter in zip(layout.point_headings(), layout.parameters.values(), strict=False):
        table[name] = _retyped(table[name], parameter)
    return spread(table)


def spread(table: Columns) -> Columns:
    """With a column for each number of an array."""
    columns: Columns = {}
    for name, values in table.items():
        if values.ndim == 1:
            columns[name] = values
        else:
            stem = name.removesuffix(ARRAY)
            columns |= {f"{stem}[{index}]": each for index, each in enumerate(values.T)}
    return columns


def take_table(library: ctypes.CDLL, address: c_void_p, layout: Layout, source: object) -> Columns:
    """Copies a dsml_table, and frees it."""
    table = ctypes.cast(address, POINTER(_Table))
    columns: Columns = {}
    try:
        found = table.contents
        for column in found.columns[: found.column_count]:
            columns |= _copied(column, found.rows)
        if found.warning:
            warnings.warn(f"{source}: {found.warning.decode()}", stacklevel=5)
    finally:
        library.dsml_free_table(table)
    for name, parameter in zip(layout.point_headings(), layout.parameters.values(), strict=False):
        columns[name] = _retyped(columns[name], parameter)
    return columns


def read_evaluations(checkpoint: Path, layout: Layout) -> Columns:
    """An unnamed point, and an output with many numbers, is one array with a row for each."""
    library, table = ctypes.CDLL(str(programs.prefix() / programs.LIBRARY)), c_void_p()
    library.dsml_error.restype = c_char_p
    if library.dsml_read_evaluations(ctypes.byref(table), os.fsencode(checkpoint)):
        raise OSError(library.dsml_error().decode(errors="replace"))
    return take_table(library, table, layout, checkpoint.parent)
