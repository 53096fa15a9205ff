"""Messages to and from dsml; channel.h is the other end."""

from __future__ import annotations

import os
import socket
import struct
from typing import Iterable, Iterator

DONE, ERROR, LOAD, BUILD, INIT, COUNT_DRAWS, ADVANCE, SCORE, FEASIBLE, REPORT, CLOSE = range(11)
FINGERPRINT, LOAD_STATE, STORE_STATE, LOG_PRIOR = range(CLOSE + 1, CLOSE + 5)
DESCRIPTOR = 3
HEADER = struct.Struct("=IIIIQ")
LONGEST_ERROR = 3400  # bytes; what fits in one of dsml's messages


class ModelError(Exception):
    """A fault of the model that needs no traceback."""


def pack_words(words: Iterable[object]) -> bytes:
    texts = (str(word).replace("\0", " ") + "\0" for word in words)
    return "".join(texts).encode(errors="backslashreplace")


def unpack_words(body: bytearray) -> Iterator[str]:
    return (os.fsdecode(word) for word in bytes(body).split(b"\0"))


def take_list(words: Iterator[str]) -> list[str]:
    return [next(words) for _ in range(int(next(words)))]


class Channel:
    def __init__(self) -> None:
        os.set_inheritable(DESCRIPTOR, False)
        self.socket = socket.socket(fileno=DESCRIPTOR)

    def receive(self) -> tuple[int, int, int, int, bytearray]:
        """Kind, model, lanes, flag and body. EOFError once dsml has gone."""
        kind, model, lanes, flag, size = HEADER.unpack(self._read(HEADER.size))
        return kind, model, lanes, flag, self._read(size)

    def _read(self, size: int) -> bytearray:
        buffer = bytearray(size)
        done = 0
        while done < size:
            got = self.socket.recv_into(memoryview(buffer)[done:] if done else buffer)
            if not got:
                raise EOFError
            done += got
        return buffer

    def send(self, body: bytes | bytearray, drew: bool = False, kind: int = DONE) -> None:
        self.socket.sendall(HEADER.pack(kind, 0, 0, drew, len(body)) + body)

    def send_error(self, text: str) -> None:
        body = pack_words([text])
        if len(body) > LONGEST_ERROR:
            start, end = body[: LONGEST_ERROR // 3], body[-2 * LONGEST_ERROR // 3 :]
            body = (start + b"\n...\n" + end).decode(errors="ignore").encode()
        self.send(body, kind=ERROR)
