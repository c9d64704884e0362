"""Advice that holds for several metrics, so that it reads the same wherever it appears."""

from clusterreport.metrics.entry import Advice

SEPARATED = "has the best-separated clusters"
NO_TRUTH = Advice("You have no reference labels.", "no_truth")
FAIR_ACROSS_COUNTS = Advice(
    "The clusterings have different numbers of clusters: the correction for chance keeps the "
    "contest fair.",
    "cluster_counts_differ",
)
FAVOURS_MORE_CLUSTERS = Advice(
    "The clusterings have different numbers of clusters: more clusters score higher, even at "
    "random.",
    "cluster_counts_differ",
)
FIND_MERGES = Advice("You want to catch clusters that mix different classes.", "merges")
FIND_SPLITS = Advice("You want to catch classes that are split over several clusters.", "splits")
BLIND_TO_SPLITS = Advice(
    "On its own, with more clusters than classes: splitting costs nothing, and one row per "
    "cluster scores 1.",
    "more_clusters_than_classes",
)
BLIND_TO_MERGES = Advice(
    "On its own, with fewer clusters than classes: merging costs nothing, and a single cluster "
    "scores 1.",
    "fewer_clusters_than_classes",
)
INFLATED_BY_TINY_CLUSTERS = Advice(
    "Clusters have few rows each: they then line up with classes by luck.", "few_rows_per_cluster"
)
NO_LABELS = Advice("You have features but no reference labels.", "no_truth")
COMPACT = Advice("Clusters should be compact and convex, like blobs.", "compact_clusters")
ANY_SHAPE = Advice("The groups may have any shape, such as rings or chains.", "other_shapes")
CHOOSING_K = Advice("You are choosing the number of clusters.", "cluster_counts_differ")
NO_FEATURES = Advice("You have no features.", "no_features")
UNSCALED = Advice(
    "Features are on different scales: the widest one then decides the score.", "unscaled_features"
)
NOISE = Advice(
    "Noise rows are scored as a cluster: they are scattered, and spoil the score.",
    "noise_as_cluster",
)
