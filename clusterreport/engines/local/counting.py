"""Counts by several groupings in one pass, with a Polars group-by on each part of the rows.

All columns are counted together for as long as that joint table stays small: one group-by then
serves every grouping, and later questions need no pass. Otherwise each grouping gets its own.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import polars as pl

from clusterreport.engines import refusals
from clusterreport.engines.labels import WEIGHT, narrowed, regroup
from clusterreport.engines.protocol import Grouping
from clusterreport.sources.source import Source

_MOST_JOINT_CELLS = 2**19
_CELLS_HELD = 2**19
_FIRST_ROWS = 2**16
_GATHERED_BYTES = 2**26


class _Tally:
    """Each grouping's counts so far, in pieces. It refuses as soon as a limit is passed."""

    def __init__(self, groupings: Sequence[Grouping], source: Source) -> None:
        self.pieces: dict[Grouping, list[pl.DataFrame]] = {grouping: [] for grouping in groupings}
        self._source = source
        self._slices: dict[str, pl.Series] = {}
        self._held = 0

    def add(self, grouping: Grouping, piece: pl.DataFrame) -> None:
        """Merge pieces once they have tripled, so that a cell is merged only a few times."""
        self._check_slices(piece)
        (held := self.pieces[grouping]).append(piece)
        self._held += piece.height
        if sum(map(len, held)) > max(3 * len(held[0]), _CELLS_HELD // len(self.pieces)):
            self._merge(grouping)
        if self._held > refusals.MAX_CELLS:
            self.tables()

    def tables(self) -> list[pl.DataFrame]:
        tables = [self._merge(grouping) for grouping in self.pieces]
        self._check_cells(zip(self.pieces, map(len, tables), strict=True))
        return tables

    def apart(self, groupings: Sequence[Grouping]) -> "_Tally":
        """Return the counts of a joint grouping as those of each of `groupings`."""
        (counts,), tally = self.tables(), _Tally(groupings, self._source)
        if counts.height * len(groupings) > refusals.MAX_CELLS:
            # Tables that may be refused are first only measured, which holds none of them.
            self._check_cells((grouping, counts.n_unique(grouping)) for grouping in groupings)
        for grouping in groupings:
            tally.add(grouping, regroup(counts, grouping))
        return tally

    def _merge(self, grouping: Grouping) -> pl.DataFrame:
        if len(held := self.pieces[grouping]) > 1:
            merged = regroup(pl.concat(held), grouping)
            self._held -= sum(map(len, held)) - merged.height
            held[:] = [merged]
        return held[0]

    def _check_cells(self, cells: Iterable[tuple[Grouping, int]]) -> None:
        total, most = 0, (0, Grouping())
        for grouping, number in cells:
            total, most = total + number, max(most, (number, grouping))
            if total > refusals.MAX_CELLS:
                names = [self._source.columns.users[column] for column in most[1]]
                raise refusals.too_many_cells(self._source.origin, names)

    def _check_slices(self, piece: pl.DataFrame) -> None:
        for column, name in self._source.columns.slicers.items():
            if column in piece:
                values = piece[column].filter(piece[WEIGHT] > 0)
                seen = values.append(self._slices.get(column, values.clear())).unique()
                if len(seen) > refusals.MAX_SLICES:
                    raise refusals.too_many_slices(name)
                self._slices[column] = seen


def count(
    parts: Iterator[pl.LazyFrame],
    groupings: Sequence[Grouping],
    advance: Callable[[int], None],
    source: Source,
) -> list[pl.DataFrame]:
    """Return tables that cover `groupings`, from at least one part. A row counts 1 or its `WEIGHT`.

    `advance` is told the rows of each part.
    """
    joint = tuple(dict.fromkeys(column for grouping in groupings for column in grouping))
    if any(column in source.columns.slicers for column in joint):
        # A small first part lets us refuse at once a `by` column that has too many values.
        first = next(parts)
        parts = chain([first.head(_FIRST_ROWS), first.slice(_FIRST_ROWS)], parts)
    separable = all(len(grouping) < len(joint) for grouping in groupings)
    # Each table that is derived from the joint one takes a step for each of its cells.
    most = min(_MOST_JOINT_CELLS, refusals.MAX_CELLS // len(groupings))

    tally = _Tally([joint], source)
    narrow: list[pl.Expr] = []
    for index, part in enumerate(parts):
        types = part.collect_schema()
        try:
            found, rows = _counted(part.with_columns(narrow), joint, types)
        except pl.exceptions.InvalidOperationError:  # A label is too large for its narrow type.
            (found, rows), narrow = _counted(part, joint, types), []
        tally.add(joint, found)
        advance(rows)
        if separable and max(map(len, tally.pieces[joint])) > most:
            break
        if not index:
            is_streamed = source.slices is None  # The parts of a stream have been read already.
            narrow = _narrowing(found.select(joint), in_memory=is_streamed)
    else:
        return tally.tables()

    del part, found  # Each may be as large as all that is held from here on.
    tally = tally.apart(groupings)
    for gathered in _gathered(parts):
        for grouping in groupings:
            found, _ = _counted(gathered.lazy(), grouping, types)
            tally.add(grouping, found)
        advance(gathered.height)
    return tally.tables()


def _counted(rows: pl.LazyFrame, grouping: Grouping, types: pl.Schema) -> tuple[pl.DataFrame, int]:
    """Return the counts of `grouping`, with labels of the given `types`, and the number of rows."""
    sums = {"rows": pl.len().cast(pl.Int64)}
    if WEIGHT in types:
        sums[WEIGHT] = pl.col(WEIGHT).sum()
    found = rows.group_by(grouping).agg(**sums).collect()
    labels = (pl.col(column).cast(types[column]) for column in grouping)
    items = pl.col(WEIGHT if WEIGHT in types else "rows").alias(WEIGHT)
    return found.select(*labels, items), int(found["rows"].sum())


def _gathered(parts: Iterator[pl.LazyFrame]) -> Iterator[pl.DataFrame]:
    """Yield the rows of `parts` in fewer, larger frames, with integers in their narrowest types.

    Starting a group-by takes as long as counting half a million rows, and each grouping starts
    one for every frame.
    """
    held: list[pl.DataFrame] = []
    for part in parts:
        held.append(narrowed(part.collect()))
        if sum(rows.estimated_size() for rows in held) >= _GATHERED_BYTES:
            yield pl.concat(held, how="vertical_relaxed")
            held = []
    if held:
        yield pl.concat(held, how="vertical_relaxed")


def _narrowing(labels: pl.DataFrame, in_memory: bool) -> list[pl.Expr]:
    """Return casts to the narrowest integers that hold `labels`. They raise if a later one doesn't.

    Narrow keys group up to twice as fast. That repays a cast of rows that are already `in_memory`,
    or of the codes for text. A group-by straight from a file gains nothing by it.
    """
    worth = (c for c in labels if c.dtype.is_integer() and (in_memory or c.dtype == pl.UInt32))
    return [pl.col(column.name).cast(column.shrink_dtype().dtype) for column in worth]
