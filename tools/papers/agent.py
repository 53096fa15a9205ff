"""An agent that learns how to mutate, examined on tasks that it has never seen."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dsml.report.style import COLOURS, GREY
from dsml.run import Array
from papers.lab import BEST_OF_TEN, Check, Job, Lab, panels

AGENT: Job = {"system.name": "meta-learner", "system.exam_tasks": 2, "history.rows": 4}
DSML: Job = {"dsml.tuner": "auto"}  # an empty table
CNS: Job = {"cns.field": "mutator", "cns.steps": 128}
UNITS, COST = 32, 1e6
FRESH = 20  # the cost of one generation, after which an agent helps or harms by chance

Exams = dict[str, Array]  # each metric, by seed


def strategy(mu: int) -> Job:
    return {"dsml.selection": "present", "dsml.mu": mu}


def examine(lab: Lab, job: Job, cost: float, seeds: int) -> Exams:
    runs = lab.sweep(AGENT | job | {"stop.cost": cost}, {"seed": range(1, seeds + 1)})
    metrics = [run.summary["metrics"] for run in runs]
    found = {name: np.array([each[name] for each in metrics]) for name in metrics[0]}
    return found | {"speed_up": found["uniform_halving_time"] / found["halving_time"]}


def _median(exams: Exams, name: str = "speed_up") -> float:
    return float(np.median(exams[name]))


def _draw(
    axes: Axes, places: list[float], exams: list[Exams], name: str, label: str, colour: str
) -> None:
    low, middle, high = np.transpose([np.percentile(each[name], [25, 50, 75]) for each in exams])
    axes.plot(places, middle, color=colour, label=label, marker="o", markersize=3)
    axes.fill_between(places, low, high, color=colour, alpha=0.2, lw=0)


def _growth(lab: Lab, axes: Axes, trained: Exams) -> list[Check]:
    """The power of the number of weights with which the time to learn grows."""
    units = [10, UNITS] if lab.quick else [10, 18, UNITS, 56, 100]
    exams = [
        trained
        if n == UNITS
        else examine(
            lab, DSML | {"system.units": n}, COST / (2 if lab.quick else 1), 2 if lab.quick else 5
        )
        for n in units
    ]
    weights = [float(n * n) for n in units]
    _draw(axes, weights, exams, "halving_time", "trained by DSML", COLOURS[0])
    _draw(axes, weights, exams, "uniform_halving_time", "best uniform step", GREY)
    axes.set(xscale="log", yscale="log", xlabel="weights", ylabel="generations", xlim=(70, 15000))
    axes.legend()
    times = [
        [_median(each, name) for name in ("halving_time", "uniform_halving_time")] for each in exams
    ]
    own, uniform = np.polyfit(np.log(weights), np.log(times), 1)[0]
    return [
        Check.near("power of d in a uniform step's time", uniform, 1, 0.1),
        Check("in a trained agent's", own, high=0.7),
        Check(f"speed-up with {weights[-1]:,.0f} weights", _median(exams[-1]), low=3),
    ]


def redraw(lab: Lab) -> tuple[Figure, list[Check]]:
    figure, (helpful, speed, growth) = panels(
        "Mutations that help, on unseen tasks",
        "Speed, over the best uniform step's",
        "Time to halve the loss",
    )
    seeds = 2 if lab.quick else 20
    costs = [FRESH, COST / 2] if lab.quick else [FRESH, 300, 3e3, 3e4, 1e5, 3e5, COST]
    lives = [30] if lab.quick else [10, 30, 100]
    tried = {mu: examine(lab, strategy(mu), costs[-1], seeds) for mu in lives}
    mu = max(lives, key=lambda mu: float(np.mean(tried[mu]["speed_up"])))
    curves = {
        "DSML": [
            examine(lab, DSML, cost, seeds if cost > FRESH else max(seeds, 9)) for cost in costs
        ],
        f"ES, μ = {mu}": [examine(lab, strategy(mu), cost, seeds) for cost in costs[:-1]]
        + [tried[mu]],
        "CNS": [examine(lab, CNS, cost, seeds) for cost in costs[-3:]] if not lab.quick else [],
    }
    for axes, name in ((helpful, "helpful_share"), (speed, "speed_up")):
        for (label, exams), colour in zip(curves.items(), COLOURS, strict=False):
            if exams:
                _draw(axes, costs[-len(exams) :], exams, name, label, colour)
        axes.set(xscale="log", xlabel="cost of training")
    speed.axhline(1, color=GREY, linestyle="--", linewidth=1)
    speed.legend()

    by_dsml, by_strategy, by_cns = curves.values()
    fresh, trained = by_dsml[0], by_dsml[-1]
    theory = UNITS**2 * np.log(2) / BEST_OF_TEN**2
    return figure, [
        Check(
            "share of a fresh agent's mutations that help",
            _median(fresh, "helpful_share"),
            high=0.65,
        ),
        Check("share of a trained one's", _median(trained, "helpful_share"), low=0.9),
        Check.near(
            "generations with the best uniform step",
            _median(trained, "uniform_halving_time"),
            theory,
            0.08 * theory,
        ),
        Check("a trained agent's speed-up over that", _median(trained), low=3),
        Check(
            "% of seeds in which it is 3 or more", 100 * np.mean(trained["speed_up"] >= 3), low=75
        ),
        Check(
            f"speed-up when trained by the best ES (μ = {mu})",
            _median(by_strategy[-1]),
            high=_median(trained) / 2,
        ),
        *[Check("and by CNS", _median(each), low=1) for each in by_cns[-1:]],
        Check("loss left by a trained agent alone", _median(trained, "loss_alone"), high=0.75),
        Check("the same, shown another task's examples", trained["loss_misled"].min(), low=0.98),
        *_growth(lab, growth, trained),
    ]
