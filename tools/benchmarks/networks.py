"""The isotropic family. The argument names a table: training, time, ranks, cluster or bowls.

The time of evosax is shown if it is installed. For one core, run that table under `taskset -c 0`.
"""

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from common import (
    CACHE,
    LOCAL_MPI,
    QUICK,
    ROOT,
    TRAIN,
    cases,
    compile_model,
    kept,
    row,
    sized,
    table,
    train,
)
from models.large import Large
from models.perceptrons import Classifier, Regression
from models.recurrent import Recurrent
from network_peers import Setting, adam_es, evosax_generations, tune

sys.path.insert(0, str(ROOT / "src" / "python"))
import dsml  # noqa: E402

# A network, its budget, its seeds, and where the tuning of the peer begins.
NETWORKS: list[tuple[Any, int, int, Setting]] = [
    (Recurrent(35), 10_000, 3, Setting(0.01, 0.005, 64)),  # held out from the design
    (Regression(8, 70, 70, 70, 1), 20_000, 3, Setting(0.01, 0.005, 64)),
    (Classifier(784, 13, 10), 20_000, 3, Setting(0.01, 0.005, 64)),
    (Classifier(784, 128, 10), 10_000, 3, Setting(0.01, 0.005, 64)),
    (Classifier(784, 1024, 192, 10), 4_000, 1, Setting(0.003, 0.0025, 32)),
]
WIDTH, TUNING_SEED = 63, 0


def by_peer(net: Any, budget: int, seed: int, setting: Setting) -> Any:
    name = "-".join(f"{each:.6g}" for each in (net.size, budget, seed, *setting))
    return kept(
        CACHE / "networks" / f"adam-es-{name}.json",
        lambda: net.test(adam_es(net.loss, net.start(seed), budget, setting, seed)),
    )


def by_dsml(net: Any, budget: int, seed: int) -> Any:
    return net.test(dsml.minimize(net.loss, net.start(seed), seed=seed, maxfev=budget).x)


def shown(results: list[Any]) -> str:
    loss, *accuracy = np.mean(results, axis=0)
    return f"{loss:.3f}" + "".join(f" ({each:.1%})" for each in accuracy)


def compare(net: Any, budget: int, seeds: range, first: Setting) -> None:
    best = tune(lambda each: by_peer(net, budget, TUNING_SEED, each)[0], first, sized(9, 0))
    row(
        net.name,
        *(f"{net.size:,}", f"{budget:,}", shown([by_dsml(net, budget, seed) for seed in seeds])),
        shown([by_peer(net, budget, seed, best) for seed in seeds]),
        f"{best.deviation:.2g}, {best.rate:.2g}, {best.samples}",
    )


def training() -> None:
    table("Network", "Weights", "Evaluations", "dsml", "ES with Adam", "Its setting")
    for net, budget, seeds, first in cases(NETWORKS):
        compare(net, sized(budget, 128), range(1, 1 + seeds), first)


def each_sample(generations: int, work: Callable[[int], object]) -> float:
    """In ms, without what a run takes once."""

    def seconds(count: int) -> float:
        began = time.perf_counter()
        work(count)
        return time.perf_counter() - began

    return 1e3 * (seconds(1 + generations) - seconds(1)) / generations / WIDTH


def contenders(size: int, folder: Path) -> dict[str, tuple[int, Callable[[int], object]]]:
    start = np.ones(size, np.float32)
    (folder / "model.py").write_text(
        f"import numpy as np\ndef init(): return dict(x=np.ones({size}, np.float32))\n"
        "def loss(s, rng): return s.x[0] + 0.5 * s.x[-1] + rng.random()"
    )

    def loss(x: Any, rng: Any) -> float:
        return float(x[0] + 0.5 * x[-1] + rng.random())

    def by_program(system: str) -> Callable[[int], object]:
        return lambda n: train(
            f"parallel = {WIDTH}\n[system]\n{system}\n[cns]\n[stop]\ngenerations = {n}"
        )

    plugin = f'library = "{compile_model("sleeping_weights", folder)}"\nweights = {size}'
    in_file = f'python = "{folder}/model.py"\ninterpreter = "{sys.executable}"'
    peer = Setting(0.01, 0.01, WIDTH + 1)
    found: dict[str, tuple[int, Callable[[int], object]]] = {
        "dsml-train, a plug-in": (30, by_program(plugin)),
        "dsml.minimize": (
            30,
            lambda n: dsml.minimize(loss, start, parallel=WIDTH, stop={"generations": n}),
        ),
        "dsml-train, a Python file": (20, by_program(in_file)),
        "NumPy ES": (3, lambda n: adam_es(loss, start, n * peer.samples, peer, 0, False)),
    }
    if importlib.util.find_spec("evosax"):
        advance = evosax_generations(size, peer.samples)
        found["evosax"] = 3, lambda n: [advance() for _ in range(n)]
    return found


def times() -> None:
    table("Method", "ms for a sample")
    with tempfile.TemporaryDirectory() as folder:
        methods = contenders(sized(10**6, 2000), Path(folder))
        turns = [
            [each_sample(sized(generations, 1), work) for generations, work in methods.values()]
            for _ in range(sized(3, 1))
        ]
    for name, taken in zip(methods, np.median(turns, axis=0), strict=True):
        row(name, f"{taken:.2g}")


def in_units(units: Any, rng: Any) -> tuple[Any, Any]:
    """A sphere in values of different units, and a start that is right to about a factor of 2."""
    return lambda x: np.sum((x / units - 1) ** 2), units * np.exp(0.5 * rng.normal(size=len(units)))


def falls(loss: Any, start: Any, family: str) -> str:
    """The share of the start's loss that is left after d and 10 d evaluations."""
    search, best, found = dsml.Search(start, family=family, stop={"cost": 1e9}), np.inf, []
    for effort in (1, 10):
        while search.handle.told < effort * start.size:
            losses = [float(loss(x)) for x in search.ask_lazily()]
            search.handle.tell(losses)
            best = min(best, *losses)
        found.append(f"{best / loss(start):.2g}")
    return " / ".join(found)


def bowls() -> None:
    size, rng = sized(10_240, 20), np.random.default_rng(0)
    start, along = rng.uniform(-4, 4, size), rng.permutation(np.linspace(0, 1, size))
    stiff = np.where(along < 0.01, 1e6, 1)
    problems = {
        "Sphere": (lambda x: x @ x, start),
        "Rosenbrock": (Large(size, "Rosenbrock", 0).loss, start),
        "Rotated ellipsoid": (Large(size, "ellipsoid", 11).loss, start),
        "Separable ellipsoid": (Large(size, "ellipsoid", 0).loss, start),
        "1% of values are stiff": (lambda x: stiff @ x**2, start),
        "Units over 1 decade": in_units(10**along, rng),
        "Units over 2 decades": in_units(100**along, rng),
        "1% in a small unit": in_units(stiff**-0.5, rng),
    }
    table("Loss", "isotropic", "diagonal", "The default")
    for name, (loss, first) in cases(list(problems.items())):
        usual = dsml.Search(first).job["cns"]["family"].replace("auto", "diagonal")
        row(name, *(falls(loss, first, family) for family in ("isotropic", "diagonal")), usual)


def rank_0() -> None:
    """The difference between two runs, with the bytes from Open MPI's monitor of messages."""

    def measure(generations: int) -> Any:
        dsml_train = [
            str(TRAIN),
            "job.toml",
            "--fresh",
            "--quiet",
            f"--set=stop.generations={generations}",
        ]
        command = ["mpirun", "--oversubscribe", "--mca", "pml", "ob1,monitoring"]
        for key, value in (("enable", "1"), ("enable_output", "3"), ("filename", "sent")):
            command += ["--mca", f"pml_monitoring_{key}", value]
        timed = 'exec /usr/bin/time -o used.$OMPI_COMM_WORLD_RANK -f "%U %S %M" "$@"'
        command += ["-n", str(1 + sized(WIDTH, 1)), "sh", "-c", timed, "sh", *dsml_train]
        subprocess.run(command, cwd=folder, env=os.environ | LOCAL_MPI, check=True)
        user, system, kilobytes = map(float, (folder / "used.0").read_text().split())
        counts = "".join(each.read_text() for each in folder.glob("sent.*"))
        sent = sum(map(int, re.findall(r"^E\s+\d+\s+\d+\s+(\d+) bytes", counts, re.MULTILINE)))
        return np.array([user + system, sent, kilobytes])

    table("Rank 0's memory", "Its CPU time for a sample", "Sent for a sample")
    with tempfile.TemporaryDirectory() as scratch:
        folder, more = Path(scratch), sized(20, 1)
        plugin = compile_model("sleeping_weights", folder)
        (folder / "job.toml").write_text(
            f'parallel = {WIDTH}\n[system]\nlibrary = "{plugin}"\n'
            f"weights = {sized(10**6, 2000)}\nseconds = 0.005\n[cns]\n[summary]\nsamples = 2"
        )
        short, long = measure(2), measure(2 + more)
    seconds, sent, _ = (long - short) / (more * WIDTH)
    row(f"{long[2] * 1024e-6:.0f} MB", f"{1e3 * seconds:.2f} ms", f"{sent:.0f} B")


def cluster() -> None:
    from simulated import build_trainer, launcher

    table("Ranks", "Weights", "Busy in training", "With the answer's scoring")
    os.environ["DSML_MPI"] = "1"
    ranks, size = (16, 2000) if QUICK else (1024, 10**6)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        job = (
            f'parallel = {ranks - 1}\n[system]\nseconds = 0.1\nweights = {size}\n'
            f'library = "{compile_model("sleeping_weights", folder, "smpicc")}"\n'
            f"[cns]\n[stop]\ngenerations = {sized(20, 1)}"
        )
        summary = train(job, launcher(folder, build_trainer(folder), ranks))
    row(
        f"{ranks:,}",
        f"{size:,}",
        f"{0.1 * summary['cost'] / ranks / summary['seconds']:.0%}",
        f"{summary['ranks']['busy']:.0%}",
    )


if __name__ == "__main__":
    {"training": training, "time": times, "ranks": rank_0, "bowls": bowls, "cluster": cluster}[
        sys.argv[1]
    ]()
