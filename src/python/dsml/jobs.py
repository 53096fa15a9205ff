"""Jobs that are given as dicts."""

import os
from collections.abc import Mapping
from typing import Any

from dsml.library import JobError


def _plain(value: Any, key: str) -> Any:
    if isinstance(value, Mapping):
        return {
            str(name): _plain(each, f"{key}.{name}".lstrip("."))
            for name, each in value.items()
            if each is not None
        }
    if hasattr(value, "tolist"):
        return _plain(value.tolist(), key)
    if isinstance(value, list | tuple | range):
        return [_plain(each, key) for each in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if not isinstance(value, int | float | str):
        raise JobError(f"{key} must be a number, a text, a list or a dict, not {value!r}")
    return value


def as_toml(job: Mapping[str, Any]) -> str:
    """Keys whose value is None are left out."""
    import tomli_w

    tables = _plain(job, "")
    if isinstance(named := tables.get("parameters"), dict):
        # A value would be written before the tables, and the order is that of the coordinates.
        for name, own in named.items():
            if isinstance(own, list):
                raise JobError(
                    f'parameters.{name} must be a dict, such as {{"lower": 0, "upper": 1}}'
                )
            named[name] = own if isinstance(own, dict) else {"value": own}
    return tomli_w.dumps(tables)


def value_as_toml(value: Any) -> str:
    """On one line."""
    plain = _plain(value, "a setting")
    if isinstance(plain, dict):
        pairs = (f"{value_as_toml(name)} = {value_as_toml(each)}" for name, each in plain.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(plain, list):
        return "[" + ", ".join(map(value_as_toml, plain)) + "]"
    return as_toml({"v": plain}).removeprefix("v = ").strip()
