"""What became of each cluster between two exports. Shares are of the ids that are in both."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from clusterreport.engines import (
    Bools,
    Contingency,
    Ints,
    Labels,
    cell_of,
    has_code,
    heaviest,
    largest_first,
    totals,
)
from clusterreport.metrics.merges import Regroupings, without_noise
from clusterreport.result.comparison import Event
from clusterreport.result.evaluation import MAX_LISTED
from clusterreport.text import counted, percent, shortened

LEAST_PART = 0.25
"""A part of a merge or split is at least this share of the largest part."""


class _Side:
    def __init__(self, labels: Labels, codes: Ints, weight: Ints) -> None:
        self.labels, self.codes = labels, codes
        self.shared = totals(codes, weight, len(labels))
        self.top = cell_of(codes, heaviest(codes, weight), len(labels))
        self.is_most: Bools = 2 * weight > self.shared[codes]
        self.is_top: Bools = self.top[codes] == np.arange(len(codes))
        self.accounted: Bools = has_code(np.arange(len(labels)), labels.noise)

    def name(self, cell: int) -> str:
        return str(self.labels.text[int(self.codes[cell])])


def events(
    table: Contingency, before: Labels, after: Labels
) -> tuple[tuple[Event, ...], dict[str, int]]:
    """Return the first `MAX_LISTED` events, and the number of each kind. Noise has none."""
    weight = table.weight
    old, new = _Side(before, table.row, weight), _Side(after, table.column, weight)
    labels = before, after
    merges = Regroupings(table, labels, "merge", of_largest=LEAST_PART)
    splits = Regroupings(table, labels, "split", of_largest=LEAST_PART)

    def account(cells: Bools | Ints) -> None:
        old.accounted[old.codes[cells]] = new.accounted[new.codes[cells]] = True

    account(np.concatenate([merges.cells, splits.cells]))
    surviving = old.is_top & new.is_top & (old.is_most | new.is_most) & without_noise(table, labels)
    surviving &= ~old.accounted[old.codes] & ~new.accounted[new.codes]
    account(surviving)

    counts = {
        "disappeared": int((~old.accounted).sum()),
        "split": len(np.unique(splits.wholes)),
        "merged": len(np.unique(merges.wholes)),
        "emerged": int((~new.accounted).sum()),
        "survived": int(surviving.sum()),
    }

    def described() -> Iterator[Event]:
        for code, text in _unaccounted(old, new, weight, "left the export", "went to", "later"):
            name, rows = before.text[code], int(before.sizes[code])
            text = f"Cluster {shortened(name)} ({counted(rows, 'id')}) disappeared: {text}."
            yield Event(kind="disappeared", before=(name,), after=(), rows=rows, text=text)
        for one in splits.largest(splits.rows_in_parts, MAX_LISTED, sort_parts=False):
            text = f"Cluster {shortened(one.whole)} split into {one.listing}."
            yield Event(
                kind="split", before=(one.whole,), after=one.parts, rows=one.rows, text=text
            )
        for one in merges.largest(merges.rows_in_parts, MAX_LISTED, sort_parts=False):
            text = f"Clusters {one.listing} merged into {shortened(one.whole)}."
            yield Event(
                kind="merged", before=one.parts, after=(one.whole,), rows=one.rows, text=text
            )
        for code, text in _unaccounted(
            new, old, weight, "are new to the export", "came from", "earlier"
        ):
            name, rows = after.text[code], int(after.sizes[code])
            text = f"Cluster {shortened(name)} ({counted(rows, 'id')}) emerged: {text}."
            yield Event(kind="emerged", before=(), after=(name,), rows=rows, text=text)
        for cell in largest_first(weight * surviving, MAX_LISTED):
            first, second, rows = old.name(cell), new.name(cell), int(weight[cell])
            renamed = "" if first == second else f" as {shortened(second)}"
            kept = percent(rows / old.shared[old.codes[cell]])
            text = f"Cluster {shortened(first)} survived{renamed}, keeping {kept} of its ids."
            yield Event(kind="survived", before=(first,), after=(second,), rows=rows, text=text)

    return tuple(islice(described(), MAX_LISTED)), counts


def _unaccounted(
    side: _Side, other: _Side, weight: Ints, absent: str, towards: str, whose: str
) -> Iterator[tuple[int, str]]:
    """Yield the clusters with no counterpart, largest first, and where their ids are instead."""
    for code in largest_first(side.labels.sizes * ~side.accounted, MAX_LISTED).tolist():
        size, shared, top = side.labels.sizes[code], side.shared[code], side.top[code]
        if 2 * shared <= size:
            yield code, f"{percent(1 - shared / size)} of its ids {absent}"
            continue
        is_noise = other.codes[top] == other.labels.noise
        target = "noise" if is_noise else f"the {whose} cluster {shortened(other.name(top))}"
        share = percent(weight[top] / size)
        if side.is_most[top]:
            yield code, f"{share} of its ids {towards} {target}"
        else:
            largest = f"the largest part, {share}, {towards} {target}"
            yield code, f"its ids {towards} several clusters; {largest}"
