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
EVIDENCE, EVIDENCE_ERROR = "log evidence", "error of the log evidence"


def result(run: Run, key: str) -> float:
    """A figure from the summary, or else the latest that is known, or else NaN."""
    if key in (EVIDENCE, EVIDENCE_ERROR):
        stored = "log_evidence" if key == EVIDENCE else "log_evidence_error"
        has_samples = run.posterior.get("effective_samples")
        return float(run.posterior.get(stored, math.nan)) if has_samples else math.nan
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

    @property
    def merit(self) -> str:
        """What it is ranked by. A posterior's best fit only improves with further parameters."""
        has_evidence = any(math.isfinite(result(run, EVIDENCE)) for run in self.runs)
        return EVIDENCE if has_evidence else self.score_name

    def quartiles(self, key: str) -> tuple[float, float, float]:
        values = [value for run in self.runs if math.isfinite(value := result(run, key))]
        low, median, high = np.percentile(values or [math.nan], [25, 50, 75])
        return low, median, high

    def rank(self) -> tuple[str, float]:
        """Sorts the best first."""
        median = self.quartiles(self.merit)[1]
        loss = median if self.merit == "loss" else -median
        return self.merit, math.inf if math.isnan(loss) else loss


def _parameter_of(key: str) -> str:
    table, _, rest = key.partition(".")
    return rest.rpartition(".")[0] if table == "parameters" else ""


def _parameters(run: Run) -> set[str]:
    return set(filter(None, map(_parameter_of, run.settings)))


def _new_group(first: Run, keys: list[str], optional: set[str]) -> Group:
    """`optional` are the parameters that only some runs have."""
    shown: dict[str, str] = {}
    for key in keys:
        name = _parameter_of(key)
        if name in optional and not any(map(shown.get, (f"with {name}", f"without {name}"))):
            words = f"with {name}" if name in _parameters(first) else f"without {name}"
            shown[words] = words
        elif key in first.settings:
            value = setting_text(first.settings[key])
            shown[f"{key} = {value}"] = value
    return Group(", ".join(shown) or first.name, ", ".join(shown.values()) or first.name, [])


def _causes_first(runs: list[Run], optional: set[str]) -> list[str]:
    """Their keys. The dimension and many defaults only follow from the model and its parameters."""
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    if any(map(_parameters, runs)):
        for name in ("dimension", *optional):  # an argument's default stands in for a parameter
            keys.pop(f"system.{name}", None)
    return sorted(keys, key=lambda key: (not key.startswith("system."), not _parameter_of(key)))


def _group(runs: list[Run], swept: list[str]) -> list[Group]:
    named = list(map(_parameters, runs))
    optional = {name for own in named for name in own if not all(name in each for each in named)}
    keys = _causes_first(runs, optional)
    candidates = [*swept, *(key for key in keys if not key.startswith(_INCIDENTAL))]
    telling = distinguishing_keys(runs, [key for key in candidates if key != "seed"])
    groups: dict[str, Group] = {}
    for run in runs:
        kind = repr([run.score_name, *map(run.settings.get, telling)])
        groups.setdefault(kind, _new_group(run, telling, optional)).runs.append(run)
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
