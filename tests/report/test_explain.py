import re

import pytest
from rich.console import Console

from clusterreport.errors import InputError
from clusterreport.metrics import METRICS
from clusterreport.report.explain import explain_text
from tests.metrics_manual import DOC, guide_markdown


def printed(key):
    console = Console(width=80, color_system=None)
    with console.capture() as capture:
        console.print(explain_text(key))
    return " ".join(capture.get().split())


def test_overview_lists_every_metric():
    text = printed(None)
    assert all(f"{key} {metric.name}" in text for key, metric in METRICS.items())


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_an_entry_is_printed_whole(metric):
    text = printed(metric.key.upper())
    parts = [metric.meaning, metric.formula, metric.symbols, metric.range, metric.chance]
    for part in (*parts, metric.reference, *(point.text for point in metric.use + metric.avoid)):
        assert part in text


def test_unknown_metric_is_bad_input():
    with pytest.raises(InputError, match="Did you mean 'ari'"):
        explain_text("arri")


def test_doc_matches_the_catalog():
    assert DOC.read_text(encoding="utf-8") == guide_markdown(), (
        "Run: python -m tests.metrics_manual"
    )


def test_index_links_reach_their_headings():
    text = guide_markdown()
    headings = [title.lower().replace(" ", "-") for title in re.findall(r"^### (.+)", text, re.M)]
    links = re.findall(r"\]\(#(.+?)\)", text)
    assert len(links) == len(METRICS)
    assert all(headings.count(link) == 1 for link in links)
