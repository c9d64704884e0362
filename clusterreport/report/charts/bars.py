"""Charts with a row for each name: the ranking, divided strips and plain bars."""

import json
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import altair as alt

from clusterreport.catalog import Metric
from clusterreport.report.axis import axis_over
from clusterreport.report.candidates import GREY, Record
from clusterreport.report.charts.style import HOVER, INK, WIDTH, inert, names, plot, text_width
from clusterreport.text import against

_PLOT_WIDTH = 200
_NAME_WIDTH = 140
_FONT_SIZE = 14
_THINNEST_BLOCK = 0.005
_ROW: Record = {"field": "row", "type": "ordinal", "axis": None}
_COLOUR: Record = {"field": "colour", "type": "nominal", "scale": None}


class Block(NamedTuple):
    """One part of a strip. Without a `colour` it is hollow."""

    size: float
    tip: str
    colour: str | None
    opacity: float = 1


class Strip(NamedTuple):
    blocks: list[Block]
    name: str = ""
    text: str = ""


def ranking_chart(rows: Sequence[Record], metric: Metric) -> alt.LayerChart:
    """Return a dot for each row's `value`, with its `low`, `high` and `chance` where it has them.

    A row also has a `name`, `text`, `colour` and `tip`, and may be `bold` or `hollow`.
    """
    rows = [row | {"row": index, "tip": inert(row["tip"])} for index, row in enumerate(rows)]
    ends = (row.get(end) for row in rows for end in ("value", "low", "high", "chance"))
    axis = axis_over(ends, metric)
    notes = {metric.high: "perfect" * metric.higher_is_better, 0: "chance" * metric.adjusted}
    labels = [[against(tick, None), notes.get(tick, "")] for tick in axis.ticks]
    ticks = alt.Axis(
        values=axis.ticks,
        labelExpr=f"{json.dumps(labels)}[indexof({list(axis.ticks)}, datum.value)]",
        gridColor={"expr": f"datum.value ? '#edf0f3' : '{GREY}'"},
        **{"labelFontSize": 12, "labelFlush": False, "labelPadding": 6, "labelSeparation": 2},
        **{"title": None, "ticks": False, "domain": False},
    )
    x = alt.X("value:Q", scale={"domain": [axis.low, axis.high], "nice": False}, axis=ticks)
    rules = [
        {"row": row["row"], "colour": row["colour"], "value": start, "end": end} | style
        for row in rows
        for start, end, style in (
            (0, row["value"], {"weight": 1, "opacity": 0.4}),
            (row.get("low"), row.get("high"), {"weight": 5, "opacity": 0.55}),
        )
        if end is not None
    ]
    base, hollow = plot(rows), {"expr": "datum.hollow ? 'white' : datum.colour"}
    layers = [
        base.mark_rect(color="transparent").encode(y=_ROW, **HOVER),
        plot(rules)
        .mark_rule(aria=False, **_from_rows(strokeWidth="weight", opacity="opacity"))
        .encode(x=x, x2="end:Q", y=_ROW, color=_COLOUR),
        base.mark_point(size=90, opacity=1, fill=hollow, aria=False).encode(
            x=x, y=_ROW, stroke=_COLOUR
        ),
    ]
    if any(row.get("chance") is not None for row in rows):
        tick = base.mark_tick(color=INK, opacity=1, size=14, thickness=1.5, aria=False)
        layers.insert(2, tick.encode(x="chance:Q", y=_ROW))
    return _labelled(layers, rows, 25 if rows[6:] else 42)


def strip_chart(strips: Sequence[Strip], thickness: int = 16) -> alt.LayerChart:
    """Return a bar for each strip, divided among its blocks by size. None is too thin to see."""
    rows: list[Record] = []
    for index, strip in enumerate(strips):
        blocks = [block for block in strip.blocks if block.size]
        floor = _THINNEST_BLOCK * sum(block.size for block in blocks)
        edges = [0, *accumulate(max(block.size, floor) for block in blocks)]
        rows += [
            {"row": index, "start": start / edges[-1], "end": end / edges[-1], "size": block.size}
            | {"colour": block.colour or "white", "edge": "white" if block.colour else GREY}
            | {"opacity": block.opacity, "tip": inert(block.tip)}
            for block, start, end in zip(blocks, edges, edges[1:], strict=False)
        ]
    x = alt.X("start:Q", scale={"domain": [0, 1]}, axis=None, stack=None)
    bars = plot(rows).mark_bar(size=thickness, **_from_rows(stroke="edge", fillOpacity="opacity"))
    labels = [{"name": strip.name, "text": strip.text} for strip in strips]
    layer = bars.encode(x=x, x2="end:Q", y=_ROW, fill=_COLOUR, **HOVER)
    return _labelled([layer], labels, thickness + 14)


def bar_chart(bars: Sequence[tuple[str, str, str, float | None]], title: str) -> alt.Chart:
    """Return a table's column of bars as a chart. Each bar is (name, series, colour, value)."""
    keys, colours = dict.fromkeys(bar[0] for bar in bars), {bar[1]: bar[2] for bar in bars}
    shown, series = (dict(zip(texts, names(texts), strict=True)) for texts in (keys, colours))
    rows = [{"name": shown[name], "series": series[one], "value": v} for name, one, _, v in bars]
    scale = alt.Scale(domain=list(series.values()), range=list(colours.values()))
    chart: alt.Chart = plot(rows).mark_bar().properties(width=WIDTH, height=alt.Step(14))
    return chart.encode(
        x=alt.X("value:Q", title=title, stack=None),
        y=alt.Y("name:N", sort=None, title=None),
        yOffset=alt.YOffset("series:N", sort=None),
        color=alt.Color(
            "series:N", scale=scale, legend={"title": None} if len(series) > 1 else None
        ),
        tooltip=["name:N", "series:N", "value:Q"],
    )


def _from_rows(**fields: str) -> Record:
    """Return the mark properties that read these fields as they are, with no scale or legend."""
    return {name: {"expr": f"datum.{field}"} for name, field in fields.items()}


def _labelled(layers: list[alt.Chart], rows: Sequence[Record], step: int) -> alt.LayerChart:
    """Return the layers between each row's `name`, on the left, and its `text`, on the right."""
    if any(row["text"] for row in rows):
        left = [_wrapped(name) for name in names((row["name"] for row in rows), 22)]
        widths = [text_width(line, _FONT_SIZE - 1) for name in left for line in name]
        right = _PLOT_WIDTH + 8 + max(text_width(row["text"], _FONT_SIZE) for row in rows)
        labels = [
            {"row": index, "lines": lines, "x": x, "align": align, "dy": 7 * (1 - len(lines))}
            | {"weight": "bold" if row.get("bold") else "normal"}
            | {"style": "italic" if row.get("hollow") else "normal"}
            for index, (row, name) in enumerate(zip(rows, left, strict=True))
            for lines, x, align in (
                (name, -18 - max(widths), "left"),
                ([row["text"]], right, "right"),
            )
        ]
        style = _from_rows(x="x", align="align", dy="dy", fontWeight="weight", fontStyle="style")
        words = plot(labels).mark_text(fontSize=_FONT_SIZE, lineHeight=14, aria=False, **style)
        layers = [*layers, words.encode(y=_ROW, text="lines:N")]
        step = max(step, 16 * max(map(len, left)))
    return alt.LayerChart(layer=layers, width=_PLOT_WIDTH, height=step * len(rows))


def _wrapped(name: str) -> list[str]:
    """Return a name on two lines where one would leave a phone too little room for the plot."""
    if text_width(name, _FONT_SIZE) <= _NAME_WIDTH:
        return [name]
    middle = len(name) // 2
    cut = next((i for i in range(middle + 3, middle - 4, -1) if name[i - 1] in "_ -"), middle)
    return [name[:cut], name[cut:]]
