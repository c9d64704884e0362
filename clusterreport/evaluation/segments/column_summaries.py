"""Sums up one described column in each cluster, and says how it sets a cluster apart.

There is a function for each kind of column: `numbers`, `levels`, and `words` in its own module.
`with_missing` then adds the rows that have no value. Each takes the column's `name` as it should be
written.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from clusterreport.engines import WEIGHT, Floats, Ints
from clusterreport.evaluation.segments.sample import RowSample, only_finite
from clusterreport.evaluation.segments.tags import Splitter, tags_of
from clusterreport.metrics.uncertainty.means import Z, share_interval
from clusterreport.result.table_rows import OFTEN_MISSING
from clusterreport.shortening import Shortener
from clusterreport.spelling import label_text
from clusterreport.text import as_date, joined, percent, shortened, told_apart

ALL_LEVELS = 12
"""A category with more levels than this lists only the most over-represented in each cluster."""
LISTED = 5
NOTABLE = 0.2
"""A trait is named only if it sets a cluster this far from the other rows, on a scale of 0 to 1."""
LONGEST_NAME = 32
"""The most characters in a cluster's name, unless its first two words are longer."""

_BINS = 10
_SURE = 3
"""A difference must be this many standard errors."""


class Clusters(NamedTuple):
    """The clusters to describe.

    Attributes:
        listed: Their label codes. A cluster's place in this list is its index.
        position: The index of each sampled row's cluster. It is `len(listed)` for any other.
    """

    sample: RowSample
    listed: Ints
    position: Ints


class Trait(NamedTuple):
    """A way in which one column sets one cluster apart.

    Attributes:
        strength: How far it sets the cluster from the other rows, from 0 to 1.
        text: The words for that, with the figures.
        phrases: What it adds to the cluster's name, such as "high orders", the best first.
        with_figure: A phrase for where those don't tell clusters apart, such as "orders about 12".
    """

    strength: float
    text: str
    phrases: Sequence[str]
    with_figure: str = ""


class ColumnSummary(NamedTuple):
    """One column in all the clusters.

    Attributes:
        rows: The rows of the table `descriptions`, with each cluster given by its `index`.
        traits: By index, how the column sets a cluster apart.
        bins: Puts each sampled row in one of a few groups, so that columns of different kinds can
            be ranked by how well they tell the clusters apart.
    """

    rows: pl.DataFrame
    traits: dict[int, Trait]
    bins: Ints


def numbers(name: str, values: pl.Series, clusters: Clusters, sums: Floats | None) -> ColumnSummary:
    """Return the medians of a column of numbers or dates, and the means of numbers.

    The medians come from the sample, and the means from the exact `sums`. Their first row has the
    count of each listed cluster and then of all rows, and their second the totals. Dates have none.
    """
    sample, size = clusters.sample, len(clusters.listed)
    days = values.dt.date().cast(pl.Int32) if values.dtype.is_temporal() else values
    floats = days.cast(pl.Float64).to_numpy()
    order = np.flatnonzero(np.isfinite(floats))
    order = order[np.argsort(floats[order])]
    bins = np.full(len(floats), _BINS + 1)
    if not order.size:
        return ColumnSummary(pl.DataFrame(), {}, bins)
    floats, weights, index = floats[order], sample.stands_for[order], clusters.position[order]
    # Each row's rank among all rows, from 0 to 1. Equal values share the middle rank.
    level = np.append(0, np.cumsum(floats[1:] > floats[:-1]))
    at_level = np.bincount(level, weights) / weights.sum()
    rank = (at_level.cumsum() - at_level / 2)[level]
    bins[order] = rank * _BINS
    (overall,) = _quantiles(floats, weights, [0.5])

    rows, traits = [], {}
    for cluster in np.unique(index[index < size]).tolist():
        own = np.flatnonzero(index == cluster)
        drawn, share = sample.drawn[order[own]].sum(), weights[own].sum() / weights.sum()
        # The interval of a median lies between the quantiles this far from a half.
        spread = np.sqrt((weights[own] ** 2 / sample.drawn[order[own]]).sum()) / weights[own].sum()
        error = min(Z / 2 * spread, 0.5)
        median, *ends = _quantiles(floats[own], weights[own], [0.5, 0.5 - error, 0.5 + error])
        is_exact = weights[own].sum() == drawn
        low, high = (None, None) if is_exact else ends
        day = as_date(median) if sums is None else None
        rows.append((cluster, "median", day, median, overall, low, high))
        means = None
        if sums is not None:
            means = tuple(sums[1, [cluster, -1]] / sums[0, [cluster, -1]])
            rows.append((cluster, "mean", None, means[0], means[1], None, None))
        # A rank-sum test of the cluster against the other rows.
        lead = np.average(rank[own], weights=weights[own]) - 0.5
        if share >= 1 or abs(lead) * np.sqrt(12 * drawn / (1 - share)) < _SURE:
            continue
        if trait := _number_trait(name, 2 * lead / (1 - share), (median, overall), means):
            traits[cluster] = trait
    schema = {"index": pl.Int64, "statistic": pl.String, "level": pl.String}
    schema |= dict.fromkeys(("value", "overall", "low", "high"), pl.Float64)
    frame = pl.DataFrame(rows, schema, orient="row")
    return ColumnSummary(
        frame.filter(pl.col("value").is_finite(), pl.col("overall").is_finite()), traits, bins
    )


def _number_trait(
    name: str, lead: float, medians: tuple[float, ...], means: tuple[float, ...] | None
) -> Trait | None:
    """Return the trait of a cluster whose values are higher or, with a negative `lead`, lower.

    `medians` and `means` are the cluster's and then everyone's. Dates have no means. There is no
    trait if neither pair would show the difference.
    """
    if (medians[0] - medians[1]) * lead > 0:
        own, overall = map(as_date, medians) if means is None else told_apart(medians)
        text = f"{name} is typically {own} (everyone: {overall})"
    elif means is not None and (means[0] - means[1]) * lead > 0:
        own, overall = told_apart(means)
        text = f"{name} is {own} on average (everyone: {overall})"
    else:
        return None
    low, high = ("early", "late") if means is None else ("low", "high")
    phrase, with_figure = f"{high if lead > 0 else low} {_bare(name)}", f"{_bare(name)} about {own}"
    return Trait(abs(lead), text, [phrase], with_figure) if own != overall else None


def _bare(name: str) -> str:
    """Return a name without its aside in parentheses, such as a unit: "spend" for "spend (EUR)"."""
    return re.sub(r"\s+\([^()]*\)", "", name)


def _quantiles(values: Floats, weights: Floats, shares: list[float]) -> list[float]:
    """Return quantiles of sorted values. One that falls between two is midway, as a median is."""
    below = weights.cumsum()
    at = np.array(shares) * below[-1]
    low, high = (
        np.searchsorted(below, at, side).clip(max=len(values) - 1) for side in ("left", "right")
    )
    return list(values[low] / 2 + values[high] / 2)


def levels(
    name: str, values: pl.Series, counts: pl.DataFrame, fewest: int, split: Splitter | None
) -> ColumnSummary:
    """Return the shares of a column's levels or, given the way to `split` its cells, of its tags.

    For each cluster's `index` and each cell's `level`, `counts` has the rows as `WEIGHT`. It also
    has how many of them were `drawn`, which is all of them where the counts are exact.
    """
    counts = counts.with_columns(_as_levels(counts["level"])).drop_nulls("level")
    held, drawn = pl.col(WEIGHT), pl.col("drawn")
    known, all_drawn = counts[WEIGHT].sum(), counts["drawn"].sum()
    sizes = counts.drop_nulls("index").group_by("index").agg(size=held.sum(), n=drawn.sum())
    if split:
        counts = counts.with_columns(tags_of(pl.col("level"), split)).explode("level")
        counts = counts.drop_nulls("level").group_by("index", "level").sum()
    totals = counts.group_by("level").agg(drawn.sum(), everywhere=held.sum())
    totals = totals.sort("everywhere", "level", descending=True)
    few, is_boolean = totals.height <= ALL_LEVELS, values.dtype == pl.Boolean
    shown = totals.filter(drawn >= fewest).drop("drawn")
    if is_boolean:
        shown = pl.DataFrame(
            {"level": "true", "everywhere": totals.filter(level="true")["everywhere"].sum()}
        )
    if few:
        # Every cluster lists every level, even one that it lacks.
        cells = sizes.join(shown, how="cross").join(counts, on=["index", "level"], how="left")
    else:
        cells = counts.join(sizes, on="index").join(shown, on="level")
    held = held.fill_null(0)
    cells = cells.with_columns(
        value=(held / pl.col("size")).clip(0, 1),
        overall=(pl.col("everywhere") / known).clip(0, 1),
        elsewhere=(pl.col("everywhere") - held) / (known - pl.col("size")).clip(1),
        others=all_drawn - pl.col("n"),
    ).with_columns(
        lead=pl.col("value") - pl.col("elsewhere"), z=_z("value", "elsewhere", "n", "others")
    )
    # Of many levels, the most over-represented by ratio would be the rarest.
    cells = cells.sort("index", "z", "level", descending=[False, True, False])
    if not few:
        cells = cells.filter(pl.col("lead") > 0).group_by("index", maintain_order=True).head(LISTED)
    low, high = share_interval(cells["value"].to_numpy(), cells["n"].to_numpy())
    rows = cells.select(
        "index", "level", "value", "overall", statistic=pl.lit("share"), low=low, high=high
    )
    if split:
        return ColumnSummary(rows, _tag_traits(name, cells), _tag_bins(values, cells, split))
    common = [*totals["level"].head(3 * _BINS)]
    bins = _as_levels(values).replace_strict(common, range(len(common)), default=len(common))
    return ColumnSummary(rows, _level_traits(name, cells, is_boolean), bins.to_numpy())


def _as_levels(values: pl.Series) -> pl.Series:
    """Return values as text, spelt as labels are: the code 11.0 is "11"."""
    return label_text(only_finite(values))


def _level_traits(name: str, cells: pl.DataFrame, is_boolean: bool) -> dict[int, Trait]:
    """Return a trait for each cluster whose first level in `cells` clearly stands out."""
    traits, shortener = {}, Shortener(lambda: cells["level"].unique())
    for row in cells.group_by("index", maintain_order=True).first().iter_rows(named=True):
        # A boolean also sets a cluster apart by being true less often.
        if (abs(row["z"]) if is_boolean else row["z"]) < _SURE:
            continue
        if is_boolean:
            level = "true"
            phrase = _bare(name) if row["lead"] > 0 else f"not {_bare(name)}"
        elif not row["level"].strip():
            level, phrase = "empty", f"no {_bare(name)}"
        else:
            level = f"“{shortened(row['level'], shortener=shortener)}”"
            phrase = f"{_bare(name)} {row['level']}"
            # Of a long question and its answer, the answer says more.
            phrase = row["level"] if len(phrase) > LONGEST_NAME else phrase
        text = f"{name} is {level} for {_shares(row['value'], row['overall'])}"
        traits[row["index"]] = Trait(abs(row["lead"]), text, [phrase])
    return traits


def _tag_traits(name: str, cells: pl.DataFrame) -> dict[int, Trait]:
    """Return a trait for each cluster that lists some tags clearly more often than others do."""
    traits, shortener = {}, Shortener(lambda: cells["level"].unique())
    clear = cells.filter(pl.col("z") >= _SURE, pl.col("lead").round(9) >= NOTABLE)
    clear = clear.sort(pl.col("lead").round(9), descending=True, maintain_order=True)
    for (index,), tags in clear.partition_by("index", as_dict=True).items():
        said = [
            f"“{shortened(tag, shortener=shortener)}” for {_shares(share, overall)}"
            for tag, share, overall in tags.select("level", "value", "overall").head(2).iter_rows()
        ]
        traits[index] = Trait(
            tags["lead"][0], f"{name} lists {joined(said)}", tags["level"].to_list()
        )
    return traits


def _tag_bins(values: pl.Series, cells: pl.DataFrame, split: Splitter) -> Ints:
    """Put each sampled row in the bin of its tag that stands out most in any cluster."""
    best = cells.sort("z", "level", descending=True)["level"].unique(maintain_order=True)
    best = best.head(3 * _BINS)
    rank = pl.element().replace_strict(best, range(len(best)), default=len(best))
    first = tags_of(pl.first(), split).list.eval(rank).list.min().fill_null(len(best) + 1)
    return values.to_frame().select(first.cast(pl.Int64)).to_series().to_numpy()


def _z(share: str, other_share: str, size: str, other_size: str) -> pl.Expr:
    """Return the difference of two shares in standard errors, or 0 where it has none."""
    one, other, n, m = (
        pl.col(name).cast(pl.Float64) for name in (share, other_share, size, other_size)
    )
    pooled = (one * n + other * m) / (n + m)
    return ((one - other) / (pooled * (1 - pooled) * (1 / n + 1 / m)).sqrt()).fill_nan(0).round(9)


def with_missing(name: str, summary: ColumnSummary, known: Floats, rows: Floats) -> ColumnSummary:
    """Return a summary that also says how often the column has no value.

    `rows` counts each listed cluster's rows and then all rows. `known` counts those with a value.
    """
    if known[-1] == rows[-1]:
        return summary
    missing = pl.col("missing")
    cells = pl.DataFrame({"size": rows[:-1], "missing": (rows - known)[:-1]})
    cells = cells.with_columns(index=pl.int_range(pl.len()), others=rows[-1] - pl.col("size"))
    cells = cells.with_columns(
        value=missing / pl.col("size"),
        overall=(rows[-1] - known[-1]) / rows[-1],
        elsewhere=(rows[-1] - known[-1] - missing) / pl.col("others").clip(1),
    ).with_columns(z=_z("value", "elsewhere", "size", "others"))

    traits = {}
    for row in cells.iter_rows(named=True):
        share, overall, lead = row["value"], row["overall"], row["value"] - row["elsewhere"]
        options = []
        if of_values := summary.traits.get(row["index"]):
            # The values speak only for the rows that have one.
            text = of_values.text
            if share >= OFTEN_MISSING:
                text += f", among the {percent(1 - share)} where it is filled in"
            options.append(of_values._replace(strength=of_values.strength * (1 - share), text=text))
        if row["z"] >= _SURE:
            text = f"{name} is missing for {_shares(share, overall)}"
            options.append(Trait(lead, text, [f"no {_bare(name)}"]))
        elif row["z"] <= -_SURE and not any(trait.strength >= NOTABLE for trait in options):
            text = f"{name} is filled in for {_shares(1 - share, 1 - overall)}"
            options.append(Trait(-lead, text, [f"has {_bare(name)}"]))
        if options:
            traits[row["index"]] = max(options, key=lambda trait: trait.strength)

    cells = cells.filter(missing > 0)
    low, high = share_interval(cells["value"].to_numpy(), cells["size"].to_numpy())
    added = cells.select(
        "index", "value", "overall", statistic=pl.lit("missing"), low=low, high=high
    )
    return summary._replace(rows=pl.concat([summary.rows, added], how="diagonal"), traits=traits)


def _shares(own: float, overall: float) -> str:
    written, of_all = told_apart([own, overall], as_percent=True)
    return f"{written} (everyone: {of_all})"
