"""Serves a Python model to the dsml process that started this one. Needs Python 3.8 and NumPy."""

import faulthandler
import gc
import io
import os
import signal
import sys
import time

OLDEST_PYTHON = (3, 8)
HOLD_SECONDS = 2  # longer than held_back_seconds in guard.c, after which dsml drops a result
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)


def hold_still(number: int, frame: object) -> None:
    """SLURM sends a stop signal to every process, so a program that the model is running may have
    died of it. Whatever comes of that is held back until dsml has stopped."""
    time.sleep(HOLD_SECONDS)


def restore_signals() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)


def main() -> None:
    if sys.version_info[:2] < OLDEST_PYTHON:
        sys.exit(f"dsml: {sys.executable} is older than Python 3.8; set system.interpreter")
    for number in STOP_SIGNALS:
        signal.signal(number, hold_still)
    os.register_at_fork(after_in_child=restore_signals)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    faulthandler.enable()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")

    # Nothing is written into the installation.
    usual, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, os.path.dirname(__file__))
    # Searching NumPy for garbage, now and at exit, would take a sixth of a short run's time.
    gc.disable()
    from dsml_runner.channel import Channel

    channel = Channel()
    try:
        from dsml_runner.server import serve
    except ImportError as error:
        channel.send_error(
            f"{sys.executable} cannot import NumPy ({error}). Install it, activate your virtual "
            "environment, or set system.interpreter"
        )
        return
    gc.freeze()
    gc.enable()
    sys.dont_write_bytecode = usual
    serve(channel)


if __name__ == "__main__":
    main()
