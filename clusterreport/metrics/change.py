"""Change: how far is one clustering from another of the same rows?"""

from clusterreport.engines import Contingency
from clusterreport.metrics.entry import Advice, FromLabels, Metric
from clusterreport.metrics.matching import TOO_TANGLED, matched_cells, matched_items
from clusterreport.metrics.mathml import frac, math, over
from clusterreport.metrics.measure import Measure


def moved_share(table: Contingency) -> float | Measure:
    staying = matched_items(table)
    return TOO_TANGLED if staying is None else (table.items - staying) / table.items


ENTRIES = (
    Metric(
        key="moved_share",
        name="share of rows moved",
        short="Moved",
        family="change",
        scoring=FromLabels(moved_share, chance=None, interval=None, shares=[matched_cells]),
        meaning="The share of rows that changed cluster, once old and new clusters are paired in "
        "the best possible way. Renaming clusters moves nobody.",
        formula="moved = 1 − max_M Σ_(i,j)∈M n_ij / n",
        mathml=math("moved = 1 −", over("max", "M"), over("∑", "( i , j ) ∈ M"), frac("n_ij", "n")),
        symbols="M pairs old clusters with new ones, one to one. Of the n rows on both sides, "
        "n_ij went from cluster i to cluster j.",
        range="0 to 1.",
        chance="A little under 1 − 1/k with k equal clusters on each side.",
        use=(
            Advice(
                "You have two clusterings of the same rows, and want to know how many rows a "
                "switch would affect.",
                "several_clusterings",
            ),
        ),
        avoid=(
            Advice(
                "The number of clusters changed: after a clean split, all but the largest part "
                "counts as moved.",
                "cluster_counts_differ",
            ),
            Advice(
                "Small clusters matter: one can vanish and move only its few rows.",
                "small_clusters",
            ),
        ),
        reference="Meilă (2005), Comparing clusterings: an axiomatic view. International "
        "Conference on Machine Learning, 577–584.",
        higher_is_better=False,
        symmetric=True,
        headline=True,
    ),
)
