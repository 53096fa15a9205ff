"""A run's answer as a live object. Nothing else in the package imports a model or unpickles."""

import contextlib
import functools
import importlib.util
import inspect
import io
import operator
import pickle
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dsml.runner import runner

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


@contextlib.contextmanager
def _beside(file: Path) -> Iterator[None]:
    sys.path.insert(0, str(file.parent))
    try:
        yield
    finally:
        sys.path.remove(str(file.parent))


def _present(device: Any) -> Any:
    """The CPU in place of a GPU that this machine lacks."""
    torch = importlib.import_module("torch")
    asked = torch.device(device)
    if asked.type == "cuda":
        return asked if (asked.index or 0) < torch.cuda.device_count() else torch.device("cpu")
    return asked


def _call_method(name: str, /, *arguments: Any, **named: Any) -> Any:
    if name == "to" and len(arguments) == 1 and str(arguments[0]).startswith("cuda"):
        arguments = (_present(arguments[0]),)
    return operator.methodcaller(name, *arguments, **named)


def _load_storage(saved: bytes) -> Any:
    def place(storage: Any, device: str) -> Any:
        return storage if _present(device).type == "cpu" else None  # None: where it was

    return importlib.import_module("torch").load(io.BytesIO(saved), place, weights_only=False)


class _Unpickler(pickle.Unpickler):
    """Stands in for the three calls by which a pickle names a device."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("dsml_runner."):
            runner(module.removeprefix("dsml_runner."))
        found = super().find_class(module, name)
        stand_ins = {
            ("operator", "methodcaller"): _call_method,
            ("torch.storage", "_load_from_bytes"): _load_storage,
            ("torch", "device"): lambda *parts: _present(found(*parts)),
        }
        return stand_ins.get((module, name), found)


def network(file: Path, system: dict[str, Any], job_folder: Path, weights: Any) -> Any:
    """The module that the file's init returns, with these weights; or None."""

    def call(function: Any, rng: Any = None, *subject: Any) -> Any:
        named = {}
        for name, argument in [*inspect.signature(function).parameters.items()][len(subject) :]:
            is_path = argument.annotation in (Path, "Path", "pathlib.Path")
            if name in system or name == "rng":
                named[name] = job_folder / system[name] if is_path else system.get(name, rng)
        return function(*subject, **named)

    models, modules = runner("model"), runner("weights")
    name = f"dsml_model_{file.stem}"
    with _beside(file):
        _import(name, file.resolve())
        senses = (*models.SENSES, models.RESIDUALS)
        owner = models.find_owner(sys.modules[name], senses)
        owner = call(owner) if inspect.isclass(owner) else owner
        loss = getattr(owner, models.functions_of(owner, senses)[0])
        with modules.generators_kept():
            made = modules.call_seeded(call, owner.init, np.random.default_rng(0))
            if not modules.is_module(made):
                return None
            return modules.answer(lambda module, rng: call(loss, rng, module), made, weights)


def instance(file: Path, state: dict[str, Any]) -> Any:
    names = state["lineage/buffers"].tobytes().decode().split("\0")
    with _beside(file):
        _import(state["lineage/module"].tobytes().decode(), file.resolve())
        made = _Unpickler(
            io.BytesIO(state["lineage/pickle"]), buffers=[state[n] for n in names if n]
        ).load()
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
