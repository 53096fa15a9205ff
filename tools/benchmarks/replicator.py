"""What the replicator wins on a deceptive system, and what it costs on others."""

import numpy as np
from common import row, table
from study_problems import FUTURES, STRATEGIES, fixed, system
from study_sweeps import Keys, scores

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
    table("Search", f"Escapes on ledge, of {len(SEEDS)}", "Reward on walk", "On ou")
    for title, search in SEARCHES.items():
        rewards = [np.median(scores({**other, **search}, [COST])) for other in OTHERS]
        row(title, escapes(search), *(f"{reward:.0f}" for reward in rewards))
    most = max(escapes(fixed(*setting)) for setting in STRATEGIES + FUTURES)
    row("greedy, the best of the grid", most, "", "")


if __name__ == "__main__":
    main()
