"""What a large opaque state costs outside the model."""

import sys

from common import HERE, row, sized, table, train

JOB = f"""
[system]
python = "{HERE}/models/heavy.py"
interpreter = "{sys.executable}"
[parameters]
lr = {{ lower = 0, upper = 0.01 }}
[dsml]
[stop]
cost = {sized(500, 1)}
"""

if __name__ == "__main__":
    summary = train(JOB)
    outside = 1 - summary["metrics"]["own_seconds"] / summary["seconds"]
    table("State", "Time outside the model", "Python's peak memory")
    row("40 MB", f"{outside:.1%}", f"{summary['metrics']['megabytes']:.0f} MB")
