"""The metrics straight from their definitions, sharing no code with the package."""

from collections import Counter
from fractions import Fraction
from itertools import combinations, permutations
from math import log

import numpy as np
from sklearn import metrics


def by_sklearn(truth, pred):
    return {
        "rand": metrics.rand_score(truth, pred),
        "ari": metrics.adjusted_rand_score(truth, pred),
        "fowlkes_mallows": metrics.fowlkes_mallows_score(truth, pred),
        "mi": metrics.mutual_info_score(truth, pred),
        "nmi": metrics.normalized_mutual_info_score(truth, pred),
        "ami": metrics.adjusted_mutual_info_score(truth, pred),
        "homogeneity": metrics.homogeneity_score(truth, pred),
        "completeness": metrics.completeness_score(truth, pred),
        "v_measure": metrics.v_measure_score(truth, pred),
    }


def best_assignment(truth, pred, gain):
    """The greatest total of gain(class, cluster) over every one-to-one matching."""
    classes, clusters = sorted(set(truth)), sorted(set(pred))
    padded = clusters + [None] * (len(classes) - len(clusters))
    return max(
        sum(gain(one, other) for one, other in zip(classes, chosen, strict=True))
        for chosen in permutations(padded, len(classes))
    )


def by_brute_force(truth, pred):
    """The metrics that scikit-learn lacks, in exact arithmetic where they are rational."""
    n, items = len(truth), list(zip(truth, pred, strict=True))
    cells, classes, clusters = Counter(items), Counter(truth), Counter(pred)
    pairs = [(a[0] == b[0], a[1] == b[1]) for a, b in combinations(items, 2)]
    both = sum(t and p for t, p in pairs)
    in_truth, in_pred = sum(t for t, _ in pairs), sum(p for _, p in pairs)
    precision = sum(Fraction(cells[t, p], clusters[p]) for t, p in items) / n
    recall = sum(Fraction(cells[t, p], classes[t]) for t, p in items) / n
    k = len(classes)
    mean_share = best_assignment(truth, pred, lambda t, p: Fraction(cells[t, p], classes[t])) / k

    def entropy(counts):
        return -sum(size / n * log(size / n) for size in counts.values())

    exact = {
        "pair_precision": Fraction(both, in_pred),
        "pair_recall": Fraction(both, in_truth),
        "pair_f1": Fraction(2 * both, in_truth + in_pred),
        "vi": 2 * entropy(cells) - entropy(classes) - entropy(clusters),
        "purity": Fraction(sum(max(cells[t, p] for t in classes) for p in clusters), n),
        "accuracy": Fraction(best_assignment(truth, pred, lambda t, p: cells[t, p]), n),
        "nca": (mean_share - Fraction(1, k)) / (1 - Fraction(1, k)),
        "bcubed_precision": precision,
        "bcubed_recall": recall,
        "bcubed_f1": 2 * precision * recall / (precision + recall),
    }
    return {key: float(value) for key, value in exact.items()}


def direct_silhouettes(points, labels, distance="euclidean"):
    """From coordinate differences, which don't cancel as scikit-learn's products do."""
    from scipy.spatial.distance import cdist

    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    members = np.eye(len(sizes))[codes]
    name = {"manhattan": "cityblock"}.get(distance, distance)
    sums = np.vstack(
        [
            cdist(part, points, name) @ members
            for part in np.array_split(points, 1 + len(points) // 500)
        ]
    )
    own = sums[np.arange(len(codes)), codes] / np.maximum(sizes[codes] - 1, 1)
    nearest = np.where(members > 0, np.inf, sums / sizes).min(axis=1)
    larger = np.maximum(own, nearest)
    return np.where(sizes[codes] > 1, (nearest - own) / np.where(larger > 0, larger, 1), 0)


def noisy_copy(random, labels, keep, clusters):
    """`labels`, with all but the share `keep` redrawn among `clusters`."""
    drawn = random.integers(0, clusters, len(labels))
    return np.where(random.random(len(labels)) < keep, labels % clusters, drawn)


def blobs(random, rows, clusters, width, spread=3.0):
    labels = random.integers(0, clusters, rows)
    centres = random.normal(0, spread, (clusters, width))
    return centres[labels] + random.normal(size=(rows, width)), labels


def values(result, clustering=None):
    scores = result.scores if clustering is None else result.scores.filter(clustering=clustering)
    return dict(scores.select("metric", "value").iter_rows())


def separate_blobs(rows, clusters, width, imbalance=1):
    """Unit blobs on a grid, 12 apart: the points, their labels, and their offsets in the blob."""
    random = np.random.default_rng(0)
    side = int(np.ceil(clusters ** (1 / width))) + 1
    centres = 12 * np.column_stack(np.unravel_index(np.arange(clusters), (side,) * width))
    shares = np.geomspace(imbalance, 1, clusters)
    labels = random.permutation(
        np.searchsorted(shares.cumsum() / shares.sum(), np.arange(rows) / rows)
    )
    offsets = random.normal(size=(rows, width))
    return centres[labels] + offsets, labels, offsets
