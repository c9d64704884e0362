"""The page that lists a job's runs."""

from collections.abc import Sequence
from datetime import date

from altair.utils.schemapi import debug_mode

from clusterreport.metrics import METRICS
from clusterreport.report.charts.trends import trend_chart
from clusterreport.report.page import environment
from clusterreport.report.sections.runs import record_heading, score_of, trends
from clusterreport.result.run import MAX_TREND, RunRecord
from clusterreport.text import decimals_for

_COLUMNS = 3


def index_page(title: str, records: Sequence[RunRecord], damaged: Sequence[date], page: str) -> str:
    """`records` are oldest first. Each run's report is `page`, in a folder named for its date."""
    latest = records[-1]
    metric = next((METRICS[key] for key in latest.watched if key in METRICS), None)
    names = list(latest.scores)[:_COLUMNS] if metric else []
    scores = {
        record.as_of: [score_of(record, name, metric.key, latest) for name in names if metric]
        for record in records
    }
    with debug_mode(False):
        return (
            environment()
            .get_template("index.html")
            .render(
                title=title,
                framed=False,
                records=records,
                latest=latest,
                damaged=damaged,
                page=page,
                metric=metric,
                names=names,
                scores=scores,
                decimals=decimals_for(value for row in scores.values() for value in row),
                heading=record_heading(records),
                trends=trends(records[-MAX_TREND:]),
                trend_chart=trend_chart,
            )
        )
