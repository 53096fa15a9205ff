"""Models of each kind whose calls sleep, and each leave a line in the file `calls`."""

import io
import warnings
from collections import Counter

import pandas
from harness import DSML, PLUGINS, execute, wait_until

PYTHON = """
import time
def loss(x, sleep=0.0):
    time.sleep(sleep)
    with open("calls", "a") as calls:
        print("score", *x, file=calls)
    return {"loss": x @ x, "sum": x.sum()}
def report(x):
    with open("calls", "a") as calls:
        print("report", *x, file=calls)
    return {"first": x[0]}
"""
SCRIPT = """#!/bin/sh
sleep "$1"
echo "score $3 $4" >> "$2/calls"
awk -v x="$3" -v y="$4" 'BEGIN { printf "sum = %.17g\\n%.17g\\n", x + y, x * x + y * y }'
"""
KINDS = ("python", "command", "plug-in")


def costly_job(folder, kind, sleep, rest="[cns]\nsamples = 8\n[stop]\ngenerations = 3"):
    (folder / "model.py").write_text(PYTHON)
    (folder / "model.sh").write_text(SCRIPT)
    (folder / "model.sh").chmod(0o755)
    words = f'["./model.sh", "{sleep}", "{{job_folder}}", "{{x}}"]'
    system = {
        "python": f'python = "model.py"\ndimension = 2\nsleep = {sleep}',
        "command": f'command = {words}\ndimension = 2\noutputs = ["sum"]',
        "plug-in": f'library = "{PLUGINS}/costly.so"\nsleep = {sleep}',
    }
    return f"[system]\n{system[kind]}\n{rest}\n"


def calls(run):
    log = run.job.parent / "calls"
    return Counter(log.read_text().splitlines() if log.exists() else [])


def take_calls(run):
    found = calls(run)
    (run.job.parent / "calls").unlink(missing_ok=True)
    return found


def exported(run):
    text = execute(DSML, "export", run.folder, "--evaluations").stdout
    with warnings.catch_warnings(action="ignore"):  # later pandas is exact without the option
        return pandas.read_csv(io.StringIO(text), float_precision="round_trip")


def by_point(table):
    """What of the evaluations depends on the job alone."""
    kept = table.drop(columns=["seconds", "host"])
    return kept.sort_values(list(kept.columns), ignore_index=True)


def await_more_calls(run, process, count):
    goal = calls(run).total() + count
    wait_until(lambda: calls(run).total() >= goal or process.poll() is not None)
