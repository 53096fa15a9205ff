"""The gradient of the taffy map's long-run mean, through the map and by sampling."""

import numpy as np
from matplotlib.figure import Figure

from dsml.report.style import COLOURS, GREY
from dsml.run import Array
from papers.lab import Check, Job, Lab, panels

P, Q = 0.6, 0.3
EXACT = np.array([Q, -P]) / (P + Q) ** 2
RADIUS = 0.05
STEPS = 100
UNSELECTED: Job = {"system.name": "taffy", "system.p": P, "system.q": Q, "dsml.mutants": 1}


def _trajectories(lab: Lab) -> Array:
    job: Job = {"dsml.selection": "none", "dsml.mu": 1, "history.fields": ["x"]}
    job |= UNSELECTED | {"stop.generations": STEPS + 1}
    runs = lab.sweep(job, {"seed": range(8 if lab.quick else 24)})
    return np.array([run.state_history["x"] for run in runs])


def _through_the_map(x: Array) -> Array:
    """The size of the gradient of the mean of x over n steps, by the chain rule along each path."""
    branch = np.digitize(x, [-P, 0, Q])
    slope = 1 / np.choose(branch, [1 - P, P, Q, 1 - Q])
    by_p = np.choose(branch, [(1 + x) / (1 - P) ** 2, -x / P**2, 0 * x, 0 * x])
    by_q = np.choose(branch, [0 * x, 0 * x, -x / Q**2, (x - 1) / (1 - Q) ** 2])
    tangent, total = np.zeros((2, 2, len(x)))
    sizes = []
    for n in range(STEPS):
        tangent = slope[:, n] * tangent + [by_p[:, n], by_q[:, n]]
        total += tangent
        sizes.append(np.hypot(*total) / (n + 1))
    return np.array(sizes).T


def _by_sampling(lab: Lab) -> Array:
    """The running estimate of the gradient from four points of a circle around (p, q)."""
    # After mu steps the map has forgotten the last generation.
    job = UNSELECTED | {"dsml.tuner": "off", "dsml.mu": 64, "dsml.tau": 1024}
    job["stop.generations"] = 2000 if lab.quick else 20000
    slopes = []
    for key, centre in (("system.p", P), ("system.q", Q)):
        below, above = lab.sweep(job, {key: [centre - RADIUS, centre + RADIUS]})
        slopes.append((above.history["reward"] - below.history["reward"]) / (2 * RADIUS))
    running = np.cumsum(slopes, axis=1) / below.history["generation"]
    return np.array([4 * below.history["cost"], *running])


def _entropy(p: float) -> float:
    return float(-p * np.log(p) - (1 - p) * np.log(1 - p))


def redraw(lab: Lab) -> tuple[Figure, list[Check]]:
    x = _trajectories(lab)
    sizes = _through_the_map(x)
    cost, *estimates = _by_sampling(lab)
    steps = np.arange(1, STEPS + 1)
    typical = np.median(sizes, axis=0)

    figure, (shape, first, zeroth) = panels(
        "The taffy map, p = 0.6, q = 0.3", "Through the map: explodes", "By sampling: converges"
    )
    shape.plot(x[:, :-1].ravel(), x[:, 1:].ravel(), ".", markersize=2, color=COLOURS[0])
    shape.set(xlabel="x", ylabel="next x", xlim=(-1, 1), ylim=(-1, 1))
    first.plot(steps, sizes.T, color=COLOURS[1], alpha=0.25, linewidth=0.7)
    first.plot(steps, typical, color=COLOURS[1], label="median of paths")
    first.axhline(np.hypot(*EXACT), color=GREY, linestyle="--", label="exact")
    first.set(xlabel="steps", ylabel="size of the gradient", yscale="log")
    first.legend()
    for estimate, exact, name, colour in zip(estimates, EXACT, "pq", COLOURS[::2], strict=False):
        zeroth.plot(cost, estimate, color=colour, label=f"∂R/∂{name}")
        zeroth.axhline(exact, color=GREY, linestyle="--", zorder=1)
    zeroth.set(xlabel="cost", ylabel="estimate", xscale="log", ylim=(-1.5, 1.2))
    zeroth.legend(loc="upper right", ncol=2)

    lyapunov = (Q * _entropy(P) + P * _entropy(Q)) / (P + Q)
    growth = np.polyfit(steps[10:], np.log(sizes * steps).mean(axis=0)[10:], 1)[0]
    tolerance = 0.03 if lab.quick else 0.01
    return figure, [
        Check("size of the gradient through 100 steps", typical[-1], low=1e20),
        Check.near("its growth per step is the Lyapunov exponent", growth, lyapunov, 0.05),
        Check.near("sampled ∂R/∂p", estimates[0][-1], EXACT[0], tolerance),
        Check.near("sampled ∂R/∂q", estimates[1][-1], EXACT[1], tolerance),
    ]
