"""The CNS authors' two demonstrations over many seeds, by their own update functions.

Usage: cns_authors.py FOLDER, where that is a copy of github.com/raabrp/cns. It needs JAX.
"""

import importlib
import sys
from typing import Any

import jax
import numpy as np
from common import row, table
from inference import PRIOR_MEAN, PRIOR_SIGMA, signal

SEEDS, SAMPLES, GENERATIONS, PATHS = 2000, 40, 100, 20


def rastrigin(theirs: Any) -> float:
    """The share of seeds whose mean ends within 0.1 of the minimum."""

    def generation(_: int, state: Any) -> Any:
        key, samples = theirs.sample_from_gaussian(*state, SAMPLES)
        return theirs.update_params(key, state[1], samples, 0.001)

    def last_mean(seed: Any) -> Any:
        start = jax.random.PRNGKey(seed), jax.numpy.array([-1.5, -1.5, 1, 0, 1])
        return jax.lax.fori_loop(0, GENERATIONS, generation, start)[1][:2]

    means = np.asarray(jax.vmap(last_mean)(np.arange(SEEDS)))
    return float(np.mean(np.linalg.norm(means, axis=1) < 0.1))


def wiener(theirs: Any, seed: int) -> tuple[float, float]:
    """The error and the coverage, on one of inference.py's paths."""
    time, path, truth = signal(seed)
    key, theta = jax.random.PRNGKey(seed), np.array([PRIOR_MEAN, np.log(PRIOR_SIGMA)])
    track = []
    for change in np.diff(path) / np.sqrt(np.diff(time)):
        key, theta = theirs.update_theta(key, theta, change, 0.01)
        track.append(np.asarray(theta))
    mean, log_deviation = np.transpose(track)
    miss = mean - truth[1:]
    return np.sqrt(np.mean(miss**2)), np.mean(abs(miss) <= 2 * np.exp(log_deviation))


if __name__ == "__main__":
    sys.path.append(f"{sys.argv[1]}/cns")
    table("Measure", "Their code")
    row("Rastrigin: seeds within 0.1", f"{rastrigin(importlib.import_module('cns')):.1%}")
    filters = [wiener(importlib.import_module("wiener"), seed) for seed in range(1, PATHS + 1)]
    error, covered = np.median(filters, axis=0)
    row("Wiener: RMS error of log σ", f"{error:.3f}")
    row("truth within two deviations", f"{covered:.0%}")
