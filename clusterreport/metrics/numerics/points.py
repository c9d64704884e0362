"""Rows with a distance between them, whether it is computed or looked up."""

from dataclasses import dataclass, replace

import numpy as np

from clusterreport.engines import Floats, Ints
from clusterreport.engines.geometry import distances, squared_distances
from clusterreport.parallel import blocks

_SAME_IN_A_MATRIX = 1e-7
"""Of the largest distance. Libraries put equal rows about 1e-8 of it apart."""


@dataclass(frozen=True)
class Points:
    """`coordinates` have shape (rows, features). With a `matrix`, a row's one is its index there.

    For the cosine distance they are unit vectors, whose straight distances are in the same order.
    """

    coordinates: Floats
    manhattan: bool = False
    matrix: Floats | None = None

    def __len__(self) -> int:
        return len(self.coordinates)

    def __getitem__(self, rows: Ints | slice) -> "Points":
        return replace(self, coordinates=self.coordinates[rows])

    def to(self, others: "Points") -> Floats:
        """Return the distances to `others`, with shape (rows, others)."""
        if self.matrix is not None:
            ours, theirs = (one.coordinates[:, 0].astype(np.int64) for one in (self, others))
            found = np.maximum(self.matrix[np.ix_(ours, theirs)], 0)
            found[ours[:, None] == theirs] = 0
            return found
        kind = "manhattan" if self.manhattan else "euclidean"
        return distances(self.coordinates, others.coordinates, kind)

    def squares(self, part: slice) -> Floats:
        """Return the squared distances from a `part` of the rows to all; to itself, infinity."""
        if self.matrix is None and not self.manhattan:
            return squared_distances(self.coordinates[part], self.coordinates, part)
        found = self[part].to(self) ** 2
        np.fill_diagonal(found[:, part], np.inf)
        return found

    def unrounded(self) -> "Points":
        """Return the points with each feature of a few close levels spread evenly about them.

        Otherwise the room between two orders and three would pass for a gap in the data.
        """
        if self.matrix is not None:
            return self
        coordinates, random = self.coordinates.copy(), np.random.default_rng(0)
        for values in coordinates.T:
            levels, level = np.unique(values, return_inverse=True)
            if 2 < len(levels) < len(values) / 2:
                steps = np.pad(np.diff(levels), 1, "edge")
                steps[steps > values.std()] = 0
                # A step that is much wider than the next is a gap, and stays one.
                below = np.minimum(steps[:-1], 2 * steps[1:])[level]
                above = np.minimum(steps[1:], 2 * steps[:-1])[level]
                values += (random.random(len(values)) * (below + above) - below) / 2
        return replace(self, coordinates=coordinates)

    def distinct(self) -> tuple["Points", Ints]:
        """Return the different points, whatever the rows' order, and each row's index in them."""
        coordinates = self.coordinates
        if self.matrix is not None:
            same = _SAME_IN_A_MATRIX * self.matrix.max()
            first = [
                (self[part].to(self) <= same).argmax(axis=1) for part in blocks(len(self), 512)
            ]
            coordinates = coordinates[np.concatenate(first)]
        coordinates, index = np.unique(coordinates + 0.0, axis=0, return_inverse=True)
        return replace(self, coordinates=coordinates), index.ravel()
