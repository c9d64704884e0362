"""Parquet files that PyArrow decodes, a few pages at a time.

That is for files that Polars can't open, and for vectors and long texts. Polars decodes a row
group whole, even for a slice, and a million rows often are one group.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from clusterreport.errors import InputError
from clusterreport.sources.cloud import is_url, open_object
from clusterreport.sources.source import TEXT_TYPES
from clusterreport.sources.table import column, openable, reading_from

_ROWS = 2**12
_BATCH_BYTES = 2**21
_BUFFER_BYTES = 2**18
_LONG_TEXT_BYTES = 128


@contextmanager
def open_parquet(file: str) -> Iterator[Any]:
    """Yield PyArrow's `ParquetFile`. A failed read in the block becomes an `InputError`."""
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    with reading_from(file, ArrowException):
        source = open_object(file) if is_url(file) else openable(file)
        with ParquetFile(source, buffer_size=_BUFFER_BYTES, pre_buffer=False) as opened:
            yield opened


def has_large_rows(file: str, schema: pl.Schema) -> bool:
    """Return whether these columns of a file hold vectors or long texts."""
    if any(isinstance(dtype, pl.List | pl.Array) for dtype in schema.dtypes()):
        return True
    text = [name for name, dtype in schema.items() if dtype in TEXT_TYPES]
    if text:
        # If PyArrow can't open the file, Polars reads it or says what is wrong.
        with suppress(InputError), open_parquet(file) as opened:
            return _row_bytes(opened, text) > _LONG_TEXT_BYTES
    return False


def _row_bytes(opened: Any, names: Sequence[str]) -> float:
    """Return the uncompressed bytes of a row of these columns, in the row group that has most."""
    wanted = set(names)
    leaves = [index for index, path in enumerate(opened.reader.column_paths) if path[0] in wanted]
    most = 0.0
    for group in map(opened.metadata.row_group, range(opened.num_row_groups)):
        size = sum(group.column(index).total_uncompressed_size for index in leaves)
        # In a tiny group, the pages' headers would pass for data.
        most = max(most, size / max(group.num_rows, 100))
    return most


def scan_by_pages(files: Sequence[str], schema: pl.Schema) -> pl.LazyFrame:
    """Return the columns of `schema`, which all of `files` have."""

    def decoded(names: list[str]) -> Iterator[pl.DataFrame]:
        typed = [column(name).cast(schema[name]) for name in names]
        for file in files:
            with open_parquet(file) as opened:
                rows = min(_ROWS, int(_BATCH_BYTES / (_row_bytes(opened, names) + 1)) + 1)
                # With threads, PyArrow keeps more memory after the batches are freed.
                for batch in opened.iter_batches(rows, columns=names, use_threads=False):
                    yield pl.DataFrame(batch).select(typed)

    def read(
        names: list[str] | None, keep: pl.Expr | None, most: int | None, _size: int | None
    ) -> Iterator[pl.DataFrame]:
        for batch in decoded(names or schema.names()):
            rows = batch[:most]
            yield rows if keep is None else rows.filter(keep)
            if most is not None and not (most := most - rows.height):
                return

    return register_io_source(read, schema=schema)
