"""Who is in each cluster: feature means against the overall mean, and a 2-D projection."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from clusterreport.engines.reductions import Floats, Ints, Labels, Moments, Sample
from clusterreport.evaluation.diagnostics import at
from clusterreport.result.evaluation import MAX_LISTED, Projection
from clusterreport.text import shortened

MAX_PROFILED_EMBEDDING = 100
"""The dimensions of a wider embedding mean nothing one by one."""

_NOTABLE = 0.5
_MOST_NAMED = 3


def profile(
    moments: Moments,
    labels: Labels,
    codes: Ints,
    names: Sequence[str],
    mean: Floats,
    variance: Floats,
) -> tuple[pl.DataFrame, dict[int, str]]:
    """The profile rows of the first of `codes`, and by code what sets each apart, in words."""
    codes = codes[moments.items[codes] > 0][: max(MAX_LISTED // len(names), 1)]
    gaps = (moments.anchor[codes] - mean) + moments.offset[codes]
    z = np.divide(gaps, np.sqrt(variance), np.zeros_like(gaps), where=variance > 0)
    rows = pl.DataFrame(
        {
            "cluster": labels.text.gather(np.repeat(codes, len(names))),
            "feature": pl.Series(names).gather(np.tile(np.arange(len(names)), len(codes))),
            "mean": (moments.anchor[codes] + moments.offset[codes]).ravel(),
            "overall": np.tile(mean, len(codes)),
            "z": z.ravel(),
        }
    )
    strongest = np.argsort(-np.abs(z).round(9), axis=1, kind="stable")[:, :_MOST_NAMED]
    words = {}
    for code, scores, features in zip(codes.tolist(), z, strongest.tolist(), strict=True):
        notable = [
            f"{'high' if scores[f] > 0 else 'low'} {shortened(names[f])}"
            for f in features
            if abs(scores[f]) >= _NOTABLE
        ]
        words[code] = ", ".join(notable) or "close to the overall mean"
    return rows, words


def project(
    sample: Sample, labels: Mapping[int, Labels], names: Mapping[int, str], truth: int | None
) -> Projection | None:
    """None where the sample has no spread to show."""
    if len(sample) < 3:
        return None
    centred = sample.points - sample.points.mean(axis=0)
    if not centred.any():
        return None
    # The smaller of the two Gram matrices has the same eigenvalues.
    narrow = centred.shape[1] <= len(centred)
    variances, vectors = np.linalg.eigh(centred.T @ centred if narrow else centred @ centred.T)
    variances, leading = np.maximum(variances[::-1], 0), vectors[:, :-3:-1]
    points = centred @ leading if narrow else leading * np.sqrt(variances[:2])
    # An axis has no direction of its own: point it towards the farthest row.
    points *= np.sign(points[np.abs(points).argmax(axis=0), [0, 1]])
    points = points.round(4 - int(np.floor(np.log10(np.abs(points).max())))) + 0.0
    explained = variances[:2] / variances.sum()

    def spelt(place: int) -> tuple[str | None, ...]:
        codes = sample.codes[place]
        return tuple(at(labels[place].text, np.where(codes < len(labels[place]), codes, -1)))

    return Projection(
        x=points[:, 0].tolist(),
        y=points[:, 1].tolist(),
        explained=(round(explained[0], 6), round(explained[1], 6)),
        labels={name: spelt(place) for place, name in names.items() if place in sample.codes},
        truth=spelt(truth) if truth is not None and truth in sample.codes else None,
    )
