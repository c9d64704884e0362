"""The local engine's pass for sums by cluster, which can draw a sample of rows on the way."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial, reduce
from math import isfinite

import numpy as np
import polars as pl

from clusterreport.engines.arrays import Floats
from clusterreport.engines.labels import WEIGHT, tidy_sums
from clusterreport.engines.local.features import SALT
from clusterreport.engines.local.group_sums import Addend, group_sums, merged
from clusterreport.engines.protocol import PROBABILITY, Grouping, RowRequest, Term
from clusterreport.parallel import one_ahead
from clusterreport.sources.source import VALUE


def add_up(
    batches: Iterable[pl.DataFrame],
    groupings: Sequence[Grouping],
    terms: Mapping[str, Term],
    draw: RowRequest | None,
) -> tuple[list[pl.DataFrame], pl.DataFrame]:
    totals: dict[Grouping, list[pl.DataFrame]] = {grouping: [] for grouping in groupings}
    random, drawn = np.random.default_rng([draw.seed if draw else 0, SALT]), []

    def prepared(batch: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, Addend]]:
        if draw:
            drawn.append(_drawn(batch, draw, random))
        return batch, _addends(terms, batch)

    # NumPy adds up on one core, which leaves the others free to read the next batch.
    for batch, addends in one_ahead(map(prepared, batches)):
        for grouping, so_far in totals.items():
            so_far[:] = [merged([*so_far, group_sums(batch, grouping, addends)], grouping)]
    sums = [tidy_sums(totals[grouping][0], grouping) for grouping in groupings]
    return sums, pl.concat(drawn or [pl.DataFrame()])


def _addends(terms: Mapping[str, Term], batch: pl.DataFrame) -> dict[str, Addend]:
    is_complete = {
        name: _is_complete(batch[name]) for name in {term.column for term in terms.values()}
    }
    addends: dict[str, Addend] = {
        name: partial(_term_values, term, is_complete[term.column]) for name, term in terms.items()
    }
    return addends | {WEIGHT: _weights}


def _is_complete(column: pl.Series) -> bool:
    """Return whether a column surely has no null, NaN or infinity. Its sum shows the last two."""
    return not column.has_nulls() and (not column.dtype.is_float() or isfinite(column.sum()))


def _weights(rows: pl.DataFrame) -> Floats | None:
    return rows[WEIGHT].to_numpy() if WEIGHT in rows else None


def _term_values(term: Term, is_complete: bool, rows: pl.DataFrame) -> Floats | None:
    """Return what each row adds to the sum of a term. A missing value adds 0."""
    column, weights = rows[term.column], _weights(rows)
    if term.event is not None:
        column = column == term.event
    if not term.power and is_complete:
        return weights
    if not term.power and not column.dtype.is_float():
        return np.where(column.is_not_null().to_numpy(), 1.0 if weights is None else weights, 0.0)

    numbers = column.cast(pl.Float64).to_numpy()
    shifted = numbers - term.shift if term.shift else numbers
    values = weights
    for _ in range(term.power):
        values = shifted if values is None else values * shifted
    if is_complete:
        return values
    # An infinite value must spoil its total, and not vanish from it.
    is_usable = ~np.isnan(numbers) if term.column == VALUE else np.isfinite(numbers)
    return np.where(is_usable, 1.0 if values is None else values, 0.0)


def _drawn(batch: pl.DataFrame, draw: RowRequest, random: np.random.Generator) -> pl.DataFrame:
    uniform, weight = random.random(batch.height, np.float32), np.ones(1)
    if WEIGHT in batch:
        weight = batch[WEIGHT].to_numpy()
    rows = np.flatnonzero(uniform < max(rates.max() for rates in draw.rates.values()) * weight)
    weight = np.broadcast_to(weight, len(uniform))[rows]
    codes = {column: known.encode(batch[column][rows]) for column, known in draw.labels.items()}
    probability = (
        reduce(np.maximum, (draw.rates[column][codes[column]] for column in codes)) * weight
    )
    kept = uniform[rows] < probability
    known = pl.DataFrame(codes | {WEIGHT: weight, PROBABILITY: probability}).filter(kept)
    # A gathered string would keep the whole batch's buffers alive.
    return batch.select(draw.columns)[rows[kept]].with_columns(pl.col(pl.String) + "").hstack(known)
