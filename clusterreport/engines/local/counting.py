"""Counts by several groupings in one pass over batches, in memory bounded by the cells.

Polars packs integer codes into one key a row, and keys are tallied in a dense array that serves
as many groupings as fit in the cache. Groupings too wide for that go through a group-by.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import prod
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from clusterreport.engines.protocol import WEIGHT
from clusterreport.engines.reductions import PACKABLE, Ints

Names = tuple[str, ...]
Column = TypeVar("Column", pl.Series, pl.Expr)

_KEY = "key"
_SHARED_CELLS = 2**18
_DENSE_CELLS = 2**22
_BUFFERED_VALUES = 2**25


def regroup(cells: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Add up `WEIGHT` by `names`."""
    return cells.group_by(names).agg(pl.col(WEIGHT).sum())


class _Axis(NamedTuple):
    """The range of a column so far; nulls take the slot after `high`."""

    low: int
    high: int
    nullable: bool

    @property
    def length(self) -> int:
        return self.high - self.low + 1 + self.nullable


class _Dense:
    """A tally over the full product of some axes."""

    def __init__(self, axes: dict[str, _Axis], serves: list[Names]) -> None:
        self.axes, self.serves = axes, serves
        self.shape = [axis.length for axis in axes.values()]
        self.tally: Ints = np.zeros(prod(self.shape), np.int64)

    def pack(self, codes: Mapping[str, Column]) -> Column:
        first, *others = self.axes
        keys = codes[first]
        for name in others:
            keys = keys * self.axes[name].length + codes[name]
        return keys

    def add(self, keys: pl.Series, batch: pl.DataFrame) -> None:
        if WEIGHT in batch or 4 * len(self.tally) > len(keys):
            np.add.at(
                self.tally, keys.to_numpy(), batch[WEIGHT].to_numpy() if WEIGHT in batch else 1
            )
        else:
            self.tally += np.bincount(keys.to_numpy(), minlength=len(self.tally))

    def table(self, names: Names, schema: pl.Schema) -> pl.DataFrame:
        kept = [name for name in self.axes if name in names]
        summed = tuple(place for place, name in enumerate(self.axes) if name not in names)
        tally = self.tally.reshape(self.shape).sum(axis=summed)
        slots = np.nonzero(tally)
        columns = {}
        for name, slot in zip(kept, slots, strict=True):
            axis = self.axes[name]
            null = slot > axis.high - axis.low
            column = pl.Series(np.where(null, 0, slot) + axis.low).cast(schema[name])
            columns[name] = column.scatter(np.flatnonzero(null), None) if null.any() else column
        return pl.DataFrame({name: columns[name] for name in names} | {WEIGHT: tally[slots]})


class Counter:
    """Counts batches by `groupings`; and by `bonus` too, for as long as that costs nothing."""

    def __init__(self, groupings: Iterable[Names], bonus: Names, schema: pl.Schema) -> None:
        self._schema = schema
        self._parts: dict[Names, list[pl.DataFrame]] = {names: [] for names in groupings}
        self._bonus = None if bonus in self._parts else bonus
        self._parts.setdefault(bonus, [])
        self._axes: dict[str, _Axis] | None = None
        self._dense: list[_Dense] = []
        self._foreseen: _Dense | None = None
        self._wide: list[Names] = []
        self._buffer: list[pl.DataFrame] = []
        """Rows that wait for the wide groupings, whose group-bys are cheaper on many at once."""
        self._buffered = 0

    @property
    def cells(self) -> dict[Names, int]:
        """At least this many, by grouping."""
        return {names: max(map(len, parts), default=0) for names, parts in self._parts.items()}

    def foresee(self, head: pl.DataFrame) -> list[pl.Expr]:
        """Plan from the first rows, and give a column that the scan itself can pack.

        That is twice as fast, as the scan has every core and the values in its cache. The column
        is null where a value lies outside the plan, and such a batch is packed afresh.
        """
        self._axes = axes = self._widened(head)
        self._plan(axes, head.height)
        if self._wide or len(self._dense) > 1:
            return []
        self._foreseen = self._dense[0]
        fits = pl.all_horizontal(
            pl.col(name).is_between(axis.low, axis.high).fill_null(axis.nullable)
            for name, axis in axes.items()
        )
        codes = {name: _from_zero(pl.col(name), axis) for name, axis in axes.items()}
        return [pl.when(fits).then(self._foreseen.pack(codes)).alias(_KEY)]

    def add(self, batch: pl.DataFrame) -> None:
        if batch.is_empty():
            return
        if self._foreseen in self._dense and not batch[_KEY].has_nulls():
            self._dense[0].add(batch[_KEY], batch)
            return
        axes = self._widened(batch)
        if axes != self._axes:
            self._axes = axes
            self._plan(axes, batch.height)
        used = {name for dense in self._dense for name in dense.axes}
        codes = {name: _from_zero(batch[name], axes[name]) for name in used}
        for dense in self._dense:
            dense.add(dense.pack(codes), batch)
        if self._wide:
            self._buffer.append(batch)
            self._buffered += batch.height * batch.width
            if self._buffered >= _BUFFERED_VALUES:
                self._flush_wide()

    def tables(self) -> dict[Names, pl.DataFrame]:
        self._flush_dense()
        self._flush_wide()
        nothing = pl.DataFrame(schema={**self._schema, WEIGHT: pl.Int64})
        return {
            names: self._merged(names) if parts else nothing.select(*names, WEIGHT)
            for names, parts in self._parts.items()
        }

    def _widened(self, batch: pl.DataFrame) -> dict[str, _Axis]:
        axes = {}
        for name in (name for name, dtype in self._schema.items() if dtype in PACKABLE):
            column, known = batch[name], (self._axes or {}).get(name)
            ends = [end for end in (column.min(), column.max()) if isinstance(end, int)]
            ends += [known.low, known.high] if known else []
            nullable = column.has_nulls() or (known is not None and known.nullable)
            axes[name] = _Axis(min(ends, default=0), max(ends, default=0), nullable)
        return axes

    def _plan(self, axes: dict[str, _Axis], rows: int) -> None:
        def cells(names: Iterable[str]) -> float:
            return prod(axes[name].length if name in axes else np.inf for name in names)

        self._flush_dense()
        worthwhile = max(32 * rows, 2**16)
        shared = min(_SHARED_CELLS, worthwhile)
        if self._bonus and cells(self._bonus) > shared:
            del self._parts[self._bonus]
            self._bonus = None
        # Together too, the arrays must stay small, however many clusterings there are.
        most = min(_DENSE_CELLS, worthwhile, 16 * _DENSE_CELLS // len(self._parts))
        wide = [names for names in self._parts if names in self._wide or cells(names) > most]
        if wide != self._wide:
            self._flush_wide()
            self._wide = wide
        groups: list[tuple[set[str], list[Names]]] = []
        for names in sorted((n for n in self._parts if n not in wide), key=len, reverse=True):
            fitting = [g for g in groups if cells(g[0].union(names)) <= max(shared, cells(g[0]))]
            if not fitting:
                groups.append((set(), []))
            members, serves = min(fitting or groups[-1:], key=lambda g: len(set(names) - g[0]))
            members.update(names)
            serves.append(names)
        self._dense = [
            _Dense({name: axes[name] for name in sorted(members)}, serves)
            for members, serves in groups
        ]

    def _flush_dense(self) -> None:
        for dense in self._dense:
            for names in dense.serves:
                self._keep(names, dense.table(names, self._schema))
        self._dense = []

    def _flush_wide(self) -> None:
        if not self._buffer:
            return
        rows = pl.concat(self._buffer).lazy()
        weight = pl.col(WEIGHT).sum() if WEIGHT in self._buffer[0] else pl.len().cast(pl.Int64)
        for names in self._wide:
            self._keep(names, rows.group_by(names).agg(weight.alias(WEIGHT)).collect())
        self._buffer, self._buffered = [], 0

    def _keep(self, names: Names, part: pl.DataFrame) -> None:
        """Parts are merged once they have tripled, so that a cell is merged only a few times."""
        parts = self._parts[names]
        parts.append(part)
        if sum(map(len, parts)) > max(3 * len(parts[0]), 2**16):
            self._merged(names)

    def _merged(self, names: Names) -> pl.DataFrame:
        parts = self._parts[names]
        if len(parts) > 1:
            parts[:] = [regroup(pl.concat(parts), names)]
        return parts[0]


def _from_zero(column: Column, axis: _Axis) -> Column:
    """As Int32, which holds any key of a dense array and halves the memory to go through."""
    codes = column.cast(pl.Int64) - axis.low if axis.low else column
    codes = codes.cast(pl.Int32, wrap_numerical=True)
    return codes.fill_null(axis.length - 1) if axis.nullable else codes
