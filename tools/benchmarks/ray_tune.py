"""A check of pbt.py against Ray Tune's population based training, on Fashion-MNIST at one setting.
It needs PyTorch and ray[tune], and is not run by the tests."""

import pickle
import random
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import ray
import torch
from common import HERE, row, table
from pbt import FASHION, advance, loss_of, pbt
from ray import tune
from ray.tune.schedulers import PopulationBasedTraining

SIZE, ROUNDS, FACTOR, SEEDS = 4, 12, 2.0, range(1, 5)
RATES = FASHION.ranges["lr"]


class Member(tune.Trainable):  # type: ignore[misc]
    def setup(self, config: dict[str, Any]) -> None:
        torch.set_num_threads(1)
        self.learner = FASHION.learner(config["seed"])
        torch.seed()

    def step(self) -> dict[str, float]:
        rate = min(max(self.config["lr"], RATES.lower), RATES.upper)
        advance(self.learner, None, FASHION.cost / SIZE / ROUNDS - 1, {"lr": rate})
        return {"loss": loss_of(self.learner), **self.learner.report()}

    def save_checkpoint(self, folder: str) -> None:
        Path(folder, "learner").write_bytes(pickle.dumps(self.learner))

    def load_checkpoint(self, folder: str) -> None:
        self.learner = pickle.loads(Path(folder, "learner").read_bytes())

    def reset_config(self, config: dict[str, Any]) -> bool:
        self.setup(config)
        return True


def by_ray(seed: int) -> float:
    random.seed(seed)
    np.random.seed(seed)
    rates = tune.loguniform(RATES.lower, RATES.upper)
    scheduler = PopulationBasedTraining(
        "training_iteration",
        perturbation_interval=1,
        hyperparam_mutations={"lr": rates},
        perturbation_factors=(FACTOR, 1 / FACTOR),
        synch=True,
    )
    tuning = tune.TuneConfig(
        "min", "loss", scheduler=scheduler, num_samples=SIZE, reuse_actors=True
    )
    with tempfile.TemporaryDirectory() as folder:
        running = tune.RunConfig(
            storage_path=folder, stop={"training_iteration": ROUNDS}, verbose=0
        )
        space = {"lr": rates, "seed": seed}
        results = tune.Tuner(
            Member, param_space=space, tune_config=tuning, run_config=running
        ).fit()
        return float(results.get_best_result().metrics["test"])


if __name__ == "__main__":
    torch.set_num_threads(1)
    variables = {"PYTHONPATH": str(HERE)}
    ray.init(num_cpus=1, include_dashboard=False, runtime_env={"env_vars": variables})
    theirs = [by_ray(seed) for seed in SEEDS]
    ours = [pbt(FASHION, 1, seed, SIZE, ROUNDS, FACTOR).report()["test"] for seed in SEEDS]
    table("PBT", "Test accuracy, %", "Mean")
    for name, figures in (("Ray Tune's", theirs), ("pbt.py", ours)):
        row(name, ", ".join(f"{each:.1f}" for each in figures), f"{np.mean(figures):.1f}")
