"""The cost that `dsml.finalists` saves on the way to a reward, each side at its own best keys."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
from problems import system
from sweeps import Keys, job_text, train

MUTANTS = [5, 10, 20, 40]
TIMESCALES = [(1, 2), (1, 4), (1, 8), (1, 12), (1, 20), (2, 24), (5, 20), (10, 20), (10, 40)]
LIMIT = 1e6
PROBLEMS: dict[str, Keys] = {
    f"{name}, {futures}": {
        **system(name, reward_noise=noise),
        "dsml.futures": futures,
        "stop.target": target,
    }
    for name, noise, targets in [("walk", 10, (3000, 1000)), ("ou", 1, (1000, 300))]
    for futures, target in zip(("shared", "independent"), targets, strict=True)
}


def median_cost(keys: Keys, seeds: range) -> float:
    with tempfile.TemporaryDirectory() as folder:
        rows = train(job_text({**keys, "history.rows": 4}, seeds), Path(folder), LIMIT)
    return float(np.median([float(row["cost"]) for row in rows]))


def best_of(problem: Keys, rules: list[Keys]) -> tuple[float, str]:
    """Chosen on five seeds, the best five again on twenty, and measured on forty others."""
    grid = [
        {"dsml.mutants": mutants, "dsml.mu": mu, "dsml.tau": tau, **rule}
        for mutants, (mu, tau), rule in itertools.product(MUTANTS, TIMESCALES, rules)
        if not rule or tau // (mu + 1) > int(str(rule["dsml.final_futures"]))
    ]
    untuned = {**problem, "dsml.tuner": "off"}
    for seeds, kept in [(range(5), 5), (range(5, 25), 1)]:
        grid = sorted(grid, key=lambda keys: median_cost({**untuned, **keys}, seeds))[:kept]
    return median_cost({**untuned, **grid[0]}, range(25, 65)), ", ".join(map(str, grid[0].values()))


def main() -> None:
    finals: list[Keys] = [
        {"dsml.finalists": count, "dsml.final_futures": futures}
        for count, futures in [(2, 1), (4, 1), (3, 2)]
    ]
    print("| System, futures | Cost (mutants, μ, τ) | With a final (…, finalists, futures) | Saved |")
    print("| --- | --- | --- | --- |")
    for title, problem in PROBLEMS.items():
        (plain, keys), (early, early_keys) = best_of(problem, [{}]), best_of(problem, finals)
        costs = f"{plain:.0f} ({keys}) | {early:.0f} ({early_keys})"
        print(f"| {title} | {costs} | {1 - early / plain:.0%} |", flush=True)


if __name__ == "__main__":
    main()
