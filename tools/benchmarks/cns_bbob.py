"""Targets reached on the 24 BBOB functions, beside pycma with IPOP restarts.

Usage: cns_bbob.py [DIMENSION...]. pycma takes about 15 minutes in all, so its results are cached.
"""

import json
import os
import sys
from pathlib import Path

import cma
import cocoex
import numpy as np
from cns_peers import PRECISION, Counted, run_dsml, run_pycma
from common import cases, row, sized, table

NAMES = """Sphere, Separable ellipsoid, Separable Rastrigin, Büche-Rastrigin, Linear slope,
Attractive sector, Step ellipsoid, Rosenbrock, Rotated Rosenbrock, Ellipsoid, Discus, Bent cigar,
Sharp ridge, Different powers, Rastrigin, Weierstrass, Schaffer F7, Ill-conditioned Schaffer F7,
Griewank-Rosenbrock, Schwefel, Gallagher 101, Gallagher 21, Katsuura, Lunacek""".split(",")
TARGETS = np.logspace(2, -8, 51)
INSTANCES = cases(range(1, 6))
BUDGET_PER_DIMENSION = sized(10_000, 50)
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "dsml-benchmarks"


def gaps(function: int, dimension: int, instance: int) -> tuple[float, float]:
    """The least distance to the optimal value: ours, then pycma's."""
    problem = cocoex.BareProblem("bbob", function, dimension, instance)
    least, budget = problem.best_value(), BUDGET_PER_DIMENSION * dimension
    seed = 100 * function + instance
    path = CACHE / f"cma-{cma.__version__}" / f"f{function}-d{dimension}-i{instance}-{budget}.json"
    if not path.exists():
        theirs = run_pycma(Counted(problem, least, budget), dimension, seed)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps([theirs.gap, theirs.evaluations]))
    system = f"function = {function}\ninstance = {instance}"
    return (
        run_dsml("bbob", system, dimension, seed, least + 0.99 * PRECISION, budget)[0] - least,
        json.loads(path.read_text())[0],
    )


def main() -> None:
    dimensions = [int(word) for word in sys.argv[1:]] or cases([2, 10, 20])
    table("Function", *(f"d = {d}: {who}" for d in dimensions for who in ("dsml", "pycma")))
    rows = []
    for function, name in enumerate(cases(NAMES), 1):
        found = np.array([[gaps(function, d, i) for i in INSTANCES] for d in dimensions])
        rows.append((found[..., None] <= TARGETS).sum(axis=(1, 3)).ravel())
        row(f"{function} {name.strip()}", *rows[-1])
    row(f"All, of {len(NAMES) * len(INSTANCES) * len(TARGETS)}", *np.sum(rows, axis=0))


if __name__ == "__main__":
    main()
