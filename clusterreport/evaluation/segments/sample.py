"""The seeded sample of rows from which medians, distinctive words and SQL rules are computed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from clusterreport.engines import (
    PROBABILITY,
    WEIGHT,
    Floats,
    Ints,
    RowRequest,
    Tables,
    largest_first,
)
from clusterreport.spelling import leaves_calendar, on_calendar

SAMPLE_ROWS = 20_000
"""The approximate size of the sample. A source with no more rows than this is taken whole."""
MAX_DESCRIBED = 200
"""This many of each clustering's largest clusters are described."""

_FEWEST_PER_CLUSTER = 50
"""The sample aims for at least this many rows from each described cluster."""


class RowSample(NamedTuple):
    """A sample in which equal rows are merged, and the distinct rows are in a fixed order.

    Attributes:
        values: The sampled columns.
        codes: For each label column, the label code of each row.
        drawn: For each row, the number of drawn items that were merged into it.
        stands_for: For each row, the number of items in the source that it represents.
        whole: Whether the sample holds every row of the source.
    """

    values: pl.DataFrame
    codes: dict[str, Ints]
    drawn: Floats
    stands_for: Floats
    whole: bool


def described_codes(tables: Tables, column: str) -> Ints:
    """Return the label codes of the clusters that are described, largest first."""
    return largest_first(tables.sizes(column), MAX_DESCRIBED)


def row_request(tables: Tables, columns: Sequence[str], seed: int) -> RowRequest:
    """Return the request that asks an engine for a sample of `columns`.

    A small source is taken whole. Otherwise half of the sample is drawn evenly from all rows, and
    the other half is shared equally among the described clusters.
    """
    by_name = sorted(tables.clusterings, key=tables.clusterings.__getitem__)
    labels = {column: tables.labels[column] for column in by_name}
    listed = {column: described_codes(tables, column) for column in labels}
    clusters = sum(len(codes) for codes in listed.values())
    per_cluster = max(SAMPLE_ROWS / 2 / max(clusters, 1), _FEWEST_PER_CLUSTER)
    whole = (tables.engine.rows or 0) <= SAMPLE_ROWS
    rates = {}
    for column, column_labels in labels.items():
        items = column_labels.sizes.sum() + column_labels.missing
        even_rate = 1.0 if whole else SAMPLE_ROWS / 2 / items
        # There is a rate for each label code, and a last one for the rows with no label.
        rates[column] = np.full(len(column_labels) + 1, even_rate)
        rates[column][listed[column]] += per_cluster / column_labels.sizes[listed[column]]
    return RowRequest(columns, labels, rates, seed)


def as_sample(rows: pl.DataFrame, request: RowRequest) -> RowSample:
    """Return the rows that an engine drew, merged and sorted so that all engines agree."""
    columns, labels, rates, _ = request
    whole = all((by_code >= 1).all() for by_code in rates.values())
    weight = pl.col(WEIGHT).cast(pl.Float64)
    keys = [*labels, *columns]
    rows = without_infinite_dates(rows)
    stands_for = rows.select(weight / pl.col(PROBABILITY).clip(upper_bound=1)).to_series()
    rows = rows.with_columns(stands_for=_exactly_summable(stands_for.to_numpy()))
    rows = rows.group_by(keys).agg(weight.sum(), pl.sum("stands_for")).sort(keys)
    codes = {column: rows[column].cast(pl.Int64).to_numpy() for column in labels}
    return RowSample(
        rows.select(columns), codes, rows[WEIGHT].to_numpy(), rows["stands_for"].to_numpy(), whole
    )


def _exactly_summable(weights: Floats) -> Floats:
    """Round weights to a step of about a trillionth of their total. Whole numbers are unchanged.

    The step is a power of two, so sums of the weights have no rounding error. They then come out
    the same in whichever order a group-by adds them.
    """
    _, exponent = math.frexp(math.fsum(weights))
    step = min(2.0 ** (exponent - 40), 1.0)
    return np.round(weights / step) * step


def by_values(sample: RowSample, columns: Sequence[str]) -> RowSample:
    """Return a sample of just `columns`, in an order that the clusters' labels play no part in."""
    rows = sample.values.select(columns).with_columns(
        **sample.codes, drawn=sample.drawn, stands_for=sample.stands_for
    )
    rows = rows.group_by(*columns, *sample.codes).sum().sort(columns)
    # Rows with equal values go by their clusters' sizes, and then by where the clusters lie.
    drawn, place = pl.col("drawn"), pl.struct(columns).rle_id().cast(pl.Float64)
    rows = rows.with_columns(place=place)
    marks = [drawn, drawn * pl.col("place"), drawn * pl.col("place") ** 2]
    rows = rows.sort(
        "place", *(mark.sum().over(c) for c in sample.codes for mark in marks), drawn, *sample.codes
    )
    codes = {column: rows[column].to_numpy() for column in sample.codes}
    drawn_items, stands_for = rows["drawn"].to_numpy(), rows["stands_for"].to_numpy()
    return RowSample(rows.select(columns), codes, drawn_items, stands_for, sample.whole)


def without_infinite_dates(rows: pl.DataFrame) -> pl.DataFrame:
    """Return sampled rows with null for the infinite dates that a SQL engine hands over."""
    far = filter(leaves_calendar, rows)
    return rows.with_columns(on_calendar(pl.lit(one), one.dtype).alias(one.name) for one in far)


def only_finite(values: pl.Series) -> pl.Series:
    """Return a column with null for NaN and infinity, which count as missing."""
    if not values.dtype.is_float():
        return values
    return values.to_frame().select(pl.when(pl.first().is_finite()).then(pl.first())).to_series()
