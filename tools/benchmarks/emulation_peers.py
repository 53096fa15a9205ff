"""The true posteriors of models/calibrations.py, and PyVBMC's. Both are slow, and are cached."""

from typing import Any

import numpy as np
from common import CACHE, kept, sized
from models.calibrations import calibration

FOLDER = CACHE / sized("emulation", "emulation-quick")


def moments(samples: Any, log_evidence: float, weights: Any = None) -> dict[str, Any]:
    mean = np.average(samples, 0, weights)
    deviation = np.sqrt(np.average((samples - mean) ** 2, 0, weights))
    return {"mean": mean.tolist(), "deviation": deviation.tolist(), "log_evidence": log_evidence}


def _by_importance(name: str) -> dict[str, Any]:
    """From a wide Student's t, which is fitted again and again as the likelihood is let in."""
    from scipy.stats import multivariate_t

    problem, stream = calibration(name), np.random.default_rng(0)
    mean, covariance = problem.truth, np.diag(problem.deviation**2) / 100
    for count in [4000] * 8 + [sized(200000, 4000)]:
        source = multivariate_t(mean, 1.3 * covariance, df=4)
        x = source.rvs(count, random_state=stream)
        logs = problem.log_prior(x) - problem.loss(x) - source.logpdf(x)
        weights = np.exp(logs - logs.max())
        capped = np.minimum(weights, np.sort(weights)[-50])
        mean, covariance = np.average(x, 0, capped), np.cov(x.T, aweights=capped)
    effective = weights.sum() ** 2 / (weights @ weights)
    return moments(x, logs.max() + np.log(weights.mean()), weights) | {"effective": effective}


def truth_of(name: str) -> dict[str, Any]:
    truth: dict[str, Any] = kept(FOLDER / f"{name}.json", lambda: _by_importance(name))
    return truth


def _run_pyvbmc(name: str, seed: int, budget: int) -> dict[str, Any]:
    """As its manual advises: the plausible box is a deviation of the prior to either side."""
    from pyvbmc import VBMC

    problem = calibration(name)
    np.random.seed(seed)  # noqa: NPY002 - it draws from NumPy's own state

    def height(x: Any) -> float:
        x = np.atleast_2d(x)
        return float(max((problem.log_prior(x) - problem.loss(x))[0], -1e8))

    mean, deviation = problem.mean[None], problem.deviation[None]
    bounds = (mean - np.inf, mean + np.inf, mean - deviation, mean + deviation)
    options = {"max_fun_evals": budget, "display": "off"}
    fitted, results = VBMC(height, mean, *bounds, options=options).optimize()
    found = moments(fitted.sample(100000)[0], float(results["elbo"]))
    return found | {"cost": int(results["func_count"]), "passed": bool(results["success_flag"])}


def by_pyvbmc(name: str, seed: int, budget: int) -> dict[str, Any]:
    path = FOLDER / f"pyvbmc-{name}-{seed}-{budget}.json"
    found: dict[str, Any] = kept(path, lambda: _run_pyvbmc(name, seed, budget))
    return found
