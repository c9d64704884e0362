"""Making a finding, and making one do for several clusterings."""

from collections.abc import Sequence

from clusterreport.evaluation.facts import Facts, named
from clusterreport.result.base import Finding, Severity
from clusterreport.result.evaluation import Clustering, Labelling
from clusterreport.text import listed


def finding(
    code: str, severity: Severity, about: Sequence[Labelling], value: float | None, text: str
) -> Finding:
    """Return a finding on the first of `about`, with the others named at the end of `text`."""
    if len(about) > 1:
        text += f" The same goes for {listed([named(other) for other in about[1:]])}."
    clustering = about[0].name if about and isinstance(about[0], Clustering) else None
    return Finding(code=code, severity=severity, clustering=clustering, value=value, text=text)


def at_stake(facts: Facts, labelling: Labelling, severity: Severity) -> Severity:
    """Return `severity` for the leader and the truth. A flaw in a loser is only news."""
    return severity if labelling is facts.leader or labelling is facts.result.truth else "info"
