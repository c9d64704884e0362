"""The first screen of an evaluation, with the ranking."""

from functools import partial
from typing import NamedTuple

from clusterreport.report.candidates import Candidate, Record, ranked_candidates
from clusterreport.report.charts.bars import ranking_chart
from clusterreport.report.charts.style import MUTED, Chart, Charts
from clusterreport.report.scorecard import Line, decimals_of
from clusterreport.report.summary import Summary
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.text import count, counted, label, number

RANKED = 12


class VerdictView(NamedTuple):
    """The page ranks the candidates `ranked` by the first of `lines`; none if it has no score."""

    result: EvaluationResult
    lines: list[Line]
    ranked: list[Candidate]
    more: int
    caption: str


def view(result: EvaluationResult, summary: Summary) -> VerdictView:
    line, ranked = summary.primary, summary.candidates[:RANKED]
    if line is None or all(cell.value is None for cell in line.cells.values()):
        return VerdictView(result, summary.primary_first, [], 0, "")
    cells, shared = [line.cells[one.name] for one in ranked], result.verdict.rows
    notes = {
        "Thick lines are 95% intervals.": any(cell.interval for cell in cells),
        "An upright tick is what random labels would score.": not line.metric.adjusted
        and any(cell.chance_text for cell in cells),
        "≈ marks an estimate from a sample.": any(cell.estimated for cell in cells),
        f"Each is scored here on its own rows; the verdict uses the {count(shared)} that all of "
        "them label.": ranked[1:] and any(cell.rows > shared for cell in cells),
    }
    caption = " ".join([line.metric.gist, *(note for note, holds in notes.items() if holds)])
    return VerdictView(result, summary.primary_first, ranked, len(summary.names[RANKED:]), caption)


def charts(view: VerdictView) -> Charts:
    for line in view.lines:
        yield "scores", line.metric.title, partial(_ranking, view.result, line)


def _ranking(
    result: EvaluationResult, line: Line, candidates: list[Candidate] | None = None
) -> Chart:
    """Return the ranking of `candidates`, by default all, on one metric."""
    metric, candidates = line.metric, candidates or ranked_candidates(result)
    cells = [line.cells[one.name] for one in candidates]
    # Two decimals, as in the verdict, unless they would hide which of the first two leads.
    few = decimals_of(metric, [cell.value for cell in cells if cell.value is not None], least=2)
    rough = [cell.model_copy(update={"decimals": few}) for cell in cells]
    if len({cell.text for cell in rough[:2]}) == len(rough[:2]):
        cells = rough
    rows: list[Record] = []
    for one, cell in zip(candidates, cells, strict=True):
        tip = f"{label(one.name, 120)}: {metric.short} {cell.text}"
        tip += f", 95% interval {cell.interval}" if cell.interval else ""
        tip += f", on {counted(cell.rows, 'row')}" + (f". {cell.note}" if cell.note else "")
        chance = None if metric.adjusted or cell.value is None else cell.chance
        rows.append(
            {"name": one.name, "colour": one.colour, "bold": one.name == result.verdict.winner}
            | {"value": cell.value, "low": cell.low, "high": cell.high, "chance": chance}
            | {"text": cell.text, "tip": tip}
        )
    # The silhouette is the one score that a result holds for the truth's own classes.
    if result.truth and metric.key == "silhouette" and result.truth.silhouette is not None:
        text = number(result.truth.silhouette, cells[0].decimals)
        rows.append(
            {"name": "the truth itself", "colour": MUTED, "value": result.truth.silhouette}
            | {"text": text, "tip": f"The true classes: {metric.short} {text}", "hollow": True}
        )
    return ranking_chart(rows, metric)
