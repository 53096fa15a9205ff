"""Runs the real programs, under the real mpirun.

DSML_BUILD names the build folder, and DSML_MPIRUN the launcher that goes with it.
DSML_TORCH_PYTHON names a Python that has PyTorch and h5py, if not Debian's.
"""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DSML_BUILD", ROOT / "build")).resolve()
TRAIN = BUILD / "bin" / "dsml-train"
DSML = BUILD / "bin" / "dsml"
PLUGINS = BUILD / "tests" / "plugins"
TORCH_PYTHON = os.environ.get("DSML_TORCH_PYTHON", "/usr/bin/python3")
MPIRUN = shlex.split(os.environ.get("DSML_MPIRUN", "mpirun"))

# Lets Open MPI run as root and with more ranks than cores, and keeps all traffic on this machine.
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",  # for Python models
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "HYDRA_IFACE": "lo",
    "UCX_TLS": "self,sm",
    # Each rank would otherwise survey the machine's devices, a third of a short run's time.
    "HWLOC_COMPONENTS": "-linuxio,-x86",
    "HWLOC_PLUGINS_PATH": "",
}


def execute(*command, status=0, timeout=300, **options):
    """Runs a command to its end, and checks its exit status unless that is None."""
    options.setdefault("env", ENVIRONMENT)
    done = subprocess.run(
        [str(word) for word in command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        **options,
    )
    assert status is None or done.returncode == status, (done.returncode, done.stdout, done.stderr)
    return done


def is_mpich():
    return "libmpich" in execute("ldd", TRAIN).stdout


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


class Run:
    """A job file, and the folder that it trains into."""

    def __init__(self, job, folder):
        self.job, self.folder = Path(job), Path(folder)

    def command(self, *arguments, ranks=None):
        """An argument with an = and no leading dash is given to --set."""
        words = [*MPIRUN, "-n", ranks] if ranks else []
        words += [TRAIN, self.job, "--output", self.folder]
        for argument in map(str, arguments):
            is_setting = "=" in argument and not argument.startswith("-")
            words += ["--set", argument] if is_setting else [argument]
        return [str(word) for word in words]

    def train(self, *arguments, ranks=None, **options):
        return execute(*self.command(*arguments, ranks=ranks), **options)

    def start(self, *arguments, ranks=None, **options):
        options.setdefault("env", ENVIRONMENT)
        return subprocess.Popen(
            self.command(*arguments, ranks=ranks),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    @property
    def checkpoint(self):
        return self.folder / "checkpoint.h5"

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())

    def __getitem__(self, path):
        with h5py.File(self.checkpoint) as file:
            return file[path][()]

    def bits(self):
        """The bytes of every dataset that depends on the job alone."""
        found = {}

        # Below h5py's Dataset, which would take longer than most runs.
        def keep(name, info):
            if info.type == h5py.h5o.TYPE_DATASET and not name.startswith(b"timing/"):
                item = h5py.h5d.open(file.id, name)
                values = np.empty(item.shape, item.dtype)
                item.read(h5py.h5s.ALL, h5py.h5s.ALL, values, item.get_type())
                found[name.decode()] = (values.shape, values.tobytes())

        with h5py.File(self.checkpoint) as file:
            h5py.h5o.visit(file.id, keep, info=True)
        assert any(name.startswith("state/") for name in found)
        return found
