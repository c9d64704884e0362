"""The requests that an engine answers. Engines are the only code that scans rows.

A label column is known by its place in `Columns.labels`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np
import polars as pl

from clusterreport.engines.reductions import (
    Bools,
    Floats,
    Ints,
    Labels,
    Moments,
    Sample,
    Space,
    Survey,
)
from clusterreport.errors import InputError
from clusterreport.sources.labels import label_text
from clusterreport.sources.source import Columns, Origin

Grouping = tuple[int, ...]

WEIGHT = "weight"
MAX_ITEMS = 2**53
MAX_CELLS = 100_000_000


@dataclass(frozen=True)
class Neighbours:
    """What a linear-time silhouette needs of a clustering, one entry a label code.

    The mean distance from a point to a cluster is, up to a constant factor, its squared
    distance to the centre plus `spread`. In a unit space, a zero vector's is 1 more.
    """

    space: Space
    centres: Floats
    spread: Floats
    items: Ints
    scored: Bools
    """Clusters that count; `loose` holds the points of noise that counts as singletons."""
    loose: Floats

    def targets(self) -> tuple[Floats, Floats]:
        """The centres and spreads of the scored clusters, then of the singletons."""
        width = self.centres.shape[1]
        loose_spread = self.loose[:, width] if self.space.unit else np.zeros(len(self.loose))
        centres = np.vstack([self.centres[self.scored], self.loose[:, :width]])
        return centres, np.concatenate([self.spread[self.scored], loose_spread])


@dataclass(frozen=True)
class Draw:
    """A sample: a row's odds are its count times the highest of its clusters' `rates`.

    With `variances`, which needs a single label column that is also among the request's
    `centres`, the odds are also times (1 + squared distance to the centre / variance) / 2.
    """

    rates: Mapping[int, Floats]
    variances: Floats | None = None


@dataclass(frozen=True)
class SurveyRequest:
    """All that needs the centres. Arrays by code have a last entry for rows with no label."""

    space: Space
    seed: int
    centres: Mapping[int, Floats] = field(default_factory=dict)
    neighbours: Mapping[int, Neighbours] = field(default_factory=dict)
    draws: Sequence[Draw] = ()


class Engine(Protocol):
    @property
    def origin(self) -> Origin: ...

    @property
    def columns(self) -> Columns: ...

    @property
    def embedding_width(self) -> int | None: ...

    @property
    def rows(self) -> int:
        """The source's rows, known once `counts` has run."""

    def counts(self, groupings: Sequence[Grouping]) -> list[pl.DataFrame]:
        """For each grouping, its `label_column`s and a positive Int64 `WEIGHT`, in any order.

        A null is a group like any other.
        """

    def moments(self, labels: Mapping[int, Labels], space: Space | None) -> dict[int, Moments]:
        """Each column's moments, of the features as they are or of their points in `space`."""

    def survey(self, labels: Mapping[int, Labels], request: SurveyRequest) -> Survey:
        """Sums over, and samples of, the rows with finite features."""

    def join(self, later: Self) -> pl.DataFrame:
        """Counts, as from `counts`, of the ids in both: this label in place 0, `later`'s in 1.

        Both have been counted before. A null or repeated id on either side is an error.
        """

    def moved(self, later: Self, staying: pl.DataFrame) -> pl.DataFrame:
        """The `id_column`s and both labels of the joined rows whose labels aren't in `staying`.

        Rows with a null label are left out. This is the one request that returns row ids.
        """

    def example_id(self) -> pl.DataFrame:
        """The `id_column`s of any one row, for a message."""

    def labelled(self, without: Mapping[int, object]) -> "Engine":
        """An engine over the rows where each of these columns is neither null nor that value."""


def whole_rows(
    engine: Engine, labels: Mapping[int, Labels], space: Space, rates: Mapping[int, Floats]
) -> Sample:
    """One draw on its own, for clusters whose rate is infinite or 0."""
    return engine.survey(labels, SurveyRequest(space, 0, draws=[Draw(rates)])).samples[0]


def changed_under_us(origin: Origin) -> InputError:
    return InputError(
        f"{origin.location} changed while it was being read: two passes over it met different "
        "rows. Run again once the export is complete."
    )


def bad_counts(origin: Origin, column: str | None, rows: int, example: object) -> InputError:
    return InputError(
        f"The count column {column!r} of {origin.location} is missing, negative or fractional in "
        f"{rows:,} of its rows (such as {'null' if example is None else example}). A count says "
        "how many items a row stands for, so it must be a whole number from 0 up: mend those "
        "rows, or leave them out with 'where'."
    )


def too_many_items(origin: Origin, column: str | None) -> InputError:
    return InputError(
        f"The count column {column!r} of {origin.location} adds up to {MAX_ITEMS:,} (2^53) or "
        "more, which is the limit. Is it the right column?"
    )


def too_many_cells(origin: Origin, names: Sequence[str]) -> InputError:
    return InputError(
        f"The labels of {origin.location} form more than {MAX_CELLS:,} combinations, which is "
        f"the limit; most are of {' by '.join(map(repr, names))}. If one of these is an id or a "
        "measurement, leave it out; otherwise score fewer clusterings at a time."
    )


def each_id(ids: pl.DataFrame) -> list[str]:
    rows = zip(*map(label_text, ids), strict=True)
    return [repr(row[0] if len(row) == 1 else row) for row in rows]


def spell_ids(ids: pl.DataFrame) -> str:
    return ", ".join(each_id(ids))


def null_ids(origin: Origin, names: Sequence[str], rows: int) -> InputError:
    return InputError(
        f"The id ({', '.join(names)}) is null in {rows:,} of the rows of {origin.location}, so "
        "they can't be followed from one export to the next. Leave them out with 'where'."
    )


def duplicate_ids(
    origin: Origin, names: Sequence[str], examples: pl.DataFrame, repeats: int, complete: bool
) -> InputError:
    return InputError(
        f"{origin.location} has duplicate ids: {'' if complete else 'at least '}{repeats:,} of "
        f"the values of ({', '.join(names)}) occur more than once, such as {spell_ids(examples)}. "
        "Remove the repeats, or list every column of the key in 'id'."
    )
