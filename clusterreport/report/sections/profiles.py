"""What sets each cluster apart, feature by feature."""

from dataclasses import dataclass

import polars as pl

from clusterreport.report.lineup import Entrant, Record
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.text import decimals_for, label

FEATURES = 8
CLUSTERS = 15
CLUSTERS_FOLDED = 6


@dataclass(frozen=True)
class Feature:
    name: str
    overall: float
    decimals: int


@dataclass(frozen=True)
class Panel:
    """The largest `clusters`, and their profile rows in `cells`, by cluster and feature."""

    entrant: Entrant
    features: list[Feature]
    clusters: list[Record]
    cells: dict[tuple[str, str], Record]


@dataclass(frozen=True)
class Profiles:
    heading: str
    panels: list[Panel]


def profiles(result: EvaluationResult, entrants: list[Entrant]) -> Profiles | None:
    panels = [panel for entrant in entrants if (panel := _panel(result, entrant)).cells]
    return Profiles(_heading(panels[0]), panels) if panels else None


def _panel(result: EvaluationResult, entrant: Entrant) -> Panel:
    table = entrant.rows_of(result.profiles)
    clusters = entrant.rows_of(result.clusters)
    clusters = clusters.filter(pl.col("cluster").is_in(table["cluster"].implode()))
    clusters = clusters.head(CLUSTERS if entrant.leader else CLUSTERS_FOLDED)
    table = table.filter(pl.col("cluster").is_in(clusters["cluster"].implode()))
    # Each cluster's most telling feature comes before any cluster's second.
    strength = pl.col("z").abs()
    turn = strength.rank("ordinal", descending=True).over("cluster")
    telling = table.sort(turn, -strength, maintain_order=True)["feature"].unique(
        maintain_order=True
    )
    table = table.filter(pl.col("feature").is_in(telling.head(FEATURES).implode()))
    features = [
        Feature(name, rows["overall"][0], max(0, decimals_for(rows["mean"]) - 1))
        for (name,), rows in table.group_by("feature", maintain_order=True)
    ]
    cells = {(row["cluster"], row["feature"]): row for row in table.to_dicts()}
    return Panel(entrant, features, clusters.to_dicts(), cells)


def _heading(panel: Panel) -> str:
    top = max(panel.cells.values(), key=lambda cell: abs(cell["z"]))
    name = label(panel.entrant.name)
    if abs(top["z"]) < 0.25:
        return f"In {name}, no feature sets a cluster apart"
    noise = top["cluster"] == panel.entrant.noise_label
    who = "the noise" if noise else f"cluster {label(top['cluster'])}"
    level = "high" if top["z"] > 0 else "low"
    return f"In {name}, {who} stands out most, with {level} {label(top['feature'])}"
