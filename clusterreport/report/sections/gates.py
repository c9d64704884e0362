"""Whether the requirements are met."""

from clusterreport.report.summary import Summary
from clusterreport.result.stored import AnyResult


def view(result: AnyResult, summary: Summary) -> str | None:
    """Return the heading: the gates themselves are laid out as they are stored."""
    if summary.failed:
        return summary.alarm
    if skipped := sum(gate.skipped for gate in result.gates):
        return f"No gate failed; {skipped} of {len(result.gates)} could not be checked"
    return "Every gate passed" if result.gates else None
