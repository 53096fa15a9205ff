"""Sorts runs into groups that differ only in their seed."""

import json
import math
import os
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from dsml import Run, Sweep
from dsml.report.style import COLOURS
from dsml.sweep import distinguishing_keys

# These change where a run ends or what it records, but not the path that it takes.
_INCIDENTAL = ("stop.", "checkpoint.", "history.", "summary.", "run.")


def result(run: Run, key: str) -> float:
    """A figure from the summary, or else the latest that is known, or else NaN."""
    value = run.summary.get(key, run.status.get(key))
    if value is None and not run.status:
        paths = {"seconds": "timing/seconds", run.score_name: "progress/score"}
        value = run.arrays.get(paths.get(key, f"progress/{key}"))
    return math.nan if value is None else float(value)


def setting_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


@dataclass
class Group:
    label: str
    values: str  # the label without its keys
    runs: list[Run]
    colour: str = ""  # empty if the group is not drawn

    @property
    def score_name(self) -> str:
        return self.runs[0].score_name

    def quartiles(self, key: str) -> tuple[float, float, float]:
        values = [value for run in self.runs if math.isfinite(value := result(run, key))]
        low, median, high = np.percentile(values or [math.nan], [25, 50, 75])
        return low, median, high

    def rank(self) -> tuple[str, float]:
        """Sorts the best first."""
        median = self.quartiles(self.score_name)[1]
        loss = median if self.score_name == "loss" else -median
        return self.score_name, math.inf if math.isnan(loss) else loss


def _new_group(first: Run, keys: list[str]) -> Group:
    shown = {key: setting_text(first.settings[key]) for key in keys if key in first.settings}
    label = ", ".join(f"{key} = {value}" for key, value in shown.items())
    return Group(label or first.name, ", ".join(shown.values()) or first.name, [])


def _group(runs: list[Run], swept: list[str]) -> list[Group]:
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    candidates = [*swept, *(key for key in keys if not key.startswith(_INCIDENTAL))]
    telling = distinguishing_keys(runs, [key for key in candidates if key != "seed"])
    groups: dict[str, Group] = {}
    for run in runs:
        kind = repr([run.score_name, *map(run.settings.get, telling)])
        groups.setdefault(kind, _new_group(run, telling)).runs.append(run)
    return list(groups.values())


class Comparison:
    """Everything that one report is about."""

    def __init__(self, loaded: list[Run | Sweep]) -> None:
        self.sweeps = [item for item in loaded if isinstance(item, Sweep)]
        members = (item if isinstance(item, Sweep) else [item] for item in loaded)
        self.runs = list({run.path.resolve(): run for part in members for run in part}.values())
        names = [os.path.basename(os.path.abspath(item.path)) for item in loaded]
        self.title = ", ".join(names) if len(names) <= 3 else f"{len(self.runs)} runs"
        self._name_counts = Counter(run.name for run in self.runs)

        swept = [key for sweep in self.sweeps for key in sweep.swept]
        self.groups = _group([run for run in self.runs if run.job], swept)
        if len(self.groups) == 1:
            self.groups[0].label = self.title
        best = {id(group) for group in sorted(self.groups, key=Group.rank)[: len(COLOURS)]}
        self.drawn = [group for group in self.groups if id(group) in best]
        for group, colour in zip(self.drawn, COLOURS, strict=False):
            group.colour = colour

    def name_of(self, run: Run) -> str:
        return run.name if self._name_counts[run.name] == 1 else str(run.path)
