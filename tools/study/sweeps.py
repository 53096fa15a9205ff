"""Runs a [sweep] with dsml-train and reads its results."""

import csv
import json
import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TRAIN = Path(os.environ.get("DSML_BUILD", ROOT / "build")) / "bin" / "dsml-train"
LAUNCHER = shlex.split(os.environ.get("DSML_LAUNCHER", ""))

Value = str | int | float | list[str] | list[int]


@dataclass(frozen=True)
class Member:
    """One run of a sweep. A run that failed has a score of NaN."""

    values: dict[str, str]
    score: float
    is_loss: bool
    folder: Path


def run_sweep(
    folder: Path, keys: Mapping[str, Value], axes: Mapping[str, Sequence[Value]]
) -> list[Member]:
    """Keys are dotted, as in "dsml.mu". A sweep that has finished before is not run again."""
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    lines += ["[sweep]", *(f'"{key}" = {json.dumps(list(axis))}' for key, axis in axes.items())]
    text = "\n".join(lines) + "\n"
    job, table = folder.with_suffix(".toml"), folder / "sweep.csv"
    if not (table.exists() and job.read_text() == text):
        folder.parent.mkdir(parents=True, exist_ok=True)
        job.write_text(text)
        command = [*LAUNCHER, str(TRAIN), str(job), "--output", str(folder), "--quiet", "--fresh"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1) or not table.exists():
            raise SystemExit(done.stderr)
    with table.open(newline="") as file:
        return [
            Member(
                {key: row[key] for key in axes},
                float(row.get("reward") or row.get("loss") or "nan"),
                "loss" in row,
                folder / row["folder"],
            )
            for row in csv.DictReader(file)
        ]
