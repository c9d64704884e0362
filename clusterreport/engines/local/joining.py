"""Two sources joined on their ids, a slice of the ids at a time so that memory stays bounded."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from clusterreport.engines.protocol import SIDES
from clusterreport.engines.refusals import duplicate_ids, null_ids
from clusterreport.parallel import in_order
from clusterreport.progress import stage
from clusterreport.sources.source import ONLY_CLUSTERING, Source

_ROWS_AT_ONCE = 13_000_000


def joined_parts(before: Source, after: Source, rows: int) -> Iterator[pl.LazyFrame]:
    """Yield the ids that both sources have, with the labels `BEFORE` and `AFTER`, and any value.

    `rows` is the larger side's. A null or repeated id on either side is an error.
    """
    keys = list(before.columns.keys)
    # Text ids, composite ids and a value each take about twice the memory.
    schema = before.frame.collect_schema()
    compact = len(schema) == 2 and schema[keys[0]].is_numeric()
    parts = -(-rows * (1 if compact else 2) // _ROWS_AT_ONCE) or 1
    with stage("Joining on id", parts) as advance:
        for part in range(parts):
            sides = zip(SIDES, (before, after), strict=True)
            first, second = in_order(partial(_part, keys, part, parts), sides)
            yield first.lazy().join(second.lazy(), on=keys, build_side="force_left")
            del first, second
            advance(1)


def _part(keys: list[str], part: int, parts: int, side: tuple[str, Source]) -> pl.DataFrame:
    name, source = side
    hashed = (pl.struct(keys) if len(keys) > 1 else pl.col(keys[0])).hash(seed=1)
    low, high = (
        pl.lit(end, pl.UInt64) for end in (2**64 * part // parts, 2**64 * (part + 1) // parts - 1)
    )
    rows = source.frame.rename({ONLY_CLUSTERING: name})
    with source.scanning():
        frame = rows.filter(hashed.is_between(low, high)).collect()
        if any(frame[key].has_nulls() for key in keys):
            lacking = rows.select(pl.any_horizontal(pl.col(keys).is_null()).sum()).collect().item()
            raise null_ids(source.origin, source.columns.id, lacking)
    # Sorting hashes is several times cheaper than counting distinct ids, and misses no repeat.
    hashes = np.sort(frame.select(hashed).to_series().to_numpy())
    if np.any(hashes[1:] == hashes[:-1]):
        repeats = frame.group_by(keys).len().filter(pl.col("len") > 1).sort(keys)
        if repeats.height:
            examples = repeats.select(keys).head(3)
            raise duplicate_ids(
                source.origin, source.columns.id, examples, repeats.height, parts == 1
            )
    return frame
