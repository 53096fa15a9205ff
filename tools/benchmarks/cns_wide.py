"""CNS with many samples: generations to 1e-8 beside pycma."""

from statistics import median

import cma
from cns_peers import PRECISION, SIGMA, job_for, start_point
from common import cases, row, sized, table, train
from models.classics import Classic

DIMENSION = 10
SEEDS = cases(range(101, 106))


def generations(shape: str, samples: int, seed: int) -> tuple[int, int]:
    """Ours, then pycma's."""
    most = sized(1000, 2)
    system, stop = f'shape = "{shape}"\nrotation = {seed}', f"target = {PRECISION}"
    job = job_for("classics", system, DIMENSION, seed, "", f"{stop}\ngenerations = {most}")
    options = {"popsize": samples, "seed": seed, "verbose": -9, "ftarget": PRECISION}
    peer = cma.CMAEvolutionStrategy(start_point(DIMENSION, seed), SIGMA, options)
    peer.optimize(Classic(DIMENSION, shape, seed).loss, iterations=most)
    return train(f"parallel = {samples}\n{job}")["generations"], peer.countiter


def main() -> None:
    table("Loss", "Samples", "dsml", "pycma")
    for shape in cases(["Rotated ellipsoid", "Rosenbrock"]):
        for samples in cases([64, 256, 1024]):
            pairs = [generations(shape, samples, seed) for seed in SEEDS]
            row(shape, samples, *map(median, zip(*pairs, strict=True)))


if __name__ == "__main__":
    main()
