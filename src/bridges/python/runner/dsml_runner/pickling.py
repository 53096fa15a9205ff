"""Any object as named arrays: its own arrays and tensors by their paths, and a pickle of the rest.
The pickle calls nothing of dsml's, so the Python package opens it without the runner."""

from __future__ import annotations

import collections
import functools
import importlib
import io
import operator
import pickle
import sys
import types
from typing import Any, Iterator

import numpy as np

from .channel import ModelError
from .state import MOST_AXES
from .state_file import as_bytes, storable

PICKLE, BUFFERS = "lineage/pickle", "lineage/buffers"
# Past these, arrays stay inside the pickle, since HDF5 is slow with many datasets.
MOST_NAMES, MOST_VISITS = 4096, 100_000
PLAIN = (int, float, str, bytes, type(None), np.generic)
CODE = (type, types.ModuleType, types.FunctionType, types.MethodType)
UNSAID = ("_modules", "_parameters", "_buffers")  # PyTorch leaves these out of a name too


def is_tensor(item: object) -> bool:
    return isinstance(item, getattr(sys.modules.get("torch"), "Tensor", ()))


def parts_of(item: Any) -> Iterator[tuple[Any, Any]]:
    """Each with its attribute's name, its key or its index."""
    if isinstance(item, dict):
        for index, (key, value) in enumerate(item.items()):
            yield key if isinstance(key, (str, int)) else index, value
    elif isinstance(item, (list, tuple, collections.deque)):
        yield from enumerate(item)
    elif not isinstance(item, CODE):
        yield from getattr(item, "__dict__", {}).items()


def identity(array: Any) -> tuple[int, ...]:
    """A parameter pickles another tensor over the same memory."""
    return (array.data_ptr(), array.numel()) if is_tensor(array) else (id(array),)


def name_arrays(root: object, constants: dict[int, Any]) -> dict[tuple[int, ...], str]:
    """By the shortest path, as in net/0/weight. No name is a group of another."""
    names: dict[tuple[int, ...], str] = {}
    taken, seen, visits = {"lineage", "files"}, {id(root), *constants}, 0
    waiting = collections.deque([("", root)])
    while waiting:
        group, item = waiting.popleft()
        for key, part in parts_of(item):
            if (visits := visits + 1) > MOST_VISITS or len(names) == MOST_NAMES:
                return names
            if isinstance(part, PLAIN) or id(part) in seen:
                continue
            seen.add(id(part))
            if key in UNSAID and isinstance(part, dict):
                waiting.append((group, part))
                continue
            word = repr(str(key))[1:-1].replace("/", "%2F")
            name = group + (word if word.strip(".") else f"_{word}")
            while name in taken:
                name += "_"
            taken.add(name)
            if isinstance(part, np.ndarray) or (is_tensor(part) and not part.is_sparse):
                names.setdefault(identity(part), name)
            else:
                waiting.append((f"{name}/", part))
    return names


class Call:
    """Unpickles as the result of a call."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self.reduced = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self.reduced


def constants_of(modules: dict[str, types.ModuleType]) -> dict[int, Any]:
    """Global data sets and read-only arrays, which a state refers to and does not hold."""
    dataset = getattr(sys.modules.get("torch.utils.data"), "Dataset", ())
    return {
        id(value): (getattr, (Call(importlib.import_module, module_name), name))
        for module_name, module in modules.items()
        for name, value in vars(module).items()
        if isinstance(value, dataset) or (type(value) is np.ndarray and not value.flags.writeable)
    }


def stays_inside(named: dict[int, tuple[Any, str]], order: list[str], buffer: Any) -> bool:
    if id(buffer) in named:
        order.append(named[id(buffer)][1])
    return id(buffer) not in named


class Pickler(pickle.Pickler):
    def __init__(self, root: object, constants: dict[int, Any]) -> None:
        self.stream, self.constants = io.BytesIO(), constants
        self.names = name_arrays(root, constants)
        self.named = set(self.names)
        self.arrays: dict[str, Any] = {}
        self.buffers: dict[int, tuple[Any, str]] = {}
        self.order: list[str] = []
        # Not a method, which would tie the arrays into a cycle.
        callback = functools.partial(stays_inside, self.buffers, self.order)
        super().__init__(self.stream, protocol=5, buffer_callback=callback)

    def _view(self, owner: Any, array: Any) -> Call:
        name = self.names.pop(identity(owner))
        self.arrays[name] = storable(array)
        buffer = pickle.PickleBuffer(self.arrays[name])
        self.buffers[id(buffer)] = buffer, name
        return Call(np.ndarray, array.shape, array.dtype.str, buffer)

    def _reduce_array(self, array: Any) -> Any:
        base = array.base
        if type(base) is np.ndarray and identity(base) in self.named and base.flags.c_contiguous:
            offset = array.ctypes.data - base.ctypes.data
            return np.ndarray, (array.shape, array.dtype, base, offset, array.strides)
        if array.dtype.kind not in "fiubc" or array.ndim >= MOST_AXES or not array.size:
            return NotImplemented
        copy = np.asfortranarray if np.isfortran(array) else np.array
        return copy, (self._view(array, np.require(array, requirements="C")),)

    def _reduce_tensor(self, tensor: Any) -> Any:
        torch = sys.modules["torch"]
        is_plain = tensor.is_leaf and not tensor.is_quantized and not vars(tensor)
        if not (is_plain and tensor.is_contiguous() and tensor.numel() and tensor.ndim < MOST_AXES):
            return NotImplemented
        here = tensor.detach().cpu()
        is_short = tensor.dtype == torch.bfloat16  # which NumPy lacks
        values = (here.view(torch.int16) if is_short else here).numpy()
        made = Call(torch.tensor, self._view(tensor, values))
        if is_short:
            made = Call(operator.methodcaller("view", tensor.dtype), made)
        made = Call(operator.methodcaller("to", str(tensor.device)), made)
        return operator.methodcaller("requires_grad_", tensor.requires_grad), (made,)

    def reducer_override(self, item: Any) -> Any:
        if id(item) in self.constants:
            return self.constants[id(item)]
        if type(item) is np.ndarray and identity(item) in self.names:
            return self._reduce_array(item)
        is_exact = type(item) is getattr(sys.modules.get("torch"), "Tensor", None)
        if is_exact and not item.is_sparse and identity(item) in self.names:
            return self._reduce_tensor(item)
        return NotImplemented


def culprit_of(item: Any, path: str, constants: dict[int, Any], seen: set[int]) -> tuple[str, Any]:
    """The deepest part that cannot be pickled, and its path."""
    seen.add(id(item))
    for key, part in parts_of(item):
        if isinstance(part, PLAIN) or id(part) in seen:
            continue
        try:
            Pickler(part, constants).dump(part)
        except Exception:
            is_item = isinstance(item, (dict, list, tuple, collections.deque))
            return culprit_of(
                part, path + (f"[{key!r}]" if is_item else f".{key}"), constants, seen
            )
    return path, item


def freeze(root: object, constants: dict[int, Any]) -> dict[str, Any]:
    """The arrays are views of the object's own."""
    pickler = Pickler(root, constants)
    try:
        pickler.dump(root)
    except Exception as error:
        path, part = culprit_of(root, "self", constants, set())
        raise ModelError(
            f"{path} cannot be pickled: it is a {type(part).__name__} ({error}). Make it a global "
            "or a local, or give the class save(folder) and load(folder)"
        ) from None
    return {
        **pickler.arrays,
        PICKLE: as_bytes(pickler.stream.getvalue()),
        BUFFERS: as_bytes("\0".join(pickler.order).encode()),
    }


def whole(item: object) -> dict[str, Any]:
    """The same with nothing kept apart."""
    return {PICKLE: as_bytes(pickle.dumps(item, protocol=5)), BUFFERS: as_bytes(b"")}


def thaw(arrays: dict[str, Any]) -> Any:
    """The object shares no memory with them."""
    names = arrays[BUFFERS].tobytes().decode().split("\0")
    return pickle.loads(arrays[PICKLE], buffers=[arrays[name] for name in names if name])
