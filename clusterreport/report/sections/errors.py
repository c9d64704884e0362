"""Where each clustering departs from the truth."""

from dataclasses import dataclass

import polars as pl

from clusterreport.report.lineup import Entrant, Record
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.text import label

LISTED = 15
LISTED_FOLDED = 5
TINY = 10


@dataclass(frozen=True)
class Panel:
    """The worst `classes` and `clusters`, worst first; those under `floor` rows are set aside."""

    entrant: Entrant
    classes: list[Record]
    clusters: list[Record]
    floor: int


@dataclass(frozen=True)
class Errors:
    heading: str
    panels: list[Panel]


def errors(result: EvaluationResult, entrants: list[Entrant]) -> Errors | None:
    panels = [_panel(result, entrant) for entrant in entrants if entrant.clustering.heatmap]
    return Errors(_heading(panels[0]), panels) if panels else None


def _panel(result: EvaluationResult, entrant: Entrant) -> Panel:
    classes, clusters = entrant.rows_of(result.classes), entrant.rows_of(result.clusters)
    # Among thousands of groups, the worst shares all belong to groups of two or three rows.
    crowded = all(
        LISTED <= (table["size"] >= TINY).sum() < len(table) - LISTED
        for table in (classes, clusters)
    )
    floor = TINY if crowded else 0

    def worst(table: pl.DataFrame, share: str) -> list[Record]:
        rows = (
            table.filter(pl.col("size") >= floor).drop_nulls(share).sort(share, maintain_order=True)
        )
        return rows.head(LISTED if entrant.leader else LISTED_FOLDED).to_dicts()

    return Panel(entrant, worst(classes, "recall"), worst(clusters, "purity"), floor)


def _heading(panel: Panel) -> str:
    name, pairs = label(panel.entrant.name), panel.entrant.clustering.pairs
    if pairs and not pairs.only_in_reference and not pairs.only_in_clustering:
        one = panel.entrant.clustering
        partly = ", on the rows that it clusters" if one.noise or one.missing else ""
        return f"{name} reproduces the classes exactly{partly}"
    scattered = [row["label"] for row in panel.classes if row["recall"] < 1]
    mixed = [row["cluster"] for row in panel.clusters if row["purity"] < 1 and not row["noise"]]
    faults = [f"class {label(name)} is the most scattered" for name in scattered[:1]]
    faults += [f"cluster {label(name)} is the most mixed" for name in mixed[:1]]
    aside = ", tiny ones aside" if panel.floor else ""
    return (
        f"In {name}, {' and '.join(faults)}{aside}" if faults else f"How {name} meets the classes"
    )
