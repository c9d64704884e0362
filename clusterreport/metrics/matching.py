"""Scores that pair clusters with classes: purity, best matchings and BCubed."""

from collections.abc import Callable

import numpy as np

from clusterreport.engines.reductions import Contingency, Floats, Ints
from clusterreport.metrics.measure import past_limit, undefined
from clusterreport.metrics.numerics import assignment

TOO_TANGLED = past_limit(
    "The clusters are too many and too tangled for an exact matching: the limit is "
    f"{assignment.MAX_TANGLED_CELLS:,} contested cells and {assignment.MAX_STEPS:,} search steps."
)
ONE_CLASS = undefined("one_class", "The reference has one class, which leaves nothing to rescale.")


def _private(codes: Ints, loose: int | None) -> Ints:
    """Give each cell of singletons a code of its own, as no other cell competes for them."""
    if loose is None:
        return codes
    is_loose = codes == loose
    return np.where(is_loose, codes.max() + np.cumsum(is_loose), codes)


def _matched_items(table: Contingency, cells: Ints) -> Ints:
    """Singletons on both sides all match; on one side only, one of them does."""
    if table.loose_row is None or table.loose_column is None:
        return table.shared[cells]
    both = (table.row[cells] == table.loose_row) & (table.column[cells] == table.loose_column)
    return np.where(both, table.weight[cells], table.shared[cells])


def _best(table: Contingency, gain: Floats) -> Ints | None:
    rows, columns = _private(table.row, table.loose_row), _private(table.column, table.loose_column)
    return assignment.best_matching(rows, columns, gain)


def matched_cells(table: Contingency) -> Ints | None:
    """The cells of the one-to-one matching with the most items; None past the limits."""
    return _best(table, table.shared.astype(np.float64))


def matched_items(table: Contingency, matched: Ints) -> int:
    return int(_matched_items(table, matched).sum())


def nca(table: Contingency) -> float | None:
    """The mean share of a class in its matched cluster, with 1/k at 0. Needs two classes."""
    cells = _best(table, table.shared / table.class_size)
    if cells is None:
        return None
    shares = float((_matched_items(table, cells) / table.class_size[cells]).sum())
    return (shares - 1) / (table.groups[0] - 1)


def purity(table: Contingency) -> float:
    """The share of items that belong to their cluster's most common class."""
    largest = np.zeros(table.column.max() + 1, np.int64)
    np.maximum.at(largest, table.column, table.shared)
    if table.loose_column is not None and table.loose_column < len(largest):
        largest[table.loose_column] = table.weight[table.column == table.loose_column].sum()
    return int(largest.sum()) / table.items


def bcubed_precision(table: Contingency) -> float:
    """The share of an item's cluster that has its class, averaged over items."""
    return float((table.shared / table.cluster_size * table.weight).sum()) / table.items


def bcubed_recall(table: Contingency) -> float:
    """The share of an item's class that is in its cluster, averaged over items."""
    return float((table.shared / table.class_size * table.weight).sum()) / table.items


def bcubed_f1(table: Contingency) -> float:
    """The harmonic mean of BCubed precision and recall."""
    return _harmonic(bcubed_precision(table), bcubed_recall(table))


def bcubed_by_chance(table: Contingency) -> dict[str, float]:
    """Shuffled, an item matches itself, and each companion as often as any pair does."""

    def expected(groups: int, together: int) -> float:
        itself = groups / table.items
        return itself + (1 - itself) * together / max(table.pairs.total, 1)

    precision = expected(table.groups[1], table.pairs.reference)
    recall = expected(table.groups[0], table.pairs.clustering)
    f1 = _harmonic(precision, recall)
    return {"bcubed_precision": precision, "bcubed_recall": recall, "bcubed_f1": f1}


def _harmonic(first: float, second: float) -> float:
    return 2 * first * second / (first + second)


SCORES: dict[str, Callable[[Contingency], float]] = {
    score.__name__: score for score in (purity, bcubed_precision, bcubed_recall, bcubed_f1)
}
