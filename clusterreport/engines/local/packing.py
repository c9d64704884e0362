"""Shrinks a stream of integer labels before it is counted, by packing each row into one number.

Rows from a stream wait in memory until there are enough of them to count. Packed, four Int64 labels
take a quarter of the room, and Polars groups them about three times as fast. Polars has the same
trick of its own, but can only use it in a group-by that reads straight from a Parquet file.
Labels that are text have been turned into integer codes before they get here.
"""

from collections.abc import Callable, Iterator
from functools import reduce

import polars as pl

from clusterreport.engines.labels import WEIGHT, regroup
from clusterreport.sources.batches import batches, streamed_parts

_PACKED = "packed"
_FEWEST_HELD, _MOST_HELD = 2**18, 2**22
"""How many rows wait to be counted together. It starts low, so that too many labels show early."""
_MOST_CELLS = 2**19
"""The most combinations of labels that are worth counting here, and the most rows in a part."""
_MOST_COLUMNS = 10
"""This many columns have 6 bits each, which is room for 63 labels."""
_NULL = -2
"""Stands for a missing label. Labels from -1, which is the usual one for noise, are packed."""


def can_pack(query: pl.LazyFrame) -> bool:
    """Return whether there are several columns of labels, not too many, and all are integers."""
    types = _label_types(query).dtypes()
    return 2 <= len(types) <= _MOST_COLUMNS and all(dtype.is_integer() for dtype in types)


def partly_counted(query: pl.LazyFrame, advance: Callable[[int], None]) -> Iterator[pl.LazyFrame]:
    """Yield at least one part of labels and a `WEIGHT`. Together they hold the counts of `query`.

    `advance` is told the rows of `query` as they are read.
    """
    schema = pl.Schema([*_label_types(query).items(), (WEIGHT, pl.Float64())])
    return streamed_parts(_tables(query, advance), schema, _MOST_CELLS)


def _tables(query: pl.LazyFrame, advance: Callable[[int], None]) -> Iterator[pl.DataFrame]:
    """Yield the counts of the batches that can be packed, and the rows of the other batches.

    If there are too many different combinations of labels, a table of counts is hardly smaller
    than the rows. All further batches are then yielded as rows too, for the caller to count.
    """
    labels = _label_types(query)
    weight = [WEIGHT] if WEIGHT in query.collect_schema() else []
    # A row that was packed drops its labels. In Polars, an all-null column takes almost no memory.
    dropped = [pl.when(pl.col(_PACKED).is_null()).then(name).alias(name) for name in labels]
    restored = [pl.coalesce(name, label) for name, label in _unpacked(labels).items()]

    held: list[pl.DataFrame] = []
    enough = _FEWEST_HELD
    counts = pl.DataFrame(schema={_PACKED: pl.Int64, WEIGHT: pl.Float64})
    for batch in batches(query.with_columns(_packed(labels)).with_columns(dropped)):
        advance(batch.height)
        if batch[_PACKED].has_nulls() or counts.height > _MOST_CELLS:
            yield batch.select(*restored, WEIGHT if weight else pl.lit(1.0).alias(WEIGHT))
            continue
        held.append(pl.DataFrame([batch[name] for name in (_PACKED, *weight)]))
        if sum(map(len, held)) >= enough:
            counts, held = _added(counts, held), []
            enough = min(2 * enough, _MOST_HELD)
    yield _added(counts, held).select(*_unpacked(labels).values(), WEIGHT)


def _label_types(query: pl.LazyFrame) -> pl.Schema:
    return query.drop(WEIGHT, strict=False).collect_schema()


def _base(labels: pl.Schema) -> int:
    """Return how many values each column can have, if all are to fit in an Int64."""
    return 1 << (62 // len(labels))


def _packed(labels: pl.Schema) -> pl.Expr:
    """Return the number that has a row's labels as its digits, or null if one doesn't fit."""
    base = _base(labels)
    fits = (pl.col(name).is_between(_NULL + 1, _NULL + base - 1).fill_null(True) for name in labels)
    digits = (pl.col(name).cast(pl.Int64, strict=False).fill_null(_NULL) for name in labels)
    number = reduce(lambda higher, digit: higher * base + digit, digits)
    return pl.when(pl.all_horizontal(fits)).then(number).alias(_PACKED)


def _added(counts: pl.DataFrame, held: list[pl.DataFrame]) -> pl.DataFrame:
    """Return the `counts` of packed labels, with the rows that were `held` added to them."""
    if not held:
        return counts
    total = pl.col(WEIGHT).sum() if WEIGHT in held[0] else pl.len().cast(pl.Float64)
    more = pl.concat(held).lazy().group_by(_PACKED).agg(total.alias(WEIGHT)).collect()
    return regroup(pl.concat([counts, more]), [_PACKED])


def _unpacked(labels: pl.Schema) -> dict[str, pl.Expr]:
    """Return each column's label, from its digit of the packed number."""
    base, found = _base(labels), {}
    places = [base**power for power in reversed(range(len(labels)))]
    # After this, each digit starts at 0, and not at `_NULL`.
    number = pl.col(_PACKED) - _NULL * sum(places)
    for (name, dtype), place in zip(labels.items(), places, strict=True):
        label = ((number // place) & (base - 1)) + _NULL
        found[name] = pl.when(label != _NULL).then(label).cast(dtype).alias(name)
    return found
