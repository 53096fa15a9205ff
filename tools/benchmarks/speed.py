"""One core: dsml-train against Numba and plain C, and its overhead on a large state."""

import ctypes
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numba
import numpy as np
from common import TRAIN, cases, compile_model, row, sized, steps, table, train, untuned

MUTANTS, MU, TAU = 10, 5, 400
REPEATS = sized(5, 1)


def ou_in_numba(generations: int, shared: bool, rng: np.random.Generator) -> float:
    """Mutants are the inner loop, which vectorises; noise is NumPy's ziggurat, drawn in place."""
    parent_z = parent_y = 0.0
    z, y, sums = np.empty(MUTANTS), np.empty(MUTANTS), np.empty(MUTANTS)
    future_z, future_y = np.empty(MUTANTS), np.empty(MUTANTS)
    for _ in range(generations):
        for i in range(MUTANTS):
            z[i], y[i], sums[i] = parent_z, parent_y, 0.0
            for _ in range(MU):
                y[i] += 0.01 * (z[i] * z[i] * z[i] - y[i])
                z[i] += -0.01 * z[i] + 0.1 * rng.standard_normal()
        for j in range(1, TAU // (MU + 1) + 1):
            for i in range(MUTANTS):
                future_z[i], future_y[i] = z[i], y[i]
            for _ in range(MU, TAU // j):
                if shared:
                    kick = 0.1 * rng.standard_normal()
                    for i in range(MUTANTS):
                        future_y[i] += 0.01 * (future_z[i] ** 3 - future_y[i])
                        future_z[i] += -0.01 * future_z[i] + kick
                        sums[i] += future_y[i]
                else:
                    for i in range(MUTANTS):
                        future_y[i] += 0.01 * (future_z[i] ** 3 - future_y[i])
                        future_z[i] += -0.01 * future_z[i] + 0.1 * rng.standard_normal()
                        sums[i] += future_y[i]
        winner = np.argmax(sums)
        parent_z, parent_y = z[winner], y[winner]
    return parent_z


def timed(peer: Callable[[int], float], generations: int) -> float:
    began = time.perf_counter()
    peer(generations)
    return (time.perf_counter() - began) / generations


def compare(
    work: str, job: str, name: str, peer: Callable[[int], float], generations: int, per: int
) -> None:
    """Takes turns, and keeps the best time of each."""
    peer(1)
    ours, theirs = [], []
    for _ in range(REPEATS):
        summary = train(job)
        ours.append(summary["seconds"] / summary["generations"])
        theirs.append(timed(peer, sized(generations, 1)))
    times = [f"{1e9 * min(seconds) / per:.3g} ns" for seconds in (ours, theirs)]
    row(work, times[0], name, times[1], f"{min(theirs) / min(ours):.2f}×")


def against_peers(folder: Path) -> None:
    loops = ctypes.CDLL(str(compile_model("plain_loops", folder)))
    for loop in (loops.ou_generations, loops.walk_generations):
        loop.argtypes, loop.restype = [ctypes.c_long], ctypes.c_double
    compiled = partial(numba.njit(fastmath=True)(ou_in_numba), rng=np.random.default_rng(1))
    ou, per = partial(untuned, 'name = "ou"', MUTANTS, MU, TAU, 20000), steps(MUTANTS, MU, TAU)
    independent = ou('futures = "independent"')

    table("Work", "dsml-train", "Peer", "Its time", "Our speed-up")
    work = "ou, independent futures, per step"
    compare(work, independent, "plain C", loops.ou_generations, 500, per)
    compare(work, independent, "Numba", partial(compiled, shared=False), 3000, per)
    work = "ou, shared futures, per step"
    compare(work, ou(), "Numba", partial(compiled, shared=True), 10000, per)
    tiny = untuned('name = "walk"', MUTANTS, 1, 2, 1000000)
    compare("walk, per generation", tiny, "plain C", loops.walk_generations, 2000000, 1)


def on_a_large_state(folder: Path) -> None:
    system = f'library = "{compile_model("large", folder)}"'
    measured = ["/usr/bin/time", "-f", "%M", "-o", str(folder / "peak"), str(TRAIN)]

    def peak_megabytes() -> float:
        return int((folder / "peak").read_text()) * 1024 / 1e6

    train(untuned('name = "walk"', MUTANTS, 1, 2, 1), measured)
    bare = peak_megabytes()
    table("10⁶ floats: μ, τ", "Futures", "Time outside the system", "Memory, in states")
    for mu, tau, generations in cases([(1, 2, 60), (5, 20, 8), (1, 60, 1)]):
        summary = train(untuned(system, MUTANTS, mu, tau, generations), measured)
        outside = 1 - summary["metrics"]["own_seconds"] / summary["seconds"]
        states = (peak_megabytes() - bare) / 4
        row(f"{mu}, {tau}", tau // (mu + 1), f"{outside:.1%}", f"{states:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        against_peers(Path(scratch))
        on_a_large_state(Path(scratch))
