"""Weighted sums of the distances from some points to each of several groups of points."""

from typing import Any, NamedTuple

import numpy as np

from clusterreport.engines import Floats, Ints
from clusterreport.engines.geometry import distances, squared_distances
from clusterreport.parallel import blocks

_TILE = 512


class _Chunk(NamedTuple):
    points: Floats
    groups: slice
    adder: Any
    """The weights, as a sparse matrix with shape (groups, points)."""


class Groups:
    """Reference points, sorted by group and cut into chunks that fit the cache."""

    def __init__(self, points: Floats, weight: Floats, codes: Ints, count: int) -> None:
        from scipy.sparse import csr_array

        self.count = count
        self._chunks = []
        order = np.argsort(codes, kind="stable")
        for part in blocks(len(order), _TILE):
            rows = order[part]
            first, last = codes[rows[0]], codes[rows[-1]]
            adder = csr_array((weight[rows], (codes[rows] - first, np.arange(len(rows)))))
            self._chunks.append(_Chunk(points[rows], slice(first, last + 1), adder))

    def blocks(self, length: int) -> list[slice]:
        """Return runs of query points few enough for their sums to stay small."""
        return blocks(length, min(_TILE // 2, max(2**21 // self.count, 16)))

    def sums(self, points: Floats, distance: str) -> Floats:
        """Return summed distances from each point to each group, with shape (groups, points)."""
        sums = np.zeros((self.count, len(points)))
        for chunk in self._chunks:
            sums[chunk.groups] += chunk.adder @ distances(chunk.points, points, distance)
        return sums

    def sums_and_squares(self, points: Floats, distance: str) -> tuple[Floats, Floats]:
        """Return `sums`, and the same of the squared Euclidean distances."""
        sums, squares = np.zeros((2, self.count, len(points)))
        for chunk in self._chunks:
            tile = squared_distances(chunk.points, points)
            squares[chunk.groups] += chunk.adder @ tile
            if distance == "euclidean":
                np.sqrt(tile, out=tile)
            else:
                tile = distances(chunk.points, points, distance)
            sums[chunk.groups] += chunk.adder @ tile
        return sums, squares
