"""Packing the labels of a stream loses no row and changes no label."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

from clusterreport.engines.local import packing
from clusterreport.sources import batches


def in_small_batches(query):
    for batch in batches.batches(query):
        yield from batch.iter_slices(37)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("columns", [2, 3, 4, 10])
@pytest.mark.parametrize(
    "dtype", [pl.Int8, pl.UInt8, pl.Int32, pl.UInt32, pl.Int64, pl.UInt64, pl.Int128], ids=str
)
def test_the_counts_are_those_of_a_plain_tally(dtype, columns, weighted, monkeypatch):
    """The labels lie on both sides of each end of what can be packed, and at their type's ends."""
    monkeypatch.setattr(packing, "batches", in_small_batches)
    monkeypatch.setattr(packing, "_FEWEST_HELD", 40)
    monkeypatch.setattr(packing, "_MOST_CELLS", 150)
    random, base = np.random.default_rng(0), 2 ** (62 // columns)
    lowest, highest = pl.select(low=dtype.min(), high=dtype.max()).row(0)
    usual, odd = (
        [label for label in labels if label is None or lowest <= label <= highest]
        for labels in ([None, -1, 0, 1, base - 3], [-3, -2, base - 2, base, lowest, highest])
    )
    rows = []
    for row in range(600):
        is_odd = (row > 300) & (random.random(columns) < 0.1)
        pools = [odd if one else usual for one in is_odd]
        rows.append(tuple(pool[random.integers(len(pool))] for pool in pools))
    frame = pl.DataFrame(rows, {f"c{place}": dtype for place in range(columns)}, orient="row")
    weights = random.integers(1, 4, 600) * 2.0**33 if weighted else np.ones(600)
    query = (frame.with_columns(weight=weights) if weighted else frame).lazy()
    expected, found, read = Counter(), Counter(), []
    for row, weight in zip(rows, weights, strict=True):
        expected[row] += weight

    assert packing.can_pack(query)
    table = pl.concat(packing.partly_counted(query, read.append)).collect()
    for *row, weight in table.rows():
        found[*row] += weight
    assert found == expected
    assert table.drop("weight").schema == frame.schema
    assert sum(read) == 600


def test_equal_rows_come_out_as_one():
    query = pl.LazyFrame({"a": [1, -1, None] * 1000, "b": 7})
    (part,) = packing.partly_counted(query, lambda _: None)
    assert part.collect().sort("a").rows() == [(None, 7, 1000), (-1, 7, 1000), (1, 7, 1000)]


def test_a_stream_of_no_rows_gives_one_empty_part():
    query = pl.LazyFrame(schema={"a": pl.Int8, "b": pl.UInt32})
    (part,) = packing.partly_counted(query, lambda _: None)
    assert part.collect().shape == (0, 3)


def test_labels_that_never_repeat_are_passed_on_early(monkeypatch):
    """Whoever counts them can then refuse an id that was given as a label."""
    monkeypatch.setattr(packing, "batches", in_small_batches)
    monkeypatch.setattr(packing, "_FEWEST_HELD", 40)
    monkeypatch.setattr(packing, "_MOST_CELLS", 100)
    read = []
    next(packing.partly_counted(pl.LazyFrame({"id": range(10_000), "b": 7}), read.append))
    assert sum(read) < 300
