"""Finds the clusterings that are one method at several values of a parameter, and draws them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from clusterreport.report.candidates import Candidate
from clusterreport.report.charts.lines import sweep_chart
from clusterreport.report.charts.style import Chart
from clusterreport.report.scorecard import Line
from clusterreport.text import counted, label

_FEWEST = 3
_NUMBER = re.compile(r"\d+(?:\.\d+)?", re.ASCII)


class Sweep(NamedTuple):
    """The `steps` are in the order of their values of the `parameter`.

    `by_name`: those values are the numbers in their names, so the chart tells which is which.
    """

    parameter: str
    steps: dict[float, Candidate]
    by_name: bool

    def chart(self, line: Line) -> Chart:
        rows = [
            {"step": step, "value": cell.value, "low": cell.low, "high": cell.high}
            | {"best": cell.best, "text": cell.text}
            | {"tip": f"{label(one.name)}, {clusters}: {line.metric.short} {cell.text}"}
            for step, one in self.steps.items()
            for cell, clusters in [(line.cells[one.name], counted(one.cluster_count, "cluster"))]
            if cell.value is not None
        ]
        return sweep_chart(rows, self.parameter, line.metric.short)


def find_sweep(candidates: Sequence[Candidate]) -> Sweep | None:
    """Return the largest family of names that differ in one number, if that is a parameter."""
    families: dict[tuple[str, str], dict[float, Candidate]] = defaultdict(dict)
    for one in candidates:
        for number in _NUMBER.finditer(one.name):
            rest = one.name[: number.start()], one.name[number.end() :]
            families[rest].setdefault(float(number[0]), one)
    (before, after), family = max(families.items(), key=lambda f: len(f[1]), default=(("", ""), {}))
    if len(family) < _FEWEST:
        return None
    steps = dict(sorted(family.items()))
    values, counts = list(steps), [one.cluster_count for one in steps.values()]
    if values == counts:
        return Sweep("Clusters", steps, True)
    # Versions and seeds are numbered too. They count up from 0 or 1, or give as many clusters.
    counts_up = all(value == values[0] + index for index, value in enumerate(values))
    if not (counts_up and (values[0] <= 1 or len(set(counts)) == 1)):
        return Sweep(f"The number in {label(f'{before}…{after}')}", steps, True)
    by_count = dict(
        sorted(zip(map(float, counts), steps.values(), strict=True), key=lambda p: p[0])
    )
    return Sweep("Clusters", by_count, False) if len(by_count) == len(steps) else None
