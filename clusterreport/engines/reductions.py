"""What is left of the rows once they are scanned. Everything after `reduce` works on these."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]

PACKABLE = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)
"""The types whose values can index an array, once shifted to start at 0."""


def narrow_range(values: pl.Series) -> range | None:
    """The range of integers so close together that an array over it beats a hash table."""
    low, high = (values.min(), values.max()) if values.dtype in PACKABLE else (None, None)
    if isinstance(low, int) and isinstance(high, int) and high - low < 16 * len(values):
        return range(low, high + 1)
    return None


def has_code(codes: Ints, code: int | None) -> Bools:
    """`codes == code`, without NumPy's slow comparison of every element with None."""
    return np.equal(codes, -2 if code is None else code)


class Pairs(NamedTuple):
    """Unordered pairs of items, in exact integers."""

    both: int
    """Together in the reference and in the clustering."""
    reference: int
    """Together in the reference."""
    clustering: int
    """Together in the clustering."""
    total: int

    @property
    def identical(self) -> bool:
        return self.both == self.reference == self.clustering


class Information(NamedTuple):
    """Entropies, in nats. Each is summed on its own, so none is a difference of large terms."""

    reference: float
    clustering: float
    mutual: float
    reference_given_clustering: float
    clustering_given_reference: float


@dataclass(frozen=True)
class Contingency:
    """A sparse table of classes (the reference) by clusters; every array has one entry a cell.

    A cell holds `weight` items. Each of them shares both labels with `shared` items, its class
    with `class_size` and its cluster with `cluster_size`, itself included. Ordinarily `shared`
    is `weight`. Where noise counts as singletons, one noise cell stands for `weight` cells of
    one item each: `shared` is 1, as is the size on the noise side. So any sum over items is a
    sum over cells times `weight`, and noise is never written out row by row.
    """

    items: int
    row: Ints
    """The class's code."""
    column: Ints
    """The cluster's code."""
    weight: Ints
    shared: Ints
    class_size: Ints
    cluster_size: Ints
    pairs: Pairs
    information: Information
    loose_row: int | None = None
    """The class code whose items are singletons."""
    loose_column: int | None = None

    @cached_property
    def sizes(self) -> tuple[tuple[Ints, Ints], tuple[Ints, Ints]]:
        """For classes and for clusters: the distinct sizes, and how many groups have each."""
        return _distinct(self.class_size, self.weight), _distinct(self.cluster_size, self.weight)

    @property
    def groups(self) -> tuple[int, int]:
        """The numbers of classes and of clusters."""
        (_, classes), (_, clusters) = self.sizes
        return int(classes.sum()), int(clusters.sum())


def _distinct(size: Ints, weight: Ints) -> tuple[Ints, Ints]:
    """The items in groups of one size, over that size, is the number of those groups."""
    if size.max() > 16 * len(size):
        sizes, codes = np.unique(size, return_inverse=True)
        return sizes, np.bincount(codes, weight).astype(np.int64) // sizes
    items = np.bincount(size, weight)
    sizes = np.flatnonzero(items)
    return sizes, items[sizes].astype(np.int64) // sizes


@dataclass(frozen=True)
class Labels:
    """The distinct labels of a column. A label's code is its position, in natural order."""

    values: pl.Series
    """In the column's own type."""
    text: pl.Series
    sizes: Ints
    missing: int
    noise: int | None
    """The code of the noise label, where it occurs and counts."""

    def __len__(self) -> int:
        return len(self.values)

    def encode(self, column: pl.Series) -> Ints:
        """The code of each label: `len(self)` for a missing one, and -1 for an unknown one."""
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
        """Codes by value, with -1 at both ends for whatever lies outside."""
        if (span := narrow_range(self.values)) is None or span.start == -(2**63):
            return None
        by_offset = np.full(len(span) + 2, -1)
        by_offset[self.values.to_numpy() - np.int64(span.start - 1)] = np.arange(len(self))
        return span.start - 1, by_offset

    def spell(self, codes: Ints | list[int]) -> list[str]:
        return self.text.gather(codes).to_list()


@dataclass(frozen=True)
class Space:
    """Where distances are measured: features less `origin`, times `factor`.

    With `unit`, points are then scaled to length 1, where half the squared distance is the
    cosine distance. A zero vector stays zero, and one more coordinate is 1 for it and 0 for others.
    """

    origin: Floats
    factor: Floats
    unit: bool = False

    def apply(self, features: Floats) -> Floats:
        points = features - self.origin
        points *= self.factor
        if not self.unit:
            return points
        length = np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
        return np.hstack([points / np.where(length > 0, length, 1), length == 0])


@dataclass(frozen=True)
class Moments:
    """Per cluster, over rows with finite features; a last entry is for rows with no label.

    The mean is `anchor + offset`, where the anchor lies within the cluster's range. That keeps
    the digits of a tight cluster far from 0, and makes `squares` exactly 0 wherever a feature's
    minimum equals its maximum.
    """

    rows: Ints
    items: Ints
    anchor: Floats
    offset: Floats
    squares: Floats
    """Sums of squared deviations from the mean, one a feature."""

    def centres(self, space: Space) -> Floats:
        return ((self.anchor - space.origin) + self.offset) * space.factor

    def variances(self, space: Space) -> Floats:
        """Mean squared distances to the centres."""
        return self.squares @ space.factor**2 / np.maximum(self.items, 1)


@dataclass(frozen=True)
class Sample:
    """Rows as points in a space. Each was drawn on its own, with probability `min(1, odds)`."""

    points: Floats
    weight: Ints
    odds: Floats
    codes: dict[int, Ints]
    """By label column; a missing label has the code after the last."""

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: Ints | Bools) -> "Sample":
        codes = {place: codes[rows] for place, codes in self.codes.items()}
        return Sample(self.points[rows], self.weight[rows], self.odds[rows], codes)


class Survey(NamedTuple):
    """What the second pass over the features brings back. Sums are over a cluster's items."""

    distances: dict[int, Floats]
    """Summed distances to the cluster's own centre, by label column."""
    silhouettes: dict[int, Floats]
    """Summed squared-Euclidean or cosine silhouettes, by label column."""
    samples: list[Sample]
