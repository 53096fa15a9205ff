"""Messages to and from dsml; channel.h is the other end."""

from __future__ import annotations

import mmap
import os
import socket
import struct
from typing import Iterable, Iterator

DONE, ERROR, LOAD, BUILD, INIT, COUNT_DRAWS, ADVANCE, SCORE, FEASIBLE, REPORT, CLOSE = range(11)
FINGERPRINT, LOAD_STATE, STORE_STATE, LOG_PRIOR = range(CLOSE + 1, CLOSE + 5)
IS_SHARED = 1 << 8  # added to a kind
DESCRIPTOR = 3
FILE = struct.Struct("=i")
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
        self.mapped: tuple[int, memoryview] = -1, memoryview(b"")  # by the file's inode

    def receive(self) -> tuple[int, int, int, int, bytearray]:
        """Kind, model, lanes, flag and body. EOFError once dsml has gone."""
        kind, model, lanes, flag, size = HEADER.unpack(self._read(HEADER.size))
        body = self._read_shared(size) if kind & IS_SHARED else self._read(size)
        return kind & ~IS_SHARED, model, lanes, flag, body

    def _read_shared(self, size: int) -> bytearray:
        """A copy, since the model may keep its arrays."""
        _, attached, _, _ = self.socket.recvmsg(1, socket.CMSG_LEN(FILE.size))
        if not attached:
            raise EOFError
        (file,) = FILE.unpack(attached[0][2])
        if (inode := os.fstat(file).st_ino) != self.mapped[0]:
            self.mapped = inode, memoryview(mmap.mmap(file, 0, prot=mmap.PROT_READ))
        os.close(file)
        return bytearray(self.mapped[1][:size])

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
