"""Line charts: values over time, and a score against the number of clusters."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import altair as alt

from clusterreport.report.candidates import PALETTE, Record
from clusterreport.report.charts.style import HOVER, INK, WIDTH, inert, names, plot

_DASHES = [[1, 0], [6, 3], [2, 2], [8, 3, 2, 3], [1, 4]]
_FAILED = "#b0231a"
_SHORT_NAME = 14


class Series(NamedTuple):
    """Each of `points` is a moment, its value and its hover text. A null value leaves a gap."""

    name: str
    colour: str
    points: list[tuple[datetime, float | None, str]]


def time_chart(
    series: Sequence[Series],
    size: tuple[int, int],
    dates: str,
    y_axis: Record,
    dot_size: int,
    legend_side: Literal["top", "bottom"],
    failed: Sequence[datetime] = (),
) -> alt.LayerChart:
    """Return a line for each series, and an upright one at each moment in `failed`.

    `dates` is the format of the ticks. With a `dot_size` of 0 there are no dots, and no hover.
    """
    order = names((one.name for one in series), 24)
    rows: list[Record] = [
        {"time": moment.timestamp() * 1000, "line": name, "value": value, "tip": inert(tip)}
        for name, one in zip(order, series, strict=True)
        for moment, value, tip in one.points
    ]
    # Ticks on the data's own moments: round dates between them would name no slice or run.
    times = sorted({row["time"] for row in rows})
    ticks = times[:: len(times) // -min(8, size[0] // 40)][::-1]
    axis = alt.Axis(format=dates, values=ticks, grid=False, labelSeparation=8, labelFlush=False)
    x = alt.X("time:T", title=None, scale={"type": "utc", "padding": 12}, axis=axis)
    # From zero, so that a wobble doesn't look like a collapse.
    scale: Record = {"zero": True} if any(row["value"] for row in rows) else {"domain": [0, 1]}
    base = plot(rows).encode(x=x, y=alt.Y("value:Q", scale=scale, axis=y_axis))
    columns = max(2, size[0] // 130) if max(map(len, order)) <= _SHORT_NAME else size[0] // 150
    key = alt.Legend(title=None, orient=legend_side, columns=columns, symbolType="stroke")
    legend = key if len(order) > 1 else None
    colours = alt.Scale(domain=order, range=[one.colour for one in series])
    layers = [
        base.mark_line(strokeWidth=1.6, aria=False).encode(
            color=alt.Color("line:N", scale=colours, legend=legend),
            strokeDash=alt.StrokeDash("line:N", legend=legend).scale(domain=order, range=_DASHES),
        )
    ]
    if dot_size:
        fill = alt.Fill("line:N", scale=colours, legend=None)
        layers.append(base.mark_circle(size=dot_size, opacity=1).encode(fill=fill, **HOVER))
    if failed:
        marks = plot([{"time": moment.timestamp() * 1000} for moment in failed]).encode(x=x)
        layers.insert(0, marks.mark_rule(color=_FAILED, strokeDash=[2, 3], aria=False))
    return alt.LayerChart(layer=layers, width=size[0], height=size[1])


def sweep_chart(rows: Sequence[Record], title: str) -> alt.LayerChart:
    """Return a line through each row's `k` and `value`, with a ring and `text` on the `best`."""
    ticks = alt.Axis(tickMinStep=1, format=",d", grid=False)
    base = plot(rows).encode(
        x=alt.X("k:Q", title="Clusters", axis=ticks, scale={"zero": False, "padding": 16}),
        y=alt.Y("value:Q", title=title, axis={"tickCount": 5}).scale(zero=False, padding=20),
    )
    best = base.transform_filter("datum.best")
    layers = [
        base.mark_line(color=INK, strokeWidth=1.2, aria=False),
        base.mark_circle(color=INK, size=34, opacity=1).encode(**HOVER),
        best.mark_point(color=PALETTE[0], size=150, aria=False),
        best.mark_text(dy=-14, fontWeight="bold", aria=False).encode(text="text:N"),
    ]
    return alt.LayerChart(layer=layers, width=WIDTH - 30, height=170)
