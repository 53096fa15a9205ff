"""Targets reached on COCO's 24 noiseless functions, beside the best peer at each budget.

Usage: cns_bbob.py [DIMENSION...]. All begin at the origin. The peers get BBOB's box, and a
deviation of 2; dsml gets nothing but stop.cost. It was tuned on instances 1 to 15.
"""

import sys
from typing import Any

import cocoex
import numpy as np
from cns_peers import evaluations_of, python_system
from coco_peers import TARGETS, Traced, bipop, cached, first_hits, hits_of, lq_cma, slsqp
from coco_plot import plot_targets, share
from common import cases, row, sized, table

INSTANCES = cases(range(101, 106))
BUDGETS = (20, 100, 1000)  # per dimension
PEERS = {"SLSQP": (slsqp, 1000), "lq-CMA-ES": (lq_cma, 100), "pycma, BIPOP": (bipop, 1000)}
GROUPS = {
    "separable": range(1, 6),
    "mild valleys": range(6, 10),
    "narrow valleys": range(10, 15),
    "many minima on a slope": range(15, 20),
    "many minima, no slope": range(20, 25),
}
# The dimension, the roughness, `parallel`, and the keys of [cns] to turn off, one at a time.
ABLATIONS = {
    "d = 5": (5, 0, 0, ["descent", "surrogate"]),
    "d = 20": (20, 0, 0, ["descent"]),
    "d = 5, rough": (5, 1e-4, 0, ["descent", "surrogate"]),
    "d = 5, parallel = 16": (5, 0, 16, ["descent", "surrogate"]),
}


def problems(dimension: int) -> list[Any]:
    pairs = [(function, instance) for function in cases(range(1, 25)) for instance in INSTANCES]
    return [cocoex.BareProblem("bbob", f, dimension, i) for f, i in pairs]


def by_dsml(problem: Any, keys: str = "", roughness: float = 0, parallel: int = 0) -> list[float]:
    least, budget = problem.best_value(), sized(BUDGETS[-1], 10) * problem.dimension
    system = f"function = {problem.function}\ninstance = {problem.instance}\n"
    system += f"roughness = {roughness}"
    head = f"parallel = {parallel}" if parallel else ""
    job = (
        f"seed = {100 * problem.function + problem.instance}\n{head}\n"
        f"{python_system('bbob', problem.dimension, system)}[cns]\n{keys}\n"
        f"[stop]\ncost = {budget}\ntarget = {least + 0.99 * TARGETS[-1]}\n"
    )
    return first_hits(evaluations_of(job, budget)["loss"] - least)


def by_peer(problem: Any, name: str) -> Any:
    (search, budget), f, d, i = PEERS[name], problem.function, problem.dimension, problem.instance
    traced = Traced(problem, problem.best_value(), sized(budget, 10) * d)
    return cached(
        f"{search.__name__}-f{f}-d{d}-i{i}-{traced.budget}",
        lambda: hits_of(search, traced, d, 100 * f + i),
    )


def shares(hits: Any, dimension: int, most: int = BUDGETS[-1]) -> str:
    return " / ".join(share(hits, each * dimension) for each in BUDGETS if each <= most)


def main() -> None:
    budgets = {name: budget for name, (_, budget) in PEERS.items()}
    curves: dict[int, dict[str, Any]] = {}
    table("% of targets at 20 d / 100 d / 1000 d", "dsml", *PEERS)
    for d in [int(word) for word in sys.argv[1:]] or cases([2, 5, 10, 20]):
        curves[d] = {"dsml": [by_dsml(each) for each in problems(d)]}
        curves[d] |= {name: [by_peer(each, name) for each in problems(d)] for name in PEERS}
        cells = (shares(hits, d, budgets.get(who, BUDGETS[-1])) for who, hits in curves[d].items())
        row(f"d = {d}", *cells)
    plot_targets("bbob", curves, BUDGETS[-1], budgets)

    table(f"d = {d}", "dsml", *PEERS)
    for group, functions in cases(list(GROUPS.items())):
        among = [each.function in functions for each in problems(d)]
        parts = {who: np.array(hits)[among] for who, hits in curves[d].items()}
        row(group, *(shares(hits, d, budgets.get(who, BUDGETS[-1])) for who, hits in parts.items()))

    table("Problems", "Turned off", "% of targets at 20 d / 100 d / 1000 d")
    for name, (d, roughness, parallel, switches) in cases(list(ABLATIONS.items())):
        for switch in ("", *switches):
            keys = switch and f"{switch} = false"
            hits = [by_dsml(each, keys, roughness, parallel) for each in problems(d)]
            row(name, switch or "nothing", shares(hits, d))


if __name__ == "__main__":
    main()
