"""What the replicator wins on a deceptive system, and what it costs on others."""

import numpy as np
from problems import FUTURES, STRATEGIES, fixed, system
from sweeps import Keys, scores

COST = 1e6
SEEDS = range(1, 21)
LEDGE = system("ledge")
OTHERS = [system("walk", reward_noise=10), system("ou", reward_noise=1)]
REPLICATOR: Keys = {"dsml.selection": "replicator"}
SEARCHES: dict[str, Keys] = {
    "replicator": REPLICATOR,
    "replicator, `effective_size = 50`": {**REPLICATOR, "dsml.effective_size": 50},
    "greedy, 100 mutants": {"dsml.tuner": "off", "dsml.mutants": 100},
    "greedy, 10 mutants": {"dsml.tuner": "off"},
    'greedy, `tuner = "auto"`': {"dsml.tuner": "auto"},
}


def escapes(search: Keys) -> int:
    return int((scores({**LEDGE, **search}, [COST], SEEDS) > 0.5).sum())


def main() -> None:
    print(f"| Search | Escapes on ledge, of {len(SEEDS)} | Reward on walk | On ou |")
    print("| --- | --- | --- | --- |")
    for title, search in SEARCHES.items():
        rewards = [np.median(scores({**other, **search}, [COST])) for other in OTHERS]
        print(f"| {title} | {escapes(search)} | {rewards[0]:.0f} | {rewards[1]:.0f} |", flush=True)
    most = max(escapes(fixed(*setting)) for setting in STRATEGIES + FUTURES)
    print(f"| greedy, the best of the grid | {most} | | |")


if __name__ == "__main__":
    main()
