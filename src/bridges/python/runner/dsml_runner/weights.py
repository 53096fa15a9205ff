"""A torch.nn.Module as a point: its trainable parameters, end to end."""

from __future__ import annotations

import contextlib
import random
import sys
from typing import Any, Callable, Iterator

import numpy as np

from .channel import ModelError
from .seeding import global_states, seed_globals

FIELD = "weights"


def is_module(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def _trained(module: Any) -> list[Any]:
    """A module that is frozen whole is so because no gradient is wanted."""
    every = list(module.parameters())
    return [each for each in every if each.requires_grad] or every


def vector_of(module: Any) -> Any:
    torch, trained = sys.modules["torch"], _trained(module)
    if not trained:
        raise ModelError("the module has no parameters")
    for name, each in module.named_parameters():
        if torch.nn.parameter.is_lazy(each):
            raise ModelError(f"the module's {name} is lazy; call the module once first")
    if not all(each.is_floating_point() for each in trained):
        raise ModelError("the module's trainable parameters must all be real numbers")
    kind = torch.float64 if any(each.dtype == torch.float64 for each in trained) else torch.float32
    return torch.cat([each.detach().to("cpu", kind).reshape(-1) for each in trained]).numpy()


def load(module: Any, vector: Any) -> Any:
    torch, trained = sys.modules["torch"], _trained(module)
    parts = torch.from_numpy(vector).split([each.numel() for each in trained])
    for each, part in zip(trained, parts):
        each.data.copy_(part.view(each.shape))
    return module


def call_seeded(function: Callable[[Any, Any], Any], subject: Any, rng: Any) -> Any:
    """The global generators, which minibatches and dropout use, follow `rng`. That is drawn from
    only if they are, so that a loss without noise is known for one."""
    seed_globals(rng.bit_generator.state["state"]["state"] % 2**64)
    before = global_states()
    result = function(subject, rng)
    if global_states() != before:
        rng.random()
    return result


@contextlib.contextmanager
def generators_kept() -> Iterator[None]:
    """In a user's own process, whose streams should go on as if none had been seeded."""
    torch, plain, legacy = sys.modules.get("torch"), random.getstate(), np.random.get_state()
    gpus = range(torch.cuda.device_count() if torch and torch.cuda.is_initialized() else 0)
    try:
        with torch.random.fork_rng(gpus) if torch else contextlib.nullcontext():
            yield
    finally:
        random.setstate(plain)
        np.random.set_state(legacy)


def score(function: Callable[[Any, Any], Any], module: Any, vector: Any, rng: Any) -> Any:
    with sys.modules["torch"].no_grad():
        return call_seeded(function, load(module, vector), rng)


def adapt(functions: dict[str, Callable[[Any, Any], Any]]) -> None:
    """For a model whose init returns a module. Its state becomes the one field of weights."""
    if others := sorted(functions.keys() - {"init", "score", "report"}):
        raise ModelError(f"a model whose init returns a module has no {others[0]}")
    init = functions["init"]
    # What is frozen is in no state, and must be the same on every rank and at every start.
    module = call_seeded(init, None, np.random.default_rng(0))

    def taking_state(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        return lambda state, rng: score(function, module, state[FIELD], rng)

    functions.update({role: taking_state(function) for role, function in functions.items()})
    functions["init"] = lambda _, rng: {FIELD: vector_of(call_seeded(init, None, rng))}
