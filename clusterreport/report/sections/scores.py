"""The scorecard of an evaluation."""

from typing import NamedTuple

from clusterreport.report.candidates import Candidate
from clusterreport.report.scorecard import Line
from clusterreport.report.summary import Summary
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.text import joined, label

COLUMNS = 6


class ScoresView(NamedTuple):
    """The `first` candidates fit the width of the page; the `rest` fold away."""

    heading: str
    first: list[Candidate]
    rest: list[Candidate]


def view(result: EvaluationResult, summary: Summary) -> ScoresView | None:
    first, rest = summary.candidates[:COLUMNS], summary.candidates[COLUMNS:]
    return (
        ScoresView(_heading(summary, result.verdict.winner), first, rest) if summary.lines else None
    )


def _heading(summary: Summary, name: str | None) -> str:
    lines = [line for line in summary.lines if line.headline]
    if len(summary.names) == 1:
        return _own_scores(summary.names[0], lines)
    if name is None:
        return "The scores name no winner"
    wins = sum(line.cells[name].best for line in lines)
    if len(lines) == 1:
        return f"{label(name)} has the best {lines[0].metric.name}"
    how_many = "both" if len(lines) == 2 else f"all {len(lines)}"
    if wins < len(lines):
        how_many = f"{wins} of the {len(lines)}"
    return f"{label(name)} scores best on {how_many} headline metrics"


def _own_scores(name: str, lines: list[Line]) -> str:
    scored = [line for line in lines if line.cells[name].value is not None]
    # The first and the last are of different families, and so say different things.
    ends = scored[:1] + scored[1:][-1:]
    figures = [f"{line.cells[name].text} on {line.metric.name}" for line in ends]
    return f"{label(name)} scores {joined(figures)}" if ends else f"The scores of {label(name)}"
