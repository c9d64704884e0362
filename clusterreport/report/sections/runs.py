"""A job's membership against that of its earlier runs."""

from typing import NamedTuple

from clusterreport.report.followed import colours_by_name
from clusterreport.report.sections import change
from clusterreport.report.sections.change import ComparisonView
from clusterreport.report.summary import Summary, references, summarise
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.result.run import Reference
from clusterreport.text import count, percent

LARGEST_MOVES = 6


class Move(NamedTuple):
    """`share` is of the ids that the segment `before` had."""

    before: str
    after: str
    rows: int
    share: float


class Since(NamedTuple):
    """`title` names the earlier run. `change` is None where there was nothing to compare.

    `colours` are the segments', by name. A result from the first release has none.
    """

    title: str
    reference: Reference
    change: ComparisonView | None = None
    heading: str = ""
    moves: tuple[Move, ...] = ()
    colours: dict[str, str] | None = None


def view(result: EvaluationResult, _: Summary | None = None) -> list[Since] | None:
    segments = result.run.segments if result.run else None
    found = []
    for role, run in references(result).items():
        since = Since(f"{role} of {run.as_of}" if run.as_of else role, run)
        if comparison := run.comparison:
            made = change.view(comparison, summarise(comparison))
            since = since._replace(change=made, heading=comparison.headline)
        if comparison and segments:
            ids, flows = comparison.membership, comparison.flows.drop_nulls(["before", "after"])
            sizes = dict(comparison.clusters.filter(side="before").select("cluster", "size").rows())
            moves = flows.filter(flows["before"] != flows["after"]).head(LARGEST_MOVES)
            since = since._replace(
                moves=tuple(
                    Move(a, b, n, n / sizes[a]) for a, b, n, *_ in moves.rows() if a in sizes
                ),
                colours=colours_by_name(segments),
            )
            if ids.moved:
                of = f"of the {count(ids.both)} {segments.noun} in both exports"
                since = since._replace(
                    heading=f"{percent(ids.moved / ids.both)} {of} changed segment"
                )
            elif ids.moved == 0:
                since = since._replace(heading=f"No {segments.noun} changed segment")
        found.append(since)
    # The lead says why a run has nothing to compare with.
    return found if found and (not segments or any(one.change for one in found)) else None
