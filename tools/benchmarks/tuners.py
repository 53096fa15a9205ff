"""Compares DSML's tuners with every fixed setting, at equal cost, and prints a Markdown table.

python tools/benchmarks/tuners.py [--plot FILE.png] [TITLE...]
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from common import row, sized, table
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from study_problems import PROBLEMS, Problem, Timescales, fixed
from study_sweeps import Scores, scores

MULTIPLES = sized([0.5, 1, 1.5, 2, 3], [1.0])
TUNERS = {"auto": "#0072b2", "rdsa": "#cc79a7"}


@dataclass(frozen=True)
class Best:
    """The best of a grid, scored again on other seeds: its first scores were partly luck."""

    setting: Timescales
    scores: Scores


@dataclass(frozen=True)
class Comparison:
    """Scores are signed so that higher is better."""

    problem: Problem
    strategy: Best
    futures: Best
    unselected: Scores
    tuned: dict[str, Scores]

    def goal(self) -> float:
        """What the best setting in hindsight reaches in three seeds of four."""
        best = max(self.strategy, self.futures, key=lambda best: float(np.median(best.scores)))
        return float(np.percentile(best.scores, 25, method="higher"))

    def shown(self, signed: Scores) -> Scores:
        return -signed if self.problem.is_loss else signed

    def figure(self, signed: Scores) -> str:
        median = float(np.median(self.shown(signed)))
        return f"{median:.0f}" if 1000 <= abs(median) < 1e7 else f"{median:.3g}"

    def multiple_needed(self, tuner: str) -> str:
        """The first at which the tuner's median reaches the goal, to a part in a thousand."""
        reached = np.median(self.tuned[tuner], axis=1) >= self.goal() - 1e-3 * abs(self.goal())
        needed = np.array(MULTIPLES)[reached]
        return f"{needed[0]:g}" if needed.size else f"> {MULTIPLES[-1]}"


def best_of(problem: Problem, grid: Sequence[Timescales]) -> Best:
    jobs = {setting: {**problem.keys, **fixed(*setting)} for setting in grid}
    best = max(grid, key=lambda setting: float(np.median(scores(jobs[setting], [problem.cost]))))
    return Best(best, scores(jobs[best], [problem.cost], range(11, 21))[0])


def compare(problem: Problem) -> Comparison:
    alone = scores({**problem.keys, "dsml.selection": "none", "dsml.mu": 100}, [problem.cost])[0]
    costs = [multiple * problem.cost for multiple in MULTIPLES]
    tuned = {tuner: scores({**problem.keys, "dsml.tuner": tuner}, costs) for tuner in TUNERS}
    return Comparison(
        problem,
        best_of(problem, problem.strategies),
        best_of(problem, problem.futures),
        alone,
        tuned,
    )


def table_row(result: Comparison) -> list[str]:
    return [
        result.problem.title + (" (loss)" if result.problem.is_loss else ""),
        f"{result.problem.cost:.0e}".replace("+0", ""),
        result.figure(result.unselected),
        f"{result.figure(result.strategy.scores)} ({result.strategy.setting[0]})",
        f"{result.figure(result.futures.scores)} {result.futures.setting}",
        result.figure(result.tuned["auto"][MULTIPLES.index(1)]),
        result.figure(result.tuned["auto"][-1]),
        *(result.multiple_needed(tuner) for tuner in TUNERS),
    ]


def draw_panel(axes: Axes, result: Comparison) -> None:
    for tuner in result.tuned:
        colour = TUNERS[tuner]
        low, middle, high = np.percentile(
            result.shown(result.tuned[tuner]), [25, 50, 75], axis=1, method="nearest"
        )
        axes.plot(MULTIPLES, middle, color=colour, label=tuner, lw=2 if tuner == "auto" else 1)
        if tuner == "auto":
            axes.fill_between(MULTIPLES, low, high, color=colour, alpha=0.2, lw=0)
    for best, marker, colour, label in [
        (result.futures, "D", "black", "best fixed (μ, τ)"),
        (result.strategy, "o", "#d55e00", "best (1,λ)-ES"),
    ]:
        level = float(np.median(result.shown(best.scores)))
        axes.plot([1], [level], marker, color=colour, label=label, ms=5, zorder=3)
        axes.plot([1, MULTIPLES[-1]], [level, level], ":", color=colour, lw=1)
    axes.set_title(result.problem.title + (" (loss)" if result.problem.is_loss else ""), size=10)
    axes.set_xticks([1, 2, 3], ["1×", "2×", "3×"])
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    if result.problem.title == "noisy-quadratic":
        axes.set_yscale("log")


def draw(results: list[Comparison], path: str) -> None:
    rows = len(results) // 5 + 1
    figure = Figure(figsize=(11, 2.1 * rows), layout="constrained")
    panels = figure.subplots(rows, 5, squeeze=False).flatten()
    for axes, result in zip(panels, results, strict=False):
        draw_panel(axes, result)
    for axes in panels[len(results) :]:
        axes.axis("off")
    panels[-1].legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False)
    figure.supxlabel("cost, in multiples of the fixed settings' budget", size=10)
    figure.supylabel("median score", size=10)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("titles", nargs="*", help="only the problems whose titles start so")
    parser.add_argument("--plot", metavar="FILE")
    arguments = parser.parse_args()
    heading = ["System", "Cost", "No selection", "Best ES (μ)", "Best (μ, τ)", "auto", "auto, 3×"]
    heading += [f"× {tuner}" for tuner in TUNERS]
    table(*heading)
    results = []
    for problem in PROBLEMS:
        if problem.title.startswith(tuple(arguments.titles or [""])):
            results.append(compare(problem))
            row(*table_row(results[-1]))
    if arguments.plot:
        draw(results, arguments.plot)


if __name__ == "__main__":
    main()
