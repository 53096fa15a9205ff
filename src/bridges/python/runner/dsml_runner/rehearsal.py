"""Before training, takes the same steps with a new learner and with its copy, and refuses a learner
whose copy ends elsewhere."""

from __future__ import annotations

import contextlib
import math
import numbers
import sys
import time
from typing import Any, Callable, Dict, NamedTuple

import numpy as np

from .channel import ModelError
from .pickling import is_tensor, walk

# A few steps come before the copy, so that an optimiser has moments and an episode is under way.
# Each stretch ends early, though after one step at least, once it has taken SECONDS.
STEPS_BEFORE, STEPS_AFTER, SECONDS = 3, 16, 0.4
SAMPLES = 4096  # of an array's values, evenly spaced
ROUNDING = 1e-5  # a hundred times a float's precision
# A copy must lie so many times further from the original than from another copy, since a GPU may
# round differently each time.
MARGIN = 100

Snapshot = Dict[str, Any]  # by path: an array of numbers, or else the name of a type


class Outcome(NamedTuple):
    start: Snapshot
    end: Snapshot
    score: Any


def summary_of(item: Any) -> Any:
    with contextlib.suppress(TypeError, ValueError, RuntimeError, OverflowError):
        if is_tensor(item):
            flat = (item.coalesce().values() if item.is_sparse else item).detach().reshape(-1)
            return flat[:: len(flat) // SAMPLES + 1].cpu().double().numpy().copy()
        if isinstance(item, np.ndarray) and item.dtype.kind in "fiub":
            return item.flat[:: item.size // SAMPLES + 1].astype(float)
        if isinstance(item, numbers.Real):
            return np.array([float(item)])
    return type(item).__name__


def snapshot(root: object, constants: dict[int, Any], name: str = "self") -> Snapshot:
    return {path: summary_of(part) for path, part in walk(root, constants, name)}


def gap(one: Any, other: Any) -> float:
    """Relative to the largest value. Infinite between things of different kinds."""
    if not (isinstance(one, np.ndarray) and isinstance(other, np.ndarray)):
        return 0 if type(one) is type(other) and one == other else math.inf
    if one.shape != other.shape:
        return math.inf
    unequal = (one != other) & ~(np.isnan(one) & np.isnan(other))
    with np.errstate(all="ignore"):
        largest = np.abs(one[np.isfinite(one)]).max(initial=0)
        size = np.abs(one - other)[unequal].max() / largest if unequal.any() else 0
    return math.inf if math.isnan(size) else float(size)


def differences(one: Snapshot, other: Snapshot) -> list[str]:
    """Public attributes first, and the shortest paths among them."""
    found = [path for path in one if gap(one[path], other.get(path)) > ROUNDING]
    return sorted(found, key=lambda path: "._" in path)


class Rehearsal:
    """Of the live learner. `step` and `score` take the number of a random stream. `copy` replaces
    the learner by the stored one, in a new instance or else in the last."""

    def __init__(
        self,
        look: Callable[[], Snapshot],
        step: Callable[[int], None],
        score: Callable[[int], float],
        copy: Callable[[bool], None],
    ) -> None:
        self.look, self.step, self.score, self.copy = look, step, score, copy
        self.steps = STEPS_AFTER

    def take_steps(self, first: int, most: int, seconds: float) -> int:
        end = time.monotonic() + seconds
        for count in range(1, most + 1):
            self.step(first + count)
            if time.monotonic() > end:
                break
        return count

    def go_on(self, seconds: float = math.inf) -> Outcome:
        start = self.look()
        self.steps = self.take_steps(STEPS_BEFORE, self.steps, seconds)
        return Outcome(start, self.look(), np.array([self.score(0)]))

    def go_on_with_copy(self, is_new: bool) -> Outcome:
        self.copy(is_new)
        return self.go_on()

    def refuse_hidden_state(self, copy: Outcome, twin: Outcome, changed_globals: list[str]) -> None:
        """Unless it is only the score that is noisy, or a GPU that rounds as it likes."""
        torch = sys.modules.get("torch")
        is_noisy = gap(twin.score, np.array([self.score(0)])) > ROUNDING
        if is_noisy or (torch and torch.cuda.is_initialized() and not changed_globals):
            return
        names = changed_globals or differences(copy.end, twin.end) or ["the score"]
        raise ModelError(
            f"two copies that take the same steps end differently, in {names[0]}. Keep all that "
            "changes in the instance, and seed every generator and environment from rng"
        )

    def compare(self, original: Outcome, is_new: bool, globals_now: Callable[[], Snapshot]) -> None:
        copy = self.go_on_with_copy(is_new)
        apart, changed = gap(original.score, copy.score), differences(original.end, copy.end)
        if apart <= ROUNDING and not changed:
            return
        # What two copies disagree on, such as a time, was not lost in copying.
        globals_before = globals_now()
        twin = self.go_on_with_copy(is_new)
        scatter = gap(copy.score, twin.score)
        if scatter > ROUNDING:
            self.refuse_hidden_state(copy, twin, differences(globals_before, globals_now()))
        left_out = dict.fromkeys(differences(original.start, copy.start))

        def is_lost(path: str) -> bool:
            """Numbers that may tell on a later score, unlike a cache or a list of past losses."""
            values, copied = original.end[path], copy.end.get(path, "")
            return (
                "._" not in path
                and isinstance(values, np.ndarray)
                and np.shape(copied) == values.shape
                and not gap(copied, twin.end.get(path))
                and (values.size > 1 or (path in left_out and path in copy.start))
            )

        lost = list(filter(is_lost, changed))
        if lost or apart > max(ROUNDING, MARGIN * scatter):
            names = [path for path in changed if path in left_out] + lost + changed + ["the state"]
            raise ModelError(
                f"{names[0]} does not survive a save: on the same random numbers, a copy goes on "
                "to other values than the original. Something is left out, such as an optimiser, "
                "a counter, or that two tensors share memory"
            )
