"""Models of posteriordb (Magnusson and others, 2024), written from their formulas. Each takes its
data set as a dict of arrays. A box far wider than the posterior stands for a flat prior."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

Data = dict[str, Any]
Prior = dict[str, Any]


class Model(NamedTuple):
    priors: list[Prior]
    loss: Callable[[Any], Any]  # or residuals, if it is so named
    shown: Callable[[Any], Any] = lambda samples: samples  # the reference draws' columns


def normal(mean: float, deviation: float, **bounds: float) -> Prior:
    return {"start": float(mean), "spread": float(deviation), **bounds}


def box(lower: float, upper: float) -> Prior:
    return {"lower": float(lower), "upper": float(upper)}


def half(family: str, scale: float) -> Prior:
    return {"prior": f"half-{family}", "scale": scale}


LENGTH = {"prior": "gamma", "shape": 25, "rate": 4}
FLAT = box(-1e3, 1e3)


def normal_loss(residuals: Any, deviation: Any) -> Any:
    return np.sum((residuals / deviation) ** 2 / 2 + np.log(deviation * math.sqrt(2 * math.pi)))


def regression(columns: list[Any], seen: Any, priors: list[Prior]) -> Model:
    """The last parameter is the noise. The sums of squares come from the design's QR factors."""
    n = len(seen)
    factor: Any = np.linalg.qr(np.column_stack([*np.broadcast_arrays(*columns), seen]), "r")

    def loss(x: Any) -> Any:
        misses = (factor[:, :-1] @ x[:-1] - factor[:, -1]) / x[-1]
        return misses @ misses / 2 + n * np.log(x[-1] * math.sqrt(2 * math.pi))

    return Model(priors, loss)


def autoregression(data: Data) -> Model:
    lags = [data["y"][5 - k : -k] for k in range(1, 6)]
    return regression([1, *lags], data["y"][5:], [normal(0, 10)] * 6 + [half("cauchy", 2.5)])


def arma(data: Data) -> Model:
    y = data["y"]

    @numba.njit
    def misses(mu: float, phi: float, theta: float) -> Any:
        found = y - mu - phi * mu
        for t in range(1, len(y)):
            found[t] = y[t] - mu - phi * y[t - 1] - theta * found[t - 1]
        return found

    priors = [normal(0, 10), normal(0, 2), normal(0, 2), half("cauchy", 2.5)]
    return Model(priors, lambda x: normal_loss(misses(*x[:3]), x[3]))


def garch(data: Data) -> Model:
    y, first = data["y"], float(data["sigma1"])

    @numba.njit
    def loss(x: Any) -> float:
        mu, base, shock, memory = x
        variance, total = first**2, 0.0
        for value in y:
            total += ((value - mu) ** 2 / variance + math.log(2 * math.pi * variance)) / 2
            variance = base + shock * (value - mu) ** 2 + memory * variance
        return total if shock + memory < 1 else math.inf

    return Model([box(-100, 100), box(0, 100), box(0, 1), box(0, 1)], loss)


def kernel(data: Data, length: float, height: float, nugget: float) -> Any:
    """The Cholesky factor of a squared exponential."""
    apart = (data["x"][:, None] - data["x"]) / length
    try:
        return np.linalg.cholesky(height**2 * np.exp(-(apart**2) / 2) + nugget * np.eye(len(apart)))
    except np.linalg.LinAlgError:
        return apart * np.nan


def gaussian_process(data: Data) -> Model:
    def loss(x: Any) -> Any:
        root = kernel(data, *x)
        return normal_loss(np.linalg.solve(root, data["y"]), 1) + np.log(np.diag(root)).sum()

    return Model([LENGTH, half("normal", 2), half("normal", 1)], loss)


def latent_process(data: Data) -> Model:
    def field(x: Any) -> Any:
        return kernel(data, x[0], x[1], 1e-10) @ x[2:]

    def loss(x: Any) -> Any:
        rates = field(x)
        return np.sum(np.exp(rates) - data["k"] * rates)

    priors = [LENGTH, half("normal", 2)] + [normal(0, 1)] * 11
    return Model(priors, loss, lambda xs: np.column_stack([xs[:, :2], [field(x) for x in xs]]))


@numba.njit
def hidden_states(stay: Any, logs: Any) -> float:
    """By the forward algorithm. `stay` is the chance that each state goes to the first."""
    first, second, total = 1.0, 1.0, 0.0
    for t in range(len(logs)):
        if t:
            first, second = (
                first * stay[0] + second * stay[1],
                first * (1 - stay[0]) + second * (1 - stay[1]),
            )
        top = max(logs[t, 0], logs[t, 1])
        first, second = first * math.exp(logs[t, 0] - top), second * math.exp(logs[t, 1] - top)
        total -= top + math.log(first + second)
        first, second = first / (first + second), second / (first + second)
    return total


def with_complements(xs: Any) -> Any:
    return np.column_stack([xs[:, 0], 1 - xs[:, 0], xs[:, 1], 1 - xs[:, 1], xs[:, 2:]])


def hidden_markov(data: Data) -> Model:
    def loss(x: Any) -> Any:
        logs = -((data["y"][:, None] - x[2:]) ** 2) / 2
        return hidden_states(x[:2], logs) if x[2] < x[3] else math.inf

    priors = [box(0, 1), box(0, 1), normal(3, 1, lower=0), normal(10, 1, lower=0)]
    return Model(priors, loss, with_complements)


def basketball(data: Data) -> Model:
    def loss(x: Any) -> Any:
        logs = np.log(x[2:4] * x[4:]) - np.outer(data["u"], x[2:4]) - np.outer(data["v"], x[4:])
        return hidden_states(x[:2], logs) if x[2] < x[3] and x[4] < x[5] else math.inf

    rows = [{"prior": "beta", "a": float(a), "b": float(b)} for a, b in data["alpha"]]
    return Model(rows + [normal(0, 1, lower=0), normal(3, 1, lower=0)] * 2, loss, with_complements)


def lotka_volterra(data: Data) -> Model:
    seen = np.log(np.vstack([data["y_init"], data["y"]]))

    @numba.njit
    def log_populations(x: Any) -> Any:
        """By ten steps of Runge and Kutta's method a year."""

        def slopes(u: float, v: float) -> tuple[float, float]:
            return x[0] - x[1] * math.exp(v), x[3] * math.exp(u) - x[2]

        path, h = np.empty(seen.shape), 0.1
        u, v = math.log(x[4]), math.log(x[5])
        for year in range(len(seen)):
            path[year] = u, v
            for _ in range(10):
                a = slopes(u, v)
                b = slopes(u + h / 2 * a[0], v + h / 2 * a[1])
                c = slopes(u + h / 2 * b[0], v + h / 2 * b[1])
                d = slopes(u + h * c[0], v + h * c[1])
                u += h / 6 * (a[0] + 2 * b[0] + 2 * c[0] + d[0])
                v += h / 6 * (a[1] + 2 * b[1] + 2 * c[1] + d[1])
        return path

    rates = [normal(1, 0.5, lower=0), normal(0.05, 0.05, lower=0)] * 2
    logs = [normal(start, 1) | {"kind": "log"} for start in (10, 10, 1 / math.e, 1 / math.e)]
    return Model(rates + logs, lambda x: normal_loss(log_populations(x) - seen, x[6:]))


def mixture(data: Data) -> Model:
    def loss(x: Any) -> Any:
        logs = -(((data["y"] - x[:2, None]) / x[2:4, None]) ** 2) / 2
        logs += np.log([[x[4] / x[2]], [(1 - x[4]) / x[3]]])
        return -np.logaddexp(*logs).sum() if x[0] < x[1] else math.inf

    share = {"prior": "beta", "a": 5, "b": 5}
    return Model([normal(0, 2)] * 2 + [half("normal", 2)] * 2 + [share], loss)


def eight_schools(data: Data) -> Model:
    def effects(x: Any) -> Any:
        return x[..., :8] * x[..., 9:] + x[..., 8:9]

    return Model(
        [normal(0, 1)] * 8 + [normal(0, 5), half("cauchy", 5)],
        lambda x: normal_loss(effects(x) - data["y"], data["sigma"]),
        lambda xs: np.column_stack([effects(xs), xs[:, 8:]]),
    )


def diamond_columns(data: Data) -> list[Any]:
    return [*(data["X"] - data["X"].mean(axis=0)).T[1:], np.ones(len(data["Y"]))]


DIAMONDS = [normal(0, 1)] * 24 + [{"prior": "student-t", "df": 3, "location": 8, "scale": 10}]


def diamonds(data: Data) -> Model:
    noise = {"prior": "student-t", "df": 3, "scale": 10, "lower": 0}
    return regression(diamond_columns(data), data["Y"], [*DIAMONDS, noise])


def diamonds_by_residuals(data: Data) -> Model:
    """The noise has another prior, which 5,000 residuals make no matter."""
    design = np.column_stack(diamond_columns(data))

    def residuals(x: Any) -> Any:
        return design @ x - data["Y"]

    return Model(DIAMONDS, residuals)


def correlated(data: Data) -> Model:
    return regression(list(data["X"].T), data["y"], [normal(0, 10)] * 5 + [half("normal", 10)])


def kilpisjarvi(data: Data) -> Model:
    priors = [normal(data[f"pmu{name}"], data[f"ps{name}"]) for name in ("alpha", "beta")]
    return regression([1, data["x"]], data["y"], [*priors, box(0, 100)])


def children(data: Data) -> Model:
    columns = [1, data["mom_hs"], data["mom_iq"], data["mom_hs"] * data["mom_iq"]]
    return regression(columns, data["kid_score"], [FLAT] * 4 + [half("cauchy", 2.5)])


def mesquite(data: Data) -> Model:
    sizes = ("diam1", "diam2", "canopy_height", "total_height", "density")
    columns = [1, *(np.log(data[name]) for name in sizes), data["group"]]
    return regression(columns, np.log(data["weight"]), [FLAT] * 7 + [box(0, 100)])


def election(data: Data) -> Model:
    ages = [1.0 * (data["age_discrete"] == group) for group in (2, 3, 4)]
    rest = [data[name] for name in ("educ1", "gender", "income")]
    columns = [1, data["real_ideo"], data["race_adj"], *ages, *rest]
    return regression(columns, data["partyid7"], [FLAT] * 9 + [box(0, 100)])


def earnings(data: Data) -> Model:
    return regression([1, data["height"]], data["earn"], [box(-1e6, 1e6)] * 2 + [box(0, 1e6)])


def log_earnings(data: Data) -> Model:
    columns = [1, data["height"], data["male"], data["height"] * data["male"]]
    return regression(columns, np.log(data["earn"]), [FLAT] * 4 + [box(0, 100)])


# By posteriordb's names, which begin with that of the data set. A colon adds a note.
TUNED_ON: dict[str, Callable[[Data], Model]] = {
    "gp_pois_regr-gp_regr": gaussian_process,
    "kilpisjarvi_mod-kilpisjarvi": kilpisjarvi,
    "garch-garch11": garch,
    "low_dim_gauss_mix-low_dim_gauss_mix": mixture,
    "sblrc-blr": correlated,
    "arK-arK": autoregression,
    "hudson_lynx_hare-lotka_volterra": lotka_volterra,
    "eight_schools-eight_schools_noncentered": eight_schools,
    "gp_pois_regr-gp_pois_regr": latent_process,
    "diamonds-diamonds": diamonds,
    "diamonds-diamonds: by residuals": diamonds_by_residuals,
}
KEPT_APART: dict[str, Callable[[Data], Model]] = {
    "earnings-earn_height": earnings,
    "arma-arma11": arma,
    "hmm_example-hmm_example": hidden_markov,
    "kidiq-kidscore_interaction": children,
    "earnings-logearn_interaction": log_earnings,
    "bball_drive_event_0-hmm_drive_0": basketball,
    "mesquite-logmesquite": mesquite,
    "nes2000-nes": election,
}
