"""Pins what a release makes of the jobs in a folder, for tests/e2e/test_released_formats.py.

    DSML_BUILD=RELEASED_BUILD python tests/formats/pin.py tests/formats/v1

Each sub-folder with a job.toml is a case. One without a checkpoint is trained to its job's budget.
One without next.json gets that record: the answer and summary as stored, and every dataset and the
summary some generations later. Nothing that is there is replaced.

For a new format, copy the jobs, models and data to a new folder, and the release's headers to its
include/. Check that each case is saved in the state that its name and comment promise.
"""

import json
import shutil
import sys
from pathlib import Path

import h5py

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import DSML, ENVIRONMENT, TRAIN, Run, execute  # noqa: E402

KEPT = ("checkpoint.h5", "summary.json", "sweep.csv", "posterior.csv")
# Generations to go on for, if not 10: enough to end races and restart, but not to converge so far
# that rounding decides between samples.
FURTHER = {
    "auto-mid-race": 150,
    "auto-mid-generation": 30,
    "auto-vectorised": 30,
    "cns-tuner": 100,
    "dsml": 30,
    "full-noise": 20,
    "full-restarts": 80,
    "repeated-points": 40,
    "categorical-command": 6,
    "noisy-command": 4,
    "surrogate-mid-generation": 6,
}


def copy_and_compile(case, folder):
    """A case as a run in another folder, with its plug-ins built against the released headers."""
    shutil.copytree(case, folder)
    flags = ["-shared", "-fPIC", "-ffp-contract=off", f"-I{case.parent}/include"]
    for source in folder.glob("*.c"):
        execute("cc", *flags, source, "-o", source.with_suffix(".so"), "-lm")
    return Run(folder / "job.toml", folder)


def members(run):
    """The runs of a sweep by their folders' names, or a lone run as "."."""
    folders = sorted(found.parent for found in run.folder.rglob("checkpoint.h5"))
    return {str(folder.relative_to(run.folder)): Run(run.job, folder) for folder in folders}


def datasets(run):
    with h5py.File(run.checkpoint) as file:
        return {name: file[name][()] for name in run.bits()}


def exported(run):
    return json.loads(execute(DSML, "export", run.folder, "--format", "json").stdout)


def results(run):
    """What a user takes from a run, without what depends on the clock or the ranks."""
    summary = {key: value for key, value in run.summary.items() if key not in ("seconds", "ranks")}
    return {"summary": summary, "export": exported(run)}


def outcome(run):
    return {name: results(one) | {"datasets": datasets(one)} for name, one in members(run).items()}


def train(case, folder):
    run = copy_and_compile(case, folder)
    if case.name.endswith("mid-generation"):
        # These models then hang in a set call, which makes the place of the stop repeatable.
        run.train("stop.wall_time=3s", env=ENVIRONMENT | {"PIN_HANG": "1"}, status=75)
        assert run["progress/mid_generation"], f"{case.name} stopped between generations"
    else:
        run.train()
    for made in (found for name in KEPT for found in folder.rglob(name)):
        kept = case / made.relative_to(folder)
        kept.parent.mkdir(exist_ok=True)
        shutil.copy(made, kept)


def record(case, folder):
    run = copy_and_compile(case, folder)
    (start,) = {int(member["progress/generations"]) for member in members(run).values()}
    run.train(f"stop.generations={start}")
    stored = {name: results(member) for name, member in members(run).items()}
    budget = start + FURTHER.get(case.name, 10)
    run.train(f"stop.generations={budget}")
    (end,) = {int(member["progress/generations"]) for member in members(run).values()}
    # The tests stop once on the way. Inference may run out of data before the budget.
    budgets = [start, (start + end) // 2, budget]
    contents = {"budgets": budgets, "stored": stored, "next": outcome(run)}
    text = json.dumps(contents, separators=(",", ":"), default=lambda array: array.tolist())
    (case / "next.json").write_text(text + "\n")


def main(cases):
    # A checkpoint holds its job's folder, which should tell nothing of the machine.
    work = Path("/tmp") / f"dsml-{execute(TRAIN, '--version').stdout.split()[1]}"
    work.mkdir()
    try:
        for case in sorted(job.parent for job in cases.glob("*/job.toml")):
            if any(case.rglob("checkpoint.h5")):
                shutil.copytree(case, work / case.name)  # a later case may start from it
            else:
                train(case, work / case.name)
            if not (case / "next.json").exists():
                record(case, work / f"{case.name}.next")
    finally:
        shutil.rmtree(work)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
