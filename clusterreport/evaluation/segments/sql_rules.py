"""Finds a short SQL rule for each cluster, such as `orders > 5 AND tier = 'pro'`.

A rule is fitted to one half of a sample, and its precision and recall are measured on the other.
"""

from collections.abc import Mapping, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

from clusterreport.engines import Bools, Floats, Ints
from clusterreport.evaluation.segments.rule_conditions import (
    BINS,
    BinnedColumn,
    Condition,
    binned_categories,
    binned_numbers,
)
from clusterreport.evaluation.segments.rule_text import as_sql
from clusterreport.evaluation.segments.sample import RowSample, by_values
from clusterreport.sources.sql.dialects import SqlDialect

POOREST = 0.6
"""The lowest precision and recall that a rule may have."""
FEWEST_TESTED = 5
"""A cluster gets no rule unless this many of its items were held out to test it."""

_RECALL_WEIGHTS = 4, 2, 1
"""The weight of recall when the first, the second and the third condition is chosen.

A later condition can raise precision but can't win back recall, so recall weighs more at first.
"""
_PROMISING = 12
"""A rule is sought among this many columns: those that best single out the cluster on their own."""
_WORTH_A_CONDITION = 0.01
"""A condition is kept only if it raises the F1 score by this much."""
_WORTH_A_DIGIT = 0.005
"""A rounder limit is preferred if it lowers the F1 score by no more than this."""


class SqlRule(NamedTuple):
    """A cluster's rule, with its precision and recall on the held-out rows.

    The fields are named after their columns in the result's `clusters` table.
    """

    rule: str
    rule_precision: float
    rule_recall: float


class RuleColumn(NamedTuple):
    """A column that a rule may use.

    Attributes:
        name: The user's name for it.
        is_amount: Whether it holds amounts, which get limits. Other columns get lists of levels.
        nulls: The numbers that were read as null. The source still has them, so a rule must not
            select them.
    """

    name: str
    is_amount: bool
    nulls: Sequence[float] = ()


class RuleFinder:
    """Finds rules over some columns of a sample, for any of its clusterings.

    Args:
        sample: The rows to fit and test the rules on.
        columns: The sample's columns that a rule may use. Of two equally good, it takes the first.
        fewest: A rule never names a level that fewer sampled rows than this have.
        dialect: The SQL to write the rules in.
        seed: The seed for splitting the sample in two.
    """

    def __init__(
        self,
        sample: RowSample,
        columns: Mapping[str, RuleColumn],
        fewest: int,
        dialect: SqlDialect,
        seed: int,
    ) -> None:
        self._dialect = dialect
        self._sample = sample = by_values(sample, list(columns))
        self._columns: list[BinnedColumn] = []
        for index, (source_column, (name, is_amount, nulls)) in enumerate(columns.items()):
            values = sample.values[source_column]
            if is_amount:
                column = binned_numbers(index, name, values)
            else:
                column = binned_categories(index, name, values, sample.drawn, fewest)
            self._columns.append(column._replace(nulls=nulls))

        # A row of the sample may hold several equal items, and each is held out or not on its own.
        # `_test` and `_fit` are the row's weights in the two halves.
        self._held_out = np.random.default_rng(seed).binomial(sample.drawn.astype(np.int64), 0.5)
        self._test = sample.stands_for * self._held_out / sample.drawn
        self._fit = sample.stands_for - self._test
        self._is_fitted = self._held_out < sample.drawn

        self._bins = np.array([column.bins for column in self._columns], np.uint8)
        # Caches `_selected_weight` over all labelled rows, for each label column.
        self._labelled_weight: dict[str, Floats] = {}
        # Every column's `selects`, padded with zeros to the shape (columns, conditions, bins).
        most = max(len(column.conditions) for column in self._columns)
        self._selects = np.zeros((len(self._columns), max(most, 1), BINS))
        for selects, column in zip(self._selects, self._columns, strict=True):
            selects[: len(column.selects)] = column.selects

    def rule(self, column: str, code: int, labels: int) -> SqlRule | None:
        """Return the rule for the cluster `code` of a label column, or None if it has no good one.

        `labels` is the number of labels in the column. Rows with no label play no part.
        """
        codes = self._sample.codes[column]
        inside = codes == code
        labelled = codes < labels
        if self._held_out[inside].sum() < FEWEST_TESTED or not self._fit[inside].any():
            return None
        rows = labelled & self._is_fitted
        promising = self._promising_columns(column, inside, rows)
        conditions = self._fit_conditions(inside, rows, promising)
        if not conditions:
            return None

        met = self._met(conditions, labelled)
        members_met = self._test[met & inside].sum()
        if not members_met:
            return None
        size = self._test[inside].sum()
        precision = members_met / self._test[met].sum()
        recall = members_met / size
        chance = size / self._test[labelled].sum()
        # The precision must also be at least halfway from chance to 1.
        if min(precision, recall) < POOREST or 2 * precision < 1 + chance:
            return None
        conditions.sort(key=lambda condition: (condition.column, not condition.above))
        sql = " AND ".join(
            as_sql(condition, self._columns[condition.column], self._dialect)
            for condition in conditions
        )
        return SqlRule(sql, min(precision, 1.0), min(recall, 1.0))

    def _promising_columns(self, label_column: str, inside: Bools, rows: Bools) -> Ints:
        """Return the indexes of the columns whose best single condition scores highest."""
        all_columns = np.arange(len(self._columns))
        if label_column not in self._labelled_weight:
            self._labelled_weight[label_column] = self._selected_weight(rows, all_columns)
        selected = self._labelled_weight[label_column]
        members = self._selected_weight(rows & inside, all_columns)
        scores = members / (selected + _RECALL_WEIGHTS[0] * self._fit[inside].sum())
        best_first = np.argsort(-scores.max(axis=1).round(12), kind="stable")
        return np.sort(best_first[:_PROMISING])

    def _fit_conditions(self, inside: Bools, rows: Bools, columns: Ints) -> list[Condition]:
        """Return up to three conditions on `columns` that pick the cluster out from `rows`.

        `inside` marks the cluster's rows. Here and in the methods below, `hits` is the fitting
        weight of each row in the cluster and 0 elsewhere, and `size` is the total of `hits`.
        """
        hits = self._fit * inside
        size = self._fit[inside].sum()

        def f1(conditions: Sequence[Condition]) -> float:
            met = self._met(conditions, rows)
            return float(2 * (hits @ met) / (self._fit @ met + size))

        chosen: list[Condition] = []

        def without(index: int) -> list[Condition]:
            return chosen[:index] + chosen[index + 1 :]

        # Add the best condition, one at a time. Give up if the result is far from good enough.
        for recall_weight in _RECALL_WEIGHTS:
            best = self._best(hits, self._met(chosen, rows), recall_weight * size, columns)
            if best is not None:
                chosen.append(best)
        if f1(chosen) < POOREST * 0.8:
            return []
        # Choose each condition but the last again, now that the others are known.
        for index in range(len(chosen) - 1):
            best = self._best(hits, self._met(without(index), rows), size, columns)
            if best is not None:
                chosen[index] = best
        # Settle the limits before dropping any condition. Otherwise a condition could be kept only
        # because it makes up for the coarse bins of another.
        for index, condition in enumerate(chosen):
            if not condition.levels:
                others_met = self._met(without(index), rows)
                chosen[index] = self._rounded(condition, hits, others_met, size)
        # Drop the conditions that add too little.
        for index in reversed(range(len(chosen))):
            if f1(without(index)) > f1(chosen) - _WORTH_A_CONDITION:
                del chosen[index]
        return chosen

    def _selected_weight(self, rows: Bools, columns: Ints) -> Floats:
        """Return the fitting weight of the `rows` that each condition on `columns` selects.

        The result has the shape (columns, conditions).
        """
        index = np.flatnonzero(rows)
        weights = self._fit[index]
        counts = np.array(
            [np.bincount(bins, weights, BINS) for bins in self._bins[columns].take(index, 1)]
        )
        selected: Floats = (self._selects[columns] @ counts[:, :, None])[:, :, 0]
        return selected

    def _best(self, hits: Floats, rows: Bools, size: float, columns: Ints) -> Condition | None:
        """Return the condition with the best F-score on `rows`, or None if every score is 0.

        Passing a multiple of the cluster's size as `size` gives recall that much more weight.
        """
        members = self._selected_weight(rows & (hits > 0), columns)
        selected = self._selected_weight(rows, columns)
        scores = (members / (selected + size)).round(12)
        position, index = np.unravel_index(scores.argmax(), scores.shape)
        if not scores[position, index]:
            return None
        column: BinnedColumn = self._columns[columns[position]]
        return column.conditions[index]

    def _rounded(self, condition: Condition, hits: Floats, rows: Bools, size: float) -> Condition:
        """Return the condition with the roundest limit that is nearly as good as the best."""
        values = self._columns[condition.column].values
        order = np.flatnonzero(rows & ~np.isnan(values))
        order = order[np.argsort(values[order])]
        values = values[order]
        # `scores[i]` is the F1 score of a limit that has the first i sorted values at or below it.
        below = np.cumsum([hits[order], self._fit[order]], axis=1)
        below = np.pad(below, ((0, 0), (1, 0)))
        if condition.above:
            members, selected = below[:, -1:] - below
        else:
            members, selected = below
        scores = 2 * members / (selected + size)

        # The best limit lies in a gap between two neighbouring finite values, `low` and `high`.
        gaps = np.flatnonzero(
            (values[1:] > values[:-1]) & np.isfinite(values[1:]) & np.isfinite(values[:-1])
        )
        if not gaps.size:
            return condition
        best = gaps[scores[gaps + 1].argmax()]
        low, high = values[best : best + 2]
        middle = low / 2 + high / 2

        # Try the multiples of ever finer units (such as 100, 50, 10, 5) on each side of `middle`.
        largest_power = floor(log10(max(abs(low), abs(high))))
        for power in range(largest_power, largest_power - 16, -1):
            for digit, exponent in ((1, power), (5, power - 1)):
                unit = digit * 10.0**exponent
                units = middle / unit
                for multiple in sorted({floor(units), ceil(units)}, key=lambda n: abs(n - units)):
                    limit = float(f"{multiple * digit}e{exponent}")
                    score = scores[np.searchsorted(values, limit, "right")]
                    # In a wide gap, avoid the edges, since rows outside the sample may cross them.
                    at_edge = high - low > unit and abs(limit - middle) > (high - low) / 3
                    if score >= scores[best + 1] - _WORTH_A_DIGIT and not at_edge:
                        return condition._replace(limit=limit)
        return condition._replace(limit=low)

    def _met(self, conditions: Sequence[Condition], rows: Bools) -> Bools:
        """Return which of `rows` meet all the conditions."""
        for condition in conditions:
            rows = rows & self._columns[condition.column].meets(condition)
        return rows
