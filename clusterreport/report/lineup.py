"""The clusterings in the order, and the colours, that every part of a report uses."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from clusterreport.result.evaluation import Clustering, EvaluationResult

# After Paul Tol's and Okabe and Ito's schemes for colour-blind readers, dark enough on white.
PALETTE = ("#1f5fa8", "#d2691e", "#12876f", "#a8458f", "#8a7a12")
GREY = "#8d96a1"
FAINT = "#c9ced6"

ALL_IN_DETAIL = len(PALETTE)
LEADERS = 3

Record = dict[str, Any]


@dataclass(frozen=True)
class Entrant:
    """A clustering at its `place`, from 0. A `leader` is shown in full; the others fold away.

    It `found` so many clusters, holding `clustered` rows: noise is not counted in either.
    """

    clustering: Clustering
    place: int
    leader: bool
    noise_label: str | None
    found: int
    clustered: int

    @property
    def name(self) -> str:
        return self.clustering.name

    @property
    def colour(self) -> str:
        return PALETTE[self.place] if self.leader else GREY

    def rows_of(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.filter(pl.col("clustering") == self.name)

    def cluster_name(self, cluster: str) -> str:
        return "noise" if cluster == self.noise_label else cluster


def lineup(result: EvaluationResult) -> list[Entrant]:
    """Best first; those that the verdict doesn't rank follow in the order given."""
    leaders = len(result.ranked) if len(result.ranked) <= ALL_IN_DETAIL else LEADERS
    return [
        Entrant(
            one,
            place,
            place < leaders,
            result.settings.noise_label if one.noise else None,
            result.clusters_without_noise(one),
            result.rows_without_noise(one),
        )
        for place, one in enumerate(result.ranked)
    ]
