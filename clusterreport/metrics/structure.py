"""Structure: how well a clustering follows the data's own groups. It also looks for gaps."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from clusterreport.engines import FeatureAnswer, FeatureRequest, Floats, Ints, Sample, SampleRequest
from clusterreport.metrics import advice
from clusterreport.metrics.entry import Advice, FromFeatures, Metric
from clusterreport.metrics.mathml import frac, math, over
from clusterreport.metrics.measure import Measure, undefined
from clusterreport.metrics.numerics import walks
from clusterreport.metrics.numerics.gaps import Gaps, find_gaps
from clusterreport.metrics.numerics.one_cloud import is_more_than_one_cloud
from clusterreport.metrics.numerics.points import Points, distinct_points
from clusterreport.metrics.partition import Partition
from clusterreport.metrics.uncertainty.means import mean_error
from clusterreport.options import EvaluateOptions
from clusterreport.parallel import in_order

SAMPLE_ROWS = 4_000
SAMPLES = 6
FEWEST_POINTS = 2 * walks.NEIGHBOURS
FEWEST_PER_CLUSTER = 8
FEW_OUTLIERS = 0.05, 200
"""Fewer rows than both this share and this number may be no group, but a clump of outliers."""

TOO_FEW_POINTS = undefined(
    "sample_too_thin", f"It takes at least {FEWEST_POINTS} different rows to see natural groups."
)

_POOL = "structure"
_POOL_ROWS = SAMPLES * SAMPLE_ROWS


def _needs(one: Partition) -> FeatureRequest:
    rows, items = one.moments.rows.sum(), one.moments.items.sum()
    rates = np.full(len(one.is_group), np.inf if rows <= _POOL_ROWS else _POOL_ROWS / items)
    return FeatureRequest(samples={_POOL: SampleRequest({one.column: rates}, blind=True)})


def _score(partitions: Sequence[Partition], answer: FeatureAnswer) -> list[Measure]:
    if not partitions:
        return []
    first, pool = partitions[0], answer.samples[_POOL]
    points_at, point_of = _pooled_points(first, pool)
    count = int(point_of.max(initial=-1)) + 1
    stands_for = pool.weight / np.minimum(pool.probability, 1)
    items = np.bincount(point_of, stands_for).astype(float)
    exact = count <= SAMPLE_ROWS and bool((pool.probability >= 1).all())
    exact &= pool.weight.sum() == first.moments.items.sum()
    samples = [items] if exact else _samples(items, first.options.seed)
    if min(map(np.count_nonzero, samples)) < FEWEST_POINTS:
        return [TOO_FEW_POINTS] * len(partitions)
    members = [_members(one, pool, point_of, stands_for / items[point_of]) for one in partitions]
    # A wide sample takes much memory, and its matrix products already use every thread.
    each = map if points_at(np.arange(1)).is_wide else in_order
    # A slice takes all the points without copying them.
    chosen = [slice(None) if rows.all() else np.flatnonzero(rows) for rows in samples]
    nears = list(each(lambda drawn: walks.nearest_neighbours(points_at(drawn)), chosen))
    walked = in_order(lambda index: _walk(members, samples[index], nears[index]), range(len(nears)))
    matches = np.array(list(walked)).T
    drawn, near = chosen[0], nears[0]
    codes = [_main_codes(own, count)[drawn] for own in members]
    sample = points_at(drawn)
    gaps = find_gaps(sample, near, codes, [len(one.is_group) for one in partitions])
    measures = []
    for index, one in enumerate(partitions):
        has_groups = cache(
            partial(_has_groups, sample, near, codes[index], gaps[index], one.options)
        )
        measure = _measure(one, matches[index], codes[index])
        measures.append(measure._replace(gaps=gaps[index], has_groups=has_groups))
    return measures


def _pooled_points(one: Partition, pool: Sample) -> tuple[Callable[[Ints | slice], Points], Ints]:
    """Return a function that gives the pool's different points by index, and each row's index."""
    if one.options.distance == "cosine":
        # Unit vectors are made only as they are needed, so that the pool is not held twice.
        rows, point_of = distinct_points(lambda some: one.points(pool.take(some)), len(pool))
        return lambda drawn: one.points(pool.take(rows[drawn])), point_of
    points = one.points(pool).merged()
    rows, point_of = distinct_points(points.__getitem__, len(pool))
    return points.unrounded(rows).__getitem__, point_of


def _has_groups(
    points: Points, near: walks.Neighbours, codes: Ints, gaps: Gaps, options: EvaluateOptions
) -> bool | None:
    """Return whether the clusters are distinct groups, or None if they are too small to tell."""
    if gaps.parts is None:
        return None
    if gaps.parts > 1:
        return True
    if points.matrix is not None:
        return False  # Without coordinates, no cloud can be drawn to compare with.
    on_sphere = options.distance == "cosine"
    return is_more_than_one_cloud(points, near, codes, on_sphere=on_sphere, seed=options.seed)


def _samples(items: Floats, seed: int) -> list[Floats]:
    """Return the rows at each point, for samples that overlap as little as the pool allows."""
    random = np.random.default_rng(seed)
    expected = items * min(_POOL_ROWS / items.sum(), 1)
    rows = np.repeat(np.arange(len(items)), (expected + random.random(len(items))).astype(int))
    random.shuffle(rows)
    starts = np.arange(SAMPLES) * len(rows) // SAMPLES
    drawn = (rows.take(np.arange(start, start + SAMPLE_ROWS), mode="wrap") for start in starts)
    return [np.bincount(sample, minlength=len(items)).astype(float) for sample in drawn]


def _members(one: Partition, pool: Sample, point_of: Ints, shares: Floats) -> walks.Members:
    """Return the pool's rows that are in a cluster, each with its share of its own point."""
    codes = pool.codes[one.column]
    kept = one.is_group[codes]
    return walks.Members(point_of[kept], codes[kept], shares[kept])


def _within(members: walks.Members, shares: Floats) -> walks.Members:
    """Return the members at the points that have a share, with those points numbered afresh."""
    kept = shares[members.point] > 0
    point, index = members.point[kept], np.cumsum(shares > 0) - 1
    return walks.Members(index[point], members.cluster[kept], members.share[kept] * shares[point])


def _walk(
    clusterings: Sequence[walks.Members], rows: Floats, near: walks.Neighbours
) -> list[float]:
    """Return each clustering's match on a sample, which has so many `rows` at each point."""
    shares = rows / rows.sum()
    members = [_within(own, shares) for own in clusterings]
    return walks.best_matches(near, shares[rows > 0], members)


def _main_codes(members: walks.Members, points: int) -> Ints:
    """Return the label code of most rows at each point, or -1 if none of them is in a cluster."""
    codes, by_share = np.full(points, -1), np.argsort(members.share, kind="stable")
    codes[members.point[by_share]] = members.cluster[by_share]
    return codes


def _measure(one: Partition, matches: Floats, codes: Ints) -> Measure:
    """Return the score, given the match on each sample and the label codes in the first."""
    clustered = codes[codes >= 0]
    thin = len(clustered) and np.median(np.bincount(clustered)[clustered]) < FEWEST_PER_CLUSTER
    sizes, (share, rows) = one.moments.items[one.is_group], FEW_OUTLIERS
    enough = min(share * one.moments.items.sum(), rows)
    matches = matches * min((sizes.sum() - sizes.max(initial=0)) / enough, 1) ** 0.5
    measure = Measure(float(matches.mean()))
    too_few = f"Most of its clusters have under {FEWEST_PER_CLUSTER} different rows"
    if len(matches) == 1:
        note = f"{too_few}, which is too few to be seen as groups."
        return measure._replace(reason="sample_too_thin", note=note) if thin else measure
    if thin:
        return undefined("sample_too_thin", f"{too_few} in a sample of {SAMPLE_ROWS:,}.")
    error = mean_error(matches)
    return measure._replace(
        low=max(matches.mean() - error, 0.0),
        high=min(matches.mean() + error, 1.0),
        exact=False,
        by_sample=matches,
        note=f"The average of {SAMPLES} samples of {SAMPLE_ROWS:,} rows. The interval shows how "
        "precise that average is.",
    )


ENTRIES = (
    Metric(
        key="structure",
        name="structure score",
        short="Structure",
        family="intrinsic",
        scoring=FromFeatures(
            _score,
            "best matches the natural groups in the data",
            _needs,
            counts_every_row=True,
            needs_coordinates=False,
        ),
        meaning="How well the clusters match the groups that the data forms by itself, from 0 to "
        "1. It judges shape, not "
        "whether the clusters are right. A natural group is a crowd of similar rows, round or not, "
        "with few rows between it and the next crowd. Picture a walker who steps from row to "
        "similar row, and is slow to cross where rows are few. A clustering scores 1 if walkers "
        "roam all over the cluster they start in and never leave it. Splitting a natural group "
        "lowers the score, as does joining two. A row marked as noise, or left without a label, "
        "scores 0.",
        formula="structure = f · max_t (1 / n) Σ_i (b_i − c_i w_i) / ((c_i + w_i) / 2 − c_i w_i)",
        mathml=math(
            "structure = f ·",
            over("max", "t"),
            frac("1", "n"),
            over("∑", "i"),
            frac("b_i − c_i w_i", "( c_i + w_i ) / 2 − c_i w_i"),
        ),
        symbols="Of n rows, the share c_i is in the cluster of row i. Walks of t steps from the "
        "share w_i end where those from row i do, and b_i is the share for which both hold. The "
        "factor f is 1, unless the clustering only cuts a few rows from the rest.",
        range="0 to 1. Neat slices of one continuous cloud can score over 0.7, so a high score "
        "alone doesn't prove that there are groups.",
        chance="Near 0.",
        use=(
            Advice(
                "You want the groups that the data forms by itself, whatever their shape.",
                "other_shapes",
            ),
            advice.NO_LABELS,
            advice.CHOOSING_K,
        ),
        avoid=(
            advice.NO_FEATURES,
            Advice(
                "The rows differ only gradually, with no distinct groups. Arbitrary clusters can "
                "still score well.",
                "no_gap",
            ),
            Advice(
                "You want small groups that lie inside larger ones. It tends to prefer the few "
                "large groups.",
                "nested_groups",
            ),
            advice.UNSCALED,
        ),
        reference="This project's own. It builds on the diffusion distance of Coifman and Lafon "
        "(2006), Diffusion maps. Applied and Computational Harmonic Analysis 21(1), 5–30.",
        headline=True,
        outlook="it looks for natural groups of any shape, and marks down a clustering that only "
        "sets a few unusual rows apart",
    ),
)
