"""Small calibrations with made-up data, for posteriors from a few hundred evaluations. Each model
takes a row per point, and gives either residuals in units of their errors or a loss."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Calibration(NamedTuple):
    """The prior is normal, and the truth lies one or two of its deviations off."""

    model: Callable[[Any], Any]
    mean: Any
    deviation: Any
    truth: Any

    def loss(self, x: Any) -> Any:
        with np.errstate(all="ignore"):
            found = self.model(x)
            if found.ndim > 1:
                found = (found**2 + np.log(2 * np.pi)).sum(axis=1) / 2
        return np.nan_to_num(found, nan=np.inf, posinf=np.inf)

    def log_prior(self, x: Any) -> Any:
        squares = ((x - self.mean) / self.deviation) ** 2
        return -(squares / 2 + np.log(self.deviation * np.sqrt(2 * np.pi))).sum(axis=1)


def _calibration(model: Any, truth: Any, deviation: Any) -> Calibration:
    deviation = np.broadcast_to(deviation, len(truth)).astype(float)
    off = np.random.default_rng(len(truth)).uniform(-1.5, 1.5, len(truth))
    return Calibration(model, truth + off * deviation, deviation, np.array(truth, float))


def _fit(curve: Any, truth: Any, deviation: Any, noise: float) -> Calibration:
    exact = curve(*np.array(truth, float)[:, None, None])[0]
    seen = exact + noise * np.random.default_rng(1).standard_normal(len(exact))
    return _calibration(lambda x: (curve(*x.T[:, :, None]) - seen) / noise, truth, deviation)


def epidemic() -> Calibration:
    def ill(*logs: Any) -> Any:
        contact, recovery, now = np.exp(logs)
        well, daily = 763 - now, []
        for _ in range(14 * 8):
            new = well * -np.expm1(-contact * now / 763 / 8)
            well, now = well - new, now * np.exp(-recovery / 8) + new
            daily.append(now)
        return np.hstack(daily[7::8])

    return _fit(ill, np.log([1.8, 0.48, 0.7]), [0.7, 0.7, 1], 15)


def predators() -> Calibration:
    """Lotka and Volterra's equations in the logarithms, by the leapfrog method."""

    def both(*logs: Any) -> Any:
        (birth, caught, death, fed), (prey, hunters), rows = np.exp(logs[:4]), logs[4:], []
        for _ in range(4 * 20):
            prey = prey + (birth - caught * np.exp(hunters)) / 8
            hunters = hunters + (fed * np.exp(prey) - death) / 4
            prey = prey + (birth - caught * np.exp(hunters)) / 8
            rows += [np.hstack([prey, hunters])]
        return np.hstack(rows[3::4])

    return _fit(both, np.log([0.55, 0.028, 0.8, 0.024, 34, 6]), 0.25, 0.25)


def two_decays() -> Calibration:
    t = np.geomspace(0.1, 12, 16)

    def level(a: Any, b: Any, c: Any, d: Any) -> Any:
        return np.log(np.exp(a - np.exp(b) * t) + np.exp(c - np.exp(d) * t))

    return _fit(level, np.log([8, 1.5, 2, 0.2]), 0.6, 0.12)


def skewed_regression() -> Calibration:
    """Counts, with few events."""
    stream = np.random.default_rng(2)
    inputs = np.column_stack(
        [np.ones(40), stream.normal(size=(40, 4)) + stream.normal(size=(40, 1))]
    )
    truth = np.array([-0.5, 0.4, -0.3, 0.2, 0])
    counts = stream.poisson(np.exp(inputs @ truth))
    return _calibration(lambda x: (np.exp(x @ inputs.T) - counts * (x @ inputs.T)).sum(1), truth, 1)


def growth() -> Calibration:
    """Richards's curve."""
    t = np.linspace(0, 15, 25)

    def size(top: Any, rate: Any, middle: Any, shape: Any) -> Any:
        return np.exp(top) * (1 + np.exp(shape - np.exp(rate) * (t - middle))) ** -np.exp(-shape)

    return _fit(size, [np.log(50), np.log(0.6), 6, 0], [1, 0.7, 2, 0.7], 2)


def spring() -> Calibration:
    t = np.linspace(0, 6, 40)

    def place(size: Any, damping: Any, speed: Any, phase: Any, rest: Any) -> Any:
        return rest + np.exp(size - np.exp(damping) * t) * np.cos(speed * t + phase)

    return _fit(place, [0.7, -1, 3, 0.5, 1], [0.7, 0.7, 0.5, 0.7, 2], 0.15)


def reactions() -> Calibration:
    """Two enzymes, each with Hill's kinetics, and an inhibitor for one."""
    amount, inhibitor = np.tile(np.geomspace(0.05, 50, 15), 3), np.repeat([0, 1, 5], 15)

    def speed(*logs: Any) -> Any:
        top, half, power, block, other_top, other_half, other_power, leak = np.exp(logs)
        first = top / (1 + (half * (1 + inhibitor / block) / amount) ** power)
        return first + other_top / (1 + (other_half / amount) ** other_power) + leak

    return _fit(speed, np.log([3, 0.4, 1.5, 0.7, 5, 10, 2, 0.5]), 0.5, 0.1)


def kernel() -> Calibration:
    """The length, size and noise of a Gaussian process, from twelve values."""
    t = np.linspace(-10, 10, 12)

    def covariance(x: Any) -> Any:
        length, size, noise = np.exp(x.T[:, :, None, None])
        return size**2 * np.exp(-(((t - t[:, None]) / length) ** 2) / 2) + noise**2 * np.eye(12)

    truth = np.log([5, 2.5, 1])
    factor = np.linalg.cholesky(covariance(truth[None]))[0]
    seen = factor @ np.random.default_rng(3).normal(size=12)

    def loss(x: Any) -> Any:
        values, vectors = np.linalg.eigh(covariance(x))
        return ((seen @ vectors) ** 2 / values + np.log(2 * np.pi * values)).sum(axis=1) / 2

    return _calibration(loss, truth, 0.6)


def volatility() -> Calibration:
    """GARCH(1, 1), with the log of its floor and the log odds of its two rates."""
    truth, shocks = [1, 0.3, 0.2, 0.5], np.random.default_rng(4).normal(size=150)

    def run(x: Any, series: Any) -> Any:
        centre, floor, (news, memory) = x[:, 0], np.exp(x[:, 1]), 1 / (1 + np.exp(-x.T[2:]))
        variance, total = 2 * floor, 0
        for day, shock in enumerate(shocks):
            if len(series) == day:
                series.append((centre + np.sqrt(variance) * shock).item())
            square = (series[day] - centre) ** 2
            total = total + (square / variance + np.log(2 * np.pi * variance)) / 2
            variance = floor + news * square + memory * (1 - news) * variance
        return total

    seen: list[float] = []
    run(np.array([truth], float), seen)
    return _calibration(lambda x: run(x, seen), truth, 1)


def classifier() -> Calibration:
    stream = np.random.default_rng(5)
    inputs = np.column_stack(
        [np.ones(80), stream.normal(size=(80, 6)) + stream.normal(size=(80, 1))]
    )
    truth = np.array([0.5, 1.5, -1, 0.7, 0, -0.5, 1])
    signs = np.where(stream.logistic(size=80) < inputs @ truth, 1, -1)
    return _calibration(lambda x: np.logaddexp(0, -signs * (x @ inputs.T)).sum(axis=1), truth, 2.5)


TUNED = {each.__name__: each for each in (epidemic, two_decays, skewed_regression, predators)}
HELD_OUT = {
    each.__name__: each for each in (kernel, volatility, classifier, growth, spring, reactions)
}


@functools.cache
def calibration(name: str) -> Calibration:
    return (TUNED | HELD_OUT)[name]()
