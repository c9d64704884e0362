"""The variation of information expected of shuffled labels, which gives the expected MI.

A class of size a and a cluster of size b share a hypergeometric number n of the N items, and
add n log(ab / n²) / N to VI. The expectation depends only on the distinct sizes.
"""

from collections.abc import Iterator, Sequence
from math import comb

import numpy as np

from clusterreport.engines import Contingency, Floats
from clusterreport.parallel import blocks, in_order

MAX_SIZE_PAIRS = 50_000_000

_CHUNK = 2**15
_LARGE_MEAN = 200
_ORDER = 12
_NEGLIGIBLE = 1e-18


def expected_vi(tables: Sequence[Contingency]) -> list[float | None]:
    """Return the expectation for each table, or None for one past `MAX_SIZE_PAIRS`."""
    sums = np.zeros(len(tables))

    def summed(chunk: Floats) -> Floats:
        owner, items, first, second, repeats = chunk
        terms = np.empty(len(items))
        large = first * second / items >= _LARGE_MEAN
        for method, part in ((_by_moments, large), (_by_terms, ~large)):
            if part.any():
                terms[part] = method(items[part], first[part], second[part])
        return np.bincount(owner.astype(np.int64), terms * repeats / items, len(tables)).astype(
            float
        )

    for part in in_order(summed, _size_pairs(tables, sums)):
        sums += part
    return [None if np.isnan(total) else float(total) for total in sums]


def _size_pairs(tables: Sequence[Contingency], sums: Floats) -> Iterator[Floats]:
    """Yield chunks whose rows are table, N, a, b and repeats. Past the limit, `sums` gets NaN."""
    waiting: list[Floats] = []
    held = 0
    for owner, table in enumerate(tables):
        (first, first_repeats), (second, second_repeats) = table.sizes
        if len(first) * len(second) > MAX_SIZE_PAIRS:
            sums[owner] = np.nan
            continue
        for part in blocks(len(first), 1 + _CHUNK // len(second)):
            chunk = np.empty((5, part.stop - part.start, len(second)))
            chunk[0], chunk[1], chunk[2], chunk[3] = owner, table.items, first[part, None], second
            chunk[4] = first_repeats[part, None].astype(np.float64) * second_repeats
            waiting.append(chunk.reshape(5, -1))
            held += waiting[-1].shape[1]
            if held >= _CHUNK:
                yield np.hstack(waiting)
                waiting, held = [], 0
    if waiting:
        yield np.hstack(waiting)


def _by_terms(items: Floats, first: Floats, second: Floats) -> Floats:
    """Sum outwards from the mode, by ratios of neighbouring probabilities, until they vanish."""
    rest = items - first - second
    mode = np.floor((first + 1) * (second + 1) / (items + 2))
    mode = np.clip(mode, np.maximum(-rest, 0), np.minimum(first, second))

    def n_log_n(n: Floats) -> Floats:
        return np.multiply(n, np.log(np.maximum(n, 1)))

    mass, total = np.ones(len(items)), n_log_n(mode)
    for upwards in (True, False):
        live = np.arange(len(items)) if upwards else np.flatnonzero(mode)
        n, ratio = mode[live], np.ones(len(live))
        while live.size:
            a, b, r = first[live], second[live], rest[live]
            more_mass, more_total = np.zeros(len(live)), np.zeros(len(live))
            for _ in range(4):
                if upwards:
                    ratio = ratio * ((a - n) * (b - n) / ((n + 1) * (r + n + 1)))
                    n = n + 1
                else:
                    ratio = ratio * (n * (r + n) / ((a - n + 1) * (b - n + 1)))
                    n = n - 1
                more_mass += ratio
                more_total += ratio * n_log_n(n)
            mass[live] += more_mass
            total[live] += more_total
            going = ratio > _NEGLIGIBLE
            live, n, ratio = live[going], n[going], ratio[going]
    expected: Floats = first * second / items * np.log(first * second) - 2 * total / mass
    return expected


def _by_moments(items: Floats, first: Floats, second: Floats) -> Floats:
    """Expand n log n about a large mean; the next term would be below 1e-12 of the mean.

    The central moments follow from E[n (N - a - b + n) g(n - 1)] = E[(a - n)(b - n) g(n)].
    """
    mean = first * second / items
    apart = (items - first) * (items - second) / items
    product, span = mean * apart, mean + apart
    moments = [np.ones(len(items)), np.zeros(len(items))]
    mixed: list[Floats] = []
    curvature = np.zeros(len(items))
    for k in range(1, _ORDER):
        leading = product * moments[k - 1] + span * moments[k]
        lower = sum(comb(k, j) * (-1) ** (k - j) * mixed[j] for j in range(k - 1))
        moments.append((k * leading - lower) / (items - k))
        mixed.append(leading + moments[k + 1])
        curvature += (-1) ** (k + 1) * moments[k + 1] / (k * (k + 1) * mean**k)
    surprise = np.log1p((items - first) / first) + np.log1p((items - second) / second)
    expected: Floats = mean * surprise - 2 * curvature
    return expected
