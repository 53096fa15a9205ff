"""What the benchmarks share: compiling models, running dsml-train, and printing tables.

DSML_BUILD names the build folder. DSML_QUICK=1 shrinks a benchmark to a check that it still runs;
its figures then mean nothing.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("DSML_BUILD", ROOT / "build")).resolve()
TRAIN = BUILD / "bin" / "dsml-train"
LOCAL_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
QUICK = bool(os.environ.get("DSML_QUICK"))
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "dsml-benchmarks"

Item = TypeVar("Item")


def sized(full: Item, quick: Item) -> Item:
    return quick if QUICK else full


def cases(every: Sequence[Item]) -> Sequence[Item]:
    return sized(every, every[:1])


def kept(path: Path, compute: Callable[[], Any]) -> Any:
    """A result that is computed once, and then read from the file."""
    if not path.exists():
        found = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(found))
    return json.loads(path.read_text())


def compile_model(name: str, folder: Path, compiler: str = "cc") -> Path:
    library = folder / f"{name}.so"
    flags = ["-O3", "-march=native", "-shared", "-fPIC", f"-I{ROOT}/include"]
    source = HERE / "models" / f"{name}.c"
    subprocess.run([compiler, *flags, str(source), "-o", str(library), "-lm"], check=True)
    return library


def on_ranks(ranks: int) -> list[str]:
    return ["mpirun", "--oversubscribe", "-n", str(ranks), str(TRAIN)]


def untuned(system: str, mutants: int, mu: int, tau: int, generations: int, more: str = "") -> str:
    return (
        f"[system]\n{system}\n[stop]\ngenerations = {sized(generations, 1)}\n"
        f'[dsml]\ntuner = "off"\nmutants = {mutants}\nmu = {mu}\ntau = {tau}\n{more}'
    )


def steps(mutants: int, mu: int, tau: int) -> int:
    """In one generation."""
    return mutants * (mu + sum(tau // j - mu for j in range(1, tau // (mu + 1) + 1)))


def _run(command: Sequence[str], folder: Path) -> None:
    """A run may end by its wall time, or with a result that may not be used."""
    done = subprocess.run(
        command, env=os.environ | LOCAL_MPI, stdin=subprocess.DEVNULL, capture_output=True
    )
    summary = folder / "summary.json"
    reason = json.loads(summary.read_text())["stop_reason"] if summary.exists() else None
    if done.returncode not in (0, 75) and reason not in ("infeasible", "unreliable"):
        raise RuntimeError(done.stderr.decode())


@contextmanager
def trained(job: str, program: Sequence[str] = (str(TRAIN),)) -> Iterator[Path]:
    """The run's folder."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.toml").write_text(job)
        command = [*program, f"{folder}/job.toml", "--output", f"{folder}/run", "--quiet"]
        _run(command, Path(folder, "run"))
        yield Path(folder, "run")


def train(job: str, program: Sequence[str] = (str(TRAIN),)) -> dict[str, Any]:
    """The run's summary."""
    with trained(job, program) as folder:
        summary: dict[str, Any] = json.loads((folder / "summary.json").read_text())
    return summary


def train_example(name: str, folder: Path, *settings: str) -> dict[str, Any]:
    """Trains a job of jobs/ into the folder, and gives its summary."""
    command = [str(TRAIN), f"{ROOT}/jobs/{name}.toml", "--output", str(folder), "--quiet"]
    _run([*command, *(f"--set={setting}" for setting in settings)], folder)
    summary: dict[str, Any] = json.loads((folder / "summary.json").read_text())
    return summary


def table(*headings: str) -> None:
    print()
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
