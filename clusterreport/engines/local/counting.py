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
    separable = all(len(grouping) < len(joint) for grouping in groupings)
    # Within this size, even the tables that are derived from the joint one keep to the limit.
    most = min(_MOST_JOINT_CELLS, refusals.MAX_CELLS // len(groupings))
    pieces: dict[Grouping, list[pl.DataFrame]] = {joint: []}

    def merge(growth: float) -> None:
        """Merge the pieces that have grown so much, so that a cell is merged only a few times."""
        for grouping, held in pieces.items():
            if len(held) > 1 and sum(map(len, held)) > growth * len(held[0]):
                held[:] = [regroup(pl.concat(held), grouping)]
        if sum(len(held[0]) for held in pieces.values()) > refusals.MAX_CELLS:
            raise refusal(max(pieces, key=lambda grouping: len(pieces[grouping][0])))

    for part in parts:
        rows = part.collect().lazy() if len(pieces) > 1 else part
        for grouping, held in pieces.items():
            held.append(rows.group_by(grouping).agg(weight.alias(WEIGHT)).collect())
        if separable and joint in pieces:
            counts = (
                regroup(pl.concat(pieces[joint]), joint) if pieces[joint][1:] else pieces[joint][0]
            )
            small = len(counts) <= most
            pieces = {joint: [counts]} if small else {g: [regroup(counts, g)] for g in groupings}
        merge(3)
    merge(0)
    return [table for (table,) in pieces.values()]
