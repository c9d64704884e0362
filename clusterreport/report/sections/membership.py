"""The scores of a comparison."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from clusterreport.report.candidates import PALETTE
from clusterreport.report.charts.bars import bar_chart
from clusterreport.report.charts.style import LazyChart
from clusterreport.report.scorecard import Line
from clusterreport.report.summary import Summary
from clusterreport.result.comparison import ComparisonResult
from clusterreport.text import count, counted


class MembershipView(NamedTuple):
    heading: str
    lines: list[Line]


def view(result: ComparisonResult, summary: Summary) -> MembershipView | None:
    ids = result.membership
    heading = "How alike the two groupings are" if ids.moved is None else "No id changed cluster"
    if ids.moved:
        heading = f"{count(ids.moved)} of {counted(ids.both, 'id')} changed cluster"
    return MembershipView(heading, summary.lines) if summary.lines else None


def charts(view: MembershipView) -> Iterator[LazyChart]:
    bars = [
        (line.metric.title, name, PALETTE[0], cell.value)
        for line in view.lines
        for name, cell in line.cells.items()
        if line.metric.high is not None
    ]
    if bars:
        yield LazyChart("scores", "Membership", partial(bar_chart, bars, "Score"))
