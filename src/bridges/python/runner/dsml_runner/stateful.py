"""Runs a model whose instance is its state. One instance is live, and a spare may be kept."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import inspect
import json
import numbers
import os
import struct
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator

import numpy as np

from . import state_file
from .batch import Batch
from .channel import ModelError
from .failures import explain, leave_traceback
from .loaders import settle_loaders, watch_loaders
from .model import Model
from .noise import Seeded
from .pickling import BUFFERS, PICKLE, constants_of, freeze, thaw, walk, whole
from .plain import PlainEngine
from .rehearsal import SECONDS, STEPS_BEFORE, Rehearsal, Snapshot, snapshot
from .reviving import take_notes
from .schedulers import refuse_cancelled
from .seeding import global_states, seed_globals

FILES, FOLDERS, MODULE = "files/", "lineage/folders/", "lineage/module"
BUILT, LOST = "lineage/built", "lineage/lost"
COLLECTED_BYTES = 1e6  # a state from this size on is worth a pass of the garbage collector
STREAM_SPACING = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio, as in SplitMix64


def recycle_memory() -> None:
    """Has glibc keep large blocks that are freed. A copy into new pages takes thrice as long."""
    trim_threshold, mmap_max = -1, -4  # M_TRIM_THRESHOLD and M_MMAP_MAX in malloc.h
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).mallopt(mmap_max, 0)
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)


def saved_files(instance: Any) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        instance.save(Path(folder))
        found = sorted(Path(folder).rglob("*"))
        if not found:
            raise ModelError("save wrote nothing into the folder that it was given")
        return {
            (FOLDERS if path.is_dir() else FILES) + str(path.relative_to(folder)): (
                np.zeros(0, np.uint8) if path.is_dir() else np.fromfile(path, np.uint8)
            )
            for path in found
            if not path.is_dir() or not any(path.iterdir())
        }


def load_files(receiver: Any, arrays: dict[str, Any]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        for name, array in arrays.items():
            if name.startswith(FOLDERS):
                Path(folder, name[len(FOLDERS) :]).mkdir(parents=True)
            elif name.startswith(FILES):
                path = Path(folder, name[len(FILES) :])
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(array)
        return receiver.load(Path(folder))


class StatefulEngine(PlainEngine):
    def __init__(self, model: Model, seeded: Seeded) -> None:
        super().__init__(model, seeded)
        self.live: Any = None
        self.unrehearsed: Batch | None = None  # the request that made it, until it is stored
        # Of the live one: the values that __init__ took, and until its first step that call's seed.
        self.built: dict[str, Any] = {}
        self.seed: int | None = None
        self.lost = ""  # the exception that has ended its line
        self.may_fail = False
        self.folder = ""  # of the stored states
        self.spare: dict[str, Any] = {}
        self.path = ""  # of the stored state that was read last
        self.stored: dict[str, Any] = {}
        self.recipe: dict[str, Any] = {}  # how to make an instance of a class that saves itself
        self.saves_itself = all(callable(getattr(model.owner, n, None)) for n in ("save", "load"))
        # A copied optimiser lacks the wrapper that a scheduler looks for: see reduce_optimizer.
        warnings.filterwarnings("ignore", r"Seems like `optimizer\.step\(\)` has been overridden")
        recycle_memory()
        gc.freeze()  # so that collections pass over the libraries

    def subject(self, batch: Batch, lane: int = 0) -> Any:
        self.model.supply_row(batch, lane)
        if self.model.takes_progress:
            self.model.supplied["progress"] = batch.supplied[0].item(lane, 0)
        for name, value in self.built.items():
            if name in self.model.fixed and value != repr(self.model.supplied[name]):
                if self.seed is None:
                    raise ModelError(
                        f"the state was built with {name} = {value}, and cannot go on with "
                        f"{self.model.supplied[name]!r}, since __init__ takes that parameter"
                    )
                self._build(self.seed)
                break
        for name in self.model.unpassed:
            is_own = name in getattr(self.live, "__dict__", ())
            if name not in self.built and (is_own or self._takes(name)):
                setattr(self.live, name, self.model.supplied[name])
        return self.live

    def _takes(self, name: str) -> bool:
        """Whether a parameter can be written to an attribute: the instance's own, a default of its
        class, or a property."""
        found = inspect.getattr_static(self.live, name, None)
        return isinstance(found, (numbers.Real, np.bool_, str)) or (
            inspect.isdatadescriptor(found) and getattr(found, "fset", True) is not None
        )

    def call(self, role: str, subject: Any, seeds: Iterator[int]) -> Any:
        seed = next(seeds)
        seed_globals(seed)
        watch_loaders()
        before = global_states() if role == "score" and not self.seeded.drew else None
        result = self.seeded.call(self.model.functions[role], subject, seed)
        settle_loaders()
        self.seeded.drew |= before is not None and before != global_states()
        return result

    def _build(self, seed: int) -> None:
        """Every line has the start's seed, so that lines differ by their values alone."""
        libraries = take_notes()
        self.live, self.recipe, self.seed, self.lost = None, {}, seed, ""
        self.built = {name: repr(self.model.supplied[name]) for name in self.model.fixed}
        self.live = self.call("init", None, iter([seed]))
        if take_notes() > libraries:  # one that __init__ imports was neither seeded nor watched
            self.live = self.call("init", None, iter([seed]))

    def init(self, batch: Batch) -> None:
        self.model.supply_row(batch, 0)
        self._build(batch.seeds()[0][0])
        self.unrehearsed = batch
        self.model.require_parameters([name for name in self.model.unpassed if self._takes(name)])

    def _attempt(self, work: Callable[[Batch], Any], batch: Batch) -> Any:
        """An exception ends the live line alone, unless it is the machine's fault or a misuse."""
        if self.lost and not self.may_fail:
            raise ModelError(self.lost)
        try:
            if not self.lost:
                return work(batch)
        except Exception as error:
            if not self.may_fail or isinstance(error, (ModelError, OSError, MemoryError)):
                raise
            leave_traceback(self.folder, error)
            self.live, self.lost = None, explain(error)
        batch.scores[:] = np.nan
        return None

    def evaluate(self, role: str, batch: Batch) -> None:
        self._attempt(partial(super().evaluate, role), batch)

    def score_timed(self, batch: Batch, microseconds: int) -> bytes:
        work = partial(super().score_timed, microseconds=microseconds)
        return self._attempt(work, batch) or struct.pack("=Qd", 1, 0)

    def advance(self, batch: Batch, scored: bool) -> None:
        self._attempt(partial(super().advance, scored=scored), batch)

    def _advance_lane(
        self, batch: Batch, lane: int, steps: int, scored: bool, seeds: Iterator[int]
    ) -> None:
        for _ in range(steps):
            self.call("step", self.subject(batch), seeds)
            self.seed = None
            if self.model.takes_progress:
                progress = batch.supplied[0][lane]
                progress[0] = min(progress[0] + progress[1], 1)
            if scored:
                batch.scores[lane] += self._number("score", self.live, seeds, lane)

    def _attributes(self, kinds: Any) -> dict[str, Any]:
        found = getattr(self.live, "__dict__", {})
        return {name: value for name, value in found.items() if isinstance(value, kinds)}

    def _scalars(self) -> dict[str, Any]:
        """For those who read the checkpoint; loading does not use them."""
        found = {name: np.array(value) for name, value in self._attributes(numbers.Real).items()}
        return {
            name: state_file.storable(value)
            for name, value in found.items()
            if value.dtype != object and name.isidentifier() and name not in ("lineage", "files")
        }

    def _frozen(self) -> dict[str, Any]:
        if self.lost:
            return {LOST: state_file.as_bytes(self.lost.encode(errors="backslashreplace"))}
        made = json.dumps([self.built, self.seed]).encode()
        return {**self._contents(), **({BUILT: state_file.as_bytes(made)} if self.built else {})}

    def _contents(self) -> dict[str, Any]:
        # In a sweep, a later member has put its own copies of them there.
        sys.modules.update(self.model.modules)
        if self.saves_itself:
            self.recipe = self.recipe or whole(self.model.constructor)
            return {**saved_files(self.live), **self.recipe}
        return freeze(self.live, constants_of(self.model.modules))

    def _globals(self) -> Snapshot:
        """The model's, and the attributes of its classes."""
        found = {}
        for module in self.model.modules.values():
            found.update(snapshot(vars(module), constants_of(self.model.modules), "the global ."))
        found.update(snapshot(dict(vars(self.model.owner)), {}, f"{self.model.owner.__name__}."))
        return {path.replace(" .", " "): value for path, value in found.items() if "__" not in path}

    def _rehearse(self, batch: Batch, path: str) -> None:
        """With the starting parameters, and a copy at `path`. It uses up the live learner."""

        def seeds(stream: int) -> Iterator[int]:
            return iter([(stream + 1) * STREAM_SPACING % 2**64])

        def copy(is_new: bool) -> None:
            self.live = None if is_new else self.live
            self.load(path)

        rehearsal = Rehearsal(
            lambda: snapshot(self.live, constants_of(self.model.modules)),
            lambda stream: self.call("step", self.subject(batch), seeds(stream)),
            lambda stream: self._number("score", self.subject(batch), seeds(stream), 0),
            copy,
        )
        try:
            rehearsal.take_steps(0, STEPS_BEFORE, SECONDS)
            self.store(path)
            original = rehearsal.go_on(SECONDS)
        except (Exception, SystemExit):
            return  # training meets it too, and keeps the piece for dsml replay
        rehearsal.compare(original, True, self._globals)
        if self.saves_itself:
            rehearsal.compare(original, False, self._globals)
        given = [*self.model.signatures["step"].supplied, *self.model.unpassed, *self.model.fixed]
        refuse_cancelled(
            walk(self.live, constants_of(self.model.modules)),
            partial(self._attempt_step, batch),
            {name: self.model.supplied[name] for name in given},
        )
        self.live = None

    def _attempt_step(self, batch: Batch) -> None:
        with contextlib.suppress(Exception):
            self.call("step", self.subject(batch), iter([STREAM_SPACING]))

    def store(self, path: str) -> None:
        self.spare = {}
        if path:
            module = {MODULE: state_file.as_bytes(self.model.module.__name__.encode())}
            state_file.write(path, {**self._scalars(), **self._frozen(), **module})
        else:
            self.spare = {name: array.copy() for name, array in self._frozen().items()}
        batch, self.unrehearsed = self.unrehearsed, None
        if batch:
            draft = f"{path}.rehearsal"  # a name that dsml clears away after a kill
            try:
                self._rehearse(batch, draft)
            finally:
                self.path, self.stored = "", {}
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(draft)

    def _drop(self, next_state: dict[str, Any]) -> None:
        """Python would leave a large state that has cycles lying for long."""
        self.live = None
        if sum(array.nbytes for array in next_state.values()) > COLLECTED_BYTES:
            gc.collect()

    def load(self, path: str) -> None:
        if path:
            self.spare = {}
            if path != self.path:
                self.path, self.stored = path, state_file.read(path)
            self.folder = os.path.dirname(path)
        arrays = self.stored if path else self.spare
        self.lost = arrays[LOST].tobytes().decode() if LOST in arrays else ""
        if self.lost:
            self.live = None
            return
        built = self.built
        self.built, self.seed = (
            json.loads(arrays[BUILT].tobytes()) if BUILT in arrays else ({}, None)
        )
        sys.modules.update(self.model.modules)
        take_notes()
        if not self.saves_itself:
            self._drop(arrays)
            self.live = thaw(arrays)
            return
        self.recipe = {name: arrays[name].copy() for name in (PICKLE, BUFFERS)}
        if not inspect.isfunction(inspect.getattr_static(self.model.owner, "load")):
            self._drop(arrays)
            self.live = load_files(self.model.owner, arrays)
        else:
            if self.live is None or built != self.built:
                self.live = thaw(arrays)()
            load_files(self.live, arrays)
