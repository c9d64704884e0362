"""The short form of a report, which Markdown and the terminal each set in their own way."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from clusterreport.report.candidates import Candidate
from clusterreport.report.scorecard import Line
from clusterreport.report.segments import (
    described_first,
    has_segments,
    sampling_note,
    segments,
    unlisted,
)
from clusterreport.report.summary import (
    TOP_FINDINGS,
    Summary,
    references,
    summarise,
    untold_changes,
)
from clusterreport.result.comparison import ComparisonResult
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.result.stored import AnyResult
from clusterreport.text import amount, count, counted, joined, label, percent

_WIDTH = 80
_NAME_WIDTH = 18
_LISTED = 6
_SEGMENTS = 12


class Column(NamedTuple):
    """A column of a table: its head, then its cells. `best` has the indexes of those to mark.

    A column of `prose` is set flush left, as the first always is.
    """

    texts: list[str]
    best: Sequence[int] = ()
    prose: bool = False


class Digest(NamedTuple):
    """`lists` are bulleted, by heading; `key` explains the tables' marks."""

    summary: Summary
    failures: list[str]
    tables: list[list[Column]]
    key: list[str]
    lists: dict[str, list[str]]
    footer: str

    @property
    def marks_best(self) -> bool:
        return any(column.best for table in self.tables for column in table)


def digest_of(result: AnyResult) -> Digest:
    summary = summarise(result)
    lines = summary.primary_first
    key: list[str] = []
    if isinstance(result, EvaluationResult) and (len(summary.names) > 1 or not lines):
        tables = _by_clustering(summary, lines)
        key += [f"{m.short}: {m.name}" for line in lines if (m := line.metric).short.isupper()]
    else:
        tables = [_by_metric(lines)] if lines else []
    if isinstance(result, EvaluationResult) and has_segments(result):
        tables.append(_segments(result, described_first(result, summary.candidates)[0]))
        key += filter(None, [sampling_note(result).removesuffix(".")])
    lists = {"Worth knowing": _first([f.text for f in result.findings], TOP_FINDINGS + 1)}
    if isinstance(result, ComparisonResult):
        heading = "Other changes" if result.findings else "What changed"
        lists[heading] = _first([event.text for event in untold_changes(result)], _LISTED)
    else:
        lists = {"What changed": _since_earlier_runs(result), **lists}
    lists["Not scored"] = _first(_unscored(lines), _LISTED)
    lists["Gates skipped"] = _first([gate.text for gate in result.gates if gate.skipped], _LISTED)
    if isinstance(result, EvaluationResult) and result.has_refits:
        key.append("a method's scores are those of its most typical fit")
    if any(not line.metric.higher_is_better for line in lines):
        key.append("↓ lower is better")
    if any(cell.estimated for line in lines for cell in line.cells.values()):
        key.append("≈ estimated from a sample")
    if result.passed and (passed := sum(not gate.skipped for gate in result.gates)):
        key.append(f"{counted(passed, 'gate')} passed")
    return Digest(
        summary,
        [g.text if g.rule in g.text else f"{g.rule}: {g.text}" for g in summary.failed],
        tables,
        key,
        {heading: items for heading, items in lists.items() if items},
        " · ".join([label(result.title, 120), *summary.facts]),
    )


def _since_earlier_runs(result: EvaluationResult) -> list[str]:
    lines: dict[object, str] = {}
    for role, run in references(result).items():
        if run.comparison:
            lines.setdefault(run.as_of, f"Since the {role} ({run.as_of}): {run.comparison.text}")
    return list(lines.values())


def _first(items: list[str], limit: int) -> list[str]:
    return items[:limit] + ["More are in the full report."] * (len(items) > limit)


def _unscored(lines: Sequence[Line]) -> list[str]:
    metrics: dict[tuple[str, str], list[str]] = {}
    for line in lines:
        for name, cell in line.cells.items():
            if cell.value is None and cell.note:
                metrics.setdefault((name, cell.note), []).append(line.metric.short)
    return [f"{joined(keys)} of {label(name)}: {note}" for (name, note), keys in metrics.items()]


def _arrow(line: Line) -> str:
    return "" if line.metric.higher_is_better else " ↓"


def _segments(result: EvaluationResult, candidate: Candidate) -> list[Column]:
    shown = segments(result, candidate, _SEGMENTS)
    rows = [one.row for one in shown]
    columns = [
        Column(
            [
                label(candidate.name, _NAME_WIDTH),
                *(label(candidate.cluster_name(r["cluster"]), _NAME_WIDTH) for r in rows),
            ]
        ),
        Column(["Rows", *(percent(row["share"]) for row in rows)]),
    ]
    if result.value:
        values = (
            amount(r["value_total"]) if r["value_share"] is None else percent(r["value_share"])
            for r in rows
        )
        columns.append(Column([label(result.value.name, _NAME_WIDTH), *values]))
    if result.outcome:
        figures = (one.outcome + f" ({one.interval})" * bool(one.interval) for one in shown)
        columns.append(Column([label(result.outcome.label, 2 * _NAME_WIDTH), *figures]))
    who = [
        f"{r['rule']} (finds {percent(r['rule_recall'])}, {percent(r['rule_precision'])} right)"
        if r["rule"]
        else r["distinctive"] or ""
        for r in rows
    ]
    columns += [Column(["Who", *who], prose=True)] * any(who)
    if others := unlisted(candidate, shown):
        for column in columns:
            column.texts.append(f"{others:,} more" if column is columns[0] else "")
    return columns


def _by_metric(lines: Sequence[Line]) -> list[Column]:
    rows = [
        (line.metric.title + _arrow(line), cell.text, cell.interval, cell.chance_text)
        for line in lines
        for cell in line.cells.values()
    ]
    columns = zip(("Metric", "Score", "95% interval", "By chance"), *rows, strict=True)
    return [Column(list(texts)) for texts in columns if any(texts[1:])]


def _by_clustering(summary: Summary, lines: Sequence[Line]) -> list[list[Column]]:
    """Return a row for each clustering, in as many tables as it takes to stay in the width."""
    names = Column(["Clustering", *(label(name, _NAME_WIDTH) for name in summary.names)])
    columns = [Column(["Clusters", *(count(one.cluster_count) for one in summary.candidates)])]
    for line in lines:
        cells = line.cells.values()
        best = [index for index, cell in enumerate(cells, 1) if cell.best]
        columns.append(Column([line.metric.short + _arrow(line), *(c.text for c in cells)], best))
        if line is summary.primary and any(cell.interval for cell in cells):
            columns.append(Column(["95% interval", *(cell.interval for cell in cells)]))
    tables, room = [], 0
    for column in columns:
        width = 2 + max(len(column.texts[0]), bool(column.best) + max(map(len, column.texts[1:])))
        if width > room:
            tables.append([names])
            room = _WIDTH - max(map(cell_len, names.texts))
        tables[-1].append(column)
        room -= width
    return tables
