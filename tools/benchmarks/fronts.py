"""Trade-offs between several objectives, beside NSGA-II, Optuna and COMO-CMA-ES.

A figure is the hypervolume of all points evaluated so far, in percent of the best known front's,
and the median of the seeds. The last column is that of the front which dsml returns.
"""

import argparse
import re
import warnings
from collections import Counter
from typing import Any

import numpy as np
from cns_peers import add_settings, minimize
from common import cases, row, sized, table
from front_peers import MARKS, PEERS, percents_of
from front_problems import PAIRS, Numbers, Problem, problems_of

TIE = 0.005  # in percent: half of the last digit that is shown


def by_dsml(problem: Problem, seed: int, budgets: list[int], keys: dict[str, Any]) -> list[float]:
    """One run: its percent at each budget, and then that of its front."""
    names = [f"f{i + 1}" for i in range(len(problem.ideal))]
    sides = enumerate(zip(problem.lower, problem.upper, strict=True), 1)
    values: list[Numbers] = []

    def model(point: Any) -> dict[str, float]:
        values.append(problem(point))
        return dict(zip(names, values[-1], strict=True))

    front = minimize(
        model,
        parameters={f"x{i}": {"lower": lower, "upper": upper} for i, (lower, upper) in sides},
        objectives=dict.fromkeys(names, "min"),
        stop={"cost": budgets[-1]},
        seed=seed,
        **keys,
    ).front
    returned = np.column_stack([front[name] for name in names])
    return [*(problem.percent(values[:each]) for each in budgets), problem.percent(returned)]


def medians_of(problem: Problem, options: argparse.Namespace) -> list[float]:
    budgets, keys = sorted(options.budgets), {"parallel": options.parallel, **dict(options.set)}
    found = []
    for seed in range(1, options.seeds + 1):
        found.append(by_dsml(problem, seed, budgets, keys))
        for at, budget in enumerate(budgets[:-1] if options.separate else []):
            found[-1][at] = by_dsml(problem, seed, [budget], keys)[0]
    return list(np.median(found, axis=0))


def family_of(problem: Problem) -> str:
    if not problem.name.startswith("RE"):
        return f"bbob-biobj in {len(problem.lower)} dimensions"
    return f"RE with {'two' if len(problem.ideal) == 2 else 'more'} objectives"


def compare(half: str, problems: list[Problem], options: argparse.Namespace) -> None:
    budgets = sorted(options.budgets)
    headings = [f"{each:,} evaluations" for each in budgets]
    pairs: dict[str, list[Any]] = {}  # dsml's and the best peer's, by family, problem and budget
    table(f"The {half} half: dsml / the best peer", *headings, "Returned")
    for problem in problems:
        *ours, returned = medians_of(problem, options)
        peers = {name: percents_of(PEERS[name], problem) for name in options.peers}
        cells, bests = [], []
        for budget, own in zip(budgets, ours, strict=True):
            ran = [(each[budget], name) for name, each in peers.items() if each]
            best, name = max(ran, default=(np.nan, ""))
            cells.append(f"{own:.2f}" + (f" / {best:.2f} {name}" if ran else ""))
            bests.append(best)
        row(problem.name, *cells, f"{returned:.2f}")
        pairs.setdefault(family_of(problem), []).append(list(zip(ours, bests, strict=True)))
    table("Means, and dsml's wins-ties-losses", *headings)
    for family, found in pairs.items():
        row(family, *(tally(*each.T) for each in np.swapaxes(found, 0, 1)))


def tally(ours: Any, bests: Any) -> str:
    if np.isnan(bests).any():
        return f"{ours.mean():.2f}"
    signs = Counter(np.sign(ours - bests) * (abs(ours - bests) > TIE))
    return f"{ours.mean():.2f} / {bests.mean():.2f}, {signs[1]}-{signs[0]}-{signs[-1]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=list(PAIRS), help="both by default")
    parser.add_argument("--problem", default="", help="only those whose names match this pattern")
    parser.add_argument("--seeds", type=int, default=sized(3, 1), help="dsml's")
    budgets = sized([200, 1000, 5000], MARKS)
    parser.add_argument("--budgets", type=int, nargs="+", choices=MARKS, default=budgets)
    parser.add_argument("--separate", action="store_true", help="a run of dsml for each budget")
    parser.add_argument("--parallel", type=int, help="dsml's; the peers keep their own")
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--no-peers", dest="peers", action="store_const", const=[])
    add_settings(parser)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for half in [options.half] if options.half else cases(list(PAIRS)):
        problems = [each for each in problems_of(half) if re.search(options.problem, each.name)]
        if problems:
            compare(half, sized(problems, [problems[0], problems[-1]]), options)


if __name__ == "__main__":
    main()
