"""95% intervals for the sampling of rows: of a score, and of the gap between two clusterings."""

from collections.abc import Mapping
from functools import cache
from math import hypot, inf, log, nextafter, sqrt

import numpy as np

from clusterreport.engines.reductions import Contingency, Ints
from clusterreport.metrics import pairs
from clusterreport.metrics.uncertainty import influence
from clusterreport.metrics.uncertainty.influence import Family, Influence
from clusterreport.metrics.uncertainty.significance import above_chance

__all__ = ["PAIRED", "above_chance", "intervals", "paired_interval"]

_IN_NATS = ("mi", "vi")
_INFORMATION = (*_IN_NATS, "nmi", "ami", "homogeneity", "completeness", "v_measure")
_FAMILIES: dict[str, Family] = {
    **dict.fromkeys(pairs.SCORES, influence.pair_counting),
    **dict.fromkeys(_INFORMATION, influence.information),
    **dict.fromkeys(("bcubed_precision", "bcubed_recall", "bcubed_f1"), influence.bcubed),
    "purity": influence.purity,
}
PAIRED = frozenset(_FAMILIES)
"""The metrics for which `paired_interval` can answer."""

_Z = 1.959963984540054

# Whether there is an interval depends on the sizes of the classes and clusters, never on how well
# they agree: a rule that read the cells would print mostly for lucky samples, and cover less.
_FEWEST_ITEMS = 20
_ITEMS_A_GROUP = 20
_ITEMS_A_CELL = 10
_ITEMS_A_LONE_ITEM = 500

_NO_METHOD = "No interval: there is no reliable method for this score."
_FEW_ITEMS = f"No interval: fewer than {_FEWEST_ITEMS} rows."
_TRIVIAL = "No interval: one side puts all rows in one group, or each row in its own."
_LOOSE = "No interval: with noise as singletons, this score changes with the number of rows."
_SPARSE = "No interval: with so few rows for so many groups, this score is biased."
_LONE = "No interval: groups of a single row are common here, which biases this score."


def intervals(
    table: Contingency, values: Mapping[str, float]
) -> dict[str, tuple[float, float] | str]:
    """For each score in `values`, its 95% interval, or a note on why it has none."""
    prepared = cache(lambda family: family(table))
    biased = cache(lambda items_a_cell: _bias_note(table, items_a_cell))

    def interval(metric: str, value: float) -> tuple[float, float] | str:
        if metric not in _FAMILIES and metric != "accuracy":
            return _NO_METHOD
        if table.items < _FEWEST_ITEMS:
            return _FEW_ITEMS
        if _is_trivial(table):
            return _TRIVIAL
        items_a_cell = _ITEMS_A_CELL if metric in _INFORMATION else 0
        if metric not in pairs.SCORES and (note := biased(items_a_cell)):
            return note
        if metric == "accuracy":
            effect = influence.accuracy(table, value)
        else:
            effect = prepared(_FAMILIES[metric])(metric)
        return _interval(effect, value, *_range(metric, table))

    return {metric: interval(metric, value) for metric, value in values.items()}


def paired_interval(
    metric: str,
    first: Contingency,
    second: Contingency,
    first_cell: Ints,
    second_cell: Ints,
    weight: Ints,
    difference: float,
) -> tuple[float, float] | None:
    """The 95% interval for `difference`: the first clustering's score less the second's.

    Both are scored against one truth on the same rows. Each entry of the three arrays is a cell
    of truth by first by second: its place in either table, and its items. None where no interval
    is calibrated; a handful of rows gets every possible difference, so that it decides nothing.
    """
    if metric not in PAIRED:
        return None
    least, most = _range(metric, first)
    span = most - least
    if first.items < _FEWEST_ITEMS:
        return min(-span, difference), max(span, difference)
    if metric not in pairs.SCORES and any(
        _is_trivial(table) or _bias_note(table) for table in (first, second)
    ):
        return None
    one, other = (_FAMILIES[metric](table)(metric) for table in (first, second))
    gap = Influence(
        score=one.score - other.score,
        cell=one.cell[first_cell] - other.cell[second_cell],
        weight=weight,
        fall=max(one.fall, other.rise),
        rise=max(one.rise, other.fall),
        optimism=one.optimism + other.pessimism,
        pessimism=one.pessimism + other.optimism,
    )
    return _interval(gap, difference, -span, span)


def _interval(effect: Influence, value: float, least: float, most: float) -> tuple[float, float]:
    """The sampling error, on either side of a stretch that holds the value and allows for bias."""
    below, above = _sampling_error(effect)
    low = min(effect.score - effect.optimism, value) - below
    high = max(effect.score + effect.pessimism, value) + above
    # On enough rows the error is lost in rounding, which must not close the interval.
    low = max(min(low, nextafter(value, -inf)), least)
    high = min(max(high, nextafter(value, inf)), most)
    return min(low, value), max(high, value)


def _sampling_error(effect: Influence) -> tuple[float, float]:
    """How far the interval reaches below and above the score.

    On a well-filled table both are 1.96 jackknife standard errors. Where a few items carry the
    variance, a sample that happens to lack them looks both extreme and precise. So each side
    reaches as far as the larger of two corrections, both after Wilson's interval for a
    proportion: one for the skew of the items seen, and one for items that were not seen.
    """
    squares = effect.cell * effect.cell
    squares *= effect.weight
    variance = float(squares.sum())
    plain = _Z * sqrt(variance)
    lean = _Z**2 / 2 * float(np.dot(squares, effect.cell)) / variance if variance else 0.0
    return (
        max(hypot(plain, lean) - lean, hypot(plain, _Z**2 * effect.fall)),
        max(hypot(plain, lean) + lean, hypot(plain, _Z**2 * effect.rise)),
    )


def _range(metric: str, table: Contingency) -> tuple[float, float]:
    if metric in _IN_NATS:
        return 0.0, log(max(table.items, 2))
    return {"ari": -0.5, "ami": -1.0}.get(metric, 0.0), 1.0


def _is_trivial(table: Contingency) -> bool:
    _, reference, clustering, total = table.pairs
    return not (0 < reference < total and 0 < clustering < total)


def _bias_note(table: Contingency, items_a_cell: int = 0) -> str | None:
    """Why a sample this thin says too little about any score but the pair-counting ones."""
    if (table.shared != table.weight).any():
        return _LOOSE
    classes, clusters = table.groups
    needed = max(_ITEMS_A_GROUP * max(classes, clusters), items_a_cell * classes * clusters)
    if table.items < needed:
        return _SPARSE
    _, *lone = influence.lone_items(table)
    return _LONE if table.items < _ITEMS_A_LONE_ITEM * max(lone) else None
