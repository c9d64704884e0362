"""The list of sections, which both the page and `result.charts` are made from.

A section's module picks and orders rows from a result. Every list that it makes has a cap, which
bounds the size of the page.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import altair as alt

from clusterreport.report.charts.style import LazyChart, short, styled
from clusterreport.report.sections import (
    agreement,
    clusters,
    comparison,
    errors,
    gates,
    guidance,
    membership,
    profiles,
    provenance,
    runs,
    scores,
    slices,
    trends,
    verdict,
)
from clusterreport.report.summary import AnyResult, Summary, summarise

View = TypeVar("View")


@dataclass(frozen=True)
class Section(Generic[View]):
    """`view(result, summary)` returns what `template` lays out, or None to leave the section out.

    `charts(view)` yields the panels of the section's charts, unbuilt.
    """

    id: str
    title: str
    template: str
    view: Callable[[Any, Summary], View | None]
    charts: Callable[[View], Iterable[LazyChart]] = lambda _: ()


class Shown(NamedTuple):
    """A section as a page has it."""

    id: str
    title: str
    template: str
    view: Any
    charts: list[LazyChart]


SECTIONS: dict[str, list[Section[Any]]] = {
    "evaluation": [
        Section("verdict", "Verdict", "evaluation/verdict.html", verdict.view, verdict.charts),
        Section("gates", "Gates", "parts/gates.html", gates.view),
        Section("change", "Change", "run/since.html", runs.view),
        Section("trends", "Trends", "run/trends.html", trends.view, trends.charts),
        Section("scores", "Scores", "evaluation/scores.html", scores.view),
        Section("errors", "Errors", "evaluation/errors.html", errors.view, errors.charts),
        Section("clusters", "Clusters", "evaluation/clusters.html", clusters.view, clusters.charts),
        Section("profiles", "Profiles", "evaluation/profiles.html", profiles.view, profiles.charts),
        Section(
            "agreement", "Agreement", "evaluation/agreement.html", agreement.view, agreement.charts
        ),
        Section("slices", "Slices", "evaluation/slices.html", slices.view, slices.charts),
        Section("metrics", "Metric guide", "parts/guidance.html", guidance.view),
        Section("provenance", "Provenance", "parts/provenance.html", provenance.view),
    ],
    "comparison": [
        Section("verdict", "Summary", "comparison/summary.html", comparison.view),
        Section("exports", "Exports", "comparison/exports.html", comparison.exports_heading),
        Section(
            "scores", "Membership", "comparison/membership.html", membership.view, membership.charts
        ),
        Section(
            "clusters", "Clusters", "comparison/clusters.html", comparison.view, comparison.charts
        ),
        Section("gates", "Gates", "parts/gates.html", gates.view),
        Section("metrics", "Metric guide", "parts/guidance.html", guidance.view),
        Section("provenance", "Provenance", "parts/provenance.html", provenance.view),
    ],
}
"""The sections of each kind of result, in the page's order. A job's run is an evaluation."""


def shown_sections(result: AnyResult, summary: Summary) -> list[Shown]:
    """Return the sections that have something to say, each with its view and unbuilt charts."""
    return [
        Shown(section.id, section.title, section.template, view, list(section.charts(view)))
        for section in SECTIONS[result.kind]
        if (view := section.view(result, summary)) is not None
    ]


def charts(result: AnyResult) -> dict[str, alt.TopLevelMixin]:
    """Return every section's charts by name. One with several panels is a concatenation."""
    panels: dict[str, list[Any]] = {}
    for shown in shown_sections(result, summarise(result)):
        for name, title, build in shown.charts:
            panels.setdefault(name, []).append(build().properties(title=short(title, 40)))
    apart: Any = dict.fromkeys(("color", "fill", "strokeDash", "yOffset"), "independent")
    return {
        name: styled(
            alt.ConcatChart(concat=found, columns=2).resolve_scale(**apart)
            if found[1:]
            else found[0]
        )
        for name, found in panels.items()
    }
