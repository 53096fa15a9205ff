"""How busy a front's search keeps 64 ranks, and its own CPU time for an evaluation as the front
grows. The objectives are the squared distances from the corners of a simplex."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from cns_peers import dsml
from common import cases, compile_model, on_ranks, row, sized, table, train

MARKS = sized([1_000, 10_000, 100_000], [63, 126])


def milliseconds(count: int, marks: list[int]) -> list[str]:
    names, corners = [f"f{i}" for i in range(count)], np.eye(count, 8)
    objectives = dict.fromkeys(names, "min")
    found, spent, seconds = [], 0, 0.0
    with dsml.Search(np.ones(8), objectives=objectives, parallel=63, stop={"cost": 1e9}) as search:
        for mark in marks:
            before = spent, seconds
            while spent < mark:
                points = search.ask()
                values = np.square(points[:, None] - corners).sum(axis=2).tolist()
                scores = [dict(zip(names, each, strict=True)) for each in values]
                began = time.process_time()
                search.tell(points, scores)
                seconds += time.process_time() - began
                spent += len(points)
            found.append(f"{1e3 * (seconds - before[1]) / (spent - before[0]):.2f}")
    return found


def busy(folder: Path) -> None:
    library = compile_model("slow_sphere", folder)
    table("Order", "Evaluations", "Busy")
    for order in cases(["generation", "arrival"]):
        job = (
            f'parallel = "ranks"\nstop.cost = {sized(2000, 30)}\n[cns]\norder = "{order}"\n'
            f'[system]\nlibrary = "{library}"\nseconds = {sized(0.5, 0)}\n'
            '[objectives]\nloss = "min"\nother = "min"'
        )
        found = train(job, on_ranks(sized(64, 2)))
        row(order, found["cost"], f"{found['ranks']['busy']:.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objectives", type=int, nargs="+", default=cases([2, 3, 6]))
    parser.add_argument("--marks", type=int, nargs="+", default=MARKS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        busy(Path(scratch))
    table("Objectives", *(f"ms, up to {mark:,}" for mark in options.marks))
    for count in options.objectives:
        row(str(count), *milliseconds(count, options.marks))


if __name__ == "__main__":
    main()
