"""Ctrl-C, TERM and HUP, held back until a run can stop without losing finished work."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

DEFAULTS: dict[int, Any] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
    signal.SIGHUP: signal.SIG_DFL,
}
# For work under way after TERM or HUP: well within the 30 s after which SLURM sends KILL.
GRACE_SECONDS = 10


class Signals:
    """Within `with`, each of them raises KeyboardInterrupt, but only from `check` and `call`.
    On leaving it, TERM or HUP ends the process as it would have. Signals that the program handles
    or ignores itself are left alone, as are all outside the main thread."""

    def __init__(self, is_wanted: bool = True) -> None:
        self._is_wanted = is_wanted and threading.current_thread() is threading.main_thread()
        self._is_in_call = False
        self._interrupts, self._fatal, self._deadline = 0, 0, math.inf

    def __enter__(self) -> "Signals":
        for number, default in DEFAULTS.items():
            if self._is_wanted and signal.getsignal(number) is default:
                signal.signal(number, self)
        return self

    def __exit__(self, *fault: object) -> None:
        _restore(lambda handler: handler is self)
        if self._fatal:
            signal.raise_signal(self._fatal)
            raise SystemExit(128 + self._fatal)  # a container's first process ignores the signal

    def __call__(self, number: int, frame: object) -> None:
        if number == signal.SIGINT:
            self._interrupts += 1
        elif not self._fatal:
            self._fatal, self._deadline = number, time.monotonic() + GRACE_SECONDS
        if self._is_in_call:
            self._is_in_call = False
            raise KeyboardInterrupt

    @property
    def has_come(self) -> bool:
        return bool(self._interrupts or self._fatal)

    @property
    def may_wait(self) -> bool:
        """For work that is under way: until a second Ctrl-C, or the end of the grace."""
        return self._interrupts < 2 and time.monotonic() < self._deadline

    def check(self) -> None:
        if self._interrupts or self._fatal:
            raise KeyboardInterrupt

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """A signal interrupts the function. If that catches the interruption and returns anyway,
        its work was cut short, so the value is dropped."""
        self._is_in_call = True
        try:
            self.check()
            value = function(*arguments)
            if not self._is_in_call:
                raise KeyboardInterrupt
            return value
        finally:
            self._is_in_call = False


def _restore(is_meant: Callable[[object], bool]) -> None:
    for number, default in DEFAULTS.items():
        if is_meant(signal.getsignal(number)):
            signal.signal(number, default)


# The workers that a pool forks during a run would otherwise be deaf to these signals for good.
os.register_at_fork(after_in_child=lambda: _restore(lambda handler: isinstance(handler, Signals)))
