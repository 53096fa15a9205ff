"""Training a torch.nn.Module with minimize."""

import contextlib
import json
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np

from dsml.driver import Callback, drive
from dsml.library import JobError
from dsml.objective import Objective
from dsml.result import Result
from dsml.run import Array, Run, is_run, read_json
from dsml.runner import runner
from dsml.search import Search

UNTRAINED_FILE = "untrained.json"  # in a run's folder, digests of what else the module holds
CALLS_FOR_CALLBACK = 4  # that settle its module's statistics, beside a generation of 32

_turn = threading.Lock()  # the global generators are one for all threads


def is_module(value: object) -> bool:
    return "torch" in sys.modules and runner("weights").is_module(value)


@contextlib.contextmanager
def _as_job_error() -> Iterator[None]:
    try:
        yield
    except runner("channel").ModelError as fault:
        raise JobError(f"x0 cannot be trained: {fault}") from None


class Network:
    """Scores points by a function of a copy of the module, and of rng."""

    function: Callable[[Any, Any], Any]

    def __init__(self, module: Any, output: Any) -> None:
        with _as_job_error():
            self.start: Array = runner("weights").vector_of(module)
        self.module = runner("weights").copy_of(module)
        self.precision = self.start.dtype.name
        self.resumes = output is not None and is_run(Path(output))
        if self.resumes:  # a script that is run again builds its module with other random weights
            run = Run(output)
            kept = np.asarray(run.arrays.get("start/x", run.job.get("cns", {}).get("mean", ())))
            if kept.shape == self.start.shape:
                self.start = kept
                self.precision = run.job["system"].get("precision", "float64")

    def __call__(self, point: Array, *, rng: Any) -> Any:
        with _turn, _as_job_error():
            return runner("weights").score(self.function, self.module, point, rng)

    def _check_untrained(self, folder: Path, running: list[str]) -> None:
        """The stored weights are of use only beside the frozen ones that they were trained with."""
        digests = runner("weights").untrained_digests(self.module)
        digests = {name: each for name, each in digests.items() if name not in running}
        kept = read_json(folder / UNTRAINED_FILE) if self.resumes else {}
        for name in digests:
            if kept.get(name, digests[name]) != digests[name]:
                raise JobError(
                    f"x0's {name} is not trained, and is not what the run in {folder} had. Build "
                    "it alike, as after one torch.manual_seed, or start anew with another output"
                )
        if digests and not self.resumes:
            draft = folder / f"{UNTRAINED_FILE}.new"
            draft.write_text(json.dumps(digests))
            draft.replace(folder / UNTRAINED_FILE)

    def train(
        self,
        search: Search,
        objective: Objective,
        executor: Executor | None,
        callback: Callback | None,
        progress: bool | None,
    ) -> Result:
        """As drive, for an objective that takes the module."""
        self.function, weights = objective.call, runner("weights")
        with weights.generators_kept(), _as_job_error():
            running = weights.running_buffers(self.function, self.module, search.result.x)
            if search.handle.folder:
                self._check_untrained(search.handle.folder, running)
            untouched = weights.copy_of(self.module) if running else self.module

            def with_module(result: Result, calls: int) -> Result:
                with _turn:
                    result.x = weights.settled(
                        self.function, untouched, result.x, calls if running else 0
                    )
                return result

            def tell(result: Result) -> object:
                return callback and callback(with_module(result, CALLS_FOR_CALLBACK))

            of_points = Objective(self, (), objective.sense, (), objective.objectives)
            result = drive(search, of_points, executor, callback and tell, progress)
            return with_module(result, weights.SETTLING_CALLS)
