"""The real trainer on a simulated cluster, under SimGrid's SMPI (Debian: libsimgrid-dev).

Models sleep in simulated time. Rank 0's own computing is measured on this machine and counts.
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from common import (
    BUILD,
    HERE,
    ROOT,
    cases,
    compile_model,
    on_ranks,
    row,
    sized,
    steps,
    table,
    train,
    untuned,
)

WRAPPED = ["guard_catch_stop_signals", "guard_start", "guard_stop", "guard_ticks"]
WRAPPED += ["main_thread_run", "MPI_Init_thread", "MPI_Isend", "messages_pause"]
WRAPPED += ["MPI_Irecv", "clock_now", "fingerprint_add_platform"]
CORES_PER_NODE = 64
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
        *("env", f"LD_PRELOAD={folder}/stopwatch.so"),
        *("smpirun", "-np", str(ranks), "-platform", f"{folder}/platform.xml"),
        *("-hostfile", f"{folder}/hosts", "--log=root.thres:error"),
        *(f"--cfg=smpi/{option}" for option in options),
        str(program),
    ]


def search(sphere: Path, order: str, seconds: float, generations: int) -> str:
    """Times are even for generations, whose barrier would wait for the longest."""
    return (
        f'parallel = {sized(1023, 15)}\n[system]\nlibrary = "{sphere}"\nseconds = {seconds}\n'
        f'sigma = {0.5 * (order == "arrival")}\n[cns]\norder = "{order}"\nmean = 3\n'
        f"[stop]\ngenerations = {sized(generations, 1)}\n[run]\nevaluations = true"
    )


def show(summary: dict[str, Any], *case: str) -> None:
    row(*case, f"{summary['ranks']['busy']:.0%}", f"{summary['cost'] / summary['seconds']:,.0f}")


def main(folder: Path) -> None:
    table("CNS by", "An evaluation", "Busy", "Evaluations a second")
    # On more than 12 ranks rank 0 only serves, so this is its rate with the real MPI.
    real = search(compile_model("slow_sphere", folder), "arrival", 0, 100)
    show(train(real, on_ranks(sized(14, 2))), "arrival, on 14 real ranks", "no time")
    os.environ["DSML_MPI"] = "1"
    ranks, program = sized(1024, 16), build_trainer(folder)
    sleeper, sphere = (compile_model(name, folder, "smpicc") for name in ("sleeper", "slow_sphere"))
    simulated = launcher(folder, program, ranks)
    for order, seconds, generations in cases(
        [("arrival", 1, 15), ("arrival", 0.01, 6), ("generation", 1, 3), ("generation", 0.01, 3)]
    ):
        job = search(sphere, order, seconds, generations)
        show(train(job, simulated), order, f"{1e3 * seconds:,g} ms")
    table("DSML's step", "State", "Busy", "Against one rank")
    for step, floats in cases([(1e-2, 1), (1e-3, 1), (1e-3, 250000)]):
        mutants, mu, tau, generations = ranks // 2, 2, 100, sized(2, 1)
        system = f'library = "{sleeper}"\nseconds = {step}\nfloats = {floats}'
        summary = train(untuned(system, mutants, mu, tau, generations), simulated)
        gain = generations * step * steps(mutants, mu, tau) / summary["seconds"]
        row(
            f"{1e3 * step:g} ms",
            f"{4 * floats:,} B",
            f"{summary['ranks']['busy']:.0%}",
            f"{gain:.0f}×",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
