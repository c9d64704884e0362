"""Settles what kind of column each described one is, by its type and its sampled values."""

import re
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from clusterreport.engines import Floats, Tables
from clusterreport.evaluation.label_columns import LOOKALIKE, lookalikes
from clusterreport.evaluation.segments.sample import RowSample, only_finite
from clusterreport.evaluation.segments.tags import Splitter, find_splitter, split_list, tags_of
from clusterreport.evaluation.segments.words import UNSPACED_LETTER
from clusterreport.shortening import Shortener
from clusterreport.text import listed, shortened

Kind = Literal["number", "date", "boolean", "category", "tags", "text", "id", "labels", "empty"]

NOT_DESCRIBED = "id", "labels", "empty"

_LETTERS_IN_A_WORD = 3
"""In a script without spaces, this many letters count as a word."""
_NEARLY_UNIQUE = 0.9
_FEWEST_IDS = 5
_FEW_LEVELS = 20
_MOSTLY = 0.8
_NUMBER = r"^[-+]?[0-9][0-9.,]*$"
_LIKE_A_NUMBER = r"^[-+(]?\p{Sc}? ?[0-9][0-9.,]* ?[%)\p{Sc}]?$"
_LIKE_A_DATE = (
    r"^(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|(\d\d?[- ]\p{L}{3,9}|\p{L}{3,9} \d\d?),?[- ]\d{4})(\D|$)"
)


class ColumnKind(NamedTuple):
    """How a column is described.

    Attributes:
        is_declared: For categories, whether the user or the column's type said so.
        split: For tags, the way to split a cell.
        matches: For labels, the clustering that they match one to one.
        named_like: For other labels, the clustering's column that they are named like.
    """

    kind: Kind
    is_declared: bool = False
    split: Splitter | None = None
    matches: str | None = None
    named_like: str | None = None


def kind_of(column: str, tables: Tables, sample: RowSample, has_values: bool) -> ColumnKind:
    """Return how a column is described. It may have values though the sample shows none."""
    columns, values = tables.engine.columns, sample.values[column]
    name = columns.described[column]
    if name in columns.by_pattern and has_values:
        for label_column, clustering in tables.clusterings.items():
            if _matches_clusters(column, label_column, tables, sample):
                return ColumnKind("labels", matches=clustering)
        for clustering in columns.pred:
            if _differ_by_number(name, clustering) and _holds_whole_numbers(values):
                return ColumnKind("labels", named_like=clustering)
    if name in columns.lists and has_values:
        return ColumnKind("tags", split=split_list)
    if name in columns.categories and has_values and values.dtype != pl.Boolean:
        return ColumnKind("category", is_declared=True)
    if values.dtype == pl.String and (split := find_splitter(values)):
        return ColumnKind("tags", split=split)
    return ColumnKind(_kind_by_values(values, sample.drawn, has_values))


def _matches_clusters(column: str, label_column: str, tables: Tables, sample: RowSample) -> bool:
    """Return whether each cluster has one value in a column, which no other cluster has."""

    def is_one_to_one(codes: pl.Series, values: pl.Series) -> bool:
        pairs = pl.DataFrame({"code": codes, "value": only_finite(values)}).drop_nulls("code")
        return 1 < pairs["code"].n_unique() == pairs["value"].n_unique() == pairs.n_unique()

    labels = tables.labels[label_column]
    # Where most clusters are single rows, any measurement would match them.
    if labels.sizes.sum() < 2 * len(labels):
        return False
    codes = pl.Series(sample.codes[label_column]).replace(len(labels), None)
    if not is_one_to_one(codes, sample.values[column]):
        return False
    if sample.whole:
        return True
    # The sample may have missed the rows that differ.
    (counts,) = tables.engine.counts([(label_column, column)])
    return is_one_to_one(counts[label_column], counts[column])


def _differ_by_number(name: str, other: str) -> bool:
    """Return whether two names are the same but for their numbers, as k3 and k4 are."""
    parts, other_parts = (re.split(r"\d+(?:\.\d+)?", one.casefold()) for one in (name, other))
    return parts == other_parts and len(parts) > 1 and any(parts)


def _holds_whole_numbers(values: pl.Series) -> bool:
    """Return whether all values are whole numbers, even if they are stored as floats or strings."""
    if not (values.dtype.is_numeric() or values.dtype == pl.String):
        return False
    numbers = only_finite(values).drop_nulls().cast(pl.Float64, strict=False)
    return not numbers.has_nulls() and bool((numbers % 1 == 0).all())


def _kind_by_values(values: pl.Series, drawn: Floats, has_values: bool) -> Kind:
    rows, values = drawn[values.is_not_null().to_numpy()].sum(), values.drop_nulls()
    if values.dtype == pl.Boolean:
        return "boolean"
    if values.dtype.is_temporal():
        return "date"
    levels = values.n_unique()
    if values.dtype.is_numeric():
        span = np.ptp(values.cast(pl.Float64).to_numpy()) if levels else 0
        # If these whole numbers had been measured, some ten of them would be equal by chance. If
        # none are, they were handed out as ids.
        is_id = values.dtype.is_integer() and levels == rows and rows**2 > 20 * span > 0
        return "id" if is_id else "number"
    if not levels:
        return "category" if has_values else "empty"
    spaced = values.str.count_matches(r"\S+").to_numpy()
    unspaced = values.str.count_matches(UNSPACED_LETTER).to_numpy() / _LETTERS_IN_A_WORD
    words = np.maximum(spaced, unspaced).mean()
    unique = rows >= _FEWEST_IDS and levels > _NEARLY_UNIQUE * rows
    if unique:
        return "text" if words >= 1.5 else "id"
    # The fewer different values there are, the longer they must be to count as free text.
    return "text" if words >= (3 if levels > _FEW_LEVELS else 5) else "category"


def doubt_about(values: pl.Series, found: ColumnKind, with_examples: bool) -> str | None:
    """Return why a column of strings may not be described as its owner expects, if it shows."""
    values = values.drop_nulls()
    if values.dtype != pl.String or values.is_empty() or found.kind == "labels":
        return None

    if found.split:
        values = values.to_frame().select(tags_of(pl.first(), found.split).explode()).to_series()
        values = values.drop_nulls()
    is_guessed = not (found.is_declared or found.split)
    if is_guessed and values.str.contains(_LIKE_A_DATE).sum() >= _MOSTLY * len(values):
        return (
            "holds dates as text. Store them as dates, or in a text file write them as 2024-01-31"
        )
    if is_guessed and values.str.contains(_LIKE_A_NUMBER).sum() >= _MOSTLY * len(values):
        odd = values.filter(~values.str.contains(_NUMBER))
        if len(odd) or values.str.contains("[.,]").any():
            cause = f", since it holds “{shortened(odd[0])}”" if len(odd) and with_examples else ""
            return (
                f"is read as text, and not as numbers{cause}. Convert it to numbers. If a word "
                "stands for a missing value, list it in the option 'null_values'"
            )
    if found.kind in ("category", "tags") and (alike := lookalikes(values.unique().sort())):
        shortener = Shortener(lambda: alike[0])
        examples = listed([f"“{shortened(level, 38, shortener)}”" for level in alike[0]])
        return f"has values that {LOOKALIKE}" + (f": {examples}" if with_examples else "")
    return None
