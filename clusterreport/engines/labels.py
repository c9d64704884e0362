"""The distinct labels of a column, and the integer codes that stand for them from here on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from clusterreport.engines.arrays import Ints
from clusterreport.options import Noise, noise_clusters
from clusterreport.spelling import as_option, label_text, leaves_calendar

WEIGHT = "weight"
"""In a table of counts, the column that holds the number of items."""

_MANY_CELLS = 2**16
_FIT_INT64 = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)


@dataclass(frozen=True)
class Labels:
    """A label's code is its position, in natural order. `values` keep the column's own type."""

    values: pl.Series
    text: pl.Series
    sizes: Ints
    missing: int
    noise: int | None
    """The code of the noise label, where it occurs and counts."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def noise_rows(self) -> int:
        return 0 if self.noise is None else int(self.sizes[self.noise])

    def clusters(self, noise: Noise) -> int:
        """Return the number of clusters under the rule `noise`."""
        return len(self) - (self.noise is not None) + noise_clusters(self.noise_rows, noise)

    def literal(self, code: int) -> object:
        """Return a label as a value that a query can compare its column with."""
        value = self.values.slice(code, 1)
        # Python has no infinite date.
        return pl.lit(value).first() if leaves_calendar(value) else value.item()

    def spell(self, codes: Ints | list[int]) -> pl.Series:
        """Return the text of each code, or null for one that no label has, such as -1."""
        codes = np.asarray(codes, np.int64)
        unknown = np.flatnonzero((codes < 0) | (codes >= len(self)))
        return self.text.gather(pl.Series(codes).scatter(unknown, None))

    def encode(self, column: pl.Series) -> Ints:
        """Return the code of each label: `len(self)` if it is missing, and -1 if it is unknown."""
        codes: Ints
        if not len(self):
            codes = np.full(len(column), -1)
        elif self._by_offset is None:
            known = pl.int_range(len(self), eager=True)
            codes = column.replace_strict(self.values, known, default=-1).to_numpy(writable=True)
        else:
            before_first, by_offset = self._by_offset
            whole = (column.fill_null(0) if column.has_nulls() else column).to_numpy()
            codes = by_offset.take(whole - np.int64(before_first), mode="clip")
        if column.has_nulls():
            codes[column.is_null().to_numpy()] = len(self)
        return codes

    @cached_property
    def _by_offset(self) -> tuple[int, Ints] | None:
        """Integers that lie close together index an array of codes, which has -1 at both ends.

        Polars would build its hash table of the labels anew for every batch of features.
        """
        if self.values.dtype not in _FIT_INT64:
            return None
        low, high = self.values[0], self.values[-1]
        if high - low >= 16 * len(self) or low == -(2**63):
            return None
        by_offset = np.full(high - low + 3, -1)
        by_offset[self.values.to_numpy() - np.int64(low - 1)] = np.arange(len(self))
        return low - 1, by_offset


def narrowed(rows: pl.DataFrame) -> pl.DataFrame:
    """Return `rows` with integer labels in the narrowest types that hold them.

    Several narrow keys group about twice as fast as wide ones.
    """
    return pl.DataFrame(
        [c.shrink_dtype() if c.dtype.is_integer() and c.name != WEIGHT else c for c in rows]
    )


def regroup(counts: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Return the sum of `WEIGHT` for each combination of `columns`, in any order."""
    casts = []
    if counts.height > _MANY_CELLS and len(columns) > 1:
        casts = [pl.col(name).cast(counts[name].dtype) for name in columns]
        counts = narrowed(counts.select(*columns, WEIGHT))
    return counts.lazy().group_by(columns).agg(pl.col(WEIGHT).sum()).with_columns(casts).collect()


def tidy_sums(sums: pl.DataFrame, grouping: Sequence[str]) -> pl.DataFrame:
    """Return an engine's sums as floats, with 0 for an empty sum, and no group of no items."""
    floats = pl.exclude(*grouping).cast(pl.Float64).fill_null(0)
    return sums.select(*grouping, floats).filter(pl.col(WEIGHT) > 0)


def distinct_labels(counts: pl.DataFrame, column: str, noise_labels: Sequence[str]) -> Labels:
    """Return the labels of one column of `counts`, in the same order whatever type holds them."""
    sizes = regroup(counts, [column])
    missing = int(sizes[WEIGHT].filter(sizes[column].is_null()).sum())
    sizes = sizes.drop_nulls(column).sort(column)
    sizes = sizes.with_columns(text=label_text(sizes[column]))
    if not sizes[column].dtype.is_integer():
        sizes = sizes.sort(pl.col("text").cast(pl.Float64, strict=False), "text", nulls_last=True)
    text = sizes["text"]
    noise = noise_index(text, noise_labels, typed=sizes[column].dtype != pl.String)
    text = text if noise is None else text.scatter(noise, noise_labels[0])
    return Labels(sizes[column], text, sizes[WEIGHT].to_numpy(), missing, noise)


def noise_index(text: pl.Series, noise_labels: Sequence[str], typed: bool = False) -> int | None:
    """Return the position of the noise among distinct labels, which goes by the first noise label.

    A string may spell it otherwise, as "-1.0" does; a `typed` label has one spelling.
    """
    found = text.is_in(noise_labels).arg_true()
    if noise_labels and found.is_empty() and not typed:
        found = as_option(text).is_in(noise_labels).arg_true()
    return None if found.is_empty() else int(found[0])
