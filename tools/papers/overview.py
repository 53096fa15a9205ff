"""The README's picture: one run each of DSML, CNS and inference."""

import numpy as np
from matplotlib.figure import Figure

from dsml.report import curves
from dsml.report.style import COLOURS
from papers import rastrigin, wiener
from papers.lab import Check, Job, Lab, panels

POORLY_STARTED: Job = {
    "system.name": "ou",
    "system.reward_noise": 1,
    "dsml.mu": 25,
    "dsml.tau": 100,
    "stop.cost": 4e5,
}


def redraw(lab: Lab) -> tuple[Figure, list[Check]]:
    figure, (climbing, searching, tracking) = panels(
        "DSML selects for the best future",
        "CNS searches with a distribution",
        "…and follows a stream of data",
        height=3.2,
    )
    reached = []
    for tuner, label, colour in (
        ("auto", "tuner on", COLOURS[0]),
        ("off", "tuner off", COLOURS[1]),
    ):
        seeds = range(3 if lab.quick else 15)
        runs = lab.sweep(POORLY_STARTED | {"dsml.tuner": tuner}, {"seed": seeds})
        each = [curves.condense(run.history["cost"], run.history["reward"]) for run in runs]
        band = curves.combine(each, [True] * len(each))
        climbing.fill_between(band.x, band.low, band.high, color=colour, alpha=0.2, linewidth=0)
        climbing.plot(band.x, band.middle, color=colour, label=label)
        reached.append(np.median(runs.table["reward"]))
    climbing.set(xlabel="cost", ylabel="reward on ou, from a poor μ and τ")
    climbing.set_xticks([0, 2e5, 4e5], ["0", "200,000", "400,000"])
    climbing.legend(loc="center right")
    rastrigin.draw_journey(lab, searching)
    wiener.draw_track(tracking, wiener.track(lab, {}, 0), COLOURS[0])
    return figure, [Check("reward with the tuner over that without", reached[0] / reached[1], 10)]
