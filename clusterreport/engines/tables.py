"""An engine's counts as coded labels and contingency tables, with the noise rule applied."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from clusterreport.engines.contingency import contingencies, contingency
from clusterreport.engines.local.counting import regroup
from clusterreport.engines.protocol import WEIGHT, Engine, Grouping, changed_under_us
from clusterreport.engines.reductions import Contingency, Ints, Labels, has_code, narrow_range
from clusterreport.options import Noise
from clusterreport.parallel import side_by_side
from clusterreport.sources.labels import label_text
from clusterreport.sources.source import label_column


def distinct_labels(counts: pl.DataFrame, place: int, noise_label: str | None) -> Labels:
    """The labels of one column of `counts`, in the same order whatever type holds them."""
    name = label_column(place)
    missing = int(counts[WEIGHT].filter(counts[name].is_null()).sum())
    totals = _totals(counts.drop_nulls(name), name)
    totals = totals.with_columns(text=label_text(totals[name]))
    if not totals[name].dtype.is_integer():
        number = pl.col("text").cast(pl.Float64, strict=False)
        totals = totals.sort(number, "text", nulls_last=True)
    noise = None if noise_label is None else totals["text"].index_of(noise_label)
    return Labels(totals[name], totals["text"], totals[WEIGHT].to_numpy(), missing, noise)


def _totals(counts: pl.DataFrame, name: str) -> pl.DataFrame:
    """`WEIGHT` by the column `name`, in its order."""
    column = counts[name]
    if (span := narrow_range(column)) is None:
        return regroup(counts, [name]).sort(name)
    sizes = np.bincount(column.cast(pl.Int64) - span.start, counts[WEIGHT])
    present = np.flatnonzero(sizes)
    values = pl.Series(present + span.start).cast(column.dtype)
    return pl.DataFrame({name: values, WEIGHT: sizes[present].astype(np.int64)})


@dataclass
class Tables:
    """Counts by label columns. Only `clusterings` have noise; null codes are missing labels."""

    engine: Engine
    labels: dict[int, Labels]
    clusterings: Collection[int]
    noise: Noise
    _coded: dict[Grouping, pl.DataFrame] = field(default_factory=dict)

    @classmethod
    def scan(
        cls,
        engine: Engine,
        groupings: Sequence[Grouping],
        clusterings: Collection[int],
        noise: Noise,
        noise_label: str,
    ) -> "Tables":
        counts = dict(zip(groupings, engine.counts(groupings), strict=True))

        def distinct(place: int) -> Labels:
            smallest = min((counts[g] for g in groupings if place in g), key=len)
            return distinct_labels(smallest, place, noise_label if place in clusterings else None)

        places = sorted({place for grouping in groupings for place in grouping})
        found = side_by_side(distinct, places, max(map(len, counts.values())))
        labels = dict(zip(places, found, strict=True))
        tables = cls(engine, labels, clusterings, noise)
        tables.keep(counts)
        return tables

    def fetch(self, groupings: Sequence[Grouping]) -> None:
        """Count those of `groupings` that aren't counted yet, in one pass."""
        wanted = [grouping for grouping in dict.fromkeys(groupings) if grouping not in self._coded]
        if wanted:
            self.keep(dict(zip(wanted, self.engine.counts(wanted), strict=True)))

    def cells(self, grouping: Grouping) -> pl.DataFrame:
        """Codes by `label_column`, with a `WEIGHT`."""
        self.fetch([grouping])
        return self._coded[grouping]

    def scored_cells(self, grouping: Grouping, noise: Noise | None = None) -> pl.DataFrame:
        """The cells with a label in every column, less dropped noise."""
        return self.cells(grouping).filter(self._is_scored(grouping, noise or self.noise))

    def table(self, reference: int, place: int, noise: Noise | None = None) -> Contingency | None:
        """One column against another; None where no row has both labels."""
        return self.table_of(self.scored_cells((reference, place), noise), reference, place, noise)

    def table_of(
        self, cells: pl.DataFrame, reference: int, place: int, noise: Noise | None = None
    ) -> Contingency | None:
        if cells.is_empty():
            return None
        cells = cells.select(WEIGHT, row=label_column(reference), column=label_column(place))
        return contingency(cells, self.loose(reference, noise), self.loose(place, noise))

    def slices(self, by: int, reference: int, place: int) -> dict[int, Contingency]:
        """A table for each code of `by` that has rows; the code after the last is for null."""
        cells = self.cells((by, reference, place))
        cells = cells.filter(self._is_scored((reference, place), self.noise)).select(
            WEIGHT,
            group=pl.col(label_column(by)).fill_null(len(self.labels[by])),
            row=label_column(reference),
            column=label_column(place),
        )
        return {} if cells.is_empty() else contingencies(cells, None, self.loose(place))

    def loose(self, place: int, noise: Noise | None = None) -> int | None:
        """The code whose rows are singletons."""
        return self.labels[place].noise if (noise or self.noise) == "singletons" else None

    def dropped(self, place: int, noise: Noise | None = None) -> int | None:
        """The code whose rows are left out."""
        return self.labels[place].noise if (noise or self.noise) == "drop" else None

    def sizes(self, place: int) -> Ints:
        """By code, with dropped noise at 0."""
        sizes = self.labels[place].sizes
        return np.where(has_code(np.arange(len(sizes)), self.dropped(place)), 0, sizes)

    def in_common(self) -> "Tables":
        """These tables over the rows that every clustering labels; itself if that is all rows."""
        without = {}
        for place in self.clusterings:
            labels, dropped = self.labels[place], self.dropped(place)
            if labels.missing or dropped is not None:
                without[place] = None if dropped is None else labels.values[dropped]
        if not without:
            return self
        return Tables(self.engine.labelled(without), self.labels, self.clusterings, self.noise)

    def _is_scored(self, places: Grouping, noise: Noise) -> pl.Expr:
        # A comparison with a null code is null, which a filter leaves out too.
        dropped = {place: self.dropped(place, noise) for place in places}
        return pl.all_horizontal(
            pl.col(label_column(place)) != (-1 if code is None else code)
            for place, code in dropped.items()
        )

    def keep(self, counts: Mapping[Grouping, pl.DataFrame]) -> None:
        """Take in counts that an engine returned."""
        for grouping, table in counts.items():
            coded = side_by_side(partial(self._codes, table), grouping, len(table))
            self._coded[grouping] = table.with_columns(coded)

    def _codes(self, table: pl.DataFrame, place: int) -> pl.Series:
        name, labels = label_column(place), self.labels[place]
        codes = labels.encode(table[name])
        if (codes < 0).any():
            raise changed_under_us(self.engine.origin)
        return pl.Series(name, codes).scatter(np.flatnonzero(codes == len(labels)), None)
