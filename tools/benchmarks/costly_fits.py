"""Least-squares problems on small budgets, beside COBYQA, Py-BOBYQA and DFO-LS.

A point solves a problem if its true loss has come all but 1e-3 of the way from the start's to the
least (Moré and Wild's test). A model gives its loss or its residuals: smooth, printed to 4 digits,
or each with 1% of noise. The parts are: serial; wide, in rounds of 63; and rosenbrock, likewise.
"""

import argparse
import os
import warnings
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from cns_peers import batches, dsml
from common import cases, row, sized, table
from costly_peers import cached, cobyqa, dfo_ls, halves, parser_for, py_bobyqa
from models.classics import Classic
from models.more_wild import FOURTEEN, HELD_OUT, PROBLEMS, Problem

TOLERANCE, NOISE = 1e-3, 0.01
BUDGETS = sized([100, 300], [20])
WIDTH, ROUNDS = sized(63, 8), sized([5, 10, 20], [2])
SEEDS = {"smooth": [1], "rounded": [1], "noisy": cases([1, 2, 3])}
FORMS = ["loss", "residuals"]
# Each peer's package, its function, and whether that has an option for noise.
PEERS: dict[str, dict[str, tuple[str, Any, bool]]] = {
    "loss": {"COBYQA": ("cobyqa", cobyqa, False), "Py-BOBYQA": ("Py-BOBYQA", py_bobyqa, True)},
    "residuals": {"DFO-LS": ("DFO-LS", dfo_ls, True)},
}
LARGEST = {"loss": 1e40, "residuals": 1e20}  # what a peer gets for an overflow, which would end it


class Settled(Exception):
    """No further evaluation could change how a run is scored."""


class Model:
    """It notes the true loss at each point, and the loss that the method saw there."""

    def __init__(self, problem: Problem, form: str, variant: str, seed: int) -> None:
        self.problem, self.form, self.variant, self.seed = problem, form, variant, seed
        self.goal = problem.least + TOLERANCE * (problem.loss(problem.start) - problem.least)
        self.rng = np.random.default_rng(seed)
        self.true: list[float] = []
        self.seen: list[float] = []

    def __call__(self, x: Any) -> Any:
        residuals = self.problem.residuals(x)
        self.true.append(residuals @ residuals)
        given = residuals if self.form == "residuals" else np.array(self.true[-1:])
        if self.variant == "rounded":
            given = np.array([float(f"{each:.4g}") for each in given.tolist()])
        if self.variant == "noisy":
            given = given * (1 + NOISE * self.rng.standard_normal(len(given)))
        self.seen.append(given @ given if self.form == "residuals" else given[0])
        return given if self.form == "residuals" else float(given[0])


class Outcomes(NamedTuple):
    """Of one method, by problem, seed and budget."""

    hits: Any  # the evaluations or rounds until a point solved it, or infinity
    answers: Any  # whether the answer that was returned solves it
    spent: Any  # evaluations


def outcomes_of(runs: Any) -> Outcomes:
    return Outcomes(*np.moveaxis(np.array(runs, float), -1, 0))


def first_hit(model: Model, rounds: Any) -> float:
    return float(np.min(rounds, where=np.array(model.true) <= model.goal, initial=np.inf))


def by_dsml(model: Model, budget: int, width: int | None, keys: Any) -> tuple[float, bool, int]:
    """A run for each budget, since dsml plans for the one that it is given."""
    problem, each_round, ends = model.problem, width or 1, [0.0]
    keys = dict(keys, residuals=model.form == "residuals", seed=model.seed, parallel=width)
    with dsml.Search(problem.start, stop={"cost": budget * each_round}, **keys) as search:
        for _, points, _ in batches(search, model, each_round, budget if width else np.inf):
            ends += list(ends[-1] + 1 + np.arange(len(points)) // each_round)
            if model.variant != "noisy" and np.nanmin(model.true) <= model.goal:
                break
        is_solved = problem.loss(search.result.x) <= model.goal
    return first_hit(model, ends[1:]), is_solved, len(model.true)


def run_peer(solve: Any, model: Model) -> list[tuple[float, bool, int]]:
    """Each peer returns the point with the least loss that it saw, so one run serves all budgets.
    It is ended once that point is further inside the goal than noise could undo."""
    margin = 1 + 10 * NOISE * (model.variant == "noisy")

    def objective(x: Any) -> Any:
        given, largest = model(x), LARGEST[model.form]
        if margin * model.true[-1] <= model.goal:
            raise Settled
        return np.clip(np.nan_to_num(given, nan=largest), -largest, largest)

    np.random.seed(model.seed)
    with suppress(Settled):
        solve(objective, model.problem.start.copy(), BUDGETS[-1])
    hit = first_hit(model, 1.0 + np.arange(len(model.true)))
    answers = (model.true[np.nanargmin(model.seen[:budget])] for budget in BUDGETS)
    return [(hit, bool(each <= model.goal), len(model.true)) for each in answers]


def by_peer(name: str, form: str, variant: str, problems: list[Problem]) -> list[Outcomes]:
    """With its defaults, and with its option for noise. Empty if neither cached nor installed."""
    package, solve, has_option = PEERS[form][name]
    ways = {"default": solve}
    if has_option and variant != "smooth":
        ways["for-noise"] = partial(solve, for_noise=True)
    found = []
    for way, solve in ways.items():
        runs = [
            [
                cached(
                    package,
                    f"{way}-{problem.name}-{variant}-s{seed}-{BUDGETS[-1]}",
                    partial(run_peer, solve, Model(problem, form, variant, seed)),
                )
                for seed in SEEDS[variant]
            ]
            for problem in problems
        ]
        if any(None in each for each in runs):
            return []
        found.append(outcomes_of(runs))
    return found


def solved(found: Outcomes, budgets: list[int], by_answer: bool = False) -> Any:
    """For each budget, as a mean over the seeds."""
    return (found.answers if by_answer else found.hits <= budgets).mean(axis=1).sum(axis=0)


def cell(ways: list[Outcomes], budgets: list[int], by_answer: bool) -> str:
    """The better way at each budget, with a star where that is the option for noise."""
    counts = np.array([solved(each, budgets, by_answer) for each in ways])
    best = (f"{round(each.max(), 1):g}" + "\\*" * int(each.argmax()) for each in counts.T)
    return " / ".join(best) if ways else "not run"


def measure(problems: list[Problem], options: argparse.Namespace, width: int | None) -> Any:
    """By variant and method, the outcomes of each way to run that method."""
    found: dict[str, dict[str, list[Outcomes]]] = {variant: {} for variant in options.variant}
    for variant, methods in found.items():
        for form in options.form:
            runs = [
                [
                    [
                        by_dsml(Model(problem, form, variant, seed), budget, width, options.set)
                        for budget in (ROUNDS if width else BUDGETS)
                    ]
                    for seed in SEEDS[variant]
                ]
                for problem in problems
            ]
            methods[f"dsml, {form}"] = [outcomes_of(runs)]
            for name in [] if options.no_peers else PEERS[form]:
                methods[name] = by_peer(name, form, variant, problems)
    return found


def print_each(found: Any, problems: list[Problem], unit: str) -> None:
    for variant, methods in found.items():
        columns = {
            name + ", for noise" * way: each
            for name, ways in methods.items()
            for way, each in enumerate(ways)
        }
        table(f"{unit.capitalize()} to solve, {variant} (! if the answer does not)", *columns)
        for index, problem in enumerate(problems):
            cells = (
                " ".join(
                    "-" if hit == np.inf else f"{hit:.0f}" + "!" * (not answer)
                    for hit, answer in zip(
                        each.hits[index, :, -1], each.answers[index, :, -1], strict=True
                    )
                )
                for each in columns.values()
            )
            row(problem.name, *cells)


def print_totals(found: Any, title: str, budgets: list[int], unit: str) -> None:
    table(f"{title}, solved in {' / '.join(map(str, budgets))} {unit}", *next(iter(found.values())))
    for variant, methods in found.items():
        row(variant, *(cell(ways, budgets, False) for ways in methods.values()))
    if "noisy" in found:
        noisy = found["noisy"].items()
        row("noisy, by the answer", *(cell(ways, budgets, True) for _, ways in noisy))
        if unit == "evaluations":
            spent = [ways[0].spent for name, ways in noisy if name.startswith("dsml")]
            most = " / ".join(f"{each:.0f}" for each in np.max(spent, axis=(0, 1, 2)))
            print(f"\nUnder noise dsml spent at most {most} evaluations.")


def plot(found: Any, title: str, unit: str, path: str) -> None:
    """A row of panels for each form. A peer has the way that solved more by the last budget."""
    from matplotlib.figure import Figure

    forms = [form for form in FORMS if f"dsml, {form}" in next(iter(found.values()))]
    figure = Figure(figsize=(3.6 * len(found), 0.4 + 2.7 * len(forms)), layout="constrained")
    panels = figure.subplots(len(forms), len(found), sharex=True, sharey=True, squeeze=False)
    for form, line in zip(forms, panels, strict=True):
        for (variant, methods), panel in zip(found.items(), line, strict=True):
            for name in filter(methods.get, [f"dsml, {form}", *PEERS[form]]):
                is_ours = name not in PEERS[form]
                steps = np.arange(1, (ROUNDS if is_ours and unit == "rounds" else BUDGETS)[-1] + 1)
                curves = [
                    (each.hits[..., -1:] <= steps).mean(axis=1).sum(axis=0)
                    for each in methods[name]
                ]
                best = max(curves, key=lambda curve: curve[-1])
                label = "dsml" if is_ours else name + ", 1 a round" * (unit == "rounds")
                panel.step(steps, best, where="post", label=label, linewidth=1.2 + is_ours)
            panel.set(title=f"{form}, {variant}", xlabel=unit, ylabel="problems solved")
            panel.set_xscale("log" if unit == "rounds" else "linear")
            panel.grid(alpha=0.3)
            panel.label_outer()
        line[0].legend(loc="lower right", fontsize=8)
    figure.suptitle(title)
    figure.savefig(path, dpi=90)
    print(f"\nThe plot is {os.path.abspath(path)}")


def compare(half: str, problems: Any, options: argparse.Namespace, width: int | None) -> None:
    budgets, unit = (ROUNDS, "rounds") if width else (BUDGETS, "evaluations")
    title = f"{len(problems)} {half} problems" + (f" at width {width}" if width else "")
    found = shown = measure(problems, options, width)
    if width:  # the peers take one point a round, so they are only drawn
        shown = {
            variant: {name: ways for name, ways in methods.items() if name.startswith("dsml")}
            for variant, methods in found.items()
        }
    if options.each:
        print_each(shown, problems, unit)
    print_totals(shown, title, budgets, unit)
    if not options.no_plots:
        plot(found, title, unit, f"costly-{unit}-{half}.png")


def rosenbrock(start: Any, seed: int, keys: Any) -> tuple[float, list[int]]:
    """The rounds to 1e-4, and the size of each batch."""
    loss, most, sizes = Classic(10, "Rosenbrock", 0).loss, sized(300, 10), []
    keys = dict(keys, seed=seed, parallel=WIDTH)
    with dsml.Search(start, stop={"cost": most * WIDTH}, **keys) as search:
        for rounds, points, scores in batches(search, loss, WIDTH, most):
            sizes.append(len(points))
            if min(scores) <= 1e-4:
                return rounds, sizes
    return np.inf, sizes


def print_rosenbrock(keys: Any) -> None:
    title = f"Rosenbrock-10 at width {WIDTH}, from"
    table(title, "Median rounds to 1e-4", "Each seed", "Least and most points in a batch")
    starts: dict[str, Any] = {
        "the origin": lambda _: np.zeros(10),
        "(-1.2, 1, ...)": lambda _: [-1.2, 1] * 5,
        "within ±2": lambda seed: np.random.default_rng(seed).uniform(-2, 2, 10),
    }
    for name, start in cases(list(starts.items())):
        runs = [rosenbrock(start(seed), seed, keys) for seed in cases(range(1, 6))]
        rounds, sizes = zip(*runs, strict=True)
        extremes = f"{min(map(min, sizes))}, {max(map(max, sizes))}"
        row(name, f"{np.median(rounds):.0f}", " ".join(map(str, rounds)), extremes)


def main() -> None:
    parser = parser_for(__doc__, ["serial", "wide", "rosenbrock"])
    variants = sized(list(SEEDS), ["noisy"])
    parser.add_argument("--variant", choices=list(SEEDS), nargs="+", default=variants)
    parser.add_argument("--form", choices=FORMS, nargs="+", default=FORMS)
    parser.add_argument("--no-plots", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for part, tuned, width in (("serial", PROBLEMS, None), ("wide", FOURTEEN, WIDTH)):
        for half, problems in cases(list(halves(options, tuned, HELD_OUT).items())):
            if part in options.part:
                compare(half, cases(problems), options, width)
    if "rosenbrock" in options.part:
        print_rosenbrock(options.set)


if __name__ == "__main__":
    main()
