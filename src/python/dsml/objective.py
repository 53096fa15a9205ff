"""Calling a user's function, by the rules of a model file, whose code this borrows."""

import inspect
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from dsml.library import Evaluation, JobError
from dsml.runner import runner

ARRAYS = ("residuals", "simulate")  # the senses in which a score is an array

_threads = threading.local()


def evaluation_of(result: Any, sense: str, objectives: Sequence[str] = ()) -> Evaluation:
    """`sense` is "loss", "reward" or one of ARRAYS."""
    if isinstance(result, float) and sense not in ARRAYS and not objectives:
        return Evaluation(result)
    reals, splitting, outputs = runner("reals"), runner("outputs"), {}
    try:
        if objectives or isinstance(result, Mapping):
            result, others = (
                splitting.split_objectives(result, "f", objectives)
                if objectives
                else splitting.split(result, sense)
            )
            for name, value in splitting.spread_arrays(others, 0, 0):
                outputs[name] = float(reals.as_number(value, "f", name))
        if sense in ARRAYS:
            return Evaluation(np.nan, splitting.as_residuals(result, sense).ravel(), outputs)
        if np.size(reals.as_array(result)) > 1:
            raise JobError("f must return one number; for an array, pass residuals=True")
        return Evaluation(float(reals.as_number(result, "f")), None, outputs)
    except runner("channel").ModelError as fault:
        raise JobError(str(fault)) from None


class Objective:
    """It can be pickled, for another process, if its function can."""

    def __init__(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        sense: str,
        names: Collection[str],
        objectives: Sequence[str] = (),
    ) -> None:
        if not callable(function):
            raise JobError(f"f must be callable, not {function!r}")
        self.function, self.args, self.sense, self.objectives = function, args, sense, objectives
        try:
            arguments = dict(inspect.signature(function).parameters)
        except ValueError:  # as for some that are compiled
            arguments = {}
        takes_any = any(each.kind == each.VAR_KEYWORD for each in arguments.values())
        first = next(iter(arguments.values()), None)
        for name in list(arguments)[1 : 1 + len(args)]:  # `args` fills these, even one named rng
            if arguments[name].kind == inspect.Parameter.POSITIONAL_OR_KEYWORD:
                del arguments[name]
        self.takes_rng = "rng" in arguments and (
            sense == "simulate" or arguments["rng"].default is inspect.Parameter.empty
        )
        self.names = [name for name in names if takes_any or name in arguments]
        self.takes_point = first is None or not (
            first.name in (*self.names, "rng")
            or first.kind in (first.VAR_KEYWORD, first.KEYWORD_ONLY)
        )
        if not self.takes_point and (lacking := [n for n in names if n not in self.names]):
            raise JobError(
                f"parameters.{lacking[0]} is never used; give f an argument of that name"
            )
        self.is_plain = self.takes_point and not (
            self.names or self.takes_rng or args or objectives
        )

    def call(self, point: Any, rng: Any = None) -> Any:
        named = {name: point[name] for name in self.names}
        if self.takes_rng:
            named["rng"] = rng
        return self.function(*[point] * self.takes_point, *self.args, **named)

    def __call__(self, point: Any, seed: int) -> Evaluation:
        began, drew = time.perf_counter(), False
        if self.takes_rng:
            if not hasattr(_threads, "seeded"):
                _threads.seeded = runner("noise").Seeded()
            _threads.seeded.drew = False
            result, drew = _threads.seeded.call(self.call, point, seed), _threads.seeded.drew
        else:
            result = self.call(point)
        seconds = time.perf_counter() - began
        return evaluation_of(result, self.sense, self.objectives)._replace(
            seconds=seconds, used_seed=drew
        )
