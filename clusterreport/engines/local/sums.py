"""The local engine's pass for sums by cluster, which can draw a sample of rows on the way."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

import numpy as np
import polars as pl

from clusterreport.engines.labels import WEIGHT, tidy_sums
from clusterreport.engines.local.features import SALT
from clusterreport.engines.protocol import PROBABILITY, Grouping, RowRequest, Term
from clusterreport.engines.sums import summed


def add_up(
    batches: Iterable[pl.DataFrame],
    groupings: Sequence[Grouping],
    terms: Mapping[str, Term],
    draw: RowRequest | None,
) -> tuple[list[pl.DataFrame], pl.DataFrame]:
    totals: dict[Grouping, pl.DataFrame] = {}
    random, drawn = np.random.default_rng([draw.seed if draw else 0, SALT]), []
    for batch in batches:
        for grouping in groupings:
            added = _sums(batch, grouping, terms)
            both = added.vstack(totals.get(grouping, added.clear()))
            totals[grouping] = both.group_by(grouping).sum()
        if draw:
            drawn.append(_drawn(batch, draw, random))
    return [totals[grouping] for grouping in groupings], pl.concat(drawn or [pl.DataFrame()])


def _sums(batch: pl.DataFrame, grouping: Grouping, terms: Mapping[str, Term]) -> pl.DataFrame:
    # Most columns hold no null, NaN or infinity. Their sums show it if they hold the last two.
    whole = [name for name, t in terms.items() if not t.power and not batch[t.column].has_nulls()]
    rest = {name: term for name, term in terms.items() if name not in whole}
    found = summed(batch.lazy(), grouping, rest, finite=True).to_native().collect()
    found = tidy_sums(found.with_columns(**dict.fromkeys(whole, WEIGHT)), grouping)
    if not np.isfinite(found.select(*terms).to_numpy()).all():
        found = tidy_sums(summed(batch.lazy(), grouping, terms).to_native().collect(), grouping)
    return found.select(*grouping, *terms, WEIGHT)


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
