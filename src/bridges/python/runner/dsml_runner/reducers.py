"""How to pickle what pickle refuses, or what its library pickles only in part. Each function gives
the value of a __reduce__, or NotImplemented."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
import types
from typing import Any, Callable

from . import reviving
from .loaders import MODULE as LOADERS
from .reviving import COMPILED, EPISODE, fill, set_attributes

TENSOR_HOOKS = ("_backward_hooks", "_post_accumulate_grad_hooks")
FUNCTION_PARTS = ("__name__", "__qualname__", "__defaults__", "__kwdefaults__", "__dict__")


def is_a(item: object, module: str, name: str) -> bool:
    """Without importing the module."""
    return isinstance(item, getattr(sys.modules.get(module), name, ()))


def compiled_from(item: object) -> Any:
    """The model and the options that torch.compile made this very object of, or None."""
    made, *source = getattr(item, "__dict__", {}).get(COMPILED, (None,))
    return source if made is item and source else None


def with_state(reduced: Any, setter: Callable[[Any, Any], None], state: dict[str, Any]) -> Any:
    """A state is set once its object exists, so it may refer back to that."""
    return (*reduced[:2], state, None, None, setter) if state else reduced


def complete_tensor(tensor: Any, reduced: Any) -> Any:
    """PyTorch leaves out the gradient and the hooks."""
    names = ("grad", *TENSOR_HOOKS) if tensor.is_leaf else ()
    state = {name: value for name in names if (value := getattr(tensor, name, None)) is not None}
    if type(tensor) is sys.modules["torch"].nn.Parameter:
        state.update(vars(tensor))
    if state and reduced is NotImplemented:
        reduced = tensor.__reduce_ex__(5)
    return with_state(reduced, set_attributes, state)


def reduce_function(function: Any) -> Any:
    """A lambda or a closure, as hooks and schedules often are."""
    owner = sys.modules.get(function.__module__)
    for name in function.__qualname__.split("."):
        owner = getattr(owner, name, None)
    module = sys.modules.get(function.__globals__.get("__name__"))
    if owner is function or not str(getattr(module, "__file__", "")).endswith(".py"):
        return NotImplemented
    for name, code in reviving.codes_of(module).items():
        if code == function.__code__:
            source = function.__globals__["__name__"], name, function.__closure__
            state = {part: getattr(function, part) for part in FUNCTION_PARTS}
            return with_state((reviving.local_function, source), set_attributes, state)
    return NotImplemented


def reduce_cell(cell: Any) -> Any:
    try:
        state = {"cell_contents": cell.cell_contents}
    except ValueError:  # its variable has no value yet
        state = {}
    return with_state((reviving.new_cell, ()), set_attributes, state)


def reduce_optimizer(optimizer: Any) -> Any:
    """PyTorch keeps three attributes, and so loses hooks and all that a subclass adds."""
    if type(optimizer).__getstate__ is not sys.modules["torch.optim"].Optimizer.__getstate__:
        return NotImplemented
    state = dict(vars(optimizer))
    # A scheduler wraps `step` only to warn of calls in the wrong order.
    if getattr(state.get("step"), "__globals__", {}).get("__name__") == "torch.optim.lr_scheduler":
        del state["step"]
    return (*optimizer.__reduce_ex__(5)[:2], state)


def reduce_loader_iterator(iterator: Any) -> Any:
    """PyTorch refuses, but loaders.py has left only what can be pickled."""
    return with_state((object.__new__, (type(iterator),)), fill, vars(iterator))


def reduce_compiled_in_place(module: Any) -> Any:
    make, arguments, state, *rest = module.__reduce_ex__(5)
    return (make, arguments, {**state, "_compiled_call_impl": module._compiled_call_impl}, *rest)


def reduce_environment(env: Any, path_of: Callable[[object], str]) -> Any:
    """Gymnasium's EzPickle keeps only the arguments that an environment was made with."""
    if not type(env).__getstate__.__qualname__.startswith("EzPickle."):
        return NotImplemented
    if not reviving.is_box2d(env):
        return with_state((object.__new__, (type(env),)), fill, vars(env))
    owner: Any = type(env)
    make = functools.partial(owner, *env._ezpickle_args, **env._ezpickle_kwargs)
    source = make, vars(env).get(EPISODE, ({}, [])), reviving.motion_of(env), path_of(env)
    # Such as the generator of its action space. Lists share their items with the world's bodies.
    now = {name: vars(env)[name] for name in reviving.plain_attributes(env)}
    state = {name: value for name, value in now.items() if not isinstance(value, list)}
    return with_state((reviving.replayed, source), fill, state)


def clear_scratch(data: Any) -> None:
    """Or the bytes of MuJoCo's data would depend on the clock, and on memory that it never set."""
    for timer in data.timer:
        timer.duration = 0
    if hasattr(data, "model") and not sys.modules["mujoco"].mj_isSparse(data.model):
        for name in ("colind", "rownnz", "rowadr", "rowsuper"):
            getattr(data, f"efc_J_{name}")[:] = 0


def intern_names(item: object, own: dict[Any, Any]) -> None:
    """A pickle's bytes show which equal strings are one object. For names that a __setstate__ has
    set, that depends on whether this process has ever made such an object itself."""
    if type(own) is dict and any(
        type(name) is str and sys.intern(name) is not name for name in own
    ):
        values = {sys.intern(name) if type(name) is str else name: own[name] for name in own}
        # A new dict, since the old one shares its keys with the class.
        with contextlib.suppress(AttributeError, TypeError):
            object.__setattr__(item, "__dict__", values)


def reduce_other(item: Any, path_of: Callable[[object], str]) -> Any:
    if isinstance(item, type):
        return NotImplemented
    if isinstance(item, types.ModuleType):
        return importlib.import_module, (item.__name__,)
    if isinstance(item, types.CellType):
        return reduce_cell(item)
    if is_a(item, "mujoco", "MjData"):
        clear_scratch(item)
    if is_a(item, "torch", "Generator"):
        return reviving.generator, (str(item.device), item.get_state().numpy().tobytes())
    own = getattr(item, "__dict__", None)
    if not isinstance(own, dict):
        return NotImplemented
    intern_names(item, own)
    if source := compiled_from(item):
        hooks = {name: value for name, value in own.items() if "_hooks" in name and value}
        return with_state((reviving.compiled, tuple(source)), fill, hooks)
    if isinstance(item, types.FunctionType):
        return reduce_function(item)
    if "_ezpickle_args" in own:
        return reduce_environment(item, path_of)
    if own.get("_compiled_call_impl"):
        return reduce_compiled_in_place(item)
    if is_a(item, LOADERS, "_SingleProcessDataLoaderIter"):
        return reduce_loader_iterator(item)
    if "param_groups" in own and is_a(item, "torch.optim", "Optimizer"):
        return reduce_optimizer(item)
    return NotImplemented
