"""One run: its checkpoint, summary and status."""

import errno
import functools
import json
import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import h5py
import numpy as np
from numpy.typing import NDArray

from dsml import live, posterior
from dsml.evaluations import ARRAY, FIXED, Layout, read_evaluations, spread, stored_table, typed

if sys.version_info >= (3, 11):
    import tomllib as tomllib
else:
    import tomli as tomllib

Array = NDArray[Any]
Columns = dict[str, Array]
_P = ParamSpec("_P")
_T = TypeVar("_T")

FORMAT_VERSION = 2
CHECKPOINTS = ("checkpoint.h5", "checkpoint.previous.h5")


class RunError(Exception):
    """A run that has failed, or a path that holds no readable one. The message names the cause.
    `run` is what dsml.load gives of a failed run, if it has stored anything."""

    run: Any = None


class _DamagedCheckpoint(RunError):
    pass


def _rereading(read: Callable[_P, _T]) -> Callable[_P, _T]:
    """On NFS an open file goes stale once the trainer has replaced it, and the new one will do."""

    @functools.wraps(read)
    def attempt(*arguments: _P.args, **named: _P.kwargs) -> _T:
        for _retry in range(5):
            try:
                return read(*arguments, **named)
            except RunError as failure:
                if os.strerror(errno.ESTALE) not in f"{failure} {failure.__cause__}":
                    raise
        return read(*arguments, **named)

    return attempt


def is_run(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in (*CHECKPOINTS, "status.json"))


@_rereading
def read_json(path: Path) -> dict[str, Any]:
    """The object in a file, or an empty one if the file is not there."""
    try:
        contents = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as cause:
        raise RunError(f"{path}: cannot read it: {cause}") from cause
    if not isinstance(contents, dict):
        raise RunError(f"{path}: it does not hold a JSON object")
    return contents


def _values(dataset: Any) -> Array:
    """Numbers are read without h5py's Dataset, which takes twice as long as a small array."""
    shape, kind = dataset.shape, dataset.dtype
    if shape is None or kind.kind not in "fiu":
        return np.asarray(h5py.Dataset(dataset)[()])
    values = np.empty(shape, kind)
    dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, values)
    return values


@_rereading
def _read_checkpoint(path: Path) -> tuple[dict[str, Any], Columns]:
    arrays: Columns = {}

    def keep(name: bytes, info: Any) -> None:
        if info.type == h5py.h5o.TYPE_DATASET:
            arrays[name.decode()] = _values(h5py.h5d.open(file.id, name))

    try:
        # Through a file object HDF5 takes no lock, which some cluster file systems lack.
        with open(path, "rb") as stream, h5py.File(stream, "r") as file:
            attributes = {
                name: value.decode(errors="replace") if isinstance(value, bytes) else value
                for name, value in file.attrs.items()
            }
            if "format_version" not in attributes or "job" not in attributes:
                raise RunError(f"{path} is an HDF5 file, but not a checkpoint of dsml")
            if attributes["format_version"] > FORMAT_VERSION:
                raise RunError(
                    f"{path} has format version {attributes['format_version']}, "
                    f"and this package reads up to {FORMAT_VERSION}"
                )
            h5py.h5o.visit(file.id, keep, info=True)
            attributes["path"] = path.absolute()
    except PermissionError as cause:
        raise RunError(f"{path}: {cause.strerror}") from cause
    except (OSError, KeyError, RuntimeError, ValueError, OverflowError) as cause:
        raise _DamagedCheckpoint(f"{path} is damaged or is not a checkpoint") from cause
    return attributes, arrays


def _read_newest_whole(folder: Path) -> tuple[dict[str, Any], Columns]:
    paths = [folder / name for name in CHECKPOINTS if (folder / name).exists()]
    if not paths:
        return {}, {}
    try:
        return _read_checkpoint(paths[0])
    except _DamagedCheckpoint as damage:
        if len(paths) == 1:
            raise
        warnings.warn(f"{damage}; reading {paths[1].name} instead", stacklevel=4)
        return _read_checkpoint(paths[1])


def _no_run(path: Path) -> RunError:
    if not os.path.exists(path):
        return RunError(f"{path}: no such file or folder")
    if any(is_run(inner) for inner in path.glob("*")):
        return RunError(f"{path} is not a run, but holds some: name them, as in {path / '*'}")
    return RunError(f"{path} is not a run's folder: it has no {CHECKPOINTS[0]}")


def _flatten(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat.update(_flatten(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = value
    return flat


class Run:
    """A run as of its last checkpoint. Before the first one, only `status` holds anything.

    history        one 1-D array per column, all of one length
    state          the answer, by field
    schedule       for [parameters] under [dsml]: "step", and each one's value from that step on
    state_history  the fields named in history.fields, one row per row of history
    cns            CNS's distribution: mean, covariance or variance, probabilities
    inference      the posterior after each row of the data: time, mean, covariance and more
    posterior      of [posterior]: samples as one array, log_evidence and more
    samples        the same samples, as one 1-D array per parameter, and the noise if inferred
    predictions    the model's outputs for each of those samples
    front          of [objectives]: a column for each parameter, objective and output
    job            the resolved job as nested tables; `settings` has it by dotted key
    evaluations    one 1-D array per column, a row per evaluation; read when first used
    points, outputs  the same rows: the parameters, and the further outputs with arrays whole
    summary        summary.json, empty while the run goes on
    status         status.json
    arrays         every dataset of the checkpoint, by path
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.status: dict[str, Any] = {}
        self.summary: dict[str, Any] = {}
        if os.path.isfile(self.path):
            if self.path.suffix.lower() == ".toml":
                raise RunError(f"{path} is a job; give its run, such as runs/{self.path.stem}")
            attributes, self.arrays = _read_checkpoint(self.path)
            if self.path.name == CHECKPOINTS[0]:
                self.path = self.path.parent
        elif is_run(self.path):
            attributes, self.arrays = _read_newest_whole(self.path)
        else:
            raise _no_run(self.path)
        if self.path.is_dir():
            self.status = read_json(self.path / "status.json")
            if not self.running:
                self.summary = read_json(self.path / "summary.json")

        self._checkpoint: Path | None = attributes.get("path")
        self._point_field = attributes.get("point_field")
        self.job_text: str = attributes.get("job", "")
        try:
            self.job: dict[str, Any] = tomllib.loads(self.job_text)
        except tomllib.TOMLDecodeError as cause:
            raise RunError(f"{path}: the job in its checkpoint is not TOML: {cause}") from cause
        self.settings = _flatten(self.job)
        # A parameter that is held still is set, and swept, under its own name.
        for name, table in self.job.get("parameters", {}).items():
            if "value" in table:
                self.settings[f"parameters.{name}"] = self.settings.pop(f"parameters.{name}.value")
        self._job_folder = Path(attributes.get("job_folder", ""))
        self.state = {
            name: array
            for name, array in self._group("state/").items()
            if not name.startswith("lineage/")
        }
        self.schedule = self._schedule()
        self.cns = {
            name: array
            for name, array in self._group("cns/").items()
            if array.ndim and "/" not in name
        }
        self.inference = self._group("inference/")
        self.posterior = {
            name: array for name, array in self._group("posterior/").items() if "/" not in name
        }
        self.state_history = self._group("history/state/")
        self.history = self._history()

    def _group(self, prefix: str) -> Columns:
        return {
            name.removeprefix(prefix): array
            for name, array in self.arrays.items()
            if name.startswith(prefix)
        }

    def _schedule(self) -> Columns:
        rows = self.arrays.get("state/lineage/schedule")
        if rows is None:
            return {}
        steps, *values = rows[np.isfinite(rows[:, 0])].T
        schedule = {"step": steps.astype(np.int64)}
        for (name, table), column in zip(self.job["parameters"].items(), values, strict=True):
            schedule["parameters.step" if name == "step" else name] = typed(column, table)
        return schedule

    @functools.cached_property
    def population(self) -> Columns:
        """A learner's lines: a row for each in each generation, with its values.

        `parent` is the row that it went on from, or -1, and `kept` marks the answer's descent.
        """
        table = self.arrays.get("dsml/population/table")
        if table is None:
            return {}
        cost, steps, score, parents, _, *values = table.T
        kept, row = np.zeros(len(table), bool), int(self.arrays["dsml/population/answer"])
        while row >= 0 and not kept[row]:
            kept[row], row = True, int(parents[row])
        found = {"cost": cost, "steps": steps.astype(np.int64), self.score_name: score}
        found |= {"parent": parents.astype(np.int64), "kept": kept}
        for (name, own), column in zip(self.job["parameters"].items(), values, strict=True):
            found[f"parameters.{name}" if name in found else name] = typed(column, own)
        return found

    def model(self, python: str | os.PathLike[str] | None = None) -> Any:
        """The answer as a live instance of a stateful class, a torch module or a Gymnasium policy.

        This imports the model's file, which `python` names if it has moved, and unpickles the
        checkpoint. So it trusts both as it would a program.
        """
        system, state = self.job.get("system", {}), self._group("state/")
        if "gymnasium" in system:
            return live.policy(system, self._job_folder, state)
        is_network = "python" in system and list(state) == ["weights"]
        if "lineage/pickle" not in state and not is_network:
            raise RunError(f"{self.path} has no stateful Python model; its answer is in .state")
        file = Path(python or self._job_folder / system["python"])
        if not file.is_file():
            raise RunError(f"{file} is missing; name the model's file with model(python=...)")
        if not is_network:
            return live.instance(file, state)
        module = live.network(file, system, self._job_folder, state["weights"])
        if module is None:
            raise RunError(f"init in {file} returns no torch module; the answer is in .state")
        return module

    def write_state(self, folder: str | os.PathLike[str]) -> None:
        """Writes the answer's files: a command's restart folder, or what a class has saved."""
        if not any(name.startswith(live.FILES) for name in self.state):
            raise RunError(f"the state of {self.path} is not a folder")
        live.write_files(self._group("state/"), Path(folder))

    def _history(self) -> Columns:
        found = {name: array for name, array in self._group("history/").items() if array.ndim == 1}
        if "timing/history_seconds" in self.arrays:
            found["seconds"] = self.arrays["timing/history_seconds"]
        first = ("generation", "cost", "seconds", "reward", "loss", "hypervolume")
        return {name: found[name] for name in (*first, *found) if name in found}

    @property
    def layout(self) -> Layout:
        point = self.state.get(self._point_field or "")
        dimension = 0 if point is None else point.size
        return Layout(self.job.get("parameters", {}), dimension)

    @property
    def point_headings(self) -> list[str]:
        """The parameters' columns among the evaluations and the samples."""
        return self.layout.point_headings()

    def output_heading(self, name: str) -> str:
        """An output's column among the evaluations and in the front."""
        taken = (*FIXED, *self.job.get("parameters", self.point_headings))
        is_score = name == self.score_name and "objectives" not in self.job
        return f"outputs.{name}" if name in taken or is_score else name

    @functools.cached_property
    def front(self) -> Columns:
        datasets = self._group("front/")
        if not datasets or not len(next(iter(datasets.values()))):
            return {}
        table = stored_table(datasets, self.layout)
        first = [*self.point_headings, *map(self.output_heading, self.job.get("objectives", ()))]
        return {name: table[name] for name in (*first, *table) if name in table}

    @functools.cached_property
    def samples(self) -> Columns:
        if not self.posterior.get("effective_samples"):
            return {}
        samples = posterior.named_samples(self.posterior["samples"], self.layout)
        if "noise" in self.posterior:
            samples["posterior.noise" if "noise" in samples else "noise"] = self.posterior["noise"]
        return samples

    @functools.cached_property
    def predicting_rows(self) -> Array:
        """For each sample, the row of its evaluation, or -1. Samples that come from a model of the
        loss have none, and the few that checked it stand for them."""
        scored = self.posterior.get("scored_samples")
        samples = self.samples if scored is None else posterior.named_samples(scored, self.layout)
        return np.asarray(posterior.rows_of(samples, self.points))

    @functools.cached_property
    def predictions(self) -> Columns:
        """A sample is a point that was evaluated, so no model need be run."""
        if not self.samples or not self.outputs or self.predicting_rows.max() < 0:
            return {}
        rows = self.predicting_rows
        return {name: posterior.at_rows(values, rows) for name, values in self.outputs.items()}

    def to_arviz(self) -> Any:
        """The samples and the predictions as ArviZ's InferenceData, with one chain."""
        if not self.samples:
            raise RunError(f"{self.path} has no samples, which come from a job with [posterior]")
        predicted = {} if "scored_samples" in self.posterior else self.predictions
        return posterior.inference_data(self.samples, predicted, self.posterior)

    @functools.cached_property
    def evaluations(self) -> Columns:
        """Every evaluation that has ended by now, be the run going, killed or over."""
        return spread(self._table)

    @functools.cached_property
    def points(self) -> Columns:
        if f"x{ARRAY}" in self._table and not self.layout.parameters:
            return spread({"x": self._table[f"x{ARRAY}"]})
        return {name: self._table[name] for name in self.point_headings if name in self._table}

    @functools.cached_property
    def outputs(self) -> Columns:
        unnamed = [] if self.layout.parameters or not self.points else [f"x{ARRAY}"]
        return posterior.outputs_of(self._table, {self.score_name, *self.points, *unnamed})

    @functools.cached_property
    @_rereading
    def _table(self) -> Columns:
        if not self._checkpoint:
            return {}
        try:
            columns = read_evaluations(self._checkpoint, self.layout)
        except (OSError, KeyError, ValueError) as cause:
            raise RunError(f"{self.path}: cannot read its evaluations: {cause}") from cause
        return columns if len(columns["generation"]) or self.settings.get("run.evaluations") else {}

    @property
    def name(self) -> str:
        return Path(os.path.abspath(self.path)).name

    @property
    def running(self) -> bool:
        """Whether the run last said that it was running. One that was killed could not say more."""
        return self.status.get("state") == "running"

    @property
    def score_name(self) -> str:
        """Either "reward" or "loss", as the system declares; with objectives, "hypervolume"."""
        if "objectives" in self.job or "hypervolume" in self.status:
            return "hypervolume"
        return "loss" if "loss" in self.history or "loss" in self.status else "reward"

    def __repr__(self) -> str:
        state = self.status.get("state", "checkpoint")
        generations = self.arrays.get("progress/generations", 0)
        return f"<dsml.Run {str(self.path)!r}: {state}, {generations} generations>"
