"""A run's samples by name, with the outputs that the model gave for each."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from dsml.evaluations import ARRAY, LAST, Columns, Layout, typed

ELEMENT = re.compile(r"(.+)\[(\d+)\]")


def named_samples(samples: Any, layout: Layout) -> Columns:
    """A column for each parameter, under the heading that it has among the evaluations."""
    kinds = list(layout.parameters.values()) or [{}] * layout.dimension
    columns = zip(layout.point_headings(), samples.T, kinds, strict=True)
    return {name: typed(values, kind) for name, values, kind in columns}


def gathered(columns: Columns) -> Columns:
    """Makes one array of the columns y[0], y[1] and so on, with a column for each."""
    whole: Columns = {}
    parts: dict[str, dict[int, Any]] = {}
    for name, values in columns.items():
        if (element := ELEMENT.fullmatch(name)) and element[1] not in columns:
            parts.setdefault(element[1], {})[int(element[2])] = values
        else:
            whole[name] = values
    for name, each in parts.items():
        whole[name] = np.column_stack([each[index] for index in sorted(each)])
    return whole


def outputs_of(table: Columns, others: set[str]) -> Columns:
    """The further outputs in a table of evaluations."""
    names = sorted(table.keys() - {"generation", "cost", *LAST, *others})
    outputs = gathered({name: table[name] for name in names if table[name].ndim == 1})
    return outputs | {
        name.removesuffix(ARRAY): table[name] for name in names if table[name].ndim > 1
    }


def rows_of(wanted: Columns, points: Columns) -> Any:
    """The last row that has each wanted point, or -1."""

    def keys(columns: Columns) -> Iterator[tuple[Any, ...]]:
        return zip(*(columns[name].tolist() for name in present), strict=True)

    # An inactive parameter has no value among the evaluations.
    present = [
        name for name, each in points.items() if each.dtype.kind != "O" and np.all(each == each)
    ]
    row_of = {point: row for row, point in enumerate(keys(points))}
    found = [row_of.get(point, -1) for point in keys(wanted)]
    return np.array(found or [-1] * len(next(iter(wanted.values()), ())), int)


def at_rows(values: Any, rows: Any) -> Any:
    found = values[rows]
    found[rows < 0] = np.nan
    return found


def inference_data(samples: Columns, predicted: Columns, figures: Columns) -> Any:
    import arviz

    def one_chain(columns: Columns, prefix: str = "") -> Columns:
        # ArviZ would drop a variable that has the name of an axis.
        axes = {"chain", "draw", *(f"{name}_dim_0" for name in columns)}
        return {prefix * (name in axes) + name: values[None] for name, values in columns.items()}

    varying = {name: values for name, values in samples.items() if np.any(values != values[0])}
    groups: dict[str, Any] = {
        "posterior": one_chain(gathered(varying), "parameters."),
        "sample_stats": one_chain({"loss": figures["loss"]}),
        **({"posterior_predictive": one_chain(predicted, "outputs.")} if predicted else {}),
    }
    is_old = arviz.__version__.startswith("0.")
    data = arviz.from_dict(**groups) if is_old else arviz.from_dict(groups)
    scalars = {name: float(value) for name, value in figures.items() if not value.ndim}
    data.posterior.attrs.update(scalars, inference_library="dsml")
    return data
