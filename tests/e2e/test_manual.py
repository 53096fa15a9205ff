"""Runs the manual. On each page, in order: a block whose first line is a comment with a file's name
is written to that file, a job is checked, and a block of sh is run.

A block of console takes too long, or needs a cluster or root, to be run as it stands. Its
benchmarks are run in brief, and each other command must have a test that runs it."""

import re
import shutil
import sys

import pytest
from harness import BUILD, ENVIRONMENT, ROOT, execute

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```(\w+)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"(?:#|//|/\*|!) *([\w./-]+\.\w+) *(?:\*/)?\n")
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
BENCHMARK = re.compile(r"python (tools/benchmarks/\w+\.py(?: [\w./-]+)*)")
BENCHMARKS = sorted({found for page in PAGES for found in BENCHMARK.findall(page.read_text())})
# A command's beginning, and a file that runs it, with words that show it does.
RUN_ELSEWHERE = {
    "tools/test": (".ci/run", "tools/test"),
    "tools/demo": ("tools/test", "tools/demo"),
    "mpirun --with-ft ulfm": ("tools/test-other-mpis", "--with-ft ulfm"),
    "mpirun -n": ("tests/e2e/test_same_bits.py", "test_any_rank_count"),
    "sbatch .*train.sbatch": ("tests/e2e/test_slurm.py", "train.sbatch"),
    "sbatch .*seeds.sbatch": ("tests/e2e/test_slurm.py", "seeds.sbatch"),
    "dsml status": ("tests/e2e/test_stops.py", '"status"'),
    "dsml replay .* --gdb": ("tests/e2e/test_bad_models.py", "--gdb"),
    "dsml check": ("tests/e2e/test_install.py", '"check"'),
    "dsml-report": ("tests/e2e/test_install.py", "dsml-report"),
    "build/bin/dsml-papers": ("tests/e2e/test_report.py", "dsml-papers"),
    "DSML_KILLS=": ("tests/e2e/test_checkpoints.py", "DSML_KILLS"),
    "(mkdir first|python3 -m venv)": ("tools/setup", "python3 -m venv"),
    "cmake (-S|--build)": ("tools/setup", "cmake --build"),
    "(cmake --install|export PATH|cp -r .*template)": ("tests/e2e/test_install.py", "--install"),
    "(export PKG_CONFIG_PATH|cc .*pkg-config)": ("tests/e2e/test_install.py", "pkg-config"),
    "(cpack|sudo apt install)": ("tests/e2e/test_install.py", "cpack"),
    "pip (install|wheel)": ("tests/e2e/test_installed_tools.py", "test_pip_installs"),
    "source .*bash-completion": ("tests/e2e/test_installed_tools.py", "test_bash_completes"),
    "fpath": ("tests/e2e/test_installed_tools.py", "test_zsh_completes"),
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    execute("cmake", "--install", BUILD, "--prefix", prefix)
    return ENVIRONMENT | {
        "PATH": f"{prefix}/bin:{ENVIRONMENT['PATH']}",
        "PKG_CONFIG_PATH": ":".join(str(found.parent) for found in prefix.rglob("dsml.pc")),
        "CMAKE_PREFIX_PATH": str(prefix),
        "PYTHONPATH": str(ROOT / "tools" / "python"),
        "DSML_BUILD": str(BUILD),
    }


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
    execute("bash", "-eo", "pipefail", "-c", script, cwd=tmp_path, env=installed)


@pytest.mark.parametrize("command", BENCHMARKS)
def test_its_benchmarks_run(command, tmp_path):
    script, *arguments = command.split()
    (tmp_path / "docs" / "figures").mkdir(parents=True)
    briefly = {"DSML_QUICK": "1", "DSML_STUDY": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    done = execute(
        sys.executable, ROOT / script, *arguments, cwd=tmp_path, env=ENVIRONMENT | briefly
    )
    has_table = re.search(r"--- \|\n\| \S", done.stdout)
    assert has_table or list(tmp_path.glob("docs/figures/*.png"))


@pages
def test_its_other_commands_are_run_elsewhere(page):
    for _, language, text in BLOCK.findall(page.read_text()):
        lines = [line.strip() for line in text.splitlines() if language == "console"]
        prompted = [line[2:] for line in lines if line.startswith("$ ")]
        for command in filter(lambda line: not BENCHMARK.search(line), prompted or lines):
            places = [place for start, place in RUN_ELSEWHERE.items() if re.match(start, command)]
            assert places, f"no test runs {command}"
            assert all(words in (ROOT / file).read_text() for file, words in places), command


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
