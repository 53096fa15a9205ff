"""Finds the model in the user's file and builds it."""

from __future__ import annotations

import functools
import inspect
import os
import re
import sys
import types
from typing import Any, Callable, Iterator

import numpy as np

from . import weights
from .arguments import Parameter, Signature, arguments_of, describe_option, read_options
from .batch import REAL, Batch
from .channel import ModelError, take_list
from .outputs import ARRAY_SENSES, OBJECTIVES, RESIDUALS, SIMULATE
from .state import Field, fields_of

SENSES = ("reward", "loss")
ROLES = ("init", "step", "score", "feasible", "report", "log_prior")
# States per request: enough to hide a round trip, to hide NumPy's overhead, and the limit.
PLAIN_LANES, VECTORIZED_LANES, MOST_LANES = 64, 1024, 65536
PROGRESS_VALUES = 3  # as in lineage.h; the first two are its value and its pace
LIKE_A_PRIOR = re.compile(
    r"(log|ln)_?prior(_?(fn|func|density|pdf))?|prior|prior_?log_?(pdf|prob|density)", re.IGNORECASE
)
LARGE_STATE = 50_000  # bytes, which take as long to send as a round trip does


def modules_in(folder: str) -> dict[str, types.ModuleType]:
    found = {}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and os.path.dirname(file) == folder and file.endswith(".py"):
            found[name] = module
    found.pop("__main__", None)
    return found


def import_file(path: str) -> types.ModuleType:
    """From the source each time, so that no cached copy can be stale."""
    folder, file = os.path.split(path)
    if os.path.isdir(path):
        raise ModelError(f"{path} is a folder; name the model's .py file")
    for stale in modules_in(folder):  # so that no member of a sweep sees the globals of another
        del sys.modules[stale]
    name = os.path.splitext(file)[0]
    module = types.ModuleType("dsml_model" if name in sys.modules else name)
    module.__file__ = path
    sys.modules[module.__name__] = module
    sys.path[:] = [folder, *(place for place in sys.path if place != folder)]
    sys.argv = [path]
    with open(path, "rb") as source:
        text = source.read()
    if b"\0" in text:
        raise ModelError(f"{path} is not text in UTF-8; if it is UTF-16, save it again as UTF-8")
    exec(compile(text, path, "exec", dont_inherit=True), vars(module))
    return module


def functions_of(owner: object, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if callable(getattr(owner, name, None))]


def score_names(module: types.ModuleType, simulates: bool, trades: bool) -> tuple[str, ...]:
    """The first kind of function that the job can use. Beside it, the others are mere helpers."""
    owners = [module, *filter(inspect.isclass, vars(module).values())]
    kinds: list[tuple[str, ...]] = [(OBJECTIVES,), SENSES] if trades else [SENSES, (RESIDUALS,)]
    kinds = [(SIMULATE,)] if simulates else kinds
    for names in kinds:
        if any(functions_of(each, names) for each in owners):
            return names
    lacking = " or ".join(name for names in kinds for name in sorted(names))
    text = f"{module.__file__} has no function named {lacking}, and no class with such a method"
    if simulates:
        text += "; posterior.observed is for a model that has no likelihood"
    elif any(functions_of(each, (OBJECTIVES,)) for each in owners):
        text += "; for its function objectives, add [objectives] to the job"
    elif any(functions_of(each, (SIMULATE,)) for each in owners):
        text += "; for its function simulate, give the data as observed under [posterior]"
    raise ModelError(text)


def is_stateful(owner: object) -> bool:
    return inspect.isclass(owner) and getattr(owner, "stateful", None) is True


def find_owner(module: types.ModuleType, senses: tuple[str, ...]) -> Any:
    """What has the functions: a class, or else the module."""
    senses_of = functools.partial(functions_of, names=senses)
    if inspect.isclass(getattr(module, "Model", None)) and senses_of(module.Model):
        return module.Model
    classes = {each for each in vars(module).values() if inspect.isclass(each) and senses_of(each)}
    classes = set(filter(is_stateful, classes)) or classes
    if senses_of(module) and not any(hasattr(c, "init") or is_stateful(c) for c in classes):
        return module
    classes = {each for each in classes if each.__module__ == module.__name__} or classes
    leaves = classes - {base for each in classes for base in each.__mro__[1:]}
    if len(leaves) == 1:
        return leaves.pop()
    names = sorted(each.__name__ for each in leaves)
    raise ModelError(
        f"{module.__file__} has several models, {' and '.join(names)}; choose one with a last "
        f"line such as Model = {names[0]}"
    )


class Model:
    """`functions` take the state or the point, and rng. Before a call, an engine puts what dsml
    holds for it in `supplied`: the totals, or the parameters that DSML mutates."""

    def __init__(self, words: Iterator[str]) -> None:
        path, is_mutated = os.path.normpath(next(words)), next(words) == "1"
        self.has_prior, simulates = next(words) == "1", next(words) == "1"
        self.objectives = take_list(words)
        self.module = import_file(path)
        self.modules = {**modules_in(os.path.dirname(path)), self.module.__name__: self.module}
        self.parameters = [Parameter(words) for _ in range(int(next(words)))]
        senses = score_names(self.module, simulates, bool(self.objectives))
        self.owner = find_owner(self.module, senses)
        self.sense, *others = functions_of(self.owner, senses)
        if others:
            raise ModelError(
                "it has both a loss and a reward; rename the one that is not the score"
            )
        self.stateful = is_stateful(self.owner)
        if self.stateful and self.parameters and not is_mutated:
            raise ModelError(f"{self.owner.__name__} is stateful, so the job must use [dsml]")
        self.has_state = self.stateful or callable(getattr(self.owner, "init", None))
        self.mutated = self.parameters if is_mutated and self.has_state else []
        self.supplied: dict[str, Any] = {each.name: None for each in self.mutated}
        if self._has_totals():
            self.supplied["totals"] = None
        self.takes_progress = self.is_network = False
        self.signatures = self._stateful_signatures() if self.stateful else self._read_signatures()
        passed = [each.supplied for role, each in self.signatures.items() if role != "init"]
        # A line is built with those that __init__ takes, and keeps them.
        self.fixed = self.signatures["init"].supplied if self.stateful else []
        self.unpassed = [p.name for p in self.mutated if not any(p.name in s for s in passed)]
        # Beside an objective, `step` may be a mere helper.
        scores_state = self.signatures["score"].positional[:1] in (["s"], ["state"])
        takes_nothing = not self.parameters and not self.signatures["score"].takes_subject
        if hasattr(self.owner, "step") and not self.has_state and (scores_state or takes_nothing):
            raise ModelError('a model with step needs init, which returns a state like {"z": 0.0}')
        if takes_nothing:
            raise ModelError(f"{self.sense} must take the point as its first argument")
        self.options: dict[str, inspect.Parameter] = {}
        for signature in self.signatures.values():
            for name, argument in signature.options.items():
                if name not in self.options or argument.default is argument.empty:
                    self.options[name] = argument
        if not self.has_state:
            self.signatures["score"].require_all(self.parameters)
            self.options.pop("dimension", None)
        self.functions: dict[str, Callable[[Any, Any], Any]] = {}
        self.fields: list[Field] = []
        self.supplied_fields: list[Field] = []
        self.vectorized, self.fixed_rows, self.totals = False, 0, 0

    def _has_totals(self) -> bool:
        takers = (getattr(self.owner, name, None) for name in (self.sense, "step"))
        return isinstance(getattr(self.owner, "totals", None), (int, property)) and any(
            each.name == "totals" for f in takers if callable(f) for each in arguments_of(f)
        )

    def _stateful_signatures(self) -> dict[str, Signature]:
        """The subject of a method is the instance."""
        if not callable(getattr(self.owner, "step", None)):
            raise ModelError(f"{self.owner.__name__} is stateful, and needs a method step")
        found = {"init": Signature("__init__", self.owner, [], False, supplied=self.supplied)}
        for role, name in (("step", "step"), ("score", self.sense), ("report", "report")):
            if callable(method := getattr(self.owner, name, None)):
                found[role] = Signature(name, method, [], True, supplied=self.supplied)
                if not found[role].takes_subject:
                    raise ModelError(f"{name} must take self as its first argument")
        if "progress" in found["step"].options:
            self.takes_progress, self.supplied["progress"] = True, 0.0
            found["step"] = Signature("step", self.owner.step, [], True, supplied=self.supplied)
        return found

    def _read_signatures(self) -> dict[str, Signature]:
        found = {}
        is_class = inspect.isclass(self.owner)
        if is_class:
            found["class"] = Signature("__init__", self.owner, [], has_subject=False)
            if found["class"].takes_rng:
                raise ModelError("__init__ gets no rng; draw a random start in init(self, rng)")
        is_used = {"step": self.has_state, "log_prior": self.has_prior and not self.has_state}
        for role in ROLES:
            name = self.sense if role == "score" else role
            function: Any = getattr(self.owner, name, None)
            if callable(function) and is_used.get(role, True):
                has_self = is_class and inspect.isfunction(inspect.getattr_static(self.owner, name))
                parameters = [] if self.has_state else self.parameters
                supplied = self.supplied if role in ("step", "score", "report") else None
                found[role] = Signature(
                    name, function, parameters, role != "init", has_self, supplied
                )
                if self.has_state and role != "init" and not found[role].takes_subject:
                    raise ModelError(f"{name} must take the state as its first argument")
        for role in ("feasible", "log_prior"):
            if role in found and found[role].takes_rng:
                raise ModelError(f"{role} gets no rng")
        return found

    def _setting(self, *names: str) -> Any:
        found = (
            getattr(holder, name, None) for holder in (self.owner, self.module) for name in names
        )
        return next((value for value in found if isinstance(value, (int, np.integer))), 0)

    def _knows_dimension(self) -> bool:
        return isinstance(getattr(self.owner, "dimension", None), property)

    def _unused_prior(self) -> str:
        """The name of a function that looks meant as the log_prior, where none is in use."""
        if not self.has_prior or self.has_state or "log_prior" in self.signatures:
            return ""
        owners = (self.owner, self.module)
        names = tuple(name for each in owners for name in dir(each) if LIKE_A_PRIOR.fullmatch(name))
        return next((name for each in owners for name in functions_of(each, names)), "")

    def describe_options(self) -> list[object]:
        asks = not self.has_state and not self._knows_dimension()
        words: list[object] = [int(asks), max(int(self._setting("dimension")), 0)]
        words.append(int(self.signatures["score"].takes_subject and not self.mutated))
        stray = next((name for name in self.unpassed if name not in self.fixed), "")
        words += [self._unused_prior(), stray]
        scored = {} if self.has_state else self.signatures["score"].options
        for name, argument in self.options.items():
            words += describe_option(argument, may_be_observed=name in scored)
        return words

    def build(self, words: Iterator[str]) -> None:
        dimension = int(next(words))
        values, observed = read_options(self.options, words)
        if self.mutated:
            self.supplied_fields = [Field("parameters", REAL, (len(self.mutated),))]
        if self.stateful:
            self._build_stateful(values)
            return
        if dimension:
            values["dimension"] = dimension
        if "class" in self.signatures:
            self.owner = self.signatures.pop("class").bind(self.owner, values)()
        if "totals" in self.supplied and self._setting("totals") > 0:
            self.totals = int(self._setting("totals"))
            self.supplied_fields.insert(0, Field("totals", REAL, (self.totals,)))
        rows = self._setting("vectorized", "vectorised")
        if not 0 <= rows <= MOST_LANES:
            raise ModelError(f"vectorized must be True, False or a count up to {MOST_LANES}")
        self.vectorized, self.fixed_rows = bool(rows), 0 if rows is True else int(rows)
        for role, signature in self.signatures.items():
            bound = signature.bind(getattr(self.owner, signature.name), values)
            self.functions[role] = signature.adapt(bound, self.vectorized, observed)
        if self.has_state:
            start = self.functions["init"](None, np.random.default_rng(0))
            self.is_network = weights.is_module(start)
            if self.is_network:
                if self.vectorized:
                    raise ModelError("a model whose init returns a module cannot be vectorized")
                weights.adapt(self.functions)
                start = {weights.FIELD: weights.vector_of(start)}
            self.fields = fields_of(start)
            self.require_parameters([field.name for field in self.fields if not field.shape])
        else:
            shape = (dimension or int(self._setting("dimension")),)
            self.fields = [Field("point" if "x" in observed else "x", REAL, shape)]
            self.fields += [Field(name, REAL, ()) for name in observed]

    def _build_stateful(self, values: dict[str, Any]) -> None:
        self.values = values
        if self.takes_progress:
            self.supplied_fields.insert(0, Field("progress", REAL, (PROGRESS_VALUES,)))
        for role, signature in self.signatures.items():
            function = self.owner if role == "init" else getattr(self.owner, signature.name)
            self.functions[role] = signature.adapt(signature.bind(function, values), False, [])

    @property
    def constructor(self) -> Callable[[], Any]:
        """Makes an instance for `load` to fill."""
        init = self.signatures["init"]
        named = {name: self.values[name] for name in init.options if name in self.values}
        named.update((name, self.supplied[name]) for name in init.supplied)
        if init.takes_rng:
            named["rng"] = np.random.default_rng(0)
        return functools.partial(self.owner, **named)

    def require_parameters(self, scalars: list[str]) -> None:
        """A parameter that no step sees would be mutated in vain."""
        for name in self.unpassed:
            if name not in (*scalars, *self.fixed):
                raise ModelError(f"[parameters.{name}] is never used; give step an argument {name}")

    def supply_row(self, batch: Batch, lane: int) -> None:
        if self.totals:
            self.supplied["totals"] = batch.supplied[0][lane].copy()
        for index, each in enumerate(self.mutated):
            self.supplied[each.name] = each.one(batch.supplied[-1].item(lane, index))

    def supply_rows(self, arrays: list[Any]) -> None:
        if self.totals:
            self.supplied["totals"] = arrays[0][0].copy()
        for index, each in enumerate(self.mutated):
            self.supplied[each.name] = each.many(arrays[-1][:, index])

    def takes_rng(self, role: str) -> bool:
        return role in self.signatures and self.signatures[role].takes_rng

    def takes_seed(self, role: str) -> bool:
        if self.stateful or self.is_network:
            return role in self.functions
        return self.takes_rng(role) and not (self.vectorized and role in ("step", "score"))

    def describe(self) -> list[object]:
        lanes = self.fixed_rows or VECTORIZED_LANES
        if self.stateful:
            lanes = 0
        elif not self.vectorized:
            # Lanes only save round trips here, which are nothing beside a large state.
            lanes = PLAIN_LANES if sum(each.row_bytes for each in self.fields) < LARGE_STATE else 0
        draws_rows = self.vectorized and (self.takes_rng("step") or self.takes_rng("score"))
        words: list[object] = [int(self.sense != "reward"), int(self.sense in ARRAY_SENSES)]
        words += [lanes, int(self.vectorized)]
        words += [int(not draws_rows), int(self.is_network), int(self.stateful), self.totals]
        if self.stateful:
            words.append(int(self.takes_progress))
            words += [int(each.name in self.fixed) for each in self.parameters]
        for role in ROLES:
            words += [int(role in self.functions), int(self.takes_seed(role))]
        for field in self.fields:
            words += field.describe()
        return words
