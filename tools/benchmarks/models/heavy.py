"""A large opaque state whose steps mostly sleep. It reports the time spent in its own code."""

import resource
import time

import numpy as np

SECONDS = [0.0]  # measures the run, and has no part in its results


class Heavy:
    stateful = True

    def __init__(self, megabytes: int = 40) -> None:
        self.layers = [np.ones(megabytes * 12500, np.float32) for _ in range(20)]

    def step(self, rng: np.random.Generator, lr: float = 0.1) -> None:
        began = time.perf_counter()
        for layer in self.layers:
            layer *= 1 - lr * rng.random()
        time.sleep(max(began + 0.05 - time.perf_counter(), 0))
        SECONDS[0] += time.perf_counter() - began

    def loss(self) -> float:
        return float(self.layers[0][0])

    def report(self) -> dict[str, float]:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        return {"own_seconds": SECONDS[0], "megabytes": peak}
