"""Joins reference labels from another source onto the data."""

from dataclasses import replace
from typing import NamedTuple

import polars as pl

from clusterreport.engines.refusals import each_id
from clusterreport.errors import InputError
from clusterreport.sources.keys import common_keys
from clusterreport.sources.source import TRUTH, Source

EXAMPLES = 3


class TruthCounts(NamedTuple):
    """How many rows of each source met the other. A row with a null in its key matches nothing."""

    matched: int
    data_unmatched: int
    truth_matched: int
    truth_unmatched: int


def join_truth(data: Source, truth: Source) -> tuple[Source, TruthCounts]:
    """Return `data` with the truth as one more column, null where a row has no match.

    The truth's keys and labels are held in memory. The data is scanned once here, for its keys.
    """
    keys = list(data.columns.keys)
    data, truth = common_keys(data, truth)
    with truth.scanning():
        known = truth.frame.select(*keys, TRUTH).collect()
    truth_rows = known.height
    known = known.drop_nulls(keys)
    _refuse_repeats(known.group_by(keys).len().filter(pl.col("len") > 1), truth)

    # Grouping by the truth's row number makes one group of all the rows that have no match.
    numbered = known.select(keys).with_row_index("row")
    found = data.frame.select(keys).join(numbered.lazy(), on=keys, how="left")
    with data.scanning():
        hits = found.group_by("row").len().collect()
    data_rows = int(hits["len"].cast(pl.Int64).sum())
    hits = hits.drop_nulls("row")
    if hits.is_empty():
        raise InputError(
            f"No id in {data.origin.location} ({_first_key(data, keys)}) matches one in "
            f"{truth.origin.location} ({_first_key(truth, keys)}). "
            "Check that 'id' names the same key in both, written the same way."
        )
    _refuse_repeats(hits.filter(pl.col("len") > 1).join(numbered, on="row").drop("row"), data)

    joined = replace(
        data,
        frame=data.frame.join(known.lazy(), on=keys, how="left", maintain_order="left"),
        columns=replace(data.columns, truth=truth.columns.truth),
        slices=None,
    )
    matched = hits.height
    return joined, TruthCounts(matched, data_rows - matched, matched, truth_rows - matched)


def _refuse_repeats(repeats: pl.DataFrame, source: Source) -> None:
    if repeats.is_empty():
        return
    shown = repeats.sort(pl.exclude("len")).head(EXAMPLES)
    examples = ", ".join(
        f"{key} in {rows:,} rows"
        for key, rows in zip(each_id(shown.drop("len")), shown["len"], strict=True)
    )
    raise InputError(
        f"{source.origin.location} has duplicate ids ({repeats.height:,} in all): {examples}. "
        f"The key ({', '.join(source.columns.id)}) must identify one row: "
        "add a column to 'id', or remove the repeats."
    )


def _first_key(source: Source, keys: list[str]) -> str:
    with source.scanning():
        first = source.frame.select(keys).drop_nulls().head(1).collect()
    return "which has none" if first.is_empty() else f"such as {each_id(first)[0]}"
