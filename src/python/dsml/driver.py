"""The loop that scores a search's points with a function, here or on an executor."""

import contextlib
import functools
import math
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import Any

from dsml.library import Evaluation
from dsml.objective import Objective, evaluation_of
from dsml.result import Result
from dsml.search import Search
from dsml.signals import Signals

Callback = Callable[[Result], object]
Tell = Callable[[int, Evaluation], None]
TICK_SECONDS = 0.1  # between drawings of the bar, and between looks for a signal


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


def _keep_running(waiting: dict[Future[Evaluation], int], tell: Tell, signals: Signals) -> None:
    """After a fault or a signal, cancels the evaluations that have not begun and tells the rest."""
    running = {future for future in waiting if not future.cancel()}
    if count := sum(not future.done() for future in running):
        with contextlib.suppress(OSError):  # the terminal may have hung up
            print(
                f"dsml: waiting for {count} evaluations; Ctrl-C twice drops them", file=sys.stderr
            )
    while running:
        done, running = wait(running, TICK_SECONDS, FIRST_COMPLETED)
        for future in done:
            found = None if future.exception() else future.result()
            # A failure may be the signal's doing, if that reached a program that f had started.
            if found and (not signals.has_come or _is_finite(found)):
                with contextlib.suppress(Exception):  # the first fault is the one to report
                    tell(waiting[future], found)
        if not (done or signals.may_wait):
            break


def _is_finite(found: Evaluation) -> bool:
    return math.isfinite(found.score if found.residuals is None else found.residuals.sum())


def _score_on(executor: Executor, tasks: Iterable[Any], tell: Tell, signals: Signals) -> None:
    waiting: dict[Future[Evaluation], int] = {}
    try:
        for index, task in enumerate(tasks):
            signals.check()
            waiting[executor.submit(*task)] = index
        while waiting:
            done = wait(waiting, TICK_SECONDS, FIRST_COMPLETED).done
            signals.check()
            for future in done:
                tell(waiting.pop(future), future.result())
    finally:
        _keep_running(waiting, tell, signals)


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
            self.due = now + TICK_SECONDS
            result = self.search.result
            front = result.summary.get("front")
            said = f"front of {front['rows']}" if front else f"best {result.fun:.6g}"
            self.bar.set_postfix_str(said, refresh=False)
            self.bar.update(min(result.nfev, self.bar.total or result.nfev) - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            with contextlib.suppress(Exception), contextlib.closing(self.bar):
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
) -> Result:
    """Until the end, a signal or the callback stops it. The search is then closed."""
    ending, bar, limits = "", _Bar(search, progress), search.constraints
    score: Any = functools.partial(limits.score, objective) if limits else objective
    is_guarded = bool(executor or search.handle.folder)
    objective.is_plain &= not (is_guarded or limits or search.sense == "residuals")

    def tell(index: int, found: Evaluation) -> None:
        search.handle.tell_one(index, found)
        bar.show(time.monotonic())

    def score_each(points: Any) -> None:
        seeds = search.handle.seeds() if objective.takes_rng else [0] * len(points)
        tasks = ((score, point, seed) for point, seed in zip(points, seeds, strict=False))
        if executor:
            return _score_on(executor, tasks, tell, signals)
        for index, task in enumerate(tasks):
            tell(index, signals.call(*task))

    with Signals(is_guarded) as signals, search, contextlib.closing(bar):
        try:
            while not ending and len(points := search.ask_lazily()):
                if objective.is_plain:
                    _score_plainly(search, objective, points)
                    bar.show(time.monotonic())
                else:
                    score_each(points)
                if callback and signals.call(_is_stopped, callback, search.result):
                    ending = "callback"
        except KeyboardInterrupt:
            ending = "interrupted"
        result = search.result
    if result.message == "running":
        result.set_ending(ending)
    return result
