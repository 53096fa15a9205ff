"""From the checkout's files to an sdist, a wheel and a new environment.

With micromamba, mamba or conda this is the manylinux wheel, and so the test of the oldest compiler,
glibc and CMake. Without them it is a wheel for this machine.
"""

import json
import os
import re
import shutil
import sys

import pytest
from harness import ENVIRONMENT, ROOT, execute
from install import manylinux

pytestmark = pytest.mark.xdist_group("wheel")
IS_PORTABLE = bool(manylinux.installer())
SCRIPT = """
import dsml
print(dsml.minimize(lambda x: (x[0] - 3) ** 2, [0]).x.round(6))
print(dsml.train("job.toml", "runs/python", ranks=2, quiet=True).summary["ranks"]["count"])
"""
# In a mount namespace, an empty file covers each library and program that a user may lack.
WITHOUT = """
for file in /usr/lib/*/lib{mpi,open-pal,open-rte,pmix,hdf5,jansson,openblas,gfortran}* \\
    /usr/lib/*/lib{hwloc,event,sz,quadmath}* /usr/bin/{orterun,cc,cmake}; do
  [[ ! -f $file ]] || mount --bind /dev/null "$file"
done
exec "$@"
"""
# The newest versions of symbols that manylinux_2_28 allows.
NEWEST = {"GLIBC": "2.28", "GLIBCXX": "3.4.24", "CXXABI": "1.3.11", "GCC": "7.0.0", "ZLIB": "1.2.9"}
LICENCES = {
    "hdf5-static": "The HDF Group",
    "jansson": "Petri Lehtinen",
    "libaec": "Redistribution and use",
    "libgcc": "GNU LIBRARY GENERAL PUBLIC LICENSE",
    "libgfortran5": "GCC RUNTIME LIBRARY EXCEPTION",
    "libopenblas": "The OpenBLAS Project",
    "tomlplusplus": "Mark Gillard",
}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """The folder of one in which the wheel is installed."""
    folder = tmp_path_factory.mktemp("wheel")
    made = shutil.ignore_patterns(".*", "build", "build-*", "dist", "runs", "*.egg-info")
    shutil.copytree(ROOT, folder / "source", ignore=made)
    # Unoptimised, which builds in a third of the time.
    quickly = {
        "CMAKE_ARGS": "-GNinja -DDSML_WERROR=ON -DCMAKE_CXX_FLAGS_RELEASE= "
        f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')} '-DCMAKE_C_FLAGS_RELEASE=-O0 -DDSML_SIMD='"
    }
    build = [sys.executable, "-m", "build", "--outdir", folder, folder / "source"]
    execute(*build, cwd=folder, env=os.environ | quickly, timeout=1800)
    shutil.rmtree(folder / "source")
    (wheel,) = folder.glob(f"dsml-*-py3-none-{manylinux.TAG if IS_PORTABLE else 'linux_*'}.whl")
    assert wheel.stat().st_size < 100e6  # PyPI's limit
    execute(sys.executable, "-m", "venv", "--without-pip", folder / "env")
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    execute(*pip, "--python", folder / "env/bin/python", "install", "--no-compile", wheel)
    return folder / "env"


@pytest.fixture
def prefix(environment):
    return next(environment.glob("lib/*/site-packages/dsml/prefix"))


def test_pip_installs_all_of_dsml(environment, prefix, tmp_path):
    # The transport's names in ENVIRONMENT are those of Open MPI 4.
    variables = ENVIRONMENT | {
        "PATH": f"{environment}/bin:/usr/bin:/bin",
        "OMPI_MCA_btl": "self,sm",
    }
    for name in ("PYTHONPATH", "DSML_BUILD", "VIRTUAL_ENV"):
        variables.pop(name, None)
    bare = ["unshare", "--map-root-user", "--mount", "bash", "-c", WITHOUT, "bash"]
    if not IS_PORTABLE or execute(*bare[:3], "true", status=None).returncode:
        bare = []

    def run(*command):
        return execute(*bare, *command, cwd=tmp_path, env=variables).stdout

    assert re.search(f"libmpi.* => {environment}", run("ldd", prefix / "bin/dsml-train"))
    (tmp_path / "model.py").write_text("def loss(x):\n    return x @ x")
    job = '[system]\npython = "model.py"\ndimension = 3\n[cns]\nmean = 1\n[stop]\ncost = 60'
    (tmp_path / "job.toml").write_text(job)
    assert "on 2 ranks" in run("mpirun", "-n", "2", "dsml-train", "job.toml")
    assert run("python", "-c", SCRIPT).split() == ["[3.]", "2"]
    answers = [run("dsml", "export", f"runs/{name}", "--format=json") for name in ("job", "python")]
    assert json.loads(answers[0]) == json.loads(answers[1])
    run("dsml-train", prefix / "share/dsml/jobs/plastic-rnn.toml", "--set", "stop.generations=1")
    assert "report.html" in run("dsml-report", "runs/plastic-rnn")
    assert "sgd-mlp" in run("dsml", "systems") and (prefix.parent / "py.typed").exists()

    # A threaded BLAS and another HDF5 must change nothing either.
    variables["DSML_BUILD"] = str(prefix)
    tests = [sys.executable, "-m", "pytest", "-q", ROOT / "tests/e2e/test_toolchain.py"]
    execute(*tests, f"--basetemp={tmp_path / 'toolchain'}", cwd=ROOT, env=variables)


def parts(version):
    return [int(part) for part in version.split(".")]


def test_it_holds_what_it_needs_with_the_licences_and_no_more(prefix):
    bundled = {path.name for path in prefix.glob("lib/bundled/*")}
    names = {re.sub(r"dsml-lib|\.so.*", "", name) for name in bundled}
    assert names == (
        {"gfortran", "jansson", "openblas", "quadmath", "sz"} if IS_PORTABLE else set()
    )
    for package, words in LICENCES.items() if IS_PORTABLE else ():
        texts = (prefix / "share/doc/dsml/licenses" / package).rglob("*")
        assert any(words in path.read_text() for path in texts if path.is_file()), package
    for path in filter(os.path.isfile, prefix.rglob("*") if IS_PORTABLE else ()):
        if not path.read_bytes().startswith(b"\x7fELF"):
            continue
        assert not re.search(rb"(?<!/)/tools/lib/hdf5/plugin", path.read_bytes()), path
        described = execute("readelf", "--dynamic", "--version-info", "--wide", path).stdout
        places = ":".join(re.findall(r"path: \[(.*)\]", described)).split(":")
        assert all(place.startswith("$ORIGIN") for place in places), path
        for needed in re.findall(r"Shared library: \[(.*)\]", described):
            assert needed in bundled or manylinux.PROVIDED.match(needed), path
        for family, version in re.findall(r"Name: ([A-Z]+)_([\d.]+)  Flags", described):
            assert parts(version) <= parts(NEWEST.get(family, version)), path
