"""Five simulators of sbibm (Lueckmann and others, 2021), from their formulas. Each takes a row for
each point, and has its exact log likelihood beside it, which only the reference uses."""

from typing import Any

import numpy as np

vectorized = True
PEOPLE, TESTED = 1e6, 1000


def _moon_centre(x: Any) -> Any:
    return np.c_[0.25 - abs(x[:, 0] + x[:, 1]) / 2**0.5, (x[:, 1] - x[:, 0]) / 2**0.5]


def two_moons(x: Any, rng: Any) -> Any:
    angle, radius = rng.uniform(-np.pi / 2, np.pi / 2, len(x)), rng.normal(0.1, 0.01, len(x))
    return _moon_centre(x) + radius[:, None] * np.c_[np.cos(angle), np.sin(angle)]


def two_moons_likelihood(x: Any, seen: Any) -> Any:
    across, up = (seen - _moon_centre(x)).T
    radius = np.hypot(across, up)
    return np.where(across > 0, -(((radius - 0.1) / 0.01) ** 2) / 2 - np.log(radius), -np.inf)


def gaussian_linear(x: Any, rng: Any) -> Any:
    return x + rng.normal(0, 0.1**0.5, x.shape)


def gaussian_linear_likelihood(x: Any, seen: Any) -> Any:
    return -5 * ((x - seen) ** 2).sum(axis=1)


def gaussian_mixture(x: Any, rng: Any) -> Any:
    return x + np.where(rng.random(len(x)) < 0.5, 1, 0.1)[:, None] * rng.normal(size=x.shape)


def gaussian_mixture_likelihood(x: Any, seen: Any) -> Any:
    square = ((x - seen) ** 2).sum(axis=1)
    return np.logaddexp(-square / 2, np.log(100) - 50 * square)


def _infected(x: Any, per_day: int = 2) -> Any:
    """The share of the people on every 17th day, by Runge and Kutta's method."""

    def slope(y: Any) -> Any:
        return np.array([-x[:, 0] * y[0] * y[1], (x[:, 0] * y[0] - x[:, 1]) * y[1]])

    y, step = np.outer([1 - 1 / PEOPLE, 1 / PEOPLE], np.ones(len(x))), 1 / per_day
    shares = [y[1]]
    for _ in range(9):
        for _ in range(17 * per_day):
            a = slope(y)
            b = slope(y + step / 2 * a)
            c = slope(y + step / 2 * b)
            y = y + step / 6 * (a + 2 * b + 2 * c + slope(y + step * c))
        shares.append(y[1])
    return np.clip(np.transpose(shares), 1e-300, 1 - 1e-12)


def sir(x: Any, rng: Any) -> Any:
    from scipy.stats import binom

    return binom.ppf(rng.random((len(x), 10)), TESTED, _infected(x))


def sir_likelihood(x: Any, seen: Any) -> Any:
    shares = _infected(x)
    return (seen * np.log(shares) + (TESTED - seen) * np.log1p(-shares)).sum(axis=1)


def _factor(x: Any) -> tuple[Any, Any, Any]:
    """The Cholesky factor of slcp's covariance."""
    first = np.sqrt(x[:, 2:3] ** 4 + 1e-6)
    shared = np.tanh(x[:, 4:5]) * x[:, 2:3] ** 2 * x[:, 3:4] ** 2 / first
    return first, shared, np.sqrt(x[:, 3:4] ** 4 + 1e-6 - shared**2)


def slcp(x: Any, rng: Any) -> Any:
    first, shared, second = _factor(x)
    a, b = rng.normal(size=(len(x), 4)), rng.normal(size=(len(x), 4))
    return np.dstack([x[:, :1] + first * a, x[:, 1:2] + shared * a + second * b]).reshape(-1, 8)


def slcp_likelihood(x: Any, seen: Any) -> Any:
    first, shared, second = _factor(x)
    a = (seen[0::2] - x[:, :1]) / first
    b = (seen[1::2] - x[:, 1:2] - shared * a) / second
    return -((a**2 + b**2) / 2 + np.log(first * second)).sum(axis=1)


def simulate(x: Any, rng: Any, problem: str) -> Any:
    return globals()[problem](x, rng)
