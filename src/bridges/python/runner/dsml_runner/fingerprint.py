"""What this interpreter and the modules that the model has imported are, for ranks to compare."""

from __future__ import annotations

import os
import platform
import sys
import sysconfig
from typing import Iterator


def entries() -> Iterator[str]:
    """Pairs of a subject and its version, or of a file's path and an empty text."""
    yield from ("Python", f"{platform.python_implementation()} {platform.python_version()}")
    ours = (sysconfig.get_path("stdlib"), os.path.dirname(os.path.dirname(__file__)))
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
        elif not file.startswith(ours) and not name.startswith("numpy."):
            yield from (os.path.abspath(file), "")
