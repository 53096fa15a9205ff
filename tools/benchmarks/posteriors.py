"""[posterior] against known answers, and beside emcee and dynesty.

A run is right if all means are within 0.1 deviations, all deviations within 10%, and the log
evidence within 0.2. The sampler was tuned on seeds 1 to 30.
"""

from statistics import median

from common import cases, row, sized, table
from known_posteriors import by_dsml, counts_of
from models.posteriors import PROBLEMS
from posterior_peers import SEEDS as PEERS_SEEDS
from posterior_peers import by_dynesty, by_emcee

SEEDS = cases(range(101, 121))
WITH_PEERS = 5


def least_effort(name: str) -> float:
    """As the peers are tuned: the cheapest setting that is right in nine seeds of ten."""
    d = len(PROBLEMS[name]().first)
    for factor in (0.25, 0.35, 0.5, 0.7, 1):
        particles = round(factor * (200 + 2 * (d + 1) * (d + 2)))
        keys = {"precision": 0.025 / factor, "particles": particles}
        results = [by_dsml(name, seed, **keys) for seed in PEERS_SEEDS]
        if sum(each.is_right for each in results) >= 0.9 * len(results):
            return median(each.evaluations for each in results)
    return float("inf")


def main() -> None:
    others = ("Least effort: dsml", "emcee", "dynesty")
    table("Posterior", "Right", "Failed", "Wrong", "Evaluations", *others)
    for index, name in enumerate(sized(list(PROBLEMS), ["against a bound"])):
        ours = [by_dsml(name, seed) for seed in SEEDS]
        spent = median(each.evaluations for each in ours)
        cells = [""] * len(others)
        if index < WITH_PEERS:
            most = sized(round(30 * spent, -4), 1000)
            costs = [least_effort(name), by_emcee(name, most), by_dynesty(name, most)]
            cells = [
                f"{each:,.0f}" if each < float("inf") else f"over {most:,.0f}" for each in costs
            ]
        row(name, *counts_of(ours), f"{spent:,.0f}", *cells)


if __name__ == "__main__":
    main()
