"""Two exports joined on their ids, and their clusters paired one to one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from clusterreport.engines import (
    Contingency,
    Ints,
    Tables,
    cell_of,
    has_code,
    largest_first,
    totals,
)
from clusterreport.engines.connect import connect_pair
from clusterreport.engines.labels import WEIGHT, Labels, distinct_labels
from clusterreport.engines.protocol import AFTER, BEFORE, SIDES, Engine
from clusterreport.engines.refusals import spell_ids
from clusterreport.errors import InputError
from clusterreport.metrics.matching import TOO_TANGLED, matched_cells, matched_items
from clusterreport.options import CompareOptions
from clusterreport.sources.labels import label_text
from clusterreport.sources.source import ONLY_CLUSTERING, source_changed


class NoCommonIds(InputError):
    """Two exports share no id, so nothing can be followed from one to the other."""


@dataclass(frozen=True)
class Side:
    """One export. `codes` has its code in each cell; `sizes` and `absent` are by code.

    The `absent` ids are labelled here and not in the other export.
    """

    name: str
    engine: Engine
    labels: Labels
    dropped: int | None
    codes: Ints
    sizes: Ints
    absent: Ints


@dataclass(frozen=True)
class JoinedExports:
    """`table` counts the ids that both sides label, with the earlier clusters as its classes."""

    before: Side
    after: Side
    table: Contingency

    @cached_property
    def partners(self) -> Ints:
        """The matched cells, but for a lone noise row that a cluster took for want of better."""
        table, cells = self.table, matched_cells(self.table)
        cells = np.empty(0, np.int64) if cells is None else cells
        alone_before = has_code(table.row[cells], table.singleton_row)
        alone_after = has_code(table.column[cells], table.singleton_column)
        return cells[np.flatnonzero(alone_before == alone_after)]

    def clusters(self, side: Side, limit: int) -> pl.DataFrame:
        """Return the largest clusters of one side, each with its partner on the other."""
        other, codes = (
            self.after if side is self.before else self.before,
            largest_first(side.sizes, limit),
        )
        cell = cell_of(side.codes, self.partners, len(side.labels))[codes]
        return pl.DataFrame(
            {
                "side": side.name,
                "cluster": side.labels.spell(codes),
                "size": side.sizes[codes],
                "partner": other.labels.spell(np.where(cell < 0, -1, other.codes[cell])),
                "overlap": np.where(cell < 0, 0, self.table.weight[cell]),
            }
        )

    def flows(self, limit: int) -> pl.DataFrame:
        """Return the largest flows of ids between clusters, with null for entering or leaving."""
        before, after = self.before, self.after
        left, entered = np.flatnonzero(before.absent), np.flatnonzero(after.absent)
        rows = np.concatenate([self.table.weight, before.absent[left], after.absent[entered]])
        sources = np.concatenate([before.codes, left, np.full(len(entered), -1)])
        targets = np.concatenate([after.codes, np.full(len(left), -1), entered])
        shown = largest_first(rows, limit)
        return pl.DataFrame(
            {
                "before": before.labels.spell(sources[shown]),
                "after": after.labels.spell(targets[shown]),
                "rows": rows[shown],
                "matched": np.isin(shown, self.partners),
            }
        )

    def mapping(self) -> pl.DataFrame:
        """Return the partner of every later cluster, however many there are."""
        return mapping_of(self.clusters(self.after, len(self.after.labels)))

    def moved(self) -> pl.DataFrame:
        """Return the ids that changed cluster, for which both exports are read again."""
        matched, staying = matched_cells(self.table), matched_items(self.table)
        if matched is None or staying is None:
            raise InputError(f"The moved ids are unknown. {TOO_TANGLED.note}")
        sides, keys = (self.before, self.after), self.after.engine.columns.keys

        def labels_of(cells: Ints) -> pl.DataFrame:
            return pl.DataFrame({s.name: s.labels.values.gather(s.codes[cells]) for s in sides})

        rows = self.before.engine.moved(self.after.engine, labels_of(self.partners)).sort(*keys)
        for side in sides:
            if side.dropped is not None:
                rows = rows.filter(pl.col(side.name) != side.labels.values[side.dropped])
        if len(lone := np.setdiff1d(matched, self.partners)):
            candidates = rows.join(labels_of(lone), on=SIDES, how="semi", maintain_order="left")
            stayers = candidates.unique(SIDES, keep="first")
            rows = rows.join(stayers, on=[*keys], how="anti", maintain_order="left")
        if rows.height != self.table.items - staying:
            raise source_changed(self.after.engine.origin)
        ids = [rows[key].alias(name) for key, name in keys.items()]
        names = [f"{side}_cluster" if side in keys.values() else side for side in SIDES]
        return pl.DataFrame([*ids, *map(pl.Series.alias, map(label_text, rows[[*SIDES]]), names)])


def join_exports(before: object, after: object, options: CompareOptions) -> JoinedExports:
    first, second = engines = connect_pair(before, after, options)
    labels = {
        side: distinct_labels(
            engine.counts([(ONLY_CLUSTERING,)])[0], ONLY_CLUSTERING, options.noise_label
        )
        for side, engine in zip(SIDES, engines, strict=True)
    }
    for engine in engines:
        if not engine.rows:
            raise InputError(f"{engine.origin.location} has no rows, so nothing to compare.")
    counts = first.join(second)
    both = f"{first.origin.location} and {second.origin.location}"
    if counts.is_empty():
        raise NoCommonIds(
            f"{both} have no id in common: one has {spell_ids(first.example_id())} and the "
            f"other {spell_ids(second.example_id())}, for example. Check the column in 'id'."
        )
    tables = Tables(first, labels, options.noise)
    tables.keep([counts])
    if not (table := tables.table(BEFORE, AFTER)):
        raise InputError(
            f"{both} have no labelled id in common: each of the {counts[WEIGHT].sum():,} ids in "
            "both has a null label, or dropped noise, on one side. Check the column in 'label'."
        )

    def side(name: str, engine: Engine, codes: Ints) -> Side:
        sizes = tables.sizes(name)
        absent = sizes - totals(codes, table.weight, len(sizes))
        if absent.min() < 0:
            raise source_changed(engine.origin)
        return Side(name, engine, labels[name], tables.dropped(name), codes, sizes, absent)

    return JoinedExports(side(BEFORE, first, table.row), side(AFTER, second, table.column), table)


def mapping_of(clusters: pl.DataFrame) -> pl.DataFrame:
    later = clusters.filter(side=AFTER)
    return later.select(after="cluster", before="partner", size="size", overlap="overlap")
