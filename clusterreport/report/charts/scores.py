"""Charts of scores: ranked, against k, between clusterings and by slice."""

# Altair's `mark_*` methods are typed as returning Any.
# mypy: disable-error-code="no-any-return"

from collections.abc import Sequence
from itertools import permutations

import altair as alt

from clusterreport.report.charts.style import (
    INK,
    WIDTH,
    by_clustering,
    in_order,
    names,
    plot,
    short,
)
from clusterreport.report.lineup import PALETTE, Entrant
from clusterreport.report.scorecard import Line
from clusterreport.report.sections.agreement import Agreement
from clusterreport.report.sections.slices import Panel, Slices
from clusterreport.text import capital, counted, number

DASHES = ([1, 0], [6, 3], [2, 2], [8, 3, 2, 3], [1, 4])
_MARKED_POINTS = 60


def score_chart(line: Line, entrants: Sequence[Entrant]) -> alt.LayerChart:
    shown = names(entrant.name for entrant in entrants)
    rows = [
        {"clustering": name, "value": score.value, "low": score.low, "high": score.high}
        for name, entrant in zip(shown, entrants, strict=True)
        if (score := line.cells[entrant.name].score)
    ]
    title = capital(line.metric.name)
    base = plot(rows).encode(
        y=alt.Y("clustering:N", scale=in_order(shown), title=None), color=by_clustering(entrants)
    )
    return alt.LayerChart(
        layer=[
            base.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", title=title), x2="high:Q"),
            base.mark_circle(size=70, opacity=1).encode(
                x=alt.X("value:Q", title=title), tooltip=["clustering:N", "value:Q"]
            ),
        ],
        width=WIDTH,
    )


def change_score_chart(lines: Sequence[Line]) -> alt.Chart:
    rows = [
        {"metric": capital(line.metric.name), "value": cell.value}
        for line in lines
        for cell in line.cells.values()
    ]
    return (
        plot(rows)
        .mark_bar(color=PALETTE[0])
        .encode(
            x=alt.X("value:Q", title=None),
            y=alt.Y("metric:N", sort=None, title=None),
            tooltip=["metric:N", "value:Q"],
        )
    )


def sweep_chart(line: Line, entrants: Sequence[Entrant]) -> alt.LayerChart:
    rows = [
        {
            "k": entrant.found,
            "value": cell.value,
            "best": cell.best,
            "text": cell.text,
            "tip": f"{short(entrant.name)}, {counted(entrant.found, 'cluster')}: "
            f"{line.metric.short} {cell.text}",
        }
        for entrant in entrants
        if (cell := line.cells[entrant.name]).value is not None
    ]
    ticks = alt.Axis(tickMinStep=1, format=",d", grid=False)
    base = plot(rows).encode(
        x=alt.X("k:Q", title="Clusters", axis=ticks, scale=alt.Scale(zero=False, padding=16)),
        y=alt.Y(
            "value:Q",
            title=line.metric.short,
            axis=alt.Axis(tickCount=5),
            scale=alt.Scale(zero=False, padding=20),
        ),
    )
    best = base.transform_filter("datum.best")
    return alt.LayerChart(
        layer=[
            base.mark_line(color=INK, strokeWidth=1.2, aria=False),
            base.mark_circle(color=INK, size=34, opacity=1).encode(
                description="tip:N", tooltip="tip:N"
            ),
            best.mark_point(color=PALETTE[0], size=150, aria=False),
            best.mark_text(dy=-14, fontWeight="bold", aria=False).encode(text="text:N"),
        ],
        width=WIDTH - 30,
        height=170,
    )


def agreement_chart(agreement: Agreement) -> alt.Chart:
    given = [entrant.name for entrant in agreement.entrants]
    shown = dict(zip(given, names(given), strict=True))
    rows = [
        {"first": shown[first], "second": shown[second], "value": pair.value}
        for first, second in permutations(given, 2)
        if (pair := agreement.pairs.get((first, second)))
    ]
    order = in_order(list(shown.values()))
    return (
        plot(rows)
        .mark_rect(stroke="white")
        .encode(
            x=alt.X("first:N", scale=order, title=None),
            y=alt.Y("second:N", scale=order, title=None),
            color=alt.Color("value:Q", title=agreement.metric.short).scale(scheme="blues"),
            tooltip=["first:N", "second:N", "value:Q"],
        )
    )


def slice_chart(slices: Slices, panel: Panel) -> alt.Chart:
    shown = names("(missing)" if one.name is None else one.name for one in panel.worst)
    rows = [
        {"slice": name, "clustering": clustering, "value": score["value"], "rows": score["rows"]}
        for name, one in zip(shown, panel.worst, strict=True)
        for entrant, clustering in _named(slices.entrants)
        if (score := one.scores.get(entrant.name))
    ]
    colour = by_clustering(slices.entrants)
    return (
        plot(rows)
        .mark_point(filled=True, size=60)
        .encode(
            x=alt.X("value:Q", title=slices.metric.short),
            y=alt.Y("slice:N", scale=in_order(shown), title=short(panel.slicing.by)),
            color=colour.legend(title=None),
            shape=alt.Shape(
                "clustering:N", scale=in_order([n for _, n in _named(slices.entrants)])
            ),
            tooltip=["slice:N", "clustering:N", "value:Q", "rows:Q"],
        )
    )


def timeline_chart(slices: Slices, panel: Panel, width: int = WIDTH) -> alt.LayerChart:
    rows = [
        {
            "time": when.timestamp() * 1000,
            "clustering": clustering,
            "value": score["value"],
            "tip": f"{clustering}, {short(one.name or '')}: {slices.metric.short} "
            f"{number(score['value'], 3)} on {counted(score['rows'], 'row')}",
        }
        for when, one in panel.timeline
        for entrant, clustering in _named(slices.entrants)
        if (score := one.scores.get(entrant.name))
    ]
    moments = [when for when, _ in panel.timeline]
    dates = "%b %Y" if all(when.day == 1 for when in moments) else "%-d %b %Y"
    if any(when.hour or when.minute for when in moments):
        dates = "%-d %b %H:%M"
    # Ticks on the slices themselves: round dates between them would name no slice.
    ticks = [when.timestamp() * 1000 for when in moments[:: -(-len(moments) // (width // 95))]]
    order = [name for _, name in _named(slices.entrants)]
    legend = alt.Legend(
        title=None, orient="top", columns=max(2, width // 130), symbolType="stroke", symbolSize=500
    )
    base = plot(rows).encode(
        x=alt.X(
            "time:T",
            title=short(panel.slicing.by),
            scale=alt.Scale(type="utc"),
            axis=alt.Axis(format=dates, values=ticks, grid=False, labelOverlap="greedy"),
        ),
        y=alt.Y("value:Q", title=slices.metric.short, axis=alt.Axis(tickCount=5)),
    )
    colour = by_clustering(slices.entrants)
    dashes = alt.Scale(domain=order, range=list(DASHES))
    layers = [
        base.mark_line(strokeWidth=1.6, aria=False).encode(
            color=colour.legend(legend),
            strokeDash=alt.StrokeDash("clustering:N", scale=dashes, legend=legend),
        )
    ]
    if len(panel.timeline) <= _MARKED_POINTS:
        points = base.mark_circle(size=26, opacity=1)
        fill = alt.Fill("clustering:N", scale=colour["scale"], legend=None)
        layers.append(points.encode(fill=fill, description="tip:N", tooltip="tip:N"))
    return alt.LayerChart(layer=layers, width=width, height=200)


def _named(entrants: Sequence[Entrant]) -> list[tuple[Entrant, str]]:
    return list(zip(entrants, names(entrant.name for entrant in entrants), strict=True))
