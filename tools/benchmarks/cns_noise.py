"""The true loss of the answer after 20,000 noisy evaluations in 10 dimensions, beside pycma.

pycma has its NoiseHandler, with up to 30 evaluations for a point. With its default of one, it runs
off to 1e20 and beyond under the first two noises.
"""

from typing import Any

import cma
import h5py
import numpy as np
from cns_peers import SIGMA, job_for, start_point
from coco_peers import cached
from common import cases, row, sized, table, trained
from models.noisy import NOISES, Noisy

DIMENSION, BUDGET = 10, sized(20_000, 50)
SEEDS = cases(range(101, 116))


def by_dsml(shape: str, noise: str, seed: int) -> Any:
    system = f'shape = "{shape}"\nrotation = {seed}\nnoise = "{noise}"'
    job = job_for("noisy", system, DIMENSION, seed, "", f"cost = {BUDGET}")
    with trained(job) as folder, h5py.File(folder / "checkpoint.h5") as run:
        return Noisy(DIMENSION, shape, seed, noise).exact(run["state/x"][()])


def by_pycma(shape: str, noise: str, seed: int) -> Any:
    def search() -> float:
        model, rng = Noisy(DIMENSION, shape, seed, noise), np.random.default_rng(seed)
        _, found = cma.fmin2(
            lambda x: model.noise(model.exact(x), rng),
            start_point(DIMENSION, seed),
            SIGMA,
            {"seed": seed, "verbose": -9, "maxfevals": BUDGET},
            noise_handler=cma.NoiseHandler(DIMENSION, maxevals=[1, 1, 30]),
        )
        return model.exact(found.result.xfavorite)

    return cached(f"noise-{shape}-{noise}-{seed}-{BUDGET}", search)


def main() -> None:
    table("Loss", "Noise", "dsml: median (worst)", "pycma")
    for shape in cases(["Sphere", "Rotated ellipsoid"]):
        for noise in cases(list(NOISES)):
            losses = [[by(shape, noise, seed) for seed in SEEDS] for by in (by_dsml, by_pycma)]
            row(shape, noise, *(f"{np.median(each):.2g} ({max(each):.2g})" for each in losses))


if __name__ == "__main__":
    main()
