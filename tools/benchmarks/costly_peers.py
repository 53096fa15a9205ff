"""The peers of the costly benchmarks. Each is imported only for a result that is not yet cached."""

import argparse
import re
from collections.abc import Callable
from importlib import metadata
from typing import Any

import numpy as np
from cns_peers import add_settings
from common import CACHE, HERE, kept
from models.costly import Problem

PINS = dict(re.findall(r"^(\S+)==(\S+)", (HERE / "requirements.txt").read_text(), re.MULTILINE))


def parser_for(description: str | None, parts: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--half", choices=["tuned", "held-out"], help="both by default")
    parser.add_argument("--part", choices=parts, nargs="+", default=parts)
    parser.add_argument("--problem", default="", help="only those whose names match this pattern")
    parser.add_argument("--each", action="store_true", help="print a line for each problem")
    parser.add_argument("--no-peers", action="store_true")
    add_settings(parser)
    return parser


def halves(options: argparse.Namespace, tuned: list[Any], held_out: list[Any]) -> dict[str, Any]:
    picked = {
        half: [each for each in problems if re.search(options.problem, each.name)]
        for half, problems in (("held-out", held_out), ("tuned", tuned))
        if options.half in (None, half)
    }
    return {half: problems for half, problems in picked.items() if problems}


def cached(package: str, name: str, compute: Callable[[], Any]) -> Any:
    """None if there is no result yet, and the pinned version is not installed to give one."""
    path = CACHE / f"{package}-{PINS[package]}" / f"{name}.json"
    if path.exists() or any(
        each.version == PINS[package] for each in metadata.distributions(name=package)
    ):
        return kept(path, compute)
    return None


def cobyqa(loss: Any, start: Any, budget: int) -> None:
    from cobyqa import minimize

    minimize(loss, start, options={"maxfev": budget})


def py_bobyqa(loss: Any, start: Any, budget: int, for_noise: bool = False) -> None:
    from pybobyqa import solve

    solve(loss, start, maxfun=budget, objfun_has_noise=for_noise, do_logging=False)


def dfo_ls(residuals: Any, start: Any, budget: int, for_noise: bool = False) -> None:
    from dfols import solve

    solve(residuals, start, maxfun=budget, objfun_has_noise=for_noise, do_logging=False)


def suggested(trial: Any, name: str, own: dict[str, Any]) -> Any:
    if "choices" in own:
        return trial.suggest_categorical(name, own["choices"])
    suggest = trial.suggest_int if "integer" in own["kind"] else trial.suggest_float
    return suggest(name, own["lower"], own["upper"], log="log" in own["kind"])


def optuna_answers(sampler: str, problem: Problem, seed: int, rounds: int, width: int) -> Any:
    """The true loss of the best trial after each round. A failure is told as an infinite loss,
    since the samplers learn nothing from a trial that is marked as failed."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=getattr(optuna.samplers, f"{sampler}Sampler")(seed=seed))
    model, best, answers = problem.noisy(seed), (np.inf, np.inf), []
    for _ in range(rounds):
        trials = [study.ask() for _ in range(width)]
        points = [
            {name: suggested(trial, name, own) for name, own in problem.parameters.items()}
            for trial in trials
        ]
        for trial, point in zip(trials, points, strict=True):
            found = model(point)
            loss = np.inf if np.isnan(found["loss"]) else found["loss"]
            for name in problem.constraints:
                trial.set_constraint(name, found[name])
            study.tell(trial, loss)
            if all(found[name] <= 0 for name in problem.constraints):
                best = min(best, (loss, problem.true_loss(point)))
        answers.append(best[1])
    return answers
