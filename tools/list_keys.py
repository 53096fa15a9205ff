"""Prints docs/keys.md: python tools/list_keys.py build/bin > docs/keys.md

A key is declared where it is read, so this asks dsml-train --keys about jobs that between them
reach every declaration. A help that ends in "; by default ..." gives its default in words."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
HEAD = """# Job keys

<!-- Made by tools/list_keys.py from the keys' declarations. Change those, and run it again. -->

Every key of [a job file](job-file.md). `dsml-train JOB --keys` lists those of one job, with their \
values and ranges. d is the number of parameters.
"""
FILES = {
    "point.py": "def loss(x):\n    return 0\n",
    "named.py": "def loss(**values):\n    return 0\n",
    "fit.py": "def residuals(x):\n    return x\n",
    "simulator.py": "def simulate(x, rng):\n    return x\n",
    "tried.csv": "x[0],x[1],loss\n0,0,0\n",
    "data.csv": "time,value\n0,0\n1,1\n",
}
Job = dict[str, Any]
POINT: Job = {"system.python": "point.py", "system.dimension": 2}
NAMED: Job = {"system.python": "named.py"}
JOBS: list[Job] = [
    POINT | {"cns": {}},
    POINT | {"cns": {}, "start.evaluations": "tried.csv"},
    {"system.name": "ou", "cns.field": "z"},
    POINT | {"cns": {}, "system.python": "fit.py"},
    POINT | {"objectives.a": "min", "objectives.b": "max", "constraints.c.lower": 0},
    NAMED | {"cns": {}, "parameters.a.lower": 0, "parameters.b.choices": [1, 2]},
    NAMED | {"cns": {}, "parameters.a.value": 1, "parameters.b.when": {"a": 1}},
    {"system.name": "ou", "dsml": {}},
    {"system.name": "ou", "dsml": {}, "parallel": 4},
    {"system.name": "ou", "dsml.selection": "fixed"},
    {"system.name": "ou", "dsml.selection": "replicator"},
    POINT | {"posterior.mean": 0, "posterior.sigma": 1, "system.python": "fit.py"},
    POINT
    | {
        "posterior.mean": 0,
        "posterior.sigma": 1,
        "posterior.observed": [0, 0],
        "system.python": "simulator.py",
    },
    NAMED
    | {"posterior": {}, "parameters.a.prior": "student-t", "parameters.a.df": 3}
    | {"parameters.b.prior": "gamma", "parameters.b.shape": 2}
    | {"parameters.c.prior": "beta", "parameters.c.a": 2, "parameters.c.b": 2},
    {"system.name": "wiener", "inference.data": "data.csv"},
]
COMMAND: Job = {"system.command": ["echo", "{x}"], "system.dimension": 2, "cns": {}}
TABLES = {
    "Every job": ("seed", "parallel", "stop", "start", "checkpoint", "history", "summary", "run"),
    "[resources]": ("resources",),
    "[parameters.NAME]": ("parameters",),
    "[objectives] and [constraints]": ("objectives", "constraints"),
    "[cns]": ("cns",),
    "[dsml]": ("dsml",),
    "[posterior]": ("posterior",),
    "[inference]": ("inference",),
}


class Key(NamedTuple):
    name: str
    default: str
    meaning: str


def key_of(name: str, value: str, help_text: str) -> Key:
    meaning, _, default = help_text.partition("; by default ")
    name = re.sub(r"^(parameters|constraints|objectives)\.\w+", r"\1.NAME", name)
    return Key(name, default or value.replace('""', ""), meaning)


def parsed(listing: str, given: Job) -> Iterator[Key]:
    entry = r"^  (\S+)(?: = (.*))?\n {6}(.+); (.*)"
    for name, value, help_text, accepts in re.findall(entry, listing, re.MULTILINE):
        key = key_of(name, "" if name in given else value, help_text)
        choices = accepts.partition("one of ")[2].replace('"', "`")
        yield key._replace(meaning=f"{key.meaning} ({choices})") if choices else key


def keys_of(programs: Path, jobs: list[Job]) -> list[Key]:
    """Each key as the first job that takes it has it."""
    found: dict[str, Key] = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in FILES.items():
            Path(folder, name).write_text(text)
        for job in jobs:
            lines = [
                f"{key} = {json.dumps(value, separators=(',', '='))}" for key, value in job.items()
            ]
            Path(folder, "job.toml").write_text("\n".join(lines))
            command = [f"{programs}/dsml-train", f"{folder}/job.toml", "--keys"]
            for key in parsed(subprocess.check_output(command, text=True), job):
                found.setdefault(key.name, key)
    return list(found.values())


def within(keys: list[Key], *tables: str) -> list[Key]:
    return [key for table in tables for key in keys if key.name.split(".")[0] == table]


def declared_in(file: str, pattern: str) -> list[Key]:
    """For what no job of dsml-train reaches. The pattern's groups are the name, value and help."""
    source = re.sub(r'"\n *"', "", (ROOT / file).read_text())
    found = re.findall(pattern, source)
    return [key_of(name, value.lower(), text.replace('\\"', '"')) for name, value, text in found]


def models(programs: Path, general: list[Key]) -> Iterator[tuple[str, list[Key]]]:
    def listed(*arguments: str) -> str:
        return subprocess.check_output([programs / "dsml", "systems", *arguments], text=True)

    in_c = r'options_\w+\(\s*job,\s+"([\w.]+)",()[^;]*?,\s+"((?:[^"\\]|\\.)*)"\);'
    in_python = r"(\w+): .*?(?: = (?:\(\)|(.*)))?,  # (.*)"
    command = within(keys_of(programs, [COMMAND]), "system")
    shared = {"system.python", "system.interpreter", "system.dimension"}
    chosen = declared_in("src/systems/catalog.c", in_c)
    yield "[system]", chosen + [key for key in general if key.name in shared]
    yield "[system] for a command", [key for key in command if key.name not in shared]
    yield "[system] for Gymnasium", declared_in("src/python/dsml/policy.py", in_python)
    yield "[system] for libdsml", declared_in("src/library/caller.c", in_c)
    for name in [line.split()[0] for line in listed().splitlines()]:
        options = list(parsed(listed(name).split("\n\n")[1], {}))
        if [key.name for key in options] != ["dimension"]:
            yield name, options


def section(title: str, keys: list[Key], table: str) -> str:
    rows = [f"| `{key.name.removeprefix(table)}` | {key.default} | {key.meaning} |" for key in keys]
    return "\n".join(
        [f"\n## {title}\n", "| Key | Default | Meaning |", "| --- | --- | --- |", *rows]
    )


def main(programs: Path) -> None:
    general = keys_of(programs, JOBS)
    print(HEAD, end="")
    for title, tables in TABLES.items():
        table = title[1:-1] + "." if len(tables) == 1 else ""
        print(section(title, within(general, *tables), table))
    for title, keys in models(programs, general):
        print(section(title, keys, "system."))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
