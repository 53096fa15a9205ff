"""The installed dsml-report, man pages and completion."""

import os
import re
import sys
from pathlib import Path

import pytest
from harness import BUILD, ENVIRONMENT, ROOT, Run, execute

from dsml.report.command import parser

pytestmark = pytest.mark.xdist_group("installed_tools")
PROGRAMS = ["dsml", "dsml-train", "dsml-report"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    execute("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="module")
def environment(prefix):
    path = f"{prefix / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    return ENVIRONMENT | {"PATH": path}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    run = Run(ROOT / "jobs" / "rastrigin-paper.toml", tmp_path_factory.mktemp("run"))
    run.train()
    return run


@pytest.fixture(scope="module")
def helps(environment):
    """The help of each program, and of each of dsml's commands."""
    texts = {name: execute(name, "--help", env=environment).stdout for name in PROGRAMS}
    for name in commands_in(texts["dsml"]):
        texts[f"dsml {name}"] = execute("dsml", name, "--help", env=environment).stdout
    return texts


def commands_in(text):
    return re.findall(r"^  ([a-z][a-z-]*)  ", text, re.MULTILINE)


def options_in(text):
    return set(re.findall(r"^ +(?:-., )?(--[a-z-]+)", text, re.MULTILINE)) | {"--help"}


def test_the_installed_report_works(environment, trained, tmp_path):
    execute("dsml-report", trained.folder, "-o", "a.html", env=environment, cwd=tmp_path)
    assert "Loss against cost" in (tmp_path / "a.html").read_text()


def test_the_reports_help_lists_its_options(helps):
    known = {name for name in parser()._option_string_actions if name.startswith("--")}
    assert options_in(helps["dsml-report"]) == known


def test_man_pages_hold_every_word_of_the_help(prefix, helps):
    for command, text in helps.items():
        page = prefix / "share" / "man" / "man1" / f"{command.split()[0]}.1"
        execute("mandoc", "-Tlint", "-Werror", page)
        shown = re.sub(".\b", "", execute("mandoc", "-Tascii", "-Owidth=999", page).stdout)
        words = re.findall(r"[\w-]+", text.removeprefix("Usage:").lower())
        assert set(words) <= set(re.findall(r"[\w-]+", shown.lower()))


@pytest.fixture
def complete(prefix, environment, tmp_path):
    (tmp_path / "a run").mkdir()
    for name in ("job.toml", "notes.txt"):
        (tmp_path / name).touch()
    script = """
        source "$0/share/bash-completion/completions/$1"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _dsml "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        printf '%s\\n' "${COMPREPLY[@]}"
    """

    def offers(line):
        done = execute(
            "bash", "-c", script, prefix, *line.split(" "), env=environment, cwd=tmp_path
        )
        return set(done.stdout.splitlines()) - {""}

    return offers


def test_bash_completes_every_command_and_option(complete, helps):
    assert complete("dsml ") == set(commands_in(helps["dsml"])) > {"status"}
    for command, text in helps.items():
        assert complete(f"{command} --") == options_in(text)


def test_bash_completes_arguments(complete):
    assert complete("dsml-train ") == complete("dsml-train --fresh ") == {"a run", "job.toml"}
    assert complete("dsml-train job.toml -o ") == complete("dsml status ") == {"a run"}
    assert complete("dsml-train --set ") == set()
    assert complete("dsml-report --format p") == {"png", "pdf"}
    assert complete("dsml systems ro") == {"rosenbrock"}


def test_zsh_completes_every_command_and_option(prefix, environment, helps):
    script = """
        _describe() { print -l -- ${choices%%:*} }
        fpath=($0/share/zsh/site-functions) words=("$@") CURRENT=$# PREFIX=$@[-1]
        autoload _dsml && _dsml
    """

    def offers(*words):
        return set(execute("zsh", "-fc", script, prefix, *words, env=environment).stdout.split())

    assert offers("dsml", "") == set(commands_in(helps["dsml"]))
    for command, text in helps.items():
        assert offers(*command.split(), "--") | {"--help"} == options_in(text)
