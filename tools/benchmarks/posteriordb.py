"""[posterior] on posteriordb's models, against its reference draws, and beside nautilus.

A run is right if all means are within 0.1 deviations, and all deviations within 10%. The sampler
was tuned on seeds 1 to 30 of the first group of models. nautilus's results are kept in the cache.
"""

import argparse
import functools
import json
import zipfile
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import scipy.stats
from common import CACHE, cases, kept, row, table
from known_posteriors import Result, counts_of, moment_errors, sampled
from models.posteriordb import KEPT_APART, TUNED_ON, Model, Prior

SEEDS = cases(range(101, 121))
MODELS = TUNED_ON | KEPT_APART
MADE_UP = "sblrc-blr"  # the one model that runs without posteriordb
LIVE_POINTS = 500  # a quarter of nautilus's default, which saves it most of its evaluations


def unzipped(path: Path) -> Any:
    with zipfile.ZipFile(path) as file:
        return json.loads(file.read(file.namelist()[0]))


def made_up() -> tuple[Model, Any]:
    """Data for the correlated regression, and exact draws under priors too wide to matter."""
    random = np.random.default_rng(0)
    design = 100 * (random.normal(size=(100, 5)) + random.normal(size=(100, 1)))
    seen = design.sum(axis=1) + random.normal(size=100)
    mean, squares, *_ = np.linalg.lstsq(design, seen)
    noises = np.sqrt(squares / random.chisquare(94, (10000, 1)))
    steps = random.multivariate_normal(0 * mean, np.linalg.inv(design.T @ design), 10000)
    return MODELS[MADE_UP]({"X": design, "y": seen}), np.hstack([mean + noises * steps, noises])


@functools.cache
def load(folder: Path | None, name: str) -> tuple[Model, Any]:
    """The model and the reference draws."""
    if not folder:
        return made_up()
    root, own = folder / "posterior_database", name.partition(":")[0]
    data = unzipped(root / f"data/data/{own.partition('-')[0]}.json.zip")
    chains = unzipped(root / f"reference_posteriors/draws/draws/{own}.json.zip")
    model = MODELS[name]({key: np.array(value, float) for key, value in data.items()})
    return model, np.vstack([np.array(list(chain.values())).T for chain in chains])


def by_dsml(folder: Path | None, name: str, seed: int, parallel: int = 1) -> Result:
    model, reference = load(folder, name)
    named = {f"p{index}": prior for index, prior in enumerate(model.priors)}
    run = sampled(model.loss, {"seed": seed, "parallel": parallel, "parameters": named})
    samples = np.column_stack(
        [run.posterior[key] for key in ("samples", "noise") if key in run.posterior]
    )
    errors = moment_errors(model.shown(samples), reference.mean(axis=0), reference.std(axis=0))
    return Result(run.summary["cost"], (*errors, 0), run.status["state"] == "failed")


def quantiles(prior: Prior) -> Any:
    """From the unit interval to the prior."""
    name, scale = prior.get("prior", "").removeprefix("half-"), prior.get("scale", 1)
    lower = prior.get("lower", 0 if prior.get("prior", "").startswith("half") else -np.inf)
    if prior.get("kind") == "log":
        law = scipy.stats.lognorm(prior["spread"], scale=prior["start"])
    elif "spread" in prior or name == "normal":
        law = scipy.stats.norm(prior.get("start", 0), prior.get("spread", scale))
    elif name == "gamma":
        law = scipy.stats.gamma(prior["shape"], scale=1 / prior["rate"])
    elif name == "beta":
        law = scipy.stats.beta(prior["a"], prior["b"])
    elif name:
        law = scipy.stats.t(prior.get("df", 1), prior.get("location", 0), scale)
    else:
        law = scipy.stats.uniform(lower, prior["upper"] - lower)
    cut = law.cdf(lower)
    return lambda u: law.ppf(cut + (1 - cut) * u)


def by_nautilus(folder: Path, name: str, most: float) -> list[Any]:
    """To the same number of effective samples, or `most` evaluations: those, and if it is right."""
    import nautilus

    model, reference = load(folder, name)
    maps = [quantiles(prior) for prior in model.priors]
    sampler = nautilus.Sampler(
        lambda us: np.column_stack([each(u) for each, u in zip(maps, us.T, strict=True)]),
        lambda xs: np.nan_to_num([-model.loss(x) for x in xs], nan=-np.inf, neginf=-np.inf),
        n_dim=len(maps),
        n_live=LIVE_POINTS,
        n_networks=1,
        vectorized=True,
        seed=SEEDS[0],
    )
    with np.errstate(all="ignore"):
        if not sampler.run(n_eff=1600, n_like_max=most):
            return [sampler.n_like, None]
    points, logs, _ = sampler.posterior()
    notable = logs > logs.max() - 30
    moments = reference.mean(axis=0), reference.std(axis=0)
    errors = moment_errors(model.shown(points[notable]), *moments, np.exp(logs[notable]))
    return [sampler.n_like, max(errors) <= 1]


def peer_cell(folder: Path, name: str, most: float) -> str:
    if ":" in name:
        return ""
    spent, is_right = kept(
        CACHE / "nautilus" / f"{name}.json", lambda: by_nautilus(folder, name, most)
    )
    return f"over {spent:,}" if is_right is None else f"{spent:,}" + ", wrong" * (not is_right)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, nargs="?", help="a copy of github.com/stan-dev/posteriordb"
    )
    folder = parser.parse_args().folder
    table("Model", "d", "Right", "Failed", "Wrong", "Evaluations", "nautilus")
    for name in cases(list(MODELS)) if folder else [MADE_UP]:
        ours = [by_dsml(folder, name, seed) for seed in SEEDS]
        spent = median(each.evaluations for each in ours)
        label = name.partition("-")[2] + " *" * (name in KEPT_APART)
        peer = peer_cell(folder, name, 3 * spent) if folder else ""
        row(label, len(load(folder, name)[0].priors), *counts_of(ours), f"{spent:,.0f}", peer)


if __name__ == "__main__":
    main()
