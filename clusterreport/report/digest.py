"""The short form of a report, which Markdown and the terminal each set in their own way."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from clusterreport.report.scorecard import Line
from clusterreport.report.summary import (
    TOP_FINDINGS,
    AnyResult,
    Summary,
    references,
    summarise,
    untold_changes,
)
from clusterreport.result.comparison import ComparisonResult
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.text import count, counted, joined, label

_WIDTH = 80
_NAME_WIDTH = 18
_LISTED = 6


class Grid(NamedTuple):
    """A table of text. The first column names the row; `best` has the (row, column) to mark."""

    head: list[str]
    rows: list[list[str]]
    best: frozenset[tuple[int, int]] = frozenset()


class Digest(NamedTuple):
    """`lists` are bulleted, by heading; `key` explains the tables' marks."""

    summary: Summary
    failures: list[str]
    grids: list[Grid]
    key: list[str]
    lists: dict[str, list[str]]
    footer: str

    @property
    def marks_best(self) -> bool:
        return any(grid.best for grid in self.grids)


def digest_of(result: AnyResult) -> Digest:
    summary = summarise(result)
    lines = summary.primary_first
    key: list[str] = []
    if isinstance(result, EvaluationResult) and (len(summary.names) > 1 or not lines):
        grids = _by_clustering(summary, lines)
        key += [f"{m.short}: {m.name}" for line in lines if (m := line.metric).short.isupper()]
    else:
        grids = [_by_metric(lines)] if lines else []
    lists = {"Worth knowing": _first([f.text for f in result.findings], TOP_FINDINGS + 1)}
    if isinstance(result, ComparisonResult):
        heading = "Other changes" if result.findings else "What changed"
        lists[heading] = _first([event.text for event in untold_changes(result)], _LISTED)
    else:
        lists = {"What changed": _since_earlier_runs(result), **lists}
    lists["Not scored"] = _first(_unscored(lines), _LISTED)
    lists["Gates skipped"] = _first([gate.text for gate in result.gates if gate.skipped], _LISTED)
    if any(not line.metric.higher_is_better for line in lines):
        key.append("↓ lower is better")
    if any(cell.estimated for line in lines for cell in line.cells.values()):
        key.append("≈ estimated from a sample")
    if result.passed and (passed := sum(not gate.skipped for gate in result.gates)):
        key.append(f"{counted(passed, 'gate')} passed")
    return Digest(
        summary,
        [g.text if g.rule in g.text else f"{g.rule}: {g.text}" for g in summary.failed],
        grids,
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


def _by_metric(lines: Sequence[Line]) -> Grid:
    rows = [
        [line.metric.title + _arrow(line), cell.text, cell.interval, cell.chance]
        for line in lines
        for cell in line.cells.values()
    ]
    head = ["Metric", "Score", "95% interval", "By chance"]
    used = [index for index in range(len(head)) if any(row[index] for row in rows)]
    return Grid([head[index] for index in used], [[row[index] for index in used] for row in rows])


def _by_clustering(summary: Summary, lines: Sequence[Line]) -> list[Grid]:
    """Return a row for each clustering, in as many tables as it takes to stay in the width."""
    names = ["Clustering", *(label(name, _NAME_WIDTH) for name in summary.names)]
    columns: list[tuple[list[str], list[bool]]] = [
        (["Clusters", *(count(one.cluster_count) for one in summary.candidates)], [])
    ]
    for line in lines:
        cells = list(line.cells.values())
        head = line.metric.short + _arrow(line)
        columns.append(([head, *(cell.text for cell in cells)], [cell.best for cell in cells]))
        if line is summary.primary and any(cell.interval for cell in cells):
            columns.append((["95% interval", *(cell.interval for cell in cells)], []))
    tables: list[list[tuple[list[str], list[bool]]]] = []
    room = 0
    for texts, best in columns:
        width = 2 + max(len(texts[0]), any(best) + max(map(len, texts[1:])))
        if width > room:
            tables.append([(names, [])])
            room = _WIDTH - max(map(cell_len, names))
        tables[-1].append((texts, best))
        room -= width
    return [
        Grid(
            [texts[0] for texts, _ in table],
            [list(row) for row in zip(*(texts[1:] for texts, _ in table), strict=True)],
            frozenset(
                (row, column)
                for column, (_, best) in enumerate(table)
                for row, marked in enumerate(best)
                if marked
            ),
        )
        for table in tables
    ]
