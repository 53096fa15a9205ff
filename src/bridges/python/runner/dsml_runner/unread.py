"""Finds, in a learner's source, a parameter that is at most written to attributes which nothing
reads. Steps could not tell that from one that acts only later. Whatever is in doubt counts as read.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import types
from pathlib import Path
from typing import Any, Iterable, Iterator

from .channel import ModelError

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
# With these, code can read a name that it does not spell.
REFLECTIVE = {"__dict__", "__getattribute__", "__setattr__", "attrgetter", "eval", "exec", "locals"}
HARMLESS = {"super", "isinstance", "type", "id", "print", "self"}  # to be handed the instance


def trees_of(modules: Iterable[types.ModuleType]) -> dict[str, ast.AST]:
    found: dict[str, ast.AST] = {}
    for file in (str(module.__file__) for module in modules):
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            found[file] = ast.parse(Path(file).read_bytes())
    return found


def spelt(node: ast.AST) -> Iterator[str]:
    return (value for _, value in ast.iter_fields(node) if isinstance(value, str))


def names_in(modules: Iterable[types.ModuleType]) -> set[str]:
    """Attributes and strings. A keyword counts unless its function is a library's, by a dot."""
    found: set[str] = set()
    for node in (node for tree in trees_of(modules).values() for node in ast.walk(tree)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            found.update(each.arg or "" for each in node.keywords)
        elif isinstance(node, ast.Attribute):
            found.add(node.attr)
        elif isinstance(node, ast.Dict):
            found.update(name for key in node.keys if key for name in spelt(key))
    return found


def assignments(root: ast.AST) -> Iterator[tuple[ast.AST, list[ast.AST]]]:
    """Each value with its targets, taking `a, b = x, y` apart."""
    for node in ast.walk(root):
        if isinstance(node, ast.AnnAssign) and node.value:
            yield node.value, [node.target]
        elif isinstance(node, ast.Assign):
            value, first = node.value, node.targets[0]
            is_paired = isinstance(value, ast.Tuple) and isinstance(first, ast.Tuple)
            values, targets = getattr(value, "elts", []), getattr(first, "elts", [])
            if is_paired and len(node.targets) == 1 and len(values) == len(targets):
                yield from ((one, [target]) for one, target in zip(values, targets))
            else:
                yield value, list(node.targets)


def at_once(function: ast.AST) -> Iterator[ast.AST]:
    """The nodes that have run when a function returns."""
    for child in ast.iter_child_nodes(function):
        if not isinstance(child, (*FUNCTIONS, ast.GeneratorExp)):
            yield child
            yield from at_once(child)


class Source:
    """Of the model's own files, with a learner that has just been built."""

    def __init__(self, learner: Any, modules: Iterable[types.ModuleType]) -> None:
        self.learner, self.trees = learner, trees_of(modules)
        self.nodes = [node for tree in self.trees.values() for node in ast.walk(tree)]
        self.parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    def method(self, name: str) -> ast.FunctionDef | None:
        """None unless it is a plain one, and in these files."""
        function: Any = getattr(type(self.learner), name, None)
        code = getattr(inspect.unwrap(function), "__code__", None)
        if not code or code.co_filename not in self.trees:
            return None
        for node in ast.walk(self.trees[code.co_filename]):
            if isinstance(node, ast.FunctionDef) and node.name == name:
                lines = [node.lineno, *(each.lineno for each in node.decorator_list)]
                if code.co_firstlineno in lines:
                    return None if node.args.kwarg else node
        return None

    def is_open(self) -> bool:
        """Whether code that is not here may read the learner's attributes."""
        bases = [each.__module__ for each in type(self.learner).__mro__[:-1]]
        own = {Path(file).stem for file in self.trees} | {type(self.learner).__module__}
        if any(name not in own and name != "torch.nn.modules.module" for name in bases):
            return True
        for node in self.nodes:
            if REFLECTIVE.intersection(spelt(node)):
                return True
            parent = self.parents.get(node)
            if isinstance(node, ast.Name) and node.id == "self":
                callee = getattr(getattr(parent, "func", None), "id", "")
                if not isinstance(parent, ast.Attribute) and callee not in HARMLESS:
                    return True
        return False

    def is_read(self, attribute: str, unless_in: list[ast.FunctionDef]) -> bool:
        left_out = {node for function in unless_in for node in at_once(function)}
        for node in self.nodes:
            is_named = getattr(node, "attr", None) == attribute and node not in left_out
            if is_named and isinstance(getattr(node, "ctx", None), ast.Load):
                return True
        return hasattr(getattr(type(self.learner), attribute, None), "__set__")

    def is_dead_end(self, target: ast.AST, unless_in: list[ast.FunctionDef]) -> bool:
        """The learner's own attribute, or a new one of a PyTorch object, as in `self.opt.lr`."""
        path: list[str] = []
        while isinstance(target, ast.Attribute):
            path.insert(0, target.attr)
            target = target.value
        if not path or getattr(target, "id", "") != "self" or self.is_read(path[-1], unless_in):
            return False
        holder = functools.reduce(lambda at, name: getattr(at, name, None), path[:-1], self.learner)
        is_new = type(holder).__module__.startswith("torch.optim") and not hasattr(holder, path[-1])
        return holder is self.learner or is_new

    def writes(self, function: ast.FunctionDef, name: str) -> list[ast.AST] | None:
        """Where it puts an argument; None if it does anything else with it."""
        stored = dict(assignments(function))
        targets = []
        for node in ast.walk(function):
            if isinstance(node, ast.Name) and node.id == name:
                if node not in stored:
                    return None
                targets += stored[node]
        return targets


def takes(function: ast.FunctionDef, name: str) -> bool:
    return any(each.arg == name for each in (*function.args.args, *function.args.kwonlyargs))


def fault_of(source: Source, methods: list[ast.FunctionDef], name: str) -> str:
    """`methods` are __init__, step and the score. Empty if the parameter may act."""
    init = methods[0]
    takers = [each for each in methods if takes(each, name)]
    # What __init__ has read came before any value but those that it takes itself, and report
    # comes after the training.
    idle = [] if init in takers else [init]
    if (report := source.method("report")) and not source.is_read("report", []):
        idle.append(report)
    if not takers:
        is_sound = source.is_read(name, idle) or name not in vars(source.learner)
        return "" if is_sound else f"it is written to self.{name}, which nothing reads afterwards"
    places = []
    for function in takers:
        targets = source.writes(function, name)
        if targets is None or not all(source.is_dead_end(each, idle) for each in targets):
            return ""
        places += targets
    if not places:
        return f"{takers[0].name} takes it, and does nothing with it"
    attribute = getattr(places[0], "attr", "")
    return (
        f"{takers[0].name} writes it to the attribute {attribute}, which nothing reads afterwards"
    )


def refuse_unread(
    learner: Any, modules: Iterable[types.ModuleType], score: str, parameters: list[str]
) -> None:
    if not parameters or not hasattr(learner, "__dict__"):
        return
    source = Source(learner, modules)
    methods = [each for each in map(source.method, ("__init__", "step", score)) if each]
    if len(methods) < 3 or source.is_open():
        return
    for name in parameters:
        if fault := fault_of(source, methods, name):
            raise ModelError(
                f"[parameters.{name}] has no effect: {fault}. Use it in step; an optimiser reads "
                "its values from param_groups"
            )
