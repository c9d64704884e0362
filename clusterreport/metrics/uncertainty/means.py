"""The error of a mean of a few independent values, such as the scores of refits."""

from clusterreport.engines import Floats


def mean_error(*groups: Floats) -> float:
    """Return half the 95% interval of one group's mean, or of the difference of two (Welch).

    A group of one value is taken as fixed.
    """
    from scipy.special import stdtrit

    parts = [(g.var(ddof=1) / len(g), len(g) - 1) for g in groups if g.min() < g.max()]
    if not (variance := sum(part for part, _ in parts)):
        return 0.0
    freedom = 1 / sum((part / variance) ** 2 / degrees for part, degrees in parts)
    return float(stdtrit(freedom, 0.975) * variance**0.5)
