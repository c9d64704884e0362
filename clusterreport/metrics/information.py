"""Information scores, in nats. Degenerate cases are decided from the pair counts, exactly."""

from collections.abc import Callable

from clusterreport.engines.reductions import Contingency


def mi(table: Contingency) -> float:
    """What a row's cluster tells of its class; from 0 to the smaller entropy."""
    entropy = table.information
    return min(entropy.mutual, entropy.reference, entropy.clustering)


def nmi(table: Contingency) -> float:
    """Mutual information over the mean of the two entropies. V-measure is the same number."""
    if table.pairs.identical:
        return 1.0
    return mi(table) / _mean_entropy(table)


def homogeneity(table: Contingency) -> float:
    """1 where no cluster mixes classes."""
    if table.pairs.both == table.pairs.clustering:
        return 1.0
    return mi(table) / table.information.reference


def completeness(table: Contingency) -> float:
    """1 where no class is split."""
    if table.pairs.both == table.pairs.reference:
        return 1.0
    return mi(table) / table.information.clustering


def vi(table: Contingency) -> float:
    """What each side leaves unknown about the other; 0 for identical partitions."""
    entropy = table.information
    return entropy.reference_given_clustering + entropy.clustering_given_reference


def ami(table: Contingency, expected_vi: float) -> float:
    """(MI - E[MI]) / (mean entropy - E[MI]), as 1 - VI / E[VI], in which nothing cancels."""
    pairs = table.pairs
    if pairs.identical:
        return 1.0
    # With one cluster or all singletons on a side, every shuffle scores the same.
    if {pairs.reference, pairs.clustering} & {0, pairs.total}:
        return 0.0
    return 1 - vi(table) / expected_vi


def by_chance(table: Contingency, expected_vi: float) -> dict[str, float]:
    """What shuffled labels would score on average: each is linear in MI, given the sizes."""
    entropy = table.information
    expected = max(_mean_entropy(table) - expected_vi / 2, 0.0)

    def share_of(whole: float) -> float:
        return min(expected / whole, 1.0) if whole else 1.0

    return {
        "mi": expected,
        "nmi": share_of(_mean_entropy(table)),
        "v_measure": share_of(_mean_entropy(table)),
        "homogeneity": share_of(entropy.reference),
        "completeness": share_of(entropy.clustering),
        "vi": expected_vi,
    }


def _mean_entropy(table: Contingency) -> float:
    return (table.information.reference + table.information.clustering) / 2


SCORES: dict[str, Callable[[Contingency], float]] = {
    "mi": mi,
    "nmi": nmi,
    "v_measure": nmi,
    "homogeneity": homogeneity,
    "completeness": completeness,
    "vi": vi,
}
