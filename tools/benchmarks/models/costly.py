"""Bounded problems that are mixed, noisy or many-welled. Nothing is tuned on HELD_OUT.

    dsml.minimize(each.noisy(seed), parameters=each.parameters, constraints=each.constraints)

Each function takes an array in the order of the parameters, with a choice as its index. It gives
the loss, which is NaN where the model fails, or the loss and then outputs that must be at most 0.
A function that bears a name is the published one, often with its optimum moved off the centre.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy import arange, cos, exp, log, log10, pi, sin, sqrt

Table = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Problem:
    """A point is anything that gives each parameter's value by its name."""

    name: str
    function: Callable[[Any], Any]
    parameters: Table
    noise: float = 0  # the deviation of what is added to the loss
    constraints: Table = field(default_factory=dict)

    def exact(self, point: Any) -> dict[str, float]:
        x = [
            own["choices"].index(point[name]) if "choices" in own else point[name]
            for name, own in self.parameters.items()
        ]
        found = np.atleast_1d(self.function(np.array(x, float))).tolist()
        return dict(zip(["loss", *self.constraints], found, strict=True))

    def true_loss(self, point: Any) -> float:
        """Infinity where the model fails or a constraint is broken."""
        loss, *excesses = self.exact(point).values()
        return loss if np.isfinite(loss) and all(each <= 0 for each in excesses) else np.inf

    def noisy(self, seed: int) -> Callable[[Any], dict[str, float]]:
        """No two calls share their noise, and the caller is not told that there is any."""
        rng = np.random.default_rng(seed)

        def loss(point: Any) -> dict[str, float]:
            found = self.exact(point)
            return found | {"loss": found["loss"] + self.noise * rng.standard_normal()}

        return loss


def between(lower: float, upper: float, kind: str = "real") -> Table:
    return {"kind": kind, "lower": lower, "upper": upper}


def among(count: int) -> Table:
    return {"choices": list("abcdefgh"[:count])}


def named(*parameters: Table) -> Table:
    return {f"x{i}": dict(each) for i, each in enumerate(parameters)}


def box(size: int, lower: float, upper: float) -> Table:
    return named(*[between(lower, upper)] * size)


def limits(count: int) -> Table:
    return {f"g{i}": {"upper": 0} for i in range(count)}


def shift(size: int) -> Any:
    """From 0.3 to 0.7 in size, of either sign, and no two alike."""
    return (0.3 + 0.4 * (0.618034 * arange(1, size + 1) % 1)) * (-1) ** arange(size)


HARTMANN_DEPTHS = np.array([1, 1.2, 3, 3.2])
HARTMANN_6_RATES = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
HARTMANN_6_WELLS = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def hartmann_6(x: Any) -> Any:
    """Above its least value. Further coordinates do nothing."""
    distances = (HARTMANN_6_RATES * (x[:6] - HARTMANN_6_WELLS) ** 2).sum(axis=1)
    return 3.322368 - HARTMANN_DEPTHS @ exp(-distances)


def ackley(x: Any) -> Any:
    return 20 + np.e - 20 * exp(-0.2 * sqrt(x @ x / len(x))) - exp(cos(2 * pi * x).mean())


def branin(x: Any) -> Any:
    valley = x[1] - 5.1 * (x[0] / (2 * pi)) ** 2 + 5 * x[0] / pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * pi)) * cos(x[0]) + 10 - 0.397887


def levy(x: Any) -> Any:
    w = 1 + (x - 10 * shift(len(x))) / 4
    middle = (w[:-1] - 1) ** 2 @ (1 + 10 * sin(pi * w[:-1] + 1) ** 2)
    return sin(pi * w[0]) ** 2 + middle + (w[-1] - 1) ** 2 * (1 + sin(2 * pi * w[-1]) ** 2)


def rastrigin(x: Any) -> Any:
    z = x - np.round(5 * shift(len(x)))
    return z @ z + 10 * (1 - cos(2 * pi * z)).sum()


def styblinski_tang(x: Any) -> Any:
    """Its last three coordinates are choices among five values, in no order."""
    levels = np.array([[1, -4, 3, -3, -1], [-3, 2, 0, 4, -2], [4, 0, -1.5, 2.5, -3]])
    z = np.append(x[:-3], levels[arange(3), x[-3:].astype(int)])
    return (z**4 - 16 * z**2 + 5 * z).sum() / 2 + 39.166166 * len(z)


def rosenbrock(x: Any) -> Any:
    """On a log scale. Odd coordinates count in quarters."""
    z = x / np.resize([1, 4], len(x))
    return np.log1p((100 * (z[1:] - z[:-1] ** 2) ** 2 + (1 - z[:-1]) ** 2).sum())


def network(x: Any) -> Any:
    """Shaped like a network's error in percent. It diverges a little above its best rate."""
    rate, decay, width, depth, dropout = x[:5]
    activation, optimiser = x[5:].astype(int)
    excess = log10(rate) - (-1.2, -3.1, -3.6)[optimiser] + 0.3 * log10(width * depth / 500)
    if excess > 1.1:
        return np.nan
    capacity = log10(width**2 * depth) - 2 * dropout
    overfit = np.logaddexp(0, 2 * (capacity - 6.5 - 0.5 * log10(decay) - 2 * dropout))
    untrained = 30 * (1 - exp(-(excess**2) / 5)) + 40 * sqrt(decay) + 25 * exp(-0.6 * capacity)
    vanishing = depth * (0.3, 0.08, 0.05, 0.8)[activation] + 2 / depth
    return 2 + untrained + 2 * overfit + vanishing + 8 * dropout**2 + (0.6, 0, 0.4)[optimiser]


def pressure_vessel(x: Any) -> Any:
    """Sandgren (1990), in thousands. The plates come in sixteenths of an inch."""
    shell, head, radius, length = x / (16, 16, 1, 1)
    cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    cost += shell**2 * (3.1661 * length + 19.84 * radius)
    volume = pi * radius**2 * (length + 4 / 3 * radius)
    return cost / 1000, 0.0193 * radius - shell, 0.00954 * radius - head, 1 - volume / 1296000


def gramacy(x: Any) -> Any:
    """The toy problem of Gramacy and others (2016)."""
    return x.sum(), 1.5 - x[0] - 2 * x[1] - sin(2 * pi * (x[0] ** 2 - 2 * x[1])) / 2, x @ x - 1.5


SHEKEL_WIDTHS = 0.1 * np.array([1, 2, 2, 4, 4, 6, 3])
SHEKEL_WELLS = np.array([[4] * 4, [1] * 4, [8] * 4, [6] * 4, [3, 7] * 2, [2, 9] * 2, [5, 5, 3, 3]])


def shekel(x: Any) -> Any:
    return 10.402941 - (1 / (((x - SHEKEL_WELLS) ** 2).sum(axis=1) + SHEKEL_WIDTHS)).sum()


def michalewicz(x: Any) -> Any:
    return 4.687658 - sin(x) @ sin(arange(1, 6) * x**2 / pi) ** 20


def goldstein_price(x: Any) -> Any:
    """On a log scale."""
    a, b = x
    first = 1 + (a + b + 1) ** 2 * (19 - 14 * a + 3 * a**2 - 14 * b + 6 * a * b + 3 * b**2)
    second = 18 - 32 * a + 12 * a**2 + 48 * b - 36 * a * b + 27 * b**2
    return log(first * (30 + (2 * a - 3 * b) ** 2 * second) / 3)


def griewank(x: Any) -> Any:
    z = x - 100 * shift(len(x))
    return 1 + z @ z / 4000 - cos(z / sqrt(arange(1, len(x) + 1))).prod()


def schwefel(x: Any) -> Any:
    return 418.9829 * len(x) - x @ sin(sqrt(abs(x)))


def alpine(x: Any) -> Any:
    """Each of two choices moves the optimum of two reals, and has a price."""
    picks = x[4:].astype(int)
    z = x[:4] - 8 * shift(4) + np.repeat(np.array([1.5, -2, 0, 2.5, -1])[picks], 2)
    prices = np.array([[2, 0.7, 3, 0, 1.2], [0.5, 2.5, 1, 1.8, 0]])[arange(2), picks]
    return abs(z * sin(z) + 0.1 * z).sum() + z @ z / 20 + prices.sum()


def gear_train(x: Any) -> Any:
    """Sandgren (1990), on a log scale."""
    return log10(abs(1 / 6.931 - x[0] * x[1] / (x[2] * x[3])))


def log_ellipsoid(x: Any) -> Any:
    """Coupled rates, of which the first matter most."""
    z = np.cumsum(log10(x) - 2 * shift(len(x)))
    return sqrt(z**2 @ np.logspace(0, -2, len(x)))


FEATURES = np.random.default_rng(1).uniform(0, 1, (80, 8))
RESPONSES = 2 * sin(pi * FEATURES[:, 0] * FEATURES[:, 1]) + 4 * (FEATURES[:, 2] - 0.5) ** 2
RESPONSES += FEATURES[:, 3:5] @ (2, 1) + np.random.default_rng(2).normal(0, 0.1, 80)


def kernel_ridge(x: Any) -> Any:
    """The log of a regression's error on half of Friedman's data, when fitted to the other half."""
    ridge, count, kernel = x[3], int(x[4]), int(x[5])
    scaled = (FEATURES / np.repeat(x[:3], (2, 1, 5)))[:, :count]
    r = sqrt(((scaled[:, None] - scaled[:40]) ** 2).sum(axis=2))
    gram = (exp(-r), 1 / (1 + r**2), (1 + r) * exp(-r), exp(-(r**2)))[kernel]
    weights = np.linalg.solve(gram[:40] + ridge * np.eye(40), RESPONSES[:40])
    return log((gram[40:] @ weights - RESPONSES[40:]).std())


def controller(x: Any) -> Any:
    """The log of a PID loop's squared error and effort, around four equal lags with one of three
    sensors. An unstable loop fails."""
    gain, integral, derivative, smoothing, sensor = x
    above = [gain * smoothing + derivative, gain + integral * smoothing, integral]
    lags = np.convolve([1, 4, 6, 4, 1], [(0.6, 0.05, 0.25)[int(sensor)], 1])
    below = np.convolve(lags, [smoothing, 1, 0])
    closed = np.polyadd(below, above)
    if np.roots(closed).real.max() >= 0:
        return np.nan
    s = 1j * np.geomspace(1e-4, 30, 300)
    error = abs(np.polyval(below, s) / np.polyval(closed, s) / s) ** 2
    effort = abs(np.polyval(above, s) / (smoothing * s + 1)) ** 2 * error
    return log((error + 1e-3 * effort) @ np.gradient(s.imag) / pi + (0, 0.5, 0.1)[int(sensor)])


def speed_reducer(x: Any) -> Any:
    """Golinski (1973), in thousands."""
    width, module, teeth = x[:3]
    lengths, shafts, pitch = x[3:5], x[5:], module * teeth
    weight = 0.7854 * width * module**2 * (3.3333 * teeth**2 + 14.9334 * teeth - 43.0934)
    weight += shafts**2 @ (7.4777 * shafts + 0.7854 * lengths - 1.508 * width)
    ratios = [
        27 / (width * module * pitch),
        397.5 / (width * pitch**2),
        *1.93 * lengths**3 / (pitch * shafts**4),
        *sqrt((745 * lengths / pitch) ** 2 + (16.9e6, 157.5e6)) / ((110, 85) * shafts**3),
        5 * module / width,
        *((1.5, 1.1) * shafts + 1.9) / lengths,
    ]
    return weight / 1000, *np.subtract(ratios, 1)


def keane(x: Any) -> Any:
    """Keane's bump, whose best point lies on its first constraint."""
    waves = cos(x) ** 2
    height = abs(waves @ waves - 2 * waves.prod()) / sqrt(arange(1, len(x) + 1) @ x**2)
    return -height, log(0.75 / x.prod()), x.sum() - 7.5 * len(x)


NETWORK = {
    "rate": between(1e-6, 1, "log"),
    "decay": between(1e-8, 0.1, "log"),
    "width": between(8, 1024, "log-integer"),
    "depth": between(1, 8, "integer"),
    "dropout": between(0, 0.8),
    "activation": {"choices": ["tanh", "relu", "gelu", "sigmoid"]},
    "optimiser": {"choices": ["sgd", "adam", "rmsprop"]},
}
VESSEL = named(*[between(1, 40, "integer")] * 2, between(10, 100), between(10, 200))
RIDGE = named(
    *[between(0.01, 100, "log")] * 3, between(1e-8, 10, "log"), between(1, 8, "integer"), among(4)
)
PID = named(*[between(0.01, 30, "log")] * 3, between(0.003, 10, "log"), among(3))
REDUCER = named(
    *(between(2.6, 3.6), between(0.7, 0.8), between(17, 28, "integer")),
    *(between(7.3, 8.3), between(7.8, 8.3), between(2.9, 3.9), between(5, 5.5)),
)

TUNED = [
    Problem("hartmann-6", hartmann_6, box(6, 0, 1)),
    Problem("hartmann-6-noisy", hartmann_6, box(6, 0, 1), 0.1),
    Problem("ackley-10-noisy", ackley, box(10, -5, 10), 0.3),
    Problem("hartmann-6-in-16", hartmann_6, box(16, 0, 1), 0.02),
    Problem("branin-noisy", branin, named(between(-5, 10), between(0, 15)), 2),
    Problem("levy-5", levy, box(5, -10, 10)),
    Problem("rastrigin-mixed", rastrigin, named(*[between(-5, 5), between(-5, 5, "integer")] * 2)),
    Problem(
        "styblinski-choices", styblinski_tang, named(*[between(-5, 5)] * 3, *[among(5)] * 3), 2
    ),
    Problem(
        "rosenbrock-mixed",
        rosenbrock,
        named(*[between(-3, 2), between(-12, 8, "integer")] * 3),
        0.1,
    ),
    Problem("network-fails", network, NETWORK, 0.2),
    Problem("pressure-vessel", pressure_vessel, VESSEL, 0, limits(3)),
    Problem("gramacy-noisy", gramacy, box(2, 0, 1), 0.03, limits(2)),
]

HELD_OUT = [
    Problem("shekel-4", shekel, box(4, 2, 12)),
    Problem("michalewicz-5", michalewicz, box(5, 0, pi)),
    Problem("goldstein-noisy", goldstein_price, box(2, -2, 2), 0.5),
    Problem("griewank-8-noisy", griewank, box(8, -100, 100), 0.2),
    Problem("schwefel-3", schwefel, box(3, -500, 500)),
    Problem("alpine-choices", alpine, named(*[between(-10, 10)] * 4, among(5), among(5)), 0.3),
    Problem("gear-train", gear_train, named(*[between(12, 60, "integer")] * 4)),
    Problem("rates-12-noisy", log_ellipsoid, named(*[between(1e-2, 1e2, "log")] * 12), 0.1),
    Problem("kernel-ridge", kernel_ridge, RIDGE, 0.03),
    Problem("controller-fails", controller, PID, 0.03),
    Problem("speed-reducer", speed_reducer, REDUCER, 0, limits(9)),
    Problem("keane-4-noisy", keane, box(4, 0.01, 10), 0.01, limits(2)),
]
