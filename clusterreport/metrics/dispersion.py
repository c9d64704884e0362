"""Scores from the clusters' centres and spread: variances, Calinski-Harabasz, Davies-Bouldin."""

from typing import NamedTuple

import numpy as np

from clusterreport.engines.geometry import squared_distances, squared_norms
from clusterreport.engines.reductions import Floats, Ints, Moments, Space
from clusterreport.metrics.measure import Measure, undefined
from clusterreport.parallel import blocks, in_order
from clusterreport.progress import stage

_EPSILON = np.finfo(np.float64).eps

SAME_CENTROID = undefined(
    "same_centroid", "Two clusters have the same centre, which makes this score infinite."
)
NO_SPREAD = undefined(
    "no_spread", "The rows of each cluster are identical, which leaves nothing to divide by."
)


class Dispersion(NamedTuple):
    """Sums of squares, over `items` in `clusters`."""

    within: float
    between: float
    items: int
    clusters: int


def overall(moments: Moments) -> tuple[Floats, Floats]:
    """Each feature's mean and variance over all rows, labelled or not."""
    present = moments.items > 0
    shares = moments.items[present] / moments.items.sum()
    origin = moments.anchor[moments.items.argmax()]
    centres = (moments.anchor[present] - origin) + moments.offset[present]
    mean = shares @ centres
    within = moments.squares.sum(axis=0) / moments.items.sum()
    return origin + mean, within + shares @ (centres - mean) ** 2


def dispersion(moments: Moments, space: Space, clusters: Ints, loose: int | None) -> Dispersion:
    """Over the codes `clusters`, and the singletons under the code `loose`."""
    squares = moments.squares @ space.factor**2
    members = clusters if loose is None else np.append(clusters, loose)
    items = moments.items[members]
    centres = moments.centres(space)[members]
    centres -= centres[items.argmax()].copy()
    between = float(items @ squared_norms(centres - items @ centres / items.sum()))
    count = len(clusters)
    if loose is not None:
        between += float(squares[loose])
        count += int(moments.items[loose])
    return Dispersion(float(squares[clusters].sum()), between, int(items.sum()), count)


def calinski_harabasz(sums: Dispersion) -> Measure:
    """Variance between clusters over variance within, each by its degrees of freedom."""
    if not sums.within:
        return NO_SPREAD
    return Measure(
        sums.between / (sums.clusters - 1) / (sums.within / (sums.items - sums.clusters))
    )


def davies_bouldin(centres: Floats, scatter: Floats, space: Space) -> Measure:
    """The mean over clusters of the worst ratio of two clusters' scatter to their separation."""
    # Centres this close can't be told apart: the features themselves were rounded by as much.
    size = np.abs(centres + space.origin * space.factor) + np.abs(centres)
    rounding = _EPSILON * (size + 16 * scatter[:, None])

    def worst(block: slice) -> Floats | None:
        gaps = squared_distances(centres[block], centres)
        gaps[np.arange(len(gaps)), np.arange(block.start, block.stop)] = np.inf
        nearest = gaps.argmin(axis=1)
        apart = np.abs(centres[block] - centres[nearest]) > rounding[block] + rounding[nearest]
        if not apart.any(axis=1).all():
            return None
        ratios = scatter[block, None] + scatter
        ratios /= np.sqrt(gaps, out=gaps)
        return ratios.max(axis=1)  # type: ignore[no-any-return]

    total = 0.0
    with stage("Davies-Bouldin", len(centres)) as advance:
        for ratios in in_order(worst, blocks(len(centres), 128)):
            if ratios is None:
                return SAME_CENTROID
            total += float(ratios.sum())
            advance(len(ratios))
    return Measure(total / len(centres))
