"""Whether two labellings keep more pairs together than shuffled labels would."""

from collections import Counter
from fractions import Fraction
from math import perm, sqrt

import numpy as np

from clusterreport.engines import Contingency, Ints

_LEVEL = 0.05
_Z = 1.6448536269514722
# By Cantelli's inequality, no distribution has more than 5% this many deviations above its mean.
_CERTAIN = sqrt(1 / _LEVEL - 1)
_SHUFFLES = 499
_MOST_SHUFFLED = 500
_SMOOTH_OVERLAP = 10

Sizes = dict[int, int]
"""How many groups there are of each size."""


def above_chance(table: Contingency) -> bool | None:
    """Return the outcome of a one-sided test at 5%, or None if all shuffles give one count."""
    sides = _sizes(*table.sizes[0]), _sizes(*table.sizes[1])
    mean, variance, third = null_moments(*sides)
    if not variance:
        return None
    deviation = sqrt(variance)
    score = float(table.pairs.both - mean) / deviation
    if not 1 < score < _CERTAIN:
        return score > 1
    # Where few items lie outside the largest groups, the count takes a few far-apart values, and
    # no curve through its moments will do.
    outside = [table.items - max(sizes) for sizes in sides]
    if min(outside) <= _MOST_SHUFFLED:
        counts = shuffled_counts(*sorted(sides, key=max, reverse=True))
        as_high = sum(count >= table.pairs.both for count in counts)
        return (as_high + 1) / (_SHUFFLES + 1) <= _LEVEL
    if outside[0] * outside[1] < _SMOOTH_OVERLAP * table.items:
        return False
    skew = float(third / variance) / deviation
    # Cornish and Fisher's quantile, with a continuity correction.
    return score - 0.5 / deviation > _Z + max(skew, 0.0) * (_Z**2 - 1) / 6


def null_moments(classes: Sizes, clusters: Sizes) -> tuple[Fraction, Fraction, Fraction]:
    """Return the exact mean, variance and third central moment of `pairs.both`, shuffled."""
    edge, triple, quadruple, two_edges, triple_and_edge, three_edges = (
        Fraction(in_classes * in_clusters, in_all or 1)
        for in_classes, in_clusters, in_all in zip(
            _patterns(classes),
            _patterns(clusters),
            _patterns({_items(classes): 1}),
            strict=True,
        )
    )
    # Powers of the number of ordered pairs, expanded by the ways in which pairs can overlap.
    square = two_edges + 4 * triple + 2 * edge
    cube = three_edges + 12 * triple_and_edge + 32 * quadruple + 4 * two_edges + 24 * triple
    cube += 2 * square
    return edge / 2, (square - edge**2) / 4, (cube - 3 * edge * square + 2 * edge**3) / 8


def shuffled_counts(classes: Sizes, clusters: Sizes) -> list[int]:
    """Return `pairs.both` in seeded shuffles. Only items outside the largest class are dealt."""
    others = _expanded(classes)[:-1]
    dealt_class = np.repeat(np.arange(len(others)), others)
    random, items = np.random.default_rng(0), _items(classes)
    seat = np.array(
        [random.choice(items, len(dealt_class), replace=False) for _ in range(_SHUFFLES)]
    )
    # Seats are in order of cluster size; a cluster is known by its first seat.
    distinct, groups = np.array(sorted(clusters.items())).T
    ends = np.cumsum(distinct * groups)
    block = np.searchsorted(ends, seat, side="right")
    size = distinct[block]
    cluster = seat - (seat - ends[block]) % size
    # The largest class has every pair of a cluster, but for those with a dealt item.
    lost = (size - 1).sum(axis=1) - _equal_pairs(cluster)
    kept = _equal_pairs(cluster * len(others) + dealt_class)
    in_clusters = _patterns(clusters)[0] // 2
    return [in_clusters + change for change in (kept - lost).tolist()]


def _equal_pairs(keys: Ints) -> Ints:
    """Return the number of pairs of equal entries in each row."""
    keys, position = np.sort(keys), np.arange(keys.shape[1])
    run_starts = np.maximum.accumulate(np.where(np.diff(keys, prepend=-1) > 0, position, 0), axis=1)
    counts: Ints = (position - run_starts).sum(axis=1)
    return counts


def _sizes(sizes: Ints, groups: Ints) -> Sizes:
    return Counter(dict(zip(sizes.tolist(), groups.tolist(), strict=True)))


def _expanded(sizes: Sizes) -> list[int]:
    return sorted(size for size, groups in sizes.items() for _ in range(groups))


def _items(sizes: Sizes) -> int:
    return sum(size * groups for size, groups in sizes.items())


def _patterns(sizes: Sizes) -> tuple[int, ...]:
    """Count the ordered choices of items that are together as 2, 3, 4, 2+2, 3+2 and 2+2+2."""
    edge, triple, quadruple = (
        sum(groups * perm(size, taken) for size, groups in sizes.items()) for taken in (2, 3, 4)
    )
    two_edges = edge * edge - 4 * triple - 2 * edge
    triple_and_edge = triple * edge - 6 * quadruple - 6 * triple
    three_edges = two_edges * edge - 8 * triple_and_edge - 4 * two_edges - 8 * quadruple
    return edge, triple, quadruple, two_edges, triple_and_edge, three_edges
