"""A torch.nn.Module as a point: its trainable parameters, end to end."""

from __future__ import annotations

import contextlib
import copy
import hashlib
import itertools
import random
import sys
from typing import Any, Callable, Iterator, Mapping

import numpy as np

from .channel import ModelError
from .reals import as_array
from .seeding import global_states, seed_globals

FIELD = "weights"
SETTLING_CALLS = 20  # whose mean is as steady as PyTorch's running one, with its momentum of 0.1
CALLS_PER_COMPARISON = 16  # of all the weights, which takes as long as loading them

_calls = itertools.count()

Function = Callable[[Any, Any], Any]  # of the module and rng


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


def _pairs(module: Any, vector: Any) -> Iterator[tuple[Any, Any]]:
    """Each trained parameter, with its values in the vector."""
    trained = _trained(module)
    parts = sys.modules["torch"].from_numpy(vector).split([each.numel() for each in trained])
    return ((each, part.view(each.shape)) for each, part in zip(trained, parts))


def load(module: Any, vector: Any) -> Any:
    for each, values in _pairs(module, vector):
        each.data.copy_(values)
    return module


def _refuse_altered(module: Any, vector: Any) -> None:
    """An embedding's max_norm alters its weights too, but does so wherever they are used."""
    limited = {id(each.weight) for each in module.modules() if getattr(each, "max_norm", None)}
    for each, values in _pairs(module, vector):
        if id(each) not in limited and not each.equal(values.to(each)) and values.isfinite().all():
            name = next(name for name, other in module.named_parameters() if other is each)
            raise ModelError(
                f"the score changes the module's {name}, so the answer would not be what was "
                "scored. Put the change in the module's forward, or in a parametrization"
            )


def call_seeded(function: Function, subject: Any, rng: Any) -> Any:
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


def score(function: Function, module: Any, vector: Any, rng: Any) -> Any:
    with sys.modules["torch"].no_grad():
        result = call_seeded(function, load(module, vector), rng)
        if next(_calls) % CALLS_PER_COMPARISON == 0:
            _refuse_altered(module, vector)
    return result


def copy_of(module: Any) -> Any:
    """PyTorch will not copy what a layer has worked out from its weights, as weight_norm does."""
    held = (each for layer in module.modules() for each in vars(layer).values())
    derived = (each for each in held if getattr(each, "grad_fn", None) is not None)
    return copy.deepcopy(module, {id(each): each.detach() for each in derived})


def untrained_digests(module: Any) -> dict[str, str]:
    """Of each frozen parameter and each buffer."""
    torch, trained, found = sys.modules["torch"], set(map(id, _trained(module))), {}
    for name, each in (*module.named_parameters(), *module.named_buffers()):
        if id(each) not in trained:
            values = each.detach().cpu()
            if values.layout != torch.strided:
                values = values.to_sparse().coalesce().values()
            values = values.int_repr() if values.is_quantized else values
            contents = values.reshape(-1).contiguous().view(torch.uint8).numpy()
            found[name] = hashlib.sha256(contents).hexdigest()[:16]
    return found


def _trial(function: Function, module: Any, vector: Any) -> Any:
    """All the numbers of one score, from a fixed seed."""
    result = score(function, module, vector, np.random.default_rng(0))
    parts = map(as_array, result.values() if isinstance(result, Mapping) else [result])
    return np.concatenate([[0.0], *(each.ravel() for each in parts if each.dtype.kind in "fiub")])


def running_buffers(function: Function, module: Any, vector: Any) -> list[str]:
    """Those that a score changes, such as a batch norm's statistics. No score may depend on them,
    or it would depend on which points were scored before it, and where."""
    if not list(module.buffers()):
        return []
    used = copy_of(module)

    def marks() -> dict[str, Any]:
        """A write of the same values counts, since other weights may give other values."""
        digests = untrained_digests(used)
        return {name: (digests[name], each._version) for name, each in used.named_buffers()}

    before, first, after = marks(), _trial(function, used, vector), marks()
    running = [name for name in after if before.get(name) != after[name]]

    def agrees(other: Any) -> bool:
        return other.shape == first.shape and np.allclose(other, first, 1e-4, 0, equal_nan=True)

    def is_read(names: list[str]) -> bool:
        spoilt = copy_of(module)
        for name, each in spoilt.named_buffers():
            if name in names and each.is_floating_point():
                each.data.fill_(np.nan)
            elif name in names:
                each.data = used.get_buffer(name).clone()
        try:
            other = _trial(function, spoilt, vector)
        except Exception:  # as from a check for NaN
            return True
        if agrees(other) or np.isnan(other).sum() > np.isnan(first).sum():
            return not agrees(other)
        return agrees(_trial(function, copy_of(module), vector))  # or it has noise of its own

    if running and is_read(running):
        name = next((each for each in running if is_read([each])), running[0])
        raise ModelError(
            f"the score both changes the module's buffer {name} and depends on it, so it would "
            "depend on the points before. Score each batch norm in one mode, train or eval, and "
            "keep no other running state, as spectral_norm does"
        )
    return running


def settled(function: Function, module: Any, vector: Any, calls: int = SETTLING_CALLS) -> Any:
    """A copy with these weights, whose running buffers are those of so many scores of them."""
    made = load(copy_of(module), vector)
    norms = {
        each: each.momentum
        for each in made.modules()
        if hasattr(each, "running_mean") and hasattr(each, "momentum")
    }
    for call in range(calls):
        for each in norms:
            each.momentum = 1 / (call + 1)  # a plain mean, which forgets what they began as
        score(function, made, vector, np.random.default_rng(call))
    for each, momentum in norms.items():
        each.momentum = momentum
    return made


def answer(function: Function, module: Any, vector: Any) -> Any:
    """The module with these weights, as it is to be used."""
    if running_buffers(function, module, vector):
        return settled(function, module, vector)
    return load(module, vector)


def adapt(functions: dict[str, Function]) -> None:
    """For a model whose init returns a module. Its state becomes the one field of weights."""
    if others := sorted(functions.keys() - {"init", "score", "report"}):
        raise ModelError(f"a model whose init returns a module has no {others[0]}")
    init, loss = functions["init"], functions["score"]
    report: Any = functions.get("report")
    # What is frozen is in no state, and must be the same on every rank and at every start.
    module = call_seeded(init, None, np.random.default_rng(0))
    # A report may well use the statistics, so it begins from a module that no score has touched.
    untouched, is_checked = copy_of(module) if report else None, False

    def score_state(state: Any, rng: Any) -> Any:
        nonlocal is_checked
        if not is_checked:
            running_buffers(loss, module, state[FIELD])
            is_checked = True
        return score(loss, module, state[FIELD], rng)

    def report_state(state: Any, rng: Any) -> Any:
        with sys.modules["torch"].no_grad():
            return call_seeded(report, answer(loss, copy_of(untouched), state[FIELD]), rng)

    functions["score"] = score_state
    functions["init"] = lambda _, rng: {FIELD: vector_of(call_seeded(init, None, rng))}
    if report:
        functions["report"] = report_state
