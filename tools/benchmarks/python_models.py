"""What the Python bridge costs: a vectorised ou beside a hand-written NumPy loop over the same
generations, and the time per evaluation of a trivial objective beside pycma's."""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["OMP_NUM_THREADS"] = "1"

import cma
import numpy as np
from cns_peers import dsml
from common import ROOT, row, sized, table, train, untuned

REPEATS = int(sys.argv[1]) if len(sys.argv) > 1 else sized(5, 1)
PYTHON = f'interpreter = "{sys.executable}"'
BUDGET = sized(10_000, 20)
DT, ROOT_DT = 0.01, 0.1


def numpy_generations(mutants: int, mu: int, tau: int, shared: bool, generations: int) -> float:
    """Seconds. All futures advance together, longest first, and each stops at its end."""
    rng = np.random.default_rng(1)
    lengths = [tau // j - mu for j in range(1, tau // (mu + 1) + 1)]
    parent_z = parent_y = 0.0
    began = time.perf_counter()
    for _ in range(generations):
        z, y = np.full(mutants, parent_z), np.full(mutants, parent_y)
        for _ in range(mu):
            y += DT * (z * z * z - y)
            z = z - z * DT + ROOT_DT * rng.standard_normal(mutants)
        zs, ys = np.tile(z, (len(lengths), 1)), np.tile(y, (len(lengths), 1))
        sums, done = np.zeros_like(zs), 0
        for live in range(len(lengths), 0, -1):
            zs, ys, live_sums = zs[:live], ys[:live], sums[:live]
            size = (live, 1 if shared else mutants)
            for _ in range(lengths[live - 1] - done):
                ys += DT * (zs * zs * zs - ys)
                zs = zs - zs * DT + ROOT_DT * rng.standard_normal(size)
                live_sums += ys
            done = lengths[live - 1]
        winner = sums.sum(axis=0).argmax()
        parent_z, parent_y = z[winner], y[winner]
    return time.perf_counter() - began


def best_of_each(*runs: Callable[[], float]) -> list[float]:
    """In turns, so that a slow spell of the machine falls on all."""
    pairs = [[run() for run in runs] for _ in range(REPEATS)]
    return [min(times) for times in zip(*pairs, strict=True)]


def compare_ou(mutants: int, mu: int, tau: int, futures: str, generations: int) -> None:
    generations = sized(generations, 1)
    system = f'python = "{ROOT}/jobs/models/ou.py"\n{PYTHON}'
    job = untuned(system, mutants, mu, tau, generations, f'futures = "{futures}"')
    ours, theirs = best_of_each(
        lambda: train(job)["seconds"],
        lambda: numpy_generations(mutants, mu, tau, futures == "shared", generations),
    )
    times = (f"{1e3 * seconds / generations:.2f} ms" for seconds in (ours, theirs))
    row(mutants, mu, tau, futures, *times, f"{ours / theirs:.2f}")


def pycma_evaluation(dimension: int, generations: int) -> float:
    def loss(x: Any) -> Any:
        return x @ x

    search = cma.CMAEvolutionStrategy([3.0] * dimension, 2.0, {"seed": 1, "verbose": -9})
    began = time.perf_counter()
    for _ in range(generations):
        points = search.ask()
        search.tell(points, [loss(x) for x in points])
    return (time.perf_counter() - began) / int(search.countevals)


def compare_objective(model: Path, dimension: int, generations: int) -> None:
    job = (
        f'[system]\npython = "{model}"\n{PYTHON}\ndimension = {dimension}\n'
        f"[cns]\nmean = 3.0\nsigma = 2.0\n[stop]\ncost = {BUDGET}\n"
    )

    def our_evaluation() -> float:
        summary = train(job)
        return float(summary["seconds"] / summary["cost"])

    def in_process() -> float:
        began = time.perf_counter()
        result = dsml.minimize(lambda x: x @ x, [3.0] * dimension, 2.0, stop={"cost": BUDGET})
        return float((time.perf_counter() - began) / result.nfev)

    runs = [in_process, our_evaluation, lambda: pycma_evaluation(dimension, generations)]
    times = best_of_each(*runs)
    row(dimension, *(f"{1e6 * each:.1f} µs" for each in times), f"{times[0] / times[-1]:.3f}")


def main() -> None:
    table("Mutants", "μ", "τ", "Futures", "dsml, a generation", "NumPy loop", "Ratio")
    compare_ou(10, 5, 400, "shared", 100)
    compare_ou(100, 5, 400, "independent", 40)
    table("Dimension", "dsml.minimize", "dsml-train", "pycma", "minimize / pycma")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "sphere.py")
        model.write_text("def loss(x):\n    return x @ x\n")
        for dimension, generations in ((2, 100), (10, 250), (100, 250)):
            compare_objective(model, dimension, sized(generations, 2))


if __name__ == "__main__":
    main()
