"""What a job watches, across its runs."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time
from functools import partial
from typing import Any, NamedTuple

import altair as alt

from clusterreport.catalog import METRICS
from clusterreport.report.candidates import GREY, PALETTE
from clusterreport.report.charts.lines import Series, time_chart
from clusterreport.report.charts.style import INK, LazyChart
from clusterreport.report.summary import Summary
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.result.run import MAX_TREND, RunRecord
from clusterreport.text import count, counted, label, table_percent, table_score

_MARKED_RUNS = 30
_UNITS = {"share": (table_percent, ".1~%"), "count": (count, ",d"), "score": (table_score, ",.3~r")}
"""How each unit is written: in text, and on an axis."""


class Trend(NamedTuple):
    """`now` is the latest value in words, where there is only one series."""

    title: str
    axis_format: str
    series: list[Series]
    now: str | None


class TrendsView(NamedTuple):
    """`failed` has the days of the runs that failed a gate."""

    heading: str
    trends: list[Trend]
    failed: list[datetime]


def view(result: EvaluationResult, summary: Summary) -> TrendsView | None:
    found = result.run and trends_of(
        result.run.trend, {c.name: c.colour for c in summary.candidates}
    )
    return found if found and found.trends else None


def trends_of(records: Sequence[RunRecord], colours: dict[str, str] | None = None) -> TrendsView:
    """Return what the latest run watches, for the clusterings in `colours`. One run is no trend."""
    heading, latest, records = _heading(records), records[-1], records[-MAX_TREND:]
    colours = colours or dict(zip(latest.scores, PALETTE, strict=False))
    days = [datetime.combine(record.as_of, time(), UTC) for record in records]
    trends = []

    def add(title: str, unit: str, lines: list[tuple[str, str, list[Any]]]) -> None:
        write, axis_format = _UNITS[unit]
        series = [
            Series(
                name,
                colour,
                [
                    (day, v, f"{day.date()}, {label(name, 24)}: {write(v)}")
                    for day, v in zip(days, values, strict=True)
                ],
            )
            for name, colour, values in lines
            if any(value is not None for value in values)
        ]
        if series and len(records) > 1:
            now = None if series[1:] else write(series[0].points[-1][1])
            trends.append(Trend(title, axis_format, series, now))

    def scores(key: str) -> list[tuple[str, str, list[Any]]]:
        return [
            (name, colour, [score_of(record, name, key, latest) for record in records])
            for name, colour in list(colours.items())[: len(PALETTE)]
        ]

    for metric in filter(None, map(METRICS.get, latest.watched)):
        direction = "" if metric.higher_is_better else " (lower is better)"
        add(metric.title + direction, "score", scores(metric.key))
    moves = [
        ("since the previous run", INK, [r.previous and r.previous.share for r in records]),
        ("since the baseline", GREY, [r.baseline and r.baseline.share for r in records]),
    ]
    add("Ids that changed cluster", "share", moves)
    add("Rows", "count", [("rows", INK, [record.rows for record in records])])
    if "null_share" in latest.watched:
        add("Rows with no label", "share", scores("null_share"))
    failed = [day for day, record in zip(days, records, strict=True) if record.failed]
    return TrendsView(heading, trends, failed)


def score_of(record: RunRecord, name: str, key: str, latest: RunRecord) -> float | None:
    """Return the score in `record` of the clustering that `latest` calls `name`."""
    known = record.name_for(name, latest)
    return None if known is None else record.scores[known].get(key)


def charts(view: TrendsView) -> Iterator[LazyChart]:
    for trend in view.trends:
        yield LazyChart("trends", trend.title, partial(_chart, trend, view.failed))


def _chart(trend: Trend, failed: list[datetime]) -> alt.LayerChart:
    days = [day for day, _, _ in trend.series[0].points]
    dates = "%b %Y" if (days[-1] - days[0]).days > 300 else "%-d %b"
    axis = {"title": None, "tickCount": 3, "format": trend.axis_format, "minExtent": 30}
    dots = 30 if len(days) <= _MARKED_RUNS else 8
    return time_chart(trend.series, (230, 140), dates, axis, dots, "bottom", failed)


def _heading(records: Sequence[RunRecord]) -> str:
    all_runs = counted(len(records), "run")
    if failed := sum(bool(record.failed) for record in records):
        return f"{count(failed)} of {all_runs} failed a gate"
    return f"{all_runs}, and no gate failed" if any(r.gates for r in records) else all_runs
