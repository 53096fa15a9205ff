"""Runs a model that takes a batch of states, one per row."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from .batch import REAL, Batch, Leg
from .channel import ModelError
from .model import Model
from .noise import RowGenerator, uneven_draws
from .outputs import ARRAY_SENSES, Outputs, split, split_objectives, spread_arrays
from .reals import TruthWatch, as_array, as_real, is_masked_array, refuse_truths
from .state import State, check_names, take_result


class VectorizedEngine:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.rng = RowGenerator()
        self.drew = False
        self.outputs = Outputs()
        self.truths = TruthWatch(model.sense)
        self.live = 0
        self.layouts: dict[tuple[int, ...], list[Any]] = {}

    def _padded(self, array: Any, axis: int = 0) -> Any:
        """A model that asks for a fixed number of rows gets copies in the spare ones."""
        rows = self.model.fixed_rows
        return array.take(range(rows), axis, mode="wrap") if rows else array

    def subject(self, batch: Batch) -> Any:
        arrays = [self._padded(rows) for rows in batch.fields]
        if batch.supplied:
            self.model.supply_rows([self._padded(rows) for rows in batch.supplied])
        if self.model.has_state:
            return State({field.name: rows for field, rows in zip(self.model.fields, arrays)})
        return arrays if len(arrays) > 1 else arrays[0]

    def _supply(self, leg: Leg) -> None:
        self.live, _, noise, normals = leg
        noise = self._padded(noise, 1)
        self.rng.fill(noise[:normals], noise[normals:])
        self.drew = len(noise) > 0

    def _check_all_drawn(self) -> None:
        normals, uniforms = self.rng.normals, self.rng.uniforms
        if normals.next != len(normals.rows) or uniforms.next != len(uniforms.rows):
            raise uneven_draws()

    def _take_arrays(self, name: str, rows: Any) -> bool:
        return rows.shape[:1] == self.rng.batch and all(
            self.outputs.add_array(lane, name, rows[lane]) for lane in range(self.live)
        )

    def _as_scores(self, role: str, result: Any) -> Any:
        sense, names = self.model.sense, self.model.objectives
        if role == "score" and (names or isinstance(result, Mapping)):
            result, others = (
                split_objectives(result, sense, names) if names else split(result, sense)
            )
            result = np.full(self.rng.batch, result) if names else result
            for name, value in spread_arrays(others, self.model.totals, 1, self._take_arrays):
                each = value if np.ndim(as_array(value)) else [value] * self.rng.batch[0]
                values = self._as_rows(role, each, f" for its output {name!r}")
                self.outputs.add(name, range(self.live), values[: self.live].tolist())
        if role == "score" and sense in ARRAY_SENSES:
            rows = as_array(result)
            if rows.ndim < 2 or rows.shape[:1] != self.rng.batch:
                raise ModelError(
                    f"a vectorized {sense} must return an array per row, shape "
                    f"({self.rng.batch[0]}, n), not shape {rows.shape}"
                )
            rows = result if is_masked_array(result) else rows
            return [
                self.outputs.add_residuals(lane, rows[lane], sense) for lane in range(self.live)
            ]
        return self._as_rows(role, result)

    def _as_rows(self, role: str, result: Any, what: str = "") -> Any:
        scores = as_array(result)
        if scores.shape != self.rng.batch or scores.dtype.kind not in "fiub":
            found = f"shape {scores.shape}" if scores.dtype.kind in "fiub" else reprlib.repr(result)
            raise ModelError(
                f"a vectorized {self.model.signatures[role].name} must return one number per row"
                f"{what}, shape {self.rng.batch}, not {found}"
            )
        if role == "score" and not what and not self.model.has_state:
            self._note_truths(result, scores)
        if role == "log_prior":
            refuse_truths(result if isinstance(result, (list, tuple)) else scores[:1])
        return scores.astype(REAL)

    def _note_truths(self, result: Any, scores: Any) -> None:
        if isinstance(result, (list, tuple)):
            found = [as_real(each) for each in result]
        else:
            finite = scores[np.isfinite(scores)]
            found = [finite.min().item(), finite.max().item()] if finite.size else []
        for score in found:
            if score is not None:
                self.truths.note(score)

    def count_draws(self, batch: Batch) -> list[int]:
        """The normals and uniforms of a step, then those of a score."""
        self.rng.stand_in = np.random.default_rng(0)
        counts: list[int] = []
        for role in ("score", "step"):
            self._supply(batch.legs[0])
            if self.model.takes_rng(role):
                self.model.functions[role](self.subject(batch), self.rng)
            counts[:0] = self.rng.normals.next, self.rng.uniforms.next
        self.rng.stand_in = None
        return counts

    def evaluate(self, role: str, batch: Batch) -> None:
        self._supply(batch.legs[0])
        result = self.model.functions[role](self.subject(batch), self.rng)
        self._check_all_drawn()
        batch.scores[:] = self._as_scores(role, result)[: batch.lanes]

    def advance(self, batch: Batch, scored: bool) -> None:
        """Lanes that have ended keep their scores; nobody reads their fields."""
        values = {field.name: rows for field, rows in zip(self.model.fields, batch.fields)}
        state = State(values)
        for leg in batch.legs:
            live, steps = leg[:2]
            self._supply(leg)
            for name, rows in values.items():
                values[name] = self._padded(rows[:live])
            if batch.supplied:
                self.model.supply_rows([self._padded(rows[:live]) for rows in batch.supplied])
            sums = self._padded(batch.scores[:live])
            self._run(state, sums, steps, scored)
            self._check_all_drawn()
            if self.model.fixed_rows:
                batch.scores[:live] = sums[:live]
        for field, rows in zip(self.model.fields, batch.fields):
            rows[:live] = values[field.name][:live]

    def _run(self, state: State, sums: Any, steps: int, scored: bool) -> None:
        """The inner loop, where each line counts against a NumPy call or two."""
        fields, rng, ndarray = self.model.fields, self.rng, np.ndarray
        step, score = self.model.functions["step"], self.model.functions["score"]
        values, count, rows = vars(state), len(fields), rng.batch
        held = dict(values)
        layout = self.layouts.get(rows) or self.layouts.setdefault(
            rows, [(each.name, each.dtype, rows + each.shape, each) for each in fields]
        )
        for _ in range(steps):
            result = step(state, rng)
            if result is not None:
                take_result(state, result)
            if len(values) != count:
                check_names(values, fields, "step")
            for name, dtype, shape, field in layout:
                value = values[name]
                if value is held[name]:
                    continue
                # Copied even if it fits: it may be another field, or a constant of the model.
                fits = type(value) is ndarray and value.dtype is dtype and value.shape == shape
                values[name] = held[name] = value.copy() if fits else field.conform(value, shape)
            if scored:
                result = score(state, rng)
                fits = type(result) is ndarray and result.dtype is REAL and result.shape == rows
                sums += result if fits else self._as_scores("score", result)
