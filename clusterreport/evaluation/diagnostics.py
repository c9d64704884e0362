"""Where a clustering goes wrong: by class, by cluster, as a heatmap, and as merges and splits."""

import numpy as np
import polars as pl

from clusterreport.engines.reductions import Bools, Contingency, Ints, Labels, has_code
from clusterreport.evaluation.labelling import largest_first
from clusterreport.metrics.information import mi
from clusterreport.metrics.numerics.assignment import heaviest
from clusterreport.result.base import Entropies, PairCounts
from clusterreport.result.evaluation import MAX_LISTED, Heatmap, Mixup
from clusterreport.text import listed, percent, shortened

_HEATMAP_CLASSES, _HEATMAP_CLUSTERS = 20, 30
_MOST_MIXUPS, _MOST_PARTS = 5, 12
_LEAST_MERGE_SHARE, _LEAST_SPLIT_SHARE = 0.02, 0.1


def pair_counts(table: Contingency) -> PairCounts:
    both, reference, clustering, total = table.pairs
    return PairCounts(
        together_in_both=both,
        only_in_reference=reference - both,
        only_in_clustering=clustering - both,
        apart_in_both=total - reference - clustering + both,
    )


def entropies(table: Contingency) -> Entropies:
    return Entropies(
        reference=table.information.reference,
        clustering=table.information.clustering,
        mutual_information=mi(table),
    )


def totals(codes: Ints, weight: Ints, length: int) -> Ints:
    return np.bincount(codes, weight, length).astype(np.int64)


def cell_of(codes: Ints, cells: Ints, length: int) -> Ints:
    """By code, its one cell among `cells`, or -1."""
    found = np.full(length, -1)
    found[codes[cells]] = cells
    return found


def at(values: pl.Series, places: Ints) -> pl.Series:
    """Gather, with null for -1."""
    return values.gather(pl.Series(places).scatter(np.flatnonzero(places < 0), None))


class Diagnosis:
    """A clustering against the truth. `matched` are the cells of the best matching, if known."""

    def __init__(
        self, table: Contingency, truth: Labels, labels: Labels, matched: Ints | None
    ) -> None:
        self.table, self.truth, self.labels = table, truth, labels
        self.class_sizes = totals(table.row, table.weight, len(truth))
        self.cluster_sizes = totals(table.column, table.weight, len(labels))
        self.top = cell_of(table.row, heaviest(table.row, table.shared), len(truth))
        self.partner = cell_of(table.row, self.top[:0] if matched is None else matched, len(truth))
        self.is_matched = matched is not None

    def classes(self) -> pl.DataFrame:
        table = self.table
        codes = largest_first(self.class_sizes, MAX_LISTED)
        size, top, partner = self.class_sizes[codes], self.top[codes], self.partner[codes]
        in_partner = np.where(partner < 0, 0, table.shared[partner]) / size
        return pl.DataFrame(
            {
                "label": self.truth.text.gather(codes),
                "size": size,
                "share": size / table.items,
                "top_cluster": self.labels.text.gather(table.column[top]),
                "recall": table.shared[top] / size,
                "precision": table.shared[top] / table.cluster_size[top],
                "matched_cluster": at(
                    self.labels.text, np.where(partner < 0, -1, table.column[partner])
                ),
                "matched_recall": in_partner
                if self.is_matched
                else pl.Series(dtype=pl.Float64).extend_constant(None, len(codes)),
            }
        )

    def purities(self, codes: Ints) -> dict[str, pl.Series]:
        """The most common class of each of these clusters, and its share."""
        table = self.table
        cells = np.flatnonzero(np.isin(table.column, codes))
        leading = cells[heaviest(table.column[cells], table.weight[cells])]
        top = cell_of(table.column, leading, len(self.labels))[codes]
        top[codes == table.loose_column] = -1
        share = np.where(top < 0, np.nan, table.weight[top] / table.cluster_size[top])
        return {
            "top_class": at(self.truth.text, np.where(top < 0, -1, table.row[top])),
            "purity": pl.Series(share, nan_to_null=True),
        }

    def heatmap(self) -> Heatmap:
        table = self.table
        classes = largest_first(self.class_sizes, _HEATMAP_CLASSES)
        all_classes = int(np.count_nonzero(self.class_sizes))
        all_clusters = int(np.count_nonzero(self.cluster_sizes))
        classes = np.sort(classes) if len(classes) == all_classes else classes
        partners = (self.partner if self.is_matched else self.top)[classes]
        # Classes without a partner go last, so that the diagonal has no gap.
        classes = classes[np.argsort(partners < 0, kind="stable")]
        diagonal = list(dict.fromkeys(table.column[partners[partners >= 0]].tolist()))
        row = _positions(classes, len(self.truth))[table.row]
        named = row < len(classes)
        overlap = totals(table.column[named], table.weight[named], len(self.labels))
        overlap[diagonal] = 0
        others = largest_first(overlap, _HEATMAP_CLUSTERS - len(diagonal))
        clusters = np.array([*diagonal, *others], np.int64)
        column = _positions(clusters, len(self.labels))[table.column]
        width = len(clusters) + 1
        counts = totals(row * width + column, table.weight, (len(classes) + 1) * width)
        counts = counts.reshape(-1, width)
        # The remaining clusters follow in the order of their main class.
        rest = np.arange(len(diagonal), len(clusters))
        rest = rest[np.argsort(counts[:-1, rest].argmax(axis=0), kind="stable")]
        order = [*range(len(diagonal)), *rest]
        shown = order + [len(clusters)] * (all_clusters > len(clusters))
        return Heatmap(
            classes=tuple(self.truth.spell(classes)),
            clusters=tuple(self.labels.spell(clusters[order])),
            counts=counts[: len(classes) + (all_classes > len(classes)), shown].tolist(),
            other_classes=all_classes - len(classes),
            other_clusters=all_clusters - len(clusters),
        )

    def mixups(self) -> tuple[Mixup, ...]:
        """A cluster that holds most of two classes; a class that makes up most of two clusters."""
        table = self.table
        # A lone row is a stray, not a part.
        real = ~has_code(table.column, self.labels.noise) & (table.weight > 1)
        holds_class = real & (2 * table.weight > table.class_size)
        holds_class &= table.weight >= _LEAST_MERGE_SHARE * table.cluster_size
        fills_cluster = real & (2 * table.weight > table.cluster_size)
        fills_cluster &= table.weight >= _LEAST_SPLIT_SHARE * table.class_size
        merges = [self._merge(cells) for cells in self._worst(table.column, holds_class)]
        splits = [self._split(cells) for cells in self._worst(table.row, fills_cluster)]
        return (*merges, *splits)

    def _worst(self, whole: Ints, is_part: Bools) -> list[Ints]:
        """The parts, largest first, of the wholes with most rows outside their largest part."""
        parts = np.flatnonzero(is_part)
        codes, weight = whole[parts], self.table.weight[parts]
        astray = totals(codes, weight, 0)
        largest = heaviest(codes, weight)
        astray[codes[largest]] -= weight[largest]
        found = [parts[codes == code] for code in largest_first(astray, _MOST_MIXUPS)]
        return [cells[np.argsort(-self.table.weight[cells], kind="stable")] for cells in found]

    def _merge(self, cells: Ints) -> Mixup:
        (label,) = self.labels.spell(self.table.column[cells[:1]])
        parts = self.truth.spell(self.table.row[cells])
        rows = int(self.table.cluster_size[cells[0]])
        shares = tuple(self.table.weight[cells[:_MOST_PARTS]] / rows)
        text = f"Cluster {shortened(label)} merges classes {_with_shares(parts, shares)}."
        shown = tuple(parts[:_MOST_PARTS])
        return Mixup(kind="merge", label=label, parts=shown, shares=shares, rows=rows, text=text)

    def _split(self, cells: Ints) -> Mixup:
        (label,) = self.truth.spell(self.table.row[cells[:1]])
        parts = self.labels.spell(self.table.column[cells])
        rows = int(self.table.class_size[cells[0]])
        shares = tuple(self.table.weight[cells] / rows)
        text = f"Class {shortened(label)} is split over clusters {_with_shares(parts, shares)}."
        shown = tuple(parts)
        return Mixup(kind="split", label=label, parts=shown, shares=shares, rows=rows, text=text)


def _positions(codes: Ints, length: int) -> Ints:
    """By code, its position in `codes`, or the one after the last."""
    positions = np.full(length, len(codes))
    positions[codes] = np.arange(len(codes))
    return positions


def _with_shares(parts: list[str], shares: tuple[float, ...]) -> str:
    named = [f"{shortened(p, 24)} ({percent(s)})" for p, s in zip(parts, shares, strict=False)]
    return listed([*named, *parts[len(named) :]])
