"""Hundreds and thousands of dimensions, beside LM-MA-ES and VkD-CMA.

A cell has the evaluations to a loss of 1e-8, or else the loss after 300,000. The low-rank family
was tuned on other rotations and starts, in 300 and 1,000 dimensions.
"""

from typing import Any

from cns_peers import PRECISION, run_dsml, start_point
from coco_peers import cached
from common import cases, row, sized, table
from large_peers import lm_ma_es, vkd_cma
from models.large import Large

BUDGET, SEED = sized(300_000, 100), 11
LOSSES = [(shape, SEED) for shape in ("cigar", "ellipsoid", "different powers", "Rosenbrock")]
LOSSES += [("ellipsoid", 0)]


def by_peer(search: Any, shape: str, rotation: int, d: int) -> Any:
    return cached(
        f"{search.__name__}-{shape}-d{d}-r{rotation}-s{SEED}-{BUDGET}",
        lambda: search(Large(d, shape, rotation).loss, start_point(d, SEED), BUDGET, SEED),
    )


def main() -> None:
    table("Loss", "d", "dsml", 'family = "diagonal"', "LM-MA-ES", "VkD-CMA")
    for d in cases([300, 1000, 3000]):
        for shape, rotation in cases(LOSSES if d < 3000 else LOSSES[:2] + LOSSES[-1:]):
            system = f'shape = "{shape}"\nrotation = {rotation}'
            found = [
                run_dsml("large", system, d, SEED, PRECISION, BUDGET, keys)
                for keys in ("", 'family = "diagonal"')
            ] + [by_peer(search, shape, rotation, d) for search in (lm_ma_es, vkd_cma)]
            cells = (
                f"{cost:,}" if loss <= PRECISION else f"loss {loss:.2g}" for loss, cost in found
            )
            row(f"{'Rotated' if rotation else 'Separable'} {shape}", d, *cells)


if __name__ == "__main__":
    main()
