"""Tables that stay in DuckDB, Spark or a database, which answer the engine's requests there.

This module imports none of those, nor Narwhals: local data must not wait for them.
"""

import re

_SCHEMES = (
    "duckdb|postgres|postgresql|bigquery|snowflake|trino"
    "|athena|clickhouse|databricks|mssql|mysql|oracle|sqlite"
)
_URL = re.compile(rf"(?:{_SCHEMES})(?:\+\w+)?://", re.IGNORECASE)
_LIBRARIES = {"duckdb": "duckdb", "_duckdb": "duckdb", "ibis": "ibis", "pyspark": "spark"}


def library_of(data: object) -> str | None:
    """Return the extra that reads `data`: `duckdb`, `ibis`, `spark` or, if local, None."""
    if isinstance(data, str) and _URL.match(data):
        return "duckdb" if data.lower().startswith("duckdb") else "ibis"
    return _LIBRARIES.get(type(data).__module__.partition(".")[0])


def is_remote(data: object) -> bool:
    return library_of(data) is not None
