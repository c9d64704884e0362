"""Pair counting: scores from the pairs of items that each side keeps together."""

from collections.abc import Callable
from math import sqrt

from clusterreport.engines.reductions import Pairs


def _ratio(part: int, whole: int, pairs: Pairs) -> float:
    """One correctly rounded division; 0/0 is 1 for identical partitions, and 0 otherwise."""
    return part / whole if whole else float(pairs.identical)


def rand(pairs: Pairs) -> float:
    """The share of pairs on which both sides agree: together in both, or apart in both."""
    disagreements = pairs.reference + pairs.clustering - 2 * pairs.both
    return _ratio(pairs.total - disagreements, pairs.total, pairs)


def ari(pairs: Pairs) -> float:
    """Rand, rescaled so that chance is 0; from -0.5 to 1."""
    both, reference, clustering, total = pairs
    expected = 2 * reference * clustering
    return _ratio(2 * both * total - expected, (reference + clustering) * total - expected, pairs)


def fowlkes_mallows(pairs: Pairs) -> float:
    """The geometric mean of pair precision and pair recall."""
    return sqrt(_ratio(pairs.both**2, pairs.reference * pairs.clustering, pairs))


def pair_precision(pairs: Pairs) -> float:
    """Of the pairs that share a cluster, the share that also share a class."""
    return _ratio(pairs.both, pairs.clustering, pairs)


def pair_recall(pairs: Pairs) -> float:
    """Of the pairs that share a class, the share that also share a cluster."""
    return _ratio(pairs.both, pairs.reference, pairs)


def pair_f1(pairs: Pairs) -> float:
    """The harmonic mean of pair precision and pair recall."""
    return _ratio(2 * pairs.both, pairs.reference + pairs.clustering, pairs)


def by_chance(pairs: Pairs) -> Pairs:
    """The counts expected of shuffled labels, all times `total` so that they stay whole.

    With the sizes fixed, every score here is linear in `both`, so its value on these counts
    is its exact expectation.
    """
    _, reference, clustering, total = pairs
    return Pairs(reference * clustering, reference * total, clustering * total, total * total)


SCORES: dict[str, Callable[[Pairs], float]] = {
    score.__name__: score
    for score in (rand, ari, fowlkes_mallows, pair_precision, pair_recall, pair_f1)
}
