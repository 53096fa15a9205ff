"""pip, from a git URL to a wheel to a new environment, without the system's libraries."""

import json
import os
import shutil
import sys

import pytest
from harness import ENVIRONMENT, ROOT, execute

SCRIPT = """
import dsml
print(dsml.minimize(lambda x: (x[0] - 3) ** 2, [0]).x.round(6))
print(dsml.train("job.toml", "runs/python", ranks=2, quiet=True).summary["ranks"]["count"])
"""
# In a mount namespace, an empty file covers each library and program that a user may lack.
WITHOUT = """
for file in /usr/lib/*/lib{mpi,open-pal,open-rte,pmix,hdf5,jansson,openblas,gfortran}* \\
    /usr/lib/*/lib{hwloc,event}* /usr/bin/{orterun,cc,cmake}; do
  [[ ! -f $file ]] || mount --bind /dev/null "$file"
done
exec "$@"
"""


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """The folder of one in which the wheel is installed."""
    folder = tmp_path_factory.mktemp("wheel")
    listed = execute("git", "-C", ROOT, "ls-files", "-co", "--exclude-standard", "-z").stdout
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / "source" / name)
    git = [
        "git",
        "-C",
        folder / "source",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@localhost",
    ]
    for step in (["init"], ["add", "."], ["commit", "--message", "Test"]):
        execute(*git, *step)
    execute(sys.executable, "-m", "venv", "--without-pip", folder / "env")
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    # Unoptimised, which builds in a third of the time.
    quickly = {
        "CMAKE_ARGS": "-GNinja -DCMAKE_CXX_FLAGS_RELEASE= "
        "'-DCMAKE_C_FLAGS_RELEASE=-O0 -DDSML_SIMD='"
    }
    url = f"git+{(folder / 'source').as_uri()}"
    execute(*pip, "wheel", "--no-deps", "-w", folder, url, env=os.environ | quickly, timeout=900)
    shutil.rmtree(folder / "source")
    (wheel,) = folder.glob("dsml-*-py3-none-linux_*.whl")
    execute(*pip, "--python", folder / "env/bin/python", "install", "--no-compile", wheel)
    return folder / "env"


def test_pip_installs_all_of_dsml(environment, tmp_path):
    # The transport's names in ENVIRONMENT are those of Open MPI 4.
    variables = ENVIRONMENT | {
        "PATH": f"{environment}/bin:/usr/bin:/bin",
        "OMPI_MCA_btl": "self,sm",
    }
    for name in ("PYTHONPATH", "DSML_BUILD", "VIRTUAL_ENV"):
        variables.pop(name, None)
    bare = ["unshare", "--map-root-user", "--mount", "bash", "-c", WITHOUT, "bash"]
    if execute(*bare[:3], "true", status=None).returncode:
        bare = []  # ldd still shows below where each library comes from

    def run(*command):
        return execute(*bare, *command, cwd=tmp_path, env=variables).stdout

    (prefix,) = environment.glob("lib/*/site-packages/dsml/prefix")
    for line in run("ldd", prefix / "bin/dsml-train", prefix / "lib/libdsml.so.1").splitlines():
        is_ours = any(name in line for name in ("libmpi", "hdf5", "blas", "jansson"))
        assert not is_ours or str(environment) in line, line
    (tmp_path / "model.py").write_text("def loss(x):\n    return x @ x")
    job = '[system]\npython = "model.py"\ndimension = 3\n[cns]\nmean = 1\n[stop]\ncost = 200'
    (tmp_path / "job.toml").write_text(job)
    assert "on 2 ranks" in run("mpirun", "-n", "2", "dsml-train", "job.toml")
    assert run("python", "-c", SCRIPT).split() == ["[3.]", "2"]
    answers = [run("dsml", "export", f"runs/{name}", "--format=json") for name in ("job", "python")]
    assert json.loads(answers[0]) == json.loads(answers[1])
    assert "report.html" in run("dsml-report", "runs/job")
    assert "sgd-mlp" in run("dsml", "systems") and (prefix.parent / "py.typed").exists()
    run("dsml-train", prefix / "share/dsml/jobs/plastic-rnn.toml", "--set", "stop.generations=1")
