"""The few things that Narwhals leaves to each library: connecting, filtering and uploading.

Of users' text only `where` is SQL here. A table's name is quoted. Ibis has its own module, since it
must be imported only if it is installed.
"""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any, Protocol
from urllib.parse import unquote

import narwhals as nw
import polars as pl

from clusterreport.errors import InputError, did_you_mean
from clusterreport.sources.source import LIST_SEPARATOR
from clusterreport.sources.sql import library_of
from clusterreport.sources.table import needing_extra


class Library(Protocol):
    dialect: str
    """The name of the engine's SQL, as `dialects.DIALECTS` has it."""
    can_hash: bool

    def pick(self, table: Any, indices: list[int]) -> Any:
        """Return these columns, renamed c0, c1, ... so that no odd name reaches a query.

        Text is made plain: unpadded, and equal only where its characters are, in any collation.
        """

    def filter(self, table: Any, where: str) -> Any: ...

    def joined(self, table: Any, name: str) -> Any:
        """Return `table` with the items of its list column `name` joined by `LIST_SEPARATOR`.

        Null items are left out, and an empty list gives an empty string.
        """

    def upload(self, table: Any, frame: pl.DataFrame) -> Any:
        """Return a small frame as a table that can be joined with `table`."""

    def can_join(self, table: Any, other: Any) -> bool: ...

    def hashed(self, table: Any) -> Any:
        """Return `table` with its string column `key` replaced by an integer hash of it."""

    def collect(self, table: Any) -> Any:
        """Return the rows as an Arrow table."""

    def batches(self, table: Any, size: int) -> Iterable[Any]:
        """Return the rows as Arrow record batches, which are fetched as they are needed."""


def open_url(url: str, table: str) -> tuple[Any, Any]:
    """Return the connection and the table. Before 1.5.1, a DuckDB table doesn't keep it open."""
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


def _open_duckdb(url: str, table: str) -> tuple[Any, Any]:
    with needing_extra("duckdb"):
        import duckdb

    connection = duckdb.connect(unquote(url.partition("://")[2]), read_only=True)
    qualifiers, name = _locate(table, [row[0] for row in connection.sql("show tables").fetchall()])
    parts = (part.replace('"', '""') for part in (*qualifiers, name))
    return connection, connection.sql('from "{}"'.format('"."'.join(parts)))


def _open_ibis(url: str, table: str) -> tuple[Any, Any]:
    scheme, _, rest = url.partition("://")
    backend = scheme.lower().partition("+")[0].replace("postgresql", "postgres")
    driver = "" if backend in ("mysql", "postgres") else f" 'ibis-framework[{backend}]'"
    with needing_extra("ibis" if driver else backend, more=driver):
        from ibis.common.exceptions import TableNotFound

        from clusterreport.sources.sql.ibis_connections import connect

        connection = connect(f"{backend}://{rest}")
    known = connection.list_tables()
    if backend == "postgres" and "." not in table and table not in known:
        # A materialized view is in no list of tables.
        for name in (table, table.lower()):
            with suppress(TableNotFound):
                return connection, connection.table(name)
    qualifiers, name = _locate(table, known)
    database = tuple(qualifiers) if len(qualifiers) > 1 else next(iter(qualifiers), None)
    return connection, connection.table(name, database=database)


class DuckDb:
    dialect = "duckdb"
    can_hash = True

    def pick(self, table: Any, indices: list[int]) -> Any:
        texts = [' collate "binary"' * (str(dtype) == "VARCHAR") for dtype in table.types]
        return table.project(
            ", ".join(f"#{j + 1}{texts[j]} as c{i}" for i, j in enumerate(indices))
        )

    def filter(self, table: Any, where: str) -> Any:
        return table.filter(where)

    def joined(self, table: Any, name: str) -> Any:
        text = f"coalesce(list_aggregate({name}::text[], 'string_agg', '{LIST_SEPARATOR}'), '')"
        return table.project(f"* replace (case when {name} is not null then {text} end as {name})")

    def upload(self, table: Any, frame: pl.DataFrame) -> Any:
        import duckdb

        # A relation doesn't expose its connection, but runs queries on it, and those can read
        # an Arrow table by the name of a local variable.
        clusterreport_upload = frame.to_arrow()  # noqa: F841
        try:
            return table.query("clusterreport_source", "from clusterreport_upload")
        except duckdb.CatalogException:
            raise InputError(
                "This DuckDB connection doesn't accept tables from Python. clusterreport lends it "
                "a few small ones, which are not stored, for 'features', 'describe', 'coordinates' "
                "and 'truth_data', and to list the ids that moved. Run `SET "
                "python_enable_replacements = true` on the connection. If you opened it with Ibis, "
                "you can instead give the Ibis table as the data, which needs no such setting."
            ) from None

    def can_join(self, table: Any, other: Any) -> bool:
        import duckdb

        try:
            table.set_alias("first").cross(other.set_alias("second"))
        except duckdb.Error:
            return False
        return True

    def hashed(self, table: Any) -> Any:
        return table.project("* replace ((hash(key) >> 1)::bigint as key)")

    def collect(self, table: Any) -> Any:
        return nw.from_native(table).collect("pyarrow").to_native()

    def batches(self, table: Any, size: int) -> Iterable[Any]:
        import pyarrow as pa

        reader: Iterable[Any] = pa.RecordBatchReader.from_stream(table)
        return reader


class Spark:
    dialect = "pyspark"
    can_hash = True

    def pick(self, table: Any, indices: list[int]) -> Any:
        from pyspark.sql.functions import collate, rtrim

        numbered = table.toDF(*(f"n{index}" for index in range(len(table.columns))))

        def plain(index: int) -> Any:
            column, field = numbered[f"n{index}"], table.schema[index]
            if getattr(field.dataType, "collation", "UTF8_BINARY") != "UTF8_BINARY":
                column = collate(column, "UTF8_BINARY")
            is_padded = str(field.metadata.get("__CHAR_VARCHAR_TYPE_STRING")).startswith("char")
            return rtrim(column) if is_padded else column

        return numbered.select([plain(j).alias(f"c{i}") for i, j in enumerate(indices)])

    def filter(self, table: Any, where: str) -> Any:
        return table.filter(where)

    def joined(self, table: Any, name: str) -> Any:
        from pyspark.sql.functions import array_join

        return table.withColumn(name, array_join(table[name].cast("array<string>"), LIST_SEPARATOR))

    def upload(self, table: Any, frame: pl.DataFrame) -> Any:
        arrow = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
        return table.sparkSession.createDataFrame(arrow).hint("broadcast")

    def can_join(self, table: Any, other: Any) -> bool:
        return table.sparkSession is other.sparkSession

    def hashed(self, table: Any) -> Any:
        from pyspark.sql.functions import xxhash64

        return table.withColumn("key", xxhash64("key"))

    def collect(self, table: Any) -> Any:
        return nw.from_native(table).collect("pyarrow").to_native()

    def batches(self, table: Any, size: int) -> Iterable[Any]:
        import pyarrow as pa
        from pyspark.sql.pandas.types import to_arrow_schema

        rows, schema = table.toLocalIterator(), to_arrow_schema(table.schema)
        while part := [row.asDict() for row in islice(rows, size)]:
            yield pa.RecordBatch.from_pylist(part, schema)


def library_for(table: Any) -> Library:
    """Return the library that a table belongs to."""
    extra = library_of(table)
    if extra == "ibis":
        from clusterreport.sources.sql.ibis_library import Ibis

        return Ibis(table.get_backend())
    return DuckDb() if extra == "duckdb" else Spark()
