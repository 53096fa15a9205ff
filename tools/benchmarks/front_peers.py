"""The peers on problems with several objectives. Each is imported only for a result not cached."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from common import sized
from costly_peers import cached
from front_problems import Numbers, Problem

MARKS = sized([50, 100, 200, 500, 1000, 2000, 5000], [30])  # the budgets whose results are kept
Model = Callable[[Any], Numbers]


def nsga_2(members: int, problem: Problem, model: Model, seed: int) -> None:
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.problem import Problem as Box
    from pymoo.core.termination import NoTermination

    lower, upper = np.array([problem.lower, problem.upper], float)
    box = Box(n_var=len(lower), n_obj=len(problem.ideal), xl=lower, xu=upper)
    search = NSGA2(pop_size=members).setup(box, termination=NoTermination(), seed=seed)
    while True:
        points = search.ask()
        search.tell(points.set("F", np.array([model(x) for x in points.get("X")])))


def by_optuna(sampler: str, problem: Problem, model: Model, seed: int) -> None:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        directions=["minimize"] * len(problem.ideal),
        sampler=getattr(optuna.samplers, f"{sampler}Sampler")(seed=seed),
    )
    sides = list(enumerate(zip(problem.lower, problem.upper, strict=True)))
    while True:
        trial = study.ask()
        study.tell(trial, model([trial.suggest_float(f"x{i}", *side) for i, side in sides]))


def como(kernels: int, problem: Problem, model: Model, seed: int) -> None:
    """It needs scales and a reference point, and is given those by which it will be judged."""
    import comocma

    np.random.seed(seed)
    lower, widths = np.array(problem.lower), np.subtract(problem.upper, problem.lower)
    starts = np.random.uniform(0.1, 0.9, (kernels, len(lower)))
    options = {"bounds": [0, 1], "seed": np.nan, "verbose": -9, "verb_log": 0}
    search = comocma.Sofomore(
        comocma.get_cmas(list(starts), 0.2, options),
        [problem.reference] * len(problem.ideal),
        {"archive": False},
    )
    while not search.stop():
        points = search.ask()
        search.tell(points, [problem.scaled(model(lower + widths * x)).tolist() for x in points])


@dataclass(frozen=True)
class Peer:
    package: str
    search: Callable[[Any, Problem, Model, int], None]
    settings: tuple[Any, ...]  # of which the best counts, for each problem and budget
    seeds: int = 3
    most_evaluations: int = MARKS[-1]
    objectives: range = range(2, 7)


# TPE, and COMO-CMA-ES with more than two objectives, take too long to go further. Optuna's Gaussian
# process takes minutes for one short run, and is left out.
PEERS = {
    "NSGA-II": Peer("pymoo", nsga_2, (20, 100)),
    "TPE": Peer("optuna", by_optuna, ("TPE",), most_evaluations=sized(200, MARKS[-1])),
    "COMO": Peer("comocma", como, (3, 10), objectives=range(2, 3)),
    "COMO-3-4": Peer("comocma", como, (3, 10), 1, sized(1000, MARKS[-1]), range(3, 5)),
}


class Spent(Exception):
    pass


def run(peer: Peer, setting: Any, problem: Problem, seed: int) -> list[float]:
    values: list[Numbers] = []

    def model(x: Any) -> Numbers:
        if len(values) == peer.most_evaluations:
            raise Spent
        values.append(problem(x))
        return values[-1]

    with contextlib.suppress(Spent):
        peer.search(setting, problem, model, seed)
    return [problem.percent(values[:mark]) for mark in MARKS if mark <= peer.most_evaluations]


def percents_of(peer: Peer, problem: Problem) -> dict[int, float]:
    """The median of the seeds at each budget; a peer that stopped sooner keeps what it had. It is
    empty if the peer does not apply, or is neither cached nor installed."""
    if len(problem.ideal) not in peer.objectives:
        return {}
    found = [
        [
            cached(
                peer.package,
                f"front-{setting}-{problem.name}-s{seed}-{peer.most_evaluations}",
                partial(run, peer, setting, problem, seed),
            )
            for seed in range(1, sized(peer.seeds, 1) + 1)
        ]
        for setting in peer.settings
    ]
    if any(None in each for each in found):
        return {}
    best = np.median(found, axis=1).max(axis=0)
    return {mark: best[min(at, len(best) - 1)] for at, mark in enumerate(MARKS)}
