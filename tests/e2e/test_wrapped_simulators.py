"""The projects in jobs/, built away from the repository against an installation."""

import shutil

import pytest
from harness import BUILD, ENVIRONMENT, ROOT, Run, execute


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    execute("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def copy_project(name, folder):
    project = folder / name
    shutil.copytree(ROOT / "jobs" / name, project, ignore=shutil.ignore_patterns("build", "*.so"))
    return project, Run(project / "job.toml", folder / "run")


def build(name, folder, prefix):
    project, run = copy_project(name, folder)
    execute("cmake", "-S", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    execute("cmake", "--build", project / "build")
    return run


def test_the_template_learns_to_balance_under_mpirun(tmp_path, prefix):
    run = build("template", tmp_path, prefix)
    run.train("run.share=always", ranks=3)
    assert run.summary["reward"] > 0.99
    # Gravity's 9.81 must be outweighed.
    assert run["state/gains"][0] > 9.81


def test_the_template_builds_with_the_one_line_in_its_job(tmp_path, prefix):
    project, run = copy_project("template", tmp_path)
    (line,) = (line[1:] for line in run.job.read_text().splitlines() if " cc " in line)
    (file,) = prefix.rglob("dsml.pc")
    execute("sh", "-c", line, cwd=project, env=ENVIRONMENT | {"PKG_CONFIG_PATH": str(file.parent)})
    run.train()
    assert run.summary["reward"] > 0.99


def test_cpp(tmp_path, prefix):
    run = build("cpp", tmp_path, prefix)
    assert "a visit must take some time" in run.train("system.visit=0", status=2).stderr
    # With one gap the loss is E|visit - gap|, least at the median of Gamma(4, 15 / 4).
    run.train("system.patients=2", "run.share=always", ranks=2)
    assert run["state/gaps"] == pytest.approx([3.67206 * 15 / 4], rel=0.1)


def test_fortran(tmp_path, prefix):
    run = build("fortran", tmp_path, prefix)
    run.train("run.share=always", ranks=2)
    assert run["state/rates"] == pytest.approx([1.6, 0.45], rel=0.002)


@pytest.mark.parametrize("job", ["python-smoother.toml", "command.toml"])
def test_an_installation_has_what_other_processes_need(tmp_path, prefix, job):
    train = prefix / "bin" / "dsml-train"
    execute(train, ROOT / "jobs" / job, "--set", "stop.generations=1", "--output", tmp_path)
    assert Run(job, tmp_path).summary["generations"] == 1
