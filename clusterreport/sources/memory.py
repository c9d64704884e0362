"""Data that is already in the process: Polars, pandas, Arrow and dicts of arrays."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from clusterreport.errors import InputError
from clusterreport.sources.labels import label_text
from clusterreport.sources.source import Origin
from clusterreport.sources.table import Rows, Table, reading_from


def open_memory(data: Any) -> Table:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        with reading_from("the data frame"):
            names = data.collect_schema().names()
        rows = Rows(data.lazy(), seekable=isinstance(data, pl.DataFrame))
        return Table(origin=_origin("Polars"), names=names, read=lambda _: rows)
    if isinstance(data, Mapping):
        return _by_column("dict of arrays", [(str(name), data[name]) for name in data])
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        columns = [(str(name), values) for name, values in data.items()]
        levels = [name for name in data.index.names if name is not None and name not in data]
        columns += [(str(name), data.index.get_level_values(name)) for name in levels]
        return _by_column("pandas", columns)
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        return _arrow_table(data)
    raise InputError(
        f"Can't read data of type {type(data).__name__}. Give a path, a list of paths, a Polars, "
        "pandas or Arrow table, or a dict of arrays such as {'truth': y, 'labels': labels}."
    )


def with_column(data: Any, name: str, values: Any) -> dict[str, Any]:
    """Return a table in memory as a dict of arrays, with one more of them."""
    if isinstance(data, pl.DataFrame):
        data = data.to_dict()
    if not hasattr(data, "items") or name in data:
        raise InputError(
            "'features' takes the names of columns. Put the matrix in the data, as in "
            "{'labels': labels, 'X': X}, and name it."
        )
    return {**dict(data.items()), name: values}


def _origin(kind: str) -> Origin:
    return Origin(name="Data frame", location="the data frame", format=kind)


def _arrow_table(data: Any) -> Table:
    import pyarrow as pa

    reader = pa.RecordBatchReader.from_stream(data)

    def read(names: Sequence[str]) -> Rows:
        # A reader gives its rows once, and scoring takes several passes.
        with reading_from("the Arrow stream", pa.ArrowException):
            batches = [batch.select(names) for batch in reader]
        if not batches and isinstance(data, pa.RecordBatchReader):
            raise InputError("The Arrow reader has no rows left: it can be read only once.")
        table = pa.Table.from_batches(batches) if batches else reader.schema.empty_table()
        return Rows(pl.DataFrame(table).lazy(), seekable=True)

    return Table(origin=_origin("Arrow"), names=reader.schema.names, read=read)


def _by_column(kind: str, columns: Sequence[tuple[str, Any]]) -> Table:
    """Return a table that converts only the columns read, so an odd one does no harm."""

    def read(names: Sequence[str]) -> Rows:
        values = dict(columns)
        series = [_series(name, values[name]) for name in names]
        for other in series:
            if len(other) != len(series[0]):
                raise InputError(
                    f"The columns differ in length: {series[0].name!r} has {len(series[0]):,} "
                    f"rows and {other.name!r} has {len(other):,}."
                )
        return Rows(pl.LazyFrame(series), seekable=True)

    return Table(origin=_origin(kind), names=[name for name, _ in columns], read=read)


def _series(name: str, values: Any) -> pl.Series:
    if hasattr(values, "toarray"):
        raise InputError(f"Column {name!r} is a sparse matrix. Pass its .toarray().")
    if isinstance(values, str | bytes | set | Mapping) or not hasattr(values, "__len__"):
        raise InputError(f"Column {name!r} must be an array or a list, with a value for each row.")
    with reading_from(f"column {name!r}", TypeError, ValueError, OverflowError):
        return _converted(values).alias(name)


def _converted(values: Any) -> pl.Series:
    if isinstance(values, np.ma.MaskedArray) and values.ndim == 1:
        return _converted(values.data).scatter(np.flatnonzero(np.ma.getmaskarray(values)), None)
    if len(getattr(values, "shape", ())) > 1:
        matrix = np.asarray(values)
        return pl.Series(matrix.astype(float) if matrix.dtype == object else matrix)
    if isinstance(values, list | tuple) or str(getattr(values, "dtype", "")) == "object":
        return _from_objects(list(values))
    return pl.Series(values)


def _from_objects(values: list[Any]) -> pl.Series:
    """Return a series of objects, which may mix types. None, NaN and pandas' NA are null."""
    values = [None if _is_missing(value) else value for value in values]
    kinds = {type(value) for value in values} - {type(None)}
    if kinds and all(issubclass(kind, list | tuple | np.ndarray) for kind in kinds):
        rows = [None if row is None else np.asarray(row, dtype=float) for row in values]
        return pl.Series([None if row is None else pl.Series(row) for row in rows])
    if len(kinds) <= 1:
        series = pl.Series(values)
        if series.dtype != pl.Object:
            return series
    elif all(issubclass(kind, int | float | np.number) for kind in kinds - {bool}) and all(
        value is None or (float(value) == value and not isinstance(value, bool)) for value in values
    ):
        return pl.Series([None if value is None else float(value) for value in values])
    # Left to itself, Polars rounds large integers beside a float, and nulls what it can't cast.
    text = pl.Series([None] * len(values), dtype=pl.String)
    for kind in kinds:
        indices = [index for index, value in enumerate(values) if type(value) is kind]
        text.scatter(indices, _as_text([values[index] for index in indices]))
    return text


def _as_text(values: list[Any]) -> pl.Series:
    series = pl.Series(values)
    if series.dtype == pl.Object or series.dtype.is_nested():
        return pl.Series([str(value) for value in values])
    return label_text(series)


def _is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return type(value).__name__ in ("NAType", "NaTType")
