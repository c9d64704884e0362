"""Scores in each slice of the data, worst first."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import product
from typing import NamedTuple

import polars as pl

from clusterreport.metrics import METRICS, Metric
from clusterreport.report.axis import Axis, axis_over
from clusterreport.report.candidates import Candidate, Record
from clusterreport.report.charts.bars import bar_chart
from clusterreport.report.charts.lines import Point, time_chart
from clusterreport.report.charts.style import Charts
from clusterreport.report.summary import Summary
from clusterreport.result.evaluation import SHARE, SMALL_SLICE, EvaluationResult, Slicing
from clusterreport.text import counted, label, number

# For all columns of `by` together.
LISTED = 50
PLOTTED = 1000


class Slice(NamedTuple):
    """`scores` are by clustering; `rows` are those scored for the first clustering."""

    name: str | None
    rows: int
    small: bool
    scores: dict[str, Record]


class SlicePanel(NamedTuple):
    """`timeline` has the latest slices in order of time, where they are dates."""

    slicing: Slicing
    worst: list[Slice]
    timeline: list[tuple[datetime, Slice]]
    timeline_cut: bool


class SlicesView(NamedTuple):
    """`small_below` is the number of rows that a slice needs, where a listed one has fewer."""

    heading: str
    metric: Metric
    candidates: list[Candidate]
    axis: Axis
    panels: list[SlicePanel]
    small_below: int | None


def view(result: EvaluationResult, summary: Summary) -> SlicesView | None:
    scored = set(result.slices["metric"]) - {SHARE}
    if not scored:
        return None
    metric = METRICS[next(key for key in (result.verdict.metric or "", *METRICS) if key in scored)]
    leaders = [one for one in summary.candidates if one.leader]
    table = result.slices.filter(
        pl.col("metric") == metric.key, pl.col("clustering").is_in([e.name for e in leaders])
    )
    listed = max(5, LISTED // len(result.slicings))
    plotted = PLOTTED // max(1, sum(slicing.temporal for slicing in result.slicings))
    panels = [_panel(table, one, leaders[0], metric, listed, plotted) for one in result.slicings]
    values = [s["value"] for panel in panels for one in panel.worst for s in one.scores.values()]
    small = SMALL_SLICE if any(one.small for panel in panels for one in panel.worst) else None
    heading = _heading(panels, leaders[0], metric)
    return SlicesView(heading, metric, leaders, axis_over(values, metric), panels, small)


def charts(view: SlicesView) -> Charts:
    metric = view.metric.short
    for panel in view.panels:
        bars = [
            ("(missing)" if row.name is None else row.name, one.name, one.colour, score["value"])
            for row, one in product(panel.worst, view.candidates)
            if (score := row.scores.get(one.name))
        ]
        points = [
            Point(one.name, one.colour, time, score["value"], f"{metric} {_in_words(score)}")
            for one, (time, row) in product(view.candidates, panel.timeline)
            if (score := row.scores.get(one.name))
        ]
        timeline = partial(time_chart, points, {"title": metric, "tickCount": 5}, small=False)
        table = partial(bar_chart, bars, metric, view.axis)
        yield "slices", panel.slicing.by, timeline if points else table


def _in_words(score: Record) -> str:
    return f"{number(score['value'], 3)} on {counted(score['rows'], 'row')}"


def _badness(one: Slice, first: Candidate, metric: Metric) -> tuple[bool, bool, float]:
    """Return a sort key. Small slices go last, since chance alone makes them the extremes."""
    value = one.scores.get(first.name, {}).get("value")
    return value is None, one.small, (value or 0) * (1 if metric.higher_is_better else -1)


def _panel(
    table: pl.DataFrame,
    slicing: Slicing,
    first: Candidate,
    metric: Metric,
    listed: int,
    plotted: int,
) -> SlicePanel:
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
    timeline = dated[-plotted:] if len(dated) > 1 else []
    return SlicePanel(slicing, found[:listed], timeline, slicing.slices > len(timeline) + 1)


def _moment(name: str | None) -> datetime | None:
    """Return a date, time stamp or month as an instant; None for a null or a time of day."""
    for text in (name, f"{name}-01"):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text or "")
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _heading(panels: list[SlicePanel], first: Candidate, metric: Metric) -> str:
    weakest = [(panel.slicing, panel.worst[0]) for panel in panels if panel.worst]
    if weakest:
        slicing, worst = min(weakest, key=lambda pair: _badness(pair[1], first, metric))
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
