"""Scores as table cells: written out, the best marked, and their notes gathered."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from clusterreport.metrics import METRICS
from clusterreport.metrics.entry import Metric
from clusterreport.result.base import Score
from clusterreport.text import decimals_for, number


@dataclass(frozen=True)
class Cell:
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
        if self.score is None or self.score.low is None:
            return ""
        low, high = (number(end, self.decimals) for end in (self.score.low, self.score.high))
        if low == high and self.score.low != self.score.high:
            return f"within {number(10.0**-self.decimals, self.decimals)}"
        return f"{low} to {high}"

    @property
    def chance(self) -> str:
        if self.score is None or self.score.chance is None:
            return ""
        return number(self.score.chance, self.decimals)


@dataclass(frozen=True)
class Line:
    """One metric, with a cell for each clustering by name."""

    metric: Metric
    cells: dict[str, Cell]
    headline: bool

    @property
    def best(self) -> str | None:
        """The first clustering with the best score, unless all are level."""
        return next((name for name, cell in self.cells.items() if cell.best), None)


def scorecard(
    scores: pl.DataFrame, names: Sequence[str], primary: str | None, *, chosen: bool
) -> list[Line]:
    """In the catalog's order. Metrics that the user has `chosen` are all headlines."""
    found = {(row["metric"], row["clustering"]): Score(**row) for row in scores.to_dicts()}
    scored = set(scores["metric"])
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
    """For a bounded metric, enough that a score short of perfect doesn't read as perfect."""
    if metric.high is None:
        return decimals_for(values)
    perfect = metric.high if metric.higher_is_better else metric.low or 0
    gap = min((gap for value in values if (gap := abs(value - perfect)) > 1e-12), default=1)
    return next((decimals for decimals in range(least, 6) if round(gap, decimals)), 6)


def notes(lines: Sequence[Line], names: Sequence[str]) -> dict[str, int]:
    """Each distinct note in a table of these lines and clusterings, with its footnote's number."""
    texts = dict.fromkeys(
        note for line in lines for name in names if (note := line.cells[name].note)
    )
    return {text: index for index, text in enumerate(texts, 1)}
