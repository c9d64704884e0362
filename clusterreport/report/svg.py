"""An Altair chart as compact inline SVG."""

import re
from collections import defaultdict
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import altair as alt
import vl_convert
from markupsafe import Markup

from clusterreport.report.charts.style import styled
from clusterreport.text import visible

_UNUSED = ("class", "role", "aria-roledescription", "aria-hidden", "aria-label", "font-family")
_INHERITED = ("fill", "stroke", "stroke-width", "text-anchor")
_LONG_DECIMAL = re.compile(r"(\.\d\d)\d+(?![\de])")
_POSITION = re.compile(r"translate\(([-\d.e]+),([-\d.e]+)\)")


def svg(chart: alt.TopLevelMixin, description: str) -> Markup:
    """One image for a screen reader. Marks that have a description keep it as a hover value."""
    drawn = vl_convert.vegalite_to_svg(styled(chart).to_dict(validate=False), allowed_base_urls=[])
    root = ElementTree.fromstring(drawn.replace(' xmlns="http://www.w3.org/2000/svg"', "", 1))
    _compact(root)
    width = root.attrib["width"]
    root.attrib = {
        "viewBox": root.attrib["viewBox"],
        "class": "chart",
        "style": f"--width:{width}px",
        "role": "img",
        "aria-label": visible(description),
    }
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _compact(group: Element) -> None:
    kind = group.get("class", "")
    if "mark-symbol role-mark" in kind and group.get("aria-hidden"):
        _merge_dots(group)
    # Vega gives every group an outline, which is nearly always empty or unpainted.
    group[:] = [
        child
        for child in group
        if child.get("class") not in ("background", "foreground") or child.get("fill")
    ]
    for child in group:
        _compact(child)
        if "role-mark" in kind and (tip := child.get("aria-label")):
            child.set("data-tip", tip)
    if "role-mark" in kind and group.get("aria-hidden"):
        group.set("pointer-events", "none")
    for child in group:
        for name in _UNUSED:
            child.attrib.pop(name, None)
        for name in child.attrib.keys() & {"d", "transform", "fill-opacity"}:
            child.set(name, _LONG_DECIMAL.sub(r"\1", child.attrib[name]))
    for name in _INHERITED:
        if len({child.get(name) for child in group}) == 1 and group[0].get(name):
            group.set(name, group[0].attrib[name])
            for child in group:
                del child.attrib[name]


def _merge_dots(group: Element) -> None:
    """Redraw filled circles as one round-capped path for each colour: a twentieth of the bytes."""
    if not len(group) or group[0].get("stroke"):
        return
    radius = float(group[0].attrib["d"][1:].partition(",")[0])
    style = {"stroke-width": f"{2 * radius:.1f}", "opacity": group[0].get("opacity", "1")}
    dots: dict[str, list[str]] = defaultdict(list)
    for dot in group:
        for x, y in _POSITION.findall(dot.attrib["transform"]):
            dots[dot.attrib["fill"]].append(f"M{float(x):.1f} {float(y):.1f}h0")
    group.set("stroke-linecap", "round")
    group[:] = [Element("path", style, stroke=fill, d="".join(d)) for fill, d in dots.items()]
