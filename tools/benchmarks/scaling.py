"""Real ranks: two that compute, 64 whose steps sleep, and ranks with nothing to do."""

import tempfile
from pathlib import Path
from statistics import median

from common import TRAIN, cases, compile_model, on_ranks, row, sized, table, train, untuned

STEP = sized(0.002, 1e-5)
MANY = sized(64, 3)
SEEDS = list(range(16))


def two_ranks(folder: Path) -> None:
    ou, large = 'name = "ou"', f'library = "{compile_model("large", folder)}"'
    jobs = {
        "ou, μ = 50, τ = 4·10⁵": untuned(ou, 10, 50, 400000, 50),
        "ou, μ = 5, τ = 10⁵, independent futures": untuned(
            ou, 10, 5, 100000, 40, 'futures = "independent"'
        ),
        "10⁶ floats, μ = 5, τ = 40": untuned(large, 10, 5, 40, 1),
        "ou, μ = 5, τ = 400": untuned(ou, 10, 5, 400, 20000),
        "a sweep of 8 of the last": untuned(ou, 10, 5, 400, 20000, f"[sweep]\nseed = {SEEDS[:8]}"),
    }
    table("Work", "On one rank", "Speed-up on two")
    for name, job in cases(list(jobs.items())):
        pairs = [(train(job), train(job, on_ranks(2))) for _ in range(sized(5, 1))]
        one = median(alone["seconds"] for alone, _ in pairs)
        speed_up = median(alone["seconds"] / together["seconds"] for alone, together in pairs)
        row(name, f"{one:.2g} s", f"{speed_up:.2f}×")


def sleeping_ranks(system: str) -> None:
    table(f"{MANY} ranks: mutants, μ, τ", "Steps", "Busy")
    for mutants, mu, tau, generations, kind, option in cases(
        [
            (10, 5, 400, 4, "even", ""),
            (20, 5, 400, 4, "even", ""),
            (20, 5, 400, 8, "one worker 3× slower", "slow_rank = 1"),
        ]
    ):
        summary = train(
            untuned(f"{system}\n{option}", mutants, mu, tau, generations), on_ranks(MANY)
        )
        row(f"{mutants}, {mu}, {tau}", kind, f"{summary['ranks']['busy']:.0%}")


def idle_ranks(system: str, folder: Path) -> None:
    """Start-up is taken out by comparing a long run with a short one."""
    record = folder / "times"
    program = [
        *on_ranks(8)[:-1],
        "/usr/bin/time",
        "-f",
        "%U %S",
        "-a",
        "-o",
        str(record),
        str(TRAIN),
    ]
    spent = []
    for generations in (1, 21):
        record.write_text("")
        seconds = train(untuned(system, 1, 50, 100, generations), program)["seconds"]
        spent.append((sum(map(float, record.read_text().split())), seconds))
    (short_cpu, short), (long_cpu, long) = spent
    table("Work", "Of a core, per rank")
    row("8 ranks, one future at a time", f"{(long_cpu - short_cpu) / (long - short) / 8:.1%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        two_ranks(Path(scratch))
        sleeper = f'library = "{compile_model("sleeper", Path(scratch))}"\nseconds = {STEP}'
        sleeping_ranks(sleeper)
        idle_ranks(sleeper, Path(scratch))
