"""What each argument of the user's functions stands for: their signatures are the declaration."""

from __future__ import annotations

import difflib
import functools
import inspect
import math
import os
import sys
from pathlib import Path
from typing import Any, Callable, Iterator

import numpy as np

from .channel import ModelError, take_list

OPTION_KINDS = ("any", "bool", "int", "float", "str", "Path", "floats", "strs")
DEFAULT_NONE, DEFAULT_OBSERVED, DEFAULT_UNWRITABLE, DEFAULT_WRITTEN = range(4)
FROM_DEFAULT, FROM_JOB, FROM_DATA = range(3)
RESERVED_KEYS = ("name", "library", "python", "command", "interpreter")
INTEGER, CATEGORICAL = 2, 3


class Parameter:
    """One of the job's [parameters.NAME]."""

    def __init__(self, words: Iterator[str]) -> None:
        # In the order of dsml_choice_type.
        readers: list[Callable[[str], Any]] = [str, lambda text: text == "true", int, float]
        self.name, self.kind = next(words), int(next(words))
        texts, codes = take_list(words), take_list(words)
        self.choices = [readers[int(code)](text) for text, code in zip(texts, codes)]
        types = {type(each) for each in self.choices}
        self.column = np.array(self.choices, dtype=object if len(types) > 1 else None)
        # The position of each parameter that it depends on, and the choices that it needs there.
        self.conditions = [
            (int(next(words)), [k for k, allows in enumerate(take_list(words)) if allows == "1"])
            for _ in range(int(next(words)))
        ]

    def within(self, points: Any, index: int, vectorized: bool) -> Any:
        """Its value at a point, or None if it is inactive. A column of numbers has NaN for that."""
        if not vectorized:
            is_active = all(points.item(at) in needed for at, needed in self.conditions)
            return self.one(points.item(index)) if is_active else None
        active = np.all([np.isin(points[:, at], needed) for at, needed in self.conditions], axis=0)
        column, absent = self.many(points[:, index]), None if self.choices else np.nan
        return np.where(active, column, np.array(absent))

    def one(self, value: float) -> Any:
        if self.kind == CATEGORICAL:
            return self.choices[round(value)]
        return round(value) if self.kind == INTEGER else value

    def many(self, values: Any) -> Any:
        if self.kind == CATEGORICAL:
            return self.column[values.astype(np.int64)]
        return values.astype(np.int64 if self.kind == INTEGER else np.float64)


def kind_of(argument: inspect.Parameter) -> str:
    annotation, default = argument.annotation, argument.default
    written = annotation if isinstance(annotation, str) else getattr(annotation, "__name__", "")
    if written.rpartition(".")[2] in OPTION_KINDS[1:6]:
        return written.rpartition(".")[2]
    if isinstance(default, (list, tuple, np.ndarray)) and len(default):
        return "strs" if isinstance(default[0], str) else "floats"
    for kind in (bool, int, float, str, Path):
        if isinstance(default.item() if isinstance(default, np.generic) else default, kind):
            return kind.__name__
    return "any"


def describe_option(argument: inspect.Parameter, may_be_observed: bool) -> list[object]:
    kind, default = kind_of(argument), argument.default
    written = None
    if kind in ("bool", "int") and isinstance(default, int) and abs(default) < 2**63:
        written = str(int(default))
    elif kind == "float" and isinstance(default, (int, float)) and math.isfinite(default):
        written = repr(float(default))
    elif kind == "str" and isinstance(default, str):
        written = default
    usual = DEFAULT_UNWRITABLE if written is None else DEFAULT_WRITTEN
    if default is argument.empty:
        usual = DEFAULT_OBSERVED if may_be_observed else DEFAULT_NONE
    return [argument.name, OPTION_KINDS.index(kind), usual, written or ""]


def numbers_like(default: Any, texts: list[str]) -> Any:
    """Whole numbers stay whole, as layer sizes must, unless the default holds floats."""
    numbers = [float(text) for text in texts]
    has_floats = np.ndim(default) > 0 and np.size(default) and np.asarray(default).dtype.kind == "f"
    if not has_floats and all(number.is_integer() for number in numbers):
        numbers = [int(number) for number in numbers]
    if isinstance(default, np.ndarray):
        return np.array(numbers)
    return tuple(numbers) if isinstance(default, tuple) else numbers


def read_options(
    options: dict[str, inspect.Parameter], words: Iterator[str]
) -> tuple[dict[str, Any], list[str]]:
    """The values that the job gives, and the arguments that [inference] fills from its data."""
    readers: dict[str, Callable[[str], Any]] = {
        "bool": lambda text: text == "1",
        "int": int,
        "float": float,
        "str": str,
        "Path": lambda text: Path(os.path.normpath(text)),
    }
    values, observed = {}, []
    for name, argument in options.items():
        origin = int(next(words))
        if origin == FROM_DATA:
            observed.append(name)
        elif origin == FROM_JOB:
            kind, texts = OPTION_KINDS[int(next(words))], take_list(words)
            if kind == "floats":
                values[name] = numbers_like(argument.default, texts)
            else:
                values[name] = texts if kind == "strs" else readers[kind](texts[0])
    return values, observed


def arguments_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        # Annotations are evaluated only now, and may use names that only a type checker imports.
        signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
        return [
            each.replace(annotation=getattr(each.annotation, "__forward_arg__", each.annotation))
            for each in signature.parameters.values()
        ]
    return list(inspect.signature(function).parameters.values())


class Signature:
    """A function's arguments are `rng`, named parameters, options, and perhaps first of all its
    subject: the state or the point. Those that it takes of `supplied` are filled by the engine."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        parameters: list[Parameter],
        has_subject: bool,
        has_self: bool = False,
        supplied: dict[str, Any] | None = None,
    ) -> None:
        self.name = name
        arguments = arguments_of(function)[has_self:]
        takes_any = any(each.kind == each.VAR_KEYWORD for each in arguments)
        arguments = [each for each in arguments if each.kind != each.VAR_KEYWORD]
        names = [each.name for each in arguments]
        self.takes_rng = "rng" in names
        self.takes_subject = (
            has_subject
            and names[:1] not in ([], ["rng"])
            and not any(each.name in names for each in parameters)
            and not (takes_any and parameters and arguments[0].default is not arguments[0].empty)
        )
        self.parameters = [
            (index, each)
            for index, each in enumerate(parameters)
            if each.name in names or (takes_any and not self.takes_subject)
        ]
        self.source = supplied or {}
        self.supplied = [
            each for each in self.source if each in names[self.takes_subject :] or takes_any
        ]
        taken = {"rng", *self.supplied, *(each.name for _, each in self.parameters)}
        self.options = {
            each.name: each
            for each in arguments[self.takes_subject :]
            if each.name not in taken and each.kind != each.VAR_POSITIONAL
        }
        for key in RESERVED_KEYS:
            argument = self.options.pop(key, None)
            if argument and argument.default is argument.empty:
                raise ModelError(f"{name} takes `{key}`, which is a key of dsml's own; rename it")
        self.positional = [each.name for each in arguments if each.kind != each.KEYWORD_ONLY]

    def require_all(self, parameters: list[Parameter]) -> None:
        """A parameter that the score never sees is a slip, which would be searched in vain."""
        seen = [each for _, each in self.parameters]
        for each in parameters:
            if each not in seen and not self.takes_subject:
                near = difflib.get_close_matches(each.name, self.options, 1)
                hint = f"; did you mean {near[0]}?" if near else ""
                if not each.name.isidentifier():
                    hint = "; such a name arrives through **kwargs, or in the point"
                raise ModelError(f"{self.name} has no argument for [parameters.{each.name}]{hint}")

    def bind(self, function: Callable[..., Any], values: dict[str, Any]) -> Callable[..., Any]:
        own = {name: values[name] for name in self.options if name in values}
        bound = function
        if own:
            bound = functools.partial(function, **own)
        if not self.supplied:
            return bound
        return lambda *given, **named: bound(
            *given, **named, **{name: self.source[name] for name in self.supplied}
        )

    def adapt(
        self, bound: Callable[..., Any], vectorized: bool, observed: list[str]
    ) -> Callable[[Any, Any], Any]:
        """As a function of the subject and rng, with no wrapper where none is needed. With
        observed arguments, the subject is the point followed by their values."""
        if self.takes_subject and not observed:
            if not self.takes_rng:
                return lambda subject, rng: bound(subject)
            if self.positional[1:2] == ["rng"]:
                return bound
            return lambda subject, rng: bound(subject, rng=rng)

        def call(subject: Any, rng: Any) -> Any:
            named = {"rng": rng} if self.takes_rng else {}
            if observed:
                subject, *values = subject
                named.update(pair for pair in zip(observed, values) if pair[0] in self.options)
            for index, each in self.parameters:
                if each.conditions:
                    named[each.name] = each.within(subject, index, vectorized)
                elif vectorized:
                    named[each.name] = each.many(subject[:, index])
                else:
                    named[each.name] = each.one(subject.item(index))
            return bound(subject, **named) if self.takes_subject else bound(**named)

        def call_on_data(subject: Any, rng: Any) -> Any:
            try:
                return call(subject, rng)
            except Exception:
                if self.name not in ("loss", "reward") or not np.isnan(subject[1:]).any():
                    raise
            # The model cannot do without a value that is missing, so the row is a gap.
            return np.full(len(subject[0]), np.nan) if vectorized else np.nan

        return call_on_data if observed else call
