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
_CELLS_HELD = 2**21


def count(
    parts: Iterable[pl.LazyFrame],
    groupings: Sequence[Grouping],
    weight: pl.Expr | None,
    advance: Callable[[int], None],
    refusal: Callable[[Grouping], Exception],
) -> list[pl.DataFrame]:
    """Return tables that cover `groupings`, from at least one part, with each row's `weight` or 1.

    `advance` is told the rows of each part. Past the limit on cells, this raises the `refusal` of
    the grouping that has the most.
    """
    joint = tuple(dict.fromkeys(column for grouping in groupings for column in grouping))
    separable = all(len(grouping) < len(joint) for grouping in groupings)
    # Each table that is derived from the joint one takes a step for each of its cells.
    most = min(_MOST_JOINT_CELLS, refusals.MAX_CELLS // len(groupings))
    sums = {"rows": pl.len().cast(pl.Int64)} | ({} if weight is None else {WEIGHT: weight.sum()})
    pieces: dict[Grouping, list[pl.DataFrame]] = {joint: []}

    def merge(*, always: bool) -> None:
        """Merge pieces once they have tripled, so that a cell is merged only a few times."""
        for grouping, held in pieces.items():
            due = sum(map(len, held)) > max(3 * len(held[0]), _CELLS_HELD // len(pieces))
            if len(held) > 1 and (due or always):
                held[:] = [regroup(pl.concat(held), grouping)]
        if sum(len(held[0]) for held in pieces.values()) > refusals.MAX_CELLS:
            raise refusal(max(pieces, key=lambda grouping: len(pieces[grouping][0])))

    for part in parts:
        rows = part.collect().lazy() if len(pieces) > 1 else part
        for grouping, held in pieces.items():
            piece = rows.group_by(grouping).agg(**sums).collect()
            held.append(piece.select(*grouping, pl.last().alias(WEIGHT)))
        advance(int(piece["rows"].sum()))
        if separable and max(map(len, pieces.get(joint, [])), default=0) > most:
            counts = pl.concat(pieces[joint])
            pieces = {grouping: [regroup(counts, grouping)] for grouping in groupings}
        merge(always=False)
    merge(always=True)
    return [table for (table,) in pieces.values()]
