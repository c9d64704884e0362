"""The engine for sources that Polars scans: parts of the rows stream through, and none is kept."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from math import inf

import numpy as np
import polars as pl

from clusterreport.engines import refusals
from clusterreport.engines.features import FeatureAnswer, FeatureRequest, Moments, Space
from clusterreport.engines.labels import WEIGHT, Labels
from clusterreport.engines.local import features, packing
from clusterreport.engines.local.counting import count
from clusterreport.engines.local.group_sums import merged, order_free_sum
from clusterreport.engines.local.joining import joined
from clusterreport.engines.local.repeats import count_repeats
from clusterreport.engines.protocol import SIDES, Grouping, RowRequest, Term, ValueType
from clusterreport.engines.shares import hashed
from clusterreport.errors import InputError
from clusterreport.progress import stage
from clusterreport.sources.batches import parts
from clusterreport.sources.matrix import looks_like_distances
from clusterreport.sources.source import (
    COUNT,
    EMBEDDING,
    VALUE,
    Source,
    feature_columns,
    source_changed,
)

_PART_VALUES = 2**24
_FEATURE_BATCH_VALUES = 2**19
_BATCHES_IN_A_SLICE = 32
_STREAMED_VALUES = 2**23


class LocalEngine:
    """Answers `protocol.Engine` with Polars, and with NumPy for the features."""

    def __init__(
        self, source: Source, keep: pl.Expr | None = None, rows: int | None = None
    ) -> None:
        self.origin, self.columns = source.origin, source.columns
        self.embedding_width, self.matrix = source.embedding_width, source.matrix
        self.rows = rows
        self._source, self._keep = source, keep
        self._width = source.embedding_width or len(source.columns.features)
        self.feature_columns = [EMBEDDING] if self.embedding_width else feature_columns(self._width)

    def labelled(self, without: Mapping[str, object]) -> "LocalEngine":
        keep = pl.all_horizontal(
            pl.col(column).is_not_null() if label is None else pl.col(column).ne(label)
            for column, label in without.items()
        )
        return LocalEngine(self._source, keep, self.rows)

    def counts(self, groupings: Sequence[Grouping]) -> list[pl.DataFrame]:
        used = {column for grouping in groupings for column in grouping}
        with self._one_pass("Counting labels") as advance:
            schema = self._source.frame.collect_schema()
            # Text is counted by integer codes. Categories are forgotten once no column has them.
            text = [column for column in used if schema[column] == pl.String]
            coded = pl.DataFrame(schema={c: pl.Categorical(pl.Categories.random()) for c in text})
            columns = [pl.col(c).cast(coded[c].dtype).to_physical() for c in text]
            columns += [*map(pl.col, used.difference(text)), *self._weight()]
            query = self._source.frame.select(columns)
            if self._source.slices or not packing.can_pack(query):
                tables = count(self._parts(columns), groupings, advance, self._source)
            else:
                fewer_rows = packing.partly_counted(query, advance)
                tables = count(fewer_rows, groupings, lambda _: None, self._source)
            if tables[0][WEIGHT].sum() >= refusals.MAX_ITEMS:
                raise self._fault_in_counts()
        return [
            table.with_columns(
                pl.col(WEIGHT).cast(pl.Int64),
                *(table[c].cat.to(coded[c].dtype).cast(pl.String) for c in text if c in table),
            ).filter(pl.col(WEIGHT) > 0)
            for table in tables
        ]

    def moments(self, labels: Mapping[str, Labels], space: Space | None) -> dict[str, Moments]:
        batches = self._feature_batches(labels, "Summing features")
        return features.moments(batches, labels, self._width, space)

    def measure(
        self, labels: Mapping[str, Labels], space: Space, request: FeatureRequest, seed: int
    ) -> FeatureAnswer:
        batches = self._feature_batches(labels, "Measuring distances")
        return features.measure(batches, space, request, seed)

    def sums(
        self,
        groupings: Sequence[Grouping],
        terms: Mapping[str, Term],
        draw: RowRequest | None = None,
    ) -> tuple[list[pl.DataFrame], pl.DataFrame]:
        from clusterreport.engines.local.sums import add_up

        used = {*chain(*groupings), *(term.column for term in terms.values())}
        used.update([*draw.columns, *draw.labels] if draw else [])

        def collected() -> Iterator[pl.DataFrame]:
            for part in self._parts([*map(pl.col, used), *self._weight()]):
                advance((batch := part.collect()).height)
                yield batch

        with self._one_pass("Adding up") as advance:
            return add_up(collected(), groupings, terms, draw)

    def stream(self, columns: Sequence[str], description: str) -> Iterator[pl.DataFrame]:
        with self._one_pass(description) as advance:
            for part in self._parts([*map(pl.col, columns), *self._weight()], _STREAMED_VALUES):
                advance((batch := part.collect()).height)
                yield batch.filter(pl.col(WEIGHT) > 0).drop(WEIGHT) if WEIGHT in batch else batch

    def repeated_ids(self, one_in: int) -> int:
        batches = self.stream(list(self.columns.keys), "Checking ids")
        return count_repeats(batches, hashed(self._source, seed=0), one_in)

    def type_of(self, column: str) -> ValueType:
        from clusterreport.engines.sums import value_type

        return value_type(self._source.frame, column)

    def holds_distances(self) -> bool:
        return looks_like_distances(self._source, self.rows)

    def join(self, later: "LocalEngine") -> pl.DataFrame:
        def counted(ids: pl.LazyFrame) -> pl.DataFrame:
            if self.columns.value is None:
                return ids.group_by(SIDES).len(WEIGHT).collect()
            values = pl.col(VALUE).abs().fill_nan(0).fill_null(0)
            return order_free_sum(ids.with_columns(values), SIDES, VALUE)

        return merged(self._joined(later, counted), SIDES).cast({WEIGHT: pl.Int64})

    def moved(self, later: "LocalEngine", staying: pl.DataFrame) -> pl.DataFrame:
        def leaving(ids: pl.LazyFrame) -> pl.DataFrame:
            return ids.drop_nulls(SIDES).join(staying.lazy(), on=SIDES, how="anti").collect()

        return pl.concat(self._joined(later, leaving))

    def example_id(self) -> pl.DataFrame:
        with self._source.scanning():
            return self._source.frame.select(*self.columns.keys).head(1).collect()

    def _joined(
        self, later: "LocalEngine", query: Callable[[pl.LazyFrame], pl.DataFrame]
    ) -> list[pl.DataFrame]:
        return joined(self._source, later._source, max(self.rows or 0, later.rows or 0), query)

    def _parts(self, columns: list[pl.Expr], values: int = 0) -> Iterator[pl.LazyFrame]:
        dtypes = self._source.frame.select(columns).collect_schema().dtypes()
        width = sum(getattr(dtype, "size", 1) for dtype in dtypes)
        return parts(self._source, columns, max((values or _PART_VALUES) // width, 1))

    def _feature_batches(
        self, labels: Mapping[str, Labels], description: str
    ) -> Iterator[features.Batch]:
        names = self.feature_columns
        columns = [*map(pl.col, (*names, *labels)), *self._weight()]
        size = max(_FEATURE_BATCH_VALUES // max(self._width, 8), 256)
        start = 0
        with self._one_pass(description) as advance:
            # Each slice costs a query, so it is large. A stream gains nothing by large parts.
            at_once = _BATCHES_IN_A_SLICE if self._source.slices else 1
            read = parts(self._source, columns, size * at_once)
            for batch in chain.from_iterable(part.collect().iter_slices(size) for part in read):
                advance(batch.height)
                weight = np.ones(batch.height, np.int64)
                if WEIGHT in batch:
                    batch = batch.filter(pl.col(WEIGHT) > 0)
                    weight = batch[WEIGHT].cast(pl.Int64).to_numpy()
                codes = {column: known.encode(batch[column]) for column, known in labels.items()}
                if any((found < 0).any() for found in codes.values()):
                    raise source_changed(self.origin)
                yield features.Batch(start, pl.DataFrame([batch[n] for n in names]), weight, codes)
                start += batch.height

    def _weight(self) -> list[pl.Expr]:
        """Return the column of each row's items, unless that is 1 for all rows.

        A bad count is infinite, so the sums show it without a pass of their own.
        """
        weight = pl.lit(1.0)
        if self.columns.count is not None:
            whole = pl.when(~self._is_bad_count()).then(COUNT).cast(pl.Int64, strict=False)
            weight = whole.cast(pl.Float64).fill_null(inf)
        elif self._keep is None:
            return []
        kept = weight if self._keep is None else pl.when(self._keep).then(weight).otherwise(0.0)
        return [kept.alias(WEIGHT)]

    @contextmanager
    def _one_pass(self, description: str) -> Iterator[Callable[[int], None]]:
        """Yield a function to call with the rows of each part, which must add up as before."""
        heights: list[int] = []
        with self._source.scanning(), stage(description, self.rows) as show:

            def advance(rows: int) -> None:
                heights.append(rows)
                show(rows)

            yield advance
        if self.rows not in (None, sum(heights)):
            raise source_changed(self.origin)
        self.rows = sum(heights)

    def _is_bad_count(self) -> pl.Expr:
        items, dtype = pl.col(COUNT), self._source.frame.collect_schema()[COUNT]
        return items.is_null() | (items < 0) | (False if dtype.is_integer() else items % 1 != 0)

    def _fault_in_counts(self) -> InputError:
        bad = self._source.frame.filter(self._is_bad_count()).select(pl.len(), pl.first(COUNT))
        rows, example = bad.collect().row(0)
        if rows:
            return refusals.bad_counts(self.origin, self.columns.count, rows, example)
        return refusals.too_many_items(self.origin, self.columns.count)
