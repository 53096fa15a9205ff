"""What a model depends on: the interpreter and modules, for ranks to compare, and the files that it
opens, for a later start to compare. model/fingerprint.h has the roles of those."""

from __future__ import annotations

import collections
import contextlib
import importlib.util
import os
import platform
import re
import shutil
import sys
import sysconfig
import time
from typing import Any, Callable, Iterator

READ, READ_LATER, WRITTEN = "R", "L", "W"
MOST_FILES = {READ: 1000, READ_LATER: 1000, WRITTEN: 300}
MOST_IN_A_FOLDER = 32  # more are a data set, and the folder stands for them
OURS = (sysconfig.get_path("stdlib"), os.path.dirname(os.path.dirname(__file__)))
NO_INPUTS = ("/proc/", "/sys/", "/etc/", "/usr/lib", "/usr/share/")
OUR_STATE = re.compile(r"[0-9a-f]{16}\.state$")  # as model/state_file.c names them


def entries() -> Iterator[str]:
    """Pairs of a subject and its version, or of a file's path and an empty text."""
    yield from ("Python", f"{platform.python_implementation()} {platform.python_version()}")
    for name, module in sorted(sys.modules.copy().items()):
        members = getattr(module, "__dict__", {})
        file, version = members.get("__file__"), members.get("__version__")
        if not isinstance(file, str):
            continue
        if "site-packages" in file or "dist-packages" in file:
            if "." not in name and isinstance(version, str) and version:
                yield from ("NumPy" if name == "numpy" else f"the package {name}", version)
        elif name == "numpy":
            yield from ("NumPy", str(version))
        elif not file.startswith(OURS) and not name.startswith("numpy."):
            yield from (os.path.abspath(file), "")


class FileWatch:
    """Hears of the files that Python opens, lists, loads or runs. What compiled code opens, as h5py
    does, dsml finds by the names in the model's text."""

    def __init__(self) -> None:
        self.began, self.folder = time.time(), os.getcwd()
        self.heard: dict[str, bool] = {}  # since the last news, with whether each was written
        self.read_last: set[str] = set()  # those of them that were not written after that
        self.told: dict[str, str] = {}
        self.counts: collections.Counter[str] = collections.Counter()  # by role, and by folder
        handlers: dict[str, Callable[..., None]] = {
            "open": self._opened,
            "import": lambda name, file, *_: self._hear(file),
            "os.rename": lambda old, new, *_: self._hear(new, is_written=True),
            "subprocess.Popen": self._ran,
            "os.system": lambda line: self._ran(None, [line], None),
            **dict.fromkeys(("os.listdir", "os.scandir"), self._listed),
            **dict.fromkeys(("ctypes.dlopen", "sqlite3.connect"), self._hear),
        }

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                with contextlib.suppress(OSError, TypeError, ValueError):
                    handlers[event](*arguments)

        sys.addaudithook(hook)

    def _hear(self, name: Any, is_written: bool = False) -> None:
        """Of an installed package, one file stands for all. TypeError if `name` is no path."""
        path = os.path.abspath(os.fsdecode(name))
        _, is_installed, inner = path.partition("-packages/")
        if is_installed:
            counts = inner.endswith(".py") and "/" not in inner.replace("/__init__.py", "")
        else:
            counts = path.startswith(self.folder + "/") or not path.startswith(OURS + NO_INPUTS)
        is_news = self.told.get(path) != WRITTEN if is_written else path not in self.told
        if counts and is_news:
            self.heard[path] = is_written or self.heard.get(path, False)
            (self.read_last.discard if is_written else self.read_last.add)(path)

    def _opened(self, name: Any, mode: object, flags: int) -> None:
        path = os.fsdecode(name)
        if "__pycache__" not in path:
            if not OUR_STATE.search(path):
                self._hear(path, bool(flags & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND)))
        elif path.endswith(".pyc"):
            source = importlib.util.source_from_cache(path)
            self._hear(source)
            # Python would miss an edit that keeps the size, within a second of the last.
            is_users = self.told.get(source) or source in self.heard
            if is_users and os.stat(source).st_mtime_ns >= os.stat(path).st_mtime_ns:
                os.unlink(path)

    def _listed(self, name: Any) -> None:
        if not sys._getframe(2).f_code.co_filename.startswith("<frozen importlib"):
            path = os.path.abspath(os.fsdecode(name))
            if path.startswith(self.folder + "/"):
                self._hear(path)

    def _ran(self, program: Any, words: Any, folder: Any, *_: object) -> None:
        for word in " ".join(map(os.fsdecode, words)).split():
            path = os.path.join(os.fsdecode(folder or "."), word)
            if os.path.isfile(path):
                self._hear(path)
        self._hear(shutil.which(program))

    def news(self, is_loading: bool) -> str:
        """A line for each file that is new. One that has changed since this process began was
        written by the model, or by a program that it ran, unless it is a module. What the
        setup writes and then reads is an input all the same: default settings, or a download."""
        heard, self.heard, lines = self.heard, {}, ""
        read_last, self.read_last = self.read_last, set()
        for path, is_written in heard.items():
            if not (os.path.isfile(path) or os.path.isdir(path)) or path == self.folder:
                continue
            is_recent = self.began <= os.path.getctime(path) <= time.time() + 1
            role = READ if is_loading else READ_LATER
            is_input = is_loading and path in read_last and os.path.isfile(path)
            if not is_input and (is_written or (is_recent and not path.endswith(".py"))):
                role = WRITTEN
            elif (folder := os.path.dirname(path)) != self.folder and "-packages" not in path:
                self.counts[folder] += 1
                if self.counts[folder] > MOST_IN_A_FOLDER:
                    self.told[path], path = role, folder
            if self.told.get(path) != role and self.counts[role] < MOST_FILES[role]:
                self.counts[role] += 1
                self.told[path] = role
                lines += f"{role}{path}\n"
        return lines
