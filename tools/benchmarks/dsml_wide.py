"""An empty [dsml] on 64 and 16 ranks against the best fixed setting, in gain per second.

Steps sleep. The fixed setting is chosen first, on other seeds and without sleeping.
"""

import itertools
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

import h5py
from common import TRAIN, cases, compile_model, on_ranks, row, sized, steps, table, trained

STEP, STEPS = sized((0.02, 1000), (1e-5, 20000))
MANY, FEW = sized((64, 16), (1, 1))
CHOOSING_SEEDS, SEEDS = cases(range(1, 7)), cases(range(101, 104))
TIMESCALES = [(1, 2), (1, 3), (1, 4), (2, 3), (2, 4), (1, 8), (2, 8), (4, 5), (4, 8), (8, 12)]
TIMESCALES += [(8, 16), (16, 24), (16, 32)]

Setting = tuple[int, int, int]


def gain(kind: str, job: str, program: list[str]) -> float:
    """The reward of the last parent, without its noise; each system starts at 0."""
    with trained(job, program) as folder, h5py.File(folder / "checkpoint.h5") as run:
        return float(run["state/x"][{"walk": 0, "relay": -1}.get(kind, 1)])


def fixed(setting: Setting) -> str:
    return '[dsml]\ntuner = "off"\nmutants = {}\nmu = {}\ntau = {}\n'.format(*setting)


def candidates() -> list[Setting]:
    """For each pair of timescales, the mutants that fill the workers for τ steps, or several τ."""
    return [
        (max(waves * 63 * tau // steps(1, mu, tau), 2), mu, tau)
        for (mu, tau), waves in itertools.product(TIMESCALES, (1, 2, 4))
    ]


def ideal_gain(kind: str, system: str, setting: Setting) -> float:
    generations = round(STEPS / max(setting[2], steps(*setting) / 63))
    job = f"{system}{fixed(setting)}[stop]\ngenerations = {generations}"
    return mean(gain(kind, f"seed = {seed}\n{job}", [str(TRAIN)]) for seed in CHOOSING_SEEDS)


def real_gain(kind: str, job: str, ranks: int) -> float:
    job += f'[stop]\nwall_time = "{STEP * STEPS}s"'
    with ThreadPoolExecutor(MANY // ranks) as pool:
        jobs = [f'seed = {seed}\nparallel = "ranks"\n{job}' for seed in SEEDS]
        return mean(pool.map(lambda each: gain(kind, each, on_ranks(ranks)), jobs))


def main(folder: Path) -> None:
    walks = compile_model("slow_walks", folder)
    table("System", "Best fixed mutants, μ, τ", "Its gain", f"Ours on {MANY}", f"On {FEW}")
    for kind in cases(["lag", "ou", "walk", "relay"]):
        system = f'[system]\nlibrary = "{walks}"\nkind = "{kind}"\n'
        best = max((ideal_gain(kind, system, each), each) for each in cases(candidates()))[1]
        system += f"seconds = {STEP}\n"
        theirs = real_gain(kind, system + fixed(best), MANY)
        ours = (real_gain(kind, system + "[dsml]\n", ranks) / theirs for ranks in (MANY, FEW))
        row(kind, ", ".join(map(str, best)), f"{theirs:,.0f}", *(f"{part:.0%}" for part in ours))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
