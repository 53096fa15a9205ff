"""Runs sweeps with dsml-train and keeps their results.

DSML_LAUNCHER may hold a command such as "mpirun -n 8".
"""

import csv
import hashlib
import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from common import BUILD, TRAIN, cases, sized
from numpy.typing import NDArray

LAUNCHER = shlex.split(os.environ.get("DSML_LAUNCHER", ""))
RESULTS = Path(os.environ.get("DSML_STUDY", BUILD / sized("study", "quick-study")))
SEEDS = range(1, 11)

Keys = Mapping[str, str | float | list[str]]
Scores = NDArray[np.float64]


def job_text(keys: Keys, seeds: range) -> str:
    """Keys are dotted, as in "dsml.mu"."""
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    return "\n".join([*lines, "[sweep]", f"seed = {list(cases(seeds))}", ""])


def train(text: str, folder: Path, cost: float) -> list[dict[str, str]]:
    """The rows of sweep.csv. A larger cost in the same folder extends the runs."""
    job = folder / "job.toml"
    job.write_text(text)
    options = ["--output", str(folder), "--set", f"stop.cost={sized(cost, 1000):.0f}", "--quiet"]
    done = subprocess.run([*LAUNCHER, TRAIN, job, *options], capture_output=True, text=True)
    if done.returncode not in (0, 1) or not (folder / "sweep.csv").exists():
        raise SystemExit(done.stderr)
    with (folder / "sweep.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def signed_score(row: Mapping[str, str]) -> float:
    """Higher is better, and a run that failed is worst."""
    score = float(row.get("reward") or "nan") if "reward" in row else -float(row["loss"] or "nan")
    return score if np.isfinite(score) else -np.inf


def scores(keys: Keys, costs: Sequence[float], seeds: range = SEEDS) -> Scores:
    """Fresh scores of the answer, [cost][seed]. Delete RESULTS to have them run again."""
    text = job_text({**keys, "history.rows": 4}, seeds)
    name = hashlib.sha256(f"{text}{list(costs)}".encode()).hexdigest()[:12]
    kept = RESULTS / f"{keys['system.name']}-{keys.get('dsml.tuner', 'off')}-{name}.txt"
    if not kept.exists():
        with tempfile.TemporaryDirectory() as folder:
            table = [[signed_score(row) for row in train(text, Path(folder), c)] for c in costs]
        RESULTS.mkdir(parents=True, exist_ok=True)
        np.savetxt(kept, table, header=f"{text}costs: {list(costs)}")
    return np.loadtxt(kept, ndmin=2)
