"""Silhouettes by the method that suits each clustering: linear, exact by tiles, or estimated."""

from collections.abc import Mapping

import numpy as np

from clusterreport.engines.protocol import Draw, Engine, Neighbours
from clusterreport.engines.reductions import Floats, Labels, Sample, Space, Survey
from clusterreport.evaluation import shape as limits
from clusterreport.evaluation.shape import Shape
from clusterreport.metrics.measure import Measure, undefined
from clusterreport.metrics.numerics import estimated_silhouette as silhouette_estimate
from clusterreport.metrics.numerics.exact_silhouette import exact_silhouettes
from clusterreport.options import EvaluateOptions

WIDEST_ESTIMATE = 0.1


class Silhouettes:
    """Says what it needs of the survey, then scores `shapes` from the answer."""

    def __init__(
        self,
        engine: Engine,
        labels: Mapping[int, Labels],
        shapes: Mapping[int, Shape],
        options: EvaluateOptions,
    ) -> None:
        self._shapes, self._options = shapes, options
        self.neighbours: dict[int, Neighbours] = {}
        self._estimated: dict[int, Draw] = {}
        self._exact: dict[int, Floats] = {}
        linear = options.distance in ("sqeuclidean", "cosine")
        for place, shape in shapes.items():
            held = min(shape.rows, options.silhouette_sample) * len(shape.space.origin)
            if not linear and held > limits.MAX_SAMPLED:
                shape.measures["silhouette"] = limits.TOO_LARGE_A_SAMPLE
            elif not linear and shape.rows <= options.silhouette_sample:
                self._exact[place] = np.where(shape.is_scored, np.inf, 0)
            elif refusal := shape.past_limits(shape.rows if linear else options.silhouette_sample):
                shape.measures["silhouette"] = refusal
            elif linear:
                self.neighbours[place] = self._neighbours(engine, place, labels[place])
            else:
                self._plan_estimate(place)

    @property
    def draws(self) -> list[Draw]:
        return [*self._estimated.values(), *([Draw(self._exact)] if self._exact else [])]

    @property
    def needs_centres(self) -> list[int]:
        return list(self._estimated)

    def score(self, survey: Survey) -> None:
        """`survey.samples` starts with those of `draws`."""
        for place, sums in survey.silhouettes.items():
            self._shapes[place].set_silhouette(sums)
        for place, sample in zip(self._estimated, survey.samples, strict=False):
            self._estimate(place, sample)
        if self._exact:
            self._score_exactly(survey.samples[len(self._estimated)])

    def _neighbours(self, engine: Engine, place: int, labels: Labels) -> Neighbours:
        shape = self._shapes[place]
        space, moments, width = shape.space, shape.moments, len(shape.space.origin)
        loose = shape.singletons.points if shape.singletons else np.empty((0, width))
        if self._options.distance == "sqeuclidean":
            centres, spread = moments.centres(space), moments.variances(space)
            return Neighbours(space, centres, spread, moments.items, shape.is_cluster, loose)
        # Angles are taken about 0, which standard scaling has moved to the mean.
        origin = space.origin if self._options.scale == "standard" else np.zeros(width)
        sphere = Space(origin, space.factor, unit=True)
        moments = engine.moments({place: labels}, sphere)[place]
        means = moments.anchor + moments.offset
        variances = moments.squares[:, :width].sum(axis=1) / np.maximum(moments.items, 1)
        loose = Space((origin - space.origin) * space.factor, np.ones(width), True).apply(loose)
        spread = variances + means[:, width]
        return Neighbours(sphere, means[:, :width], spread, moments.items, shape.is_cluster, loose)

    def _plan_estimate(self, place: int) -> None:
        shape = self._shapes[place]
        rows, items = shape.moments.rows[shape.clusters], shape.moments.items[shape.clusters]
        wanted = silhouette_estimate.sampling_rates(rows, items, self._options.silhouette_sample)
        if wanted is None:
            needed = np.minimum(rows, silhouette_estimate.FEWEST_PER_CLUSTER).sum()
            shape.measures["silhouette"] = self._too_thin(
                f"for {len(rows):,} clusters, which need {needed:,}"
            )
            return
        rates = np.zeros(len(shape.is_cluster))
        rates[shape.clusters] = wanted
        self._estimated[place] = Draw({place: rates}, shape.moments.variances(shape.space))

    def _estimate(self, place: int, sample: Sample) -> None:
        shape = self._shapes[place]
        moments, space, clusters = shape.moments, shape.space, shape.clusters
        codes = np.searchsorted(clusters, sample.codes[place])
        found = silhouette_estimate.estimate(
            silhouette_estimate.Drawn(sample.points, sample.weight, sample.odds, codes),
            silhouette_estimate.Clusters(
                moments.items[clusters],
                moments.centres(space)[clusters],
                moments.variances(space)[clusters],
            ),
            shape.singletons.points if shape.singletons else sample.points[:0],
            shape.items,
            self._options.distance,
            self._options.seed,
        )
        if found is None or found.high - found.low > WIDEST_ESTIMATE:
            shape.measures["silhouette"] = self._too_thin(
                f"to place it within a range of {WIDEST_ESTIMATE}"
            )
            return
        sums = np.zeros(len(shape.is_cluster))
        sums[clusters] = found.by_cluster * moments.items[clusters]
        shape.set_silhouette(sums)
        note = f"Estimated from a sample of {len(sample):,} rows; the interval is the estimate's."
        value = shape.measures["silhouette"].value
        assert value is not None
        low, high = min(found.low, value), max(found.high, value)
        shape.measures["silhouette"] = Measure(value, low, high, exact=False, note=note)

    def _too_thin(self, purpose: str) -> Measure:
        return undefined(
            "sample_too_thin",
            f"A sample of {self._options.silhouette_sample:,} rows is too thin {purpose}. Raise "
            "'silhouette_sample', or use the sqeuclidean or cosine distance, which need no sample.",
        )

    def _score_exactly(self, sample: Sample) -> None:
        clusterings = []
        for place in self._exact:
            shape, codes = self._shapes[place], sample.codes[place]
            dense = np.where(shape.is_cluster, np.cumsum(shape.is_cluster) - 1, -1)[codes]
            alone = np.flatnonzero(codes == shape.loose)
            dense[alone] = len(shape.clusters) + np.arange(len(alone))
            clusterings.append(dense)
        found = exact_silhouettes(sample.points, sample.weight, clusterings, self._options.distance)
        for place, scores in zip(self._exact, found, strict=True):
            shape = self._shapes[place]
            sums = np.bincount(sample.codes[place], scores * sample.weight, len(shape.is_cluster))
            shape.set_silhouette(np.where(shape.is_cluster, sums, 0.0))
