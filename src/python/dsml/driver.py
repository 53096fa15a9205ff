"""The loop that scores a search's points with a function, here or on an executor."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, as_completed
from dataclasses import replace
from typing import Any

from dsml.objective import Objective, evaluation_of
from dsml.search import Result, Search

Callback = Callable[[Result], object]
SECONDS_BETWEEN_BARS = 0.1


def _score_plainly(search: Search, objective: Objective, points: Any) -> None:
    """For cheap functions, with one call of the library for the whole batch."""
    function = objective.function
    scores: list[float] = []
    try:
        for point in points:
            score = function(point)
            if not isinstance(score, float):
                search.handle.tell_one(len(scores), evaluation_of(score, objective.sense))
                objective.is_plain = False
                break
            scores.append(score)
    finally:
        search.handle.tell(scores)


def _score_each(
    search: Search, objective: Objective, points: Any, executor: Executor | None
) -> Iterator[None]:
    seeds = search.handle.seeds() if objective.takes_rng else [0] * len(points)
    tasks = list(enumerate(zip(points, seeds, strict=True)))
    futures = (
        {executor.submit(objective, *task): index for index, task in tasks} if executor else {}
    )
    here = ((index, objective(*task)) for index, task in tasks)
    there = ((futures[done], done.result()) for done in as_completed(futures))
    try:
        for index, found in there if executor else here:
            search.handle.tell_one(index, found)
            yield
    finally:
        for future in futures:
            future.cancel()


class _Bar:
    def __init__(self, search: Search, is_wanted: bool | None) -> None:
        self.search, self.due = search, 0.0
        self.bar: Any = None
        if is_wanted or (is_wanted is None and (sys.stderr.isatty() or "ipykernel" in sys.modules)):
            from tqdm import tqdm

            total = search.job.get("stop", {}).get("cost")
            self.bar = tqdm(total=total and round(total), unit=" evaluations", mininterval=0)

    def show(self, now: float) -> None:
        if self.bar is not None and now >= self.due:
            self.due = now + SECONDS_BETWEEN_BARS
            result = self.search.result
            self.bar.set_postfix_str(f"best {result.fun:.6g}", refresh=False)
            self.bar.update(min(result.nfev, self.bar.total or result.nfev) - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            with contextlib.closing(self.bar):
                self.show(self.due)


def _is_stopped(callback: Callback, result: Result) -> bool:
    try:
        return bool(callback(result))
    except StopIteration:
        return True


def drive(
    search: Search,
    objective: Objective,
    executor: Executor | None,
    callback: Callback | None,
    progress: bool | None,
    keeps_each: bool,
) -> Result:
    """Until the end, Ctrl-C or the callback stops it. `keeps_each` is for a run in a folder."""
    ending, bar = "", _Bar(search, progress)
    objective.is_plain &= not (executor or keeps_each or search.sense == "residuals")
    try:
        while not ending and len(points := search.ask()):
            if objective.is_plain:
                _score_plainly(search, objective, points)
                bar.show(time.monotonic())
            else:
                for _ in _score_each(search, objective, points, executor):
                    bar.show(time.monotonic())
            if callback and _is_stopped(callback, search.result):
                ending = "callback"
    except KeyboardInterrupt:
        ending = "interrupted"
    finally:
        with contextlib.suppress(Exception):
            bar.close()
    result = search.result
    return replace(result, message=ending) if result.message == "running" else result
