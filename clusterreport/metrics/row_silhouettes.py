"""The silhouette of any row, and its next-best cluster, for rows that come in batches."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clusterreport.engines import FeatureRequest, Floats, Ints, Sample, SampleRequest
from clusterreport.engines.geometry import silhouettes, squared_distances
from clusterreport.metrics import silhouette
from clusterreport.metrics.numerics.distance_sums import Groups
from clusterreport.metrics.partition import Partition
from clusterreport.parallel import blocks, in_order

_REFERENCE_ROWS = 1_000
_FEWEST_PER_CLUSTER = 40


class RowScorer(NamedTuple):
    """`score` takes rows' features and label codes, and gives silhouettes and next-best codes."""

    score: Callable[[Floats, Ints], tuple[Floats, Ints]]
    exact: bool


def row_scorer(one: Partition) -> RowScorer | None:
    """Return the scorer, or None where the clustering has no silhouette. This may take a pass."""
    if one.refusal(compares_clusters=True) or silhouette.refusal(one):
        return None
    # A row is measured against targets: the clusters, and then the noise rows that are singletons.
    noise = one.tables.labels[one.column].noise or 0
    code_of = np.concatenate([one.clusters, np.full(len(one.singletons), noise), [-1]])
    if silhouette.is_linear(one):
        near = silhouette.linear(one)

        def from_centres(features: Floats, codes: Ints) -> tuple[Floats, Ints]:
            scores, nearest = near.of_rows(features, codes)
            return scores, code_of[nearest]

        return RowScorer(from_centres, True)

    exact, target_of = silhouette.is_tiled(one), np.cumsum(one.is_cluster) - 1
    items = np.concatenate([one.moments.items[one.clusters], np.ones(len(one.singletons))])
    mean_distances = _mean_distances(one, exact)

    def from_rows(features: Floats, codes: Ints) -> tuple[Floats, Ints]:
        scores, nearest = np.zeros(len(codes)), np.full(len(codes), -1)
        clustered = np.flatnonzero(one.is_cluster[codes])

        def score(part: slice) -> None:
            rows = clustered[part]
            means, each = mean_distances(one.space.apply(features[rows])), np.arange(len(rows))
            own_cell, size = (target_of[codes[rows]], each), items[target_of[codes[rows]]]
            own = means[own_cell] * size / np.maximum(size - 1, 1)
            means[own_cell] = np.inf
            nearest[rows] = means.argmin(axis=0)
            scores[rows] = silhouettes(own, means[nearest[rows], each]) * (size > 1)

        list(in_order(score, blocks(len(clustered), max(min(2**21 // len(items), 256), 16))))
        return scores, code_of[nearest]

    return RowScorer(from_rows, exact)


def _mean_distances(one: Partition, exact: bool) -> Callable[[Floats], Floats]:
    """Return a function from points to their mean distances, with shape (targets, points)."""
    clusters, alone, distance = one.clusters, one.singletons.points, one.options.distance
    each = np.inf if exact else max(_REFERENCE_ROWS / len(clusters), _FEWEST_PER_CLUSTER)
    rates = np.zeros(len(one.is_cluster))
    rates[clusters] = each / one.moments.items[clusters]
    # Outlying rows are drawn more often, since they weigh most in a mean distance.
    wanted = SampleRequest({one.column: rates}, None if exact else one.variances)
    request = FeatureRequest({} if exact else {one.column: one.centres}, samples={"rows": wanted})
    labels = {one.column: one.tables.labels[one.column]}
    sample = one.tables.engine.measure(labels, one.space, request, one.options.seed).samples["rows"]
    target = np.searchsorted(clusters, sample.codes[one.column])
    shares = sample.weight / np.minimum(sample.probability, 1)
    shares = shares / np.bincount(target, shares)[target]
    if distance == "precomputed":
        return _looked_up(one, sample, shares, target)
    groups = Groups(
        np.vstack([sample.points, alone]),
        np.concatenate([shares, np.ones(len(alone))]),
        np.concatenate([target, len(clusters) + np.arange(len(alone))]),
        len(clusters) + len(alone),
    )
    if exact:
        return lambda points: groups.sums(points, distance)
    centres = np.vstack([one.centres[clusters], alone])
    variances = np.concatenate([one.variances[clusters], np.zeros(len(alone))])

    def corrected(points: Floats) -> Floats:
        """The moments give the mean squared distance exactly, which shows the sample's error."""
        means, squares = groups.sums_and_squares(points, distance)
        known = squared_distances(centres, points) + variances[:, None]
        found: Floats = np.where(
            squares > 0, means * np.sqrt(known / np.where(squares > 0, squares, 1)), np.sqrt(known)
        )
        return found

    return corrected


def _looked_up(
    one: Partition, sample: Sample, shares: Floats, target: Ints
) -> Callable[[Floats], Floats]:
    order = np.argsort(target, kind="stable")
    members, alone = one.points(sample)[order], one.points(one.singletons)
    starts = np.searchsorted(target[order], np.arange(len(one.clusters)))

    def means(points: Floats) -> Floats:
        rows = replace(members, coordinates=points + one.space.origin)
        grouped = np.add.reduceat(members.to(rows) * shares[order, None], starts)
        return np.vstack([grouped, alone.to(rows)])

    return means
