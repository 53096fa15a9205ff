"""A Gaussian moving over the Rastrigin function by Fisher-Rao natural gradient descent."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dsml.report.style import COLOURS, INK
from dsml.run import Array
from papers.lab import Check, Job, Lab, panels

START, VARIANCE, GENERATIONS = -1.5, math.e, 100
PAPER: Job = {
    "system.name": "rastrigin",
    "system.dimension": 2,
    "cns.mean": START,
    "cns.sigma": math.sqrt(VARIANCE),
    "cns.samples": 40,
    "cns.update": "baseline",
    "cns.rate": 0.04,
    "cns.restarts": 0,
    "stop.generations": GENERATIONS,
}
UPDATES = {"raw": "as published", "baseline": "batch mean subtracted"}
SNAPSHOTS = [5, 15, 30, 60]


def _exact_flow(time: float) -> tuple[float, float]:
    """One axis's mean and variance, from the derivatives of the expected loss in closed form."""
    step, mean, variance = 1e-4, START, VARIANCE
    for _ in range(round(time / step)):
        ripple = 20 * math.pi * math.exp(-2 * math.pi**2 * variance)
        by_mean = 2 * mean + ripple * math.sin(2 * math.pi * mean)
        by_variance = 1 + math.pi * ripple * math.cos(2 * math.pi * mean)
        mean -= step * variance * by_mean
        variance -= step * 2 * variance**2 * by_variance
    return mean, variance


def _draw_ellipse(axes: Axes, mean: Array, covariance: Array, **look: object) -> None:
    angle = np.linspace(0, 2 * np.pi, 100)
    rim = mean[:, None] + np.linalg.cholesky(covariance) @ [np.cos(angle), np.sin(angle)]
    axes.plot(*rim)[0].set(**look)


def draw_journey(lab: Lab, axes: Axes) -> None:
    x = np.linspace(-3.6, 2.4, 240)
    along = 10 + x**2 - 10 * np.cos(2 * np.pi * x)
    axes.contourf(x, x, along + along[:, None], levels=10, cmap="Blues", alpha=0.55)
    axes.grid(False)
    # One seed takes one path, so shorter runs are snapshots of the longest.
    runs = lab.sweep(PAPER, {"stop.generations": [*SNAPSHOTS, GENERATIONS]})
    _draw_ellipse(axes, np.full(2, START), VARIANCE * np.eye(2), color=COLOURS[1], linestyle="--")
    for run in runs:
        _draw_ellipse(axes, run.cns["mean"], run.cns["covariance"], color=COLOURS[1])
    path = [np.insert(runs[-1].history[f"mean_{axis}"], 0, START) for axis in range(2)]
    axes.plot(*path, color=INK, linewidth=1, marker="o", markevery=[0], markersize=4)
    axes.set(aspect="equal", xlabel="x₀", ylabel="x₁")


def redraw(lab: Lab) -> tuple[Figure, list[Check]]:
    figure, (journey, *each) = panels(
        "The Gaussian and its mean", *(name.capitalize() for name in UPDATES.values()), height=3.3
    )
    draw_journey(lab, journey)
    seeds = 25 if lab.quick else 200
    found = {}
    for axes, update in zip(each, UPDATES, strict=True):
        distances = []
        for run in lab.sweep(PAPER | {"cns.update": update}, {"seed": range(seeds)}):
            distance = np.hypot(run.history["mean_0"], run.history["mean_1"])
            distances.append(distance[-1])
            colour = COLOURS[0] if distance[-1] < 0.1 else COLOURS[1]
            if len(distances) <= 50:
                axes.plot(run.history["generation"], distance, color=colour, alpha=0.4, lw=0.7)
        found[update] = 100 * float(np.mean(np.array(distances) < 0.1))
        axes.set(xlabel="generation", ylabel="mean's distance from the minimum", yscale="log")
        axes.set_ylim(1e-3, 10)
        note = f"{found[update]:.0f}% of {seeds} seeds end within 0.1"
        axes.text(0.03, 0.93, note, transform=axes.transAxes)

    fine = {"cns.samples": 4000 if lab.quick else 40000, "cns.rate": 0.004, "stop.generations": 200}
    flow = lab.run(PAPER | fine).cns
    mean, variance = _exact_flow(0.8)
    slack = 160 / math.sqrt(seeds)  # about three standard errors
    return figure, [
        Check("% of seeds at the minimum, as published", found["raw"], 56 - slack, 56 + slack),
        Check("% of seeds there with the batch mean subtracted", found["baseline"], 97 - slack / 2),
        Check.near("mean at time 0.8 against the exact flow", flow["mean"].mean(), mean, 0.02),
        Check.near("variance then", np.diagonal(flow["covariance"]).mean(), variance, 0.02),
    ]
