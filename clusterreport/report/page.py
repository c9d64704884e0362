"""The report as one offline HTML file."""

import re
from base64 import b64encode
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from altair.utils.schemapi import debug_mode
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from clusterreport import text
from clusterreport.metrics import FAMILIES
from clusterreport.report.charts.clusters import contingency_chart, projection_chart
from clusterreport.report.charts.flows import flow_chart
from clusterreport.report.charts.scores import sweep_chart, timeline_chart
from clusterreport.report.charts.trends import trend_chart
from clusterreport.report.lineup import lineup
from clusterreport.report.scorecard import notes
from clusterreport.report.sections.agreement import agreement, sweep
from clusterreport.report.sections.change import change
from clusterreport.report.sections.clusters import clusters
from clusterreport.report.sections.errors import errors
from clusterreport.report.sections.guidance import shelves, worked
from clusterreport.report.sections.profiles import profiles
from clusterreport.report.sections.runs import runs
from clusterreport.report.sections.scores import ranking, scores
from clusterreport.report.sections.slices import slices
from clusterreport.report.summary import TOP_FINDINGS, AnyResult, Summary, changes, summarise
from clusterreport.report.svg import svg
from clusterreport.result.evaluation import SMALL_SLICE, EvaluationResult

_PACKAGE = Path(__file__).parents[1]


def html(result: AnyResult) -> str:
    return _render(result, framed=False)


def notebook(result: AnyResult) -> str:
    """The page in a sandboxed frame, which keeps its styles and the notebook's apart."""
    frame = environment().get_template("notebook.html")
    return frame.render(title=result.title, page=Markup.escape(_render(result, framed=True)))


def _render(result: AnyResult, *, framed: bool) -> str:
    summary = summarise(result)
    if isinstance(result, EvaluationResult):
        sections = _evaluation(result, summary)
    else:
        sections = {"change": change(result), "changes": changes(result)}
    # Checking each piece of a chart against the schema takes longer than drawing it.
    with debug_mode(False):
        page = (
            environment()
            .get_template(f"{result.kind}.html")
            .render(
                result=result,
                title=result.title,
                summary=summary,
                shelves=shelves(result, summary),
                worked=worked(result, summary),
                framed=framed,
                **sections,
            )
        )
    return _unindented(page)


def _evaluation(result: EvaluationResult, summary: Summary) -> dict[str, Any]:
    entrants = lineup(result)
    return {
        "entrants": entrants,
        "runs": runs(result),
        "ranking": ranking(result, summary, entrants),
        "scores": scores(summary, entrants),
        "errors": errors(result, entrants),
        "clusters": clusters(result, entrants),
        "profiles": profiles(result, entrants),
        "agreement": agreement(result, entrants),
        "sweep": sweep(summary, entrants),
        "slices": slices(result, entrants),
    }


@cache
def environment() -> Environment:
    """The templates, with their filters. A new kind of page extends `shell.html`."""
    # Inside the package in a wheel, and beside it in a checkout.
    folder = next(
        path for root in (_PACKAGE, _PACKAGE.parent) if (path := root / "templates").is_dir()
    )
    jinja = Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        lstrip_blocks=True,
        optimized=False,
    )
    written = (
        *(text.label, text.capital, text.count, text.counted),
        *(text.joined, text.number, text.against, text.option),
    )
    jinja.filters.update(
        {write.__name__: write for write in written},
        percent=text.table_percent,
        svg=svg,
        stamp=_stamp,
        subscripts=_subscripts,
    )
    drawn = (contingency_chart, projection_chart, sweep_chart, timeline_chart, flow_chart)
    style, script = (
        _unindented("".join(p.read_text("utf-8") for p in sorted(folder.glob(f"assets/*.{kind}"))))
        for kind in ("css", "js")
    )
    jinja.globals.update(
        {draw.__name__: draw for draw in drawn},
        notes_in=notes,
        trend_chart=trend_chart,
        families=FAMILIES,
        top_findings=TOP_FINDINGS,
        small_slice=SMALL_SLICE,
        style=Markup(style),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    return jinja


def _unindented(text: str) -> str:
    """Safe on a whole page: users' own line breaks are spelt out by then."""
    return re.sub(r"\n[ \n]+", "\n", text)


def _printable(value: object) -> object:
    return text.visible(value) if type(value) is str else value


def _subscripts(text: str) -> Markup:
    return Markup(re.sub(r"\b(\w)_(\w{1,2})\b", r"\1<sub>\2</sub>", str(Markup.escape(text))))


def _stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
