"""Counts by several groupings in one pass, with a Polars group-by on each part of the rows.

All columns are counted together for as long as that joint table stays small: one group-by then
serves every grouping, and later questions need no pass. Otherwise each grouping gets its own.
"""

from collections.abc import Callable, Iterable, Sequence

import polars as pl

from clusterreport.engines import refusals
from clusterreport.engines.labels import WEIGHT, regroup
from clusterreport.engines.protocol import Grouping

_MOST_JOINT_CELLS = 2**19


def count(
    parts: Iterable[pl.LazyFrame],
    groupings: Sequence[Grouping],
    weight: pl.Expr,
    refusal: Callable[[Grouping], Exception],
) -> list[pl.DataFrame]:
    """Return tables of the aggregate `weight` that cover `groupings`, from at least one part.

    Past the limit on cells, raise the `refusal` of the grouping that has the most.
    """
    joint = tuple(dict.fromkeys(column for grouping in groupings for column in grouping))
    # Within this size, even the tables that are derived from the joint one keep to the limit.
    most = min(_MOST_JOINT_CELLS, refusals.MAX_CELLS // len(groupings))
    separable = all(len(grouping) < len(joint) for grouping in groupings)
    pieces: dict[Grouping, list[pl.DataFrame]] = {joint: []}

    def add(rows: pl.LazyFrame, weight: pl.Expr) -> None:
        rows = rows.collect().lazy() if len(pieces) > 1 else rows
        cells = 0
        for grouping, held in pieces.items():
            held.append(rows.group_by(grouping).agg(weight.alias(WEIGHT)).collect())
            # Pieces are merged once they have tripled, so that a cell is merged only a few times.
            if sum(map(len, held)) > 3 * len(held[0]):
                held[:] = [_merged(held, grouping)]
            cells += len(held[0])
            if cells > refusals.MAX_CELLS:
                raise refusal(max(pieces, key=lambda g: sum(map(len, pieces[g]))))

    def separate_if_large(size: int) -> None:
        if separable and joint in pieces and size > most:
            counted = pl.concat(pieces.pop(joint))
            pieces.update({grouping: [] for grouping in groupings})
            add(counted.lazy(), pl.col(WEIGHT).sum())

    for part in parts:
        add(part, weight)
        separate_if_large(max(map(len, pieces.get(joint, [])), default=0))
    for grouping, held in pieces.items():
        held[:] = [_merged(held, grouping)]
    separate_if_large(sum(map(len, pieces.get(joint, []))))
    tables = {grouping: table for grouping, (table,) in pieces.items()}
    if sum(map(len, tables.values())) > refusals.MAX_CELLS:
        raise refusal(max(tables, key=lambda grouping: len(tables[grouping])))
    return list(tables.values())


def _merged(pieces: list[pl.DataFrame], grouping: Grouping) -> pl.DataFrame:
    return regroup(pl.concat(pieces), grouping) if len(pieces) > 1 else pieces[0]
