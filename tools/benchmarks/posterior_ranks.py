"""How busy [posterior] keeps 64 ranks, with evaluations that all sleep for the same time."""

import tempfile
from pathlib import Path

from common import cases, compile_model, on_ranks, row, sized, table, train


def main(folder: Path) -> None:
    library = compile_model("slow_sphere", folder)
    table("Job", "Evaluations", "Seconds", "Busy")
    for head in cases(['parallel = "ranks"', ""]):
        job = (
            f'{head}\n[system]\nlibrary = "{library}"\nseconds = {sized(0.2, 0)}\n'
            "[posterior]\nlower = -4\nupper = 4"
        )
        found = train(job, on_ranks(sized(64, 2)))
        seconds, busy = f"{found['seconds']:.1f}", f"{found['ranks']['busy']:.0%}"
        row(head or "the defaults", found["cost"], seconds, busy)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
