"""The page that lists a job's runs."""

from collections.abc import Sequence
from datetime import date

from clusterreport.catalog import METRICS
from clusterreport.report.page import render
from clusterreport.report.sections import Shown, trends
from clusterreport.result.run import RunRecord
from clusterreport.text import counted, decimals_for

_COLUMNS = 3


def index_page(title: str, records: Sequence[RunRecord], damaged: Sequence[date], page: str) -> str:
    """Return the list of `records`, given oldest first. Each links to `page` in its own folder."""
    latest, view = records[-1], trends.trends_of(records)
    metric = next((METRICS[key] for key in latest.watched if key in METRICS), None)
    names = list(latest.scores)[:_COLUMNS] if metric else []
    scores = {
        record.as_of: [trends.score_of(record, n, metric.key, latest) for n in names if metric]
        for record in records
    }
    sections = [
        Shown("latest", "Latest", "run/latest.html", view, list(trends.charts(view))),
        Shown("runs", "All runs", "run/list.html", view, []),
    ]
    return render(
        title,
        [counted(len(records), "run")],
        sections,
        records=records,
        latest=latest,
        damaged=damaged,
        page=page,
        metric=metric,
        names=names,
        scores=scores,
        decimals=decimals_for(value for row in scores.values() for value in row),
    )
