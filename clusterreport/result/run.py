"""What a scheduled job adds to an evaluation: the runs it was held against, and the trend."""

from datetime import date
from typing import Literal

from clusterreport.result.base import Model
from clusterreport.result.comparison import ComparisonResult

MAX_TREND = 120
"""A page draws this many of the latest runs."""


class Snapshot(Model):
    """The columns of a run's snapshot, and the digest of its file."""

    id: tuple[str, ...]
    label: str
    sha256: str


class Movement(Model):
    """The `share` of ids that changed cluster `since` another run; null past the matching limit."""

    since: date
    share: float | None


class RunRecord(Model):
    """A run in brief. `scores` is by clustering, then metric; it includes `null_share`.

    `watched` are the primary metric and the gated ones. `failed` has the rules that failed.
    """

    format: Literal[1] = 1
    as_of: date
    rows: int
    scores: dict[str, dict[str, float | None]]
    watched: tuple[str, ...] = ()
    gates: int = 0
    failed: tuple[str, ...] = ()
    snapshot: Snapshot | None = None
    previous: Movement | None = None
    baseline: Movement | None = None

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
    """

    as_of: date | None
    comparison: ComparisonResult | None = None
    note: str | None = None
    broken: bool = False


class Run(Model):
    """`previous` and `baseline` are null where the job asks for no such comparison.

    `trend` is oldest first and ends with this run. Its scores are cut to those watched.
    """

    as_of: date
    previous: Reference | None = None
    baseline: Reference | None = None
    trend: tuple[RunRecord, ...]
