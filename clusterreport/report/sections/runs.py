"""A job's membership against that of its earlier runs."""

from typing import NamedTuple

from clusterreport.report.sections import change
from clusterreport.report.sections.change import ComparisonView
from clusterreport.report.summary import Summary, references, summarise
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.result.run import Reference


class Since(NamedTuple):
    """`title` names the earlier run. `change` is None where there was nothing to compare."""

    title: str
    reference: Reference
    change: ComparisonView | None


def view(result: EvaluationResult, _: Summary) -> list[Since] | None:
    found = []
    for role, run in references(result).items():
        made = change.view(run.comparison, summarise(run.comparison)) if run.comparison else None
        found.append(Since(f"{role} of {run.as_of}" if run.as_of else role, run, made))
    return found or None
