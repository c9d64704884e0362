"""The local engine's passes over features: moments first, then what needs the centres."""

from array import array
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from clusterreport.engines.arrays import Bools, Floats, Ints
from clusterreport.engines.features import (
    FeatureAnswer,
    FeatureRequest,
    Moments,
    Sample,
    SampleRequest,
    Space,
    finite_points,
)
from clusterreport.engines.geometry import squared_norms
from clusterreport.engines.labels import Labels
from clusterreport.parallel import in_order

# Generated data often comes from the very stream of a small seed. A row's random number
# would then follow its label, and whole clusters would go unsampled.
SALT = 0x5EED_C1A5


class Batch(NamedTuple):
    start: int
    features: pl.DataFrame
    weight: Ints
    codes: dict[str, Ints]


def _finite_rows(batch: Batch) -> tuple[Sample, Bools | slice]:
    """Return the rows whose features are all finite, and which of the batch's rows they are."""
    points, finite = finite_points(batch.features)
    rows = Sample(points, batch.weight, np.ones(len(points)), batch.codes)
    return (rows, slice(None)) if finite.all() else (rows.take(finite), finite)


def moments(
    batches: Iterable[Batch], labels: Mapping[str, Labels], width: int, space: Space | None
) -> dict[str, Moments]:
    width += space is not None and space.unit

    def nothing(clusters: int) -> Moments:
        counts = (np.zeros(clusters, np.int64) for _ in range(2))
        return Moments(*counts, *(np.zeros((clusters, width)) for _ in range(3)))  # type: ignore[arg-type]

    def summarise(batch: Batch) -> dict[str, tuple[Ints, Moments]]:
        rows, _ = _finite_rows(batch)
        with np.errstate(over="ignore", invalid="ignore"):
            points = space.apply(rows.points) if space else rows.points
            return {p: _batch_moments(points, rows.weight, c) for p, c in rows.codes.items()}

    totals = {column: nothing(len(known) + 1) for column, known in labels.items()}
    for parts in in_order(summarise, batches):
        for column, (clusters, part) in parts.items():
            with np.errstate(over="ignore", invalid="ignore"):
                _absorb(totals[column], clusters, part)
    return totals


def _batch_moments(points: Floats, weight: Ints, codes: Ints) -> tuple[Ints, Moments]:
    rows = np.bincount(codes)
    clusters = np.flatnonzero(rows)
    local = (np.cumsum(rows > 0) - 1)[codes]
    member = np.empty(len(clusters), np.int64)
    member[local] = np.arange(len(local))
    adder = _adder(weight, local, len(clusters))
    items = np.bincount(local, weight).astype(np.int64)
    anchor = points[member]
    deviations = anchor.take(local, axis=0)
    np.subtract(points, deviations, out=deviations)
    offset = adder @ deviations / items[:, None]
    deviations -= offset.take(local, axis=0)
    squares = adder @ np.square(deviations, out=deviations)
    return clusters, Moments(rows[clusters], items, anchor, offset, squares)


def _adder(weight: Ints, codes: Ints, clusters: int) -> Any:
    """Return the weights as a (clusters, rows) matrix. A small input needn't wait for SciPy."""
    if clusters * len(codes) <= 2**16:
        return np.where(codes == np.arange(clusters)[:, None], weight, 0.0)
    from scipy.sparse import csc_array

    entries = weight.astype(np.float64), codes, np.arange(len(codes) + 1)
    return csc_array(entries, shape=(clusters, len(codes)))


def _absorb(total: Moments, clusters: Ints, part: Moments) -> None:
    """Add `part` to `total`, by Chan's update of means and sums of squares."""
    before = total.items[clusters]
    total.anchor[clusters[before == 0]] = part.anchor[before == 0]
    gap = (part.anchor - total.anchor[clusters]) + (part.offset - total.offset[clusters])
    share = (part.items / (before + part.items))[:, None]
    total.offset[clusters] += gap * share
    total.squares[clusters] += part.squares + gap**2 * (share * before[:, None])
    total.items[clusters] += part.items
    total.rows[clusters] += part.rows


def measure(
    batches: Iterable[Batch], space: Space, request: FeatureRequest, seed: int
) -> FeatureAnswer:
    distances = {column: np.zeros(len(centres)) for column, centres in request.centres.items()}
    linear = {column: np.zeros(len(near.items)) for column, near in request.silhouettes.items()}
    drawn = {name: _GrowingSample(len(space.origin) + space.unit) for name in request.samples}
    for part in in_order(partial(_measure_batch, space, request, seed), batches):
        for whole, sums in ((distances, part.distances), (linear, part.silhouettes)):
            for column, values in sums.items():
                whole[column][: len(values)] += values
        for name, sample in part.samples.items():
            drawn[name].append(sample)
    samples = {name: growing.whole() for name, growing in drawn.items()}
    return FeatureAnswer(distances, linear, _sharing_points(samples))


def _sharing_points(samples: dict[str, Sample]) -> dict[str, Sample]:
    """Let samples of the same rows hold them once. On a small table, most draw every row."""
    for first, second in combinations(list(samples), 2):
        if np.array_equal(samples[first].points, samples[second].points):
            samples[second] = replace(samples[second], points=samples[first].points)
    return samples


def _measure_batch(space: Space, request: FeatureRequest, seed: int, batch: Batch) -> FeatureAnswer:
    rows, finite = _finite_rows(batch)
    points = space.apply(rows.points)
    squares = {}
    for column, centres in request.centres.items():
        gaps = centres.take(rows.codes[column], axis=0)
        squares[column] = squared_norms(np.subtract(points, gaps, out=gaps))
    # One stream for the whole source, so that a row's number doesn't depend on the batching.
    stream = np.random.Generator(np.random.PCG64([seed, SALT]).advance(batch.start))
    uniform = stream.random(len(batch.weight))[finite]

    def by_cluster(column: str, values: Floats) -> Floats:
        return np.bincount(rows.codes[column], values * rows.weight).astype(np.float64)

    def drawn(wanted: SampleRequest) -> Sample:
        rates = [rates[rows.codes[column]] for column, rates in wanted.rates.items()]
        probability = np.maximum.reduce(rates) * rows.weight
        if wanted.variances is not None:
            (column,) = wanted.rates
            variance = wanted.variances[rows.codes[column]]
            outward = np.divide(squares[column], variance, np.ones(len(rows)), where=variance > 0)
            probability *= (1 + outward) / 2
        chosen = np.flatnonzero(uniform < probability)
        return Sample(points, rows.weight, probability, rows.codes).take(chosen)

    return FeatureAnswer(
        {column: by_cluster(column, np.sqrt(values)) for column, values in squares.items()},
        {
            column: by_cluster(column, near.of_rows(rows.points, rows.codes[column])[0])
            for column, near in request.silhouettes.items()
        },
        {name: drawn(wanted) for name, wanted in request.samples.items()},
    )


class _GrowingSample:
    """A sample that arrives in pieces. Joining their points at the end would hold them twice."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._points = array("d")
        self._pieces: list[Sample] = []

    def append(self, piece: Sample) -> None:
        self._points.frombytes(piece.points.ravel().view(np.uint8).data)
        self._pieces.append(replace(piece, points=np.empty(0)))

    def whole(self) -> Sample:
        pieces = self._pieces
        return Sample(
            np.frombuffer(self._points).reshape(-1, self._width),
            np.concatenate([piece.weight for piece in pieces]),
            np.concatenate([piece.probability for piece in pieces]),
            {p: np.concatenate([piece.codes[p] for piece in pieces]) for p in pieces[0].codes},
        )
