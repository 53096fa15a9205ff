"""A posterior tracking the changing volatility of a Wiener process."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dsml.report.style import COLOURS, INK
from dsml.run import Array
from papers.lab import Check, Job, Lab, panels

STEPS = 1023
TRUTH = 0.5 + 0.5 * np.sin(4 * np.pi * np.arange(STEPS + 1) / STEPS)
PRIOR: Job = {"system.name": "wiener", "inference.mean": 0.5, "inference.sigma": float(np.exp(-1))}
VARIANTS: dict[str, Job] = {
    "As published": {"inference.update": "published"},
    "With diffusion, chosen from the data": {},
}


def _observe(seed: int) -> Array:
    """Rows of time and W: a path with log sigma = TRUTH, each step seen with probability 1/2."""
    stream = np.random.default_rng(seed)
    path = np.cumsum(np.exp(TRUTH) * stream.standard_normal(STEPS + 1))
    seen = np.flatnonzero(stream.random(STEPS + 1) < 0.5)
    return np.column_stack([seen, path[seen]])


def track(lab: Lab, variant: Job, seed: int) -> Array:
    """Rows of the times, the posterior's means and its standard deviations."""
    file = lab.folder / "wiener.csv"
    np.savetxt(file, _observe(seed), delimiter=",", header="time,value", comments="")
    found = lab.run(PRIOR | variant | {"seed": seed, "inference.data": file.name}).inference
    return np.array([found["time"], found["mean"][:, 0], np.sqrt(found["covariance"][:, 0, 0])])


def draw_track(axes: Axes, tracked: Array, colour: str) -> None:
    time, mean, spread = tracked
    axes.fill_between(time, mean - 2 * spread, mean + 2 * spread, color=colour, alpha=0.2, lw=0)
    axes.plot(time, mean, color=colour, linewidth=1, label="posterior")
    axes.plot(TRUTH, color=INK, linestyle="--", linewidth=1, label="truth")
    axes.set(xlabel="time", ylabel="log σ of a Wiener process", ylim=(-1.1, 2.2))
    axes.legend(loc="upper right", ncol=2)


def _error_and_coverage(tracked: Array) -> Array:
    time, mean, spread = tracked
    error = mean - TRUTH[time.astype(int)]
    return np.array([np.sqrt(np.mean(error**2)), 100 * np.mean(abs(error) < 2 * spread)])


def redraw(lab: Lab) -> tuple[Figure, list[Check]]:
    figure, (observed, *each) = panels("The observed path", *VARIANTS)
    observed.plot(*_observe(0).T, color=INK, linewidth=0.7)
    observed.set(xlabel="time", ylabel="W")
    medians = []
    for axes, variant, colour in zip(each, VARIANTS.values(), COLOURS[1::-1], strict=True):
        tracks = [track(lab, variant, seed) for seed in range(5 if lab.quick else 20)]
        draw_track(axes, tracks[0], colour)
        medians.append(np.median(list(map(_error_and_coverage, tracks)), axis=0))

    published, diffusing = medians
    return figure, [
        Check("error of log σ (RMS), as published", published[0], low=0.3),
        Check("% of the time that its band holds the truth", published[1], high=60),
        Check("error of log σ (RMS), with diffusion", diffusing[0], high=0.25),
        Check("% of the time that this band holds the truth", diffusing[1], low=88),
    ]
