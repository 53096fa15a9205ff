"""Finds a step that overwrites the rate which a PyTorch scheduler has set. Early in a schedule the
two may be equal, so the scheduler's rate is nudged, to see whether the optimiser gets it."""

from __future__ import annotations

import functools
from typing import Any, Callable, Iterable

from .channel import ModelError
from .reducers import is_a

NUDGE = 1 + 2**-10


def is_scheduler(item: object) -> bool:
    kinds = ("LRScheduler", "_LRScheduler", "ReduceLROnPlateau")
    return any(is_a(item, "torch.optim.lr_scheduler", kind) for kind in kinds)


def note_rates(optimizer: Any, rates: list[Any]) -> None:
    """Those of its next step."""
    step = optimizer.step

    @functools.wraps(step)
    def call(*arguments: Any, **named: Any) -> Any:
        rates[:] = rates or [group["lr"] for group in optimizer.param_groups]
        return step(*arguments, **named)

    optimizer.step = call


def refuse_cancelled(
    parts: Iterable[tuple[str, Any]], step: Callable[[], None], values: dict[str, Any]
) -> None:
    """`parts` are a learner's, which this spoils, and `values` the parameters of its step."""
    used: dict[str, list[Any]] = {}
    schedulers = {path: part for path, part in parts if is_scheduler(part)}
    for path, scheduler in schedulers.items():
        for group in scheduler.optimizer.param_groups:
            group["lr"] = group["lr"] * NUDGE
        for name in {"_last_lr", "base_lrs"} & set(vars(scheduler)):
            setattr(scheduler, name, [rate * NUDGE for rate in getattr(scheduler, name)])
        note_rates(scheduler.optimizer, used.setdefault(path, []))
    if used:
        step()
    for path, rates in used.items():
        bases = getattr(schedulers[path], "base_lrs", ())  # which a step may set on purpose
        for name, value in values.items():
            if type(value) is float and value and value in rates and value not in bases:
                raise ModelError(
                    f"step sets the optimiser's rate to {name}, which cancels {path}. Let __init__ "
                    f"take {name} and give it to the optimiser; or, for {name} to change along a "
                    f"line, set the rate to {name} times a factor of your own"
                )
