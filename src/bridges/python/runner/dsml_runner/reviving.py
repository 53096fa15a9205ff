"""The functions that a stored state calls as it is unpickled, and the notes that they need to have
been taken. Their names and arguments are part of the format. reducers.py writes the calls."""

from __future__ import annotations

import collections
import contextlib
import functools
import importlib
import pickle
import sys
import types
from typing import Any, Callable

# Notes in an object's own attributes.
COMPILED, EPISODE, IN_CALL = "_dsml_compiled", "_dsml_episode", "_dsml_in_call"


def set_attributes(item: object, values: dict[str, Any]) -> None:
    for name, value in values.items():
        setattr(item, name, value)


def fill(item: object, values: dict[str, Any]) -> None:
    """Past the object's own __setstate__. Names are interned, as pickle's own are, since the class
    hands them on to later objects."""
    vars(item).update({sys.intern(name): value for name, value in values.items()})


def new_cell() -> Any:
    return types.CellType()


@functools.lru_cache
def codes_of(module: types.ModuleType) -> dict[str, types.CodeType]:
    """The functions in a module's file, under names that outlast an edit elsewhere in it."""
    file = str(module.__file__)
    with open(file, "rb") as source:
        waiting = [("", compile(source.read(), file, "exec", dont_inherit=True))]
    found = {}
    counts: dict[str, int] = collections.defaultdict(int)
    for place, outer in waiting:
        for code in (each for each in outer.co_consts if isinstance(each, types.CodeType)):
            name = f"{place}{code.co_name}({', '.join(code.co_freevars)})"
            counts[name] += 1
            found[f"{name} number {counts[name]}"] = code
            waiting.append((f"{place}{code.co_name}.", code))
    return found


def local_function(module_name: str, name: str, closure: Any) -> Any:
    """Its code comes from the file as it is now, like that of any other function."""
    module = importlib.import_module(module_name)
    if name not in codes_of(module):
        raise pickle.UnpicklingError(f"the state holds {name}, which {module.__file__} has lost")
    return types.FunctionType(codes_of(module)[name], vars(module), closure=closure)


def compiled(target: Any, options: dict[str, Any]) -> Any:
    torch = importlib.import_module("torch")
    take_notes()
    return torch.compile(target, **options)


def generator(device: str, state: bytes) -> Any:
    torch = importlib.import_module("torch")
    made = torch.Generator(device)
    made.set_state(torch.frombuffer(bytearray(state), dtype=torch.uint8))
    return made


def noting_options(compile: Callable[..., Any]) -> Callable[..., Any]:
    def call(model: Any = None, **options: Any) -> Any:
        made = compile(model, **options)
        if model is not None and made is not model:
            vars(made)[COMPILED] = made, model, options
        return made

    return call


def is_box2d(env: object) -> bool:
    return any(".envs.box2d." in owner.__module__ for owner in type(env).__mro__)


def plain_attributes(env: object) -> dict[str, bytes]:
    """Pickles of all but Box2D's own objects."""
    found = {}
    for name, value in vars(env).items():
        with contextlib.suppress(TypeError, AttributeError, pickle.PicklingError):
            found[name] = pickle.dumps(value) if name != EPISODE else b""
    return {name: value for name, value in found.items() if value}


def noting_calls(method: Callable[..., Any]) -> Callable[..., Any]:
    """A Box2D world cannot be copied, so a copy plays the episode so far again. To let that repeat,
    each episode gets a new world: an emptied one still orders its contacts by its past."""

    def call(env: Any, *arguments: Any, **named: Any) -> Any:
        if IN_CALL in vars(env):  # as when reset takes a step
            return method(env, *arguments, **named)
        if method.__name__ == "reset":
            env._destroy()
            if not env.world.bodyCount:
                env.world = type(env.world)(gravity=tuple(env.world.gravity))
            vars(env)[EPISODE] = plain_attributes(env), []
        if EPISODE in vars(env):
            vars(env)[EPISODE][1].append(pickle.dumps((method.__name__, arguments, named)))
        vars(env)[IN_CALL] = True
        try:
            return method(env, *arguments, **named)
        finally:
            del vars(env)[IN_CALL]

    return call


def noting_episodes(init: Callable[..., None]) -> Callable[..., None]:
    def call(env: Any, /, *arguments: Any, **named: Any) -> None:
        init(env, *arguments, **named)
        if is_box2d(env):
            wrap_once(type(env), "reset", noting_calls)
            wrap_once(type(env), "step", noting_calls)

    return call


def motion_of(env: Any) -> str:
    moving = (body for body in env.world.bodies if body.mass)
    return str([(*body.position, *body.linearVelocity, body.angle) for body in moving])


def replayed(make: Callable[[], Any], episode: Any, motion: str, path: str) -> Any:
    take_notes()
    env, (attributes, calls) = make(), episode
    fill(env, {name: pickle.loads(value) for name, value in attributes.items()})
    for name, arguments, named in map(pickle.loads, calls):
        getattr(env, name)(*arguments, **named)
    if motion_of(env) != motion:
        raise pickle.UnpicklingError(
            f"{path} does not survive a save: its world was changed other than by reset and step"
        )
    return env


def wrap_once(owner: Any, name: str, wrap: Callable[[Any], Any]) -> None:
    function = getattr(owner, name, None)
    if function and getattr(function, "wrapped_by", None) is not wrap:
        wrapper: Any = functools.wraps(function)(wrap(function))
        wrapper.wrapped_by = wrap
        setattr(owner, name, wrapper)


def take_notes() -> int:
    """Has the libraries that are imported note what their objects do not tell. Returns how many of
    them are."""
    torch, ezpickle = sys.modules.get("torch"), sys.modules.get("gymnasium.utils.ezpickle")
    wrap_once(torch, "compile", noting_options)
    if ezpickle:
        wrap_once(ezpickle.EzPickle, "__init__", noting_episodes)
    return bool(torch) + bool(ezpickle)
