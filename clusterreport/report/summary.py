"""What every output opens with: the facts of the input, the answer and the scores."""

from dataclasses import dataclass

from clusterreport.report.lineup import lineup
from clusterreport.report.scorecard import Line, scorecard
from clusterreport.result.base import Gate
from clusterreport.result.comparison import ComparisonResult, Event
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.text import counted, label

AnyResult = EvaluationResult | ComparisonResult

TOP_FINDINGS = 4
_FEW_METRICS = 6


@dataclass(frozen=True)
class Summary:
    """`names` are the clusterings, best first; `primary` is the line that decides the verdict."""

    facts: list[str]
    failed: list[Gate]
    answer: str
    support: str
    names: list[str]
    lines: list[Line]
    primary: Line | None

    @property
    def folded(self) -> list[Line]:
        """The lines past the headlines, where there are too many to show them all."""
        return [line for line in self.lines if not line.headline and self.lines[_FEW_METRICS:]]

    @property
    def shown(self) -> list[Line]:
        return [line for line in self.lines if line not in self.folded]


def summarise(result: AnyResult) -> Summary:
    if isinstance(result, EvaluationResult):
        facts, primary = _facts(result), result.verdict.metric
        answer = result.verdict.headline, result.verdict.support
        names = [entrant.name for entrant in lineup(result)]
    else:
        facts = [
            f"{side}: {label(export.name, 40)}, {counted(export.rows, 'row')}"
            for side, export in (("before", result.before), ("after", result.after))
        ]
        answer, primary = (result.headline, result.support), "moved_share"
        names = result.scores["clustering"].unique(maintain_order=True).to_list()
    chosen = bool(result.settings.metrics)
    lines = scorecard(result.scores, names, primary, chosen=chosen)
    if isinstance(result, ComparisonResult):
        lines.sort(key=lambda line: line.metric.key != primary)
    return Summary(
        facts,
        [gate for gate in result.gates if not gate.passed],
        *answer,
        names,
        lines,
        next((line for line in lines if line.metric.key == primary), None),
    )


def changes(result: ComparisonResult) -> list[Event]:
    """The events that are changes, and that no finding has told already."""
    told = " ".join(finding.text for finding in result.findings[:TOP_FINDINGS])
    return [e for e in result.events if e.kind != "survived" and e.text not in told]


def _facts(result: EvaluationResult) -> list[str]:
    facts = [counted(result.rows, "row"), counted(len(result.clusterings), "clustering")]
    if result.run:
        facts.insert(0, f"as of {result.run.as_of}")
    if truth := result.truth:
        facts.append(f"truth: {label(truth.name)} ({counted(truth.clusters, 'class')})")
    else:
        facts.append("no truth")
    if features := result.features:
        facts.append(counted(features.dimensions, "dimension" if features.embedding else "feature"))
    return facts
