"""Runs a model that takes one state at a time."""

from __future__ import annotations

import reprlib
from typing import Any, Iterator

from .batch import Batch
from .channel import ModelError
from .model import Model
from .noise import Seeded
from .state import State, check_names, take_result


class PlainEngine:
    def __init__(self, model: Model, seeded: Seeded) -> None:
        self.model, self.seeded = model, seeded
        self.takes_seed = {role: model.takes_seed(role) for role in model.functions}

    def subject(self, batch: Batch, lane: int = 0) -> Any:
        if not self.model.has_state:
            point, observed = batch.fields[0][lane], batch.fields[1:]
            return [point, *(rows.item(lane) for rows in observed)] if observed else point
        pairs = zip(self.model.fields, batch.fields)
        return State({field.name: field.single(rows[lane, ...]) for field, rows in pairs})

    def _call(self, role: str, subject: Any, seeds: Iterator[int]) -> Any:
        function = self.model.functions[role]
        if self.takes_seed[role]:
            return self.seeded.call(function, subject, next(seeds))
        return function(subject, None)

    def _number(self, role: str, subject: Any, seeds: Iterator[int]) -> float:
        result = self._call(role, subject, seeds)
        if isinstance(result, float):
            return float(result)
        try:
            if not isinstance(result, (str, bytes)):
                return float(result.item() if hasattr(result, "item") else result)
        except (TypeError, ValueError):
            pass
        name = self.model.signatures[role].name
        raise ModelError(f"{name} must return one number, not {reprlib.repr(result)}")

    def evaluate(self, role: str, batch: Batch) -> None:
        batch.scores[:] = [
            self._number(role, self.subject(batch, lane), iter(seeds))
            for lane, seeds in enumerate(batch.seeds())
        ]

    def advance(self, batch: Batch, scored: bool) -> None:
        for leg, (_, steps, _, _) in enumerate(batch.legs):
            for lane, seeds in enumerate(batch.seeds(leg)):
                self._advance_lane(batch, lane, steps, scored, iter(seeds))

    def _advance_lane(
        self, batch: Batch, lane: int, steps: int, scored: bool, seeds: Iterator[int]
    ) -> None:
        fields = self.model.fields
        state = self.subject(batch, lane)
        values, total = vars(state), batch.scores.item(lane)
        held = dict(values)
        for _ in range(steps):
            result = self._call("step", state, seeds)
            if result is not None:
                take_result(state, result)
            if len(values) != len(fields):
                check_names(values, fields, "step")
            for field in fields:
                value, old = values[field.name], held[field.name]
                if type(old) is float and isinstance(value, float):
                    values[field.name] = float(value)
                elif value is not old:
                    value = field.single(field.conform(value, field.shape))
                    values[field.name] = held[field.name] = value
            if scored:
                total += self._number("score", state, seeds)
        batch.scores[lane] = total
        for field, rows in zip(fields, batch.fields):
            rows[lane] = values[field.name]
