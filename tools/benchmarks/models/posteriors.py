"""Likelihoods whose posteriors are known, as models for dsml and its peers. Each takes a row per
point."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

# Boys in bed on each day of an outbreak at a school of 763 (British Medical Journal, 4 March 1978).
IN_BED = np.array([3, 8, 26, 76, 225, 298, 258, 233, 189, 128, 68, 29, 14, 4])


class Truth(NamedTuple):
    mean: Any
    deviation: Any
    log_evidence: float


class Problem(NamedTuple):
    """The prior is uniform from `first` to `second`, or normal with that mean and deviation."""

    loss: Callable[[Any], Any]
    first: Any
    second: Any
    truth: Any = None  # a function that gives the Truth
    is_uniform: bool = True

    def log_prior(self, x: Any) -> Any:
        if not self.is_uniform:
            return -normal_loss(x, self.first, self.second).sum(axis=1)
        inside = np.all((x >= self.first) & (x <= self.second), axis=1)
        return np.where(inside, -np.log(self.second - self.first).sum(), -np.inf)


def normal_loss(x: Any, mean: Any, deviation: Any) -> Any:
    return ((x - mean) / deviation) ** 2 / 2 + np.log(deviation * np.sqrt(2 * np.pi))


def in_box(loss: Any, lower: Any, upper: Any, mean: Any, variance: Any) -> Problem:
    """For a loss that is a density in the parameters, with next to nothing outside the box."""
    low, high = np.broadcast_arrays(lower, upper, mean)[:2]
    truth = Truth(mean, np.sqrt(variance), -np.log(high - low).sum())
    return Problem(loss, low, high, lambda: truth)


def by_quadrature(problem: Problem, lower: Any, upper: Any, nodes: int) -> Problem:
    def truth() -> Truth:
        steps = np.subtract(upper, lower) / nodes
        cells = np.indices([nodes] * len(steps)).reshape(len(steps), -1).T
        x = lower + (cells + 0.5) * steps
        weights = np.exp(problem.log_prior(x) - problem.loss(x))
        mean = np.average(x, 0, weights)
        variance = np.average((x - mean) ** 2, 0, weights)
        return Truth(mean, np.sqrt(variance), np.log(weights.sum() * steps.prod()))

    return problem._replace(truth=truth)


def rotation(dimension: int) -> Any:
    return np.linalg.qr(np.random.default_rng(dimension).standard_normal((dimension, dimension)))[0]


def gaussian(dimension: int) -> Problem:
    axes, lengths = rotation(dimension), np.geomspace(0.03, 1, dimension)
    mean = np.linspace(-3, 3, dimension)

    def loss(x: Any) -> Any:
        return normal_loss(np.einsum("ni,ij->nj", x - mean, axes), 0, lengths).sum(axis=1)

    return in_box(loss, -10, 10, mean, axes**2 @ lengths**2)


def banana(dimension: int) -> Problem:
    """Haario, Saksman and Tamminen's (1999), strongly twisted."""

    def loss(x: Any) -> Any:
        bent = normal_loss(x[:, 0], 0, 10) + normal_loss(x[:, 1], 10 - 0.1 * x[:, 0] ** 2, 1)
        return bent + normal_loss(x[:, 2:], 0, 1).sum(axis=1)

    rest = np.ones(dimension - 2)
    lower, upper = [-50, -250, *-20 * rest], [50, 30, *20 * rest]
    return in_box(loss, lower, upper, np.zeros(dimension), [100, 201, *rest])


def two_modes(dimension: int, narrower: float = 0.3) -> Problem:
    """The one with a fifth of the mass is the narrower."""
    shares, widths = np.array([0.8, 0.2]), np.array([0.5, narrower])
    centres = np.outer([-2.5, 4], np.linspace(1, 0.3, dimension))

    def loss(x: Any) -> Any:
        each = normal_loss(x[:, None], centres, widths[:, None]).sum(axis=2)
        return -np.logaddexp.reduce(np.log(shares) - each, axis=1)

    mean = shares @ centres
    return in_box(loss, -10, 10, mean, shares @ (centres - mean) ** 2 + shares @ widths**2)


def funnel(dimension: int) -> Problem:
    """Neal's (2003), with a tamer first deviation of 2."""

    def loss(x: Any) -> Any:
        return normal_loss(x[:, 0], 0, 2) + normal_loss(x[:, 1:], 0, np.exp(x[:, :1] / 2)).sum(1)

    reach = np.array([12] + [200] * (dimension - 1))
    return in_box(loss, -reach, reach, 0 * reach, [4] + [np.exp(2)] * (dimension - 1))


def against_a_bound() -> Problem:
    def loss(x: Any) -> Any:
        return normal_loss(x[:, 0], -0.2, 0.3) + normal_loss(x[:, 1], 2 + x[:, 0], 0.1)

    return by_quadrature(in_box(loss, 0, 5, np.zeros(2), 1), [0, 1], [2, 5], 800)


def ring() -> Problem:
    def loss(x: Any) -> Any:
        return normal_loss(np.hypot(*x.T), 3, 0.1) - x[:, 0] / 3

    return by_quadrature(in_box(loss, -10, 10, np.zeros(2), 1), [-4, -4], [4, 4], 800)


def phases() -> Problem:
    """Three that are each 0 ± 0.14, but not declared periodic, so each corner has a mode."""
    x = (np.arange(10000) + 0.5) * 2 * np.pi / 10000
    weights = np.exp(-50 * (1 - np.cos(x)))
    deviation = np.sqrt(np.average((x - np.pi) ** 2, weights=weights))
    truth = Truth(np.full(3, np.pi), deviation, 3 * np.log(weights.mean()))
    box = np.zeros(3), np.full(3, 2 * np.pi)
    return Problem(lambda x: 50 * (1 - np.cos(x)).sum(axis=1), *box, lambda: truth)


def ordered() -> Problem:
    """One part in 5,040 of the prior is in order, and a huge loss stands for the rest."""
    centres = np.linspace(0.15, 0.85, 7)

    def loss(x: Any) -> Any:
        return np.where((np.diff(x) < 0).any(axis=1), 1e100, normal_loss(x, centres, 0.02).sum(1))

    return in_box(loss, 0, 1, centres, 0.02**2)


def centred_schools() -> Problem:
    """Rubin's eight schools (1981): each one's effect, their mean, and the log of their spread. The
    loss takes a normal prior out again, and puts the hierarchy in its place."""
    seen = np.array([28, 8, -3, 7, -1, 1, 18, 12])
    errors = np.array([15, 10, 16, 11, 9, 11, 10, 18])
    mean, deviation = np.array([0] * 9 + [np.log(5)]), np.array([20] * 8 + [5, 2])

    def of_spread(log_spread: Any) -> Any:
        return np.log(np.pi * np.cosh(log_spread - np.log(5)))  # a half-Cauchy's loss

    def loss(x: Any) -> Any:
        effects = normal_loss(x[:, :8], seen, errors) + normal_loss(
            x[:, :8], x[:, 8:9], np.exp(x[:, 9:])
        )
        stand_in = np.delete(normal_loss(x, mean, deviation), 8, axis=1)
        return effects.sum(axis=1) + of_spread(x[:, 9]) - stand_in.sum(axis=1)

    def truth() -> Truth:
        centre, log_spread = (
            each.reshape(-1, 1)
            for each in np.meshgrid(np.arange(-20, 30, 0.25), np.arange(-14, 7, 0.05))
        )
        total = errors**2 + np.exp(2 * log_spread)
        depth = normal_loss(seen, centre, np.sqrt(total)).sum(axis=1, keepdims=True)
        weights = np.exp(-depth - normal_loss(centre, 0, 5) - of_spread(log_spread))[:, 0]
        pull = errors**2 / total
        means = np.hstack([seen + pull * (centre - seen), centre, log_spread])
        first = np.average(means, 0, weights)
        within = np.average(np.pad(errors**2 * (1 - pull), [(0, 0), (0, 2)]), 0, weights)
        variance = within + np.average((means - first) ** 2, 0, weights)
        return Truth(first, np.sqrt(variance), np.log(weights.sum() * 0.25 * 0.05))

    return Problem(loss, mean, deviation, truth, is_uniform=False)


def infected(beta: Any, gamma: Any, first: Any, days: int = len(IN_BED)) -> Any:
    """The SIR model, by four steps of Runge and Kutta's method a day."""

    def slopes(well: Any, ill: Any) -> tuple[Any, Any]:
        new = beta * well * ill / 763
        return -new, new - gamma * ill

    well, ill, daily = 763 - first, first, []
    for _ in range(4 * days):
        a = slopes(well, ill)
        b = slopes(well + a[0] / 8, ill + a[1] / 8)
        c = slopes(well + b[0] / 8, ill + b[1] / 8)
        d = slopes(well + c[0] / 4, ill + c[1] / 4)
        well = well + (a[0] + 2 * b[0] + 2 * c[0] + d[0]) / 24
        ill = ill + (a[1] + 2 * b[1] + 2 * c[1] + d[1]) / 24
        daily.append(ill)
    return np.array(daily[3::4]).T


def influenza() -> Problem:
    """In the logarithms of the two rates and of the first number of cases."""

    def loss(x: Any) -> Any:
        with np.errstate(all="ignore"):
            # Plain numbers are ten times as quick as arrays of one.
            rates = np.exp(x.T) if len(x) > 1 else np.exp(x[0]).tolist()
            # In rows, so that each is summed in the order that it would be alone.
            cases = np.ascontiguousarray(np.atleast_2d(infected(*rates)))
            misfit = normal_loss(cases, IN_BED, 15).sum(axis=1)
        return np.nan_to_num(misfit, nan=np.inf, posinf=np.inf)

    prior = Problem(loss, np.log([1.5, 0.4, 1]), np.array([0.7, 0.7, 1]), is_uniform=False)
    return by_quadrature(prior, [0.3, -1, -2.5], [0.85, -0.6, 1.3], 50)


PROBLEMS: dict[str, Callable[[], Problem]] = {
    "Gaussian, d = 20": lambda: gaussian(20),
    "banana": lambda: banana(2),
    "two modes": lambda: two_modes(2),
    "against a bound": against_a_bound,
    "influenza": influenza,
    "ring": ring,
    "banana, d = 8": lambda: banana(8),
    "two modes, d = 5": lambda: two_modes(5),
    "two modes, d = 10": lambda: two_modes(10, 0.45),
    "a hidden mode, d = 10": lambda: two_modes(10),
    "funnel": lambda: funnel(2),
    "funnel, d = 10": lambda: funnel(10),
    "three phases": phases,
    "seven in order": ordered,
    "eight schools, centred": centred_schools,
}
