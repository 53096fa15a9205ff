"""S and Q over (log mu, log tau) on the noisy walk, with the tuner's paths."""

import numpy as np
from matplotlib.figure import Figure

from dsml.report.style import INK
from dsml.run import Array
from papers.lab import BEST_OF_TEN, Check, Job, Lab, panels

DRIFT, NOISE = -0.1, 20
WALK: Job = {"system.name": "walk", "system.reward_noise": NOISE, "dsml.futures": "independent"}
STARTS = [(1, 8), (2, 120), (64, 250)]


def _exact_gain(mu: int, tau: int) -> float:
    """Per generation: the best of ten mutants of variance mu, seen through the futures' noise."""
    lengths = tau // np.arange(1, tau // (mu + 1) + 1) - mu
    samples = lengths.sum()
    wandering = (lengths * (lengths + 1) * (2 * lengths + 1) / 6).sum()
    variance = (wandering + NOISE**2 * samples) / samples**2
    return float(DRIFT * mu + BEST_OF_TEN * mu / np.sqrt(mu + variance))


def _measured_gains(lab: Lab, mus: list[int], taus: list[int], generations: int) -> Array:
    gains = np.full((len(taus), len(mus)), np.nan)
    for column, mu in enumerate(mus):
        job = WALK | {"dsml.tuner": "off", "dsml.mu": mu, "stop.generations": generations}
        for run in lab.sweep(job | {"seed": mu}, {"dsml.tau": [tau for tau in taus if tau > mu]}):
            gains[taus.index(run.settings["dsml.tau"]), column] = run.state["x"] / generations
    return gains


def _tuner_path(lab: Lab, mu: int, tau: int) -> Array:
    job = WALK | {"dsml.tuner": "rdsa", "dsml.tuner_rate": 0.05, "dsml.mu": mu, "dsml.tau": tau}
    history = lab.run(job | {"seed": mu, "stop.generations": 4000}).history
    return np.array([history["mu"], history["tau"]])


def _edges(centres: list[int]) -> Array:
    logs = np.pad(np.log(centres), 1, mode="reflect", reflect_type="odd")
    return np.asarray(np.exp((logs[1:] + logs[:-1]) / 2))


def redraw(lab: Lab) -> tuple[Figure, list[Check]]:
    ladder = [round(2**power) for power in np.arange(0, 8.1, 1 if lab.quick else 0.5)]
    ladder = sorted(set(ladder))
    mus, taus = ladder[:-1], ladder[1:]
    generations = 400 if lab.quick else 4000
    gains = _measured_gains(lab, mus, taus, generations)
    exact = np.array([[_exact_gain(mu, tau) if tau > mu else np.nan for mu in mus] for tau in taus])
    exact_q = exact / np.array(taus)[:, None]
    peak_row, peak_column = np.unravel_index(np.nanargmax(exact_q), exact_q.shape)
    paths = [_tuner_path(lab, mu, tau) for mu, tau in STARTS]

    figure, both = panels("S, the gain per step", "Q = μS/τ, which the tuner climbs", height=4)
    surfaces = (gains / np.array(mus), gains / np.array(taus)[:, None])
    for axes, surface in zip(both, surfaces, strict=True):
        cells = axes.pcolormesh(_edges(mus), _edges(taus), surface, cmap="YlGnBu_r", vmin=0)
        figure.colorbar(cells, extend="min")
        for path in paths:
            axes.plot(*path, color="#d55e00", linewidth=0.9)
            axes.plot(*path[:, 0], "o", color="white", markeredgecolor=INK, label="tuner's start")
            axes.plot(*path[:, -1], "o", color="#d55e00", markeredgecolor=INK, label="its end")
        peak = (mus[peak_column], taus[peak_row])
        axes.plot(*peak, "*", color=INK, markersize=11, label="largest exact Q")
        axes.set(xscale="log", yscale="log", xlabel="μ", ylabel="τ")
        axes.grid(False)
        handles, labels = axes.get_legend_handles_labels()
        axes.legend(handles[-3:], labels[-3:], loc="lower right")

    # A generation's gain has a deviation of at most that of one mutant.
    errors = np.abs(gains - exact) / np.sqrt(np.array(mus) / generations)
    settled = [
        np.median(path[:, path.shape[1] // 2 :], axis=1).round().astype(int) for path in paths
    ]
    shares = [_exact_gain(mu, tau) / tau / np.nanmax(exact_q) for mu, tau in settled]
    starts = [_exact_gain(mu, tau) / tau / np.nanmax(exact_q) for mu, tau in STARTS]
    return figure, [
        Check("worst gap from the exact S, in standard errors", np.nanmax(errors), high=4),
        Check("share of the largest Q at the best start", max(starts), high=0.4),
        Check("share of it where the worst path settles", min(shares), low=0.7),
    ]
