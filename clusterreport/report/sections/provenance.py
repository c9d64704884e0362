"""What was read, and which rows were used."""

from clusterreport.report.summary import Summary
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.result.stored import AnyResult


def view(result: AnyResult, _: Summary) -> dict[str, int]:
    """Return the number of rows with a label, by clustering. A comparison has none to list."""
    if isinstance(result, EvaluationResult):
        return {one.name: result.rows - one.missing for one in result.clusterings}
    return {}
