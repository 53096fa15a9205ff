"""Hundreds and thousands of dimensions, beside LM-MA-ES and VkD-CMA, and the cigar in 100.

A cell has the evaluations to a loss of 1e-8, or else the loss after 300,000. The low-rank family
was tuned on other rotations and starts, in 300 and 1,000 dimensions.
"""

from typing import Any

from cns_peers import PRECISION, job_for, run_dsml, start_point
from coco_peers import cached
from common import cases, row, sized, table, train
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


def cigar_without_restart(seed: int, keys: str) -> bool:
    system = f'shape = "long cigar"\nrotation = {seed}'
    stop = f"target = {PRECISION}\ncost = {sized(150_000, 100)}"
    keys += "\ndescent = false\nrestarts = 0"
    return bool(train(job_for("large", system, 100, seed, keys, stop))["loss"] <= PRECISION)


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
    seeds = cases(range(11, 21))
    table("Cigar of condition 1e8 in 100 dimensions", "Seeds whose first search reaches 1e-8")
    for keys in ("wait_for_gains = true", "wait_for_gains = false"):
        row(keys, f"{sum(cigar_without_restart(seed, keys) for seed in seeds)} of {len(seeds)}")


if __name__ == "__main__":
    main()
