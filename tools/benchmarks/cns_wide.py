"""CNS with many samples: generations to 1e-8 beside pycma, and what side searches earn."""

from statistics import median

import cma
import cocoex
import h5py
import numpy as np
from cns_peers import PRECISION, SIGMA, job_for, start_point
from common import cases, row, sized, table, train, trained
from models.classics import Classic

DIMENSION = 10
SEEDS = cases(range(101, 106))
TARGETS = np.logspace(2, -8, 51)


def generations(shape: str, samples: int, seed: int) -> tuple[int, int]:
    """Ours, then pycma's."""
    most = sized(1000, 2)
    system, stop = f'shape = "{shape}"\nrotation = {seed}', f"target = {PRECISION}"
    job = job_for("classics", system, DIMENSION, seed, "", f"{stop}\ngenerations = {most}")
    options = {"popsize": samples, "seed": seed, "verbose": -9, "ftarget": PRECISION}
    peer = cma.CMAEvolutionStrategy(start_point(DIMENSION, seed), SIGMA, options)
    peer.optimize(Classic(DIMENSION, shape, seed).loss, iterations=most)
    return train(f"parallel = {samples}\n{job}")["generations"], peer.countiter


def targets_reached(function: int, instance: int, cns: str) -> int:
    """In 1,000 waves of 256 evaluations."""
    least = cocoex.BareProblem("bbob", function, 5, instance).best_value()
    budget = sized(256_000, 300)
    system = f"function = {function}\ninstance = {instance}"
    stop = f"target = {least + PRECISION / 2!r}\ncost = {budget}"
    job = "parallel = 256\n" + job_for("bbob", system, 5, instance, cns, stop)
    job += "[run]\nevaluations = false"
    with trained(job) as folder, h5py.File(folder / "checkpoint.h5") as run:
        loss = run["history/loss"][()][run["history/cost"][()] <= budget][-1]
    return int((loss - least <= TARGETS).sum())


def main() -> None:
    table("Loss", "Samples", "dsml", "pycma")
    for shape in cases(["Rotated ellipsoid", "Rosenbrock"]):
        for samples in cases([64, 256, 1024]):
            pairs = [generations(shape, samples, seed) for seed in SEEDS]
            row(shape, samples, *map(median, zip(*pairs, strict=True)))
    table("BBOB function", "With side searches", "Without")
    for function in cases(range(19, 25)):
        reached = [
            sum(targets_reached(function, instance, cns) for instance in cases(range(81, 91)))
            for cns in ("", "side_searches = 0")
        ]
        row(function, *reached)


if __name__ == "__main__":
    main()
