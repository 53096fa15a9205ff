"""Stores what a release makes of the jobs in a folder, for tests/e2e/test_released_formats.py.

    DSML_BUILD=RELEASED_BUILD python tests/formats/store.py tests/formats/v2

Each of its cases that has no checkpoint yet is trained as STARTS says, and kept with the release's
exports of it. For a new format, put jobs, models and data in a new folder, under new names, and the
release's headers in its include/. Check that each is stored in the state that its comment promises.

A checkpoint holds its job's folder and a journal the host's name, so give the host a plain one.
"""

import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import DSML, ENVIRONMENT, TRAIN, Run, execute  # noqa: E402

# For each start, the call of the model that kills it, if any, and its settings.
STARTS = {
    "arrival": [(None, "stop.cost=16"), (20, "stop.cost=100")],
    "arrival-2": [(None, "stop.cost=16"), (14, "stop.cost=100")],
    "constrained": [(None, "stop.cost=12"), (22, "stop.cost=100")],
    "descent-2": [(45, "checkpoint.every=0s")],
    "filter-2": [(14, "checkpoint.every=0s")],
    "fit-2": [(14, "checkpoint.every=0s")],
    "global-model-2": [(24, "checkpoint.every=0s")],
    "halving-2": [(130, "checkpoint.every=0s")],
    "low-rank": [(None, "stop.generations=6")],
    "mid-descent": [(15, "checkpoint.every=0s")],
    "mid-halving": [(130, "checkpoint.every=0s")],
    "mujoco": [(None, "stop.generations=2")],
    "noted-states": [(None, "stop.generations=2"), (2325, "stop.generations=300")],
    "plastic-rnn": [(None, "stop.generations=3")],
    "posterior-2": [(None, "stop.cost=270"), (12, "stop.cost=1000")],
    "posterior-mid-stage": [(None, "stop.cost=50"), (12, "stop.cost=1000")],
    "sgd-mlp": [(None, "stop.generations=2")],
    "side-searches": [(None, "stop.generations=90")],
}
LEFT_OUT = ("calls", ".*", "*.previous.h5", "status.json", "summary.json", "__pycache__")


def store(case, folder):
    run = Run(shutil.copytree(case, folder) / "job.toml", folder)
    for kill_at, setting in STARTS[case.name]:
        execute(
            *("sh", "-c", 'TRAINER=$$ exec "$@"', "sh", *run.command(setting)),
            env=ENVIRONMENT | {"KILL_AT": str(kill_at)},
            status=-9 if kill_at else 0,
        )
    execute(DSML, "export", folder, "-o", folder / "export.json")
    if (folder / "evaluations").exists():
        execute(DSML, "export", folder, "--evaluations", "-o", folder / "evaluations.csv")
    shutil.copytree(folder, case, ignore=shutil.ignore_patterns(*LEFT_OUT), dirs_exist_ok=True)


def main(cases):
    work = Path("/tmp") / f"dsml-{execute(TRAIN, '--version').stdout.split()[1]}"
    work.mkdir()
    try:
        for name in STARTS:
            if (cases / name).exists() and not (cases / name / "checkpoint.h5").exists():
                store(cases / name, work / name)
    finally:
        shutil.rmtree(work)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
