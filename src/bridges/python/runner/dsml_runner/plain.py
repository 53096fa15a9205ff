"""Runs a model that takes one state at a time."""

from __future__ import annotations

import struct
import time
from collections.abc import Mapping
from functools import partial
from typing import Any, Iterator

from .batch import Batch
from .model import Model
from .noise import Seeded
from .outputs import ARRAY_SENSES, Outputs, split, split_objectives, spread_arrays
from .reals import TruthWatch, as_number, refuse_truths
from .state import State, check_names, take_result

ENDLESS = 2**32 - 1  # microseconds


class PlainEngine:
    def __init__(self, model: Model, seeded: Seeded) -> None:
        self.model, self.seeded = model, seeded
        self.outputs = Outputs()
        self.truths = TruthWatch(model.sense)
        self.is_fit = model.sense in ARRAY_SENSES
        self.takes_seed = {role: model.takes_seed(role) for role in model.functions}

    def subject(self, batch: Batch, lane: int = 0) -> Any:
        if batch.supplied:
            self.model.supply_row(batch, lane)
        if not self.model.has_state:
            point, observed = batch.fields[0][lane], batch.fields[1:]
            return [point, *(rows.item(lane) for rows in observed)] if observed else point
        pairs = zip(self.model.fields, batch.fields)
        return State({field.name: field.single(rows[lane, ...]) for field, rows in pairs})

    def call(self, role: str, subject: Any, seeds: Iterator[int]) -> Any:
        function = self.model.functions[role]
        if self.takes_seed[role]:
            return self.seeded.call(function, subject, next(seeds))
        return function(subject, None)

    def _number(self, role: str, subject: Any, seeds: Iterator[int], lane: int) -> float:
        result = self.call(role, subject, seeds)
        is_fit = self.is_fit and role == "score"
        names = self.model.objectives if role == "score" else []
        if is_fit or names or not isinstance(result, float):
            function = self.model.signatures[role].name
            if names or (role == "score" and isinstance(result, Mapping)):
                result, others = (
                    split_objectives(result, function, names) if names else split(result, function)
                )
                take = partial(self.outputs.add_array, lane)
                for name, value in spread_arrays(others, self.model.totals, 0, take):
                    self.outputs.add(name, (lane,), (as_number(value, function, name),))
            if is_fit:
                return self.outputs.add_residuals(lane, result, function)
            result = as_number(result, function)
            if role == "log_prior":
                refuse_truths([result])
        if role == "score" and not self.model.has_state:
            self.truths.note(result)
        return float(result)

    def evaluate(self, role: str, batch: Batch) -> None:
        batch.scores[:] = [
            self._number(role, self.subject(batch, lane), iter(seeds), lane)
            for lane, seeds in enumerate(batch.seeds())
        ]

    def score_timed(self, batch: Batch, microseconds: int) -> bytes:
        """Stops once that much time has passed, so that no costly score waits for the next.
        Returns how many lanes were scored, and the seconds of each."""
        scores, seconds, clock = [], [], time.perf_counter
        last = clock()
        end = last + (1e-6 * microseconds if microseconds < ENDLESS else float("inf"))
        for lane, seeds in enumerate(batch.seeds()):
            scores.append(self._number("score", self.subject(batch, lane), iter(seeds), lane))
            now = clock()
            seconds.append(now - last)
            if now > end:
                break
            last = now
        batch.scores[: len(scores)] = scores
        return struct.pack(f"=Q{len(seconds)}d", len(seconds), *seconds)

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
            result = self.call("step", state, seeds)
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
                total += self._number("score", state, seeds, lane)
        batch.scores[lane] = total
        for field, rows in zip(fields, batch.fields):
            rows[lane] = values[field.name]
