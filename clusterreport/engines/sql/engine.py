"""The engine's requests as Narwhals queries, of which only the results come back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import narwhals as nw
import polars as pl

from clusterreport.engines import protocol
from clusterreport.engines.protocol import WEIGHT, Grouping, SurveyRequest
from clusterreport.engines.reductions import Labels, Moments, Space, Survey
from clusterreport.engines.sql import features
from clusterreport.engines.truth import TruthCounts, join_truth
from clusterreport.errors import InputError
from clusterreport.progress import stage
from clusterreport.sources.labels import label_text
from clusterreport.sources.source import COUNT, Source, label_column
from clusterreport.sources.sql.table import Frame, RemoteTable

_BOTH = [label_column(0), label_column(1)]


class RemoteEngine:
    """Answers `protocol.Engine` with one query a request."""

    def __init__(self, table: RemoteTable) -> None:
        self.origin, self.columns = table.origin, table.columns
        self.embedding_width = table.embedding_width
        self._table = table
        self._rows: int | None = None

    @property
    def rows(self) -> int:
        return self._rows or 0

    def labelled(self, without: Mapping[int, object]) -> "RemoteEngine":
        frame = self._table.frame
        for place, label in without.items():
            column = nw.col(label_column(place))
            frame = frame.filter(~column.is_null() if label is None else column != label)
        return RemoteEngine(replace(self._table, frame=frame))

    def counts(self, groupings: Sequence[Grouping]) -> list[pl.DataFrame]:
        if self._rows is None and self.columns.count is not None:
            self._check_counts()
        weight = nw.len() if self.columns.count is None else nw.col(COUNT).cast(nw.Int64).sum()
        tables: list[pl.DataFrame] = []
        with stage("Counting labels", len(groupings)) as advance:
            for grouping in groupings:
                query = self._table.frame.group_by(*map(label_column, grouping)).agg(
                    weight.cast(nw.Int64).alias(WEIGHT), nw.len().alias("rows")
                )
                room = protocol.MAX_CELLS - sum(map(len, tables))
                table = self._table.fetch(query.head(room + 1))
                if table.height > room:
                    names = [self.columns.labels[place] for place in grouping]
                    raise protocol.too_many_cells(self.origin, names)
                rows = int(table["rows"].sum())
                if self._rows not in (None, rows):
                    raise protocol.changed_under_us(self.origin)
                self._rows = rows
                tables.append(table.drop("rows").filter(pl.col(WEIGHT) > 0))
                advance(1)
        return tables

    def moments(self, labels: Mapping[int, Labels], space: Space | None) -> dict[int, Moments]:
        return {p: features.moments(self._table, p, known, space) for p, known in labels.items()}

    def survey(self, labels: Mapping[int, Labels], request: SurveyRequest) -> Survey:
        return features.survey(self._table, labels, request)

    def join(self, later: "RemoteEngine") -> pl.DataFrame:
        self._check_ids()
        later._check_ids()
        return self._table.fetch(self._joined(later).group_by(_BOTH).agg(nw.len().alias(WEIGHT)))

    def moved(self, later: "RemoteEngine", staying: pl.DataFrame) -> pl.DataFrame:
        rows = self._joined(later).drop_nulls(_BOTH)
        if staying.height:
            rows = rows.join(self._table.upload(staying), on=_BOTH, how="anti")
        return self._table.fetch(rows)

    def example_id(self) -> pl.DataFrame:
        return self._table.fetch(self._table.frame.select(self._table.keys).head(1))

    def _joined(self, later: "RemoteEngine") -> Frame:
        keys = self._table.keys
        first, second = self._table.frame, later._table.frame.rename({_BOTH[0]: _BOTH[1]})
        for key, name in zip(keys, self.columns.id, strict=True):
            ours, theirs = first.collect_schema()[key], second.collect_schema()[key]
            if ours == theirs or (ours.is_numeric() and theirs.is_numeric()):
                continue
            number = theirs if ours == nw.String else ours
            whole = number.is_integer() or (isinstance(number, nw.Decimal) and not number.scale)
            if nw.String not in (ours, theirs) or not whole:
                raise InputError(
                    f"The id {name!r} holds {ours} before and {theirs} after, which the engine "
                    "can't match safely. Cast one of them first."
                )
            first, second = (f.with_columns(nw.col(key).cast(nw.String)) for f in (first, second))
        return first.join(second, on=keys)

    def _check_counts(self) -> None:
        count, frame = nw.col(COUNT).cast(nw.Float64), self._table.frame
        good = (count.is_finite() & (count >= 0) & (count.floor() == count)).fill_null(False)
        totals = frame.select(bad=(~good).cast(nw.Int32).sum(), items=count.sum())
        bad, items = self._table.fetch(totals).row(0)
        if bad:
            example = self._table.fetch(frame.filter(~good).select(COUNT).head(1)).item()
            raise protocol.bad_counts(self.origin, self.columns.count, int(bad), example)
        if (items or 0) >= protocol.MAX_ITEMS:
            raise protocol.too_many_items(self.origin, self.columns.count)

    def _check_ids(self) -> None:
        table, keys = self._table, self._table.keys
        ids = table.frame.group_by(keys).agg(nw.len().alias("rows"))
        null = nw.any_horizontal(nw.col(*keys).is_null(), ignore_nulls=True)
        repeated = nw.col("rows") > 1
        totals = ids.select(
            nulls=nw.when(null).then(nw.col("rows")).otherwise(0).sum(),
            repeats=repeated.cast(nw.Int32).sum(),
        )
        nulls, repeats = table.fetch(totals).row(0)
        if nulls:
            raise protocol.null_ids(self.origin, self.columns.id, int(nulls))
        if repeats:
            examples = table.fetch(ids.filter(repeated).select(keys).sort(keys).head(3))
            raise protocol.duplicate_ids(self.origin, self.columns.id, examples, int(repeats), True)


def join_remote_truth(table: RemoteTable, truth: Source) -> tuple[RemoteTable, TruthCounts]:
    """Send the truth to the engine. The keys that it matches come back, to be checked here."""
    keys, name = table.keys, label_column(len(table.columns.labels))
    ids = table.frame.select(keys)
    dtypes = table.fetch(ids.head(1)).schema
    with truth.scanning():
        known = truth.frame.select(*keys, pl.col(label_column(0)).alias(name)).collect()
    for key in keys:
        # An id that doesn't survive the trip to the engine's type, such as 007, matches nothing.
        text = label_text(known[key])
        cast = (text if dtypes[key] != known[key].dtype else known[key]).cast(
            dtypes[key], strict=False
        )
        known = known.with_columns(cast.alias(key)).filter(label_text(cast) == text)
    uploaded = table.upload(known)
    hits = table.as_source(ids.join(uploaded, on=keys, how="semi").head(known.height + 1_000))
    if hits.frame.head(1).collect().is_empty():
        hits = table.as_source(ids.drop_nulls().head(1))
    _, counts = join_truth(hits, truth)
    rows = table.fetch(ids.select(nw.len())).item()
    joined = replace(
        table,
        frame=table.frame.join(uploaded, on=keys, how="left"),
        columns=replace(table.columns, labels=table.columns.labels + truth.columns.labels),
    )
    return joined, counts._replace(data_unmatched=rows - counts.matched)
