"""One label column's clusters in feature space, and the limits on scoring them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from clusterreport.engines.reductions import Bools, Floats, Ints, Moments, Sample, Space
from clusterreport.metrics.dispersion import Dispersion, dispersion
from clusterreport.metrics.measure import NO_ROWS, Measure, past_limit, undefined

MAX_MOMENTS = 50_000_000
"""Clusters times features."""
MAX_CENTRES = 100_000
"""For Davies-Bouldin, which compares every two; and for noise rows that count as singletons."""
MAX_SAMPLED = 250_000_000
"""Rows times features that a silhouette holds in memory."""
MAX_PRODUCTS = 2 * 10**13
"""Points times centres times (features + 64): some ten minutes of one core."""

ONE_CLUSTER = undefined("one_cluster", "There is one cluster, and so no other to compare it with.")
ALL_SINGLETONS = undefined("all_singletons", "Every row is a cluster of its own.")
OUT_OF_RANGE = undefined(
    "out_of_range", "The features are too large or too small to square (beyond 1e±140)."
)
TOO_MANY_MOMENTS = past_limit(f"Clusters times features is past the limit of {MAX_MOMENTS:,}.")
TOO_MANY_CENTRES = past_limit(
    f"This score is limited to {MAX_CENTRES:,} clusters, counting noise rows that are singletons."
)
TOO_LARGE_A_SAMPLE = past_limit(
    f"Sampled rows times features is past the limit of {MAX_SAMPLED:,}. Lower 'silhouette_sample'."
)
TOO_MUCH_WORK = past_limit(
    f"Distances to centres times (features + 64) is past the limit of {MAX_PRODUCTS:.0e}."
)


@dataclass
class Shape:
    """Filled in as the passes over the features come back. Arrays are by label code."""

    moments: Moments
    space: Space
    dropped: int | None
    loose: int | None
    measures: dict[str, Measure] = field(default_factory=dict)
    silhouettes: Floats | None = None
    singletons: Sample | None = None
    """The rows of `loose`, once fetched."""

    def __post_init__(self) -> None:
        if self.loose is not None and not self.moments.items[self.loose]:
            self.loose = None

    @cached_property
    def is_cluster(self) -> Bools:
        """Codes with rows that are scored as one cluster."""
        mask = self.moments.items > 0
        mask[[code for code in (-1, self.dropped, self.loose) if code is not None]] = False
        return mask

    @cached_property
    def is_scored(self) -> Bools:
        mask: Bools = self.is_cluster | (np.arange(len(self.is_cluster)) == self.loose)
        return mask

    @cached_property
    def clusters(self) -> Ints:
        return np.flatnonzero(self.is_cluster)

    @property
    def rows(self) -> int:
        return int(self.moments.rows[self.is_scored].sum())

    @property
    def items(self) -> int:
        return int(self.moments.items[self.is_scored].sum())

    @property
    def loose_rows(self) -> int:
        return 0 if self.loose is None else int(self.moments.rows[self.loose])

    @cached_property
    def sums(self) -> Dispersion:
        return dispersion(self.moments, self.space, self.clusters, self.loose)

    @property
    def degenerate(self) -> Measure | None:
        """Why no score that compares clusters exists, if that is so."""
        if not self.items:
            return NO_ROWS
        if self.sums.clusters == 1:
            return ONE_CLUSTER
        return ALL_SINGLETONS if self.sums.clusters == self.items else None

    def past_limits(self, points: int) -> Measure | None:
        """Why `points` can't be measured against every centre, if that is so."""
        centres = len(self.clusters) + self.loose_rows
        if self.loose_rows > MAX_CENTRES:
            return TOO_MANY_CENTRES
        work = points * centres * (len(self.space.origin) + 64)
        return TOO_MUCH_WORK if work > MAX_PRODUCTS else None

    def set_silhouette(self, sums: Floats) -> None:
        """From each code's summed silhouettes."""
        self.silhouettes = sums / np.maximum(self.moments.items, 1)
        self.measures["silhouette"] = Measure(float(sums[self.is_cluster].sum()) / self.items)
