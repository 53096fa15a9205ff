"""OU trajectories fanning out from (z, y) = (1, 1/2), and the two timescales in them."""

import math

import numpy as np
from matplotlib.figure import Figure

from dsml.report.style import COLOURS, GREY, INK
from dsml.run import Array
from papers.lab import BEST_OF_TEN, Check, Job, Lab, panels

DT, STEPS, MUTANTS = 0.01, 300, 10
DECAY = 1 - DT
START: Job = {"system.name": "ou", "system.start_z": 1, "system.start_y": 0.5}


def _z_moments(start: Array | float, steps: Array | int) -> tuple[Array, Array]:
    kept = np.power(DECAY, steps)
    return start * kept, DT * (1 - kept**2) / (1 - DECAY**2)


def _mean_y(z: Array, y: Array, steps: int) -> Array:
    """The exact mean of y so many steps after (z, y)."""
    for step in range(steps):
        mean, variance = _z_moments(z, step)
        y = DECAY * y + DT * (mean**3 + 3 * mean * variance)
    return y


def _trajectories(lab: Lab) -> tuple[Array, Array]:
    job = START | {"dsml.selection": "none", "dsml.mu": 1, "history.fields": ["z", "y"]}
    runs = lab.sweep(job | {"stop.generations": STEPS}, {"seed": range(30 if lab.quick else 400)})
    z, y = (np.array([run.state_history[name] for run in runs]) for name in "zy")
    return np.insert(z, 0, 1, axis=1), np.insert(y, 0, 0.5, axis=1)


def _expected_best(z: Array) -> Array:
    """The mean, over every set of ten paths, of the largest z at each time."""
    wins = [math.comb(rank, MUTANTS - 1) / math.comb(len(z), MUTANTS) for rank in range(len(z))]
    return np.asarray(wins @ np.sort(z, axis=0))


def _separation(lab: Lab, mu: int, lengths: list[int]) -> Array:
    """The spread among mutants of their mean y so long after mu, as the engine measures it."""
    job = START | {"dsml.selection": "fixed", "dsml.mu": mu, "stop.generations": 1}
    job |= {"dsml.mutants": 1000 if lab.quick else 6000, "dsml.fixed_futures": 512}
    runs = lab.sweep(job | {"dsml.fixed_samples": 1}, {"dsml.fixed_length": lengths})
    return np.array([run.history["spread"][0] for run in runs])


def _reference_separation(mu: int, lengths: list[int]) -> Array:
    """The same without the engine: mutants by NumPy, and their futures in closed form."""
    noise = np.random.default_rng(0).normal(0, math.sqrt(DT), (mu, 10000))
    z, y = np.ones_like(noise[0]), np.full_like(noise[0], 0.5)
    for kick in noise:
        z, y = DECAY * z + kick, DECAY * y + DT * z**3
    return np.array([_mean_y(z, y, length).std() for length in lengths])


def redraw(lab: Lab) -> tuple[Figure, list[Check]]:
    steps = np.arange(STEPS + 1)
    mean, variance = _z_moments(1, steps)
    exact_best = mean + BEST_OF_TEN * np.sqrt(variance)
    mu = int(exact_best.argmax())
    lengths = [1, 10, 20, 30, 45, 60, 80, 110, 150, 200, STEPS - mu]
    z, y = _trajectories(lab)
    best = _expected_best(z)
    spread, reference = _separation(lab, mu, lengths), _reference_separation(mu, lengths)
    ends = DT * (mu + np.array(lengths))
    nu = ends[spread.argmax()]

    figure, (quality, reward, scales) = panels(
        "Hidden quality z", "Reward y, which lags behind", "The two timescales"
    )
    winner = z[:MUTANTS, mu].argmax()
    for axes, paths in ((quality, z), (reward, y)):
        axes.plot(DT * steps, paths[:MUTANTS].T, color=GREY, alpha=0.6, linewidth=0.7)
        axes.plot(DT * steps, paths[winner], color=COLOURS[1], label="best of ten at μ")
    quality.set_ylim(top=z[:MUTANTS].max() + 0.6)
    quality.legend(loc="upper right")
    scales.plot(DT * steps, best, color=COLOURS[1], label="z of the best of ten")
    scales.plot(ends, spread, "o", color=COLOURS[0], ms=4, label="spread of mutants' mean y")
    scales.plot(DT * steps, exact_best, color=INK, linewidth=0.7, label="theory")
    scales.plot(ends, reference, color=INK, linewidth=0.7)
    scales.set_ylim(0, 2.2)
    scales.legend(loc="upper right", frameon=True, edgecolor="none", framealpha=1)
    for axes in (quality, reward, scales):
        axes.set_xlabel("time")
        for time, name in ((DT * mu, "μ"), (nu, "ν")):
            axes.axvline(time, color=INK, linestyle=":", linewidth=1)
            axes.text(time + 0.04, 0.03, name, transform=axes.get_xaxis_transform(), fontsize=11)

    tolerance = 4 * math.sqrt(variance[mu] / len(z))
    return figure, [
        Check.near("mean z at μ", z[:, mu].mean(), mean[mu], tolerance),
        Check.near("z of the best of ten at μ", best[mu], exact_best[mu], 1.5 * tolerance),
        Check.near("ν, where mutants differ most in y", nu, ends[reference.argmax()], 0.25),
        Check.near("their spread there", spread.max(), reference.max(), 0.15 * reference.max()),
        Check("ν over μ", nu / (DT * mu), low=2),
    ]
