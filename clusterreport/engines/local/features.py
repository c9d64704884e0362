"""The local engine's passes over features: moments first, then what needs the centres."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from clusterreport.engines.geometry import silhouettes, squared_distances, squared_norms
from clusterreport.engines.protocol import Draw, Neighbours, SurveyRequest
from clusterreport.engines.reductions import Floats, Ints, Labels, Moments, Sample, Space, Survey
from clusterreport.parallel import blocks, in_order

# Generated data often comes from the very stream of a small seed. A row's luck would then
# follow its label, and whole clusters would go unsampled.
_SALT = 0x5EED_C1A5


class Batch(NamedTuple):
    start: int
    features: pl.DataFrame
    weight: Ints
    codes: dict[int, Ints]


def _finite_rows(batch: Batch) -> Sample:
    """The rows with finite features, as they are. `odds` holds each row's place in the batch."""
    first = batch.features.to_series()
    if isinstance(first.dtype, pl.Array):
        values = first.to_numpy().reshape(len(first), first.dtype.size)
    else:
        values = batch.features.to_numpy(order="c")
    places = np.arange(len(values), dtype=np.float64)
    rows = Sample(np.ascontiguousarray(values, np.float64), batch.weight, places, batch.codes)
    if not first.has_nulls() and np.isfinite(values).all():
        return rows
    return rows.take(np.isfinite(values).all(axis=1) & first.is_not_null().to_numpy())


def moments(
    batches: Iterable[Batch], labels: Mapping[int, Labels], width: int, space: Space | None
) -> dict[int, Moments]:
    width += space is not None and space.unit

    def nothing(clusters: int) -> Moments:
        counts = (np.zeros(clusters, np.int64) for _ in range(2))
        return Moments(*counts, *(np.zeros((clusters, width)) for _ in range(3)))  # type: ignore[arg-type]

    def summarise(batch: Batch) -> dict[int, tuple[Ints, Moments]]:
        rows = _finite_rows(batch)
        with np.errstate(over="ignore", invalid="ignore"):
            points = space.apply(rows.points) if space else rows.points
            return {p: _batch_moments(points, rows.weight, c) for p, c in rows.codes.items()}

    totals = {place: nothing(len(known) + 1) for place, known in labels.items()}
    for parts in in_order(summarise, batches):
        for place, (clusters, part) in parts.items():
            with np.errstate(over="ignore", invalid="ignore"):
                _absorb(totals[place], clusters, part)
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
    """Clusters by rows, holding the weights. A small input needn't wait for SciPy to load."""
    if clusters * len(codes) <= 2**16:
        return np.where(codes == np.arange(clusters)[:, None], weight, 0.0)
    from scipy.sparse import csc_array

    entries = weight.astype(np.float64), codes, np.arange(len(codes) + 1)
    return csc_array(entries, shape=(clusters, len(codes)))


def _absorb(total: Moments, clusters: Ints, part: Moments) -> None:
    """Chan's update of means and sums of squares, in place."""
    before = total.items[clusters]
    total.anchor[clusters[before == 0]] = part.anchor[before == 0]
    gap = (part.anchor - total.anchor[clusters]) + (part.offset - total.offset[clusters])
    share = (part.items / (before + part.items))[:, None]
    total.offset[clusters] += gap * share
    total.squares[clusters] += part.squares + gap**2 * (share * before[:, None])
    total.items[clusters] += part.items
    total.rows[clusters] += part.rows


def survey(batches: Iterable[Batch], request: SurveyRequest) -> Survey:
    distances = {place: np.zeros(len(centres)) for place, centres in request.centres.items()}
    linear = {place: np.zeros(len(near.items)) for place, near in request.neighbours.items()}
    drawn: list[list[Sample]] = [[] for _ in request.draws]
    for part in in_order(partial(_survey_batch, request), batches):
        for totals, sums in ((distances, part.distances), (linear, part.silhouettes)):
            for place, values in sums.items():
                totals[place][: len(values)] += values
        for samples, sample in zip(drawn, part.samples, strict=True):
            samples.append(sample)
    return Survey(distances, linear, [_stacked(samples) for samples in drawn])


def _survey_batch(request: SurveyRequest, batch: Batch) -> Survey:
    rows = _finite_rows(batch)
    points = request.space.apply(rows.points)
    squares = {}
    for place, centres in request.centres.items():
        gaps = centres.take(rows.codes[place], axis=0)
        squares[place] = squared_norms(np.subtract(points, gaps, out=gaps))
    # One stream for the whole source, so that a row's luck doesn't depend on the batching.
    stream = np.random.Generator(np.random.PCG64([request.seed, _SALT]).advance(batch.start))
    luck = stream.random(len(batch.weight))[rows.odds.astype(np.int64)]

    def by_cluster(place: int, values: Floats) -> Floats:
        return np.bincount(rows.codes[place], values * rows.weight).astype(np.float64)

    def drawn(draw: Draw) -> Sample:
        rates = [rates[rows.codes[place]] for place, rates in draw.rates.items()]
        odds = np.maximum.reduce(rates) * rows.weight
        if draw.variances is not None:
            (place,) = draw.rates
            variance = draw.variances[rows.codes[place]]
            outward = np.divide(squares[place], variance, np.ones(len(rows)), where=variance > 0)
            odds *= (1 + outward) / 2
        return Sample(points, rows.weight, odds, rows.codes).take(np.flatnonzero(luck < odds))

    return Survey(
        {place: by_cluster(place, np.sqrt(values)) for place, values in squares.items()},
        {
            place: by_cluster(place, _linear_silhouettes(rows.points, rows.codes[place], near))
            for place, near in request.neighbours.items()
        },
        [drawn(draw) for draw in request.draws],
    )


def _linear_silhouettes(features: Floats, codes: Ints, near: Neighbours) -> Floats:
    """Each row's silhouette from the centres alone; 0 for singletons and rows that don't count."""
    scores = np.zeros(len(features))
    counting = np.flatnonzero((near.scored & (near.items > 1))[codes])
    width = features.shape[1]
    targets, spread = near.targets()
    target_of = np.cumsum(near.scored) - 1
    for block in blocks(len(counting), max(2**17 // len(targets), 64)):
        rows = counting[block]
        points = near.space.apply(features[rows])
        zero = points[:, width] if near.space.unit else 0.0
        means = squared_distances(targets, points[:, :width])
        means += spread[:, None]
        own_cell = target_of[codes[rows]], np.arange(len(rows))
        items = near.items[codes[rows]]
        # A row is at distance 0 from itself, even a zero vector.
        own = ((means[own_cell] + zero) * items - 2 * zero) / (items - 1)
        means[own_cell] = np.inf
        scores[rows] = silhouettes(own, means.min(axis=0) + zero)
    return scores


def _stacked(samples: list[Sample]) -> Sample:
    return Sample(
        np.concatenate([sample.points for sample in samples]),
        np.concatenate([sample.weight for sample in samples]),
        np.concatenate([sample.odds for sample in samples]),
        {p: np.concatenate([sample.codes[p] for sample in samples]) for p in samples[0].codes},
    )
