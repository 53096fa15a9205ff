"""The peers in many dimensions. Each gives the least loss and the evaluations that it took."""

from typing import Any

import cma
import numpy as np
from cma.restricted_gaussian_sampler import GaussVkDSampler
from cns_peers import PRECISION, SIGMA


def vkd_cma(loss: Any, start: Any, budget: int, seed: int) -> tuple[float, int]:
    """pycma's, with its own choice of the rank."""
    options = GaussVkDSampler.extend_cma_options({"seed": seed, "verbose": -9})
    search = cma.CMAEvolutionStrategy(start, SIGMA, options)
    while search.countevals < budget and not search.best.f <= PRECISION:
        points = search.ask()
        search.tell(points, loss(np.array(points)).tolist())
    return float(search.best.f), int(search.countevals)


def lm_ma_es(loss: Any, start: Any, budget: int, seed: int) -> tuple[float, int]:
    """Algorithm 1 of Loshchilov, Glasmachers and Beyer (2019), with the paper's constants."""
    rng, mean, d = np.random.default_rng(seed), np.array(start), len(start)
    count = 4 + int(3 * np.log(d))
    weights = np.log(count // 2 + 0.5) - np.log(np.arange(1, count // 2 + 1))
    weights /= weights.sum()
    mass, gains = 1 / (weights @ weights), 1 / (1.5 ** np.arange(count) * d)
    rates = np.append(2 * count / d, count / (4.0 ** np.arange(count) * d))[:, None]
    paths, sigma, least, spent = np.zeros((1 + count, d)), SIGMA, np.inf, 0
    while spent < budget and least > PRECISION:
        noise = steps = rng.standard_normal((count, d))
        for gain, path in zip(gains[: spent // count], paths[1:], strict=False):
            steps = (1 - gain) * steps + np.outer(gain * (steps @ path), path)
        losses = loss(mean + sigma * steps)
        best = np.argsort(losses)[: count // 2]
        mean += sigma * weights @ steps[best]
        paths = (1 - rates) * paths + np.sqrt(mass * rates * (2 - rates)) * (weights @ noise[best])
        sigma *= np.exp(rates[0, 0] / 2 * (paths[0] @ paths[0] / d - 1))
        least, spent = min(least, losses.min()), spent + count
    return float(least), spent
