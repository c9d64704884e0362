"""The size and shape of the clusters."""

from dataclasses import dataclass

import polars as pl

from clusterreport.report.axis import Axis, axis_over
from clusterreport.report.lineup import Entrant, Record
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.text import counted, decimals_for, label

LISTED = 30


@dataclass(frozen=True)
class Panel:
    """The largest `clusters`, the `noise` if any, and the `others` that hold `other_rows`."""

    entrant: Entrant
    clusters: list[Record]
    noise: Record | None
    others: int
    other_rows: int
    between_share: float | None
    estimated: bool

    @property
    def rows(self) -> list[Record]:
        return [self.noise, *self.clusters] if self.noise else self.clusters


@dataclass(frozen=True)
class Clusters:
    """The axes are shared by all panels, so that bars can be compared between them."""

    heading: str
    panels: list[Panel]
    sizes: Axis
    silhouettes: Axis | None
    variance_decimals: int | None

    @property
    def has_variance(self) -> bool:
        return any(panel.between_share is not None for panel in self.panels)


def clusters(result: EvaluationResult, entrants: list[Entrant]) -> Clusters:
    panels = [_panel(result, entrant) for entrant in entrants]
    rows = [row for panel in panels for row in panel.rows]
    silhouettes = [row["silhouette"] for row in rows if row["silhouette"] is not None]
    variances = [row["variance"] for row in rows if row["variance"] is not None]
    return Clusters(
        _heading(panels[0]),
        panels,
        Axis(0, max((row["size"] for row in rows), default=1)),
        axis_over(silhouettes) if silhouettes else None,
        decimals_for(variances) if variances else None,
    )


def _panel(result: EvaluationResult, entrant: Entrant) -> Panel:
    clustering, table = entrant.clustering, entrant.rows_of(result.clusters)
    shown = table.filter(~pl.col("noise")).head(LISTED).to_dicts()
    noise = next(iter(table.filter(noise=True, size=clustering.noise).to_dicts()), None)
    if noise is None and clustering.noise:
        noise = dict.fromkeys(table.columns) | {"cluster": entrant.noise_label, "noise": True}
        noise["size"] = clustering.noise
    scores = dict(entrant.rows_of(result.scores).select("metric", "value").iter_rows())
    within, between = scores.get("within_variance"), scores.get("between_variance")
    known = within is not None and between is not None and within + between > 0
    return Panel(
        entrant,
        shown,
        noise,
        entrant.found - len(shown),
        entrant.clustered - sum(row["size"] for row in shown),
        scores["between_variance"] / (scores["between_variance"] + within) if known else None,
        not entrant.rows_of(result.scores).filter(metric="silhouette")["exact"].all(),
    )


def _heading(panel: Panel) -> str:
    name, sizes = label(panel.entrant.name), [row["size"] for row in panel.clusters]
    if not sizes:
        return f"{name} puts no row in a cluster"
    groups, largest = counted(panel.entrant.found, "cluster"), counted(sizes[0], "row")
    if panel.others:
        return f"{name} has {groups}; the largest holds {largest}"
    if sizes[0] == sizes[-1]:
        return f"{name} has {groups} of {largest}"
    return f"{name} has {groups}, of {sizes[-1]:,} to {largest}"
