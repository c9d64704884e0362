"""How far one item moves a score: the derivatives from which the intervals are built.

An item's influence depends only on its cell, so these stand in for a jackknife over rows at the
cost of a few passes over the cells, and never subtract two nearly equal scores.
"""

from collections.abc import Callable
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from clusterreport.engines.reductions import Bools, Contingency, Floats, Ints
from clusterreport.metrics import pairs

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


Family = Callable[[Contingency], Callable[[str], Influence]]
"""Does the work that its metrics share, and returns the function that finishes each."""


def pair_counting(table: Contingency) -> Callable[[str], Influence]:
    """An item adds a pair for each other item in its cell, in its class and in its cluster."""
    linear = _linear(table, lambda sizes: np.subtract(sizes, 1, out=sizes))
    _, reference, clustering, total = table.pairs

    def influence(metric: str) -> Influence:
        score = pairs.SCORES[metric](table.pairs)
        return linear(score, slopes(metric, score))

    def slopes(metric: str, score: float) -> Slopes:
        # Where a denominator is 0 the score rests on a convention, which one pair overturns.
        classes, clusters = max(reference, 1), max(clustering, 1)
        match metric:
            case "rand":
                return 2 / total, -1 / total, -1 / total
            case "ari":
                scale = (reference + clustering) * total - 2 * reference * clustering or total
                return (
                    2 * total / scale,
                    -(2 * clustering * (1 - score) + score * total) / scale,
                    -(2 * reference * (1 - score) + score * total) / scale,
                )
            case "fowlkes_mallows":
                return 1 / sqrt(classes * clusters), -score / 2 / classes, -score / 2 / clusters
            case "pair_precision":
                return 1 / clusters, 0.0, -score / clusters
            case "pair_recall":
                return 1 / classes, -score / classes, 0.0
        either = reference + clustering or 1
        return 2 / either, -score / either, -score / either

    return influence


def information(table: Contingency) -> Callable[[str], Influence]:
    """An item adds to each entropy its surprise, less the average surprise.

    AMI is given NMI's influence and score: in the population they are one number.
    """
    items = table.items
    linear = _linear(table, lambda sizes: np.log(sizes, out=sizes))
    reference, clustering, mutual, *conditional = table.information
    mean = (reference + clustering) / 2
    seen, unseen = _entropy_shortfalls(table)

    def influence(metric: str) -> Influence:
        if metric == "vi":
            score, slopes = sum(conditional), np.array([-2.0, 1.0, 1.0])
        else:
            scale, from_reference, from_clustering = {
                "mi": (1.0, 0.0, 0.0),
                "homogeneity": (reference, 1.0, 0.0),
                "completeness": (clustering, 0.0, 1.0),
            }.get(metric, (mean, 0.5, 0.5))
            score = mutual / scale
            slopes = np.array([1, score * from_reference - 1, score * from_clustering - 1]) / scale
        slopes /= items
        # The allowances for unseen groups are bounds, so one may not cancel another.
        return linear(score, tuple(slopes))._replace(
            optimism=max(float(slopes @ seen + slopes.clip(min=0) @ unseen), 0.0),
            pessimism=max(-float(slopes @ seen + slopes.clip(max=0) @ unseen), 0.0),
        )

    return influence


def bcubed(table: Contingency) -> Callable[[str], Influence]:
    """An item brings its own share, and changes the share of everyone in its group."""
    precision = _shares(table, table.column, table.cluster_size)
    recall = _shares(table, table.row, table.class_size)

    def influence(metric: str) -> Influence:
        if metric != "bcubed_f1":
            return precision if metric == "bcubed_precision" else recall
        total = precision.score + recall.score
        one, other = 2 * (recall.score / total) ** 2, 2 * (precision.score / total) ** 2
        return Influence(
            score=2 * precision.score * recall.score / total,
            cell=one * precision.cell + other * recall.cell,
            weight=table.weight,
            fall=one * precision.fall + other * recall.fall,
            rise=one * precision.rise + other * recall.rise,
            optimism=one * precision.optimism + other * recall.optimism,
        )

    return influence


def purity(table: Contingency) -> Callable[[str], Influence]:
    """An item counts if its class leads its cluster."""
    leads, clear = _leaders(table.weight, table.column)
    optimism = _luck(table.weight[leads & ~clear], table.groups[0])
    return lambda _: _proportion(leads, table.weight, optimism)


def accuracy(table: Contingency, score: float) -> Influence:
    """Matched items against the others, as two cells: the matching itself is not needed."""
    leads_row, clear_in_row = _leaders(table.weight, table.row)
    leads_column, clear_in_column = _leaders(table.weight, table.column)
    contested = ~(clear_in_row & clear_in_column)
    choices = max(table.groups)
    optimism = min(
        _luck(table.weight[leads & contested], choices) for leads in (leads_row, leads_column)
    )
    matched = round(score * table.items)
    weight = np.array([matched, table.items - matched])
    return _proportion(np.array([True, False]), weight, optimism)


def lone_items(table: Contingency) -> list[int]:
    """How many items are alone in their cell, in their class and in their cluster."""
    sizes = table.shared, table.class_size, table.cluster_size
    return [int(table.weight.sum(where=size == 1)) for size in sizes]


def _linear(
    table: Contingency, transform: Callable[[Floats], Floats]
) -> Callable[[float, Slopes], Influence]:
    """For scores on which an item acts through the sizes of its cell, class and cluster."""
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
    """The three sizes, one column a place, where a new item would do the most harm or good.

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
    """By how much a sample understates the joint, class and cluster entropies, times the items.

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
    """The influence on the mean, over items, of the share of an item's group that is like it."""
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
    """One largest cell of each group, and those among them that lead by two standard errors."""
    top, runner_up, place = np.zeros((3, group.max() + 1), dtype=np.int64)
    np.maximum.at(top, group, weight)
    tied = np.flatnonzero(weight == top[group])
    place[group[tied]] = tied
    leads = np.zeros(len(weight), dtype=bool)
    leads[place[top > 0]] = True
    np.maximum.at(runner_up, group, weight * ~leads)
    clear = top - runner_up > 2 * np.sqrt(top + runner_up)
    return leads, leads & clear[group]


def _luck(leaders: Ints, choices: int) -> float:
    """A bound on the items that cells gain by being picked as the largest of `choices` equals."""
    return float(np.minimum(leaders, np.sqrt(2 * log(choices) * leaders)).sum())


def _proportion(counted: Bools, weight: Ints, lucky_items: float) -> Influence:
    items = int(weight.sum())
    score = int(weight @ counted) / items
    cell = (counted - score) / items
    return Influence(score, cell, weight, score / items, (1 - score) / items, lucky_items / items)
