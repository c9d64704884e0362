"""Tables that stay in DuckDB, Spark or a database, which answer the engine's requests there.

This module imports none of those, nor Narwhals: local data must not wait for them.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from clusterreport.errors import InputError
from clusterreport.sources.table import missing_extra

_SCHEMES = (
    "duckdb|postgres|postgresql|bigquery|snowflake|trino"
    "|athena|clickhouse|databricks|mssql|mysql|oracle|sqlite"
)
_URL = re.compile(rf"(?:{_SCHEMES})(?:\+\w+)?://", re.IGNORECASE)
_LIBRARIES = {"duckdb": "duckdb", "_duckdb": "duckdb", "ibis": "ibis", "pyspark": "spark"}


def is_database_url(data: object) -> bool:
    return isinstance(data, str) and _URL.match(data) is not None


def library_of(data: object) -> str | None:
    """The extra that reads `data`: `duckdb`, `ibis` or `spark`; None for local data."""
    if isinstance(data, str) and is_database_url(data):
        return "duckdb" if data.lower().startswith("duckdb") else "ibis"
    return _LIBRARIES.get(type(data).__module__.partition(".")[0])


def is_remote(data: object) -> bool:
    return library_of(data) is not None


@contextmanager
def needing_extra(extra: str, more: str = "") -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise InputError(f"{missing_extra(extra, 'this source')}{more}") from None
