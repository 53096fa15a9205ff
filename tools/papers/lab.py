"""What the experiments share: running jobs, making figures and stating checks."""

import json
import math
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dsml import Run, Sweep
from dsml.report.style import number

Job = dict[str, Any]  # by dotted key
BEST_OF_TEN = 1.538753  # the expected largest of ten standard normals


class TrainingError(Exception):
    pass


@dataclass
class Check:
    claim: str
    measured: float
    low: float = -math.inf
    high: float = math.inf

    @staticmethod
    def near(claim: str, measured: float, exact: float, tolerance: float) -> "Check":
        return Check(claim, measured, exact - tolerance, exact + tolerance)

    @property
    def passed(self) -> bool:
        return bool(self.low <= self.measured <= self.high)

    @property
    def wanted(self) -> str:
        if math.isinf(self.high):
            return f"at least {number(self.low, 3)}"
        if math.isinf(self.low):
            return f"at most {number(self.high, 3)}"
        return f"{number(self.low, 3)} to {number(self.high, 3)}"


@dataclass
class Lab:
    trainer: Path
    folder: Path
    quick: bool
    jobs: int = 0

    def _train(self, job: Job) -> Path:
        self.jobs += 1
        output = self.folder / str(self.jobs)
        file = output.with_suffix(".toml")
        file.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in job.items()))
        done = subprocess.run(
            [self.trainer, file, "--output", output, "--quiet"], capture_output=True, text=True
        )
        # A filter that is run as published fails its checks, and its estimates are what is shown.
        summary = output / "summary.json"
        if done.returncode and not (summary.exists() and '"unreliable"' in summary.read_text()):
            raise TrainingError(done.stderr.strip())
        return output

    def run(self, job: Job) -> Run:
        return Run(self._train(job))

    def sweep(self, job: Job, axes: dict[str, Any]) -> Sweep:
        return Sweep(self._train(job | {f"sweep.{key}": list(axes[key]) for key in axes}))


def panels(*titles: str, height: float = 3.1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(10, height), layout="constrained")
    places = enumerate(titles, start=1)
    return figure, [figure.add_subplot(1, len(titles), at, title=title) for at, title in places]
