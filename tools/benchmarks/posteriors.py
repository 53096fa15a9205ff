"""[posterior] against known answers, and beside emcee and dynesty.

A run is right if all means are within 0.1 deviations, all deviations within 10%, and the log
evidence within 0.2. The sampler was tuned on seeds 1 to 30.
"""

from statistics import median

from common import cases, row, sized, table
from known_posteriors import by_dsml, counts_of
from models.posteriors import PROBLEMS
from posterior_peers import by_dynesty, by_emcee

SEEDS = cases(range(101, 121))
WITH_PEERS = 5
MOST = sized(90000, 1000)  # evaluations of a peer


def main() -> None:
    others = ("emcee", "dynesty")
    table("Posterior", "Right", "Failed", "Wrong", "Evaluations", *others)
    for index, name in enumerate(sized(list(PROBLEMS), ["against a bound"])):
        ours = [by_dsml(name, seed) for seed in SEEDS]
        spent = median(each.evaluations for each in ours)
        cells = [""] * len(others)
        if index < WITH_PEERS:
            costs = [by_emcee(name, MOST), by_dynesty(name, MOST)]
            cells = [
                f"{each:,.0f}" if each < float("inf") else f"over {MOST:,.0f}" for each in costs
            ]
        row(name, *counts_of(ours), f"{spent:,.0f}", *cells)


if __name__ == "__main__":
    main()
