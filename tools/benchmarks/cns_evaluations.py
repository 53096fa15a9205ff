"""Median evaluations to a loss of 1e-8 in 10 dimensions beside pycma, with and without a
surrogate."""

from statistics import median

from cns_peers import PRECISION, Counted, run_dsml, run_pycma
from common import cases, row, sized, table
from models.classics import Classic

DIMENSION = 10
BUDGET = sized(100_000, 50)


def evaluations(shape: str, seed: int, surrogate: bool) -> tuple[int, int]:
    system, cns = f'shape = "{shape}"\nrotation = {seed}', f"surrogate = {str(surrogate).lower()}"
    _, ours = run_dsml("classics", system, DIMENSION, seed, PRECISION, BUDGET, cns)
    counted = Counted(Classic(DIMENSION, shape, seed).loss, 0, BUDGET)
    return ours, run_pycma(counted, DIMENSION, seed, surrogate).evaluations


def main() -> None:
    table("Loss", "Surrogate", "dsml", "pycma", "Ratio")
    for surrogate, seeds in [(False, 15), (True, 5)]:
        for shape in cases(["Sphere", "Rotated ellipsoid", "Rosenbrock"]):
            pairs = [evaluations(shape, seed, surrogate) for seed in cases(range(1, seeds + 1))]
            ours, theirs = map(median, zip(*pairs, strict=True))
            row(shape, "yes" if surrogate else "no", ours, theirs, f"{ours / theirs:.2f}")


if __name__ == "__main__":
    main()
