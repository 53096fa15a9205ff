"""Mixed, noisy and many-welled problems on small budgets, beside Optuna and random search.

The parts are: ranks, by the true loss of the answer that each method returns; wide, for Hartmann-6
in rounds of 63; and time, for how long dsml takes to propose such a round.
"""

import argparse
import time
import warnings
from functools import partial
from typing import Any

import numpy as np
from cns_peers import batches, dsml
from common import QUICK, row, sized, table
from costly_peers import cached, halves, optuna_answers, parser_for
from models.costly import HELD_OUT, TUNED, Problem, ackley, box

BUDGETS = sized([50, 100, 200], [10])  # Optuna's GP needs PyTorch from its eleventh trial on
WIDTH, ROUNDS, CLOSE = sized(63, 4), 4, 0.05
# Each sampler's name in Optuna, and its seeds. One run of the GP takes up to three minutes.
PEERS = {"Optuna's TPE": ("TPE", 3), "Optuna's GP": ("GP", 1), "Random search": ("Random", 5)}
SHORTER = {("Optuna's GP", "tuned"): BUDGETS[:2]}


def search_for(
    problem: Problem, seed: int, budget: int, keys: Any, width: int | None = None
) -> Any:
    return dsml.Search(
        parameters=problem.parameters,
        constraints=problem.constraints,
        stop={"cost": budget},
        seed=seed,
        parallel=width,
        **dict(keys),
    )


def by_dsml(problem: Problem, seed: int, budget: int, keys: Any) -> tuple[float, int]:
    """The answer's true loss, and the evaluations that were spent."""
    with search_for(problem, seed, budget, keys) as search:
        spent = sum(len(points) for _, points, _ in batches(search, problem.noisy(seed)))
        return problem.true_loss(search.result.parameters), spent


def by_peer(name: str, problem: Problem, rounds: int, width: int = 1) -> Any:
    """The true losses by seed and round, or None if the peer is neither cached nor installed."""
    sampler, seeds = PEERS[name]
    found = [
        cached(
            "optuna",
            f"{sampler}-{problem.name}-s{seed}-{rounds}x{width}",
            partial(optuna_answers, sampler, problem, seed, rounds, width),
        )
        for seed in range(1, sized(seeds, 1) + 1)
    ]
    return None if None in found else np.array(found)


def ranks(losses: tuple[Any, ...]) -> list[float]:
    """Each method's rank from 1, averaged over every way to pick one seed for each method."""
    return [
        0.5 + sum(np.mean((own[:, None] > rival) + (own[:, None] == rival) / 2) for rival in losses)
        for own in losses
    ]


def compare(half: str, problems: list[Problem], options: argparse.Namespace) -> None:
    seeds, keys = range(1, options.seeds + 1), options.set
    ours = np.array([[[by_dsml(p, s, b, keys) for b in BUDGETS] for s in seeds] for p in problems])
    losses = {"dsml": ours[..., 0]}  # by problem, seed and budget
    for name in [] if options.no_peers else PEERS:
        budgets = SHORTER.get((name, half), BUDGETS)
        found = [by_peer(name, each, budgets[-1]) for each in problems]
        if any(each is None for each in found):
            print(f"\n{name} is left out of the {half} half: it is neither cached nor installed.")
        else:
            losses[name] = np.array(found)[..., np.subtract(budgets, 1)]
    if options.each or options.no_peers:
        table(f"Median true loss at {' / '.join(map(str, BUDGETS))}", *losses)
        for index, problem in enumerate(problems):
            medians = (np.median(each[index], axis=0) for each in losses.values())
            row(problem.name, *(" / ".join(f"{loss:.4g}" for loss in each) for each in medians))
    table(f"Mean rank on {len(problems)} {half} problems", *losses, "Most that dsml spent")
    for at, budget in enumerate(BUDGETS):
        ran = {name: each[..., at] for name, each in losses.items() if at < each.shape[-1]}
        places = np.mean([ranks(each) for each in zip(*ran.values(), strict=True)], axis=0)
        means = {name: f"{place:.2f}" for name, place in zip(ran, places, strict=True)}
        cells = (means.get(name, "not run") for name in losses)
        row(f"{budget} evaluations", *cells, f"{ours[:, :, at, 1].max():.0f}")


def wide_by_dsml(problem: Problem, seed: int, keys: Any) -> list[float]:
    """The answer's true loss after each round."""
    answers = np.full(ROUNDS, np.inf)
    with search_for(problem, seed, ROUNDS * WIDTH, keys, WIDTH) as search:
        for rounds, _, _ in batches(search, problem.noisy(seed), WIDTH, ROUNDS):
            answers[rounds - 1 :] = problem.true_loss(search.result.parameters)
    return list(answers)


def compare_wide(options: argparse.Namespace) -> None:
    problem, seeds = TUNED[0], range(1, sized(11, 1) + 1)
    losses = {"dsml": np.array([wide_by_dsml(problem, seed, options.set) for seed in seeds])}
    for name in [] if options.no_peers else ["Optuna's TPE", "Random search"]:
        if (found := by_peer(name, problem, ROUNDS, WIDTH)) is not None:
            losses[name] = found
    headings = (f"Round {each + 1}" for each in range(ROUNDS))
    table(f"Hartmann-6 at width {WIDTH}: median loss", *headings, f"Seeds within {CLOSE}")
    for name, found in losses.items():
        medians = (f"{each:.2g}" for each in np.median(found, axis=0))
        row(name, *medians, f"{sum(found[:, -1] <= CLOSE)} of {len(found)}")


def time_proposals(keys: Any) -> None:
    """The budget is larger, so that no round is one of the last."""
    problem, points = Problem("ackley-20", ackley, box(20, -5, 10), 0.3), sized(1000, 10)
    seconds, told = [], 0
    with search_for(problem, 1, 2 * points, keys, WIDTH) as search:
        model, batch = problem.noisy(1), search.ask()
        while told < points:
            scores, began = [model(each) for each in batch], time.process_time()
            search.tell(batch, scores)
            told, batch = told + len(batch), search.ask()
            seconds.append(time.process_time() - began)
    table("Seconds to propose a round in 20 dimensions", f"With {told:,} points", "Most until then")
    row("dsml", f"{seconds[-1]:.3f}", f"{max(seconds):.3f}")


def main() -> None:
    parser = parser_for(__doc__, ["ranks", "wide", "time"])
    parser.add_argument("--seeds", type=int, default=sized(5, 1), help="dsml's, for the ranks")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for half, problems in halves(options, TUNED, HELD_OUT).items():
        if "ranks" in options.part:
            compare(half, problems[-3:] if QUICK else problems, options)
    if "wide" in options.part:
        compare_wide(options)
    if "time" in options.part:
        time_proposals(options.set)


if __name__ == "__main__":
    main()
