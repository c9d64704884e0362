"""An outcome's sums of powers by cell, and the variances that follow from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clusterreport.engines import Bools, Floats, Ints

POWERS = 5


@dataclass(frozen=True)
class OutcomeCells:
    """The sums of the outcome's powers 0 to 4, about a point near its mean, with shape (cells, 5).

    A cell has rows, and lies in one `cluster`. If it is `alone`, each of its rows is a cluster.
    """

    sums: Floats
    cluster: Ints
    alone: Bools

    @cached_property
    def by_cluster(self) -> Floats:
        """The rows, the mean and the sum of squared deviations, with shape (3, clusters)."""
        rows, first, second = (np.bincount(self.cluster, self.sums[:, p]) for p in range(3))
        mean = first / np.maximum(rows, 1)
        return np.array([rows, mean, np.maximum(second - first * mean, 0)])

    @cached_property
    def grouped(self) -> Floats:
        """`by_cluster` for those that have rows, and whose rows are not each alone."""
        return self.by_cluster[:, np.unique(self.cluster[~self.alone])]

    @property
    def rows(self) -> int:
        return round(float(self.sums[:, 0].sum()))

    @property
    def clusters(self) -> int:
        return int(self.grouped.shape[1] + round(self.sums[self.alone, 0].sum()))

    @property
    def mean(self) -> float:
        return float(self.sums[:, 1].sum() / self.rows)

    @property
    def within(self) -> float:
        return float(self.grouped[2].sum())

    @property
    def total(self) -> float:
        """The sum of squared deviations; 0 where what is left of it is only rounding."""
        squares = float(self.sums[:, 2].sum())
        total = squares - self.rows * self.mean**2
        return total if total > 1e-12 * squares else 0.0

    @property
    def influence(self) -> Floats:
        """Each row's pull on the score, as a quadratic in its outcome, with shape (cells, 3)."""
        means = self.by_cluster[1, self.cluster]
        own = np.column_stack([means**2, -2 * means, np.ones(len(means))]) * ~self.alone[:, None]
        overall = np.array([self.mean**2, -2 * self.mean, 1])
        stretch = (self.rows - 1) / (self.rows - self.clusters)
        pull: Floats = stretch * (overall * self.within / self.total - own) / self.total
        return pull
