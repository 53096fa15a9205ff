"""The records of a run's journal, which list the evaluations that HDF5 does not hold yet."""

import struct
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

MAGIC = b"dsj1"
FRAME = struct.Struct("<4sIQ")
HEADING = struct.Struct("<qq6Q")
RESULTS = struct.Struct("<6Qd")
HAS_RESIDUALS = 8


class Listed(NamedTuple):
    """Each array has a row per evaluation."""

    generation: int
    host: str
    points: Any
    scores: Any
    seconds: Any
    fates: Any
    outputs: dict[str, Any]


class _Reader:
    def __init__(self, body: memoryview) -> None:
        self.body, self.at = body, 0

    def take(self, size: int) -> memoryview:
        part = self.body[self.at : self.at + size]
        self.at += size + -size % 8
        return part

    def cells(self, rows: int, columns: int, dtype: str = "<f8") -> Any:
        """Stored a column at a time, and listed a row at a time."""
        values = np.frombuffer(self.take(rows * columns * int(dtype[2])), dtype)
        return values if columns == 1 else values.reshape(columns, rows).T.ravel()


def _whole_records(contents: bytes) -> Iterator[memoryview]:
    view, at = memoryview(contents), 0
    while 0 <= (at := contents.find(MAGIC, at)) <= len(contents) - FRAME.size:
        _, checksum, size = FRAME.unpack_from(contents, at)
        fits = at % 8 == 0 and FRAME.size <= size <= len(contents) - at
        if fits and zlib.crc32(view[at + 8 : at + size]) == checksum:
            yield view[at + FRAME.size : at + size]
            at += size
        else:
            at += 1


def listed_records(contents: bytes) -> Iterator[Listed]:
    """Those of one file, past any that are torn or damaged."""
    for body in _whole_records(contents):
        read = _Reader(body)
        _, generation, _, _, _, listed, dimension, host_size = HEADING.unpack(
            read.take(HEADING.size)
        )
        if not listed:
            continue
        host = bytes(read.take(host_size))[:-1].decode(errors="replace")
        rows, columns, state_size, count, names_size, flags, _ = RESULTS.unpack(
            read.take(RESULTS.size)
        )
        sums, seconds, fates = (read.cells(rows, columns, dtype) for dtype in ("<f8", "<f8", "<i4"))
        outputs = [read.cells(rows, columns) for _ in range(count)]
        names = bytes(read.take(names_size)).decode(errors="replace").split("\0")[:-1]
        read.take(rows * state_size)
        if flags & HAS_RESIDUALS:
            read.take(8 * rows * columns * int.from_bytes(read.take(8), "little"))
        scores = (sums.reshape(rows, columns) / read.cells(columns, 1)).ravel()
        points = read.cells(rows * dimension, 1).reshape(rows, dimension).repeat(columns, axis=0)
        named = {n: v for n, v in zip(names, outputs, strict=True) if not n.startswith("totals[")}
        yield Listed(generation, host, points, scores, seconds, fates, named)
