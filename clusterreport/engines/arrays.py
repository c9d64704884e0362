"""Array types, and the few operations on arrays of label codes that every layer needs."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]


def has_code(codes: Ints, code: int | None) -> Bools:
    """Return `codes == code`, without NumPy's slow comparison of every element with None."""
    return np.equal(codes, -2 if code is None else code)


def totals(codes: Ints, weight: Ints, length: int = 0) -> Ints:
    """Return the sum of `weight` for each code."""
    return np.bincount(codes, weight, length).astype(np.int64)


def cell_of(codes: Ints, cells: Ints, length: int) -> Ints:
    """Return, for each label code, its cell among `cells`, or -1 if it has none."""
    found = np.full(length, -1)
    found[codes[cells]] = cells
    return found


def heaviest(codes: Ints, gain: Floats | Ints) -> Ints:
    """Return the index of each code's heaviest cell, the first of equals, in order of code."""
    best = np.zeros(codes.max(initial=0) + 1, gain.dtype)
    np.maximum.at(best, codes, gain)
    tied = np.flatnonzero(gain == best[codes])
    first = np.full(len(best), len(codes))
    np.minimum.at(first, codes[tied], tied)
    return first[first < len(codes)]


def largest_first(sizes: Ints, limit: int) -> Ints:
    """Return the codes of the `limit` largest sizes above 0, with equals in order of code."""
    if not limit:
        return np.empty(0, np.int64)
    # Sizes of 0 and 1 are often most, and so many ties slow a partition down.
    several = sizes[sizes > 1]
    least = np.partition(several, -limit)[-limit] if len(several) >= limit else 1
    larger, equal = np.flatnonzero(sizes > least), np.flatnonzero(sizes == least)
    return np.concatenate([larger[np.argsort(-sizes[larger], kind="stable")], equal])[:limit]
