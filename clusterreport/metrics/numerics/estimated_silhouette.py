"""The Euclidean or Manhattan silhouette from a sample, with an interval for its own error.

A row's mean distance to a cluster is estimated from that cluster's sampled rows, corrected by
how far their mean squared distance misses the exact one, which the moments give. The minimum of
such estimates is too low on average. Choosing the nearest cluster on some folds of the sample
and measuring it on another is too high on average. The interval spans both, plus the noise.
"""

from typing import NamedTuple

import numpy as np

from clusterreport.engines import Floats, Ints
from clusterreport.engines.geometry import distances, silhouettes, squared_distances
from clusterreport.metrics.numerics.distance_sums import Groups
from clusterreport.parallel import blocks, in_order
from clusterreport.progress import stage

FEWEST_PER_CLUSTER = 16

_FEWEST_FOLDS, _MOST_FOLDS = 4, 20
_REFERENCES = 4_000
_FEWEST_REFERENCES = 50
_SKEW_ALLOWANCE = 1.4
"""Under heavy tails a few references carry the variance, and a t interval alone covers 87%."""
_MOST_MEANS = 30_000_000
_SCORED_SHARE_FROM = 25_000
"""Of a larger sample, half is scored: that is the slow step, and precise enough by then."""


class ClusterMoments(NamedTuple):
    """What is known of the clusters exactly, from all rows."""

    items: Ints
    centres: Floats
    variances: Floats


class SampledRows(NamedTuple):
    points: Floats
    weight: Ints
    probability: Floats
    codes: Ints

    def take(self, rows: Ints) -> "SampledRows":
        return SampledRows(
            self.points[rows], self.weight[rows], self.probability[rows], self.codes[rows]
        )


class Estimate(NamedTuple):
    low: float
    high: float
    by_cluster: Floats
    """The mean silhouettes, midway between the two biased estimates."""


def sampling_rates(rows: Ints, items: Ints, size: int) -> Floats:
    """Return each cluster's sampling probability for an item, for a sample of `size` rows.

    Half of the sample is split equally and half by size, with `FEWEST_PER_CLUSTER` at least.
    """
    claim = 1 / len(rows) + items / items.sum()
    low, high = 0.0, float((rows / claim).max())
    for _ in range(60):
        level = (low + high) / 2
        quota = np.maximum(level * claim, FEWEST_PER_CLUSTER)
        low, high = (low, level) if np.minimum(rows, quota).sum() > size else (level, high)
    return np.where(quota >= rows, np.inf, quota / items)


def estimate(
    drawn: SampledRows,
    clusters: ClusterMoments,
    singletons: Floats,
    items: int,
    distance: str,
    seed: int,
) -> Estimate | None:
    """Return the mean over `items`, of which those beyond `clusters` are at `singletons`."""
    count = len(clusters.items)
    random = np.random.default_rng(seed).spawn(1)[0]
    drawn = drawn.take(np.lexsort((random.random(len(drawn.codes)), drawn.codes)))
    sizes = np.bincount(drawn.codes, minlength=count)
    if not sizes.all():
        return None
    references = _References(drawn, clusters, random)
    folds = references.folds

    most = min(_MOST_MEANS / count, max(_SCORED_SHARE_FROM, sizes.sum() / 2))
    kept = np.minimum(sizes, np.maximum(sizes * (most / sizes.sum()), 8).astype(int))
    rank = np.arange(sizes.sum()) - (np.cumsum(sizes) - sizes)[drawn.codes]
    scored = np.flatnonzero(rank < kept[drawn.codes])
    codes = drawn.codes[scored]
    inclusion = np.minimum(drawn.probability[scored], 1) * (kept / sizes)[codes]
    within = drawn.weight[scored] / inclusion
    within /= np.bincount(codes, within)[codes]
    share = within * (clusters.items / items)[codes]

    def score(part: slice) -> tuple[Floats, Floats, Floats]:
        return references.score(scored[part], share[part], singletons, distance)

    lows, highs, fold_effects = [], [], np.zeros((count, folds))
    with stage("Silhouette", len(scored)) as advance:
        for low, high, effects in in_order(score, references.groups.blocks(len(scored))):
            lows.append(low)
            highs.append(high)
            fold_effects += effects
            advance(len(low))
    low, high = np.concatenate(lows), np.concatenate(highs)
    middle = (low + high) / 2
    by_cluster = np.bincount(codes, within * middle).astype(np.float64)
    residuals = (1 - inclusion) * (share * (middle - by_cluster[codes])) ** 2
    freedom = np.maximum(kept - 1, 1)
    of_scored = _half_width(np.bincount(codes, residuals) * kept / freedom, freedom)
    of_references = _half_width(fold_effects.var(axis=1, ddof=1) * folds, np.full(count, folds - 1))
    # The same rows serve in both roles, so the two errors may go together: add them outright.
    error = of_scored + _SKEW_ALLOWANCE * of_references
    ends = sorted([float(share @ low), float(share @ high)])
    return Estimate(max(ends[0] - error, -1.0), min(ends[1] + error, 1.0), by_cluster)


def _half_width(variances: Floats, freedom: Ints) -> float:
    """Return half of a 95% t interval for a sum of independent terms, after Satterthwaite."""
    total = float(variances.sum())
    if not total:
        return 0.0
    inverse = float(((variances / total) ** 2 / freedom).sum())
    return (1.96 + 2.37 * inverse + 2.82 * inverse**2 + 5.6 * inverse**3) * total**0.5  # type: ignore[no-any-return]


class _References:
    """The sampled rows that distances are measured to, each cluster's dealt into folds.

    Rows that were certain to be drawn add no noise, and form one more fold of their own.
    """

    def __init__(
        self, drawn: SampledRows, clusters: ClusterMoments, random: np.random.Generator
    ) -> None:
        self.drawn, self.clusters = drawn, clusters
        count = len(clusters.items)
        # Few clusters need more folds each, for the variance between folds to be reliable.
        self.folds = min(max(200 // count, _FEWEST_FOLDS), _MOST_FOLDS)
        enough = max(_REFERENCES / count, _FEWEST_REFERENCES)
        thinning = np.minimum(enough / np.bincount(drawn.codes), 1)
        inclusion = np.minimum(drawn.probability * thinning[drawn.codes], 1)
        used = random.random(len(inclusion)) * np.minimum(drawn.probability, 1) < inclusion
        self.weight = np.where(used, drawn.weight / inclusion, 0)
        self.fold = np.where(
            inclusion < 1, np.cumsum(used & (inclusion < 1)) % self.folds, self.folds
        )
        group = drawn.codes * (self.folds + 1) + self.fold
        groups = count * (self.folds + 1)
        self.groups = Groups(drawn.points[used], self.weight[used], group[used], groups)
        self.mass = np.bincount(group, self.weight, groups).reshape(count, -1, 1)

    def score(
        self, rows: Ints, share: Floats, singletons: Floats, distance: str
    ) -> tuple[Floats, Floats, Floats]:
        """Return the low and high silhouettes of `rows`, and each fold's effect on their sum."""
        points, codes, each = self.drawn.points[rows], self.drawn.codes[rows], np.arange(len(rows))
        means, shifts = self._mean_distances(rows, distance)
        items = self.clusters.items[codes]
        to_others = items / np.maximum(items - 1, 1)
        own, own_shifts = (
            means[codes, each] * to_others,
            shifts[codes, :, each] * to_others[:, None],
        )
        means[codes, each] = np.inf
        to_singleton = np.full(len(rows), np.inf)
        for part in blocks(len(singletons), 512):
            to_singleton = np.minimum(
                to_singleton, distances(singletons[part], points, distance).min(axis=0)
            )

        nearest = means.argmin(axis=0)
        low = np.minimum(means[nearest, each], to_singleton)
        high = np.zeros(len(rows))
        for fold in range(self.folds):
            without = means - shifts[:, fold] / (self.folds - 1)
            chosen = without.argmin(axis=0)
            alone = means[chosen, each] + shifts[chosen, fold, each]
            high += np.where(to_singleton < without[chosen, each], to_singleton, alone) / self.folds

        counts = items > 1
        larger = np.maximum(own, low)
        slope = np.divide(share * counts, larger**2, np.zeros(len(rows)), where=larger > 0)
        fold_effects = np.zeros((len(means), self.folds))
        np.add.at(fold_effects, codes, own_shifts * (-slope * low)[:, None])
        np.add.at(
            fold_effects,
            nearest,
            shifts[nearest, :, each] * (slope * own * (low < to_singleton))[:, None],
        )
        high = np.maximum(high, 0)
        return (
            silhouettes(own, low) * counts,
            silhouettes(own, high) * counts,
            fold_effects / self.folds,
        )

    def _mean_distances(self, rows: Ints, distance: str) -> tuple[Floats, Floats]:
        """Return mean distances, and how far those of each fold alone would differ.

        The shapes are (clusters, rows) and (clusters, folds, rows).
        """
        points, codes, each = self.drawn.points[rows], self.drawn.codes[rows], np.arange(len(rows))
        sums, squares = (
            totals.reshape(-1, self.folds + 1, len(rows))
            for totals in self.groups.sums_and_squares(points, distance)
        )
        exact = squared_distances(self.clusters.centres, points)
        exact += self.clusters.variances[:, None]
        # A row is known to be in its own cluster: it counts for itself, not for those it samples.
        mass = np.repeat(self.mass.sum(axis=1), len(rows), axis=1)
        mass[codes, each] += self.drawn.weight[rows] - self.weight[rows]
        typical = np.sqrt(exact) if distance == "euclidean" else sums.sum(axis=1) / mass
        slope = np.divide(typical, 2 * exact, np.zeros_like(exact), where=exact > 0)
        squares *= slope[:, None]
        sums -= squares
        residual = sums.sum(axis=1) / mass
        shifts = sums[:, : self.folds] - residual[:, None] * self.mass[:, : self.folds]
        sampled = np.flatnonzero(self.fold[rows] < self.folds)
        itself = codes[sampled], self.fold[rows[sampled]], sampled
        shifts[itself] += residual[codes[sampled], sampled] * self.weight[rows[sampled]]
        shifts -= shifts.mean(axis=1, keepdims=True)
        shifts *= (self.folds / mass)[:, None]
        return np.maximum(residual + slope * exact, 0), shifts
