"""Cheap systems, where the trainer's own work shows most: this build against an earlier one.

DSML_EARLIER names that build's dsml-train. Without it, the build is compared with itself, which
shows the noise of the measurement.
"""

import os
import tempfile
from pathlib import Path
from statistics import median

from common import TRAIN, cases, on_ranks, row, sized, table, train, untuned

EARLIER = os.environ.get("DSML_EARLIER", str(TRAIN))


def search(system: str, cost: float) -> str:
    return f"[system]\n{system}\ndimension = 10\n[cns]\n[stop]\ncost = {sized(cost, 100)}"


def main(folder: Path) -> None:
    (folder / "model.py").write_text("def loss(x):\n    return x @ x\n")
    ou, python = 'name = "ou"', search(f'python = "{folder}/model.py"', 6e4)
    jobs = [
        ("walk, μ = 1, τ = 2", 1, untuned('name = "walk"', 10, 1, 2, 600000)),
        ("ou, μ = 5, τ = 400", 1, untuned(ou, 10, 5, 400, 20000)),
        ("ou, an empty `[dsml]`", 1, f"[system]\n{ou}\n[dsml]\n[stop]\ncost = {sized(1e8, 1e3)}"),
        ("rastrigin by CNS", 1, search('name = "rastrigin"', 8e5)),
        ("ou, τ = 10⁵, independent", 2, untuned(ou, 10, 5, 100000, 30, 'futures = "independent"')),
        ("`x @ x` in Python, with its record", 1, python),
    ]
    table("Work", "Ranks", "Time against the earlier build")
    for name, ranks, job in cases(jobs):
        launcher = on_ranks(ranks)[:-1] if ranks > 1 else []
        ratios = []
        for turn in range(sized(15, 1)):
            order = [str(TRAIN), EARLIER][:: -1 if turn % 2 else 1]
            first, second = (train(job, [*launcher, program])["seconds"] for program in order)
            ratios.append(second / first if turn % 2 else first / second)
        row(name, ranks, f"{median(ratios):.2f}×")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
