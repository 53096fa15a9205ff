"""A run's answer as a live object. Nothing else in the package imports a model or unpickles."""

import functools
import importlib.util
import inspect
import pickle
import sys
import tempfile
from pathlib import Path
from typing import Any

FILES, FOLDERS = "files/", "lineage/folders/"


def policy(system: dict[str, Any], job_folder: Path, state: dict[str, Any]) -> Any:
    from dsml.policy import Policy

    if ":" in system["gymnasium"] and str(job_folder) not in sys.path:
        sys.path.append(str(job_folder))
    keys = inspect.signature(Policy).parameters
    made = Policy(**{key: value for key, value in system.items() if key in keys})
    made.adopt(state["x"], state.get("totals"))
    return made


def write_files(state: dict[str, Any], folder: Path) -> None:
    for name, contents in state.items():
        if ".." in name.split("/"):
            raise ValueError(f"the state has a path that leaves its folder: {name}")
        if name.startswith(FOLDERS):
            (folder / name.removeprefix(FOLDERS)).mkdir(parents=True, exist_ok=True)
        elif name.startswith(FILES):
            path = folder / name.removeprefix(FILES)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents)


def _import(name: str, file: Path) -> None:
    """Under the name that the pickle knows it by, unless that is the file already."""
    if Path(getattr(sys.modules.get(name), "__file__", None) or "").resolve() == file:
        return
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def instance(file: Path, state: dict[str, Any]) -> Any:
    names = state["lineage/buffers"].tobytes().decode().split("\0")
    sys.path.insert(0, str(file.parent))
    try:
        _import(state["lineage/module"].tobytes().decode(), file.resolve())
        made = pickle.loads(state["lineage/pickle"], buffers=[state[n] for n in names if n])
    finally:
        sys.path.remove(str(file.parent))
    if not isinstance(made, functools.partial):
        return made
    # The class saves itself, and what was pickled is how to make one.
    with tempfile.TemporaryDirectory() as folder:
        write_files(state, Path(folder))
        owner: Any = made.func
        if not inspect.isfunction(inspect.getattr_static(owner, "load")):
            return owner.load(Path(folder))
        made = made()
        made.load(Path(folder))
    return made
