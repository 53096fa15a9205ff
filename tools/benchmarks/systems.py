"""Measures what the jobs for mujoco, sgd-mlp and plastic-rnn reach, beside their controls.

Nothing here is timed. A range is the median, then the least and the greatest, over seeds from 1.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import h5py
from common import row, sized, table, train_example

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
    job = "plastic-rnn"
    selected = over_seeds(job, seeds)
    # The ES selects on a single score, so it gets a longer quiz at no cost.
    strategies = {
        mu: over_seeds(job, seeds, PRESENT, TEN, f"dsml.mu={mu}", "system.quiz=32")
        for mu in (30, 100, 300)
    }
    mu = max(strategies, key=lambda mu: statistics.mean(run["intact"] for run in strategies[mu]))
    well_set = ("system.drift=0", "system.plasticity=0.03", "system.noise=3e-4", "stop.cost=1e4")
    table("Method", "Reward", "Above 0.9", "Plasticity", "Noise", "Recovery from damage")
    for method, runs in (
        ("DSML", selected),
        (f"(1,λ)-ES, best μ of three ({mu})", strategies[mu]),
        ("unselected", over_seeds(job, seeds, UNSELECTED)),
        ("unselected, good levels given, cost 1e4", over_seeds(job, seeds, UNSELECTED, *well_set)),
    ):
        levels = [f"{median(runs, level):.2g}" for level in ("plasticity", "noise")]
        rewards = [spread(runs, name, ".2f") for name in ("intact", "damaged_later")]
        row(method, rewards[0], passing(runs, "intact", 0.9), *levels, rewards[1])
    table("Agent", "At once", "2,000 steps later", "Later, with its levels reset")
    for name in ("intact", "damaged", "new_task"):
        suffixes = ("", "_later", "_later_reset")
        row(f"`{name}`", *[spread(selected, name + suffix, ".2f") for suffix in suffixes])


def main() -> None:
    studies = {"mujoco": (mujoco, 10), "sgd-mlp": (sgd_mlp, 3), "plastic-rnn": (plastic_rnn, 10)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", choices=studies)
    parser.add_argument("--seeds", type=int, help="10, or 3 for sgd-mlp")
    given = parser.parse_args()
    study, seeds = studies[given.system]
    study(given.seeds or sized(seeds, 1))


if __name__ == "__main__":
    main()
