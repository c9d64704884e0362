"""Whether clusters are more distinct than slices of one cloud would be.

Real groups in many dimensions often touch, and so show no gap. Yet far fewer of their rows have a
neighbour in another cluster than if one shapeless cloud had been cut up. So this draws such a
cloud, slices it with k-means, and compares the two. docs/choosing.md has its record.
"""

from dataclasses import replace

import numpy as np

from clusterreport.engines import Floats, Ints
from clusterreport.metrics.numerics.points import Points
from clusterreport.metrics.numerics.walks import Neighbours, nearest_neighbours

_FAR_FEWER = 0.5
"""The clusters are distinct if under this share as many links leave them as leave the slices."""
_ENOUGH_ROWS, _MOST_CLOUDS = 2_000, 5
"""One small cloud varies too much by chance, so several are drawn: up to 2,000 rows in all."""
_MOST_DECOMPOSED = 512
"""With more features than this, a cloud is drawn without finding the principal axes."""
_VOTES, _KMEANS_ROUNDS, _KMEANS_TRIES = 3, 15, 3


def is_more_than_one_cloud(
    points: Points, near: Neighbours, codes: Ints, *, on_sphere: bool, seed: int
) -> bool:
    """Return whether the clusters are distinct. The points must have coordinates.

    Args:
        codes: Each point's label code, or -1 if it is in no cluster.
        on_sphere: Whether the points are unit vectors, as they are for the cosine distance.
    """
    clusters = np.unique(np.append(codes, -1), return_inverse=True)[1][:-1] - 1
    # Calling the rows between two clusters noise must not make the two look distinct.
    clusters = _without_noise(near, clusters)
    slices = max(2, int(clusters.max()) + 1)

    random, of_slices = np.random.default_rng(seed), []
    for _ in range(min(max(_ENOUGH_ROWS // len(points), 1), _MOST_CLOUDS)):
        cloud = _cloud_like(points.coordinates, random)
        if on_sphere:
            cloud /= np.linalg.norm(cloud, axis=1, keepdims=True)
        cloud_near = nearest_neighbours(replace(points, coordinates=cloud))
        of_slices.append(_leakage(cloud_near, _kmeans(cloud, slices, random)))
    return _leakage(near, clusters) < _FAR_FEWER * float(np.mean(of_slices))


def _leakage(near: Neighbours, clusters: Ints) -> float:
    """Return the share of links that leave their cluster, over that share for shuffled labels."""
    # A few rows on the wrong side of a border say nothing of whether the border is real.
    for _ in range(_VOTES):
        clusters = _voted(near, clusters)
    starts, ends = clusters[near.links].T
    # The 1 keeps a count of 0 from passing for certainty.
    leaving = (np.count_nonzero(starts != ends) + 1) / len(starts)
    count = clusters.max() + 1
    staying_by_chance = np.bincount(starts, minlength=count) @ np.bincount(ends, minlength=count)
    by_chance = 1 - float(staying_by_chance) / len(starts) ** 2
    return float(min(leaving / max(by_chance, 1e-9), 1))


def _voted(near: Neighbours, clusters: Ints) -> Ints:
    """Return the commonest cluster among each point's links, or its own if all are noise."""
    point, other = np.vstack([near.links, near.links[:, ::-1]]).T
    has_vote, count = clusters[other] >= 0, max(clusters.max() + 1, 1)
    cells = point[has_vote] * count + clusters[other[has_vote]]
    votes = np.bincount(cells, minlength=len(clusters) * count).reshape(-1, count)
    return np.where(votes.any(axis=1), votes.argmax(axis=1), clusters)


def _without_noise(near: Neighbours, clusters: Ints) -> Ints:
    """Give each noise point the cluster of its neighbours. Those out of reach become one more."""
    while (clusters < 0).any():
        spread = np.where(clusters < 0, _voted(near, clusters), clusters)
        if (spread == clusters).all():
            return np.where(clusters < 0, clusters.max() + 1, clusters)
        clusters = spread
    return clusters


def _cloud_like(coordinates: Floats, random: np.random.Generator) -> Floats:
    """Return as many points, with the same values in each feature and similar correlations.

    This is a Gaussian copula. A plain normal cloud would not do: skewed features stick out of the
    data like arms, and next to a normal cloud, those arms pass for groups.
    """
    # Sorting is several times quicker with each feature's values side by side.
    features = coordinates.T.copy()
    drawn = _correlated_like(_as_normal(features), random)
    for values, normal in zip(features, drawn, strict=True):
        values[normal.argsort()] = np.sort(values)
    return features.T.copy()


def _as_normal(features: Floats) -> Floats:
    """Return the normal quantile of each value's rank in its feature, less the feature's mean."""
    from scipy.special import ndtri

    rows = features.shape[1]
    # Equal values share their mean rank, so ranks come in halves.
    quantiles = ndtri(np.arange(2 * rows) / (2 * rows))
    found = np.empty_like(features)
    for values, normal in zip(features, found, strict=True):
        _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
        normal[:] = quantiles[2 * np.cumsum(counts) - counts][level]
    found -= found.mean(axis=1, keepdims=True)
    return found


def _correlated_like(features: Floats, random: np.random.Generator) -> Floats:
    """Return normal values of the same shape, (features, rows), and with the same correlations.

    Each feature must have the mean 0. A randomly weighted sum of the table's rows then has those
    correlations. Summing the principal axes instead takes fewer random numbers, but finding the
    axes is slow when there are many features. The table is one sample, of 4,000 rows at most.
    """
    width, rows = features.shape
    if width > _MOST_DECOMPOSED:
        return features @ random.normal(size=(rows, rows))
    _, spreads, axes = np.linalg.svd(features.T, full_matrices=False)
    mixed: Floats = axes.T @ (random.normal(size=(rows, len(spreads))) * spreads).T
    return mixed


def _kmeans(cloud: Floats, count: int, random: np.random.Generator) -> Ints:
    """Return each point's slice, by Lloyd's rounds from a greedy k-means++ start."""
    cloud = cloud - cloud.mean(axis=0)
    lengths = (cloud**2).sum(axis=1)

    def squares_to(centres: Floats) -> Floats:
        squares: Floats = lengths[:, None] - 2 * (cloud @ centres.T) + (centres**2).sum(axis=1)
        return np.maximum(squares, 0)

    chosen = [random.integers(len(cloud))]
    to_nearest = squares_to(cloud[chosen])[:, 0]
    while len(chosen) < count and to_nearest.any():
        tries = random.choice(len(cloud), _KMEANS_TRIES, p=to_nearest / to_nearest.sum())
        with_each = np.minimum(squares_to(cloud[tries]), to_nearest[:, None])
        best = with_each.sum(axis=0).argmin()
        chosen.append(tries[best])
        to_nearest = with_each[:, best]
    centres = cloud[chosen]
    slices: Ints = np.full(len(cloud), -1)
    for _ in range(_KMEANS_ROUNDS):
        before, slices = slices, squares_to(centres).argmin(axis=1)
        if (slices == before).all():
            break
        for index in np.unique(slices):
            centres[index] = cloud[slices == index].mean(axis=0)
    return slices
