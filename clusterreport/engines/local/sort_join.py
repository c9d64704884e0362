"""A join for the usual case, one integer id and few clusters, at twice a hash join's speed.

An id is scrambled one to one. Its top bits choose a bucket, which frees as many bits for its
label's code. So a row is one 64-bit word, and sorting a bucket's words, within the cache, lines
the ids up.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from clusterreport.engines.protocol import WEIGHT
from clusterreport.engines.reductions import PACKABLE, Ints, Labels
from clusterreport.parallel import in_order
from clusterreport.progress import stage
from clusterreport.sources.batches import batches
from clusterreport.sources.source import Source, id_column, label_column

Words = NDArray[np.uint64]

_MOST_ROWS = 250_000_000
"""Of both sides together, at 8 bytes each."""
_MOST_BITS = 10
_ODD = np.uint64(0x9E3779B97F4A7C15)


def sort_join(
    sources: Sequence[Source], labels: Sequence[Labels], rows: int
) -> pl.DataFrame | None:
    """Counts by both labels of the ids in both sources.

    None where this method doesn't apply, or an id is null or repeated: the general join then
    does the work, or names the fault.
    """
    bits = max(8, *(len(known).bit_length() for known in labels))
    integer = all(s.frame.collect_schema()[id_column(0)] in PACKABLE for s in sources)
    if len(sources[0].columns.id) > 1 or not integer or bits > _MOST_BITS or rows > _MOST_ROWS:
        return None
    earlier, later = (_buckets(s, known, bits) for s, known in zip(sources, labels, strict=True))
    if earlier is None or later is None:
        return None
    width, mask = len(labels[1]) + 1, np.uint64(2**bits - 1)

    def cells(bucket: int) -> Ints | None:
        first, second = (np.sort(np.concatenate(side[bucket])) for side in (earlier, later))
        ours, theirs = first & ~mask, second & ~mask
        if any((ids[1:] == ids[:-1]).any() for ids in (ours, theirs)):
            return None
        if not len(ours):
            return np.empty(0, np.int64)
        place = np.minimum(np.searchsorted(ours, theirs), len(ours) - 1)
        codes = (first[place] & mask) * np.uint64(width) + (second & mask)
        return np.asarray(codes[ours[place] == theirs], np.int64)

    tally = np.zeros((len(labels[0]) + 1) * width, np.int64)
    for found in in_order(cells, range(2**bits)):
        if found is None:
            return None
        np.add.at(tally, found, 1)
    filled = np.flatnonzero(tally)
    columns = {
        label_column(side): known.values.extend_constant(None, 1).gather(codes)
        for side, (known, codes) in enumerate(zip(labels, np.divmod(filled, width), strict=True))
    }
    return pl.DataFrame(columns | {WEIGHT: tally[filled]})


def _buckets(source: Source, labels: Labels, bits: int) -> list[list[Words]] | None:
    def dealt(batch: pl.DataFrame) -> list[Words] | None:
        ids, codes = batch[id_column(0)], labels.encode(batch[label_column(0)])
        if ids.has_nulls() or (codes < 0).any():
            return None
        words = ids.cast(pl.Int64).to_numpy().view(np.uint64) * _ODD
        bucket = (words >> np.uint64(64 - bits)).astype(np.uint16)
        words <<= np.uint64(bits)
        words |= codes.view(np.uint64)
        ends = np.cumsum(np.bincount(bucket, minlength=2**bits))
        return np.split(words[np.argsort(bucket, kind="stable")], ends[:-1])

    buckets: list[list[Words]] = [[np.empty(0, np.uint64)] for _ in range(2**bits)]
    rows = batches(source.frame.select(id_column(0), label_column(0)), chunk_size=2**19)
    with source.scanning(), stage("Reading ids") as advance:
        for pieces in in_order(dealt, rows):
            if pieces is None:
                return None
            for bucket, piece in zip(buckets, pieces, strict=True):
                bucket.append(piece)
            advance(sum(map(len, pieces)))
    return buckets
