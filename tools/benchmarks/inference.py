"""Tracks the CNS paper's Wiener signal over 20 seeds, beside an exact filter on a grid."""

import argparse
import csv
import tempfile
from pathlib import Path

import numpy as np
from common import row, sized, table, train_example
from numpy.typing import NDArray

Floats = NDArray[np.float64]

STEPS, PRIOR_MEAN, PRIOR_SIGMA = 1023, 0.5, 0.36788
JOBS = {
    '`update = "published"`': ["inference.update=published"],
    "`diffusion = 0`": ["inference.diffusion=0"],
    "`diffusion = 0.001`": ["inference.diffusion=0.001"],
    "the default: D chosen from the data": [],
}


def signal(seed: int) -> tuple[Floats, Floats, Floats]:
    """Times, the process and its true log volatility, at the steps that are observed."""
    random = np.random.default_rng(seed)
    time = np.arange(STEPS + 1.0)
    truth = 0.5 + 0.5 * np.sin(4 * np.pi * time / STEPS)
    path = np.append(0, np.cumsum(np.exp(truth[1:]) * random.standard_normal(STEPS)))
    seen = np.append(True, random.random(STEPS) < 0.5)
    return time[seen], path[seen].round(4), truth[seen]


def as_csv(seed: int) -> str:
    rows = (f"{t:g},{w:.4f},{h:.4f}\n" for t, w, h in zip(*signal(seed), strict=True))
    return "time,value,true_log_sigma\n" + "".join(rows)


def infer(seed: int, settings: list[str]) -> tuple[Floats, Floats, float]:
    """The posterior's mean and deviation at each time, and the likelihoods per observation."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "data.csv").write_text(as_csv(seed))
        keys = [*settings, f"seed={seed}", f"inference.data={folder / 'data.csv'}"]
        summary = train_example("wiener", folder / "run", *keys)
        rows = list(csv.DictReader((folder / "run/posterior.csv").read_text().splitlines()))
    mean, sd = (np.array([float(r[key]) for r in rows]) for key in ("log_sigma", "log_sigma_sd"))
    return mean, sd, summary["cost"] / summary["generations"]


def grid_filter(seed: int, diffusion: float) -> tuple[Floats, Floats, float]:
    time, path, _ = signal(seed)
    h = np.linspace(-2, 3, 501)
    density = np.exp(-(((h - PRIOR_MEAN) / PRIOR_SIGMA) ** 2) / 2)
    means, deviations = [PRIOR_MEAN], [PRIOR_SIGMA]
    for elapsed, change in zip(np.diff(time), np.diff(path), strict=True):
        kernel = np.exp(-((h[150:351] - h[250]) ** 2) / (2 * diffusion * elapsed))
        density = np.convolve(density, kernel, "same")
        density *= np.exp(-h - change**2 / elapsed * np.exp(-2 * h) / 2)
        density /= density.sum()
        means.append(float(density @ h))
        deviations.append(float(density @ (h - means[-1]) ** 2) ** 0.5)
    return np.array(means), np.array(deviations), len(h)


def show(name: str, results: dict[int, tuple[Floats, Floats, float]]) -> None:
    figures = []
    for seed, (mean, sd, cost) in results.items():
        miss = (mean - signal(seed)[2])[1:]
        figures.append((np.sqrt(np.mean(miss**2)), np.mean(abs(miss) <= 2 * sd[1:]), cost))
    error, covered, cost = np.median(np.array(figures), axis=0)
    worst = max(figure[0] for figure in figures)
    row(name, f"{error:.3f}", f"{worst:.3f}", f"{covered:.0%}", f"{cost:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", action="store_true", help="print the first seed's signal as CSV")
    parser.add_argument("--first-seed", type=int, default=1)
    asked = parser.parse_args()
    seeds = range(asked.first_seed, asked.first_seed + sized(20, 2))
    if asked.data:
        print(as_csv(seeds[0]), end="")
        return
    table("Filter", "RMSE of log σ", "Worst seed's", "Truth within 2s", "Likelihoods per row")
    for name, settings in JOBS.items():
        show(name, {seed: infer(seed, settings) for seed in seeds})
    exact = {seed: grid_filter(seed, 0.001) for seed in seeds}
    show("exact filter on a grid, D = 0.001", exact)


if __name__ == "__main__":
    main()
