"""A remote table with its columns resolved and typed, under the names that a `Source` has."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal
from urllib.parse import unquote

import narwhals as nw
import polars as pl

from clusterreport.errors import ClusterReportError, InputError
from clusterreport.options import Reading
from clusterreport.sources.described import null_numbers
from clusterreport.sources.names import resolve
from clusterreport.sources.secrets import redact
from clusterreport.sources.source import (
    COUNT,
    OUTCOME,
    VALUE,
    Columns,
    Origin,
    Source,
    feature_columns,
    not_an_outcome,
)
from clusterreport.sources.sql import library_of
from clusterreport.sources.sql.dialects import dialect_named
from clusterreport.sources.sql.libraries import Library, library_for, open_url
from clusterreport.sources.table import cause, refuse_options, unreadable

MAX_FEATURES = 512
"""A query returns three columns a feature, and PostgreSQL allows 1,664."""

Frame = nw.LazyFrame[Any]

_FORMATS = {"duckdb": "DuckDB", "ibis": "Ibis", "spark": "Spark"}
_TEXT = (nw.String, nw.Enum, nw.Categorical, nw.Unknown)


@dataclass(frozen=True)
class RemoteTable:
    """`frame` has an embedding's dimensions as plain feature columns."""

    frame: Frame
    library: Library
    native: Any
    """The table as it was opened, before any filter."""
    origin: Origin
    columns: Columns
    embedding_width: int | None = None
    password: str | None = None
    connection: Any = None

    @property
    def features(self) -> list[str]:
        return feature_columns(self.embedding_width or len(self.columns.features))

    def fetch(self, query: Frame) -> pl.DataFrame:
        """Run `query` in the engine. Only this and `stream` bring anything back."""
        with _engine_errors(self.origin.location, self.password):
            return pl.DataFrame(self.library.collect(query.to_native()))

    def stream(self, query: Frame, size: int) -> Iterator[pl.DataFrame]:
        """Yield the rows of `query`, about `size` at a time."""
        with _engine_errors(self.origin.location, self.password):
            yield from map(pl.DataFrame, self.library.batches(query.to_native(), size))

    def hashed(self, query: Frame) -> Frame:
        """Return `query` with its string column `key` replaced by an integer hash of it."""
        return _wrap(self.library.hashed(query.to_native()))

    def join(
        self, left: Frame, right: Frame, keys: list[str], how: Literal["inner", "left", "semi"]
    ) -> Frame:
        """Join two large tables by their ids."""
        if not dialect_named(self.origin.dialect).needs_indexes:
            return left.join(right, on=keys, how=how)
        # MariaDB stores and indexes a subquery that has a limit. It can't index a long text, so
        # the rows are looked up by a hash, and then compared in full.
        schema, hashes = left.collect_schema(), []
        for key in keys:
            if schema[key] in (nw.String, nw.Binary):
                hashes.append(f"hash_{key}")
                left, right = (
                    self.hashed(side.with_columns(key=nw.col(key))).rename({"key": hashes[-1]})
                    for side in (left, right)
                )
        return left.join(right.head(2**63 - 1), on=[*keys, *hashes], how=how).drop(hashes)

    def upload(self, frame: pl.DataFrame) -> Frame:
        with _engine_errors(self.origin.location, self.password):
            return _wrap(self.library.upload(self.native, frame))

    def can_join(self, other: "RemoteTable") -> bool:
        is_alike = self.origin.format == other.origin.format
        return is_alike and self.library.can_join(self.native, other.native)

    def as_source(self, query: Frame | None = None) -> Source:
        """Fetch the rows, for a join that no one engine can make."""
        return Source(
            frame=self.fetch(self.frame if query is None else query).lazy(),
            origin=self.origin,
            columns=self.columns,
            diagnose=partial(unreadable, self.origin.location),
        )


def open_table(data: Any, columns: Columns, reading: Reading) -> RemoteTable:
    table, picked = _open(data, reading, lambda names, location: resolve(columns, names, location))
    _refuse_what_needs_a_sample(table)
    with _engine_errors(table.origin.location, table.password):
        return _typed(_with_lists_joined(table, picked), picked, reading.null_values)


def _refuse_what_needs_a_sample(table: RemoteTable) -> None:
    """A sample is drawn by a hash of each row, so an engine with no hash function has none."""
    for option in ("describe", "coordinates", "features"):
        if getattr(table.columns, option) and not table.library.can_hash:
            raise InputError(
                f"{option!r} can't be used with {table.origin.location}: it needs a sample of the "
                f"rows, and Ibis has no hash function for {table.origin.dialect} to draw one. "
                "Export the columns to Parquet, or fetch them with the Ibis table's `to_polars()`, "
                "and evaluate that."
            )


def first_rows(data: Any, reading: Reading, count: int) -> pl.DataFrame:
    """Return the first rows of every column, under its own name."""
    table, picked = _open(data, reading, lambda names, _: Columns(pred=tuple(names)))
    return table.fetch(table.frame.head(count)).rename({v: k for k, v in picked.items()})


def _open(
    data: Any, reading: Reading, choose: Callable[[list[str], str], Columns]
) -> tuple[RemoteTable, dict[str, str]]:
    """Return the chosen columns as they are, and the plain name that each now has."""
    kind = _FORMATS[library_of(data) or ""]
    by_url = isinstance(data, str)
    location = redact(data) if by_url else f"the {kind} table"
    name = reading.table if by_url and reading.table else f"{kind} table"
    origin = Origin(name=name, location=location, format=kind)
    refuse_options(reading, origin, ["table"] if by_url else [])
    if by_url and not reading.table:
        raise InputError(f"Name the table to read in {location} with 'table'.")
    if not isinstance(reading.where, str | None):
        raise InputError(f"For {location}, 'where' must be SQL: it can't run a Polars expression.")
    password = _password(data) if by_url else None
    with _engine_errors(location, password):
        connection, native = open_url(data, name) if by_url else (None, data)
        library = library_for(native)
        origin = replace(origin, dialect=library.dialect)
        rows = native if reading.where is None else library.filter(native, reading.where)
        available = list(rows.columns)
        columns = choose(available, location)
        names = columns.names
        frame = _wrap(library.pick(rows, [available.index(name) for name in names]))
        stored = dict(zip(names, frame.collect_schema().dtypes(), strict=True))
        enums = [name for name in columns.describe if stored[name] in (nw.Enum, nw.Categorical)]
        columns = replace(columns, categories=(*columns.categories, *enums))
        if reading.null_values:
            texts = [nw.col(c) for c, dtype in frame.collect_schema().items() if dtype in _TEXT]
            plain = (text.cast(nw.String) for text in texts)
            frame = frame.with_columns(
                nw.when(~t.is_in(reading.null_values)).then(t) for t in plain
            )
        table = RemoteTable(
            frame, library, native, origin, columns, password=password, connection=connection
        )
        return table, {name: f"c{index}" for index, name in enumerate(names)}


def _with_lists_joined(table: RemoteTable, picked: dict[str, str]) -> RemoteTable:
    """Return the table with each described list of strings or of codes as one string."""
    schema, native = table.frame.collect_schema(), table.frame.to_native()
    in_other_roles = replace(table.columns, describe=()).names
    lists = []
    for name in table.columns.describe:
        dtype = schema[picked[name]]
        if name in in_other_roles or not isinstance(dtype, nw.List | nw.Array):
            continue
        if dtype.inner in _TEXT or (dtype == nw.List and dtype.inner.is_integer()):
            native = table.library.joined(native, picked[name])
            lists.append(name)
    return replace(table, frame=_wrap(native), columns=replace(table.columns, lists=tuple(lists)))


def _typed(
    table: RemoteTable, picked: dict[str, str], null_values: Sequence[str] | None
) -> RemoteTable:
    columns, schema = table.columns, table.frame.collect_schema()
    location = table.origin.location

    def label(name: str) -> nw.Expr:
        column, dtype = nw.col(picked[name]), schema[picked[name]]
        if dtype.is_nested():
            raise InputError(f"Column {name!r} of {location} holds {dtype}, not labels or ids.")
        if dtype.is_float():
            return nw.when(~column.is_nan()).then(column)
        return column.cast(nw.String) if dtype in (nw.Enum, nw.Categorical, nw.Unknown) else column

    def number(name: str) -> nw.Expr:
        column, dtype = nw.col(picked[name]), schema[picked[name]]
        if not dtype.is_numeric() and dtype != nw.Boolean:
            raise InputError(
                f"Column {name!r} of {location} must be numeric, but holds {dtype}. Leave it out, "
                "or convert it first. If it is an embedding, it must be an array and the only "
                "feature."
            )
        return column.cast(nw.Int32) if dtype == nw.Boolean else column

    def flat(name: str) -> nw.Expr:
        column, dtype = nw.col(picked[name]), schema[picked[name]]
        if dtype.is_numeric() or dtype in (nw.Boolean, nw.Date, nw.Datetime):
            return column
        return column.cast(nw.String) if dtype in _TEXT else nw.lit(None, nw.String)

    def described(name: str) -> nw.Expr:
        values, dtype = flat(name), schema[picked[name]]
        if dtype.is_numeric() and (nulls := null_numbers(null_values, dtype == nw.Float32)):
            return nw.when(~values.cast(nw.Float64).is_in(nulls)).then(values)
        return values

    def outcome(name: str) -> nw.Expr:
        dtype = schema[picked[name]]
        if dtype.is_temporal() or dtype.is_nested():
            raise not_an_outcome(name, location, dtype)
        return flat(name).cast(nw.Float64) if dtype.is_numeric() else flat(name)

    typed = {fixed: label(name) for fixed, name in (columns.labels | columns.keys).items()}
    typed |= {} if columns.count is None else {COUNT: number(columns.count)}
    typed |= {} if columns.value is None else {VALUE: number(columns.value).cast(nw.Float64)}
    typed |= {fixed: described(name) for fixed, name in columns.described.items()}
    typed |= {axis: number(name).cast(nw.Float64) for axis, name in columns.axes.items()}
    typed |= {} if columns.outcome is None else {OUTCOME: outcome(columns.outcome)}
    width = None
    if len(columns.features) == 1 and schema[picked[columns.features[0]]] in (nw.List, nw.Array):
        vector = nw.col(picked[columns.features[0]])
        width = _width(table, vector)
        features = [vector.list.get(index) for index in range(min(width, MAX_FEATURES + 1))]
    else:
        features = [number(name) for name in columns.features]
    if len(features) > MAX_FEATURES:
        raise InputError(
            f"Scoring in a database or in Spark is limited to {MAX_FEATURES} features, and "
            f"{location} has {width or len(features):,}. Export the data to Parquet instead."
        )
    floats = [value.cast(nw.Float64) for value in features]
    typed |= dict(zip(feature_columns(len(floats)), floats, strict=True))
    flags = tuple(name for name in columns.features if schema[picked[name]] == nw.Boolean)
    frame, columns = table.frame.select(**typed), replace(columns, flags=flags)
    return replace(table, frame=frame, columns=columns, embedding_width=width)


def _width(table: RemoteTable, vector: nw.Expr) -> int:
    lengths = table.frame.filter(~vector.is_null()).select(length=vector.list.len())
    lengths = lengths.group_by("length").agg(nw.len())
    found = sorted(table.fetch(lengths.head(5))["length"])
    if len(found) != 1 or not found[0]:
        raise InputError(
            f"The embedding {table.columns.features[0]!r} of {table.origin.location} must have the "
            f"same length in every row, but has {', '.join(map(str, found)) or 'no values'}."
        )
    return int(found[0])


def _wrap(native: Any) -> Frame:
    frame: Frame = nw.from_native(native)
    return frame


def _password(url: str) -> str | None:
    credentials = url.partition("://")[2].rpartition("@")[0]
    return credentials.partition(":")[2] or None


@contextmanager
def _engine_errors(location: str, password: str | None) -> Iterator[None]:
    """Raise any error as an `InputError`: drivers share no base, and some quote the password."""
    try:
        yield
    except ClusterReportError:
        raise
    except RecursionError:
        raise InputError(
            f"The query for {location} is nested too deeply to be turned into SQL. With 'features' "
            "or 'describe', that happens from about 30 clusterings on. Evaluate fewer at a time, "
            "or export the columns to Parquet and evaluate that."
        ) from None
    except Exception as error:
        message = cause(error) or type(error).__name__
        for secret in (password, unquote(password)) if password else ():
            message = message.replace(secret, "***")
        raise InputError(f"Can't read {location}: {message}.") from None
