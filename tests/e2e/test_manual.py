"""Runs the manual. On each page, in order: a block whose first line is a comment with a file's name
is written to that file, a job is checked, and a block of sh is run."""

import re
import shutil

import pytest
from harness import BUILD, ENVIRONMENT, ROOT, execute

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```(\w+)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"(?:#|//|/\*|!) *([\w./-]+\.\w+) *(?:\*/)?\n")
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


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
