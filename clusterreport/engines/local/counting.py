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

    def counted(rows: pl.LazyFrame) -> list[pl.DataFrame]:
        rows = rows.collect().lazy() if len(pieces) > 1 else rows
        return [rows.group_by(grouping).agg(**sums).collect() for grouping in pieces]

    narrow: list[pl.Expr] = []
    for index, part in enumerate(parts):
        try:
            found = counted(part.with_columns(narrow))
        except pl.exceptions.InvalidOperationError:
            found, narrow = counted(part), []
        schema = part.collect_schema()
        for (grouping, held), piece in zip(pieces.items(), found, strict=True):
            piece = piece.cast({column: schema[column] for column in grouping})
            held.append(piece.select(*grouping, pl.last().alias(WEIGHT)))
        advance(int(found[0]["rows"].sum()))
        if separable and max(map(len, pieces.get(joint, [])), default=0) > most:
            counts = pl.concat(pieces[joint])
            pieces = {grouping: [regroup(counts, grouping)] for grouping in groupings}
        if not index:
            narrow = _narrowing(found[0].select(joint), shared=len(pieces) > 1)
        merge(always=False)
    merge(always=True)
    return [table for (table,) in pieces.values()]


def _narrowing(labels: pl.DataFrame, shared: bool) -> list[pl.Expr]:
    """Return casts to the narrowest integers that hold `labels`. They raise if a later one doesn't.

    Narrow keys group up to twice as fast. That repays a cast which is `shared` by several
    group-bys, or which is of the codes for text.
    """
    worth = (c for c in labels if c.dtype.is_integer() and (shared or c.dtype == pl.UInt32))
    return [pl.col(column.name).cast(column.shrink_dtype().dtype) for column in worth]
