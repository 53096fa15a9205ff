"""The true loss of the answer after 20,000 noisy evaluations in 10 dimensions, beside pycma.

pycma has its NoiseHandler, with up to 30 evaluations for a point. With its default of one, it runs
off to 1e20 and beyond under the first two noises.
"""

from functools import partial
from typing import Any

import cma
import numpy as np
from cns_peers import SIGMA, minimize, parser_for, start_point
from coco_peers import cached
from common import cases, row, sized, table
from models.noisy import NOISES, Noisy

DIMENSION, BUDGET = 10, sized(20_000, 50)
SEEDS = cases(range(101, 116))


def by_dsml(shape: str, noise: str, seed: int, **keys: Any) -> Any:
    model, start = Noisy(DIMENSION, shape, seed, noise), start_point(DIMENSION, seed)
    found = minimize(model.loss, start, sigma=SIGMA, seed=seed, stop={"cost": BUDGET}, **keys)
    return model.exact(found.x)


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
    options = parser_for(__doc__).parse_args()
    methods: dict[str, Any] = {"dsml: median (worst)": partial(by_dsml, **dict(options.set))}
    methods |= {} if options.alone else {"pycma": by_pycma}
    table("Loss", "Noise", *methods)
    seeds = SEEDS[: options.seeds]
    for shape in cases(["Sphere", "Rotated ellipsoid"]):
        for noise in cases(list(NOISES)):
            losses = [[by(shape, noise, seed) for seed in seeds] for by in methods.values()]
            row(shape, noise, *(f"{np.median(each):.2g} ({max(each):.2g})" for each in losses))


if __name__ == "__main__":
    main()
