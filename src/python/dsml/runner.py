"""The modules of the program that runs a model file, whose rules this package shares."""

import functools
import importlib
import sys
from typing import Any

from dsml import programs


@functools.cache
def runner(module: str) -> Any:
    if (folder := str(programs.prefix() / "lib" / "dsml" / "runner")) not in sys.path:
        sys.path.append(folder)
    return importlib.import_module(f"dsml_runner.{module}")
