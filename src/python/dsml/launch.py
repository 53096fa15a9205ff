"""Running dsml-train as a child that is a job of its own, and that ends when this process does."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from collections import deque
from pathlib import Path
from typing import IO

from dsml import programs
from dsml.library import JobError
from dsml.signals import Signals

# The trainer saves and ends at this signal. mpirun passes it on, and kills its ranks for others.
STOP = signal.SIGUSR1
REPEAT_SECONDS = 5  # mpirun drops a signal that comes before its ranks have started
KEPT_LINES = 100
BAD_USAGE, STOPPED = 2, 75  # the trainer's statuses

# Has the kernel send STOP when the parent dies, however it does, and becomes the command.
TETHER = f"""
import ctypes, os, sys
PR_SET_PDEATHSIG = 1
ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong({STOP:d}))
if os.getppid() == int(sys.argv[1]):
    os.execv(sys.argv[2], sys.argv[2:])
"""

# The variables by which transport/launcher.c knows a rank, and then all that a launcher sets for
# one. With those, the trainer would join the launcher's job.
SIZES = ("OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
SIGNS = (*SIZES, "PMIX_RANK", "PMI_PORT", "PMI_FD", "PALS_RANKID", "ALPS_APP_PE", "DSML_MPI")
OF_A_RANK = re.compile(
    r"OMPI_MCA_(orte_|ess|pmix|initial_wdir|num_procs|shmem_RUNTIME|hwloc_base_|rmaps_)"
    r"|OMPI_(?!MCA_|ALLOW_)|ORTE_|PRTE_(?!MCA_)|PRTE_MCA_(hwloc|rmaps)_|PMIX_(?!MCA_)|PMI_|HYDI_"
    r"|MPI_LOCAL|MV2_COMM_WORLD_|PALS_|ALPS_APP_|DSML_MPI$|SLURM_STEP_"
)
# With these, an mpirun spreads over the whole allocation.
OF_THE_NODES = re.compile(r"SLURM_(?!CONF$|JOB_ID$|JOB_END_TIME|MEM_|CPUS_|SUBMIT_DIR|TMPDIR)")

# Open MPI refuses root, who is the usual user in a container, and more ranks than physical cores.
ALLOWED = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}
# An mpirun that binds counts from the node's first core, where another rank's job is too.
UNBOUND = {
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}


def _environment() -> dict[str, str]:
    given = programs.environment()
    if given.keys().isdisjoint(SIGNS):
        return ALLOWED | given
    # A shell from `srun --pty` has the whole allocation to itself.
    has_peers = "SLURM_PTY_PORT" not in given and any(given.get(n, "1") != "1" for n in SIZES)
    own = {
        name: value
        for name, value in given.items()
        if not (OF_A_RANK.match(name) or has_peers and OF_THE_NODES.match(name))
    }
    return ALLOWED | UNBOUND | own


def _launcher(ranks: int) -> list[str]:
    # The mpirun that pip installed beside this Python comes first, even outside its environment.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    if ranks == 1:
        return []
    if not (mpirun := shutil.which("mpirun", path=path)):
        raise JobError(f"ranks={ranks} needs mpirun on the PATH")
    return [mpirun, "-n", str(ranks)]


def _relay(source: IO[str], last: deque[str], target: IO[str]) -> None:
    """A notebook shows only what Python itself writes."""
    with source:
        for line in source:
            last.append(line)
            with contextlib.suppress(OSError, ValueError):  # the terminal may have hung up
                print(line, end="", file=target, flush=True)


def run_trainer(arguments: list[str], ranks: int) -> tuple[int, str]:
    """Its status, and the last of its standard error. At a signal or an exception it saves."""
    command = [*_launcher(ranks), str(programs.prefix() / "bin" / "dsml-train"), *arguments]
    errors: deque[str] = deque(maxlen=KEPT_LINES)
    with Signals() as signals:
        process = subprocess.Popen(
            [sys.executable, "-IS", "-c", TETHER, str(os.getpid()), *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=_environment(),
            errors="replace",
            start_new_session=True,
        )
        streams = (
            (process.stdout, deque[str](maxlen=0), sys.stdout),
            (process.stderr, errors, sys.stderr),
        )
        relays = [threading.Thread(target=_relay, args=each, daemon=True) for each in streams]
        for relay in relays:
            relay.start()
        try:
            with contextlib.suppress(KeyboardInterrupt):
                signals.call(process.wait)
        finally:
            while process.poll() is None and signals.may_wait:
                process.send_signal(STOP)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(REPEAT_SECONDS)
        if process.returncode is None:  # it is still saving
            raise KeyboardInterrupt
    for relay in relays:
        relay.join()
    # STOP is fatal before a program has set its handlers, and after it has removed them.
    is_stopped = signals.has_come and process.returncode in (-STOP, 128 + STOP)
    return STOPPED if is_stopped else process.returncode, "".join(errors).strip()
