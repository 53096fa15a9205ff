"""<dsml/dsml.h>, through ctypes."""

import ctypes
import functools
import json
import os
import re
import tempfile
import threading
import weakref
from array import array
from collections.abc import Mapping, Sequence
from ctypes import byref, c_char_p, c_double, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dsml import programs
from dsml.evaluations import Columns, Layout, spread, take_table
from dsml.run import Array, RunError

BAD_INPUT = 2
TAKES_SEEDS, IS_NETWORK = 1, 2  # traits of a model


class JobError(ValueError, TypeError):
    """A job or an argument is at fault. The message names it."""


class Evaluation(NamedTuple):
    score: float
    residuals: Array | None = None
    outputs: Mapping[str, float] = {}
    seconds: float = 0
    used_seed: bool = False


class _Evaluation(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("score", c_double),
        ("residuals", c_void_p),
        ("residual_count", c_size_t),
        ("output_names", c_void_p),
        ("outputs", c_void_p),
        ("output_count", c_size_t),
        ("seconds", c_double),
        ("used_seed", c_int),
    )


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(programs.prefix() / programs.LIBRARY))
    library.dsml_error.restype = c_char_p
    library.dsml_dimension.restype = c_size_t
    library.dsml_tell.argtypes = (c_void_p, c_void_p, c_size_t)
    library.dsml_tell_one.argtypes = (c_void_p, c_size_t, c_void_p)
    library.dsml_point.argtypes = (c_void_p, c_size_t, c_void_p)
    return library


def without_place(message: str, source: str) -> str:
    """The line of a text that the user never saw says nothing."""
    return re.sub(rf"{re.escape(source)}(:\d+)*: ", "", message)


def _check(status: int) -> None:
    if status:
        message = without_place(_library().dsml_error().decode(errors="replace"), "the job")
        raise (JobError if status == BAD_INPUT else RunError)(message)


def _place(job: str, folder: Path | None, start: Array | None) -> tuple[Any, ...]:
    values = None if start is None else c_void_p(start.ctypes.data)
    return job.encode(), os.fsencode(folder) if folder else None, values


def is_large(job: str, folder: Path | None, start: Array | None, traits: int) -> bool:
    return bool(_library().dsml_is_large(*_place(job, folder, start), traits))


class _Heartbeat:
    """A thread that keeps a search's folder alive. It stays within the library, since a compiled
    model may hold Python's global lock for a whole evaluation."""

    def __init__(self, pointer: c_void_p) -> None:
        self._pointer, self._beating, self._pipe = (
            c_void_p(pointer.value),
            threading.RLock(),
            os.pipe(),
        )
        threading.Thread(target=self._beat, name="dsml heartbeat", daemon=True).start()

    def _beat(self) -> None:
        with self._beating:
            if self._pointer:
                _library().dsml_keep_alive_until(self._pointer, self._pipe[0])

    def stop(self) -> None:
        os.write(self._pipe[1], b".")
        with self._beating:
            self._pointer.value = None
        for end in self._pipe:
            os.close(end)


def _close(pointer: c_void_p, process: int, heartbeat: _Heartbeat | None) -> None:
    # A forked copy must leave its parent's folder alone.
    if process == os.getpid():
        if heartbeat:
            heartbeat.stop()
        _check(_library().dsml_close(pointer))


class Handle:
    """A dsml_search. It is not for two threads at once."""

    def __init__(self, job: str, folder: Path | None = None, start: Array | None = None) -> None:
        self._open("dsml_create_at", folder, *_place(job, folder, start))

    def _open(self, function: str, folder: Path | None, *arguments: object) -> None:
        self._library, self._pointer = _library(), c_void_p()
        _check(self._library[function](byref(self._pointer), *arguments))
        self.folder, self.told = folder, 0  # the latter counts scores
        heartbeat = _Heartbeat(self._pointer) if folder else None
        owned = c_void_p(self._pointer.value)
        self._closer = weakref.finalize(self, _close, owned, os.getpid(), heartbeat)
        self.dimension: int = self._library.dsml_dimension(self._pointer)
        self._count, self._points = c_size_t(), c_void_p()
        self._asking = (self._pointer, byref(self._count), byref(self._points))

    def close(self) -> None:
        self._pointer.value = None
        self._closer()

    def _check(self, status: int) -> None:
        if status:
            if not self._pointer:
                raise RunError("this search is closed, or a later one has taken over its folder")
            _check(status)

    def saved(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "search.h5")
            self._check(self._library.dsml_save(self._pointer, os.fsencode(path)))
            return path.read_bytes()

    @classmethod
    def restored(cls, contents: bytes) -> "Handle":
        handle = cls.__new__(cls)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "search.h5")
            path.write_bytes(contents)
            handle._open("dsml_load", None, os.fsencode(path))
        return handle

    def _copy(self, address: c_void_p, rows: int) -> Array:
        contents = bytearray(ctypes.string_at(address, 8 * rows * self.dimension))
        return np.ndarray((rows, self.dimension), float, contents)

    def ask(self) -> Array:
        self._check(self._library.dsml_ask(*self._asking))
        return self._copy(self._points, self._count.value)

    def count(self) -> int:
        """As ask, with the points left to `point`."""
        self._check(self._library.dsml_ask_count(*self._asking[:2]))
        return self._count.value

    def point(self, index: int, into: Array) -> Array:
        self._check(self._library.dsml_point(self._pointer, index, into.ctypes.data))
        return into

    def seeds(self) -> list[int]:
        seeds = ctypes.POINTER(ctypes.c_uint64)()
        self._check(self._library.dsml_seeds(self._pointer, byref(seeds)))
        return list(seeds[: self._count.value])

    def tell(self, scores: Sequence[float]) -> None:
        packed = array("d", scores)
        self._check(self._library.dsml_tell(self._pointer, *packed.buffer_info()))
        self.told += len(packed)

    def tell_one(self, index: int, found: Evaluation) -> None:
        count = len(found.outputs)
        names = (c_char_p * count)(*(name.encode() for name in found.outputs))
        outputs = (c_double * count)(*found.outputs.values())
        residuals = np.ascontiguousarray(() if found.residuals is None else found.residuals, float)
        told = _Evaluation(
            ctypes.sizeof(_Evaluation),
            found.score,
            *(residuals.ctypes.data, residuals.size),
            *(ctypes.addressof(names), ctypes.addressof(outputs), count),
            *(found.seconds, found.used_seed),
        )
        self._check(self._library.dsml_tell_one(self._pointer, index, byref(told)))
        self.told += 1

    def best(self) -> tuple[Array, float]:
        point, score = c_void_p(), c_double()
        self._check(self._library.dsml_best(self._pointer, byref(point), byref(score)))
        return self._copy(point, 1)[0], score.value

    def front(self, parameters: dict[str, Any]) -> Columns:
        table = c_void_p()
        self._check(self._library.dsml_front(self._pointer, byref(table)))
        layout = Layout(parameters, self.dimension)
        return spread(take_table(self._library, table, layout, "the front"))

    def _text(self, function: str) -> str:
        text = c_char_p()
        self._check(self._library[function](self._pointer, byref(text)))
        return (text.value or b"").decode()

    def summary(self) -> dict[str, Any]:
        return dict(json.loads(self._text("dsml_summary")))

    def job(self) -> str:
        return self._text("dsml_job")
