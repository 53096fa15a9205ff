"""Training a torch.nn.Module with minimize."""

import copy
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from dsml.driver import Callback, drive
from dsml.library import JobError
from dsml.objective import Objective
from dsml.result import Result
from dsml.run import Array, Run, is_run
from dsml.runner import runner
from dsml.search import Search

_turn = threading.Lock()  # the global generators are one for all threads


def is_module(value: object) -> bool:
    return "torch" in sys.modules and runner("weights").is_module(value)


class Network:
    """Scores points by a function of a copy of the module, and of rng."""

    function: Callable[[Any, Any], Any]

    def __init__(self, module: Any, output: Any) -> None:
        try:
            self.start: Array = runner("weights").vector_of(module)
        except runner("channel").ModelError as fault:
            raise JobError(f"x0 cannot be trained: {fault}") from None
        self.module = copy.deepcopy(module)
        # A script that is run again builds its module with other random weights.
        if output is not None and is_run(Path(output)):
            kept = Run(output).arrays.get("start/x")
            self.start = kept if kept is not None and kept.shape == self.start.shape else self.start

    def __call__(self, point: Array, *, rng: Any) -> Any:
        with _turn:
            return runner("weights").score(self.function, self.module, point, rng)

    def _with_module(self, result: Result) -> Result:
        result.x = runner("weights").load(copy.deepcopy(self.module), result.x)
        return result

    def train(
        self,
        search: Search,
        objective: Objective,
        executor: Executor | None,
        callback: Callback | None,
        progress: bool | None,
    ) -> Result:
        """As drive, for an objective that takes the module."""
        self.function = objective.call
        of_points = Objective(self, (), objective.sense, (), objective.objectives)
        told = None if callback is None else lambda result: callback(self._with_module(result))
        with runner("weights").generators_kept():
            return self._with_module(drive(search, of_points, executor, told, progress))
