"""Measures what the jobs for the larger systems reach, beside their controls.

Nothing here is timed. A range is the median, then the least and the greatest, over seeds from 1.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import h5py
from common import cases, row, sized, table, train_example
from study_problems import fixed, system
from study_sweeps import Keys, scores

Figures = dict[str, float]
UNSELECTED = 'dsml.selection="none"'
PRESENT = 'dsml.selection="present"'
TEN = "dsml.mutants=10"  # as many as the jobs' `parallel` gives DSML
BRIEFLY = sized([], ["stop.generations=1"])


def train(job: str, seed: int, *settings: str) -> Figures:
    """The summary's metrics and cost, and for a MuJoCo model how fast its first joint has moved."""
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run")
        summary = train_example(job, run, f"seed={seed}", *settings, *BRIEFLY)
        figures: Figures = summary["metrics"] | {"cost": summary["cost"]}
        with h5py.File(run / "checkpoint.h5") as file:
            state = file["state"]
            if "time" in state and state["time"][()] > 0:
                figures["speed"] = state["qpos"][0] / state["time"][()]
    return figures


def over_seeds(job: str, seeds: int, *settings: str) -> list[Figures]:
    return [train(job, seed, *settings) for seed in range(1, seeds + 1)]


def median(runs: list[Figures], name: str) -> float:
    return statistics.median(run[name] for run in runs)


def spread(runs: list[Figures], name: str, style: str = ".3f") -> str:
    values = [run[name] for run in runs]
    return f"{median(runs, name):{style}} ({min(values):{style}} to {max(values):{style}})"


def passing(runs: list[Figures], name: str, least: float) -> str:
    return f"{sum(run[name] >= least for run in runs)} of {len(runs)}"


def mujoco(seeds: int) -> None:
    table("Job", "Measure", "Result")
    poles = over_seeds("cartpole", seeds)
    balanced = passing(poles, "least_late_reward", 0.98)
    row("`cartpole`", "seeds whose reward stays above 0.98 from 20 s to 40 s", balanced)
    row("`swimmer`", "metres swum in 20 s", spread(over_seeds("swimmer", seeds), "distance", ".2f"))
    for name, settings in (
        ("`swimmer-dsml`", []),
        ("with the (1,λ)-ES, μ = 10", [PRESENT, TEN, "dsml.mu=10"]),
        ("with the (1,λ)-ES, μ = 40", [PRESENT, TEN, "dsml.mu=40"]),
        ("unselected", [UNSELECTED]),
    ):
        runs = over_seeds("swimmer-dsml", min(seeds, 3), *settings)
        row(name, "metres a second over its life", spread(runs, "speed"))


def sgd_mlp(seeds: int) -> None:
    job = "fashion-mnist"
    cost = 1e5

    def show(method: str, rate: str, runs: list[Figures], spent: float) -> None:
        accuracy = spread(runs, "test_accuracy", ".1%")
        row(method, rate, f"{spent:.0e}", accuracy, passing(runs, "test_accuracy", 0.85))

    table("Method", "Starting rate", "Cost", "Test accuracy", "At 85%")
    for method, settings in (
        ("DSML", []),
        ("(1,λ)-ES", [PRESENT]),
        ("unselected, for as many steps as they keep", [UNSELECTED, "stop.generations=240"]),
    ):
        for rate in ("1e-5", "3"):
            start = f"system.learning_rate={rate}"
            runs = over_seeds(job, seeds, start, f"stop.cost={cost}", *settings)
            show(method, rate, runs, median(runs, "cost"))
    rates = (0.001, 0.003, 0.01, 0.03, 0.1)
    plain = (UNSELECTED, "system.drift=0", f"stop.cost={cost / len(rates)}")
    grids = [
        [train(job, seed, f"system.learning_rate={rate}", *plain) for rate in rates]
        for seed in range(1, seeds + 1)
    ]
    best = [min(grid, key=lambda run: run["holdout_loss"]) for grid in grids]
    show("plain SGD, best of 5 on held-out loss", "0.001 to 0.1", best, cost)


def plastic_rnn(seeds: int) -> None:
    job = system("plastic-rnn", delay=3, plasticity=0.01, report_steps=0)
    table("Method", "Mean reward", "Above 0.9")
    methods: dict[str, Keys] = {
        "an empty `[dsml]`": {"dsml.tuner": "auto"},
        "(1,λ)-ES, μ = 300": fixed(300, 300),
    }
    for method, keys in methods.items():
        rewards = scores({**job, **keys}, [2e6], range(1, seeds + 1))[0]
        row(method, f"{rewards.mean():.2f}", f"{(rewards > 0.9).sum()} of {len(rewards)}")


def meta_learner(seeds: int) -> None:
    """What becomes of the paper's claim under other laws."""

    def speed_up(*settings: str) -> float:
        runs = over_seeds("meta-learner", seeds, "system.exam_tasks=2", *settings)
        return statistics.median(run["uniform_halving_time"] / run["halving_time"] for run in runs)

    table("Laws", "An empty `[dsml]`", "The better ES of μ = 30 and 100")
    for law in cases(["negated = true", "relaxation = 350", "relaxation = 1e4", "wander = 0.03"]):
        setting = "system." + law.replace(" ", "")
        strategy = max(speed_up(setting, PRESENT, f"dsml.mu={mu}") for mu in (30, 100))
        row(f"`{law}`", f"{speed_up(setting):.1f}", f"{strategy:.1f}")


def main() -> None:
    studies = {
        "mujoco": (mujoco, 10),
        "sgd-mlp": (sgd_mlp, 3),
        "plastic-rnn": (plastic_rnn, 20),
        "meta-learner": (meta_learner, 5),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", choices=studies)
    parser.add_argument("--seeds", type=int, help="instead of the study's own number")
    given = parser.parse_args()
    study, seeds = studies[given.system]
    study(given.seeds or sized(seeds, 1))


if __name__ == "__main__":
    main()
