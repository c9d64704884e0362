"""Scores from the clusters' centres and spread: Calinski-Harabasz, Davies-Bouldin, variances."""

import numpy as np

from clusterreport.engines import FeatureAnswer, FeatureRequest, Floats
from clusterreport.engines.geometry import squared_distances
from clusterreport.metrics import advice, partition
from clusterreport.metrics.entry import Advice, FromFeatures, Metric, each
from clusterreport.metrics.mathml import frac, math, over, squared
from clusterreport.metrics.measure import Measure, undefined
from clusterreport.metrics.partition import Partition
from clusterreport.parallel import blocks, in_order
from clusterreport.progress import stage

_WARD = (
    "Ward (1963), Hierarchical grouping to optimize an objective function. Journal of the "
    "American Statistical Association 58(301), 236–244."
)

_SAME_K = Advice("You compare clusterings with the same number of clusters.", "same_cluster_count")
_SHAPES = Advice("The true groups are rings, chains or other density shapes.", "other_shapes")

_EPSILON = np.finfo(np.float64).eps

SAME_CENTROID = undefined(
    "same_centroid", "Two clusters have the same centre, which makes this score infinite."
)
NO_SPREAD = undefined(
    "no_spread", "The rows of each cluster are identical, which leaves nothing to divide by."
)


def calinski_harabasz(one: Partition, _: FeatureAnswer) -> float | Measure:
    within, between, clusters = one.sums
    return between / (clusters - 1) / (within / (one.items - clusters)) if within else NO_SPREAD


def davies_bouldin(one: Partition, answer: FeatureAnswer) -> float | Measure:
    count = len(one.clusters) + one.singleton_rows
    if count > partition.MAX_CENTRES:
        return partition.TOO_MANY_CENTRES
    if refusal := one.past_limits(count):
        return refusal
    if one.singletons.weight.max(initial=1) > 1:
        return SAME_CENTROID
    space, centres = one.space, np.vstack([one.centres[one.clusters], one.singletons.points])
    scatter = answer.distances[one.column][one.clusters] / one.moments.items[one.clusters]
    scatter = np.pad(scatter, (0, len(one.singletons)))
    # Centres this close can't be told apart: the features themselves were rounded by as much.
    size = np.abs(centres + space.origin * space.factor) + np.abs(centres)
    rounding = _EPSILON * (size + 16 * scatter[:, None])

    def worst(block: slice) -> Floats | None:
        gaps = squared_distances(centres[block], centres)
        gaps[np.arange(len(gaps)), np.arange(block.start, block.stop)] = np.inf
        nearest = gaps.argmin(axis=1)
        apart = np.abs(centres[block] - centres[nearest]) > rounding[block] + rounding[nearest]
        if not apart.any(axis=1).all():
            return None
        ratios = scatter[block, None] + scatter
        ratios /= np.sqrt(gaps, out=gaps)
        return ratios.max(axis=1)  # type: ignore[no-any-return]

    total = 0.0
    with stage("Davies-Bouldin", len(centres)) as advance:
        for ratios in in_order(worst, blocks(len(centres), 128)):
            if ratios is None:
                return SAME_CENTROID
            total += float(ratios.sum())
            advance(len(ratios))
    return total / len(centres)


ENTRIES = (
    Metric(
        key="calinski_harabasz",
        name="Calinski-Harabasz index",
        short="CH",
        family="intrinsic",
        scoring=FromFeatures(each(calinski_harabasz), advice.SEPARATED),
        meaning="The spread between clusters divided by the spread within them, with an "
        "allowance for their number. It grows with the rows, so compare it only on the same data.",
        formula="CH = (B / (k − 1)) / (W / (n − k))",
        mathml=math("CH =", frac("B", "W"), "·", frac("n − k", "k − 1")),
        symbols="B and W are the variances between and within the k clusters of n rows.",
        range="0 and up. It is undefined where no cluster has any spread.",
        chance="About 1.",
        use=(advice.NO_LABELS, advice.COMPACT, advice.CHOOSING_K),
        avoid=(advice.NO_FEATURES, _SHAPES, advice.UNSCALED, advice.NOISE),
        reference="Caliński and Harabasz (1974), A dendrite method for cluster analysis. "
        "Communications in Statistics 3(1), 1–27.",
        high=None,
        outlook="it looks at the spread around centres, not at the nearest other cluster",
    ),
    Metric(
        key="davies_bouldin",
        name="Davies-Bouldin index",
        short="DB",
        family="intrinsic",
        scoring=FromFeatures(
            each(davies_bouldin),
            advice.SEPARATED,
            lambda one: FeatureRequest(centres={one.column: one.centres}),
        ),
        meaning="How much the average cluster overlaps its most similar neighbour: their two "
        "radii over the distance between their centres. Every cluster counts the same.",
        formula="DB = (1 / k) Σ_i max_j≠i (r_i + r_j) / d_ij",
        mathml=math(
            "DB =", frac("1", "k"), over("∑", "i"), over("max", "j ≠ i"), frac("r_i + r_j", "d_ij")
        ),
        symbols="Of k clusters, cluster i has its rows at a mean distance r_i from its centre, "
        "and that centre at a distance d_ij from the centre of cluster j.",
        range="0 and up. It is undefined where two clusters have the same centre.",
        chance="Large, because random clusters have nearly the same centre.",
        use=(advice.NO_LABELS, advice.COMPACT, advice.CHOOSING_K),
        avoid=(advice.NO_FEATURES, _SHAPES, advice.UNSCALED, advice.NOISE),
        reference="Davies and Bouldin (1979), A cluster separation measure. IEEE Transactions on "
        "Pattern Analysis and Machine Intelligence 1(2), 224–227.",
        high=None,
        higher_is_better=False,
        outlook="it weighs every cluster the same, and judges each by its worst neighbour",
    ),
    Metric(
        key="within_variance",
        name="within-cluster variance",
        short="Within",
        family="intrinsic",
        scoring=FromFeatures(
            each(lambda one, _: one.sums.within / one.items),
            "has the tightest clusters",
            compares_clusters=False,
        ),
        meaning="The mean squared distance from a row to the centre of its cluster. It is what "
        "k-means makes small: its inertia, per row.",
        formula="W = (1 / n) Σ_i ‖x_i − c_i‖²",
        mathml=math("W =", frac("1", "n"), over("∑", "i"), squared("‖ x_i − c_i ‖")),
        symbols="Of n rows, row i has the features x_i, and its cluster the centre c_i.",
        range="0 to the total variance, in the features' units squared.",
        chance="Nearly the total variance, with many rows per cluster.",
        use=(_SAME_K, advice.COMPACT),
        avoid=(
            advice.NO_FEATURES,
            Advice(
                "The clusterings have different numbers of clusters: splitting a cluster never "
                "raises it.",
                "cluster_counts_differ",
            ),
            advice.UNSCALED,
        ),
        reference=_WARD,
        high=None,
        higher_is_better=False,
        favours_more_clusters=True,
    ),
    Metric(
        key="between_variance",
        name="between-cluster variance",
        short="Between",
        family="intrinsic",
        scoring=FromFeatures(
            each(lambda one, _: one.sums.between / one.items),
            advice.SEPARATED,
            compares_clusters=False,
        ),
        meaning="The part of the variance that the clusters explain: how far their centres lie "
        "from the overall centre. With the within-cluster variance, it adds up to the total.",
        formula="B = (1 / n) Σ_j n_j ‖c_j − c‖²",
        mathml=math("B =", frac("1", "n"), over("∑", "j"), "n_j", squared("‖ c_j − c ‖")),
        symbols="Cluster j has n_j of the n rows and the centre c_j; c is the centre of all rows.",
        range="0 to the total variance, in the features' units squared.",
        chance="Near 0: the share (k − 1)/(n − 1) of the total variance, for k clusters.",
        use=(_SAME_K, advice.COMPACT),
        avoid=(
            advice.NO_FEATURES,
            Advice(
                "The clusterings have different numbers of clusters: splitting a cluster never "
                "lowers it.",
                "cluster_counts_differ",
            ),
            advice.UNSCALED,
        ),
        reference=_WARD,
        high=None,
        favours_more_clusters=True,
    ),
)
