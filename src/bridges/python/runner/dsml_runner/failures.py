"""What the user is told of an exception in the model."""

from __future__ import annotations

import errno
import os
import socket
import sys
import traceback

from .channel import ModelError
from .noise import ROW_DRAWS

TRACEBACK_ENDING, SHOWN_ENDING = ".traceback", ".shown"  # as in opaque.h


def explain(error: BaseException) -> str:
    """The traceback, without the runner's own frames."""
    if isinstance(error, ModelError):
        return str(error)
    if isinstance(error, AttributeError) and "'RowGenerator'" in str(error):
        error.args = (f"{error}. A vectorized model's rng has {', '.join(ROW_DRAWS)}",)
    trace = traceback.TracebackException.from_exception(error)
    here = os.path.dirname(__file__)
    trace.stack[:] = [frame for frame in trace.stack if not frame.filename.startswith(here)]
    where = f" in {sys.executable}" if isinstance(error, ImportError) else ""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        where = f", because a disk is full; TMPDIR is {os.environ.get('TMPDIR') or '/tmp'}"
    return f"it raised {type(error).__name__}{where}\n" + "".join(trace.format()).rstrip()


def leave_traceback(folder: str, error: BaseException) -> None:
    """For rank 0 to show, unless some rank has left one of its type."""
    path = os.path.join(folder, type(error).__name__ + TRACEBACK_ENDING)
    if not os.path.exists(path) and not os.path.exists(path + SHOWN_ENDING):
        draft = f"{path}.{socket.gethostname()}.{os.getpid()}"
        with open(draft, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(explain(error))
        os.replace(draft, path)
