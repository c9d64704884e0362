"""The ranking on the first screen, and the scorecard."""

from dataclasses import dataclass, replace

from clusterreport.metrics.entry import Metric
from clusterreport.report.axis import Axis, axis_over
from clusterreport.report.lineup import Entrant
from clusterreport.report.scorecard import Cell, Line, decimals_of
from clusterreport.report.summary import Summary
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.text import joined, label

RANKED = 12
COLUMNS = 6


@dataclass(frozen=True)
class Ranking:
    """`yardstick` is what the truth itself scores; `more` clusterings are not drawn."""

    metric: Metric
    axis: Axis
    rows: list[tuple[Entrant, Cell]]
    yardstick: float | None
    more: int


@dataclass(frozen=True)
class Scores:
    """The clusterings, in `groups` that fit the width of the page."""

    heading: str
    groups: list[list[Entrant]]


def ranking(result: EvaluationResult, summary: Summary, entrants: list[Entrant]) -> Ranking | None:
    line = summary.primary
    if line is None or all(cell.value is None for cell in line.cells.values()):
        return None
    rows = [(entrant, line.cells[entrant.name]) for entrant in entrants[:RANKED]]
    # Two decimals, as in the verdict, unless they would hide which of the first two leads.
    few = decimals_of(line.metric, [c.value for _, c in rows if c.value is not None], least=2)
    rough = [(entrant, replace(cell, decimals=few)) for entrant, cell in rows]
    if len({c.text for _, c in rough[:2]}) == len(rough[:2]):
        rows = rough
    yardstick = (
        result.truth.silhouette if result.truth and line.metric.key == "silhouette" else None
    )
    ends = [
        end
        for _, cell in rows
        if (score := cell.score)
        for end in (score.value, score.low, score.high, score.chance)
    ]
    axis = axis_over([*ends, yardstick], line.metric)
    return Ranking(line.metric, axis, rows, yardstick, len(entrants) - len(rows))


def scores(summary: Summary, entrants: list[Entrant]) -> Scores | None:
    if not summary.lines:
        return None
    groups = [entrants[start : start + COLUMNS] for start in range(0, len(entrants), COLUMNS)]
    return Scores(_heading(summary), groups)


def _heading(summary: Summary) -> str:
    lines = [line for line in summary.lines if line.headline]
    if len(summary.names) == 1:
        return _own_scores(summary.names[0], lines)
    wins = {name: sum(line.cells[name].best for line in lines) for name in summary.names}
    name = max(wins, key=wins.__getitem__)
    if not wins[name]:
        return "No headline metric tells the clusterings apart"
    if len(lines) == 1:
        return f"{label(name)} has the best {lines[0].metric.name}"
    how_many = "both" if len(lines) == 2 else f"all {len(lines)}"
    if wins[name] < len(lines):
        how_many = f"{wins[name]} of the {len(lines)}"
    return f"{label(name)} scores best on {how_many} headline metrics"


def _own_scores(name: str, lines: list[Line]) -> str:
    scored = [line for line in lines if line.cells[name].value is not None]
    # The first and the last are of different families, and so say different things.
    ends = scored[:1] + scored[1:][-1:]
    figures = [f"{line.cells[name].text} on {line.metric.name}" for line in ends]
    return f"{label(name)} scores {joined(figures)}" if ends else f"The scores of {label(name)}"
