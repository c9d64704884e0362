"""A source with its columns resolved, typed and under fixed internal names."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from clusterreport.errors import InputError
from clusterreport.text import storable

TRUTH, COUNT, EMBEDDING = "truth", "count", "embedding"
OUTCOME, VALUE = "outcome", "value"
ONLY_CLUSTERING = "pred_0"
LIST_SEPARATOR = " | "
"""Stands between the items of a described list. Unlike a comma, it is rarely part of an item."""

TEXT_TYPES = (pl.String, pl.Binary)
SCAN_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
REASONS = {
    "empty": "with no content",
    "hidden": "whose name or folder starts with “_” or “.”",
    "not_data": "with only markers, manifests or notes",
    "other_format": "in a text format next to Parquet or Arrow files",
    "not_in_manifest": "that the manifest doesn't list",
    "unfinished": "from a Databricks job that never finished writing",
    "overwritten": "that a later Databricks job replaced",
    "above_header": "above the header",
    "blank": "with no value",
    "repeated_header": "equal to the header",
    "inside_quotes": "inside another row's quotes (see the option 'quote')",
}
"""Why a file or a row is passed over, in words that follow the noun."""


def feature_columns(width: int) -> list[str]:
    return [f"feature_{index}" for index in range(width)]


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Users' column names, by the role that they play. A column may play several.

    The properties map a column's fixed name in a `Source` to the user's name for it.
    """

    pred: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    """Once resolved, the name that each of `pred` goes by. Refits of one method share it."""
    by: tuple[str, ...] = ()
    truth: str | None = None
    id: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    count: str | None = None
    describe: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    """The described columns that are declared as categories: by the option or, once the source is
    open, also by their type."""
    lists: tuple[str, ...] = ()
    """The described columns that were lists, and are now joined by `LIST_SEPARATOR`."""
    by_pattern: tuple[str, ...] = ()
    """The described columns that only a pattern in `describe` asked for."""
    coordinates: tuple[str, ...] = ()
    outcome: str | None = None
    value: str | None = None
    flags: tuple[str, ...] = ()
    """The features that a database holds as booleans, and so won't compare with a number."""

    @cached_property
    def clusterings(self) -> dict[str, str]:
        return {f"pred_{index}": name for index, name in enumerate(self.pred)}

    @cached_property
    def fits(self) -> dict[str, list[str]]:
        """The fixed names of each method's columns."""
        fits: dict[str, list[str]] = {}
        for column, method in zip(self.clusterings, self.methods, strict=True):
            fits.setdefault(method, []).append(column)
        return fits

    @cached_property
    def slicers(self) -> dict[str, str]:
        return {f"by_{index}": name for index, name in enumerate(self.by)}

    @cached_property
    def labels(self) -> dict[str, str]:
        return self.clusterings | self.slicers | ({} if self.truth is None else {TRUTH: self.truth})

    @cached_property
    def keys(self) -> dict[str, str]:
        return {f"id_{index}": name for index, name in enumerate(self.id)}

    @cached_property
    def described(self) -> dict[str, str]:
        return {f"described_{index}": name for index, name in enumerate(self.describe)}

    @cached_property
    def axes(self) -> dict[str, str]:
        return {f"axis_{index}": name for index, name in enumerate(self.coordinates)}

    @cached_property
    def users(self) -> dict[str, str]:
        """Every column but the features."""
        lone = {COUNT: self.count, OUTCOME: self.outcome, VALUE: self.value}
        given = {fixed: name for fixed, name in lone.items() if name is not None}
        return self.labels | self.keys | self.described | self.axes | given

    @property
    def names(self) -> list[str]:
        """The user's name of every column, once each."""
        return list(dict.fromkeys((*self.users.values(), *self.features)))


class Skipped(NamedTuple):
    """So many files or rows that are not read as data, with one of them."""

    unit: Literal["file", "row"]
    reason: str
    number: int
    example: str = ""
    could_hold_data: bool = False


def tallied(skipped: Iterable[Skipped]) -> tuple[Skipped, ...]:
    """Return one entry for each reason, and another for those that could hold data."""
    found: dict[tuple[str, bool], Skipped] = {}
    for one in skipped:
        first = found.get(key := (one.reason, one.could_hold_data))
        found[key] = first._replace(number=first.number + one.number) if first else one
    return tuple(
        one._replace(example=storable(one.example)) for one in found.values() if one.number
    )


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where rows came from, with no secret in it. Data in memory has no `files`.

    `name` is short, for a title. `location` is as the user gave it, for messages. `dialect` names
    the SQL of a database or of Spark.
    """

    name: str
    location: str
    format: str
    files: int = 0
    skipped: tuple[Skipped, ...] = ()
    dialect: str | None = None
    local_files: tuple[str, ...] = field(default=(), repr=False)
    """What the given paths led to on this disk. No output may replace one of these files."""


@dataclass(frozen=True, kw_only=True)
class Source:
    """Rows that can be scanned any number of times, in the same order.

    `frame` has these columns and no others, already filtered by `where`:

    - `columns.labels` and `columns.keys`, in any flat type but Categorical, Enum and Null.
      Equal values are equal labels, and a missing one is null, never NaN.
    - `feature_columns` as Float64; or `EMBEDDING`, an Array of Float32 or Float64.
    - `COUNT`, in a numeric type, where asked for. Its values are checked by whoever scans them.
    - `columns.described` as numbers, booleans, strings or dates. A list of tags is one string,
      and any other type is all null.
    - `OUTCOME` as Float64, Boolean or String, and `VALUE` and `columns.axes` as Float64.
    """

    frame: pl.LazyFrame
    origin: Origin
    columns: Columns
    """The names are as the source spells them, with patterns expanded."""
    embedding_width: int | None = None
    matrix: NDArray[np.float64] | None = None
    """Precomputed distances. `EMBEDDING` then holds each row's index in them."""
    slices: Callable[[int], Iterator[pl.LazyFrame]] | None = None
    """Where that is cheap, yields `frame` in parts of at most so many rows."""
    diagnose: Callable[[BaseException], InputError]
    """Finds the file, column or row behind a failed scan."""

    def mapped(self, change: Callable[[pl.LazyFrame], pl.LazyFrame]) -> "Source":
        """Return the rows after a `change` that treats each of them on its own."""
        if (slices := self.slices) is None:
            return replace(self, frame=change(self.frame))
        return replace(self, frame=change(self.frame), slices=lambda n: map(change, slices(n)))

    def scanning(self) -> AbstractContextManager[None]:
        """Wrap each collect of `frame` in this, so that a failure names its cause.

        Stream with `sources.batches.parts`: Polars' `collect_batches` hides some failures.
        """
        return diagnosed(self.diagnose)


def not_an_outcome(name: str, location: str, holds: object) -> InputError:
    return InputError(
        f"The outcome column {name!r} of {location} must hold numbers or only two different "
        f"values, but holds {holds}. To see its values by cluster, name it in 'describe' instead."
    )


def infinite_value(name: str | None, location: str) -> InputError:
    return InputError(
        f"The value column {name!r} of {location} is infinite in at least one row, so it can't be "
        "added up. Fix those rows, or leave them out with 'where'."
    )


def source_changed(origin: Origin) -> InputError:
    return InputError(
        f"{origin.location} changed while it was being read: a second reading found different "
        "rows. Run again once the export is complete."
    )


@contextmanager
def diagnosed(diagnose: Callable[[BaseException], InputError]) -> Iterator[None]:
    """Raise what `diagnose` makes of a failed read."""
    try:
        yield
    except SCAN_ERRORS as error:
        raise diagnose(error) from None
