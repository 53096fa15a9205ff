"""A sweep: runs in sub-folders, and tables across them."""

import csv
import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dsml.run import Array, Columns, Run, RunError, is_run, read_json


def is_sweep(folder: Path) -> bool:
    return os.path.isdir(folder) and (
        "members" in read_json(folder / "status.json") or (folder / "sweep.csv").exists()
    )


def distinguishing_keys(runs: Sequence[Run], candidates: Sequence[str]) -> list[str]:
    """The candidates that tell the runs apart, less those that only follow an earlier one."""
    keys: list[str] = []
    kinds: list[tuple[str, ...]] = [()] * len(runs)
    for key in candidates:
        finer = [
            (*kind, repr(run.settings.get(key))) for kind, run in zip(kinds, runs, strict=True)
        ]
        if len(set(finer)) > len(set(kinds)):
            keys.append(key)
            kinds = finer
    return keys


def _natural_order(folder: Path) -> list[Any]:
    parts = re.split(r"(\d+(?:\.\d+)?)", folder.name)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def _listed_members(table: Path) -> list[str]:
    """The folders that sweep.csv names: none if it is missing, or was saved in another form."""
    try:
        with open(table, newline="", encoding="utf-8-sig", errors="replace") as stream:
            return [row.get("folder") or "" for row in csv.DictReader(stream)]
    except (OSError, csv.Error):
        return []


def _column(values: list[Any]) -> Array:
    """Numbers with NaN for the missing, or else one object per value."""
    if all(value is None or isinstance(value, int | float) for value in values):
        return np.array([np.nan if value is None else value for value in values])
    column = np.empty(len(values), dtype=object)
    for index, value in enumerate(values):
        column[index] = value
    return column


class Sweep(Sequence[Run]):
    """The members of a sweep that have a checkpoint, as a sequence of runs.

    swept    the job keys that the sweep varies
    table    one row per member: its swept keys and its results
    history  the members' histories end to end, with the swept keys as further columns
    summary  the sweep's own summary.json, empty while it goes on
    status   its status.json
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        if not is_sweep(self.path):
            raise RunError(f"{path} is not a sweep's folder")
        self.status = read_json(self.path / "status.json")
        self.running = self.status.get("state") == "running"
        self.summary = {} if self.running else read_json(self.path / "summary.json")
        self.runs = [run for run in map(Run, self._members()) if run.job]

    def _members(self) -> list[Path]:
        """Leaves out the members of an earlier start that the last one no longer listed."""
        folders = sorted(filter(is_run, self.path.iterdir()), key=_natural_order)
        by_name = {folder.name: folder for folder in folders}
        listed = [] if self.running else _listed_members(self.path / "sweep.csv")
        current = [by_name[name] for name in dict.fromkeys(listed) if name in by_name]
        return current if len(current) == self.status.get("members") else folders

    @cached_property
    def swept(self) -> list[str]:
        # A member's name holds its keys, unless it was too long for them.
        named = [
            key.lower() for run in self for key in re.findall(r"(?:^|,)([^,=]+)=", run.path.name)
        ]
        known = {key.lower(): key for run in self for key in run.settings}
        keys = [known[key] for key in dict.fromkeys(named) if key in known]
        return list(dict.fromkeys(keys + distinguishing_keys(self, [*keys, *known.values()])))

    @cached_property
    def table(self) -> Columns:
        columns = {key: [run.settings.get(key) for run in self] for key in self.swept}
        scores = dict.fromkeys(run.score_name for run in self)
        for key in ("stop_reason", "generations", "cost", *scores, "standard_error", "seconds"):
            columns[key] = [(run.summary or run.status).get(key) for run in self]
        columns["folder"] = [run.name for run in self]
        return {key: _column(values) for key, values in columns.items()}

    @cached_property
    def history(self) -> Columns:
        rows = [len(run.history["generation"]) for run in self]
        columns = {key: np.repeat(self.table[key], rows) for key in self.swept}
        for name in dict.fromkeys(name for run in self for name in run.history):
            parts = zip(self, rows, strict=True)
            columns[name] = np.concatenate(
                [run.history.get(name, np.full(count, np.nan)) for run, count in parts]
            )
        return columns

    def __len__(self) -> int:
        return len(self.runs)

    def __iter__(self) -> Iterator[Run]:
        return iter(self.runs)

    def __getitem__(self, index: Any) -> Any:
        return self.runs[index]

    def __repr__(self) -> str:
        return f"<dsml.Sweep {str(self.path)!r}: {self.status.get('state')}, {len(self)} members>"


def load(path: str | os.PathLike[str]) -> Run | Sweep:
    """Reads a run's folder, a sweep's folder or a checkpoint file, as it is at this moment."""
    place = Path(path).expanduser()
    return Sweep(place) if is_sweep(place) else Run(place)
