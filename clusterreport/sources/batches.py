"""Streams a query's rows, and never ends early in silence."""

from collections.abc import Iterator
from queue import Queue
from threading import Event, Thread

import polars as pl


def batches(
    query: pl.LazyFrame, *, chunk_size: int | None = None, maintain_order: bool = True
) -> Iterator[pl.DataFrame]:
    """Yield what `collect_batches` would, but raise a panic.

    Some corrupt Parquet files make Polars panic, which `collect_batches` takes for the end of the
    data. Part of an export would then be scored as the whole.
    """
    items: Queue[pl.DataFrame | BaseException | None] = Queue(maxsize=1)
    stop = Event()

    def hand_over(batch: pl.DataFrame) -> bool:
        items.put(batch)
        return stop.is_set()

    def run() -> None:
        try:
            query.sink_batches(hand_over, chunk_size=chunk_size, maintain_order=maintain_order)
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
