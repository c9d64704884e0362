"""Several fits of one method: which of them is shown, and how far they agree."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from clusterreport.engines import Floats, Tables
from clusterreport.metrics.measure import NO_ROWS, Measure, undefined
from clusterreport.metrics.pairs import ari
from clusterreport.metrics.scoring import FROM_REFITS, Measures
from clusterreport.metrics.stability import best_overlaps

ONE_FIT = undefined("one_fit", "It has one fit, and so no other to compare it with.")


class Method(NamedTuple):
    """`fits` are label columns, the most typical first. `jaccard` is by that one's label code."""

    fits: list[str]
    measures: Measures
    jaccard: Floats | None = None


def compare_fits(tables: Tables, fits: Sequence[str], keys: Sequence[str]) -> Method:
    """Return the method with its scores on `keys`. The typical fit agrees best with the others."""
    if len(fits) == 1:
        return Method([*fits], dict.fromkeys(keys, ONE_FIT))
    batches = tables.batches(list(combinations(fits, 2)))
    pairs = {pair: table for batch in batches for pair, table in batch.items()}
    if not pairs:
        return Method([*fits], dict.fromkeys(keys, NO_ROWS))
    agreement = {fit: sum(ari(t.pairs) for pair, t in pairs.items() if fit in pair) for fit in fits}
    typical = max(fits, key=lambda fit: round(agreement[fit], 12))
    others, own = [fit for fit in fits if fit != typical], tables.labels[typical]
    jaccard = np.zeros(len(own))
    for other, table in tables.under("cluster").against(typical, others).items():
        jaccard += best_overlaps(table, own, tables.labels[other])
    if own.noise is not None:
        jaccard[own.noise] = np.nan
    rows = max(table.items for table in pairs.values())
    measures = {key: Measure(FROM_REFITS[key].score([*pairs.values()]), rows=rows) for key in keys}
    return Method([typical, *others], measures, jaccard / len(others))
