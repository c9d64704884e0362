"""The few things that Narwhals leaves to each library: connecting, filtering and uploading.

No name from a user is ever put into SQL text here. Only `where` is SQL, and it is theirs.
"""

from collections.abc import Iterable
from itertools import islice
from typing import Any, Protocol
from urllib.parse import unquote
from uuid import uuid4

import polars as pl

from clusterreport.errors import InputError, did_you_mean
from clusterreport.sources.sql import library_of
from clusterreport.sources.table import needing_extra


class Library(Protocol):
    name: str

    def pick(self, table: Any, indices: list[int]) -> Any:
        """Return these columns, renamed c0, c1, ... so that no odd name reaches a query."""

    def filter(self, table: Any, where: str) -> Any: ...

    def upload(self, table: Any, frame: pl.DataFrame) -> Any:
        """Return a small frame as a table that can be joined with `table`."""

    def can_join(self, table: Any, other: Any) -> bool: ...

    def hashed(self, table: Any) -> Any:
        """Return `table` with its string column `key` replaced by an integer hash of it."""

    def batches(self, table: Any, size: int) -> Iterable[Any]:
        """Return the rows as Arrow record batches, which are fetched as they are needed."""


def open_url(url: str, table: str) -> Any:
    return (_open_duckdb if library_of(url) == "duckdb" else _open_ibis)(url, table)


def _locate(table: str, known: list[str]) -> tuple[list[str], str]:
    """Return the qualifiers and the name. Dots part them, unless `table` is a known name."""
    if table in known:
        return [], table
    if "." not in table:
        alike = [name for name in known if name.casefold() == table.casefold()]
        if len(alike) != 1:
            raise InputError(f"The database has no table {table!r}.{did_you_mean(table, known)}")
        return [], alike[0]
    *qualifiers, name = table.split(".")
    return qualifiers, name


def _open_duckdb(url: str, table: str) -> Any:
    with needing_extra("duckdb"):
        import duckdb

    connection = duckdb.connect(unquote(url.partition("://")[2]), read_only=True)
    qualifiers, name = _locate(table, [row[0] for row in connection.sql("show tables").fetchall()])
    # A column expression is the one thing that DuckDB offers to quote a dotted name with.
    return connection.table(str(duckdb.ColumnExpression(*qualifiers or ["main"], name)))


def _open_ibis(url: str, table: str) -> Any:
    scheme, _, rest = url.partition("://")
    backend = scheme.lower().partition("+")[0].replace("postgresql", "postgres")
    driver = "" if backend == "postgres" else f" 'ibis-framework[{backend}]'"
    with needing_extra("ibis" if driver else "postgres", more=driver):
        import ibis

        connection = ibis.connect(f"{backend}://{rest}")
    qualifiers, name = _locate(table, connection.list_tables())
    database = tuple(qualifiers) if len(qualifiers) > 1 else next(iter(qualifiers), None)
    return connection.table(name, database=database)


class DuckDb:
    name = "DuckDB"

    def pick(self, table: Any, indices: list[int]) -> Any:
        return table.project(", ".join(f"#{index + 1} as c{i}" for i, index in enumerate(indices)))

    def filter(self, table: Any, where: str) -> Any:
        return table.filter(where)

    def upload(self, table: Any, frame: pl.DataFrame) -> Any:
        # A relation doesn't expose its connection, but runs queries on it, and those can read
        # an Arrow table by the name of a local variable.
        clusterreport_upload = frame.to_arrow()  # noqa: F841
        return table.query("clusterreport_source", "from clusterreport_upload")

    def can_join(self, table: Any, other: Any) -> bool:
        import duckdb

        try:
            table.set_alias("first").cross(other.set_alias("second"))
        except duckdb.Error:
            return False
        return True

    def hashed(self, table: Any) -> Any:
        return table.project("* replace ((hash(key) >> 1)::bigint as key)")

    def batches(self, table: Any, size: int) -> Iterable[Any]:
        import pyarrow as pa

        reader: Iterable[Any] = pa.RecordBatchReader.from_stream(table)
        return reader


class Ibis:
    name = "Ibis"

    def pick(self, table: Any, indices: list[int]) -> Any:
        return table.select(**{f"c{i}": table[table.columns[j]] for i, j in enumerate(indices)})

    def filter(self, table: Any, where: str) -> Any:
        from ibis.expr.operations import SQLStringView

        # `Table.sql` would create a view in the database, to learn a schema that we know.
        alias = f"clusterreport_{uuid4().hex}"
        query = f"select * from {alias} where {where}"
        return SQLStringView(table.alias(alias).op(), query, table.schema()).to_expr()

    def upload(self, table: Any, frame: pl.DataFrame) -> Any:
        import ibis

        return ibis.memtable(frame.to_arrow(compat_level=pl.CompatLevel.oldest()))

    def can_join(self, table: Any, other: Any) -> bool:
        return table.get_backend() is other.get_backend()

    def hashed(self, table: Any) -> Any:
        return table.mutate(key=table["key"].hash())

    def batches(self, table: Any, size: int) -> Iterable[Any]:
        reader: Iterable[Any] = table.to_pyarrow_batches(chunk_size=size)
        return reader


class Spark:
    name = "Spark"

    def pick(self, table: Any, indices: list[int]) -> Any:
        numbered = table.toDF(*(f"n{index}" for index in range(len(table.columns))))
        return numbered.select([numbered[f"n{j}"].alias(f"c{i}") for i, j in enumerate(indices)])

    def filter(self, table: Any, where: str) -> Any:
        return table.filter(where)

    def upload(self, table: Any, frame: pl.DataFrame) -> Any:
        arrow = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
        return table.sparkSession.createDataFrame(arrow).hint("broadcast")

    def can_join(self, table: Any, other: Any) -> bool:
        return table.sparkSession is other.sparkSession

    def hashed(self, table: Any) -> Any:
        from pyspark.sql.functions import xxhash64

        return table.withColumn("key", xxhash64("key"))

    def batches(self, table: Any, size: int) -> Iterable[Any]:
        import pyarrow as pa
        from pyspark.sql.pandas.types import to_arrow_schema

        rows, schema = table.toLocalIterator(), to_arrow_schema(table.schema)
        while part := [row.asDict() for row in islice(rows, size)]:
            yield pa.RecordBatch.from_pylist(part, schema)


LIBRARIES: dict[str, Library] = {"duckdb": DuckDb(), "ibis": Ibis(), "spark": Spark()}
