"""Where the compiled parts are, and the commands that pip installs for them."""

import functools
import os
import shutil
import sys
from pathlib import Path

LIBRARY = Path("lib", "libdsml.so.1")


@functools.cache
def prefix() -> Path:
    """In the wheel; in a build that DSML_BUILD names; around this package where CMake installed it;
    in the checkout's build; or with the dsml-train on the PATH."""
    here = Path(__file__).resolve().parent
    on_path = Path(shutil.which("dsml-train") or here).resolve().parents[1]
    above = here.parent.parent.parent
    places = [here / "prefix", Path(os.environ.get("DSML_BUILD", here))]
    for place in [*places, above.parent, above / "build", on_path]:
        if (place / LIBRARY).exists():
            return place.resolve()
    raise ImportError(f"{here} has no libdsml beside it; build dsml, or install it with pip")


def environment() -> dict[str, str]:
    """Python models get this interpreter, unless their job names another."""
    return os.environ | {"VIRTUAL_ENV": sys.prefix}


def _become(program: str) -> None:
    path = prefix() / "bin" / program
    # Another environment that is active stays the models' own.
    variables = (
        os.environ
        if "VIRTUAL_ENV" in os.environ or sys.prefix == sys.base_prefix
        else environment()
    )
    os.execve(path, [program, *sys.argv[1:]], variables)


def run_dsml() -> None:
    _become("dsml")


def run_dsml_train() -> None:
    _become("dsml-train")
