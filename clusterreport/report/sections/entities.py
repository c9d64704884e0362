"""The entities of a sample that each clustering merges or splits."""

from typing import NamedTuple

from clusterreport.report.candidates import Candidate
from clusterreport.report.summary import Summary
from clusterreport.result.entities import Entities
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.text import counted, label


class EntityPanel(NamedTuple):
    candidate: Candidate
    entities: Entities


class EntitiesView(NamedTuple):
    heading: str
    panels: list[EntityPanel]


def view(_: EvaluationResult, summary: Summary) -> EntitiesView | None:
    panels = [
        EntityPanel(one, own) for one in summary.candidates if (own := one.clustering.entities)
    ]
    if not panels:
        return None
    first, own = panels[0]
    of = counted(own.scored, "sampled entity")
    return EntitiesView(f"{label(first.name)} gets {own.right:,} of {of} exactly right", panels)
