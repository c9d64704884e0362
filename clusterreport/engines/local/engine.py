"""The engine for sources that Polars scans: batches stream through, and none is kept."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from clusterreport.engines import protocol
from clusterreport.engines.local import features
from clusterreport.engines.local.counting import Counter, Names, regroup
from clusterreport.engines.local.joining import joined_parts
from clusterreport.engines.local.sort_join import sort_join
from clusterreport.engines.protocol import WEIGHT, Grouping, SurveyRequest
from clusterreport.engines.reductions import Labels, Moments, Space, Survey
from clusterreport.engines.tables import distinct_labels
from clusterreport.progress import stage
from clusterreport.sources.batches import batches
from clusterreport.sources.source import (
    COUNT,
    EMBEDDING,
    Source,
    feature_column,
    id_column,
    label_column,
)

_LABEL_BATCH = 2**16
_FEATURE_BATCH_VALUES = 2**19
_KEEP = "keep"


class LocalEngine:
    """Answers `protocol.Engine` with Polars and NumPy."""

    def __init__(self, source: Source) -> None:
        self.origin, self.columns = source.origin, source.columns
        self.embedding_width = source.embedding_width
        self._source = source
        self._rows: int | None = None
        self._keep: pl.Expr | None = None
        self._joint: pl.DataFrame | None = None
        """Counts by all the main columns at once, where that is small: it spares later passes."""

    @property
    def rows(self) -> int:
        return self._rows or 0

    def labelled(self, without: Mapping[int, object]) -> "LocalEngine":
        narrowed = LocalEngine(self._source)
        narrowed._rows = self._rows
        columns = {place: pl.col(label_column(place)) for place in without}
        narrowed._keep = pl.all_horizontal(
            columns[place].is_not_null() if label is None else columns[place].ne(label)
            for place, label in without.items()
        )
        if self._knows([tuple(map(label_column, without))]) and self._joint is not None:
            narrowed._joint = self._joint.filter(narrowed._keep)
        return narrowed

    def counts(self, groupings: Sequence[Grouping]) -> list[pl.DataFrame]:
        wanted = [tuple(map(label_column, grouping)) for grouping in groupings]
        if self._knows(wanted) and self._joint is not None:
            return [regroup(self._joint, names) for names in wanted]
        # Slicing columns come in threes; without them the joint table is likelier to be small.
        main = tuple(sorted({name for names in wanted if len(names) < 3 for name in names}))
        tables = self._count(wanted, main or wanted[0])
        self._joint = tables.get(main, self._joint)
        return [tables[names] for names in wanted]

    def moments(self, labels: Mapping[int, Labels], space: Space | None) -> dict[int, Moments]:
        parts = self._feature_batches(labels, "Summing features")
        return features.moments(parts, labels, self._width, space)

    def survey(self, labels: Mapping[int, Labels], request: SurveyRequest) -> Survey:
        return features.survey(self._feature_batches(labels, "Measuring distances"), request)

    def join(self, later: "LocalEngine") -> pl.DataFrame:
        labels = [distinct_labels(side.counts([(0,)])[0], 0, None) for side in (self, later)]
        quick = sort_join((self._source, later._source), labels, self.rows + later.rows)
        if quick is not None:
            return quick
        names = [label_column(0), label_column(1)]
        weight = pl.len().cast(pl.Int64).alias(WEIGHT)
        parts = [part.group_by(names).agg(weight).collect() for part in self._joined(later)]
        return regroup(pl.concat(parts), names)

    def moved(self, later: "LocalEngine", staying: pl.DataFrame) -> pl.DataFrame:
        names = [label_column(0), label_column(1)]
        return pl.concat(
            part.drop_nulls(names).join(staying.lazy(), on=names, how="anti").collect()
            for part in self._joined(later)
        )

    def example_id(self) -> pl.DataFrame:
        keys = map(id_column, range(len(self.columns.id)))
        with self._source.scanning():
            return self._source.frame.select(*keys).head(1).collect()

    def _joined(self, later: "LocalEngine") -> Iterator[pl.LazyFrame]:
        return joined_parts(self._source, later._source, max(self.rows, later.rows))

    @property
    def _width(self) -> int:
        return self.embedding_width or len(self.columns.features)

    def _knows(self, wanted: Sequence[Names]) -> bool:
        known = set(self._joint.columns if self._joint is not None else ())
        return all(known.issuperset(names) for names in wanted)

    def _count(self, wanted: Sequence[Names], bonus: Names) -> dict[Names, pl.DataFrame]:
        with self._source.scanning():
            schema = self._source.frame.collect_schema()
        used = sorted({name for names in wanted for name in names})
        # Text is counted by integer codes. Categories of its own keep a column's codes compact.
        coded = {n: pl.Categorical(pl.Categories.random()) for n in used if schema[n] == pl.String}
        # Categories are forgotten once no column of theirs is left.
        alive = pl.DataFrame(schema=coded)
        query = self._query(
            pl.col(n).cast(coded[n]).to_physical() if n in coded else pl.col(n) for n in used
        )
        physical = pl.Schema({name: pl.UInt32 if name in coded else schema[name] for name in used})
        counter = Counter(wanted, bonus, physical)
        # A file's first rows are cheap to read twice; those of a user's own query may not be.
        if self.origin.files:
            with self._source.scanning():
                query = query.with_columns(counter.foresee(query.head(_LABEL_BATCH).collect()))
        for batch in self._batches(query, _LABEL_BATCH, "Counting labels", ordered=False):
            counter.add(batch)
            self._limit_cells(counter.cells)
        tables = counter.tables()
        self._limit_cells(counter.cells)
        return {
            names: table.with_columns(
                table[name].cat.to(alive[name].dtype).cast(pl.String)
                for name in names
                if name in coded
            )
            for names, table in tables.items()
        }

    def _limit_cells(self, cells: Mapping[Names, int]) -> None:
        if sum(cells.values()) > protocol.MAX_CELLS:
            spelt = {label_column(i): name for i, name in enumerate(self.columns.labels)}
            widest = max(cells, key=cells.__getitem__)
            raise protocol.too_many_cells(self.origin, [spelt[name] for name in widest])

    def _feature_batches(
        self, labels: Mapping[int, Labels], description: str
    ) -> Iterator[features.Batch]:
        names = [EMBEDDING] if self.embedding_width else [*map(feature_column, range(self._width))]
        query = self._query(map(pl.col, (*names, *map(label_column, labels))))
        size = max(_FEATURE_BATCH_VALUES // max(self._width, 8), 256)
        start = 0
        for batch in self._batches(query, size, description, ordered=True):
            codes = {p: known.encode(batch[label_column(p)]) for p, known in labels.items()}
            if any((found < 0).any() for found in codes.values()):
                raise protocol.changed_under_us(self.origin)
            weight = batch[WEIGHT].to_numpy() if WEIGHT in batch else np.ones(len(batch), np.int64)
            yield features.Batch(
                start, pl.DataFrame([batch[name] for name in names]), weight, codes
            )
            start += batch.height

    def _query(self, columns: Iterable[pl.Expr]) -> pl.LazyFrame:
        extras = [] if self.columns.count is None else [pl.col(COUNT).alias(WEIGHT)]
        extras += [] if self._keep is None else [self._keep.alias(_KEEP)]
        return self._source.frame.select(*columns, *extras)

    def _batches(
        self, query: pl.LazyFrame, size: int, description: str, *, ordered: bool
    ) -> Iterator[pl.DataFrame]:
        """One pass. Batches hold only rows that count, with a checked `WEIGHT` if there is one."""
        rows, items = 0, 0
        with self._source.scanning(), stage(description, self._rows) as advance:
            # Labels need no fixed batches, and Polars' own are still in the cache.
            stream = batches(query, chunk_size=size if ordered else None, maintain_order=ordered)
            for batch in stream if ordered else _at_least(size, stream):
                rows += batch.height
                advance(batch.height)
                if WEIGHT in batch:
                    batch = self._weighed(batch)
                    items += int(batch[WEIGHT].cast(pl.Int128).sum())
                    if items >= protocol.MAX_ITEMS:
                        raise protocol.too_many_items(self.origin, self.columns.count)
                yield batch if self._keep is None else batch.filter(_KEEP).drop(_KEEP)
        if self._rows not in (None, rows):
            raise protocol.changed_under_us(self.origin)
        self._rows = rows

    def _weighed(self, batch: pl.DataFrame) -> pl.DataFrame:
        def is_bad(name: str) -> pl.Expr:
            count = pl.col(name)
            fractional = pl.lit(False) if batch[WEIGHT].dtype.is_integer() else count % 1 != 0
            return count.is_null() | (count < 0) | fractional

        if batch.select(is_bad(WEIGHT).any()).item():
            bad = self._source.frame.filter(is_bad(COUNT)).select(pl.len(), pl.first(COUNT))
            raise protocol.bad_counts(self.origin, self.columns.count, *bad.collect().row(0))
        whole = pl.col(WEIGHT).cast(pl.Int64, strict=False).fill_null(protocol.MAX_ITEMS)
        return batch.with_columns(whole).filter(pl.col(WEIGHT) > 0)


def _at_least(size: int, stream: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Join small batches, such as those of small shards."""
    waiting: list[pl.DataFrame] = []
    rows = 0
    for batch in stream:
        waiting.append(batch)
        rows += batch.height
        if rows >= size:
            yield pl.concat(waiting)
            waiting, rows = [], 0
    if waiting:
        yield pl.concat(waiting)
