"""The systems of the study, scaled down, and the fixed settings that they are tried with."""

from collections.abc import Sequence
from dataclasses import dataclass

from common import ROOT, cases
from study_sweeps import Keys

FASHION = "/usr/share/datasets/fashion-mnist"

# (mu, tau); where they are equal it is the (1,λ)-ES.
Timescales = tuple[int, int]
STRATEGIES = [(mu, mu) for mu in (1, 3, 10, 30, 100, 300)]
FUTURES = [(1, 2), (1, 4), (1, 12), (1, 40), (3, 6), (3, 12), (3, 40), (10, 20), (10, 40)]
FUTURES += [(10, 120), (30, 60), (30, 120), (100, 200), (100, 400)]


@dataclass(frozen=True)
class Problem:
    title: str
    cost: float
    keys: Keys
    is_loss: bool = False
    is_slow: bool = False

    @property
    def strategies(self) -> Sequence[Timescales]:
        return cases(STRATEGIES[:-1] if self.is_slow else STRATEGIES)

    @property
    def futures(self) -> Sequence[Timescales]:
        return cases([(1, 2), (1, 4), (3, 12), (10, 40), (30, 60)] if self.is_slow else FUTURES)


def system(name: str, futures: str = "shared", **options: str | float | list[str]) -> Keys:
    keys = {f"system.{key}": value for key, value in options.items()}
    return {"system.name": name, **keys, "dsml.futures": futures, "summary.samples": 512}


def fixed(mu: int, tau: int) -> Keys:
    if tau == mu:
        return {"dsml.selection": "present", "dsml.mu": mu}
    return {"dsml.tuner": "off", "dsml.mu": mu, "dsml.tau": tau}


SWIMMER = system(
    "mujoco",
    model=str(ROOT / "jobs" / "models" / "swimmer.xml"),
    reward="forward",
    unseen=["x", "y"],
    substeps=2,
    period=1.5,
    drift=0.02,
    start_noise=0.05,
    report_steps=0,
)
NETWORK = system(
    "sgd-mlp",
    data=f"{FASHION}/train-images-idx3-ubyte.gz",
    labels=f"{FASHION}/train-labels-idx1-ubyte.gz",
    max_rows=2000,
    hidden=4,
    batch=4,
    score_batch=16,
    learning_rate=1e-3,
)

PROBLEMS = [
    Problem("walk", 1e6, system("walk", reward_noise=10)),
    Problem("walk, independent", 2e6, system("walk", "independent", reward_noise=10)),
    Problem("ou", 1e6, system("ou", reward_noise=1)),
    Problem("ou, independent", 2e6, system("ou", "independent", reward_noise=1)),
    Problem("ou, dt 0.001", 1e6, system("ou", reward_noise=1, dt=0.001)),
    Problem("ou, dt 0.001, short", 1e5, system("ou", reward_noise=1, dt=0.001)),
    Problem("taffy", 1e6, system("taffy")),
    Problem("relay, lag 30", 1e6, system("relay", lag=30)),
    Problem("pendulum", 5e5, system("pendulum")),
    Problem("ledge", 2e5, system("ledge")),
    Problem("noisy-quadratic", 5e4, system("noisy-quadratic"), is_loss=True),
    Problem("plastic-rnn", 2e5, system("plastic-rnn", units=8, delay=1, quiz=2, report_steps=0)),
    Problem("sgd-mlp", 2e4, NETWORK, is_loss=True, is_slow=True),
    Problem("mujoco swimmer", 1e4, SWIMMER, is_slow=True),
]
