"""Scores as table cells: written out, the best marked, and their notes gathered."""

from collections.abc import Sequence
from typing import NamedTuple

from clusterreport.catalog import METRICS, Metric
from clusterreport.result.base import Result, Score
from clusterreport.text import decimals_for, number, table_interval


class Cell(NamedTuple):
    score: Score | None
    decimals: int
    best: bool

    @property
    def value(self) -> float | None:
        return self.score.value if self.score else None

    @property
    def note(self) -> str | None:
        return self.score.note if self.score else None

    @property
    def estimated(self) -> bool:
        return self.score is not None and self.value is not None and not self.score.exact

    @property
    def text(self) -> str:
        if self.value is None:
            return "n/a"
        return "≈" * self.estimated + number(self.value, self.decimals)

    @property
    def interval(self) -> str:
        return table_interval(self.score.low, self.score.high, self.decimals) if self.score else ""

    @property
    def chance(self) -> str:
        if self.score is None or self.score.chance is None:
            return ""
        return number(self.score.chance, self.decimals)


class Line(NamedTuple):
    """One metric, with a cell for each clustering by name."""

    metric: Metric
    cells: dict[str, Cell]
    headline: bool

    @property
    def best(self) -> str | None:
        """Return the first clustering with the best score, unless all are level."""
        return next((name for name, cell in self.cells.items() if cell.best), None)


def score_lines(result: Result, names: Sequence[str], primary: str | None = None) -> list[Line]:
    """Return a line for each metric, in the catalog's order. Those asked for are all headlines."""
    found = {(row["metric"], row["clustering"]): Score(**row) for row in result.scores.to_dicts()}
    scored, chosen = set(result.scores["metric"]), bool(result.settings.metrics)
    return [
        Line(
            metric,
            _cells(metric, {name: found.get((key, name)) for name in names}),
            chosen or metric.headline or key == primary,
        )
        for key, metric in METRICS.items()
        if key in scored
    ]


def _cells(metric: Metric, scores: dict[str, Score | None]) -> dict[str, Cell]:
    values = {n: s.value for n, s in scores.items() if s is not None and s.value is not None}
    decimals = decimals_of(metric, list(values.values()))
    top = (max if metric.higher_is_better else min)(values.values(), default=0.0)
    best = {name for name, value in values.items() if abs(value - top) <= 1e-12 * abs(top)}
    if len(best) == len(values):
        best = set()
    return {name: Cell(score, decimals, name in best) for name, score in scores.items()}


def decimals_of(metric: Metric, values: Sequence[float], least: int = 3) -> int:
    """Return enough decimals that a score short of perfect doesn't read as perfect."""
    if metric.high is None:
        return decimals_for(values)
    perfect = metric.high if metric.higher_is_better else metric.low or 0
    gap = min((gap for value in values if (gap := abs(value - perfect)) > 1e-12), default=1)
    return next((decimals for decimals in range(least, 6) if round(gap, decimals)), 6)


def footnotes(lines: Sequence[Line], names: Sequence[str]) -> dict[str, int]:
    """Return the number of each distinct note in a table of these lines and clusterings."""
    texts = dict.fromkeys(
        note for line in lines for name in names if (note := line.cells[name].note)
    )
    return {text: index for index, text in enumerate(texts, 1)}
