"""dsml and pycma as the CNS benchmarks run them: the same model, start and first deviation."""

import argparse
import json
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import h5py
import numpy as np
from common import HERE, ROOT, trained

sys.path.insert(0, str(ROOT / "src" / "python"))
import dsml as dsml  # noqa: E402

SIGMA = 2.0
PRECISION = 1e-8


def start_point(dimension: int, seed: int) -> list[float]:
    return [float(x) for x in np.random.default_rng(seed).uniform(-4, 4, dimension)]


def add_settings(parser: argparse.ArgumentParser) -> None:
    def setting(text: str) -> tuple[str, Any]:
        key, value = text.split("=", 1)
        return key, json.loads(value)

    meaning = "keys of [cns], as in descent=false"
    parser.add_argument("--set", type=setting, nargs="+", default=[], help=meaning)


def parser_for(description: str | None, has_seeds: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--alone", action="store_true", help="no peers, ablations or plots")
    if has_seeds:
        parser.add_argument("--seeds", type=int, help="only the first so many seeds or instances")
    add_settings(parser)
    return parser


def minimize(f: Callable[..., Any], start: Any = None, **keys: Any) -> Any:
    """In this process, with no bar and no warnings."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return dsml.minimize(f, start, progress=False, **keys)


def scores_of(f: Callable[[Any], Any], start: Any, budget: int, target: float, **keys: Any) -> Any:
    """What f gave in a run, in order, as far as the budget."""
    scores = []

    def noted(x: Any) -> Any:
        scores.append(f(np.asarray(x)))
        return scores[-1]

    minimize(noted, start, stop={"cost": budget, "target": target}, **keys)
    return scores[:budget]


def job_for(model: str, system: str, dimension: int, seed: int, cns: str, stop: str) -> str:
    return (
        f'seed = {seed}\n[system]\npython = "{HERE}/models/{model}.py"\n'
        f'interpreter = "{sys.executable}"\ndimension = {dimension}\n{system}\n'
        f"[cns]\nmean = {start_point(dimension, seed)}\nsigma = {SIGMA}\n{cns}\n[stop]\n{stop}\n"
    )


def run_dsml(
    model: str, system: str, dimension: int, seed: int, target: float, budget: int, cns: str = ""
) -> tuple[float, int]:
    """The least loss and the evaluations spent, by the last generation that fits in the budget."""
    job = job_for(model, system, dimension, seed, cns, f"target = {target!r}\ncost = {budget}")
    with trained(job) as folder, h5py.File(folder / "checkpoint.h5") as run:
        losses, costs = run["history/loss"][()], run["history/cost"][()]
    return float(losses[costs <= budget][-1]), int(costs[costs <= budget][-1])


def batches(
    search: Any, model: Any, width: int = 1, most: float = np.inf
) -> Iterator[tuple[int, Any, list[Any]]]:
    """Runs a search in this process, for at most so many rounds. After each batch it gives the
    rounds so far, the points and their scores. A batch that overflows takes further rounds."""
    rounds = 0
    while len(points := search.ask()) and (rounds := rounds - len(points) // -width) <= most:
        scores = [model(each) for each in points]
        search.tell(points, scores)
        yield rounds, points, scores
