"""What became of the ids and the clusters between two exports."""

from dataclasses import dataclass

import polars as pl

from clusterreport.report.lineup import Record
from clusterreport.result.comparison import ComparisonResult, Event
from clusterreport.text import joined

EVENTS = 40
CLUSTERS = 40

_FATES = ("split", "merged", "emerged", "disappeared")


@dataclass(frozen=True)
class Change:
    """`parts` divide the `ids` of either export; the listed flows carry the share `drawn`."""

    parts: dict[str, int]
    ids: int
    soundness: str
    heading: str
    events: list[Event]
    unlisted: int
    drawn: float
    before: list[Record]
    after: list[Record]


def change(result: ComparisonResult) -> Change:
    ids = result.membership
    if ids.moved is None:
        parts = {"both": ids.both}
    else:
        parts = {"stayed": ids.both - ids.moved, "moved": ids.moved}
    parts |= {"entered": ids.entered, "left": ids.left}
    events = list(result.events[:EVENTS])
    kept = pl.when(pl.col("partner").is_not_null()).then(pl.col("overlap") / pl.col("size"))
    clusters = result.clusters.with_columns(kept=kept)
    before, after = (
        clusters.filter(pl.col("side") == side).head(CLUSTERS).to_dicts()
        for side in ("before", "after")
    )
    return Change(
        parts,
        sum(parts.values()),
        _soundness(result),
        _heading(result.event_counts),
        events,
        sum(result.event_counts.values()) - len(events),
        int(result.flows["rows"].sum()) / sum(parts.values()),
        before,
        after,
    )


def _soundness(result: ComparisonResult) -> str:
    ids = result.membership
    if not ids.entered and not ids.left:
        return f"Both exports label the same {ids.both:,} ids"
    return f"{ids.both:,} ids are in both exports; {ids.entered:,} entered and {ids.left:,} left"


def _heading(counts: dict[str, int]) -> str:
    survived = counts.get("survived", 0)
    if not any(counts.get(kind) for kind in _FATES):
        return "No cluster split, merged, emerged or disappeared"
    phrases = {
        "split": ("split", "splits"),
        "merged": ("merge", "merges"),
        "emerged": ("new cluster", "new clusters"),
        "disappeared": ("cluster gone", "clusters gone"),
    }
    changes = [f"{n:,} {phrases[kind][n > 1]}" for kind in _FATES if (n := counts.get(kind))]
    return f"{joined(changes)}; {f'{survived:,}' if survived else 'none'} survived"
