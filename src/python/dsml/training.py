"""Running a whole job from Python."""

import contextlib
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from dsml import jobs
from dsml.driver import drive
from dsml.launch import BAD_USAGE, STOPPED, run_trainer
from dsml.library import JobError, without_place
from dsml.objective import Objective
from dsml.run import Run, RunError, is_run
from dsml.search import Folder, Search, traits_of
from dsml.sweep import Sweep, load


def _by_program(job: Any, folder: Path, ranks: int, flags: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if is_dict := isinstance(job, Mapping):
            text, job = jobs.as_toml(job), Path(scratch, "job.toml")
            job.write_text(text, encoding="utf-8")
            flags = [*flags, "--job-folder", os.getcwd()]
        words = ["--output", os.fspath(folder), *flags, "--", os.fspath(job)]
        status, message = run_trainer(words, ranks)
    if status == STOPPED and not is_run(folder):  # before it had begun
        raise KeyboardInterrupt
    if status not in (0, STOPPED):
        message = without_place(message, str(job)) if is_dict else message
        raise (JobError if status == BAD_USAGE else RunError)(message or f"status {status}")


def _by_library(
    job: Mapping[str, Any], folder: Path, executor: Executor | None, quiet: bool
) -> None:
    system = dict(job["system"])
    function = system.pop("python")
    name = getattr(function, "__name__", type(function).__name__)
    if "log_prior" in system:
        raise JobError("log_prior needs a model in a file, which defines it beside its loss")
    simulates = (job.get("posterior") or {}).get("observed") is not None
    own = {"function": name, "residuals": simulates or name == "residuals"}
    own["sense"] = "reward" if name == "reward" and not simulates else "loss"
    with Search.from_job({**job, "system": own | system}, folder, traits_of(function)) as search:
        objective = Objective(
            function,
            (),
            "simulate" if simulates else search.sense,
            search.job.get("parameters", {}),
            search.objectives,
        )
        result = drive(search, objective, executor, None, False if quiet else None)
    for text in result.summary["warnings"]:
        print(f"dsml: warning: {text}", file=sys.stderr)
    if "failure" in result.summary:
        raise RunError(f"{folder}: {result.summary['failure']}")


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
    and returns it as it is. A bad job raises JobError, and a run that fails RunError, whose
    `run` has what there is.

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
    except RunError as failure:
        with contextlib.suppress(RunError):
            failure.run = load(folder)
            if scratch:
                weakref.finalize(failure.run, shutil.rmtree, scratch, ignore_errors=True)
        raise
    if scratch:
        weakref.finalize(found, shutil.rmtree, scratch, ignore_errors=True)
    return found
