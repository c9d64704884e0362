"""How far the clusterings agree with each other, and how a sweep over k scores."""

import re
from collections import defaultdict
from dataclasses import dataclass

from clusterreport.metrics import METRICS
from clusterreport.metrics.entry import Metric
from clusterreport.report.lineup import Entrant
from clusterreport.report.scorecard import Line
from clusterreport.report.summary import Summary
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.text import label, number, table_percent

COMPARED = 12
SWEPT_METRICS = 3


@dataclass(frozen=True)
class Pair:
    value: float | None
    moved: float | None


@dataclass(frozen=True)
class Agreement:
    """`pairs` holds both orders of each pair of names."""

    heading: str
    metric: Metric
    entrants: list[Entrant]
    pairs: dict[tuple[str, str], Pair]


@dataclass(frozen=True)
class Sweep:
    """One method at several numbers of clusters, fewest first."""

    entrants: list[Entrant]
    lines: list[Line]


def agreement(result: EvaluationResult, entrants: list[Entrant]) -> Agreement | None:
    values: dict[str, dict[tuple[str, str], float | None]] = defaultdict(dict)
    columns = result.agreement.select("metric", "reference", "clustering", "value")
    for key, first, second, value in columns.iter_rows():
        values[key][first, second] = values[key][second, first] = value
    keys = [key for key in ("ari", *values) if key in values and METRICS[key].symmetric]
    if not keys:
        return None
    metric = METRICS[keys[0]]
    pairs = {
        names: Pair(value, values["moved_share"].get(names))
        for names, value in values[metric.key].items()
    }
    return Agreement(_heading(entrants, metric, pairs), metric, entrants[:COMPARED], pairs)


def _heading(entrants: list[Entrant], metric: Metric, pairs: dict[tuple[str, str], Pair]) -> str:
    first, second = entrants[0].name, entrants[1].name
    pair = pairs.get((first, second), Pair(None, None))
    first, second = label(first), label(second)
    if pair.moved == 0:
        return f"{first} and {second} group the rows they share in the same way"
    if pair.moved is not None:
        return f"Choosing {second} over {first} would move {table_percent(pair.moved)} of rows"
    if pair.value is not None:
        return f"{first} and {second} agree with {metric.short} {number(pair.value, 2)}"
    return "How far the clusterings agree with each other"


def sweep(summary: Summary, entrants: list[Entrant]) -> Sweep | None:
    """Three or more names that differ only in a number, each with its own count of clusters."""
    families: dict[str, list[Entrant]] = defaultdict(list)
    for entrant in entrants:
        families[re.sub(r"\d+", "0", entrant.name)].append(entrant)
    family = max(families.values(), key=len)
    family.sort(key=lambda entrant: entrant.found)
    if len(family) < 3 or len({e.found for e in family}) < len(family):
        return None
    lines = [
        line for line in summary.shown if any(line.cells[e.name].value is not None for e in family)
    ]
    # The deciding metric, then those that need no truth: they are how k is usually chosen.
    lines.sort(key=lambda line: (line is not summary.primary, line.metric.family != "intrinsic"))
    return Sweep(family, lines[:SWEPT_METRICS]) if lines else None
