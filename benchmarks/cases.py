"""Each piece of work, its peer, and its target. A side returns values for the other to match."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import clusterreport as cr
from benchmarks import data
from clusterreport.metrics import INTRINSIC_METRICS
from clusterreport.outputs import table_writer
from clusterreport.text import counted

Values = dict[str, float]
Side = Callable[..., Values]
M = 1_000_000


@dataclass(frozen=True)
class Case:
    work: str
    files: Callable[[], list[Path]]
    ours: Side
    peer_name: str
    peer: Side
    speedup: float | None = None
    """The least that the peer's time over ours may be."""
    megabytes: int | None = None
    tolerance: float = 1e-9
    widest: float | None = None
    """Of the silhouette's interval."""
    threads: int | None = None
    growth: float | None = None
    """The most that our peak may be of the peer's."""


def evaluated(path: Path | pl.LazyFrame, clusterings: int = 1, **options: Any) -> Values:
    result = cr.evaluate(path, pred=data.CLUSTERINGS[:clusterings], **options)
    scores = result.scores
    found = {f"{name} {key}": value for name, key, value in scores[:, :3].iter_rows()}
    if undefined := [key for key, value in found.items() if value is None]:
        raise AssertionError(f"Not scored: {undefined}")
    estimates = scores.filter(metric="silhouette", exact=False)
    return found | (
        {"width": (estimates["high"] - estimates["low"]).max()} if len(estimates) else {}
    )


labelled = partial(evaluated, truth="truth")
featured = partial(evaluated, features="x*")


def sklearn_labels(path: Path, keys: tuple[str, ...] = ()) -> Values:
    import pandas as pd
    from sklearn import metrics

    scorers = {
        "rand": metrics.rand_score,
        "ari": metrics.adjusted_rand_score,
        "mi": metrics.mutual_info_score,
        "nmi": metrics.normalized_mutual_info_score,
        "ami": metrics.adjusted_mutual_info_score,
        "v_measure": metrics.v_measure_score,
        "fowlkes_mallows": metrics.fowlkes_mallows_score,
    }
    frame = pd.read_parquet(path, columns=["truth", "p0"])
    return {
        f"p0 {key}": float(scorers[key](frame["truth"], frame["p0"])) for key in keys or scorers
    }


def agreed(path: Path) -> Callable[[], Values]:
    agreement = cr.evaluate(path, pred=list(pl.read_parquet_schema(path))).agreement
    ari = agreement.filter(metric="ari").select("reference", "clustering", "value")
    return lambda: {f"{first} {second}": value for first, second, value in ari.iter_rows()}


def sklearn_pairs(path: Path) -> Values:
    from sklearn.metrics import adjusted_rand_score

    columns = {column.name: column.to_numpy() for column in pl.read_parquet(path)}
    pairs = combinations(columns, 2)
    return {f"{a} {b}": float(adjusted_rand_score(columns[a], columns[b])) for a, b in pairs}


def purity(name: str, table: pl.DataFrame) -> float:
    cells = table.group_by("truth", name).agg(pl.col("len").sum())
    return cells.group_by(name).agg(pl.col("len").max())["len"].sum() / table["len"].sum()


def group_bys(path: Path, clusterings: int = 1, by: tuple[str, ...] = ()) -> Callable[[], Values]:
    """Only the group-bys are timed. The function returned gives a purity from each, to check."""
    rows = pl.scan_parquet(path)
    tables = {
        n: rows.group_by(*by, "truth", n).len().collect() for n in data.CLUSTERINGS[:clusterings]
    }
    return lambda: {f"{name} purity": purity(name, table) for name, table in tables.items()}


def joint_group_by(rows: pl.LazyFrame) -> Callable[[], Values]:
    """Count the truth and three clusterings together, in one streaming group-by."""
    names = data.CLUSTERINGS[:3]
    table = rows.group_by("truth", *names).len().collect(engine="streaming")
    return lambda: {f"{name} purity": purity(name, table) for name in names}


def sklearn_cosine(path: Path) -> Values:
    from sklearn.metrics import silhouette_score

    frame = pl.read_parquet(path)
    score = silhouette_score(frame["x"].to_numpy(), frame["p0"], metric="cosine")
    return {"p0 silhouette": float(score)}


def sklearn_silhouettes(path: Path, clusterings: int = 1, rows: int | None = None) -> Any:
    from sklearn.metrics import silhouette_score

    frame = pl.read_parquet(path, n_rows=rows)
    points = frame["x"].to_numpy() if "x" in frame else frame.select("^x.*$").to_numpy()
    names = data.CLUSTERINGS[:clusterings]
    found = {f"{n} silhouette": float(silhouette_score(points, frame[n])) for n in names}
    if rows:
        return partial(variances, path, clusterings=1)
    # scikit-learn is itself wrong on such data, so the check is against plain differences.
    if path.name.endswith("far"):
        return lambda: {
            f"{n} silhouette": direct_silhouette(points, frame[n].to_numpy()) for n in names
        }
    return found


def without_structure(path: Path) -> Values:
    keys = [key for key in INTRINSIC_METRICS if key not in ("structure", "dbcv")]
    return featured(path, clusterings=3, metrics=keys)


def direct_silhouette(points: np.ndarray, labels: np.ndarray) -> float:
    from tests.oracles import direct_silhouettes

    return float(direct_silhouettes(points, labels).mean())


def variances(path: Path, clusterings: int) -> Values:
    rows = pl.scan_parquet(path)
    if "x" in (schema := rows.collect_schema()):
        rows = rows.select(
            "p0", pl.col("x").arr.to_struct([f"x{i}" for i in range(schema["x"].size)])
        ).unnest("x")
    squares = pl.col("^x.*$").cast(pl.Float64).var(ddof=0) * pl.len()
    table = rows.group_by("p0").agg(squares, pl.len()).collect()
    return {"p0 within_variance": table.select("^x.*$").sum_horizontal().sum() / table["len"].sum()}


def described(path: Path) -> Values:
    result = cr.evaluate(path, pred="p0", describe="d?", outcome="churn", value="revenue")
    means = result.descriptions.filter(
        (pl.col("statistic") == "mean") | pl.col("level").is_in(["true", "app"])
    )
    revenue = result.clusters.select(
        "cluster", pl.lit("revenue"), pl.col("value_total") / pl.col("size")
    )
    rows = (*means.select("cluster", "column", "value").rows(), *revenue.rows())
    return {f"{cluster} {column}": value for cluster, column, value in rows}


def group_means(path: Path) -> Values:
    rows = pl.scan_parquet(path).with_columns(pl.col("d9") == "app")
    means = rows.group_by("p0").mean().collect().unpivot(index="p0")
    return {f"{cluster} {column}": value for cluster, column, value in means.rows()}


def described_texts(path: Path) -> Values:
    """Write the records as the command line does. `result.records` would hold them all."""
    result = cr.evaluate(path, pred="p0", describe="text", id="id")
    with tempfile.TemporaryDirectory() as folder:
        records = Path(folder) / "records.parquet"
        table_writer(records)(result._batches("records"), records)
        return {"rows": pl.scan_parquet(records).select(pl.len()).collect().item()}


def copied(path: Path) -> Values:
    with tempfile.TemporaryDirectory() as folder:
        pl.scan_parquet(path).sink_parquet(copy := Path(folder) / "copy.parquet")
        return {"rows": pl.scan_parquet(copy).select(pl.len()).collect().item()}


def compared(before: Path, after: Path) -> Values:
    membership = cr.compare(before, after, id="id", label="segment").membership
    return {"both": membership.both, "left": membership.left, "entered": membership.entered}


def full_join(before: Path, after: Path) -> Values:
    joined = pl.scan_parquet(before).join(pl.scan_parquet(after), on="id", how="full")
    table = joined.group_by("segment", "segment_right").len().collect()
    return {
        "both": table.drop_nulls()["len"].sum(),
        "left": table.filter(pl.col("segment_right").is_null())["len"].sum(),
        "entered": table.filter(pl.col("segment").is_null())["len"].sum(),
    }


def with_truth_data(data: Path, truth: Path) -> Values:
    result = cr.evaluate(
        data, pred="segment", truth="segment", truth_data=truth, id="id", metrics="ari"
    )
    return {"both": result.scores["rows"][0]}


def inner_join(before: Path, after: Path) -> Values:
    joined = pl.scan_parquet(before).join(pl.scan_parquet(after), on="id")
    return {"both": joined.group_by("segment", "segment_right").len().collect()["len"].sum()}


def refused(path: Path, cause: str, **options: Any) -> Values:
    try:
        cr.evaluate(path, truth="truth", pred="p*", **options)
    except cr.InputError as error:
        return {"refused": float(cause in str(error))}
    return {"refused": 0.0}


def read_whole(path: Path) -> Values:
    return {"refused": float(pl.read_parquet(path).height > 0)}


def too_tangled(path: Path) -> Values:
    (reason,) = cr.evaluate(path, truth="truth", pred="p0", metrics="nca").scores["reason"]
    return {"past_limit": float(reason == "past_limit")}


def sklearn_nmi(path: Path) -> Values:
    sklearn_labels(path, ("nmi",))
    return {"past_limit": 1.0}


def python(*arguments: str) -> Values:
    with tempfile.TemporaryDirectory() as folder:
        page = ["-o", f"{folder}/report.html"] if "demo" in arguments else []
        subprocess.run([sys.executable, *arguments, *page], check=True, capture_output=True)
    return {}


def one(make: Callable[..., Path], *arguments: object) -> Callable[[], list[Path]]:
    return lambda: [make(*arguments)]


def against_group_bys(
    work: str, files: Callable[[], list[Path]], clusterings: int, **targets: Any
) -> Case:
    ours, peer = (partial(side, clusterings=clusterings) for side in (labelled, group_bys))
    return Case(work, files, ours, "bare Polars group-bys", peer, **targets)


def flat(make: Callable[..., Path], groups: str, threads: int) -> Case:
    def ours(index: int, *paths: Path) -> Values:
        labelled(paths[index], clusterings=3)
        return {}

    return Case(
        f"100M rows, 3 clusterings, row groups of {groups}, {threads} threads",
        lambda: [make(rows * M, 3, 20, "integers") for rows in (100, 20)],
        partial(ours, 0),
        "20M rows",
        partial(ours, 1),
        megabytes=700,
        threads=threads,
        growth=1.25,
    )


def lazy(kind: str, query: Callable[[Path], pl.LazyFrame]) -> Case:
    return Case(
        f"100M rows, 3 clusterings, as a {kind} `LazyFrame`",
        one(data.labels, 100 * M, 3, 20, "integers"),
        lambda path: labelled(query(path), clusterings=3),
        "one streaming Polars group-by",
        lambda path: joint_group_by(query(path)),
        1 / 1.3,
        megabytes=700,
    )


def wide(width: int, **targets: Any) -> Case:
    return Case(
        f"20,000 x {width:,} embedding, cosine, default scores",
        one(data.points, 20_000, width, "blobs"),
        partial(featured, distance="cosine"),
        "scikit-learn's silhouette",
        sklearn_cosine,
        tolerance=1e-6,
        **targets,
    )


def weeks(rows: int, kind: str) -> Callable[[], list[Path]]:
    return lambda: [data.week(rows, number, kind) for number in (0, 1)]


def silhouette(rows: int, width: int, kind: str, clusterings: int, speedup: float) -> Case:
    return Case(
        f"exact silhouette, {rows:,} x {width}, {kind}, {counted(clusterings, 'clustering')}",
        one(data.points, rows, width, kind),
        partial(featured, clusterings=clusterings, metrics="silhouette"),
        "scikit-learn",
        partial(sklearn_silhouettes, clusterings=clusterings),
        speedup,
        tolerance=1e-6,
    )


def intrinsic(work: str, rows: int, width: int, clusterings: int, **targets: Any) -> Case:
    ours, peer = (
        partial(featured, clusterings=clusterings),
        partial(sklearn_silhouettes, rows=40_000),
    )
    peer_name = "scikit-learn's silhouette on 40,000 rows"
    return Case(work, one(data.points, rows, width, "blobs"), ours, peer_name, peer, **targets)


CASES = {
    "labels": Case(
        "10M rows, 20 clusters, all label metrics",
        one(data.labels, 10 * M, 1, 20, "integers"),
        labelled,
        "pandas + scikit-learn, seven metrics",
        sklearn_labels,
        150,
    ),
    "integers-10m": against_group_bys(
        "10M rows, 3 clusterings, integer labels", one(data.labels, 10 * M, 3, 20, "integers"), 3
    ),
    "integers": against_group_bys(
        "100M rows, 3 clusterings, integer labels",
        one(data.labels, 100 * M, 3, 20, "integers"),
        3,
        speedup=1 / 1.1,
        megabytes=700,
    ),
    "strings": against_group_bys(
        "100M rows, 3 clusterings, string labels",
        one(data.labels, 100 * M, 3, 20, "strings"),
        3,
        speedup=1 / 1.3,
        megabytes=700,
    ),
    "lazy": lazy("plain", pl.scan_parquet),
    "lazy-filtered": lazy("filtered", lambda path: pl.scan_parquet(path).filter(pl.col("p2") != 0)),
    "unrelated": against_group_bys(
        "100M rows, 8 unrelated clusterings of 50 clusters",
        one(data.labels, 100 * M, 8, 50, "unrelated"),
        8,
        megabytes=1500,
    ),
    "lazy-unrelated": Case(
        "100M rows, 8 unrelated clusterings, as a plain `LazyFrame`",
        one(data.labels, 100 * M, 8, 50, "unrelated"),
        lambda path: labelled(pl.scan_parquet(path), clusterings=8),
        "the same, given the file's path",
        partial(labelled, clusterings=8),
        megabytes=1500,
    ),
    "pairs": Case(
        "100 clusterings of 2,000 rows, all label metrics for the 4,950 pairs",
        one(data.sweep, 2000, 100),
        agreed,
        "scikit-learn, ARI alone",
        sklearn_pairs,
        1,
    ),
    "ami": Case(
        "130,000 rows, 15,000 heavy-tailed clusters a side, AMI",
        one(data.heavy_tailed, 130_000, 23_000),
        partial(labelled, metrics="ami"),
        "scikit-learn",
        partial(sklearn_labels, keys=("ami",)),
        150,
    ),
    "many": against_group_bys(
        "10M rows, 2M heavy-tailed clusters a side, all label metrics",
        one(data.heavy_tailed, 10 * M, 10 * M),
        1,
        speedup=1 / 10,
        megabytes=2000,
    ),
    "silhouette": silhouette(40_000, 16, "blobs", 1, 8),
    "silhouette-4": silhouette(40_000, 16, "blobs", 4, 20),
    "silhouette-wide": silhouette(20_000, 384, "blobs", 1, 5),
    "silhouette-wide-4": silhouette(20_000, 384, "blobs", 4, 17),
    "silhouette-repeated": silhouette(40_000, 16, "repeated", 1, 8),
    "silhouette-far": silhouette(40_000, 16, "far", 1, 4),
    "silhouette-far-4": silhouette(40_000, 16, "far", 4, 12),
    "intrinsic-1m": intrinsic("1M x 16, 3 clusterings, all intrinsic metrics", M, 16, 3),
    "structure": Case(
        "The same, for the cost of `structure` and its test for gaps between clusters",
        one(data.points, M, 16, "blobs"),
        partial(featured, clusterings=3),
        "all but `structure`",
        without_structure,
        1 / 1.5,
    ),
    "intrinsic": intrinsic(
        "10M x 16, 3 clusterings, all intrinsic metrics",
        10 * M,
        16,
        3,
        speedup=1,
        megabytes=1500,
        widest=0.01,
    ),
    "embeddings": intrinsic("1M x 384 embedding, all intrinsic metrics", M, 384, 1, megabytes=1500),
    "embeddings-1536": wide(1536, speedup=2, megabytes=1000),
    "embeddings-3072": wide(3072, megabytes=1500),
    "texts": Case(
        "Describing 1M texts of 2 kB, and writing their records",
        one(data.texts, M),
        described_texts,
        "Polars, copying the file",
        copied,
        megabytes=700,
    ),
    "describe": Case(
        "10M rows, 10 described columns, an outcome and a value",
        one(data.customers, 10 * M),
        described,
        "bare Polars group-by of the means",
        group_means,
        1 / 3,
        megabytes=1000,
    ),
    "slices": Case(
        "10M rows, all label metrics in 1,000 slices",
        one(data.labels, 10 * M, 1, 20, "sliced"),
        partial(labelled, by="slice"),
        "bare Polars group-by",
        partial(group_bys, by=("slice",)),
        1 / 3,
    ),
    "shards": against_group_bys(
        "2,000 shards of 500 rows", one(data.shards, 2000), 1, speedup=1 / 2
    ),
    "compare": Case(
        "compare, two shuffled 50M-row exports",
        weeks(50 * M, "integers"),
        compared,
        "bare Polars full join and group-by",
        full_join,
        1 / 1.5,
        3000,
    ),
    **{
        f"compare-text-{rows}m": Case(
            f"compare, two {rows}M-row exports with 37-byte text ids",
            weeks(rows * M, "text"),
            compared,
            "bare Polars full join and group-by",
            full_join,
            megabytes=megabytes,
        )
        for rows, megabytes in ((10, 1200), (50, 1500))
    },
    "truth-data": Case(
        "`truth_data` of 10M such ids",
        weeks(10 * M, "text"),
        with_truth_data,
        "bare Polars join and group-by",
        inner_join,
        megabytes=1200,
    ),
    **{
        f"flat-{name}-{threads}": flat(make, groups, threads)
        for name, make, groups in (
            ("small", data.small_groups, "100,000"),
            ("large", data.labels, "a million"),
        )
        for threads in (2, 32, 64)
    },
    "intrinsic-32": intrinsic(
        "10M x 16, 3 clusterings, all intrinsic metrics, 32 threads",
        10 * M,
        16,
        3,
        megabytes=1500,
        threads=32,
    ),
    "id-as-by": Case(
        "Refusing an id column as `by`, 10M rows",
        one(data.scattered, 10 * M, 3, 20),
        partial(refused, cause="'by' is limited", by="id"),
        "reading the file",
        read_whole,
        megabytes=600,
    ),
    "too-many-cells": Case(
        "Refusing 100 clusterings of 300,000 rows, with 150,000 labels each",
        one(data.scattered, 300_000, 100, 150_000),
        partial(refused, cause="combinations"),
        "reading the file",
        read_whole,
        megabytes=2000,
    ),
    "too-tangled": Case(
        "`nca` past its limit: 300,000 rows, 30,000 random labels a side",
        one(data.scattered, 300_000, 1, 30_000),
        too_tangled,
        "scikit-learn, NMI",
        sklearn_nmi,
        1 / 8,
    ),
    "demo": Case(
        "`clusterreport demo`, imports included",
        list,
        partial(python, "-m", "clusterreport", "demo"),
        "`import polars, altair`",
        partial(python, "-c", "import polars, altair"),
        1 / 6,
    ),
}
