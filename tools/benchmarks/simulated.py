"""The real trainer on a simulated cluster, under SimGrid's SMPI (Debian: libsimgrid-dev).

Usage: simulated.py [JOB]..., for some rows alone. Models sleep in simulated time. The ranks' own
computing is measured on this machine and counts; waiting for the disk does not, nor the thread that
folds the journal.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
from common import (
    BUILD,
    HERE,
    ROOT,
    cases,
    compile_model,
    on_ranks,
    row,
    sized,
    table,
    trained,
    untuned,
)

WRAPPED = ["guard_catch_stop_signals", "guard_start", "guard_stop", "guard_ticks"]
WRAPPED += ["main_thread_run", "MPI_Init_thread", "MPI_Isend", "messages_pause"]
WRAPPED += ["MPI_Irecv", "clock_now", "fingerprint_add_platform"]
CORES_PER_NODE = 64
EVALUATION, STEP = 10e-3, 1e-3
PLATFORM = f"""<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="c" prefix="n" suffix="" radical="0-15" core="{CORES_PER_NODE}" speed="1Gf"
           bw="12.5GBps" lat="1us" loopback_bw="20GBps" loopback_lat="0.3us"/>
</platform>
"""


def build_trainer(folder: Path) -> Path:
    """What calls MPI or the clock is compiled anew; the rest comes from the usual build."""
    sources = [
        *ROOT.glob("src/transport/*.c"),
        ROOT / "src/base/clock.c",
        ROOT / "src/cli/train_main.c",
    ]
    sources.append(HERE / "simulated" / "one_thread.c")
    commands = ["ninja", "-C", str(BUILD), "-t", "commands", "dsml-train"]
    link = subprocess.run(commands, check=True, capture_output=True, text=True).stdout
    words = link.splitlines()[-1].split()
    libraries = [w for w in words if w.endswith((".a", ".so")) or w.startswith("-l")]
    libraries = [w for w in libraries if not re.search("mpi|transport", Path(w).name)]
    flags = [
        "-O3",
        "-s",
        "-DSMPI_NO_OVERRIDE_MALLOC",
        "-D_GNU_SOURCE",
        '-DDSML_VERSION="0"',
        f"-I{ROOT}/src",
        f"-I{ROOT}/include",
    ]
    for name in WRAPPED:
        flags.append(f"-Wl,--wrap={name}")
    program = folder / "dsml-train"
    command = ["smpicc", *flags, *map(str, sources), *libraries, "-lstdc++", "-o", str(program)]
    subprocess.run(command, check=True, cwd=BUILD)
    stopwatch = ["cc", "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", f"{HERE}/simulated/stopwatch.c"]
    subprocess.run([*stopwatch, "-o", f"{folder}/stopwatch.so", "-lm"], check=True)
    return program


def launcher(folder: Path, program: Path, ranks: int) -> list[str]:
    (folder / "platform.xml").write_text(PLATFORM)
    (folder / "hosts").write_text("".join(f"n{r // CORES_PER_NODE}\n" for r in range(ranks)))
    options = [
        "host-speed:1Gf",
        "cpu-threshold:0",
        "iprobe:0",
        "test:0",
        "async-small-thresh:12288",
    ]  # as on InfiniBand
    options += ["os:0:1e-6:0", "ois:0:1e-6:0", "or:0:1e-6:0", "bw-factor:0:1", "lat-factor:0:1"]
    return [
        *("env", "DSML_MPI=1", f"LD_PRELOAD={folder}/stopwatch.so"),
        *("smpirun", "-np", str(ranks), "-platform", f"{folder}/platform.xml"),
        *("-hostfile", f"{folder}/hosts", "--log=root.thres:error"),
        *(f"--cfg=smpi/{option}" for option in options),
        str(program),
    ]


def search(sphere: Path, order: str, ranks: int, generations: int) -> str:
    """Times are even for generations, whose barrier would wait for the longest."""
    return (
        f'parallel = {ranks - 1}\n[system]\nlibrary = "{sphere}"\nseconds = {EVALUATION}\n'
        f'sigma = {0.5 * (order == "arrival")}\n[cns]\norder = "{order}"\nmean = 3\n'
        f"[stop]\ngenerations = {sized(generations, 1)}\n[run]\nevaluations = true"
    )


def jobs(folder: Path, compiler: str, ranks: int) -> dict[str, str]:
    (folder / compiler).mkdir(exist_ok=True)
    sphere, sleeper = (
        compile_model(name, folder / compiler, compiler) for name in ("slow_sphere", "sleeper")
    )
    walk = f'library = "{sleeper}"\nseconds = {STEP}'
    return {
        "CNS by arrival": search(sphere, "arrival", ranks, 150),
        "CNS by generations": search(sphere, "generation", ranks, 150),
        "DSML": untuned(walk, ranks // 2, 2, 100, 10),
        "DSML, with a state of 1 MB": untuned(f"{walk}\nfloats = 250000", ranks // 2, 2, 100, 6),
    }


def measure(job: str, program: list[str]) -> tuple[float, float, float]:
    """Seconds, and the part of the ranks that is busy: in all, and from 60% to 90% of the run."""
    with trained(job, program) as folder, h5py.File(folder / "checkpoint.h5") as run:
        summary = json.loads((folder / "summary.json").read_text())
        busy = run["timing/rank_timeline"][:].mean(0) / run["timing/rank_timeline_seconds"][()]
    later = busy[len(busy) * 6 // 10 : len(busy) * 9 // 10 + 1].mean()
    return summary["seconds"], summary["ranks"]["busy"], later


def against_real_ranks(folder: Path, program: Path) -> None:
    ranks = sized(64, 2)
    real, simulated = jobs(folder, "cc", ranks), jobs(folder, "smpicc", ranks)
    table(f"{ranks} ranks", "Real", "Busy", "Simulated", "Busy")
    for name in cases(list(real)[:3]):
        both = (
            measure(real[name], on_ranks(ranks)),
            measure(simulated[name], launcher(folder, program, ranks)),
        )
        row(name, *(f"{seconds:.2f} s | {busy:.0%}" for seconds, busy, _ in both))


def on_the_cluster(folder: Path, program: Path, names: list[str]) -> None:
    ranks = sized(1024, 16)
    table(f"{ranks:,} ranks", "The run", "Busy", "Once under way")
    for name, job in cases(list(jobs(folder, "smpicc", ranks).items())):
        if not names or name in names:
            seconds, busy, later = measure(job, launcher(folder, program, ranks))
            row(name, f"{seconds:.1f} s", f"{busy:.0%}", f"{later:.0%}")


def main(folder: Path) -> None:
    program = build_trainer(folder)
    if not sys.argv[1:]:
        against_real_ranks(folder, program)
    on_the_cluster(folder, program, sys.argv[1:])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
