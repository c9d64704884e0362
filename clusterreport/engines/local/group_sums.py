"""Sums of floats by group, which are the same to the last bit in every call.

A Polars group-by deals its rows out to whichever thread is free, so the last digit of its float
sums varies. `group_sums` adds many columns in a fixed order instead. `order_free_sum` adds one
column as whole numbers, for rows that come in no fixed order.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import cast

import numpy as np
import polars as pl

from clusterreport.engines.arrays import Floats, Ints
from clusterreport.engines.labels import WEIGHT

Addend = Callable[[pl.DataFrame], Floats | None]
"""Gives the number that each row of a block adds to a sum, or None if every row adds 1."""

_BLOCK_ROWS = 2**20
_SHORTEST_RUN = 2**10


def group_sums(
    rows: pl.DataFrame, keys: Sequence[str], addends: Mapping[str, Addend]
) -> pl.DataFrame:
    """Return each distinct combination of `keys`, in any order, with the sum of each addend."""
    blocks = list(rows.iter_slices(_BLOCK_ROWS)) or [rows]
    return merged((_block_sums(block, keys, addends) for block in blocks), keys)


def merged(tables: Iterable[pl.DataFrame], keys: Sequence[str]) -> pl.DataFrame:
    """Add up one or more tables of sums, in the order given."""
    first, *others = tables
    return _added_up(pl.concat([first, *others]), keys) if others else first


def order_free_sum(rows: pl.LazyFrame, keys: Sequence[str], column: str) -> pl.DataFrame:
    """Return each combination of `keys`, with its rows as `WEIGHT` and the sum of `column`.

    The column is Float64, with no null or NaN. Floats of one sign and exponent are whole multiples
    of one power of two, so Polars can add them without any rounding.
    """
    bits = pl.col(column).reinterpret(dtype=pl.UInt64)
    parts = rows.group_by(*keys, top_bits=bits // 2**52).agg(
        pl.len().alias(WEIGHT), fraction=(bits % 2**52).cast(pl.Int128).sum()
    )
    exponent = pl.col("top_bits").cast(pl.Int32) % 2**11
    # A float's leading 1 is not stored. Only the tiniest, with the exponent 0, have none.
    leading_ones = pl.col(WEIGHT).cast(pl.Int128) * exponent.sign() * 2**52
    sign = 1 - 2 * (pl.col("top_bits") // 2**11).cast(pl.Int32)
    unit = sign * pl.lit(2.0).pow(exponent.clip(1) - 1075)
    total = (pl.col("fraction") + leading_ones).cast(pl.Float64) * unit
    table = parts.sort(*keys, "top_bits").select(*keys, WEIGHT, total.alias(column)).collect()
    return _added_up(table, keys).cast({WEIGHT: pl.Int64})


def _added_up(table: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """Return the sums of all columns but the `keys`."""

    def values_of(name: str) -> Addend:
        return lambda block: block[name].cast(pl.Float64).to_numpy()

    return _block_sums(table, keys, {name: values_of(name) for name in table.drop(keys).columns})


def _block_sums(
    block: pl.DataFrame, keys: Sequence[str], addends: Mapping[str, Addend]
) -> pl.DataFrame:
    block = block.rechunk()
    codes = _codes(block[keys[0]])
    for key in keys[1:]:
        more = _codes(block[key])
        codes = _codes(pl.Series(codes * (more.max(initial=0) + 1) + more))
    sizes = np.bincount(codes)
    present = np.flatnonzero(sizes)
    a_row_of = np.empty(len(sizes), np.int64)
    a_row_of[codes] = np.arange(len(codes))
    # Rounding errors build up along a running total. So the rows are cut into runs, and each group
    # has a total of its own in each run.
    run_length = max(_SHORTEST_RUN, 16 * len(sizes))
    runs = len(codes) // run_length + 1
    slots = np.repeat(np.arange(runs) * len(sizes), min(run_length, len(codes)))[: len(codes)]
    slots += codes

    def sum_of(addend: Addend) -> Floats:
        if (values := addend(block)) is None:
            return sizes[present].astype(np.float64)
        by_run = np.zeros((runs, len(sizes)))
        np.add.at(by_run.ravel(), slots, values)
        totals: Floats = by_run.sum(axis=0)[present]
        return totals

    with np.errstate(over="ignore", invalid="ignore"):
        sums = {name: sum_of(addend) for name, addend in addends.items()}
    return pl.DataFrame({key: block[key].gather(a_row_of[present]) for key in keys} | sums)


def _codes(labels: pl.Series) -> Ints:
    """Return a code for each label, from 0 up to at most the number of rows. Null has one too."""
    if labels.dtype == pl.String:
        labels = labels.cast(pl.Categorical(pl.Categories.random()))
    labels = labels.to_physical()
    if labels.dtype.is_integer() and labels.count():
        low, high = cast(int, labels.min()), cast(int, labels.max())
        # Integers that lie close together need no hash table, if they fit in 64 bits.
        if high - low < len(labels) and max(-low, high) < 2**62:
            codes: Ints = labels.cast(pl.Int64).fill_null(high + 1).to_numpy() - low
            return codes
    distinct = labels.unique()
    return labels.replace_strict(distinct, np.arange(len(distinct))).cast(pl.Int64).to_numpy()
