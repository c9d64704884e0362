"""Snapshots of id and label: taking this run's, and comparing it with earlier ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from hashlib import file_digest
from pathlib import Path

import polars as pl

from clusterreport.comparison.matching import JoinedExports, NoCommonIds, join_exports
from clusterreport.comparison.run import run_comparison
from clusterreport.engines.connect import write_snapshot
from clusterreport.errors import InputError
from clusterreport.jobs.gating import FIRST_RUN
from clusterreport.jobs.history import SNAPSHOT, History
from clusterreport.jobs.jobfile import Job
from clusterreport.options import CompareOptions
from clusterreport.result.base import SourceInfo
from clusterreport.result.comparison import ComparisonResult
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.result.run import Reference, RunRecord, Snapshot
from clusterreport.sources.names import resolve
from clusterreport.sources.source import Columns


def take_snapshot(
    job: Job, options: CompareOptions, history: History, result: EvaluationResult
) -> "Snapshots":
    """Write this run's snapshot to the history's staging folder, and return it."""
    shown = {one.name: one.columns[0] for one in result.clusterings if one.columns}
    columns = Columns(pred=(shown.get(options.label, options.label),), id=options.id)
    path, source = history.staging / SNAPSHOT, result.provenance.sources[0]
    rows = write_snapshot(job.data, columns, job.evaluate, path)
    spelt = resolve(columns, list(pl.read_parquet_schema(path)), source.location)
    taken = Snapshot(id=spelt.id, label=spelt.pred[0], sha256=_digest(path))
    options = options.model_copy(update={"label": taken.label})
    return Snapshots(taken, rows, path, job, options, history, source)


@dataclass
class Snapshots:
    """This run's snapshot, and its comparisons with earlier ones.

    Snapshot is compared with snapshot, so the reading options apply once, when each is taken.
    """

    taken: Snapshot
    rows: int
    _path: Path
    _job: Job
    _options: CompareOptions
    _history: History
    _source: SourceInfo
    _changes: dict[date, tuple[ComparisonResult, JoinedExports]] = field(default_factory=dict)

    def references(self, previous: RunRecord | None) -> dict[str, Reference]:
        found = {"previous": Reference(as_of=None, note=FIRST_RUN)}
        if previous:
            found["previous"] = self._against(previous)
        if not self._changes:
            # Only a join meets null and repeated ids, which would stop every later run.
            self._unchanged  # noqa: B018
        if (day := self._job.baseline) is not None:
            found["baseline"] = self._baseline(day, found["previous"])
        return found

    def table(self, kind: str, previous: Reference) -> pl.DataFrame:
        """Return `mapping` or `moved`. A first run maps each cluster to itself."""
        compared = self._changes.get(previous.as_of) if previous.as_of else None
        frame: pl.DataFrame = getattr(compared[1] if compared else self._unchanged, kind)()
        return frame.clear() if previous.as_of and not compared else frame

    @cached_property
    def _unchanged(self) -> JoinedExports:
        with self._naming_the_export():
            return join_exports(self._path, self._path, self._options)

    def _baseline(self, day: date, previous: Reference) -> Reference:
        if day >= self._job.as_of:
            itself = day == self._job.as_of
            note = "This run is the baseline." if itself else "The baseline is later than this run."
            return Reference(as_of=day, note=note)
        if previous.as_of is None:
            return Reference(as_of=day, note=FIRST_RUN, broken=day in self._history.damaged)
        found = Reference(as_of=day, note=f"The history has no run of {day}.")
        if record := self._history.records.get(day):
            try:
                found = self._against(record)
            except InputError as error:
                # Ids turn over, and a baseline that has lost them all must not stop the job.
                return Reference(as_of=day, note=str(error), broken=True)
        if found.comparison:
            return found
        note = f"{found.note} Run that date, or pin another baseline."
        return Reference(as_of=day, note=note, broken=True)

    def _against(self, record: RunRecord) -> Reference:
        day, earlier = record.as_of, record.snapshot
        path = self._history.path(day, SNAPSHOT)
        if earlier is None:
            return Reference(as_of=day, note=f"The run of {day} took no snapshot.")
        if not path.exists():
            return Reference(as_of=day, note=f"The snapshot of {day} has been pruned.")
        if _digest(path) != earlier.sha256:
            return Reference(as_of=day, note=f"The snapshot of {day} is damaged.", broken=True)
        if day not in self._changes:
            self._changes[day] = self._change(path, earlier)
        result, _ = self._changes[day]
        before, after = str(day), str(self._job.as_of)
        sources = tuple(
            source.model_copy(update={"location": f"{name}/{SNAPSHOT}"})
            for source, name in zip(result.provenance.sources, (before, after), strict=True)
        )
        named = {
            "title": f"{before} to {after}",
            "before": result.before.model_copy(update={"name": before, "label": earlier.label}),
            "after": result.after.model_copy(update={"name": after}),
            "provenance": result.provenance.model_copy(
                update={"sources": sources, "command": None}
            ),
        }
        return Reference(as_of=day, comparison=result.model_copy(update=named))

    def _change(self, path: Path, earlier: Snapshot) -> tuple[ComparisonResult, JoinedExports]:
        now = self.taken
        afresh = f"If the ids were changed on purpose, delete {path}."
        if len(earlier.id) != len(now.id):
            raise InputError(
                f"The id was ({', '.join(earlier.id)}) and is now ({', '.join(now.id)}), so the "
                f"runs can't be joined. {afresh}"
            )
        before: Path | pl.LazyFrame = path
        if (earlier.id, earlier.label) != (now.id, now.label):
            names = zip((*earlier.id, earlier.label), (*now.id, now.label), strict=True)
            renamed = (
                pl.nth(list(pl.read_parquet_schema(path)).index(a)).alias(b) for a, b in names
            )
            before = pl.scan_parquet(path, glob=False).select(renamed)
        with self._naming_the_export(afresh):
            return run_comparison(
                before, self._path, self._options, self._job.gated(in_comparison=True)
            )

    @contextmanager
    def _naming_the_export(self, remedy: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            text = str(error).replace(str(self._path), self._source.location)
            raise InputError(
                f"{text} {remedy}" if isinstance(error, NoCommonIds) else text
            ) from None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
