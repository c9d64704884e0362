"""The page that lists a job's runs."""

from collections.abc import Sequence
from datetime import date

from clusterreport.metrics import METRICS
from clusterreport.report.page import render
from clusterreport.report.sections import Section, trends
from clusterreport.report.summary import EARLIER_RUNS
from clusterreport.result.run import RunRecord
from clusterreport.text import counted, decimals_for

_COLUMNS = 3
_SECTIONS = (
    Section("latest", "Latest", "run/latest.html", trends.view, trends.charts),
    Section("runs", "All runs", "run/list.html", trends.view),
)


def index_page(title: str, records: Sequence[RunRecord], damaged: Sequence[date], page: str) -> str:
    """Return the list of `records`, given oldest first. Each links to `page` in its own folder."""
    latest = records[-1]
    metric = next((METRICS[key] for key in latest.watched if key in METRICS), None)
    names = list(latest.scores)[:_COLUMNS] if metric else []
    scores = {
        record.as_of: [trends.score_of(record, n, metric.key, latest) for n in names if metric]
        for record in records
    }
    moves = {k: name for k, name in EARLIER_RUNS.items() if any(getattr(r, k) for r in records)}
    context = {"records": records, "latest": latest, "damaged": damaged, "page": page}
    decimals = decimals_for(value for row in scores.values() for value in row)
    table = {"metric": metric, "names": names, "scores": scores, "decimals": decimals}
    sections = dict.fromkeys(_SECTIONS, trends.trends_of(records))
    return render(title, [counted(len(records), "run")], sections, moves=moves, **context, **table)
