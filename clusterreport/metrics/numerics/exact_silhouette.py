"""The exact Euclidean or Manhattan silhouette of every row, for several clusterings at once.

Distances are computed once, in cache-sized tiles of the upper triangle, and summed by cluster
with a product by all the clusterings' indicator columns. Large inputs try float32 first, under
two guards: a row with a distance too short for float32 is redone in float64, and if an audit of
sampled rows in float64 disagrees, everything is.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clusterreport.engines import Bools, Floats, Ints
from clusterreport.engines.geometry import (
    distances,
    left_factor,
    right_factor,
    silhouettes,
    squared_distances,
)
from clusterreport.metrics.numerics.distance_sums import Groups
from clusterreport.parallel import blocks, in_order
from clusterreport.progress import stage

_TILE = 512
_WIDE = 128
"""From this many features the product takes most of the time, and likes larger tiles."""
_MOST_SHARED_SUMS = 2**25
_MOST_SHARED_CLUSTERS = 256
_FLOAT32_FROM = 4096
_FLOAT32_TRUSTED = 1 / 64
_AUDITED_ROWS = 128
_AUDIT_TOLERANCE = 2.5e-7


class _Points(NamedTuple):
    points: Floats
    weight: Floats
    codes: Ints
    """The shape is (clusterings, rows), with -1 where a clustering doesn't score the row."""


def exact_silhouettes(
    points: Floats, weight: Ints, clusterings: Sequence[Ints], distance: str
) -> list[Floats]:
    """Return each row's silhouette under each clustering, whose codes run from 0 without gaps.

    A row coded -1 is left out of that clustering, and scores 0.
    """
    rows, original = _distinct(points, weight, np.array(clusterings))
    clusters = rows.codes.max(axis=1) + 1
    scores = np.zeros(rows.codes.shape)
    batches: list[list[int]] = []
    room = _MOST_SHARED_SUMS // len(rows.points)
    for index, count in enumerate(clusters):
        if count > min(_MOST_SHARED_CLUSTERS, room):
            scores[index] = _one_by_one(rows._replace(codes=rows.codes[[index]]), distance)
        elif batches and clusters[batches[-1]].sum() + count <= room:
            batches[-1].append(index)
        else:
            batches.append([index])
    for batch in batches:
        scores[batch] = _shared(rows._replace(codes=rows.codes[batch]), distance)
    return list(scores[:, original])


def _distinct(points: Floats, weight: Ints, codes: Ints) -> tuple[_Points, Ints]:
    """Merge repeated rows, and sort by cluster so that a tile holds few clusters."""
    direction = np.random.default_rng(0).normal(size=points.shape[1])
    along = np.einsum("ij,j->i", points, direction)
    order = np.lexsort((along, *codes[::-1]))
    points, codes, along = points[order], codes[:, order], along[order]
    repeat = np.zeros(len(points), bool)
    maybe = np.flatnonzero((along[1:] == along[:-1]) & (codes[:, 1:] == codes[:, :-1]).all(axis=0))
    repeat[maybe + 1] = (points[maybe + 1] == points[maybe]).all(axis=1)
    merged = np.cumsum(~repeat) - 1
    original = np.empty_like(merged)
    original[order] = merged
    if repeat.any():
        points, codes = points[~repeat], codes[:, ~repeat]
    return _Points(points, np.bincount(merged, weight[order]).astype(np.float64), codes), original


def _from_sums(sums: Floats, codes: Ints, sizes: Floats) -> Floats:
    """Return silhouettes from summed distances with shape (clusters, rows), which it overwrites."""
    own_cell = np.maximum(codes, 0), np.arange(len(codes))
    others = sizes[own_cell[0]] - 1
    own = sums[own_cell] / np.maximum(others, 1)
    sums /= sizes[:, None]
    sums[own_cell] = np.inf
    return np.where((codes >= 0) & (others > 0), silhouettes(own, sums.min(axis=0)), 0.0)


def _sizes(codes: Ints, weight: Floats) -> Floats:
    return np.bincount(codes + 1, weight)[1:].astype(np.float64)


def _one_by_one(rows: _Points, distance: str) -> Floats:
    """Return the silhouettes of one clustering whose sums, for all rows at once, would not fit."""
    (codes,) = rows.codes
    scored: Bools = codes >= 0
    sizes = _sizes(codes, rows.weight)
    groups = Groups(rows.points[scored], rows.weight[scored], codes[scored], len(sizes))
    wanted = np.flatnonzero(scored & (sizes[codes] > 1))
    scores = np.zeros(len(codes))

    def score(part: slice) -> int:
        block = wanted[part]
        scores[block] = _from_sums(groups.sums(rows.points[block], distance), codes[block], sizes)
        return len(block)

    with stage("Silhouette", len(wanted)) as advance:
        for done in in_order(score, groups.blocks(len(wanted))):
            advance(done)
    return scores


def _shared(rows: _Points, distance: str) -> Floats:
    starts = np.concatenate([[0], np.cumsum(rows.codes.max(axis=1) + 1)])
    sizes = [_sizes(codes, rows.weight) for codes in rows.codes]

    def scores(sums: Floats, which: Ints | slice) -> Floats:
        by_clustering = zip(np.split(sums, starts[1:-1]), rows.codes[:, which], sizes, strict=True)
        return np.array([_from_sums(*arguments) for arguments in by_clustering])

    count = len(rows.points)
    if distance == "euclidean" and count >= _FLOAT32_FROM:
        quick = scores(_Triangle(rows, starts, distance, np.float32).sums(), slice(None))
        shares = rows.weight / rows.weight.sum()
        audited = np.random.default_rng(0).choice(count, _AUDITED_ROWS, p=shares)
        careful = scores(_Triangle(rows, starts, distance, np.float64).sums_of(audited), audited)
        scored = np.maximum((rows.codes[:, audited] >= 0).sum(axis=1), 1)
        if (np.abs(quick[:, audited] - careful).sum(axis=1) / scored).max() <= _AUDIT_TOLERANCE:
            return quick
    return scores(_Triangle(rows, starts, distance, np.float64).sums(), slice(None))


class _Triangle:
    """Summed distances from each cluster, of all clusterings, to each row."""

    def __init__(
        self, rows: _Points, starts: Ints, distance: str, dtype: type[np.floating]
    ) -> None:
        self.points, self.distance, self.dtype = rows.points, distance, dtype
        self.clusters = starts[-1]
        wide = rows.points.shape[1] >= _WIDE and dtype is np.float32
        self.blocks = blocks(len(rows.points), 2 * _TILE if wide else _TILE)
        self.present: list[Ints] = []
        self.indicators: list[NDArray[Any]] = []
        for block in self.blocks:
            clustering, row = np.nonzero(rows.codes[:, block] >= 0)
            cluster = rows.codes[:, block][clustering, row] + starts[clustering]
            present, local = np.unique(cluster, return_inverse=True)
            indicator = np.zeros((len(present), block.stop - block.start), dtype)
            indicator[local, row] = rows.weight[block][row]
            self.present.append(present)
            self.indicators.append(indicator)
        self.scale = 1.0
        if dtype is np.float32:
            self.centre = rows.points.mean(axis=0)
            # A power of two, so that no unit of measurement overflows and no digit is lost.
            self.scale = 2.0 ** -int(np.frexp(np.ptp(rows.points, axis=0).max())[1])
            self.right = list(in_order(lambda part: right_factor(self._centred(part)), self.blocks))

    def _centred(self, block: slice) -> NDArray[Any]:
        centred: NDArray[Any] = (self.points[block] - self.centre) * self.scale
        return centred.astype(self.dtype)

    def sums(self) -> Floats:
        sums = np.zeros((self.clusters, len(self.points)))
        count = len(self.blocks)
        with stage("Silhouette", count * (count + 1) // 2) as advance:
            for index, (own, later) in enumerate(in_order(self._strip, range(count))):
                block = self.blocks[index]
                sums[:, block] += own
                sums[self.present[index], block.stop :] += later[:, block.stop :]
                advance(count - index)
        return sums

    def sums_of(self, rows: Ints) -> Floats:
        points = self.points[rows]
        sums = np.zeros((self.clusters, len(rows)))

        def part(index: int) -> Floats:
            tile = distances(self.points[self.blocks[index]], points, self.distance)
            return self.indicators[index] @ tile  # type: ignore[no-any-return]

        for index, added in enumerate(in_order(part, range(len(self.blocks)))):
            sums[self.present[index]] += added
        return sums

    def _strip(self, index: int) -> tuple[Floats, NDArray[Any]]:
        """Return the sums for this block's rows and for all later rows, from the diagonal on."""
        block = self.blocks[index]
        own = np.zeros((self.clusters, block.stop - block.start))
        later = np.empty((len(self.present[index]), len(self.points)), self.dtype)
        for other, tile in enumerate(self._tiles(index), index):
            own[self.present[other]] += self.indicators[other] @ tile.T
            later[:, self.blocks[other]] = self.indicators[index] @ tile
        return own, later

    def _tiles(self, index: int) -> Iterator[NDArray[Any]]:
        """Yield the distances from this block to itself, and to each later block."""
        block = self.blocks[index]
        if self.dtype is np.float64:
            for later in self.blocks[index:]:
                yield distances(self.points[block], self.points[later], self.distance)
        else:
            left = left_factor(self._centred(block))
            for other in range(index, len(self.blocks)):
                yield self._quick_tile(left, index, other)

    def _quick_tile(self, left: NDArray[Any], index: int, other: int) -> NDArray[Any]:
        first, second = self.blocks[index], self.blocks[other]
        tile: NDArray[Any] = left @ self.right[other].T
        if index == other:
            np.fill_diagonal(tile, np.inf)
        floor = _FLOAT32_TRUSTED * left[:, -2]
        if tile.min() < floor.max():
            short = np.flatnonzero(tile.min(axis=1) < floor)
            if short.size:
                again = squared_distances(self.points[first][short], self.points[second])
                tile[short] = np.multiply(again, self.scale**2, out=again)
        if index == other:
            np.fill_diagonal(tile, 0)
        return np.sqrt(tile, out=tile)  # type: ignore[no-any-return]
