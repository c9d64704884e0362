"""The engine for sources that Polars scans: parts of the rows stream through, and none is kept."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from clusterreport.engines import refusals
from clusterreport.engines.features import FeatureAnswer, FeatureRequest, Moments, Space
from clusterreport.engines.labels import WEIGHT, Labels, regroup
from clusterreport.engines.local import features
from clusterreport.engines.local.counting import count
from clusterreport.engines.local.joining import joined_parts
from clusterreport.engines.protocol import SIDES, Grouping
from clusterreport.errors import InputError
from clusterreport.progress import stage
from clusterreport.sources.batches import batches
from clusterreport.sources.source import COUNT, EMBEDDING, Source, feature_columns

_SLICE_VALUES = 2**25
_LABEL_BATCH_VALUES = 2**23
_FEATURE_BATCH_VALUES = 2**19
_KEEP = "keep"

_Frame = TypeVar("_Frame", pl.DataFrame, pl.LazyFrame)


class LocalEngine:
    """Answers `protocol.Engine` with Polars, and with NumPy for the features."""

    def __init__(
        self, source: Source, keep: pl.Expr | None = None, rows: int | None = None
    ) -> None:
        self.origin, self.columns = source.origin, source.columns
        self.embedding_width = source.embedding_width
        self.rows = rows
        self._source, self._keep = source, keep
        self._width = source.embedding_width or len(source.columns.features)

    def labelled(self, without: Mapping[str, object]) -> "LocalEngine":
        keep = pl.all_horizontal(
            pl.col(column).is_not_null() if label is None else pl.col(column).ne(label)
            for column, label in without.items()
        )
        return LocalEngine(self._source, keep, self.rows)

    def counts(self, groupings: Sequence[Grouping]) -> list[pl.DataFrame]:
        def too_many(grouping: Grouping) -> InputError:
            return refusals.too_many_cells(self.origin, [self.columns.labels[c] for c in grouping])

        used = {column for grouping in groupings for column in grouping}
        with self._source.scanning():
            schema = self._source.frame.collect_schema()
            # Text is counted by integer codes. Categories are forgotten once no column has them.
            text = [column for column in used if schema[column] == pl.String]
            coded = pl.DataFrame(schema={c: pl.Categorical(pl.Categories.random()) for c in text})
            query = self._query(
                pl.col(c).cast(coded[c].dtype).to_physical() if c in text else pl.col(c)
                for c in used
            )
            weight = pl.len().cast(pl.Int64)
            if self.columns.count is not None:
                # A bad count makes the sum infinite, which spares a pass to look for one.
                whole = pl.when(~_is_bad(schema[COUNT])).then(COUNT).cast(pl.Int64, strict=False)
                weight = whole.cast(pl.Float64).fill_null(inf).sum()
            tables = count(self._label_parts(query), groupings, weight, too_many)
            if tables[0][WEIGHT].sum() >= refusals.MAX_ITEMS:
                raise self._fault_in_counts(schema[COUNT])
        return [
            table.with_columns(
                pl.col(WEIGHT).cast(pl.Int64),
                *(table[c].cat.to(coded[c].dtype).cast(pl.String) for c in text if c in table),
            ).filter(pl.col(WEIGHT) > 0)
            for table in tables
        ]

    def moments(self, labels: Mapping[str, Labels], space: Space | None) -> dict[str, Moments]:
        parts = self._feature_batches(labels, "Summing features")
        return features.moments(parts, labels, self._width, space)

    def measure(
        self, labels: Mapping[str, Labels], space: Space, request: FeatureRequest, seed: int
    ) -> FeatureAnswer:
        parts = self._feature_batches(labels, "Measuring distances")
        return features.measure(parts, space, request, seed)

    def join(self, later: "LocalEngine") -> pl.DataFrame:
        weight = pl.len().cast(pl.Int64).alias(WEIGHT)
        parts = [part.group_by(SIDES).agg(weight).collect() for part in self._joined(later)]
        return regroup(pl.concat(parts), SIDES)

    def moved(self, later: "LocalEngine", staying: pl.DataFrame) -> pl.DataFrame:
        return pl.concat(
            part.drop_nulls(SIDES).join(staying.lazy(), on=SIDES, how="anti").collect()
            for part in self._joined(later)
        )

    def example_id(self) -> pl.DataFrame:
        with self._source.scanning():
            return self._source.frame.select(*self.columns.keys).head(1).collect()

    def _joined(self, later: "LocalEngine") -> Iterator[pl.LazyFrame]:
        return joined_parts(self._source, later._source, max(self.rows or 0, later.rows or 0))

    def _label_parts(self, query: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
        """Yield slices of local files, which Polars counts as it decodes; or else batches."""
        width, files = len(query.collect_schema()), self._source.seekable_files
        parts: Iterable[tuple[pl.LazyFrame, int]]
        stamps = _stamps(files)
        if files:
            rows, size = query.select(pl.len()).collect().item(), _SLICE_VALUES // width
            parts = ((query.slice(at, size), min(size, rows - at)) for at in range(0, rows, size))
        else:
            stream = batches(query, chunk_size=_LABEL_BATCH_VALUES // width, maintain_order=False)
            parts = ((batch.lazy(), batch.height) for batch in stream)
        yield from self._one_pass(parts, "Counting labels")
        if _stamps(files) != stamps:
            raise refusals.source_changed(self.origin)
        if not self.rows:
            yield query.clear()

    def _feature_batches(
        self, labels: Mapping[str, Labels], description: str
    ) -> Iterator[features.Batch]:
        names = [EMBEDDING] if self.embedding_width else feature_columns(self._width)
        query = self._query(map(pl.col, (*names, *labels)))
        size = max(_FEATURE_BATCH_VALUES // max(self._width, 8), 256)
        start = 0
        with self._source.scanning():
            parts = ((batch, batch.height) for batch in batches(query, chunk_size=size))
            for batch in self._one_pass(parts, description):
                weight = np.ones(batch.height, np.int64)
                if COUNT in batch:
                    batch = batch.filter(pl.col(COUNT) > 0)
                    weight = batch[COUNT].cast(pl.Int64).to_numpy()
                codes = {column: known.encode(batch[column]) for column, known in labels.items()}
                if any((found < 0).any() for found in codes.values()):
                    raise refusals.source_changed(self.origin)
                yield features.Batch(start, pl.DataFrame([batch[n] for n in names]), weight, codes)
                start += batch.height

    def _query(self, columns: Iterable[pl.Expr]) -> pl.LazyFrame:
        extras = [] if self.columns.count is None else [pl.col(COUNT)]
        extras += [] if self._keep is None else [self._keep.alias(_KEEP)]
        return self._source.frame.select(*columns, *extras)

    def _one_pass(self, parts: Iterable[tuple[_Frame, int]], description: str) -> Iterator[_Frame]:
        """Yield the kept rows of each part, and check that the parts add up as they did before."""
        rows = 0
        with stage(description, self.rows) as advance:
            for part, height in parts:
                yield part if self._keep is None else part.filter(_KEEP)
                rows += height
                advance(height)
        if self.rows not in (None, rows):
            raise refusals.source_changed(self.origin)
        self.rows = rows

    def _fault_in_counts(self, dtype: pl.DataType) -> InputError:
        bad = self._source.frame.filter(_is_bad(dtype)).select(pl.len(), pl.first(COUNT))
        rows, example = bad.collect().row(0)
        if rows:
            return refusals.bad_counts(self.origin, self.columns.count, rows, example)
        return refusals.too_many_items(self.origin, self.columns.count)


def _is_bad(dtype: pl.DataType) -> pl.Expr:
    items = pl.col(COUNT)
    return items.is_null() | (items < 0) | (pl.lit(False) if dtype.is_integer() else items % 1 != 0)


def _stamps(files: Iterable[str]) -> list[tuple[int, int]]:
    """Return sizes and times. Each slice opens the files anew, and could meet a later export."""
    return [(status.st_size, status.st_mtime_ns) for status in (Path(f).stat() for f in files)]
