"""What a large opaque state costs outside the model, and a far larger one saved and resumed."""

import json
import subprocess
import time

from common import HERE, TRAIN, cases, row, sized, table, train, trained

SYSTEM = f'[system]\npython = "{HERE}/models/heavy.py"\n'
RATE = "[parameters]\nlr = { lower = 0, upper = 0.01 }\n"
JOBS = [
    ("an empty `[dsml]`, with a parameter", f"{RATE}[dsml]"),
    ("an empty `[dsml]`, without", "[dsml]"),
    ("μ = 2, τ = 8, 10 mutants", '[dsml]\ntuner = "off"'),
    ("μ = 2, τ = 8, 40 mutants", '[dsml]\ntuner = "off"\nmutants = 40'),
]


def overheads() -> None:
    table("40 MB, with steps of 50 ms", "Time outside the model", "Python's peak memory")
    for name, keys in cases(JOBS):
        summary = train(f"{SYSTEM}{keys}\n[stop]\ncost = {sized(1000, 1)}\n")
        outside = 1 - summary["metrics"]["own_seconds"] / summary["seconds"]
        row(name, f"{outside:.1%}", f"{summary['metrics']['megabytes']:.0f} MB")


def resumption(megabytes: int) -> None:
    job = f'{SYSTEM}megabytes = {megabytes}\n[dsml]\nselection = "present"\nmutants = 2\n'
    table("State", "A first generation, and its saves", "Resuming for a second", "Its loss falls")
    began = time.monotonic()
    with trained(f"{job}[stop]\ngenerations = 1\n") as folder:
        saved, first = time.monotonic(), json.loads((folder / "summary.json").read_text())
        again = [TRAIN, folder.parent / "job.toml", "-qo", folder, "--set=stop.generations=2"]
        subprocess.run(list(map(str, again)), check=True)
        falls = json.loads((folder / "summary.json").read_text())["loss"] < first["loss"]
        row(f"{megabytes} MB", f"{saved - began:.0f} s", f"{time.monotonic() - saved:.0f} s", falls)


if __name__ == "__main__":
    overheads()
    resumption(sized(4000, 1))
