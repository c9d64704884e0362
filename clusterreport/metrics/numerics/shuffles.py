"""What chance scores on purity and the best matchings, which have no closed form.

Whole tables are drawn as shuffled labels would fill them, from a fixed seed.
"""

import math

import numpy as np

from clusterreport.engines.reductions import Contingency, Floats, Ints
from clusterreport.metrics.numerics.assignment import best_matching

KEYS = frozenset({"purity", "accuracy", "nca"})

_MOST_CELLS = 100_000
_MOST_ITEMS = 500_000_000  # NumPy's hypergeometric stops at 1e9.


def by_chance(table: Contingency) -> dict[str, float]:
    """Means over shuffles, good to about 0.01; nothing for a table too large to draw."""
    cells = table.groups[0] * table.groups[1]
    if cells > _MOST_CELLS:
        return {}
    items = min(table.items, _MOST_ITEMS)
    classes, clusters = (_scaled(np.repeat(*side), items) for side in table.sizes)
    if not classes.all():
        return {}
    draws = max(min(20_000 // items, _MOST_CELLS // cells, 200), 2)
    tables = _shuffled(classes, clusters, draws)

    def best(gains: Floats) -> float:
        total = 0.0
        for gain in gains:
            row, column = np.nonzero(gain)
            cells = best_matching(row, column, gain[row, column])
            if cells is None:
                return math.nan
            total += gain[row[cells], column[cells]].sum()
        return total / draws

    chance = {"purity": float(tables.max(axis=1).sum()) / (draws * items)}
    chance["accuracy"] = best(tables / items)
    if len(classes) > 1:
        chance["nca"] = (best(tables / classes[:, None]) - 1) / (len(classes) - 1)
    return {key: value for key, value in chance.items() if not math.isnan(value)}


def _scaled(sizes: Ints, items: int) -> Ints:
    ends = np.cumsum(sizes)
    scaled: Ints = np.rint(ends * (items / ends[-1])).astype(np.int64)
    return np.diff(scaled, prepend=0)


def _halvings(sizes: Ints) -> list[Ints]:
    """The last axis summed in pairs again and again, coarsest first; its length is 2^n."""
    levels = [sizes]
    while levels[-1].shape[-1] > 2:
        levels.append(levels[-1][..., 0::2] + levels[-1][..., 1::2])
    return levels[::-1]


def _shuffled(classes: Ints, clusters: Ints, draws: int) -> Ints:
    """Tables with these margins, by dealing each block's items between its two halves."""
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
