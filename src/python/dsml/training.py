"""Running a whole job from Python."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import IO, Any

from dsml import jobs, programs
from dsml.driver import drive
from dsml.library import JobError
from dsml.objective import Objective, digest_of
from dsml.run import Run, RunError
from dsml.search import Folder, Search
from dsml.sweep import Sweep, load

BAD_USAGE, STOPPED = 2, 75


def _launcher(ranks: int) -> list[str]:
    # The mpirun that pip installed beside this Python comes first, even outside its environment.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    if ranks == 1:
        return []
    if not (mpirun := shutil.which("mpirun", path=path)):
        raise JobError(f"ranks={ranks} needs mpirun on the PATH")
    return [mpirun, "-n", str(ranks)]


def _relay(source: IO[str], lines: list[str], target: IO[str]) -> None:
    """A notebook shows only what Python itself writes."""
    for line in source:
        lines[:] = [*lines[-100:], line]
        print(line, end="", file=target, flush=True)


def _run_program(command: list[str]) -> tuple[int, str]:
    """Its status, and the last of its standard error."""
    # Open MPI asks for these of root, who is the usual user in a container.
    allowed = dict.fromkeys(("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"), "1")
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    errors: list[str] = []
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        env=allowed | programs.environment(),
        errors="replace",
        start_new_session=True,
        **pipes,
    ) as process:
        printed: list[str] = []
        streams = (process.stdout, printed, sys.stdout), (process.stderr, errors, sys.stderr)
        relays = [threading.Thread(target=_relay, args=each, daemon=True) for each in streams]
        for relay in relays:
            relay.start()
        try:
            process.wait()
        except KeyboardInterrupt:
            # mpirun passes this one on, and kills its ranks for the others.
            process.send_signal(signal.SIGUSR1)
            process.wait()
        for relay in relays:
            relay.join()
    return process.returncode, "".join(errors).strip()


def _by_program(job: Any, folder: Path, ranks: int, flags: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if is_dict := isinstance(job, Mapping):
            text, job = jobs.as_toml(job), Path(scratch, "job.toml")
            job.write_text(text, encoding="utf-8")
            flags = [*flags, "--job-folder", os.getcwd()]
        program = programs.prefix() / "bin" / "dsml-train"
        words = [program, "--output", folder, *flags, "--", job]
        status, message = _run_program([*_launcher(ranks), *map(os.fspath, words)])
    if status not in (0, STOPPED):
        message = jobs.without_place(message, str(job)) if is_dict else message
        raise (JobError if status == BAD_USAGE else RunError)(message or f"status {status}")


def _by_library(
    job: Mapping[str, Any], folder: Path, executor: Executor | None, quiet: bool
) -> None:
    system = dict(job["system"])
    function = system.pop("python")
    name = getattr(function, "__name__", type(function).__name__)
    own = {"function": name, "residuals": name == "residuals"}
    own["sense"] = "reward" if name == "reward" else "loss"
    run = {"digest": digest_of(function, ()), **job.get("run", {})}
    with Search.from_job({**job, "system": own | system, "run": run}, folder) as search:
        objective = Objective(function, (), search.sense, search.job.get("parameters", {}))
        result = drive(search, objective, executor, None, False if quiet else None, True)
    for text in result.warnings:
        print(f"dsml: warning: {text}", file=sys.stderr)
    if result.message in ("non_finite", "infeasible"):
        raise RunError(f"{folder}: the run failed ({result.message})")


def train(
    job: str | os.PathLike[str] | Mapping[str, Any],
    output: Folder = None,
    *,
    ranks: int = 1,
    settings: Mapping[str, Any] = {},
    fresh: bool = False,
    quiet: bool = False,
    executor: Executor | None = None,
) -> Run | Sweep:
    """Runs a job file, or a job as a dict, and returns what dsml.load does. Ctrl-C saves the run
    and returns it as it is. A bad job raises JobError, and a run that fails RunError.

    output    the run's folder, from which it goes on if it can; without one, a temporary folder
    ranks     above 1, it runs under mpirun
    settings  keys to override, as --set does: {"stop.cost": 500}
    fresh     whether to move an earlier run aside

    In a dict, paths start from the present folder. With [cns] or [posterior], system.python may be
    a function, which is called in this process or on `executor`.
    """
    if not isinstance(job, Mapping | str | os.PathLike):
        raise JobError(f"job must be a file's path or a dict, not {job!r}")
    if not isinstance(ranks, int) or ranks < 1:
        raise JobError(f"ranks must be a whole number from 1, not {ranks!r}")
    is_function = isinstance(job, Mapping) and callable(job.get("system", {}).get("python"))
    unsuited = {"ranks": ranks > 1, "settings": settings, "fresh": fresh} if is_function else {}
    for name, is_given in (unsuited or {"executor": executor}).items():
        if is_given:
            raise JobError(
                f"{name} needs a model {'in a file' if is_function else 'that is a function'}"
            )
    scratch = tempfile.mkdtemp(prefix="dsml-") if output is None else None
    folder = Path(scratch, "run") if scratch else Path(output or "")
    try:
        if isinstance(job, Mapping) and is_function:
            _by_library(job, folder, executor, quiet)
        else:
            flags = [f"--set={key}={jobs.value_as_toml(each)}" for key, each in settings.items()]
            _by_program(job, folder, ranks, flags + ["--fresh"] * fresh + ["--quiet"] * quiet)
        found = load(folder)
    except JobError:
        if scratch:
            shutil.rmtree(scratch)
        raise
    if scratch:
        weakref.finalize(found, shutil.rmtree, scratch, ignore_errors=True)
    return found
