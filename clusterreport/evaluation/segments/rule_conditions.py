"""The conditions that a rule can put on one sampled column, such as `orders > 5`.

Each column's values are put in a few bins, so that all its conditions can be scored at once.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from clusterreport.engines import Bools, Floats, Ints
from clusterreport.evaluation.segments.sample import only_finite

BINS = 32
"""The number of bins for each column. The last one holds the missing values."""
_GROUPED_LEVELS = 6
"""A condition that lists several levels chooses them from this many of the most common."""


class Condition(NamedTuple):
    """A test of one column. A missing value never passes it.

    Attributes:
        column: The index of the column.
        above: For a number, True means `> limit` and False means `<= limit`. For a category, True
            means `IN levels` and False means `NOT IN levels`.
        limit: The threshold, for a number.
        levels: Indexes into the column's `levels`, for a category. It is empty for a number.
    """

    column: int
    above: bool
    limit: float = 0.0
    levels: tuple[int, ...] = ()


class BinnedColumn(NamedTuple):
    """A sampled column, with all the conditions that a rule could put on it.

    Attributes:
        name: The user's name for the column.
        values: Each row's number or, for a category, its bin. A null is NaN.
        levels: The levels of a category that a rule may name, or None for a column of numbers.
        bins: Each row's bin, from 0 to `BINS - 1`. A named level's bin is its index in `levels`.
        conditions: The conditions to choose from.
        selects: Whether each condition selects each bin, with shape (conditions, bins).
        has_nan: Whether the column holds NaN. A SQL engine puts NaN above all numbers, but `where`
            on a file doesn't. So a rule excludes NaN explicitly, to select the same rows in both.
        nulls: Numbers such as -999 that the user declared to mean null. No rule may select them.
        has_lookalikes: Whether a collation might take two of the column's texts for equal.
    """

    name: str
    values: Floats
    levels: list[Any] | None
    bins: Ints
    conditions: list[Condition]
    selects: Bools
    has_nan: bool = False
    nulls: Sequence[float] = ()
    has_lookalikes: bool = False

    def meets(self, condition: Condition) -> Bools:
        """Return which rows meet a condition on this column."""
        _, above, limit, levels = condition
        holds = np.isin(self.values, levels) if levels else self.values > limit
        return holds if above else ~holds & ~np.isnan(self.values)


def binned_numbers(index: int, name: str, series: pl.Series) -> BinnedColumn:
    """Bin a column of numbers, with the conditions `>` and `<=` at the upper edge of each bin.

    The edges are the distinct values if those are few enough, and otherwise quantiles.
    """
    series, has_nan = _selectable(series.cast(pl.Float64))
    values = series.to_numpy()
    finite = np.sort(values[np.isfinite(values)])
    edges = np.unique(finite)
    if len(edges) > BINS - 2:
        edges = np.unique(finite[np.arange(1, BINS - 1) * len(finite) // (BINS - 1)])
    bins = np.where(np.isnan(values), BINS - 1, np.searchsorted(edges, values))
    conditions = [
        Condition(index, above, edge) for above in (True, False) for edge in edges.tolist()
    ]
    up_to = np.arange(BINS) <= np.arange(len(edges))[:, None]
    not_missing = np.arange(BINS) < BINS - 1
    selects = np.vstack([~up_to & not_missing, up_to])
    return BinnedColumn(name, values, None, bins, conditions, selects, has_nan)


def binned_categories(
    index: int, name: str, series: pl.Series, drawn: Floats, fewest: int
) -> BinnedColumn:
    """Bin a column of categories, with the conditions `IN` and `NOT IN` for one to three levels.

    Each common level has a bin of its own. All other levels share the bin before the last.
    `drawn` is the number of items that each row holds. A level is common from `fewest` items on.
    """
    series, has_nan = _selectable(series)
    # SQL has no literal for infinity, so it goes in the bin of the levels that no rule names.
    nameable = pl.DataFrame({"level": only_finite(series), "rows": drawn}).drop_nulls()
    counts = nameable.group_by("level").sum()
    common = counts.filter(pl.col("rows") >= fewest).sort("rows", "level", descending=[True, False])
    levels = common["level"].head(BINS - 2).to_list()
    bins = np.where(series.is_null().to_numpy(), BINS - 1, BINS - 2)
    for position, level in enumerate(levels):
        bins[series.eq_missing(level).to_numpy()] = position
    level_sets: list[tuple[int, ...]] = [(position,) for position in range(len(levels))]
    most_common = range(min(len(levels), _GROUPED_LEVELS))
    for size in (2, 3):
        level_sets += combinations(most_common, size)
    conditions = [
        Condition(index, among, levels=level_set)
        for level_set in level_sets
        for among in (True, False)
    ]
    # The first of several equally good conditions is chosen, so the simplest come first.
    conditions.sort(key=lambda condition: (len(condition.levels), not condition.above))
    selects = np.zeros((len(conditions), BINS), bool)
    for row, condition in zip(selects, conditions, strict=True):
        row[:-1] = np.isin(np.arange(BINS - 1), condition.levels) == condition.above
    values = np.where(bins == BINS - 1, np.nan, bins)
    alike = _has_lookalikes(counts["level"])
    return BinnedColumn(
        name, values, levels, bins, conditions, selects, has_nan, has_lookalikes=alike
    )


def _selectable(series: pl.Series) -> tuple[pl.Series, bool]:
    """Return a column with null for the values that no rule selects, and whether it has NaN."""
    if not series.dtype.is_float() or not series.is_nan().any():
        return series, False
    # `as_sql` adds "< 1e308" to keep NaN out of a rule, which keeps positive infinity out too.
    return series.replace([np.nan, np.inf], None), True


def _has_lookalikes(levels: pl.Series) -> bool:
    """Return whether a collation might take two of these distinct levels for equal.

    Collations ignore case and trailing spaces. They disagree about every character that is not
    printable ASCII, so a level with one may equal any other.
    """
    if levels.dtype != pl.String:
        return False
    folded = levels.str.to_lowercase().str.strip_chars_end(" ")
    return bool(folded.is_duplicated().any() or levels.str.contains("[^ -~]").any())
