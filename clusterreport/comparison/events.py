"""What became of each cluster between two exports. Shares are of the ids that are in both."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from clusterreport.engines.reductions import Bools, Contingency, Ints, Labels, has_code
from clusterreport.evaluation.diagnostics import cell_of, totals
from clusterreport.evaluation.labelling import largest_first
from clusterreport.metrics.numerics.assignment import heaviest
from clusterreport.result.comparison import Event
from clusterreport.result.evaluation import MAX_LISTED
from clusterreport.text import counted, listed, percent, shortened

MAJORITY = 0.5
LEAST_PART = 0.25
"""A part of a merge or split is at least this share of the largest part."""
KINDS = ("disappeared", "split", "merged", "emerged", "survived")


class _Side:
    def __init__(self, labels: Labels, codes: Ints, weight: Ints) -> None:
        self.labels, self.codes = labels, codes
        self.shared = totals(codes, weight, len(labels))
        self.top = cell_of(codes, heaviest(codes, weight), len(labels))
        self.is_most: Bools = weight > MAJORITY * self.shared[codes]
        self.is_top: Bools = self.top[codes] == np.arange(len(codes))
        self.accounted: Bools = has_code(np.arange(len(labels)), labels.noise)

    def name(self, cell: int) -> str:
        return str(self.labels.text[int(self.codes[cell])])


def events(
    table: Contingency, before: Labels, after: Labels
) -> tuple[tuple[Event, ...], dict[str, int]]:
    """The first `MAX_LISTED` events, and how many there are of each kind. Noise has none."""
    weight = table.weight
    old, new = _Side(before, table.row, weight), _Side(after, table.column, weight)
    real = ~has_code(table.row, before.noise) & ~has_code(table.column, after.noise)
    merging = _parts(new.codes, real & old.is_most, weight)
    splitting = _parts(old.codes, real & new.is_most, weight)

    def account(cells: Bools) -> None:
        old.accounted[old.codes[cells]] = new.accounted[new.codes[cells]] = True

    account(merging | splitting)
    surviving = old.is_top & new.is_top & (old.is_most | new.is_most) & real
    surviving &= ~old.accounted[old.codes] & ~new.accounted[new.codes]
    account(surviving)

    counts = Counter(
        disappeared=int((~old.accounted).sum()),
        split=len(np.unique(old.codes[splitting])),
        merged=len(np.unique(new.codes[merging])),
        emerged=int((~new.accounted).sum()),
        survived=int(surviving.sum()),
    )

    def described() -> Iterator[Event]:
        for code, text in _unaccounted(old, new, weight, "left the export", "went to", "later"):
            (name,), rows = before.spell([code]), int(before.sizes[code])
            text = f"Cluster {shortened(name)} ({counted(rows, 'id')}) disappeared: {text}."
            yield Event(kind="disappeared", before=(name,), after=(), rows=rows, text=text)
        for name, parts, shares, rows in _wholes(old, new, splitting, weight):
            text = f"Cluster {shortened(name)} split into {shares}."
            yield Event(kind="split", before=(name,), after=parts, rows=rows, text=text)
        for name, parts, shares, rows in _wholes(new, old, merging, weight):
            text = f"Clusters {shares} merged into {shortened(name)}."
            yield Event(kind="merged", before=parts, after=(name,), rows=rows, text=text)
        for code, text in _unaccounted(
            new, old, weight, "are new to the export", "came from", "earlier"
        ):
            (name,), rows = after.spell([code]), int(after.sizes[code])
            text = f"Cluster {shortened(name)} ({counted(rows, 'id')}) emerged: {text}."
            yield Event(kind="emerged", before=(), after=(name,), rows=rows, text=text)
        for cell in largest_first(weight * surviving, MAX_LISTED):
            first, second, rows = old.name(cell), new.name(cell), int(weight[cell])
            renamed = "" if first == second else f" as {shortened(second)}"
            kept = percent(rows / old.shared[old.codes[cell]])
            text = f"Cluster {shortened(first)} survived{renamed}, keeping {kept} of its ids."
            yield Event(kind="survived", before=(first,), after=(second,), rows=rows, text=text)

    return tuple(islice(described(), MAX_LISTED)), {kind: counts[kind] for kind in KINDS}


def _parts(whole: Ints, candidate: Bools, weight: Ints) -> Bools:
    """The candidate cells that are one of two or more sizeable parts of their whole."""
    largest = np.zeros(whole.max() + 1, np.int64)
    np.maximum.at(largest, whole[candidate], weight[candidate])
    sizeable = candidate & (weight >= LEAST_PART * largest[whole])
    parts: Bools = sizeable & (np.bincount(whole[sizeable], minlength=len(largest))[whole] > 1)
    return parts


def _wholes(
    whole: _Side, part: _Side, is_part: Bools, weight: Ints
) -> Iterator[tuple[str, tuple[str, ...], str, int]]:
    """Largest first: a whole's name, its parts, those in words with their shares, and its ids."""
    cells = np.flatnonzero(is_part)
    cells = cells[np.argsort(whole.codes[cells], kind="stable")]
    codes = whole.codes[cells]
    for code in largest_first(totals(codes, weight[cells], 0), MAX_LISTED):
        own = cells[slice(*np.searchsorted(codes, [code, code + 1]))]
        names, rows = part.labels.spell(part.codes[own]), int(whole.shared[code])
        shares = [
            f"{shortened(name, 24)} ({percent(size / rows)})"
            for name, size in zip(names, weight[own].tolist(), strict=True)
        ]
        yield whole.name(own[0]), tuple(names), listed(shares), rows


def _unaccounted(
    side: _Side, other: _Side, weight: Ints, absent: str, towards: str, whose: str
) -> Iterator[tuple[int, str]]:
    """Largest first, the clusters with no counterpart, and where their ids are instead."""
    for code in largest_first(side.labels.sizes * ~side.accounted, MAX_LISTED).tolist():
        size, shared, top = side.labels.sizes[code], side.shared[code], side.top[code]
        if 2 * shared <= size:
            yield code, f"{percent(1 - shared / size)} of its ids {absent}"
            continue
        is_noise = other.codes[top] == other.labels.noise
        place = "noise" if is_noise else f"the {whose} cluster {shortened(other.name(top))}"
        share = percent(weight[top] / size)
        if side.is_most[top]:
            yield code, f"{share} of its ids {towards} {place}"
        else:
            yield (
                code,
                f"its ids {towards} several clusters; the largest part, {share}, {towards} {place}",
            )
