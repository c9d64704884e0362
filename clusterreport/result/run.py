"""What a scheduled job adds to an evaluation: what changed, the segments, and the trend."""

from datetime import date
from typing import Annotated, Any, Literal

import polars as pl
from pydantic import Field, model_validator

from clusterreport.options import Noise
from clusterreport.result.base import Model, Row, TableOf
from clusterreport.result.comparison import ComparisonResult

MAX_TREND = 120
"""A page draws this many of the latest runs."""

NOTABLE = 0.15
"""A segment's size or value has changed if it moved by this share, and by more than chance."""

Status = Literal["passed", "warned", "failed", "unchecked"]


class Snapshot(Model):
    """The columns of a run's snapshot, the noise rule that they are read by, and its digests.

    `sha256` is of the file, and `rows_hash` of its rows in any order. `edition` is the `sha256`
    under which these rows were first stored, so a rerun of the same export keeps it.
    """

    id: tuple[str, ...]
    label: str
    sha256: str
    value: str | None = None
    noise: Noise = "cluster"
    noise_label: str = "-1"
    rows_hash: str | None = None
    edition: str = ""

    @model_validator(mode="before")
    @classmethod
    def _first_edition(cls, stored: Any) -> Any:
        return {"edition": stored.get("sha256")} | stored if isinstance(stored, dict) else stored


class Movement(Model):
    """The `share` of ids that changed cluster `since` another run; null past the matching limit.

    `edition` is that of the other run's snapshot.
    """

    since: date
    share: float | None
    edition: str | None = None


class RunRecord(Model):
    """A run in brief. `scores` is by clustering, then metric; it includes `null_share`.

    `watched` are the primary metric and the gated ones. Of the `gates` that were checked, the rules
    in `failed` and `warned` were not met. `skipped` counts the others, and is null if unknown.
    A `stale` run was held against one that has changed since, and could not be recomputed.
    """

    format: Literal[1, 2] = 2
    as_of: date
    rows: int
    scores: dict[str, dict[str, float | None]]
    watched: tuple[str, ...] = ()
    gates: int = 0
    failed: tuple[str, ...] = ()
    warned: tuple[str, ...] = ()
    skipped: int | None = None
    stale: bool = False
    headline: str | None = None
    snapshot: Snapshot | None = None
    previous: Movement | None = None
    baseline: Movement | None = None

    @property
    def status(self) -> Status:
        if self.failed or self.warned:
            return "failed" if self.failed else "warned"
        return "passed" if self.gates and self.skipped == 0 else "unchecked"

    def name_for(self, clustering: str, later: "RunRecord") -> str | None:
        """Return what this run called a clustering of a `later` one, which may be renamed."""
        if clustering in self.scores:
            return clustering
        gone = self.scores.keys() - later.scores.keys()
        new = later.scores.keys() - self.scores.keys()
        alone = len(self.scores) == len(later.scores) == 1
        followed = (
            self.snapshot
            and later.snapshot
            and (gone, new) == ({self.snapshot.label}, {later.snapshot.label})
        )
        return gone.pop() if alone or followed else None


class Reference(Model):
    """A run to compare with. Where there is no `comparison`, `note` says why.

    `broken`: there should have been one, so the gates that need it fail instead of being skipped.
    `segments` has the key of each cluster that the comparison lists for that run. After a
    recovery this is the last run that passed, and it stands `instead_of` the one before this.
    """

    as_of: date | None
    comparison: ComparisonResult | None = None
    note: str | None = None
    broken: bool = False
    segments: dict[str, str] = Field(default_factory=dict)
    instead_of: date | None = None


class SegmentRow(Row):
    """A lasting key, with its name. `cluster` is its label in this run, or null if it has ended."""

    segment: str
    name: str
    cluster: str | None
    parent: str | None


class SizeRow(Row):
    """A segment's ids, and their value, in the run of one date."""

    as_of: str
    segment: str
    size: int
    value_total: float | None


class Segments(Model):
    """The `count` clusters of one `clustering` as lasting segments, `listed` largest first.

    `noun` is what an id stands for. `sizes` follows those that a page shows through the trend.
    `changed` are the first few that a finding names.
    """

    clustering: str
    count: int
    noun: str
    value: str | None
    changed: tuple[str, ...]
    listed: Annotated[pl.DataFrame, TableOf(SegmentRow)]
    sizes: Annotated[pl.DataFrame, TableOf(SizeRow)]


class Run(Model):
    """`previous`, `baseline` and `segments` are null where the job asks for no such comparison.

    `trend` is oldest first and ends with this run. Its scores are cut to those watched.
    `headline` says what changed, and `support` why; between them they tell the first `told`
    findings. Where the job follows no segments and nothing changed, there is no headline.
    """

    as_of: date
    previous: Reference | None = None
    baseline: Reference | None = None
    trend: tuple[RunRecord, ...]
    segments: Segments | None = None
    headline: str | None = None
    support: str = ""
    told: int = 0
