"""Tables as shuffled labels would fill them, for scores whose chance level has no closed form."""

import numpy as np
import polars as pl

from clusterreport.engines import Contingency, Ints, contingencies

_MOST_CELLS = 100_000
_MOST_ITEMS = 500_000_000  # NumPy's hypergeometric stops at 1e9.


def shuffled_tables(table: Contingency) -> list[Contingency]:
    """Return enough seeded draws for a mean good to about 0.01, or none if it is too large."""
    cells = table.groups[0] * table.groups[1]
    if cells > _MOST_CELLS:
        return []
    items = min(table.items, _MOST_ITEMS)
    classes, clusters = (_scaled(np.repeat(*side), items) for side in table.sizes)
    if not classes.all():
        return []
    draws = _shuffled(classes, clusters, max(min(20_000 // items, _MOST_CELLS // cells, 200), 2))
    filled = np.nonzero(draws)
    columns = dict(zip(("group", "row", "column"), filled, strict=True), weight=draws[filled])
    return list(contingencies(pl.DataFrame(columns)).values())


def _scaled(sizes: Ints, items: int) -> Ints:
    ends = np.cumsum(sizes)
    scaled: Ints = np.rint(ends * (items / ends[-1])).astype(np.int64)
    return np.diff(scaled, prepend=0)


def _halvings(sizes: Ints) -> list[Ints]:
    """Return the last axis, of length 2^n, summed in pairs again and again, coarsest first."""
    levels = [sizes]
    while levels[-1].shape[-1] > 2:
        levels.append(levels[-1][..., 0::2] + levels[-1][..., 1::2])
    return levels[::-1]


def _shuffled(classes: Ints, clusters: Ints, draws: int) -> Ints:
    """Return tables with shape (draws, classes, clusters), dealing blocks between their halves."""
    random = np.random.default_rng(0)
    rows, columns = (
        np.pad(sizes, (0, max(2, 1 << (len(sizes) - 1).bit_length()) - len(sizes)))
        for sizes in (classes, clusters)
    )
    tables = np.tile(columns, (draws, 1, 1))
    for row_level in _halvings(rows):
        dealt = np.tile(row_level[0::2, None], (draws, 1, 1))
        for level in _halvings(tables):
            left = random.hypergeometric(level[..., 0::2], level[..., 1::2], dealt)
            dealt = np.stack([left, dealt - left], axis=-1).reshape(level.shape)
        tables = np.stack([dealt, tables - dealt], axis=2).reshape(draws, -1, len(columns))
    return tables[:, : len(classes), : len(clusters)]
