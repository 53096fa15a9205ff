"""Targets reached on COCO's 24 noiseless functions, beside the best peer at each budget.

All begin at the origin. The peers get BBOB's box, and a deviation of 2; dsml gets nothing but
stop.cost. It was tuned on instances 1 to 15.
"""

from typing import Any

import cocoex
import numpy as np
from cns_peers import parser_for, scores_of
from coco_peers import TARGETS, Traced, bipop, cached, first_hits, hits_of, lq_cma, slsqp
from coco_plot import plot_targets, share
from common import cases, row, sized, table
from models.bbob import Bbob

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
    "d = 5": (5, 0, None, ["descent", "surrogate"]),
    "d = 20": (20, 0, None, ["descent"]),
    "d = 5, rough": (5, 1e-4, None, ["descent", "surrogate"]),
    "d = 5, parallel = 16": (5, 0, 16, ["descent", "surrogate"]),
}


def by_dsml(problem: Any, per_dimension: int, roughness: float = 0, **keys: Any) -> list[float]:
    f, d, i, least = problem.function, problem.dimension, problem.instance, problem.best_value()
    loss, target = Bbob(d, f, i, roughness).loss, least + 0.99 * TARGETS[-1]
    losses = scores_of(loss, np.zeros(d), per_dimension * d, target, seed=100 * f + i, **keys)
    return first_hits(np.subtract(losses, least))


def by_peer(problem: Any, name: str) -> Any:
    (search, budget), f, d, i = PEERS[name], problem.function, problem.dimension, problem.instance
    traced = Traced(problem, problem.best_value(), sized(budget, 10) * d)
    return cached(
        f"{search.__name__}-f{f}-d{d}-i{i}-{traced.budget}",
        lambda: hits_of(search, traced, d, 100 * f + i),
    )


def shares(hits: Any, dimension: int, most: int) -> str:
    return " / ".join(share(hits, each * dimension) for each in BUDGETS if each <= most)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("dimensions", type=int, nargs="*", default=cases([2, 5, 10, 20]))
    parser.add_argument("--most", type=int, default=BUDGETS[-1], help="dsml's budget, over d")
    options = parser.parse_args()
    peers = {} if options.alone else PEERS
    budgets = {"dsml": options.most} | {name: budget for name, (_, budget) in peers.items()}

    def problems(dimension: int) -> list[Any]:
        pairs = [(f, i) for f in cases(range(1, 25)) for i in INSTANCES[: options.seeds]]
        return [cocoex.BareProblem("bbob", f, dimension, i) for f, i in pairs]

    def ours(dimension: int, **keys: Any) -> list[list[float]]:
        most = sized(options.most, 10)
        return [by_dsml(each, most, **dict(options.set) | keys) for each in problems(dimension)]

    curves: dict[int, dict[str, Any]] = {}
    table("% of targets at 20 d / 100 d / 1000 d", *budgets)
    for d in options.dimensions:
        curves[d] = {"dsml": ours(d)}
        curves[d] |= {name: [by_peer(each, name) for each in problems(d)] for name in peers}
        row(f"d = {d}", *(shares(hits, d, budgets[who]) for who, hits in curves[d].items()))

    table(f"d = {d}", *budgets)
    for group, functions in cases(list(GROUPS.items())):
        among = [each.function in functions for each in problems(d)]
        parts = {who: np.array(hits)[among] for who, hits in curves[d].items()}
        row(group, *(shares(hits, d, budgets[who]) for who, hits in parts.items()))
    if options.alone:
        return

    plot_targets("bbob", curves, BUDGETS[-1], budgets)
    table("Problems", "Turned off", "% of targets at 20 d / 100 d / 1000 d")
    for name, (d, roughness, parallel, switches) in cases(list(ABLATIONS.items())):
        for switch in ("", *switches):
            keys = {switch: False} if switch else {}
            hits = ours(d, roughness=roughness, parallel=parallel, **keys)
            row(name, switch or "nothing", shares(hits, d, options.most))


if __name__ == "__main__":
    main()
