"""A comparison from start to finish: join, match, score, describe."""

import numpy as np
import polars as pl

from clusterreport.catalog import INTRINSIC_METRICS, LABEL_METRICS, METRICS, lookup
from clusterreport.comparison import findings as change
from clusterreport.comparison.events import events
from clusterreport.engines.connect import connect_pair
from clusterreport.engines.protocol import WEIGHT, changed_under_us, spell_ids
from clusterreport.engines.reductions import Contingency, Ints, has_code
from clusterreport.engines.tables import Tables, distinct_labels
from clusterreport.errors import InputError
from clusterreport.evaluation import diagnostics
from clusterreport.evaluation.breakdowns import score_frame
from clusterreport.evaluation.diagnostics import at, cell_of, totals
from clusterreport.evaluation.labelling import describe, largest_first, noise_rows
from clusterreport.gates import check_requirements, for_clusterings, parse_requirements
from clusterreport.metrics import matching, pairs
from clusterreport.metrics.extrinsic import score_table
from clusterreport.options import CompareOptions
from clusterreport.result.base import Score
from clusterreport.result.comparison import ComparisonResult, Export, Membership
from clusterreport.result.evaluation import MAX_LISTED
from clusterreport.result.provenance import provenance, source_info
from clusterreport.sources.labels import label_text
from clusterreport.sources.source import id_column, label_column

_SIDES = ("before", "after")


class Change:
    """Two exports joined and matched. Index 0 is the earlier, 1 the later."""

    def __init__(self, before: object, after: object, options: CompareOptions) -> None:
        self.data, self.options = (before, after), options
        requirements = parse_requirements(options.require)
        wanted = {lookup(key).key for key in options.metrics} or set(LABEL_METRICS)
        wanted |= {"moved_share", *(requirement.metric for requirement in requirements)}
        if unusable := sorted(wanted.intersection(INTRINSIC_METRICS)):
            raise InputError(
                f"The metric {unusable[0]!r} needs features, so use 'evaluate' for it."
            )
        self.engines = connect_pair(before, after, options)
        self.name = self.engines[1].columns.labels[0]
        self.requirements = for_clusterings(requirements, [self.name])

        self.labels = [
            distinct_labels(engine.counts([(0,)])[0], 0, options.noise_label)
            for engine in self.engines
        ]
        for engine in self.engines:
            if not engine.rows:
                raise InputError(f"{engine.origin.location} has no rows, so nothing to compare.")
        self.tables = Tables(self.engines[0], dict(enumerate(self.labels)), (0, 1), options.noise)
        self.table = self._joined_table()
        self.codes = self.table.row, self.table.column
        self.sizes = [self.tables.sizes(side) for side in (0, 1)]
        self.absent = [
            sizes - totals(codes, self.table.weight, len(sizes))
            for sizes, codes in zip(self.sizes, self.codes, strict=True)
        ]
        for engine, absent in zip(self.engines, self.absent, strict=True):
            if absent.min() < 0:
                raise changed_under_us(engine.origin)
        self.scored = score_table(self.table, [key for key in METRICS if key in wanted])
        self.matched = self.scored.matched

    def _joined_table(self) -> Contingency:
        first, second = self.engines
        counts = first.join(second)
        both = f"{first.origin.location} and {second.origin.location}"
        if counts.is_empty():
            raise InputError(
                f"{both} have no id in common: one has {spell_ids(first.example_id())} and the "
                f"other {spell_ids(second.example_id())}, for example. Check the column in 'id'."
            )
        self.tables.keep({(0, 1): counts})
        if table := self.tables.table(0, 1):
            return table
        raise InputError(
            f"{both} have no labelled id in common: each of the {counts[WEIGHT].sum():,} ids in "
            "both has a null label, or dropped noise, on one side. Check the column in 'label'."
        )

    def result(self) -> ComparisonResult:
        table, options = self.table, self.options
        rows = [((self.name, key, table.items), m) for key, m in self.scored.measures.items()]
        scores = score_frame(Score, ("clustering", "metric", "rows"), rows)
        staying = None if self.matched is None else matching.matched_items(table, self.matched)
        membership = Membership(
            both=table.items,
            left=int(self.absent[0].sum()),
            entered=int(self.absent[1].sum()),
            moved=None if staying is None else table.items - staying,
        )
        before, after = map(self._export, (0, 1))
        happened, counts = events(table, *self.labels)
        renamed = self.mapping().select((pl.col("after") != pl.col("before")).sum()).item()
        sources = [
            source_info("before", self.engines[0].origin, before.rows),
            source_info("after", self.engines[1].origin, after.rows),
        ]
        title = f"{before.name} to {after.name}"
        if before.name == after.name:
            title = f"{after.name}: {after.label}, before and after"
        return ComparisonResult(
            title=title if options.title is None else options.title,
            text=change.summary(membership, pairs.ari(table.pairs), counts, renamed),
            scores=scores,
            before=before,
            after=after,
            membership=membership,
            events=happened,
            event_counts=counts,
            flows=self._flows(),
            clusters=pl.concat(
                self._clusters(side, largest_first(self.sizes[side], MAX_LISTED)) for side in (0, 1)
            ),
            pairs=diagnostics.pair_counts(table),
            entropies=diagnostics.entropies(table),
            findings=change.change_findings(
                before, after, membership, happened, counts["disappeared"]
            ),
            gates=tuple(check_requirements(self.requirements, scores)),
            provenance=provenance("compare", self.data, sources, options),
        )

    def _export(self, side: int) -> Export:
        engine, labels = self.engines[side], self.labels[side]
        return Export(
            name=engine.origin.name,
            label=engine.columns.labels[0],
            rows=engine.rows,
            missing=labels.missing,
            noise=noise_rows(labels),
            clusters=describe("", labels, self.options.noise)["clusters"],
        )

    def _partnered(self) -> Ints:
        """The matched cells, but for a lone noise row that a cluster took for want of better."""
        cells = np.empty(0, np.int64) if self.matched is None else self.matched
        loose_before = has_code(self.table.row[cells], self.table.loose_row)
        loose_after = has_code(self.table.column[cells], self.table.loose_column)
        return cells[np.flatnonzero(loose_before == loose_after)]

    def _clusters(self, side: int, codes: Ints) -> pl.DataFrame:
        cell = cell_of(self.codes[side], self._partnered(), len(self.labels[side]))[codes]
        partner = np.where(cell < 0, -1, self.codes[1 - side][cell])
        return pl.DataFrame(
            {
                "side": _SIDES[side],
                "cluster": self.labels[side].text.gather(codes),
                "size": self.sizes[side][codes],
                "partner": at(self.labels[1 - side].text, partner),
                "overlap": np.where(cell < 0, 0, self.table.weight[cell]),
            }
        )

    def _flows(self) -> pl.DataFrame:
        left, entered = (np.flatnonzero(absent) for absent in self.absent)
        rows = np.concatenate([self.table.weight, self.absent[0][left], self.absent[1][entered]])
        sources = np.concatenate([self.table.row, left, np.full(len(entered), -1)])
        targets = np.concatenate([self.table.column, np.full(len(left), -1), entered])
        shown = largest_first(rows, MAX_LISTED)
        return pl.DataFrame(
            {
                "before": at(self.labels[0].text, sources[shown]),
                "after": at(self.labels[1].text, targets[shown]),
                "rows": rows[shown],
                "matched": np.isin(shown, self._partnered()),
            }
        )

    def mapping(self) -> pl.DataFrame:
        """For every later cluster, however many there are."""
        return mapping_of(self._clusters(1, largest_first(self.sizes[1], len(self.sizes[1]))))

    def moved(self) -> pl.DataFrame:
        """Reads both exports again, for the ids themselves."""
        if self.matched is None:
            raise InputError(f"The moved ids are unknown. {matching.TOO_TANGLED.note}")
        sides = [label_column(side) for side in (0, 1)]

        def pairs_of(cells: Ints) -> pl.DataFrame:
            by_side = zip(sides, self.labels, self.codes, strict=True)
            return pl.DataFrame(
                {s: known.values.gather(codes[cells]) for s, known, codes in by_side}
            )

        first, second = self.engines
        keys = [id_column(place) for place in range(len(second.columns.id))]
        rows = first.moved(second, pairs_of(self._partnered())).sort(keys)
        for side, name in enumerate(sides):
            if (dropped := self.tables.dropped(side)) is not None:
                rows = rows.filter(pl.col(name) != self.labels[side].values[dropped])
        if len(lone := np.setdiff1d(self.matched, self._partnered())):
            candidates = rows.join(pairs_of(lone), on=sides, how="semi", maintain_order="left")
            stayers = candidates.unique(sides, keep="first")
            rows = rows.join(stayers, on=keys, how="anti", maintain_order="left")
        if rows.height != self.table.items - matching.matched_items(self.table, self.matched):
            raise changed_under_us(second.origin)
        ids = [rows[key].alias(name) for key, name in zip(keys, second.columns.id, strict=True)]
        taken = set(second.columns.id)
        labels = [
            label_text(rows[column]).alias(f"{name}_cluster" if name in taken else name)
            for name, column in zip(_SIDES, sides, strict=True)
        ]
        return pl.DataFrame([*ids, *labels])


def mapping_of(clusters: pl.DataFrame) -> pl.DataFrame:
    later = clusters.filter(side="after")
    return later.select(after="cluster", before="partner", size="size", overlap="overlap")
