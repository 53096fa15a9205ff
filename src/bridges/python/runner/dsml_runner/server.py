"""Answers dsml's requests until it goes away."""

from __future__ import annotations

import collections
import contextlib
import gc
import os
import reprlib
import resource
import time
from typing import Any, Mapping

import numpy as np

from . import channel as kinds
from . import fingerprint
from .batch import Batch
from .channel import Channel, ModelError, pack_words, unpack_words
from .failures import explain
from .model import Model
from .noise import Seeded
from .plain import PlainEngine
from .reals import as_array, as_number
from .state import check_names, values_of
from .stateful import StatefulEngine
from .vectorized import VectorizedEngine

# In seconds. No call that is quicker than the first has run a program, and the second is ample for
# SLURM to signal every process of a node.
SHORTEST_PROGRAM, LONGEST_LINGER = 1e-3, 0.025
ROLE_OF = {kinds.SCORE: "score", kinds.FEASIBLE: "feasible", kinds.LOG_PRIOR: "log_prior"}


class Session:
    """One model, from its loading to its closing."""

    model: Model
    engine: PlainEngine | VectorizedEngine

    def __init__(self) -> None:
        self.seeded = Seeded()

    def answer(
        self, kind: int, lanes: int, flag: int, body: bytearray
    ) -> tuple[bytes | bytearray, bool]:
        """The reply's body, and whether the model drew."""
        if kind == kinds.LOAD:
            self.model = Model(unpack_words(body))
            return pack_words(self.model.describe_options()), False
        if kind == kinds.FINGERPRINT:
            return pack_words(fingerprint.entries()), False
        model = self.model
        if kind == kinds.BUILD:
            model.build(unpack_words(body))
            plain = StatefulEngine if model.stateful else PlainEngine
            self.engine = VectorizedEngine(model) if model.vectorized else plain(model, self.seeded)
            return pack_words(model.describe()), False
        engine = self.engine
        if kind in (kinds.LOAD_STATE, kinds.STORE_STATE) and isinstance(engine, StatefulEngine):
            engine.may_fail = bool(flag)
            (engine.load if kind == kinds.LOAD_STATE else engine.store)(next(unpack_words(body)))
            return b"", False

        batch = Batch(body, lanes, model.fields, model.supplied_fields)
        self.seeded.drew = False
        size, times = batch.state_bytes, b""
        engine.outputs.clear()
        if kind == kinds.ADVANCE:
            engine.advance(batch, bool(flag))
        elif kind == kinds.INIT and isinstance(engine, StatefulEngine):
            engine.init(batch)
        elif kind == kinds.INIT:
            self._init(batch)
        elif kind == kinds.REPORT:
            return self._report(batch), False
        elif kind == kinds.COUNT_DRAWS and isinstance(engine, VectorizedEngine):
            return pack_words(engine.count_draws(batch)), False
        elif kind == kinds.SCORE and flag and isinstance(engine, PlainEngine):
            size, times = 8 * lanes, engine.score_timed(batch, flag)
        else:
            engine.evaluate(ROLE_OF[kind], batch)
            size = 8 * lanes
            if kind == kinds.FEASIBLE:
                batch.scores[np.isnan(batch.scores)] = 0
        drew = self.seeded.drew or isinstance(engine, VectorizedEngine) and engine.drew
        return body[:size] + times + engine.outputs.pack(), drew

    def _call_once(self, role: str, subject: Any, seeds: list[int]) -> Any:
        if isinstance(self.engine, StatefulEngine):
            return self.engine.call(role, subject, iter(seeds))
        return self.seeded.call(self.model.functions[role], subject, seeds[0] if seeds else 0)

    def _init(self, batch: Batch) -> None:
        for lane, seeds in enumerate(batch.seeds()):
            values = values_of(self._call_once("init", None, seeds))
            check_names(values, self.model.fields, "init")
            for field, rows in zip(self.model.fields, batch.fields):
                rows[lane] = field.conform(values[field.name], field.shape)

    def _report(self, batch: Batch) -> bytes:
        figures = self._call_once("report", self.engine.subject(batch), batch.seeds()[0])
        if figures is None:
            return b""
        if not isinstance(figures, Mapping):
            raise ModelError(f"report must return a dict of numbers, not {reprlib.repr(figures)}")
        words: list[object] = []
        rows = self.model.fixed_rows or batch.lanes
        for name, value in figures.items():
            if self.model.vectorized and as_array(value).shape[:1] == (rows,):
                value = as_array(value)[0]
            words += [name, float(as_number(value, "report", str(name)))]
        return pack_words(words)


class SignalWatch:
    """A stop signal may kill a program that the model runs, and so spoil a result, a moment before
    it reaches this process. So a call that has run a program waits that moment to reply."""

    def __init__(self) -> None:
        self.children = resource.getrusage(resource.RUSAGE_CHILDREN)

    def linger(self, seconds: float) -> None:
        before, self.children = self.children, resource.getrusage(resource.RUSAGE_CHILDREN)
        if before != self.children:
            time.sleep(min(seconds / 2, LONGEST_LINGER))


def serve(channel: Channel) -> None:
    sessions: dict[int, Session] = collections.defaultdict(Session)
    process, watch, files = os.getpid(), SignalWatch(), fingerprint.FileWatch()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            kind, model, lanes, flag, body = channel.receive()
            began = time.perf_counter()
            try:
                if kind == kinds.CLOSE:
                    if isinstance(getattr(sessions.pop(model, None), "engine", 0), StatefulEngine):
                        gc.unfreeze()
                    reply: tuple[bytes | bytearray, bool] = b"", False
                else:
                    reply = sessions[model].answer(kind, lanes, flag, body)
            except BaseException as error:
                # A process that the model forked is on its way out.
                if os.getpid() != process:
                    raise
                channel.send_error(explain(error))
            else:
                if (seconds := time.perf_counter() - began) > SHORTEST_PROGRAM:
                    watch.linger(seconds)
                if files.heard and (news := files.news(kind in (kinds.LOAD, kinds.BUILD))):
                    channel.send(os.fsencode(news + "\0"), kind=kinds.FINGERPRINT)
                channel.send(*reply)
