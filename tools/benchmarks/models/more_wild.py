"""Least-squares problems, each with a start and the least sum of squares near it.

PROBLEMS are the 53 of Moré and Wild, "Benchmarking derivative-free optimization algorithms" (2009).
Most are from Moré, Garbow and Hillstrom, "Testing unconstrained optimization software" (1981), as
are the measurements that they fit and all of HELD_OUT but its last. Nothing is tuned on HELD_OUT.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy import arange, cos, exp, r_, sin, sqrt


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    function: Callable[[Any], Any]
    start: Any
    least: float

    def residuals(self, x: Any) -> Any:
        with np.errstate(all="ignore"):
            return np.asarray(self.function(np.asarray(x, float)), float)

    def loss(self, x: Any) -> float:
        residuals = self.residuals(x)
        with np.errstate(all="ignore"):
            return float(residuals @ residuals)


def numbers(text: str) -> Any:
    return np.array(text.split(), float)


BARD = numbers("14 18 22 25 29 32 35 39 37 58 73 96 134 210 439") / 100
ENZYME_RATES = numbers("1957 1947 1735 1600 844 627 456 342 323 235 246") / 1e4
ENZYME_DOSES = numbers("4 2 1 0.5 0.25 0.167 0.125 0.1 0.0833 0.0714 0.0625")
MEYER = numbers(
    "34780 28610 23650 19630 16370 13720 11540 9744 8261 7030 6005 5147 4427 3820 3307 2872"
)
OSBORNE_1 = 1e-3 * numbers(
    "844 908 932 936 925 908 881 850 818 784 751 718 685 658 628 603 580 558 538 522 506 490 478 "
    "467 457 448 438 431 424 420 414 411 406"
)
OSBORNE_2 = 1e-3 * numbers(
    "1366 1191 1112 1013 991 885 831 847 786 725 746 679 608 655 616 606 602 626 651 724 649 649 "
    "694 644 624 661 612 558 533 495 500 423 395 375 372 391 396 405 428 429 523 562 607 653 672 "
    "708 633 668 645 632 591 559 597 625 739 710 729 720 636 581 428 292 162 98 54"
)
DIPOLE_MOMENTS = np.array([-0.69 - 0.044j, -1.57 - 1.31j, -2.65 + 2j, -12.6 + 9.48j])
BELL = numbers("9 44 175 540 1295 2420 3521 3989 3521 2420 1295 540 175 44 9") / 1e4


def linear_full_rank(x: Any) -> Any:
    return np.append(x, np.zeros(45 - len(x))) - 2 * x.sum() / 45 - 1


def linear_rank_1(x: Any) -> Any:
    return arange(1, 36) * (arange(1, len(x) + 1) @ x) - 1


def linear_with_zeros(x: Any) -> Any:
    return arange(35) % 34 * (arange(2, len(x)) @ x[1:-1]) - 1


def rosenbrock(x: Any) -> Any:
    return np.append(10 * (x[1::2] - x[::2] ** 2), 1 - x[::2])


def helical_valley(x: Any) -> Any:
    turns = (np.arctan2(x[1], x[0]) / (2 * np.pi) + 0.25) % 1 - 0.25
    return 10 * (x[2] - 10 * turns), 10 * (np.hypot(x[0], x[1]) - 1), x[2]


def powell_singular(x: Any) -> Any:
    a, b, c, d = x.reshape(-1, 4).T
    return np.ravel([a + 10 * b, sqrt(5) * (c - d), (b - 2 * c) ** 2, sqrt(10) * (a - d) ** 2])


def freudenstein_roth(x: Any) -> Any:
    a, b = x
    return a - 13 + ((5 - b) * b - 2) * b, a - 29 + ((1 + b) * b - 14) * b


def bard(x: Any) -> Any:
    u = arange(1, 16)
    return BARD - x[0] - u / ((16 - u) * x[1] + np.minimum(u, 16 - u) * x[2])


def kowalik_osborne(x: Any) -> Any:
    u = ENZYME_DOSES
    return ENZYME_RATES - x[0] * u * (u + x[1]) / (u * (u + x[2]) + x[3])


def meyer(x: Any) -> Any:
    return x[0] * exp(x[1] / (arange(50, 130, 5) + x[2])) - MEYER


def watson(x: Any) -> Any:
    powers = np.vander(arange(1, 30) / 29, len(x), increasing=True)
    slopes = powers[:, :-1] @ (arange(1, len(x)) * x[1:])
    return np.append(slopes - (powers @ x) ** 2 - 1, (x[0], x[1] - x[0] ** 2 - 1))


def box_3d(x: Any) -> Any:
    t = arange(1, 11) / 10
    return exp(-t * x[0]) - exp(-t * x[1]) - x[2] * (exp(-t) - exp(-10 * t))


def jennrich_sampson(x: Any) -> Any:
    i = arange(1, 11)
    return 2 + 2 * i - exp(i * x[0]) - exp(i * x[1])


def brown_dennis(x: Any) -> Any:
    t = arange(1, 21) / 5
    return (x[0] + t * x[1] - exp(t)) ** 2 + (x[2] + x[3] * sin(t) - cos(t)) ** 2


def chebyquad(x: Any) -> Any:
    means = np.polynomial.chebyshev.chebvander(2 * x - 1, len(x)).mean(axis=0)
    means[2::2] += 1 / (arange(2, len(x) + 1, 2) ** 2 - 1)
    return means[1:]


def brown_almost_linear(x: Any) -> Any:
    return np.append(x[:-1] + x.sum() - len(x) - 1, x.prod() - 1)


def osborne_1(x: Any) -> Any:
    t = 10 * arange(33)
    return OSBORNE_1 - x[0] - x[1] * exp(-t * x[3]) - x[2] * exp(-t * x[4])


def osborne_2(x: Any) -> Any:
    t = arange(65) / 10
    return OSBORNE_2 - x[0] * exp(-t * x[4]) - exp(-x[5:8] * (t[:, None] - x[8:]) ** 2) @ x[1:4]


def bdqrtic(x: Any) -> Any:
    return np.append(3 - 4 * x[:-4], np.correlate(x[:-1] ** 2, [1, 2, 3, 4]) + 5 * x[-1] ** 2)


def cube(x: Any) -> Any:
    return np.append(x[0] - 1, 10 * (x[1:] - x[:-1] ** 3))


def mancino(x: Any) -> Any:
    i = arange(1, len(x) + 1)
    v = sqrt(x[:, None] ** 2 + i[:, None] / i)
    return 1400 * x + (i - 50) ** 3 + (v * (sin(np.log(v)) ** 5 + cos(np.log(v)) ** 5)).sum(axis=1)


def heart(x: Any) -> Any:
    """The moments of two dipoles, whose strengths and places are complex numbers."""
    strengths, places = x[:2] + 1j * x[2:4], x[4:6] + 1j * x[6:]
    return (strengths @ np.vander(places, 4, increasing=True) - DIPOLE_MOMENTS).view(float)


def powell_badly_scaled(x: Any) -> Any:
    return 1e4 * x[0] * x[1] - 1, exp(-x).sum() - 1.0001


def brown_badly_scaled(x: Any) -> Any:
    return x[0] - 1e6, x[1] - 2e-6, x[0] * x[1] - 2


def beale(x: Any) -> Any:
    return (1.5, 2.25, 2.625) - x[0] * (1 - x[1] ** arange(1, 4))


def gaussian(x: Any) -> Any:
    return x[0] * exp(-x[1] * (arange(7, -8, -1) / 2 - x[2]) ** 2 / 2) - BELL


def gulf(x: Any) -> Any:
    t = arange(1, 100) / 100
    return exp(-(abs(25 + (-50 * np.log(t)) ** (2 / 3) - x[1]) ** x[2]) / x[0]) - t


def wood(x: Any) -> Any:
    a, b, c, d = x
    valleys = 10 * (b - a**2), 1 - a, sqrt(90) * (d - c**2), 1 - c
    return *valleys, sqrt(10) * (b + d - 2), (b - d) / sqrt(10)


def biggs(x: Any) -> Any:
    t = arange(1, 14) / 10
    seen = exp(-t) - 5 * exp(-10 * t) + 3 * exp(-4 * t)
    return x[2] * exp(-t * x[0]) - x[3] * exp(-t * x[1]) + x[5] * exp(-t * x[4]) - seen


def penalty_1(x: Any) -> Any:
    return np.append(sqrt(1e-5) * (x - 1), x @ x - 0.25)


def penalty_2(x: Any) -> Any:
    grown, aims = exp(x / 10), exp(arange(1, len(x) + 1) / 10)
    small = np.append(grown[1:] + grown[:-1] - aims[1:] - aims[:-1], grown[1:] - exp(-0.1))
    return r_[x[0] - 0.2, sqrt(1e-5) * small, arange(len(x), 0, -1) @ x**2 - 1]


def variably_dimensioned(x: Any) -> Any:
    total = arange(1, len(x) + 1) @ (x - 1)
    return np.append(x - 1, (total, total**2))


def trigonometric(x: Any) -> Any:
    return len(x) - cos(x).sum() + arange(1, len(x) + 1) * (1 - cos(x)) - sin(x)


def grid(size: int) -> Any:
    return arange(1, size + 1) / (size + 1)


def boundary_value(x: Any) -> Any:
    t = grid(len(x))
    return np.convolve(x, [-1, 2, -1], "same") + t[0] ** 2 * (x + t + 1) ** 3 / 2


def integral_equation(x: Any) -> Any:
    t = grid(len(x))
    return x + t[0] / 2 * (np.minimum.outer(t, t) - np.outer(t, t)) @ (x + t + 1) ** 3


def broyden_tridiagonal(x: Any) -> Any:
    return (3 - 2 * x) * x - np.convolve(x, [2, 0, 1], "same") + 1


def broyden_banded(x: Any) -> Any:
    return x * (2 + 5 * x**2) + 1 - np.convolve(x * (1 + x), [1, 0, 1, 1, 1, 1, 1])[1:-5]


def chandrasekhar(x: Any) -> Any:
    """The H-equation of radiative transfer, by the midpoint rule, with an albedo of 0.99."""
    mu = arange(len(x)) + 0.5
    return x - 1 / (1 - 0.99 / (2 * len(x)) * mu * (1 / np.add.outer(mu, mu) @ x))


def near(function: Any, start: Any, least: float = 0, factor: int = 1) -> Problem:
    name = f"{function.__name__}-{len(start)}" + "-far" * (factor > 1)
    return Problem(name, function, factor * np.array(start, float), least)


far = partial(near, factor=10)


def both(function: Any, start: Any, least: float = 0) -> list[Problem]:
    return [near(function, start, least), far(function, start, least)]


def mancino_start(size: int) -> Any:
    return -8.710996e-4 * mancino(np.zeros(size))


OSBORNE_2_START = [1.3, 0.65, 0.65, 0.7, 0.6, 3, 5, 7, 2, 4.5, 5.5]
CHEBYQUAD_LEAST = {6: 0, 7: 0, 8: 3.516874e-3, 9: 0, 10: 4.772714e-3, 11: 2.799762e-3}
BDQRTIC_LEAST = {8: 10.23897, 10: 18.28116, 11: 22.26059, 12: 26.27277}

# Where descents lead to a local minimum, `least` is that one, as is usual: for freudenstein_roth,
# the far osborne_2, and trigonometric. A lower loss solves the problem too.
PROBLEMS = [
    *both(linear_full_rank, [1] * 9, 36),
    *both(linear_rank_1, [1] * 7, 8.380282),
    *both(linear_with_zeros, [1] * 7, 9.880597),
    *both(rosenbrock, [-1.2, 1]),
    *both(helical_valley, [-1, 0, 0]),
    *both(powell_singular, [3, -1, 0, 1]),
    *both(freudenstein_roth, [0.5, -2], 48.98425),
    *both(bard, [1, 1, 1], 8.214877e-3),
    near(kowalik_osborne, [0.25, 0.39, 0.415, 0.39], 3.075056e-4),
    near(meyer, [0.02, 4000, 250], 87.94586),
    *both(watson, [0.5] * 6, 2.287670e-3),
    *both(watson, [0.5] * 9, 1.399760e-6),
    *both(watson, [0.5] * 12, 4.722381e-10),
    near(box_3d, [0, 10, 20]),
    near(jennrich_sampson, [0.3, 0.4], 124.3622),
    *both(brown_dennis, [25, 5, -5, -1], 85822.20),
    *(near(chebyquad, grid(size), least) for size, least in CHEBYQUAD_LEAST.items()),
    near(brown_almost_linear, [0.5] * 10),
    near(osborne_1, [0.5, 1.5, 1, 0.01, 0.02], 5.464895e-5),
    near(osborne_2, OSBORNE_2_START, 4.013774e-2),
    far(osborne_2, OSBORNE_2_START, 1.789814),
    *(near(bdqrtic, [1] * size, least) for size, least in BDQRTIC_LEAST.items()),
    *(near(cube, [0.5] * size) for size in (5, 6, 8)),
    *both(mancino, mancino_start(5)),
    *(near(mancino, mancino_start(size)) for size in (8, 10)),
    *both(mancino, mancino_start(12)),
    *both(heart, [-0.3, -0.39, 0.3, -0.344, -1.2, 2.69, 1.59, -1.5]),
]

FOURTEEN = [
    next(each for each in PROBLEMS if each.name == name)
    for name in (
        "linear_full_rank-9 rosenbrock-2 helical_valley-3 powell_singular-4 bard-3 "
        "kowalik_osborne-4 meyer-3 watson-6 brown_dennis-4 chebyquad-8 osborne_1-5 osborne_2-11 "
        "cube-5 heart-8"
    ).split()
]

HELD_OUT = [
    near(powell_badly_scaled, [0, 1]),
    near(brown_badly_scaled, [1, 1]),
    near(beale, [1, 1]),
    near(gaussian, [0.4, 1, 0], 1.127933e-8),
    near(gulf, [5, 2.5, 0.15]),
    near(wood, [-3, -1, -3, -1]),
    near(biggs, [1, 2, 1, 1, 1, 1]),
    near(rosenbrock, [-1.2, 1] * 3),
    near(powell_singular, [3, -1, 0, 1] * 2),
    near(penalty_1, arange(1, 5), 2.249978e-5),
    near(penalty_1, arange(1, 11), 7.087651e-5),
    near(penalty_2, [0.5] * 4, 9.376293e-6),
    near(penalty_2, [0.5] * 10, 2.936605e-4),
    near(variably_dimensioned, 1 - arange(1, 9) / 8),
    near(trigonometric, [0.1] * 10, 2.795056e-5),
    near(boundary_value, grid(8) * (grid(8) - 1)),
    near(integral_equation, grid(12) * (grid(12) - 1)),
    near(broyden_tridiagonal, [-1] * 9),
    near(broyden_banded, [-1] * 10),
    near(chandrasekhar, [1] * 7),
]
