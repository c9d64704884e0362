"""Streams a query's rows, and never ends early in silence."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from queue import Queue
from threading import Event, Thread

import polars as pl

from clusterreport.sources.source import TEXT_TYPES, Origin, Source, source_changed

_FILLER = "\0filler"
_TEXT_BYTES = 2**24
_STREAMED_BYTES = 2**25
"""The most that a streamed part may take, apart from the characters of its text."""
_MOST_SLICED_TEXTS = 2**20
"""A slice is read before its text can be measured. This is one row group, as PyArrow writes it."""


def parts(source: Source, columns: Sequence[pl.Expr], size: int) -> Iterator[pl.LazyFrame]:
    """Yield at least one query. Each has at most `size` rows, and about 16 MB of text at most.

    Slices come first: in batches, Polars decodes ahead, by more the more threads it has.
    """
    query = source.frame.select(columns)
    if not source.slices:
        yield from streamed_parts(batches(query), query.collect_schema(), size)
        return
    if text := _text_columns(query.collect_schema()):
        size = min(size, _MOST_SLICED_TEXTS)
        read = (part.select(columns).collect() for part in source.slices(size))
        found = (part for rows in read for part in _regrouped([rows], size, text))
    else:
        found = (part.select(columns) for part in source.slices(size))
    yield next(found, query.clear())
    yield from found


def streamed_parts(
    frames: Iterable[pl.DataFrame], schema: pl.Schema, size: int
) -> Iterator[pl.LazyFrame]:
    """Gather `frames` into at least one query. Each is limited to `size` rows, and in bytes."""
    size = min(size, _STREAMED_BYTES // _row_bytes(schema) or 1)
    found = _regrouped(frames, size, _text_columns(schema))
    yield next(found, pl.LazyFrame(schema=schema))
    yield from found


def _text_columns(schema: pl.Schema) -> list[str]:
    return [name for name, dtype in schema.items() if dtype in TEXT_TYPES]


def _row_bytes(schema: pl.Schema) -> int:
    """Return the bytes that every row takes. Each text takes 16 besides its characters."""
    nulls = pl.DataFrame(schema=schema).clear(8)
    return max(int(nulls.estimated_size()) // 8 + 16 * len(_text_columns(schema)), 1)


def _regrouped(
    frames: Iterable[pl.DataFrame], size: int, text: Sequence[str]
) -> Iterator[pl.LazyFrame]:
    """Yield the rows in parts, each of which ends at `size` rows or once it is full of `text`.

    Where a part ends depends on the rows alone, and not on how they arrive. That keeps sums of
    floats the same from call to call.
    """
    held: list[pl.DataFrame] = []
    rows_left, bytes_left = size, _TEXT_BYTES
    for frame in frames:
        lengths = _text_bytes(frame, text)
        while frame.height:
            rows = min(rows_left, frame.height)
            taken = int(lengths[:rows].sum())
            if taken >= bytes_left:
                rows = lengths[:rows].cum_sum().search_sorted(bytes_left) + 1
            held.append(frame[:rows])
            frame, lengths = frame[rows:], lengths[rows:]
            rows_left, bytes_left = rows_left - rows, bytes_left - taken
            if not rows_left or bytes_left <= 0:
                yield pl.concat(held).lazy()
                held, rows_left, bytes_left = [], size, _TEXT_BYTES
    if held:
        yield pl.concat(held).lazy()


def _text_bytes(frame: pl.DataFrame, text: Sequence[str]) -> pl.Series:
    """Return the bytes that each row has in the `text` columns. With none, the series is empty."""
    if not text:
        return pl.Series(dtype=pl.Int64)
    sizes = [frame[name].cast(pl.Binary).bin.size().cast(pl.Int64) for name in text]
    return pl.DataFrame(sizes).sum_horizontal().fill_null(0)


def slices(
    frame: pl.LazyFrame, size: int, files: Sequence[str], origin: Origin
) -> Iterator[pl.LazyFrame]:
    """Yield queries of `size` rows. Each opens the local `files` anew, so they must not change."""

    def stamps() -> list[tuple[int, int]]:
        return [(status.st_size, status.st_mtime_ns) for status in map(os.stat, files)]

    before = stamps()
    for start in range(0, frame.select(pl.len()).collect().item(), size):
        yield frame.slice(start, size)
    if stamps() != before:
        raise source_changed(origin)


def batches(query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """Yield what `collect_batches` would, but raise a panic.

    Some corrupt Parquet files make Polars panic, which `collect_batches` takes for the end of the
    data. Part of an export would then be scored as the whole.
    """
    items: Queue[pl.DataFrame | BaseException | None] = Queue(maxsize=1)
    stop = Event()

    def hand_over(batch: pl.DataFrame) -> bool:
        batch.drop_in_place(_FILLER)  # Unlike `drop`, this runs no query.
        items.put(batch)
        return stop.is_set()

    def run() -> None:
        try:
            # Polars queues a dozen or so batches between its steps. If a query computes no column,
            # each is a whole row group. With one to compute, they are a tenth of that size.
            query.with_columns(pl.lit(None).alias(_FILLER)).sink_batches(hand_over)
        except BaseException as error:
            items.put(error)
        else:
            items.put(None)

    worker = Thread(target=run, daemon=True)
    worker.start()
    try:
        while isinstance(item := items.get(), pl.DataFrame):
            yield item
    finally:
        stop.set()
        while worker.is_alive():
            if not items.empty():
                items.get()
            worker.join(0.001)
    if item is not None:
        raise item
    # PyArrow keeps the memory of the batches that it decoded, where nothing else can use it.
    if pyarrow := sys.modules.get("pyarrow"):
        pyarrow.default_memory_pool().release_unused()
