"""Scores in each slice of the data, worst first."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from clusterreport.metrics import METRICS
from clusterreport.metrics.entry import Metric
from clusterreport.report.axis import Axis, axis_over
from clusterreport.report.lineup import Entrant, Record
from clusterreport.result.evaluation import SMALL_SLICE, EvaluationResult, Slicing
from clusterreport.text import label, number

# For all columns of `by` together.
LISTED = 50
PLOTTED = 1000


@dataclass(frozen=True)
class Slice:
    """`scores` are by clustering; `rows` are those scored for the first clustering."""

    name: str | None
    rows: int
    small: bool
    scores: dict[str, Record]


@dataclass(frozen=True)
class Panel:
    """`timeline` has the latest slices in order of time, where they are dates."""

    slicing: Slicing
    worst: list[Slice]
    timeline: list[tuple[datetime, Slice]]


@dataclass(frozen=True)
class Slices:
    heading: str
    metric: Metric
    entrants: list[Entrant]
    axis: Axis
    panels: list[Panel]


def slices(result: EvaluationResult, entrants: list[Entrant]) -> Slices | None:
    scored = result.slices["metric"].unique(maintain_order=True).to_list()
    if not scored:
        return None
    metric = METRICS[
        next(k for k in (result.verdict.metric or "ari", "ari", *scored) if k in scored)
    ]
    leaders = [entrant for entrant in entrants if entrant.leader]
    table = result.slices.filter(
        pl.col("metric") == metric.key, pl.col("clustering").is_in([e.name for e in leaders])
    )
    listed = max(5, LISTED // len(result.slicings))
    plotted = PLOTTED // max(1, sum(slicing.temporal for slicing in result.slicings))
    panels = [_panel(table, one, leaders[0], metric, listed, plotted) for one in result.slicings]
    values = [s["value"] for panel in panels for one in panel.worst for s in one.scores.values()]
    heading = _heading(panels, leaders[0], metric)
    return Slices(heading, metric, leaders, axis_over(values, metric), panels)


def _badness(one: Slice, first: Entrant, metric: Metric) -> tuple[bool, bool, float]:
    """Small slices go after the others, since chance alone makes them the extremes."""
    value = one.scores.get(first.name, {}).get("value")
    return value is None, one.small, (value or 0) * (1 if metric.higher_is_better else -1)


def _panel(
    table: pl.DataFrame, slicing: Slicing, first: Entrant, metric: Metric, listed: int, plotted: int
) -> Panel:
    by_name: dict[str | None, dict[str, Record]] = {}
    for row in table.filter(pl.col("by") == slicing.by).iter_rows(named=True):
        by_name.setdefault(row["slice"], {})[row["clustering"]] = row
    found = []
    for name, scores in by_name.items():
        rows = scores.get(first.name, {}).get("rows", 0)
        found.append(Slice(name, rows, rows < SMALL_SLICE, scores))
    dated = [(when, one) for one in found if slicing.temporal and (when := _moment(one.name))]
    dated.sort(key=lambda point: point[0])
    found.sort(key=lambda one: _badness(one, first, metric))
    return Panel(slicing, found[:listed], dated[-plotted:] if len(dated) > 1 else [])


def _moment(name: str | None) -> datetime | None:
    """A date, a time stamp or a month as an instant; None for the null slice or a time of day."""
    for text in (name, f"{name}-01"):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text or "")
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _heading(panels: list[Panel], first: Entrant, metric: Metric) -> str:
    candidates = [(panel.slicing, panel.worst[0]) for panel in panels if panel.worst]
    if candidates:
        slicing, worst = min(candidates, key=lambda pair: _badness(pair[1], first, metric))
        value = worst.scores.get(first.name, {}).get("value")
        skipped = not worst.small and any(one.small for p in panels for one in p.worst)
        aside = ", small slices aside" * skipped
        if value == metric.high and metric.higher_is_better and value is not None:
            return f"{label(first.name)} scores {number(value, 2)} in its weakest slice{aside}"
        if value is not None:
            where = "missing" if worst.name is None else label(worst.name)
            return (
                f"{label(first.name)} is weakest where {label(slicing.by)} is {where}: "
                f"{metric.short} {number(value, 2)}{aside}"
            )
    return "Scores in each slice"
