"""What all charts share. They are drawn at a phone's width, and the page scales them up."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import altair as alt

from clusterreport.report.lineup import Entrant, Record
from clusterreport.text import distinct_labels

WIDTH = 300
INK = "#1c2430"
MUTED = "#59636f"
RULE = "#e1e5ea"

# vl-convert measures text in a face with Arial's widths, so labels fit as they were laid out.
_FONT = "Arial, Helvetica, sans-serif"
_TEXT = {"labelColor": MUTED, "labelFontSize": 11, "titleColor": MUTED, "titleFontSize": 11}
_CONFIG: dict[str, Any] = {
    "font": _FONT,
    "view": {"stroke": None},
    # Vega's own truncation fails on emoji; labels are shortened beforehand.
    "axis": _TEXT
    | {"labelLimit": 0, "titleFontWeight": "normal", "titlePadding": 8}
    | {"gridColor": RULE, "domainColor": RULE, "tickColor": RULE},
    "legend": _TEXT | {"labelLimit": 0},
    "header": _TEXT | {"labelLimit": 0},
    "text": {"fontSize": 11, "color": INK},
}

# Vega keys some of its tables by label, in JavaScript objects that have these names already.
_INHERITED = re.compile(
    r"constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|to(Locale)?String|valueOf|__.+__"
)

Chart = TypeVar("Chart", bound=alt.TopLevelMixin)


def styled(chart: Chart) -> Chart:
    chart.config = _CONFIG
    return chart


def plot(rows: Sequence[Record]) -> alt.Chart:
    """Users' text is only ever a value in `rows`: field names are ours."""
    # Altair copies every list at each step of building a chart, but leaves a tuple alone.
    return alt.Chart({"values": tuple(rows)})


def names(texts: Iterable[str], width: int = 20) -> list[str]:
    """Labels that are safe in a chart, short, and all different."""
    return [_inert(name) for name in distinct_labels(texts, width)]


def short(text: str, width: int = 32) -> str:
    return names([text], width)[0]


def _inert(name: str) -> str:
    """Altair's own HTML puts labels in a script unescaped; a zero-width space disarms them."""
    return re.sub("<(?=[/!])", "<\u200b", name) + "\u200b" * bool(_INHERITED.fullmatch(name))


def in_order(values: Sequence[str]) -> alt.Scale:
    return alt.Scale(domain=list(values))


def by_clustering(entrants: Sequence[Entrant]) -> alt.Color:
    scale = alt.Scale(domain=names(e.name for e in entrants), range=[e.colour for e in entrants])
    return alt.Color("clustering:N", scale=scale, legend=None)
