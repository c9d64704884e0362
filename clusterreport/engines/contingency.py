"""Counts of coded labels in; contingency tables, pair counts and entropies out."""

from functools import partial

import numpy as np
import polars as pl

from clusterreport.engines.reductions import Contingency, Information, Ints, Pairs
from clusterreport.parallel import side_by_side

_PER_CELL = ("row", "column", "weight", "shared", "class_size", "cluster_size")


def contingency(
    cells: pl.DataFrame, loose_row: int | None = None, loose_column: int | None = None
) -> Contingency:
    """The table of `cells`: distinct `row` and `column` codes with a `weight`, at least one."""
    return contingencies(cells.with_columns(group=0), loose_row, loose_column)[0]


def contingencies(
    cells: pl.DataFrame, loose_row: int | None = None, loose_column: int | None = None
) -> dict[int, Contingency]:
    """One table for each code in the column `group`, all from one query."""
    cells = cells.cast(pl.Int64)
    grouped = cells["group"].min() != cells["group"].max()
    row, column = (
        pl.col(name) + pl.col("group") * (pl.col(name).max() + 1) if grouped else pl.col(name)
        for name in ("row", "column")
    )
    # Sorted, so that the float sums below don't depend on the order of a group-by.
    cells = cells.sort(row * (pl.col("column").max() + 1) + pl.col("column"))
    keys = cells.select(items="group", class_size=row, cluster_size=column)
    margins = side_by_side(partial(_margin, cells["weight"].to_numpy()), keys, len(cells))
    in_loose_row = pl.col("row").eq_missing(loose_row)
    in_loose_column = pl.col("column").eq_missing(loose_column)
    sized = cells.with_columns(margins).with_columns(
        shared=pl.when(in_loose_row | in_loose_column).then(1).otherwise("weight"),
        class_size=pl.when(in_loose_row).then(1).otherwise("class_size"),
        cluster_size=pl.when(in_loose_column).then(1).otherwise("cluster_size"),
    )
    rows = sized.lazy()
    totals = (
        rows.group_by("group", maintain_order=True).agg(_totals())
        if grouped
        else rows.select(pl.col("group").first(), *_totals())
    ).collect(engine="in-memory")
    arrays = {name: sized[name].to_numpy() for name in _PER_CELL}
    tables = {}
    start = 0
    for code, length, items, *sums in totals.iter_rows():
        tables[code] = Contingency(
            items=items,
            **{name: values[start : start + length] for name, values in arrays.items()},
            pairs=Pairs(*(ordered // 2 for ordered in sums[:4])),
            information=Information(*(max(total / items, 0.0) for total in sums[4:])),
            loose_row=loose_row,
            loose_column=loose_column,
        )
        start += length
    return tables


def _margin(weight: Ints, key: pl.Series) -> pl.Series:
    """For each cell, the weight of all those with its key."""
    codes = key.to_numpy()
    if codes.max() > 16 * len(codes):
        codes = np.unique(codes, return_inverse=True)[1]
    return pl.Series(key.name, np.bincount(codes, weight).astype(np.int64).take(codes))


def _totals() -> list[pl.Expr]:
    weight, items, shared = pl.col("weight"), pl.col("items"), pl.col("shared")
    classes, clusters = pl.col("class_size"), pl.col("cluster_size")

    def ordered_pairs(size: pl.Expr) -> pl.Expr:
        return (weight.cast(pl.Int128) * (size - 1)).sum()

    def surprise(whole: pl.Expr, part: pl.Expr) -> pl.Expr:
        # log1p keeps its digits where the part is nearly the whole.
        return (weight * ((whole - part) / part).log1p()).sum()

    lift = (items.cast(pl.Float64) * shared) / (classes.cast(pl.Float64) * clusters)
    totals = [
        pl.len(),
        items.first(),
        *map(ordered_pairs, (shared, classes, clusters, items)),
        surprise(items, classes),
        surprise(items, clusters),
        (weight * lift.log()).sum(),
        surprise(clusters, shared),
        surprise(classes, shared),
    ]
    return [total.alias(f"total_{place}") for place, total in enumerate(totals)]
