"""A job's segments over time, as the page, the index, the Markdown and the terminal list them."""

from collections.abc import Sequence
from colorsys import hls_to_rgb
from typing import NamedTuple

import polars as pl

from clusterreport.result.comparison import ComparisonResult
from clusterreport.result.run import NOTABLE, Run, Segments
from clusterreport.text import count, label

# The first five are the clusterings' own. All are dark enough for a thin bar on white.
_COLOURS = (
    *("#1f5fa8", "#d2691e", "#12876f", "#a8458f", "#8a7a12"),
    *("#3aa0d1", "#c23b3b", "#6f5bc4", "#6aa33a", "#7a5238"),
)
UNFOLDED = 12
"""Of more segments than this, a table opens with those that changed."""

_GOLDEN_ANGLE = 0.381966
_MOST_FLOWS = 3

Figures = Sequence[float | None]


class Followed(NamedTuple):
    """One segment. `sizes` and `values` have an entry for each date, and None where it had no rows.

    `was` is the index of the run that this one is held against. `joined` and `left` are in words.
    """

    key: str
    name: str
    colour: str
    cluster: str | None
    note: str
    sizes: list[int | None]
    values: list[float | None]
    was: int | None
    joined: list[str]
    left: list[str]

    @property
    def is_new(self) -> bool:
        return self.was is not None and self.sizes[self.was] is None

    def change(self, figures: Figures) -> float | None:
        """Return the relative change of its `sizes` or its `values`, if it has both ends."""
        was, now = None if self.was is None else figures[self.was], figures[-1]
        now = 0 if self.cluster is None else now
        return (now - was) / abs(was) if was and now is not None else None

    def is_notable(self, figures: Figures) -> bool:
        return abs(self.change(figures) or 0) >= NOTABLE


def colour_of(key: str) -> str:
    """Return the one colour of a segment, which depends on nothing but its key."""
    index = int(key[1:]) - 1
    if index < len(_COLOURS):
        return _COLOURS[index]
    shades = hls_to_rgb(index * _GOLDEN_ANGLE % 1, 0.36 + index % 3 * 0.08, 0.55)
    return "#" + "".join(f"{round(255 * shade):02x}" for shade in shades)


def colours_by_name(segments: Segments | None) -> dict[str, str]:
    if segments is None:
        return {}
    shown = segments.listed.filter(pl.col("segment").is_in(segments.sizes["segment"].implode()))
    return {name: colour_of(key) for key, name in shown.select("segment", "name").iter_rows()}


def followed(run: Run) -> tuple[list[str], list[Followed]]:
    """Return the dates, and the segments that are shown: the largest first, then those that ended.

    `run` is of a result that `by_segment_name` has renamed.
    """
    if not (segments := run.segments):
        return [], []
    dates = sorted({*segments.sizes["as_of"], str(run.as_of)})
    reference = str(run.previous and run.previous.as_of)
    was = dates.index(reference) if reference in dates else None
    comparison = run.previous and run.previous.comparison
    by_key = segments.sizes.rows_by_key("segment", named=True)
    names = dict(segments.listed.select("segment", "name").iter_rows())
    found = []
    for key, name, cluster, parent in segments.listed.iter_rows():
        if key not in by_key:
            continue
        own = {row["as_of"]: row for row in by_key[key]}
        note = ""
        if cluster is None:
            note = f"last seen {max(own)}"
        elif was is not None and reference not in own:
            note = f"split from {label(names.get(parent, parent), 20)}" if parent else "new"
            note = "back" if min(own) < reference else note
        found.append(
            Followed(
                key,
                name,
                colour_of(key),
                cluster,
                note,
                [own[day]["size"] if day in own else None for day in dates],
                [own[day]["value_total"] if day in own else None for day in dates],
                was,
                _moves(comparison, name, "after", "before") if comparison else [],
                _moves(comparison, name, "before", "after") if comparison else [],
            )
        )
    if len(found) > UNFOLDED:
        ranks = {key: rank for rank, key in enumerate(segments.changed)}
        found.sort(key=lambda row: ranks.get(row.key, len(ranks)))
    return dates, found


def _moves(comparison: ComparisonResult, name: str, side: str, other: str) -> list[str]:
    """Return the largest flows into a segment, or out of it, and the sum of the rest if known."""
    absent, unlabelled, towards = {
        "after": ("new", "newly labelled", "from"),
        "before": ("gone", "unlabelled", "to"),
    }[side]
    parts = []
    own = comparison.flows.filter(pl.col(side) == name, pl.col(other).ne_missing(name))
    for theirs, rows, null in own.select(
        other, "rows", pl.col("unlabelled").fill_null(0)
    ).iter_rows():
        if theirs is None:
            parts += [(rows - null, absent), (null, unlabelled)]
        else:
            parts.append((rows, f"{towards} {label(theirs, 16)}"))
    parts = sorted((part for part in parts if part[0]), key=lambda part: -part[0])
    if not comparison.has_all_flows:
        return [*(f"{count(rows)} {phrase}" for rows, phrase in parts[: _MOST_FLOWS - 1]), "…"]
    if len(parts) > _MOST_FLOWS:
        parts[_MOST_FLOWS - 1 :] = [(sum(rows for rows, _ in parts[_MOST_FLOWS - 1 :]), "others")]
    return [f"{count(rows)} {phrase}" for rows, phrase in parts]
