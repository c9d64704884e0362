"""A job's membership against that of its earlier runs."""

from typing import NamedTuple

from clusterreport.report.sections import comparison
from clusterreport.report.summary import Summary, references, summarise
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.result.run import Reference


class Since(NamedTuple):
    """`title` names the earlier run. `change` is None where there was nothing to compare."""

    title: str
    reference: Reference
    change: comparison.ComparisonView | None


def view(result: EvaluationResult, _: Summary) -> list[Since] | None:
    return [
        Since(
            f"{role} of {found.as_of}" if found.as_of else role,
            found,
            found.comparison and comparison.view(found.comparison, summarise(found.comparison)),
        )
        for role, found in references(result).items()
    ] or None
