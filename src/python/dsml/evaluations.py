"""A run's evaluations as columns: those in HDF5, and then those that only the journal has."""

import contextlib
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import h5py
import numpy as np

from dsml.journal import Listed, listed_records

Columns = dict[str, Any]

LAST = ("status", "seconds", "host")
FIXED = ("generation", *LAST)
FATES = {1: "no_score", 2: "time_limit", 3: "failed_text", 4: "no_success"}


class Layout(NamedTuple):
    parameters: dict[str, Any]  # the resolved job's table
    dimension: int
    score_name: str

    def point_headings(self) -> list[str]:
        if not self.parameters or not self.dimension:
            return [f"x[{index}]" for index in range(self.dimension)]
        taken = (*FIXED, "loss", "reward")
        return [f"parameters.{name}" if name in taken else name for name in self.parameters]

    def output_heading(self, name: str) -> str:
        is_point = name in self.parameters if self.parameters else name == "x" or name[:2] == "x["
        taken = name in (*FIXED, self.score_name) or (is_point and self.dimension)
        return f"outputs.{name}" if taken else name


def _numbered(folder: Path, ending: str) -> list[tuple[int, Path]]:
    return sorted(
        (int(path.stem), path) for path in folder.glob(f"*{ending}") if path.stem.isdigit()
    )


def _read_stored(path: Path) -> tuple[int, Columns]:
    """The number of the journal's last file that it holds, and its columns."""
    columns: Columns = {}
    # Through a file object HDF5 takes no lock, which some cluster file systems lack.
    with open(path, "rb") as stream, h5py.File(stream, "r") as file:
        for name, dataset in file.items():
            values, heading = dataset[()], "" if name == "%" else unquote(name)
            if values.dtype.kind == "S":
                texts, places = np.unique(values, return_inverse=True)
                values = np.array([text.decode(errors="replace") for text in texts], str)[places]
            if values.ndim == 2:
                columns |= {f"{heading}[{index}]": each for index, each in enumerate(values.T)}
            else:
                columns[heading] = values
        return int(file.attrs["last_journal_file"]), columns


def _status(fate: int) -> str:
    return FATES.get(fate) or f"{'signal' if fate >= 512 else 'exit'}_{fate % 256}"


def choices_of(parameter: dict[str, Any]) -> list[Any]:
    """As the model gets them; none for a number."""
    if parameter.get("kind") != "categorical":
        return []
    if "choices" not in parameter:
        value = parameter["value"]
        return [False, True] if isinstance(value, bool) else [value]
    return list(parameter["choices"])


def _text(choice: Any) -> str:
    return str(choice).lower() if isinstance(choice, bool) else str(choice)


def _chosen(choices: list[Any], indices: Any) -> Any:
    is_mixed = len({type(each) for each in choices}) > 1
    return np.array(choices, dtype=object if is_mixed else None)[indices.astype(int)]


def typed(values: Any, parameter: dict[str, Any]) -> Any:
    if choices := choices_of(parameter):
        return _chosen(choices, values)
    is_whole = parameter.get("kind") in ("integer", "log-integer")
    return values.astype(np.int64) if is_whole else values


def _retyped(column: Any, parameter: dict[str, Any]) -> Any:
    """HDF5 has the texts of flags, and of choices of several types."""
    choices = choices_of(parameter)
    if column.dtype.kind != "U" or all(isinstance(each, str) for each in choices):
        return column
    index = {_text(each): place for place, each in enumerate(choices)}
    reals = {each: place for place, each in enumerate(choices) if isinstance(each, float)}
    texts, rows = np.unique(column, return_inverse=True)
    # C and Python differ in where they begin to write an exponent.
    places = [index[text] if text in index else reals[float(text)] for text in texts]
    return _chosen(choices, np.array(places)[rows])


def _join(parts: list[tuple[int, Columns]], name: str) -> Any:
    return np.concatenate(
        [part[name] if name in part else np.full(rows, np.nan) for rows, part in parts]
    )


def _tabulate(records: list[Listed], layout: Layout) -> Columns:
    sizes = [len(record.scores) for record in records]
    points = np.concatenate([np.empty((0, layout.dimension)), *(each.points for each in records)])
    scores, seconds, fates = (
        np.concatenate([np.empty(0), *(getattr(record, name) for record in records)])
        for name in ("scores", "seconds", "fates")
    )
    status = np.where(np.isfinite(scores), "ok", "non_finite")
    for fate in set(fates[fates > 0]):
        status[fates == fate] = _status(int(fate))
    kinds = list(layout.parameters.values()) or [{}] * layout.dimension
    outputs = [(size, record.outputs) for size, record in zip(sizes, records, strict=True)]
    return {
        "generation": np.repeat(np.array([each.generation for each in records], np.int64), sizes),
        **{
            heading: typed(points[:, index], kinds[index])
            for index, heading in enumerate(layout.point_headings())
        },
        layout.score_name: scores,
        **{
            layout.output_heading(name): _join(outputs, name)
            for name in {name for record in records for name in record.outputs}
        },
        "status": status,
        "seconds": seconds,
        "host": np.repeat(np.array([record.host for record in records], str), sizes),
    }


def read_evaluations(folder: Path, layout: Layout) -> Columns:
    with contextlib.ExitStack() as stack:
        # The journal comes first: a file that has gone from it by then is in HDF5 by then.
        journal = []
        for number, path in _numbered(folder / "journal", ".bin"):
            with contextlib.suppress(FileNotFoundError):
                journal.append((number, stack.enter_context(open(path, "rb"))))
        stored = [_read_stored(path) for _, path in _numbered(folder / "evaluations", ".h5")]
        folded = stored[-1][0] if stored else 0
        records = [
            record
            for number, file in journal
            if number > folded
            for record in listed_records(file.read())
        ]
    for _, columns in stored:
        for heading, parameter in zip(
            layout.point_headings(), layout.parameters.values(), strict=False
        ):
            columns[heading] = _retyped(columns[heading], parameter)
    tables = [*(columns for _, columns in stored), _tabulate(records, layout)]
    first = ["generation", *layout.point_headings(), layout.score_name]
    outputs = sorted({name for table in tables for name in table} - {*first, *LAST})
    parts = [(len(table["generation"]), table) for table in tables]
    return {name: _join(parts, name) for name in (*first, *outputs, *LAST)}
