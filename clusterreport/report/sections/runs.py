"""A job's runs: membership against earlier ones, and the trends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from clusterreport.metrics import METRICS
from clusterreport.report.lineup import PALETTE, lineup
from clusterreport.report.sections.change import Change, change
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.result.run import Reference, Run, RunRecord
from clusterreport.text import capital, count, counted, number, table_percent

LINES = len(PALETTE)


@dataclass(frozen=True)
class Series:
    """A null value is a gap in the line."""

    name: str
    colour: str
    values: list[float | None]


@dataclass(frozen=True)
class Trend:
    """Each of `series` has a value for each of `days`. `failed` are the days that failed a gate."""

    title: str
    kind: str
    days: list[date]
    failed: list[date]
    series: list[Series]

    def spell(self, value: float | None) -> str:
        if self.kind == "count":
            return count(None if value is None else round(value))
        return table_percent(value) if self.kind == "share" else _score(value)


@dataclass(frozen=True)
class Since:
    role: str
    reference: Reference
    change: Change | None

    @property
    def scores(self) -> list[tuple[str, str]]:
        """The comparison's metrics, by name."""
        found = self.reference.comparison
        rows = found.scores.select("metric", "value").rows() if found else []
        return [(capital(METRICS[key].name), _score(value)) for key, value in rows]


@dataclass(frozen=True)
class Runs:
    since: list[Since]
    heading: str
    trends: list[Trend]


def runs(result: EvaluationResult) -> Runs | None:
    if not (run := result.run):
        return None
    since = [
        Since(role, found, change(found.comparison) if found.comparison else None)
        for role, found in _references(run).items()
    ]
    colours = {entrant.name: entrant.colour for entrant in lineup(result)}
    return Runs(since, record_heading(run.trend), trends(run.trend, colours))


def run_lines(run: Run) -> list[str]:
    """For the terminal and Markdown."""
    lines: dict[date | None, str] = {}
    for role, found in _references(run).items():
        if found.comparison:
            text = f"Since the {role} ({found.as_of}): {found.comparison.text}"
            lines.setdefault(found.as_of, text)
    return list(lines.values())


def _score(value: float | None) -> str:
    return number(value, 3 if value is not None and 0.001 < abs(value) < 1 else None)


def _references(run: Run) -> dict[str, Reference]:
    both = {"previous run": run.previous, "baseline": run.baseline}
    return {role: found for role, found in both.items() if found}


def record_heading(records: Sequence[RunRecord]) -> str:
    all_runs = counted(len(records), "run")
    if failed := sum(bool(record.failed) for record in records):
        return f"{failed:,} of {all_runs} failed a gate"
    return f"{all_runs}, and no gate failed" if any(r.gates for r in records) else all_runs


def trends(records: Sequence[RunRecord], colours: dict[str, str] | None = None) -> list[Trend]:
    """What the latest run watches, for the clusterings in `colours`. One run makes no trend."""
    latest = records[-1]
    colours = colours or dict(zip(latest.scores, PALETTE, strict=False))
    days = [record.as_of for record in records]
    failed = [record.as_of for record in records if record.failed]
    found = []

    def line(name: str, colour: str, value: Callable[[RunRecord], float | None]) -> Series:
        return Series(name, colour, [value(record) for record in records])

    def add(title: str, kind: str, series: list[Series]) -> None:
        drawn = [one for one in series if any(value is not None for value in one.values)]
        if drawn and len(records) > 1:
            found.append(Trend(title, kind, days, failed, drawn))

    def scores(key: str) -> list[Series]:
        return [
            Series(name, colour, [score_of(record, name, key, latest) for record in records])
            for name, colour in list(colours.items())[:LINES]
        ]

    for key in latest.watched:
        if metric := METRICS.get(key):
            direction = "" if metric.higher_is_better else " (lower is better)"
            add(capital(metric.name) + direction, "score", scores(key))
    moves = [
        line(
            "since the previous run", "#1c2430", lambda r: r.previous.share if r.previous else None
        ),
        line("since the baseline", "#8d96a1", lambda r: r.baseline.share if r.baseline else None),
    ]
    add("Ids that changed cluster", "share", moves)
    add("Rows", "count", [line("rows", "#1c2430", lambda record: record.rows)])
    if "null_share" in latest.watched:
        add("Rows with no label", "share", scores("null_share"))
    return found


def score_of(record: RunRecord, name: str, key: str, latest: RunRecord) -> float | None:
    """The score in `record` of the clustering that `latest` calls `name`."""
    known = record.name_for(name, latest)
    return None if known is None else record.scores[known].get(key)
