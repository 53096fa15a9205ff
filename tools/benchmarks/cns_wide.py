"""CNS with many samples: generations to 1e-8 beside pycma."""

from functools import partial
from statistics import median
from typing import Any

import cma
from cns_peers import PRECISION, SIGMA, minimize, parser_for, start_point
from common import cases, row, sized, table
from models.classics import Classic

DIMENSION, MOST = 10, sized(1000, 2)
SEEDS = cases(range(101, 106))


def by_dsml(loss: Any, samples: int, seed: int, **keys: Any) -> Any:
    start, stop = start_point(DIMENSION, seed), {"target": PRECISION, "generations": MOST}
    return minimize(loss, start, sigma=SIGMA, seed=seed, parallel=samples, stop=stop, **keys).nit


def by_pycma(loss: Any, samples: int, seed: int) -> Any:
    options = {"popsize": samples, "seed": seed, "verbose": -9, "ftarget": PRECISION}
    peer = cma.CMAEvolutionStrategy(start_point(DIMENSION, seed), SIGMA, options)
    return peer.optimize(loss, iterations=MOST).countiter


def main() -> None:
    options = parser_for(__doc__).parse_args()
    methods: dict[str, Any] = {"dsml": partial(by_dsml, **dict(options.set))}
    methods |= {} if options.alone else {"pycma": by_pycma}
    table("Loss", "Samples", *methods)
    for shape in cases(["Rotated ellipsoid", "Rosenbrock"]):
        losses = {seed: Classic(DIMENSION, shape, seed).loss for seed in SEEDS[: options.seeds]}
        for samples in cases([64, 256, 1024]):
            counts = ([by(losses[s], samples, s) for s in losses] for by in methods.values())
            row(shape, samples, *map(median, counts))


if __name__ == "__main__":
    main()
