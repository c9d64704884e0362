"""The passes over features as queries. What they need by cluster is uploaded and joined on."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import add, and_
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from clusterreport.engines.arrays import Floats
from clusterreport.engines.features import (
    FeatureAnswer,
    FeatureRequest,
    LinearSilhouette,
    Moments,
    Sample,
    Space,
)
from clusterreport.engines.labels import WEIGHT, Labels
from clusterreport.sources.source import COUNT, source_changed
from clusterreport.sources.sql.table import Frame, RemoteTable

_TINY = 1e-150


def _fold(operator: Any, terms: Sequence[nw.Expr]) -> nw.Expr:
    """Combine as a balanced tree: a chain of hundreds overflows the stack of a query compiler."""
    if len(terms) <= 4:
        return reduce(operator, terms)
    half = len(terms) // 2
    return reduce(operator, [_fold(operator, terms[:half]), _fold(operator, terms[half:])])


def _exactly(value: float) -> nw.Expr:
    """Return a Float64 literal. Some engines read a bare 0.1 as a decimal."""
    return nw.lit(float(value), nw.Float64)


def code_column(column: str) -> str:
    return f"code_{column}"


def _rows(table: RemoteTable, labels: Mapping[str, Labels]) -> Frame:
    """Return the rows with finite features, and their weight and label codes."""
    rows = table.frame.filter(_fold(and_, [nw.col(name).is_finite() for name in table.features]))
    return coded(table, rows, labels).select(*table.features, WEIGHT, *map(code_column, labels))


def coded(table: RemoteTable, rows: Frame, labels: Mapping[str, Labels]) -> Frame:
    """Return the `rows` that count, with their `WEIGHT` and a `code_column` for each label."""
    weight = nw.lit(1, nw.Int64) if table.columns.count is None else nw.col(COUNT).cast(nw.Int64)
    rows = rows.with_columns(weight.alias(WEIGHT)).filter(nw.col(WEIGHT) > 0)
    for column, known in labels.items():
        code = nw.lit(len(known), nw.Int64)
        if len(known):
            codes = pl.DataFrame({column: known.values, code_column(column): np.arange(len(known))})
            rows = rows.join(table.upload(codes), on=column, how="left")
            code = nw.col(code_column(column)).fill_null(len(known))
        rows = rows.with_columns(code.alias(code_column(column)))
    return rows


def _as_points(rows: Frame, names: list[str], space: Space | None) -> tuple[Frame, list[str]]:
    """Return the rows after `Space.apply`, and the names of their coordinates."""
    if space is None:
        return rows, names
    rows = rows.with_columns(
        (nw.col(name) - _exactly(origin)) * _exactly(factor)
        for name, origin, factor in zip(names, space.origin, space.factor, strict=True)
    )
    if not space.unit:
        return rows, names
    rows = rows.with_columns(length=_fold(add, [nw.col(n) * nw.col(n) for n in names]).sqrt())
    zero = nw.col("length") == 0
    divisor = nw.when(zero).then(_exactly(1)).otherwise(nw.col("length"))
    flag = zero.cast(nw.Int32).cast(nw.Float64)
    rows = rows.with_columns(*(nw.col(name) / divisor for name in names), zero=flag)
    return rows.drop("length"), [*names, "zero"]


def _lookup(names: Sequence[str], centres: Floats, **others: Any) -> pl.DataFrame:
    return pl.DataFrame(others | {f"centre_{n}": centres[:, i] for i, n in enumerate(names)})


def _gaps(names: Sequence[str]) -> list[nw.Expr]:
    return [nw.col(name) - nw.col(f"centre_{name}") for name in names]


def _squared_distance(names: Sequence[str]) -> nw.Expr:
    return _fold(add, [gap * gap for gap in _gaps(names)])


def _by_code(
    table: RemoteTable, rows: Frame, column: str, size: int, values: Mapping[str, nw.Expr]
) -> Floats:
    """Return the weighted sum of each of `values`, with shape (codes, values)."""
    weight = nw.col(WEIGHT).cast(nw.Float64)
    weighted = rows.select(code_column(column), **{n: v * weight for n, v in values.items()})
    found = table.fetch(weighted.group_by(code_column(column)).agg(nw.col(*values).sum()))
    sums = np.zeros((size, len(values)))
    sums[found[code_column(column)].to_numpy()] = found.select(*values).cast(pl.Float64).to_numpy()
    return sums


def moments(table: RemoteTable, column: str, labels: Labels, space: Space | None) -> Moments:
    """Return the moments by two queries: a rough mean of each cluster, then sums about it."""
    rows, names = _as_points(_rows(table, {column: labels}), table.features, space)
    size, code = len(labels) + 1, code_column(column)
    weighted = [(nw.col(name) * nw.col(WEIGHT)).alias(f"sum_{name}") for name in names]
    ranges = (
        rows.with_columns(weighted)
        .group_by(code)
        .agg(
            nw.len().alias("rows"),
            nw.col(WEIGHT).sum().cast(nw.Int64),
            nw.col(*(f"sum_{name}" for name in names)).sum(),
            nw.col(*names).min().name.prefix("min_"),
            nw.col(*names).max().name.prefix("max_"),
        )
    )
    found = table.fetch(ranges)
    codes = found[code].to_numpy()
    physical, items = np.zeros((2, size), np.int64)
    physical[codes], items[codes] = found["rows"].to_numpy(), found[WEIGHT].to_numpy()
    total, low, high = (
        found.select(f"{kind}_{name}" for name in names).to_numpy()
        for kind in ("sum", "min", "max")
    )
    anchor = np.zeros((size, len(names)))
    anchor[codes] = np.clip(total / items[codes, None], low, high)

    about = rows.join(table.upload(_lookup(names, anchor, **{code: np.arange(size)})), on=code)
    terms = [_exactly(1), *_gaps(names), *(gap * gap for gap in _gaps(names))]
    sums = _by_code(table, about, column, size, {f"term_{i}": t for i, t in enumerate(terms)})
    if (sums[:, 0] != items).any():
        raise source_changed(table.origin)
    first, second = np.split(sums[:, 1:], 2, axis=1)
    offset = first / np.maximum(items, 1)[:, None]
    return Moments(physical, items, anchor, offset, np.maximum(second - first * offset, 0))


def measure(
    table: RemoteTable,
    labels: Mapping[str, Labels],
    space: Space,
    request: FeatureRequest,
    seed: int,
) -> FeatureAnswer:
    distances = {}
    for column, centres in request.centres.items():
        rows = _with_centres(table, _rows(table, {column: labels[column]}), column, space, centres)
        distance = {"distance": nw.col("squared").sqrt()}
        distances[column] = _by_code(table, rows, column, len(centres), distance)[:, 0]
    silhouettes = {
        column: _linear_silhouettes(table, column, labels[column], near)
        for column, near in request.silhouettes.items()
    }
    samples = {name: _sample(table, labels, space, request, name, seed) for name in request.samples}
    return FeatureAnswer(distances, silhouettes, samples)


def _with_centres(
    table: RemoteTable, rows: Frame, column: str, space: Space, centres: Floats
) -> Frame:
    """Return `rows` as points, with the `squared` distance to their own centre."""
    kept = rows.collect_schema().names()
    rows, names = _as_points(rows, table.features, space)
    lookup = table.upload(_lookup(names, centres, **{code_column(column): np.arange(len(centres))}))
    return rows.join(lookup, on=code_column(column)).select(*kept, squared=_squared_distance(names))


def _linear_silhouettes(
    table: RemoteTable, column: str, labels: Labels, near: LinearSilhouette
) -> Floats:
    names, code = table.features, code_column(column)
    rows, coordinates = _as_points(_rows(table, {column: labels}), names, near.space)
    targets, spread = near.targets()
    codes = np.pad(np.flatnonzero(near.is_cluster), (0, len(near.singletons)), constant_values=-1)
    items = np.where(codes < 0, 0, near.items[codes]).astype(np.float64)
    lookup = _lookup(names, targets, target=codes, spread=spread, items=items)
    own = nw.col("target") == nw.col(code)
    zero = nw.col("zero") if near.space.unit else _exactly(0)
    paired = rows.join(table.upload(lookup), how="cross")
    paired = paired.with_columns(mean=_squared_distance(names) + nw.col("spread") + zero)
    # Rows have no id to be grouped by, but equal rows have equal silhouettes.
    each = paired.with_columns(
        own=nw.when(own).then(nw.col("mean")),
        items=nw.when(own).then(nw.col("items")),
        nearest=nw.when(~own).then(nw.col("mean")),
        **{WEIGHT: nw.when(own).then(nw.col(WEIGHT))},
    )
    each = each.group_by(*coordinates, code).agg(
        nw.col("own", "items", "nearest").min(), nw.col(WEIGHT).sum().cast(nw.Int64)
    )
    each = each.filter(nw.col("items") > 1).with_columns(
        own=(nw.col("own") * nw.col("items") - zero * 2) / (nw.col("items") - 1)
    )
    larger = nw.max_horizontal("own", "nearest")
    score = {"silhouette": (nw.col("nearest") - nw.col("own")) / larger}
    return _by_code(table, each.filter(larger > 0), column, len(near.items), score)[:, 0]


def _sample(
    table: RemoteTable,
    labels: Mapping[str, Labels],
    space: Space,
    request: FeatureRequest,
    name: str,
    seed: int,
) -> Sample:
    wanted = request.samples[name]
    names, codes = table.features, [code_column(column) for column in labels]
    # Engines share no seeded random numbers, so a row's number is a hash of its values. Equal
    # rows would then share their number, unless merged into one with their summed weight.
    rows = _rows(table, labels).group_by(*names, *codes).agg(nw.col(WEIGHT).sum().cast(nw.Int64))
    for column, rates in wanted.rates.items():
        lookup = {
            code_column(column): np.arange(len(rates)),
            f"rate_{column}": np.minimum(rates, 1e30),
        }
        lookup |= {} if wanted.variances is None else {"variance": wanted.variances}
        rows = rows.join(table.upload(pl.DataFrame(lookup)), on=code_column(column))
    items = nw.col(WEIGHT).sum().over(*names).cast(nw.Int64) if wanted.blind else nw.col(WEIGHT)
    uniform = _uniform(names, [] if wanted.blind else codes, seed)
    rows = rows.with_columns(uniform=uniform, items=items)
    rate = nw.max_horizontal(_exactly(0), *(f"rate_{column}" for column in wanted.rates))
    probability = rate * nw.col("items")
    if wanted.variances is None:
        rows, _ = _as_points(rows, names, space)
    else:
        (column,) = wanted.rates
        rows = _with_centres(table, rows, column, space, request.centres[column])
        tiny = _exactly(_TINY)
        probability = (
            probability * ((nw.col("squared") + tiny) / (nw.col("variance") + tiny) + 1) / 2
        )
    rows = rows.with_columns(probability=probability).filter(
        nw.col("uniform") < nw.col("probability")
    )
    found = table.fetch(rows.select(*names, *codes, WEIGHT, "probability")).sort(*codes, *names)
    return Sample(
        found.select(names).to_numpy(order="c"),
        found[WEIGHT].to_numpy(),
        found["probability"].to_numpy(),
        {column: found[code_column(column)].to_numpy() for column in labels},
    )


def _uniform(names: Sequence[str], codes: Sequence[str], seed: int) -> nw.Expr:
    """Return a uniform number on [0, 1): far digits of a sine of the values' logarithms."""
    random = np.random.default_rng(seed)
    terms = [
        (nw.col(name).abs() + _exactly(_TINY)).log() + (nw.col(name) > 0).cast(nw.Int32)
        for name in names
    ]
    terms += [nw.col(code).cast(nw.Float64) for code in codes]
    angle = _fold(add, [term * _exactly(random.uniform(1e3, 1e4)) for term in terms])
    digits = (angle + _exactly(random.uniform(0, 6))).sin() * _exactly(1e8)
    return digits - digits.floor()
