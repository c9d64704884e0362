"""Intervals for means: of a few values such as the scores of refits, and of shares."""

from clusterreport.engines import Floats

Z = 1.959963984540054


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


def share_interval(shares: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Return Wilson's 95% interval for each share of so many rows."""
    middle = (rows * shares + Z**2 / 2) / (rows + Z**2)
    error = Z * (rows * shares * (1 - shares) + Z**2 / 4) ** 0.5 / (rows + Z**2)
    return (middle - error).clip(0, shares), (middle + error).clip(shares, 1)
