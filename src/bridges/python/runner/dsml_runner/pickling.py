"""Any object as named arrays: its own arrays and tensors by their paths, and a pickle of the rest.
Of dsml's code the pickle calls only reviving.py."""

from __future__ import annotations

import collections
import functools
import importlib
import io
import itertools
import operator
import pickle
import sys
import types
from typing import Any, Iterator

import numpy as np

from .channel import ModelError
from .reducers import compiled_from, complete_tensor, is_a, reduce_other
from .state import MOST_AXES
from .state_file import as_bytes, storable

PICKLE, BUFFERS = "lineage/pickle", "lineage/buffers"
# Past these, arrays stay inside the pickle, since HDF5 is slow with many datasets.
MOST_NAMES, MOST_VISITS = 4096, 100_000
MOST_LAYERS = 512
PLAIN = (int, float, str, bytes, type(None), np.generic)
CODE = (type, types.ModuleType, types.FunctionType, types.MethodType)
SEQUENCES = (list, tuple, collections.deque)
UNSAID = ("_modules", "_parameters", "_buffers")  # PyTorch leaves these out of a name too


def is_tensor(item: object) -> bool:
    return is_a(item, "torch", "Tensor")


def parts_of(item: Any) -> Iterator[tuple[Any, Any]]:
    """Each with its attribute's name, its key or its index."""
    if isinstance(item, dict):
        for index, (key, value) in enumerate(item.items()):
            yield key if isinstance(key, (str, int)) else index, value
    elif isinstance(item, SEQUENCES):
        yield from enumerate(item)
    elif source := compiled_from(item):
        yield "_orig_mod", source[0]  # PyTorch's name for it
    elif not isinstance(item, CODE) and not is_a(item, "torch.utils.hooks", "RemovableHandle"):
        yield from getattr(item, "__dict__", {}).items()


def path_to(owner: object, path: str, key: Any) -> str:
    """As the user would write it, but for a layer in a Sequential, as in self.net.0.weight."""
    if key in UNSAID or key == "_orig_mod":
        return f"{path}." if key in UNSAID else path
    if path.endswith("."):
        return f"{path}{key}"
    return f"{path}[{key!r}]" if isinstance(owner, (dict, *SEQUENCES)) else f"{path}.{key}"


def walk(root: object, constants: dict[int, Any], name: str = "self") -> Iterator[tuple[str, Any]]:
    """Every part under its shortest path."""
    waiting, seen = collections.deque([(name, root)]), {id(root), *constants}
    visits = itertools.count()
    while waiting:
        path, item = waiting.popleft()
        for key, part in parts_of(item):
            if next(visits) > MOST_VISITS:
                return
            if isinstance(part, PLAIN):
                yield path_to(item, path, key), part
            elif id(part) not in seen:
                seen.add(id(part))
                waiting.append((path_to(item, path, key), part))
                yield waiting[-1]


def identity(array: Any) -> tuple[int, ...]:
    """A parameter pickles another tensor over the same memory. Empty for a tensor that has no one
    block of it, such as a sparse one."""
    try:
        return (array.data_ptr(), array.numel()) if is_tensor(array) else (id(array),)
    except (RuntimeError, ValueError):
        return ()


def is_record(item: object) -> bool:
    """Such as a replay buffer. Its arrays get no names, and so are never averaged."""
    return isinstance(item, collections.deque) or (
        isinstance(item, list) and len(item) > MOST_LAYERS
    )


def name_arrays(root: object, constants: dict[int, Any]) -> dict[tuple[int, ...], str]:
    """By the shortest path, as in net/0/weight. No name is a group of another."""
    names: dict[tuple[int, ...], str] = {}
    taken, seen, visits = {"lineage", "files"}, {id(root), *constants}, 0
    waiting = collections.deque([("", root)])
    while waiting:
        group, item = waiting.popleft()
        for key, part in parts_of(item):
            if (visits := visits + 1) > MOST_VISITS or len(names) >= MOST_NAMES:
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
            if isinstance(part, np.ndarray) or is_tensor(part):
                names.setdefault(identity(part), name)
                if is_tensor(part) and part.is_leaf and part.grad is not None:
                    names.setdefault(identity(part.grad), f"{name}.grad")
            elif not is_record(part):
                waiting.append((f"{name}/", part))
    return names


class Call:
    """Unpickles as the result of a call."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self.reduced = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self.reduced


def constants_of(modules: dict[str, types.ModuleType]) -> dict[int, Any]:
    """Global functions, data sets and read-only arrays, which a state only refers to."""
    found = {}
    for module_name, module in modules.items():
        for name, value in vars(module).items():
            source = Call(importlib.import_module, module_name), name
            if is_a(value, "torch.utils.data", "DataLoader"):
                found[id(value.dataset)] = getattr, (Call(getattr, *source), "dataset")
            elif (
                (isinstance(value, types.FunctionType) and value.__qualname__ != name)
                or is_a(value, "torch.utils.data", "Dataset")
                or (type(value) is np.ndarray and not value.flags.writeable)
            ):
                found[id(value)] = getattr, source
    return found


def stays_inside(named: dict[int, tuple[Any, str]], order: list[str], buffer: Any) -> bool:
    if id(buffer) in named:
        order.append(named[id(buffer)][1])
    return id(buffer) not in named


class Pickler(pickle.Pickler):
    def __init__(self, root: object, constants: dict[int, Any]) -> None:
        self.stream, self.root, self.constants = io.BytesIO(), root, constants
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
        if not is_tensor(item):
            return reduce_other(item, self._path_of)
        is_exact = type(item) is sys.modules["torch"].Tensor
        is_named = is_exact and bool(identity(item)) and identity(item) in self.names
        return complete_tensor(item, self._reduce_tensor(item) if is_named else NotImplemented)

    def _path_of(self, item: object) -> str:
        paths = (path for path, part in walk(self.root, self.constants) if part is item)
        return next(paths, type(item).__name__)


def culprit_of(item: Any, path: str, constants: dict[int, Any], seen: set[int]) -> tuple[str, Any]:
    """The deepest part that cannot be pickled, and its path."""
    seen.add(id(item))
    for key, part in parts_of(item):
        if isinstance(part, PLAIN) or id(part) in seen:
            continue
        try:
            Pickler(part, constants).dump(part)
        except Exception:
            return culprit_of(part, path_to(item, path, key), constants, seen)
    return path, item


def freeze(root: object, constants: dict[int, Any]) -> dict[str, Any]:
    """The arrays are views of the object's own."""
    pickler = Pickler(root, constants)
    try:
        pickler.dump(root)
    except Exception as error:
        path, part = culprit_of(root, "self", constants, set())
        remedy = "Make it a global or a local, or give the class save(folder) and load(folder)"
        if isinstance(part, types.GeneratorType):
            remedy = "Keep its place in plain attributes, or keep iter(loader) of a DataLoader"
        raise ModelError(
            f"{path} cannot be pickled: it is a {type(part).__name__} ({error}). {remedy}"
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
