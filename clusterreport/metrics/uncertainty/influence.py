"""How far one item moves a score: the derivatives from which the intervals are built.

An item's influence depends only on its cell, so these stand in for a jackknife over rows at the
cost of a few passes over the cells, and never subtract two nearly equal scores.
"""

from collections.abc import Callable
from math import log
from typing import NamedTuple

import numpy as np

from clusterreport.engines import Bools, Contingency, Floats, Ints

Slopes = tuple[float, float, float]


class Influence(NamedTuple):
    """What sampling does to one score. All but `weight` are in the score's units."""

    score: float
    cell: Floats
    """The change that one more item in each cell would make; it averages 0 over the items."""
    weight: Ints
    fall: float
    """The most that one more item could take off, wherever it lands, empty cells included."""
    rise: float
    optimism: float = 0.0
    """An allowance for how far the score of a sample tends to lie above the population's."""
    pessimism: float = 0.0


Linear = Callable[[float, Slopes], Influence]
"""Takes a score and its slopes, by a sum over the cells, the classes and the clusters."""


def on_pairs(table: Contingency) -> Linear:
    """Return the influence on pair counts: an item pairs with its cell, class and cluster."""
    return _linear(table, lambda sizes: np.subtract(sizes, 1, out=sizes))


def on_entropies(table: Contingency) -> Linear:
    """Return the influence on entropies: an item adds its surprise, less the average one.

    Slopes are by the negated joint, class and cluster entropies: those of MI are (1, -1, -1).
    """
    linear = _linear(table, lambda sizes: np.log(sizes, out=sizes))
    seen, unseen = _entropy_shortfalls(table)

    def influence(score: float, given: Slopes) -> Influence:
        slopes = np.array(given) / table.items
        # The allowances for unseen groups are bounds, so one may not cancel another.
        return linear(score, tuple(slopes))._replace(
            optimism=max(float(slopes @ seen + slopes.clip(min=0) @ unseen), 0.0),
            pessimism=max(-float(slopes @ seen + slopes.clip(max=0) @ unseen), 0.0),
        )

    return influence


def on_bcubed(table: Contingency) -> tuple[Influence, Influence]:
    """Return the influence on precision and on recall.

    An item brings its own share, and changes the share of everyone in its group.
    """
    return _shares(table, table.column, table.cluster_size), _shares(
        table, table.row, table.class_size
    )


def mixed(
    first: Influence,
    second: Influence,
    combine: Callable[[float, float], tuple[float, float, float]],
) -> Influence:
    """Return the influence on a function of two scores, which `combine` gives with its slopes."""
    score, one, other = combine(first.score, second.score)
    return Influence(
        score=score,
        cell=one * first.cell + other * second.cell,
        weight=first.weight,
        fall=one * first.fall + other * second.fall,
        rise=one * first.rise + other * second.rise,
        optimism=one * first.optimism + other * second.optimism,
    )


def on_purity(table: Contingency) -> Influence:
    """Return the influence on purity: an item counts if its class leads its cluster."""
    leads, clear = _leaders(table.weight, table.column)
    optimism = _selection_bias(table.weight[leads & ~clear], table.groups[0])
    return _proportion(leads, table.weight, optimism)


def on_accuracy(table: Contingency, matched: int | None) -> Influence:
    """Return the influence on accuracy, from two cells: the matched items and the others."""
    assert matched is not None
    leads_row, clear_in_row = _leaders(table.weight, table.row)
    leads_column, clear_in_column = _leaders(table.weight, table.column)
    contested = ~(clear_in_row & clear_in_column)
    optimism = min(
        _selection_bias(table.weight[leads & contested], max(table.groups))
        for leads in (leads_row, leads_column)
    )
    weight = np.array([matched, table.items - matched])
    return _proportion(np.array([True, False]), weight, optimism)


def lone_items(table: Contingency) -> list[int]:
    """Return how many items are alone in their cell, in their class and in their cluster."""
    sizes = table.shared, table.class_size, table.cluster_size
    return [int(table.weight.sum(where=size == 1)) for size in sizes]


def _linear(table: Contingency, transform: Callable[[Floats], Floats]) -> Linear:
    """Return the influence of an item that acts by the sizes of its cell, class and cluster."""
    sizes = transform(np.array([table.shared, table.class_size, table.cluster_size], dtype=float))
    mean = (sizes @ table.weight / table.items)[:, None]
    sizes -= mean
    extremes = transform(_extreme_cells(table)) - mean

    def influence(score: float, slopes: Slopes) -> Influence:
        moves = np.dot(slopes, extremes).tolist()
        fall, rise = max(-min(moves), 0.0), max(*moves, 0.0)
        return Influence(score, np.dot(slopes, sizes), table.weight, fall, rise)

    return influence


def _extreme_cells(table: Contingency) -> Floats:
    """Return the sizes, with shape (3, cases), where a new item matters most.

    It does harm where a large class meets a large cluster that has little of it, and good where
    its class and its cluster coincide.
    """
    in_class = table.row == table.row[table.class_size.argmax()]
    in_cluster = table.column == table.column[table.cluster_size.argmax()]
    top_class, top_cluster = table.class_size.max(), table.cluster_size.max()
    next_class = table.class_size.max(where=~in_class, initial=0)
    next_cluster = table.cluster_size.max(where=~in_cluster, initial=0)
    overlap = table.shared.max(where=in_class & in_cluster, initial=0)
    agreeing = min(top_class, top_cluster)
    others = [
        (overlap, 0, 0, agreeing, 0),
        (top_class, top_class, next_class, agreeing, 0),
        (top_cluster, next_cluster, top_cluster, agreeing, 0),
    ]
    sizes: Floats = np.array(others, dtype=float) + 1
    return sizes


def _entropy_shortfalls(table: Contingency) -> tuple[Floats, Floats]:
    """Return how far a sample understates the joint, class and cluster entropies, in total.

    First Miller and Madow's half a nat a group. Then an allowance for the groups not seen: an item
    alone in its group might as well have fallen into any of the empty ones.
    """
    classes, clusters = table.groups
    seen = np.array([len(table.weight), classes, clusters])
    alone, *lone_groups = lone_items(table)
    empty = classes * clusters - len(table.weight)
    # Three strays are the most that a sample of none leaves plausible.
    strays = alone + min(empty, 3)
    unseen = [strays * log(2 + empty / max(strays, 1)), *lone_groups]
    return (seen - 1) / 2, np.array(unseen)


def _shares(table: Contingency, group: Ints, size: Ints) -> Influence:
    """Return the influence on the mean share of an item's group that is like it."""
    items = table.items
    share = table.weight / size
    in_group = np.bincount(group, share * share)[group]
    score = float(share @ table.weight) / items
    # Every item is like itself, which adds one item's worth of its group's impurity.
    impurity = np.where(size > 1, (1 - in_group) * size / np.maximum(size - 1, 1), 1.0)
    return Influence(
        score=score,
        cell=(2 * share - in_group - score) / items,
        weight=table.weight,
        fall=(float(in_group.max()) + score) / items,
        rise=(1 - score) / items,
        optimism=float(impurity @ share) / items,
    )


def _leaders(weight: Ints, group: Ints) -> tuple[Bools, Bools]:
    """Return one largest cell of each group, and those that lead by two standard errors."""
    top, runner_up, leader = np.zeros((3, group.max() + 1), dtype=np.int64)
    np.maximum.at(top, group, weight)
    tied = np.flatnonzero(weight == top[group])
    leader[group[tied]] = tied
    leads = np.zeros(len(weight), dtype=bool)
    leads[leader[top > 0]] = True
    np.maximum.at(runner_up, group, weight * ~leads)
    clear = top - runner_up > 2 * np.sqrt(top + runner_up)
    return leads, leads & clear[group]


def _selection_bias(leaders: Ints, choices: int) -> float:
    """Return a bound on the items gained by being picked as the largest of `choices` equals."""
    return float(np.minimum(leaders, np.sqrt(2 * log(choices) * leaders)).sum())


def _proportion(counted: Bools, weight: Ints, bias: float) -> Influence:
    items = int(weight.sum())
    score = int(weight @ counted) / items
    cell = (counted - score) / items
    return Influence(score, cell, weight, score / items, (1 - score) / items, bias / items)
