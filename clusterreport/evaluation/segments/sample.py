"""The seeded sample behind medians, words and rules."""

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

SAMPLE_ROWS = 20_000
MAX_DESCRIBED = 100
"""Of each clustering, this many of the largest clusters are described."""

_FEWEST_PER_CLUSTER = 50


class RowSample(NamedTuple):
    """Different rows in a fixed order, with the items `drawn` and those that each `stands_for`."""

    values: pl.DataFrame
    codes: dict[str, Ints]
    drawn: Floats
    stands_for: Floats
    whole: bool


def described_codes(tables: Tables, column: str) -> Ints:
    return largest_first(tables.sizes(column), MAX_DESCRIBED)


def row_request(tables: Tables, columns: Sequence[str], seed: int) -> RowRequest:
    """Ask for all rows if they are few. Else half is drawn evenly, and half cluster by cluster."""
    labels = {column: tables.labels[column] for column in tables.clusterings}
    listed = {column: described_codes(tables, column) for column in labels}
    each = max(SAMPLE_ROWS / 2 / max(sum(map(len, listed.values())), 1), _FEWEST_PER_CLUSTER)
    whole, rates = (tables.engine.rows or 0) <= SAMPLE_ROWS, {}
    for column, known in labels.items():
        evenly = 1.0 if whole else SAMPLE_ROWS / 2 / (known.sizes.sum() + known.missing)
        rates[column] = np.full(len(known) + 1, evenly)
        rates[column][listed[column]] += each / known.sizes[listed[column]]
    return RowRequest(columns, labels, rates, seed)


def as_sample(rows: pl.DataFrame, request: RowRequest) -> RowSample:
    """Return the rows that an engine drew, merged and sorted so that all engines agree."""
    columns, labels, rates, _ = request
    whole = all((own >= 1).all() for own in rates.values())
    weight, keys = pl.col(WEIGHT).cast(pl.Float64), [*labels, *columns]
    stands_for = (weight / pl.col(PROBABILITY).clip(upper_bound=1)).sum()
    rows = rows.group_by(keys).agg(weight.sum(), stands_for=stands_for).sort(keys)
    codes = {column: rows[column].cast(pl.Int64).to_numpy() for column in labels}
    return RowSample(
        rows.select(columns), codes, rows[WEIGHT].to_numpy(), rows["stands_for"].to_numpy(), whole
    )
