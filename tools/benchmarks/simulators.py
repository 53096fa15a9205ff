"""Posteriors of sbibm's simulators from 10,000 simulations, against the published SNPE.

The figure is how often sbibm's classifier tells the samples from exact ones (C2ST), where 0.5 is
perfect; one of its five folds is run. Given the folder of a copy of sbibm, the observations and
exact samples are its own. Otherwise they are drawn here, from the prior and the exact likelihood.
"""

import json
import sys
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.stats
from common import HERE, cases, row, sized, table, trained
from models import simulators
from sklearn.neural_network import MLPClassifier

SAMPLES = sized(10_000, 1000)
SIR = [("log", 0.4, 0.5), ("log", 0.125, 0.2)]
# Each prior is a half width, or a kind, a start and a spread. The figures are the means over ten
# observations in sbi-benchmark/results, with its later run of gaussian_mixture.
PROBLEMS: dict[str, tuple[list[Any], float]] = {
    "gaussian_linear": ([("real", 0, 0.1**0.5)] * 10, 0.544),
    "two_moons": ([1] * 2, 0.554),
    "gaussian_mixture": ([10] * 2, 0.551),
    "sir": (SIR, 0.561),
    "slcp": ([3] * 5, 0.845),
}


def from_normal(priors: list[Any], z: Any) -> Any:
    def column(prior: Any, own: Any) -> Any:
        if not isinstance(prior, tuple):
            return prior * (2 * scipy.stats.norm.cdf(own) - 1)
        kind, start, spread = prior
        return start * np.exp(spread * own) if kind == "log" else start + spread * own

    return np.column_stack([column(*pair) for pair in zip(priors, z.T, strict=True)])


def exact_samples(name: str, seen: Any, rng: Any) -> Any:
    """By sequential Monte Carlo, with moves of differential evolution."""
    priors, function = PROBLEMS[name][0], getattr(simulators, f"{name}_likelihood")
    z, reached = rng.normal(size=(SAMPLES, len(priors))), 0.0
    heights = function(from_normal(priors, z), seen)
    while reached < 1:
        possible = heights[np.isfinite(heights)]
        rise = min(1 - reached, 1 / (possible.max() - np.median(possible)))
        weights, reached = np.exp(rise * (heights - possible.max())), min(reached + rise, 1)
        chosen = rng.choice(SAMPLES, SAMPLES, p=weights / weights.sum())
        z, heights = z[chosen], heights[chosen]
        for _ in range(sized(40, 2)):
            lengths = np.exp(rng.uniform(-4, 0, (SAMPLES, 1)))
            moved = z + lengths * (rng.permutation(z) - rng.permutation(z))
            new = function(from_normal(priors, moved), seen)
            gains = reached * (new - heights) + (z**2 - moved**2).sum(axis=1) / 2
            taken = np.log(rng.random(SAMPLES)) < gains
            z[taken], heights[taken] = moved[taken], new[taken]
    return from_normal(priors, z)


def observation(name: str, number: int) -> tuple[Any, Any]:
    """The data, and exact samples."""
    if sys.argv[1:]:
        folder = Path(sys.argv[1], "sbibm", "tasks", name, "files", f"num_observation_{number}")
        files = ("observation.csv", "reference_posterior_samples.csv.bz2")
        seen, exact = (np.loadtxt(folder / each, delimiter=",", skiprows=1) for each in files)
        return seen, exact
    priors, rng = PROBLEMS[name][0], np.random.default_rng(number)
    seen = simulators.simulate(from_normal(priors, rng.normal(size=(1, len(priors)))), rng, name)[0]
    return seen, exact_samples(name, seen, rng)


def by_dsml(name: str, seen: Any, seed: int) -> tuple[Any, bool]:
    """The samples, and whether the run passed its checks."""
    job = f'seed = {seed}\n[system]\npython = "{HERE}/models/simulators.py"\nproblem = "{name}"\n'
    job += f'interpreter = "{sys.executable}"\n'
    for index, prior in enumerate(PROBLEMS[name][0]):
        job += f"[parameters.x{index}]\n"
        if isinstance(prior, tuple):
            job += 'kind = "{}"\nstart = {}\nspread = {}\n'.format(*prior)
        else:
            job += f"lower = {-prior}\nupper = {prior}\n"
    job += f"[posterior]\nobserved = {seen.tolist()}\nsamples = {SAMPLES}\n"
    job += f"[stop]\ncost = {sized(10_000, 300)}\n[run]\nevaluations = false\n"
    with trained(job) as folder, h5py.File(folder / "checkpoint.h5") as file:
        reason = json.loads((folder / "summary.json").read_text())["stop_reason"]
        return file["posterior/samples"][()], reason == "cost"


def c2st(exact: Any, samples: Any) -> float:
    both = (np.r_[exact, samples] - exact.mean(axis=0)) / exact.std(axis=0)
    labels = np.arange(len(both)) < len(exact)
    tested = np.random.default_rng(1).permutation(len(both)) % 5 == 0
    widths = (10 * both.shape[1],) * 2
    classifier = MLPClassifier(widths, max_iter=sized(10_000, 1), random_state=1)
    return float(classifier.fit(both[~tested], labels[~tested]).score(both[tested], labels[tested]))


def main() -> None:
    table("Problem", "dsml", "SNPE", "Passed its checks", "Mean off by", "Deviation off by")
    for name in cases(list(PROBLEMS)):
        found = []
        for number in cases(range(1, 11)):
            seen, exact = observation(name, number)
            samples, has_passed = by_dsml(name, seen, 100 + number)
            shift = abs(samples.mean(axis=0) - exact.mean(axis=0)) / exact.std(axis=0)
            ratio = abs(samples.std(axis=0) / exact.std(axis=0) - 1)
            found.append((c2st(exact, samples), has_passed, shift.max(), ratio.max()))
        scores, passes, shifts, ratios = np.transpose(found)
        errors = f"{np.median(shifts):.2f}", f"{np.median(ratios):.0%}"
        passed = f"{passes.sum():.0f} of {len(passes)}"
        row(name, f"{scores.mean():.3f}", PROBLEMS[name][1], passed, *errors)


if __name__ == "__main__":
    main()
