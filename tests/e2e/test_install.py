"""An installation and the Debian package, used away from the checkout and the build."""

import json
import os
import shlex
import shutil

import pytest
from harness import BUILD, ENVIRONMENT, MPIRUN, ROOT, execute

pytestmark = pytest.mark.xdist_group("install")
BRIEFLY = ("--set", "stop.generations=2")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed in one place, and then moved."""
    folder = tmp_path_factory.mktemp("install")
    execute("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def user_of(prefix, folder):
    """Runs commands in a folder, with the prefix on PATH."""
    environment = ENVIRONMENT | {
        "PATH": f"{prefix}/bin:{ENVIRONMENT['PATH']}",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
    }
    return lambda *command: execute(*command, cwd=folder, env=environment).stdout


def test_nothing_points_back_at_the_checkout(prefix):
    for path in filter(os.path.isfile, prefix.rglob("*")):
        contents = path.read_bytes()
        if contents.startswith(b"\x7fELF"):  # its debugging information may name the sources
            contents = execute("readelf", "-d", "-p", ".rodata", path).stdout.encode()
        assert os.fsencode(BUILD) not in contents, path
        assert os.fsencode(ROOT / "tools") not in contents, path
        assert os.fsencode(ROOT / "src" / "python") not in contents, path


@pytest.mark.parametrize("job", ["wiener", "plastic-rnn", "python-ou", "command"])
def test_example_jobs_train_and_export(prefix, tmp_path, job):
    run = user_of(prefix, tmp_path)
    run(*MPIRUN, "-n", 2, "dsml-train", prefix / f"share/dsml/jobs/{job}.toml", *BRIEFLY)
    assert json.loads(run("dsml", "export", f"runs/{job}", "--format", "json"))


def test_the_report_scripts_and_pages_are_there(prefix, tmp_path):
    run = user_of(prefix, tmp_path)
    run("dsml-train", prefix / "share/dsml/jobs/ou.toml", *BRIEFLY)
    run("dsml-report", "runs/ou", "--output", "report.html")
    assert "<html" in (tmp_path / "report.html").read_text()
    assert list(prefix.glob("share/dsml/slurm/*.sbatch"))
    assert "export" in (prefix / "share/man/man1/dsml.1").read_text()


@pytest.mark.parametrize("route", ["cmake", "pkg-config"])
def test_an_outside_project_builds_a_plug_in(prefix, tmp_path, route):
    project = shutil.copytree(prefix / "share/dsml/jobs/template", tmp_path / "mine")
    run = user_of(prefix, project)
    if route == "cmake":
        run("cmake", "-S", ".", "-B", "build")
        run("cmake", "--build", "build")
        assert str(prefix) in (project / "build/CMakeCache.txt").read_text()
    else:
        flags = shlex.split(run("pkg-config", "--cflags", "--libs", "dsml"))
        run("cc", "-shared", "-fPIC", "simulator.c", "-o", "simulator.so", *flags)
    assert "No fault" in run("dsml", "check", "job.toml")
    run("dsml-train", "job.toml", *BRIEFLY)


def test_an_outside_project_links_the_library_in_each_way(prefix, tmp_path):
    project = shutil.copytree(prefix / "share/dsml/jobs/library", tmp_path / "mine")
    run = user_of(prefix, project)
    run("cmake", "-S", ".", "-B", "build")
    run("cmake", "--build", "build")
    # It has a name that is also one of the library's own.
    (project / "own.c").write_text("int allocate(void) { return 0; }")
    for name, more in (("shared", []), ("static", ["--static"])):
        flags = shlex.split(run("pkg-config", "--cflags", "--libs", *more, "dsml"))
        flags = [each.replace("-ldsml", "-l:libdsml.a") if more else each for each in flags]
        run("cc", "main.c", "own.c", "-o", name, *flags, f"-Wl,-rpath,{prefix}/lib")
    for program in ("build/minimise", "build/minimise-static", "shared", "static"):
        assert run(project / program) == "x = 1.0000, 1.0000\n"
        needed = run("ldd", program)
        assert "libmpi" not in needed and ("libdsml" in needed) != ("static" in program)


def test_the_debian_package_names_its_dependencies_and_works(tmp_path):
    execute("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("dsml_*.deb")
    depends = execute("dpkg-deb", "--field", package, "Depends").stdout
    for needed in ("openmpi-bin", "libopenmpi", "libhdf5", "libjansson", "python3-h5py"):
        assert needed in depends
    execute("dpkg-deb", "--extract", package, tmp_path / "root")
    prefix = tmp_path / "root/usr"
    job = prefix / "share/dsml/jobs/plastic-rnn.toml"
    assert "generations" in user_of(prefix, tmp_path)("dsml-train", job, *BRIEFLY)
