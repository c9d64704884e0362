"""Charts of one clustering's clusters."""

# Altair's `mark_*` methods are typed as returning Any.
# mypy: disable-error-code="no-any-return"

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import cycle
from math import dist
from operator import itemgetter
from statistics import median

import altair as alt
from rich.cells import cell_len

from clusterreport.report.charts.style import (
    INK,
    WIDTH,
    by_clustering,
    in_order,
    names,
    plot,
    short,
)
from clusterreport.report.lineup import FAINT, Entrant, Record
from clusterreport.report.sections import clusters, profiles
from clusterreport.result.evaluation import Heatmap, Projection
from clusterreport.text import count, counted, table_percent

_POINTS = 1200
_HOVERED_CELLS = 150
# Lighter than the clusterings' own colours, so that a label can be read on top of them.
_TINTS = (
    *("#5b93d3", "#f0a04b", "#4db39a", "#d97fb8", "#c2b23c", "#8fd0ee"),
    *("#d9675f", "#9483d1", "#9ccb6b", "#b08968", "#f4b6c2", "#4f7f8f"),
)


def contingency_chart(heatmap: Heatmap, entrant: Entrant, truth: str) -> alt.LayerChart:
    """Shaded by the share of the class, so that a small class shows as plainly as a large one."""
    classes = names([*heatmap.classes, *_other(heatmap.other_classes)], 16)
    given = [*map(entrant.cluster_name, heatmap.clusters), *_other(heatmap.other_clusters)]
    columns = names(given, 16)
    width = min(64, max(12, WIDTH // len(columns)))
    height = min(40, max(12, min(width, 260 // len(classes))))
    rows = [
        {
            "class": name,
            "cluster": cluster,
            "share": rows / sum(counts),
            "text": _cell_text(rows, width) if height > 13 else "",
            "tip": f"Class {name}, cluster {cluster}: {counted(rows, 'row')}, "
            f"{table_percent(rows / sum(counts))} of the class",
        }
        for name, counts in zip(classes, heatmap.counts, strict=True)
        for cluster, rows in zip(columns, counts, strict=True)
        if rows
    ]
    # In a full table, hover values for the faintest cells would outweigh the rest of the page.
    for row in sorted(rows, key=itemgetter("share"), reverse=True)[_HOVERED_CELLS:]:
        row["tip"] = ""
    upright = max(map(_pixels, columns)) <= width + 4
    size = 11 if min(width, height) > 14 else 10
    plain = {"ticks": False, "domain": False, "labelPadding": 5, "labelFontSize": size}
    base = plot(rows).encode(
        x=alt.X(
            "cluster:N",
            scale=in_order(columns),
            title=f"Cluster in {short(entrant.name, 24)}",
            axis={"orient": "top", "labelAngle": 0 if upright else -90, **plain},
        ),
        y=alt.Y(
            "class:N", scale=in_order(classes), title=f"Class in {short(truth, 20)}", axis=plain
        ),
    )
    shade = alt.Scale(domain=[0, 1], range=[0.1, 1])
    return alt.LayerChart(
        layer=[
            base.mark_rect(color=entrant.colour, stroke="white").encode(
                fillOpacity=alt.FillOpacity("share:Q", scale=shade, legend=None),
                description="tip:N",
                tooltip="tip:N",
            ),
            base.transform_filter("datum.text")
            .mark_text(
                fontSize=10, aria=False, color={"expr": f"datum.share > .65 ? 'white' : '{INK}'"}
            )
            .encode(text="text:N"),
        ],
        width=width * len(columns),
        height=height * len(classes),
        view={"fill": "#f8f9fb"},
    )


def _cell_text(rows: int, width: int) -> str:
    """The count in full, or in thousands, millions or billions, or nothing: whichever fits."""
    power = min((len(str(rows)) - 1) // 3, 3)
    rounded = f"{rows / 1000**power:.{int(rows < 10 * 1000**power)}f}{' kMB'[power]}"
    return next((text for text in (count(rows), rounded) if 5.8 * len(text) < width), "")


def _pixels(text: str) -> float:
    """A generous guess at the width of a label."""
    return 6.5 * cell_len(text) + 4 * sum(map(str.isupper, text))


def _other(folded: int) -> list[str]:
    return [f"{folded:,} other"] if folded else []


def cluster_chart(panel: clusters.Panel, field: str, title: str) -> alt.Chart:
    """A bar for each cluster, of one column of the table of clusters."""
    shown = names(panel.entrant.cluster_name(row["cluster"]) for row in panel.rows)
    rows = [
        {"cluster": name, "value": row[field]} for name, row in zip(shown, panel.rows, strict=True)
    ]
    return (
        plot(rows)
        .mark_bar(color=panel.entrant.colour)
        .encode(
            x=alt.X("value:Q", title=title, stack=None),
            y=alt.Y("cluster:N", scale=in_order(shown), title="Cluster"),
            tooltip=["cluster:N", "value:Q"],
        )
        .properties(width=WIDTH, height=alt.Step(14))
    )


def variance_chart(panels: Sequence[clusters.Panel]) -> alt.Chart:
    entrants = [panel.entrant for panel in panels]
    shown = names(entrant.name for entrant in entrants)
    rows = [
        {"clustering": name, "part": part, "start": start, "end": end, "share": end - start}
        for name, panel in zip(shown, panels, strict=True)
        if (split := panel.between_share) is not None
        for part, start, end in (("between clusters", 0, split), ("within clusters", split, 1))
    ]
    return (
        plot(rows)
        .mark_bar()
        .encode(
            x=alt.X("start:Q", title="Share of the variance", axis=alt.Axis(format="%")),
            x2="end:Q",
            y=alt.Y("clustering:N", scale=in_order(shown), title=None),
            color=by_clustering(entrants),
            opacity=alt.Opacity("part:N", scale=alt.Scale(range=[1, 0.25]), title=None),
            tooltip=["clustering:N", "part:N", alt.Tooltip("share:Q", format=".1%")],
        )
    )


def profile_chart(panel: profiles.Panel) -> alt.Chart:
    features = names(feature.name for feature in panel.features)
    shown = names(panel.entrant.cluster_name(row["cluster"]) for row in panel.clusters)
    rows = [
        {"cluster": name, "feature": column, "mean": cell["mean"], "z": cell["z"]}
        for name, row in zip(shown, panel.clusters, strict=True)
        for column, feature in zip(features, panel.features, strict=True)
        if (cell := panel.cells.get((row["cluster"], feature.name)))
    ]
    shade = alt.Scale(scheme="blueorange", domain=[-2, 2], clamp=True)
    return (
        plot(rows)
        .mark_rect(stroke="white")
        .encode(
            x=alt.X("feature:N", scale=in_order(features), title=None),
            y=alt.Y("cluster:N", scale=in_order(shown), title="Cluster"),
            color=alt.Color("z:Q", scale=shade, title="Standard deviations"),
            tooltip=["cluster:N", "feature:N", "mean:Q", "z:Q"],
        )
    )


def projection_chart(
    projection: Projection, labels: Sequence[str | None], noise: str | None = None
) -> alt.LayerChart:
    """The largest groups get a tint and their name; noise and the rest are grey."""
    step = -(-len(labels) // _POINTS) or 1
    xs, ys, labels = _unit(projection.x[::step]), _unit(projection.y[::step]), labels[::step]
    sizes = Counter(name for name in labels if name is not None and name != noise)
    largest = [name for name, _ in sizes.most_common(3 * len(_TINTS))]
    reference = projection.truth or next(iter(projection.labels.values()))
    tints = _tints(largest, labels, reference[::step])
    points = [
        {"x": x, "y": y, "tint": tints.get(name or "", FAINT) if name is not None else FAINT}
        for x, y, name in zip(xs, ys, labels, strict=True)
    ]
    points.sort(key=lambda point: point["tint"] != FAINT)
    width, height = WIDTH - 20, 220
    tags: list[Record] = []
    boxes: list[tuple[float, float, float]] = []
    for name, text in zip(largest, names(largest, 14), strict=True):
        # The middle of a scattered group may be empty, so its name goes on the nearest member.
        members = [(mx, my) for mx, my, n in zip(xs, ys, labels, strict=True) if n == name]
        x, y = min(members, key=partial(dist, tuple(map(median, zip(*members, strict=True)))))
        half = (0.55 * _pixels(text) + 2) / width
        x = min(max(x, half), 1 - half)
        if all(abs(x - bx) > half + bh or abs(y - by) > 13 / height for bx, by, bh in boxes):
            boxes.append((x, y, half))
            tags.append({"x": x, "y": y, "text": text})
    scale = alt.Scale(domain=[-0.04, 1.04], nice=False)
    place: Record = {
        "x": alt.X("x:Q", scale=scale, axis=None),
        "y": alt.Y("y:Q", scale=scale, axis=None),
    }
    words = plot(tags).encode(text="text:N", **place)
    return alt.LayerChart(
        layer=[
            plot(points)
            .mark_circle(size=min(60, max(14, 8000 // len(points))), opacity=0.85, aria=False)
            .encode(color=alt.Color("tint:N", scale=None), **place),
            words.mark_text(
                fontWeight="bold", stroke="white", strokeWidth=3, strokeJoin="round", aria=False
            ),
            words.mark_text(fontWeight="bold", aria=False),
        ],
        width=width,
        height=height,
    )


def _tints(
    groups: list[str], labels: Sequence[str | None], reference: Sequence[str | None]
) -> dict[str, str]:
    """A group takes the tint of the reference's group that it overlaps most, so panels compare."""
    largest = Counter(name for name in reference if name is not None).most_common()
    theirs = {name: tint for (name, _), tint in zip(largest, _TINTS, strict=False)}
    tints: dict[str, str] = {}
    for (name, other), _ in Counter(zip(labels, reference, strict=True)).most_common():
        if name in groups and name not in tints and other in theirs:
            tints[name] = theirs.pop(other)
    spare = cycle(sorted(_TINTS, key=lambda tint: tint in tints.values()))
    return {name: tints.get(name) or next(spare) for name in groups}


def _unit(values: Sequence[float]) -> list[float]:
    low, high = min(values, default=0), max(values, default=0)
    return [round((value - low) / (high - low), 4) if high > low else 0.5 for value in values]
