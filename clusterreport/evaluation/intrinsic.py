"""The passes over the features, and the intrinsic scores that come of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from clusterreport.engines.protocol import Draw, SurveyRequest, whole_rows
from clusterreport.engines.reductions import Floats, Moments, Sample, Space
from clusterreport.engines.tables import Tables
from clusterreport.evaluation import shape as limits
from clusterreport.evaluation.shape import Shape
from clusterreport.evaluation.silhouettes import Silhouettes
from clusterreport.metrics import dispersion
from clusterreport.metrics.measure import NO_ROWS, Measure
from clusterreport.options import EvaluateOptions

_PROJECTED_ROWS = 700
_VARIANCES = ("within_variance", "between_variance")


@dataclass
class Intrinsic:
    """`shapes` has the label columns that could be scored; the others have `refusal`."""

    refusal: Measure
    items: int | None = None
    """With finite features; None where they weren't read."""
    shapes: dict[int, Shape] = field(default_factory=dict)
    mean: Floats = field(default_factory=lambda: np.empty(0))
    variance: Floats = field(default_factory=lambda: np.empty(0))
    shown: Sample | None = None

    def measure(self, place: int, key: str) -> Measure:
        return self.shapes[place].measures[key] if place in self.shapes else self.refusal

    def rows(self, place: int) -> int:
        return self.shapes[place].items if place in self.shapes else 0


def score_features(
    tables: Tables,
    keys: Collection[str],
    options: EvaluateOptions,
    *,
    yardstick: int | None = None,
    space: Space | None = None,
) -> Intrinsic:
    """Score the clusterings; of the column `yardstick`, only the silhouette.

    Passing the `space` of an earlier call keeps its scaling, and draws no rows to show.
    """
    engine = tables.engine
    width = engine.embedding_width or len(engine.columns.features)
    places = [*tables.clusterings, *([] if yardstick is None else [yardstick])]
    labels = {p: tables.labels[p] for p in places}
    labels = {p: known for p, known in labels.items() if len(known) * width <= limits.MAX_MOMENTS}
    if not labels:
        return Intrinsic(limits.TOO_MANY_MOMENTS)
    moments = engine.moments(labels, None)
    first = next(iter(moments.values()))
    items = int(first.items.sum())
    if not items:
        return Intrinsic(NO_ROWS, 0)
    if not _in_range(first):
        return Intrinsic(limits.OUT_OF_RANGE, items)
    mean, variance = dispersion.overall(first)
    show = options.projection and space is None and width > 1
    space = space or _space(first, mean, variance, options)
    shapes = {p: Shape(moments[p], space, tables.dropped(p), tables.loose(p)) for p in labels}
    for shape in shapes.values():
        _score_dispersion(shape)

    open_shapes = {p: shape for p, shape in shapes.items() if not shape.degenerate}
    separated = [p for p in open_shapes if p != yardstick and "davies_bouldin" in keys]
    for place, shape in open_shapes.items():
        if 0 < shape.loose_rows <= limits.MAX_CENTRES and set(keys) - set(_VARIANCES):
            rates = np.where(shape.is_scored & ~shape.is_cluster, np.inf, 0)
            shape.singletons = whole_rows(engine, {place: labels[place]}, space, {place: rates})
    plan = Silhouettes(engine, labels, open_shapes if "silhouette" in keys else {}, options)
    centres = {p: moments[p].centres(space) for p in {*separated, *plan.needs_centres}}
    place = next(iter(labels))
    everywhere = Draw({place: np.full(len(labels[place]) + 1, _PROJECTED_ROWS / items)})
    draws = [*plan.draws, *([everywhere] if show else [])]
    shown = None
    if centres or plan.neighbours or draws:
        request = SurveyRequest(space, options.seed, centres, plan.neighbours, draws)
        survey = engine.survey(labels, request)
        plan.score(survey)
        for place in separated:
            shape = shapes[place]
            shape.measures["davies_bouldin"] = _davies_bouldin(shape, survey.distances[place])
        shown = survey.samples[-1] if show else None
    return Intrinsic(limits.TOO_MANY_MOMENTS, items, shapes, mean, variance, shown)


def _in_range(moments: Moments) -> bool:
    largest = max(np.abs(moments.anchor).max(), np.abs(moments.offset).max())
    return bool(np.isfinite(moments.squares).all() and (not largest or 1e-140 < largest < 1e140))


def _space(moments: Moments, mean: Floats, variance: Floats, options: EvaluateOptions) -> Space:
    if options.scale == "standard":
        return Space(mean, 1 / np.sqrt(np.where(variance > 0, variance, 1)))
    # Amid the clusters, where an outlier can't pull it: the origin only keeps numbers small.
    origin = np.quantile(moments.anchor[moments.items > 0], 0.5, axis=0, method="lower")
    return Space(origin, np.ones(len(origin)))


def _score_dispersion(shape: Shape) -> None:
    keys: Sequence[str] = ("silhouette", "calinski_harabasz", "davies_bouldin")
    if not shape.items:
        shape.measures |= dict.fromkeys((*keys, *_VARIANCES), NO_ROWS)
        return
    shape.measures["within_variance"] = Measure(shape.sums.within / shape.items)
    shape.measures["between_variance"] = Measure(shape.sums.between / shape.items)
    if reason := shape.degenerate:
        shape.measures |= dict.fromkeys(keys, reason)
    else:
        shape.measures["calinski_harabasz"] = dispersion.calinski_harabasz(shape.sums)


def _davies_bouldin(shape: Shape, distances: Floats) -> Measure:
    count = len(shape.clusters) + shape.loose_rows
    if count > limits.MAX_CENTRES:
        return limits.TOO_MANY_CENTRES
    if refusal := shape.past_limits(count):
        return refusal
    centres = shape.moments.centres(shape.space)[shape.clusters]
    scatter = distances[shape.clusters] / shape.moments.items[shape.clusters]
    if shape.singletons:
        if shape.singletons.weight.max() > 1:
            return dispersion.SAME_CENTROID
        centres = np.vstack([centres, shape.singletons.points])
        scatter = np.pad(scatter, (0, len(shape.singletons)))
    return dispersion.davies_bouldin(centres, scatter, shape.space)
