"""Runs the manual. On each page, in order: a block whose first line is a comment with a file's name
is written to that file, a job is checked, and a block of sh is run.

A block of console takes too long, or needs a cluster or root, to be run as it stands, so each of
its commands must have a test or script that runs it. The benchmarks that it names are run in brief.
"""

import ast
import re
import shutil
import sys

import pytest
from harness import BUILD, ENVIRONMENT, ROOT, TORCH_PYTHON, execute

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```(\w+)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"(?:#|//|/\*|!) *([\w./-]+\.\w+) *(?:\*/)?\n")
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
BENCHMARK = re.compile(r"python tools/benchmarks/\w+\.py")
NAMED = re.compile(r"(?<!\[)`(\w+\.py(?: [\w./-]+)?)`")  # a link is to one that needs a download
FIGURES = [ROOT / "docs" / f"{name}.md" for name in ("benchmarks", "performance", "papers")]
BENCHMARKS = sorted({found for page in FIGURES for found in NAMED.findall(page.read_text())})
OWN_PROGRAM = re.compile(r"(?:^|[ /])(dsml(?:-\w+)?) ([^&|;#]*)")
# A command's beginning: the test in this folder or the script that runs it, and the code that does.
RUN_ELSEWHERE = {
    "tools/test": (".ci/run", "tools/test"),
    "tools/install/with-conda": ("tools/test-toolchains", "tools/install/with-conda"),
    "tools/test-toolchains": ("tools/test", "tools/test-toolchains"),
    "sudo tools/test-debian": ("tools/test-debian", "tools/demo tools/test"),
    "tools/demo": ("tools/test", "tools/demo"),
    "mpirun --with-ft ulfm": ("tools/test-other-mpis", "--with-ft ulfm"),
    "mpirun -n": ("test_any_rank_count", "ranks=ranks"),
    "sbatch .*train.sbatch": ("test_warning_requeue_and_finish_give_the_same_bits", "train.sbatch"),
    "sbatch .*seeds.sbatch": (
        "test_an_array_trains_each_seed_and_requeues_one_task_alone",
        "seeds.sbatch",
    ),
    "dsml status": ("test_status_follows_a_run_through_its_life", "DSML, 'status'"),
    "dsml replay .* --gdb": ("test_replay_hands_a_crash_to_the_debugger", "'--gdb'"),
    "dsml check": ("test_an_outside_project_builds_a_plug_in", "'dsml', 'check'"),
    "build/bin/dsml-papers": ("test_the_papers_experiments_pass_their_checks", "'dsml-papers'"),
    "(mkdir first|python3 -m venv)": ("tools/setup", "python3 -m venv"),
    "cmake (-S|--build)": ("tools/setup", "cmake --build"),
    "(cmake --install|export PATH)": ("test_example_jobs_train_and_export", "'cmake', '--install'"),
    "cp -r .*template": ("test_an_outside_project_builds_a_plug_in", "jobs/template"),
    "(cpack|sudo apt install)": (
        "test_the_debian_package_names_its_dependencies_and_works",
        "execute('cpack'",
    ),
    "pip install": ("test_pip_installs_all_of_dsml", "'install'"),
    "python -m build": ("test_pip_installs_all_of_dsml", "'-m', 'build'"),
    "DSML_MPICC=": ("tools/test-toolchains", "DSML_MPICC="),
    "source .*bash-completion": ("test_bash_completes_every_command_and_option", "bash-completion"),
    "fpath": ("test_zsh_completes_every_command_and_option", "site-functions"),
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    execute("cmake", "--install", BUILD, "--prefix", prefix)
    return ENVIRONMENT | {
        "PATH": f"{prefix}/bin:{ENVIRONMENT['PATH']}",
        "PKG_CONFIG_PATH": ":".join(str(found.parent) for found in prefix.rglob("dsml.pc")),
        "CMAKE_PREFIX_PATH": str(prefix),
        "PYTHONPATH": str(ROOT / "src" / "python"),
        "DSML_BUILD": str(BUILD),
    }


def with_torch(folder):
    """A folder for the front of the PATH."""
    (folder / "bin").mkdir()
    for name in ("python", "python3"):
        (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {TORCH_PYTHON} "$@"\n')
        (folder / "bin" / name).chmod(0o755)
    return folder / "bin"


@pages
def test_its_jobs_and_commands_run(page, installed, tmp_path):
    for folder in ("jobs", "slurm", "tools", "include"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    jobs, script = [], ""
    for indent, language, indented in BLOCK.findall(page.read_text()):
        text = re.sub(f"^{indent}", "", indented, flags=re.MULTILINE)
        named = FILE_NAME.match(text) if language not in ("sh", "console") else None
        is_job = language == "toml" and "[system]" in text
        name = named[1] if named else f"unnamed-{len(jobs)}.toml"
        if named or is_job:
            script += f"cat > {name} <<'END_OF_BLOCK'\n{text}END_OF_BLOCK\n"
        if is_job:
            jobs.append(f'"$PWD"/{name}')
            script += f"jobs+=({jobs[-1]})\n"
        if language == "sh":
            script += text
        if language == "python" and not named:
            script += f"python - <<'END_OF_BLOCK'\n{text}END_OF_BLOCK\n"
    # Last, since a page may show a job before the command that builds its model.
    script += 'for job in "${jobs[@]}"; do dsml-train "$job" --dry-run; done'
    if page.name in ("pytorch.md", "networks.md"):
        script = f"unset VIRTUAL_ENV; PATH={with_torch(tmp_path)}:$PATH\n{script}"
    execute("bash", "-eo", "pipefail", "-c", script, cwd=tmp_path, env=installed)


@pytest.mark.parametrize("command", BENCHMARKS)
def test_its_benchmarks_run(command, tmp_path):
    script, *arguments = command.split()
    (tmp_path / "docs" / "figures").mkdir(parents=True)
    briefly = {"DSML_QUICK": "1", "DSML_STUDY": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    python = TORCH_PYTHON if script.endswith("learners.py") else sys.executable
    done = execute(
        python,
        ROOT / "tools" / "benchmarks" / script,
        *arguments,
        cwd=tmp_path,
        env=ENVIRONMENT | briefly,
    )
    has_table = re.search(r"--- \|\n\| \S", done.stdout)
    assert has_table or list(tmp_path.glob("docs/figures/*.png"))


def other_commands(page):
    for _, language, text in BLOCK.findall(page.read_text()):
        lines = [line.strip() for line in text.splitlines() if language == "console"]
        prompted = [line[2:] for line in lines if line.startswith("$ ")]
        yield from (line for line in prompted or lines if not BENCHMARK.search(line))


def code_of_test(name):
    """A test with its marks, and the fixtures, functions and constants of its file that it reaches.
    It has no comments, and its texts are in single quotes."""
    files = [file for file in ROOT.glob("tests/e2e/*.py") if f"def {name}(" in file.read_text()]
    assert len(files) == 1, f"{len(files)} files define {name}"
    defined = {}
    for node in ast.parse(files[0].read_text()).body:
        if isinstance(node, ast.FunctionDef):
            defined[node.name] = node
        elif isinstance(node, ast.Assign):
            defined[ast.unparse(node.targets[0])] = node
    assert name in defined, f"{name} is not always defined"
    code, wanted = "", [name, "pytestmark"]
    while wanted:
        if node := defined.pop(wanted.pop(), None):
            code += ast.unparse(node) + "\n"
            wanted += [part.id for part in ast.walk(node) if isinstance(part, ast.Name)]
            wanted += [part.arg for part in ast.walk(node) if isinstance(part, ast.arg)]
    return code


@pytest.mark.parametrize("start", RUN_ELSEWHERE)
def test_what_is_said_to_run_a_command_does(start):
    assert any(re.match(start, command) for page in PAGES for command in other_commands(page))
    place, words = RUN_ELSEWHERE[start]
    if place.startswith("test_"):
        code = code_of_test(place)
        assert not re.search(r"\.(skip|skipif|importorskip|xfail)\b", code), f"{place} may not run"
    else:
        code = re.sub(r"(?m)(^|\s)#.*", "", (ROOT / place).read_text())
    assert words in code


@pages
def test_its_other_commands_are_run_elsewhere(page):
    for command in other_commands(page):
        assert any(re.match(start, command) for start in RUN_ELSEWHERE), f"no test runs {command}"


@pages
def test_its_other_commands_use_real_subcommands_and_flags(page):
    for command in other_commands(page):
        for program, rest in OWN_PROGRAM.findall(command):
            words = rest.split()
            subcommand = words[:1] if program == "dsml" else []
            usage = execute(BUILD / "bin" / program, *subcommand, "--help").stdout
            flags = {word.partition("=")[0] for word in words if word.startswith("-")}
            assert flags <= set(re.findall(r"(?<![\w-])--?\w[\w-]*", usage)), command


@pages
def test_its_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        found = page.parent / (target or page.name)
        assert found.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", found.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()
    ] == []


def test_the_page_of_keys_is_made_from_the_source():
    made = execute(sys.executable, ROOT / "tools" / "list_keys.py", BUILD / "bin").stdout
    assert made == (ROOT / "docs" / "keys.md").read_text(), "run tools/list_keys.py"


def test_the_page_of_keys_lacks_none_that_the_source_names():
    tables = "system|cns|dsml|posterior|inference|stop|start|run|history|resources"
    sources = [path for path in ROOT.glob("src/**/*.[ch]") if "upgrade" not in path.parts]
    named = {
        key for path in sources for key in re.findall(rf'"((?:{tables})\.\w+)"', path.read_text())
    }
    listed = set()
    for section in (ROOT / "docs" / "keys.md").read_text().split("\n## ")[1:]:
        table = re.match(r"\[(\w+)\]|", section)[1] or "system"
        for key in re.findall(r"^\| `(.*?)`", section, re.MULTILINE):
            listed |= {key, f"{table}.{key}"}
    assert len(named) > 100
    assert {key for key in named - listed if not key.endswith((".csv", ".note"))} == set()
