"""An opaque state at rest: named arrays in one file. state_file.h is the same in C."""

from __future__ import annotations

import contextlib
import math
import mmap
import os
import socket
import struct
from typing import Any

import numpy as np

from .channel import ModelError
from .state import MOST_AXES, TYPES

MARK = 0x003174736C6D7364  # "dsmlst1"
HEADING = struct.Struct(f"={3 + MOST_AXES}Q")


def as_bytes(data: bytes) -> Any:
    return np.frombuffer(data, np.uint8)


def storable(array: Any) -> Any:
    """A view of a contiguous array. A type that dsml lacks becomes a last axis of bytes."""
    if array.dtype in TYPES:
        return array
    last = (array.itemsize,) if array.itemsize > 1 else ()
    return array.reshape(-1).view(np.uint8).reshape(array.shape + last)


def write(path: str, arrays: dict[str, Any]) -> None:
    draft, total = f"{path}.{socket.gethostname()}.{os.getpid()}", MARK
    try:
        with open(draft, "wb") as file:
            for name, array in arrays.items():
                text, shape = os.fsencode(name) + b"\0", array.shape + (0,) * MOST_AXES
                head = HEADING.pack(
                    len(text), TYPES.index(array.dtype), array.ndim, *shape[:MOST_AXES]
                )
                for part in (as_bytes(head + text), array.reshape(-1).view(np.uint8)):
                    whole = len(part) & ~7
                    total += int(part[:whole].view(np.uint64).sum())
                    total += int.from_bytes(part[whole:].tobytes(), "little")
                    file.write(part)
                    file.write(bytes(-len(part) % 8))
            file.write(struct.pack("=Q", total % 2**64))
        os.replace(draft, path)
    except OSError as error:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise ModelError(f"{path}: cannot write: {error.strerror}") from None


def read(path: str) -> dict[str, Any]:
    """Read-only views of the mapped file, whose memory the ranks of a host share."""
    with open(path, "rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    arrays, at = {}, 0
    while at < len(mapped) - 8:
        size, code, rank, *shape = HEADING.unpack_from(mapped, at)
        at += HEADING.size
        name = os.fsdecode(mapped[at : at + size - 1])
        at += (size + 7) & ~7
        values = np.frombuffer(mapped, TYPES[code], math.prod(shape[:rank]), at)
        arrays[name] = values.reshape(shape[:rank])
        at += (values.nbytes + 7) & ~7
    return arrays
