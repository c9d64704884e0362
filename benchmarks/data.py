"""Seeded data for the benchmarks, written once and kept."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

FOLDER = Path(os.environ.get("BENCHMARK_DATA", Path(__file__).parent / "data"))
CLUSTERINGS = [f"p{index}" for index in range(8)]

_CHUNK = 2_000_000


def kept(write: Callable[..., None]) -> Callable[..., Path]:
    """Turn a function that writes to a path into one that returns it, writing at most once."""

    @wraps(write)
    def path_of(*arguments: object) -> Path:
        path = FOLDER / "-".join(map(str, (write.__name__, *arguments)))
        if not path.exists():
            FOLDER.mkdir(parents=True, exist_ok=True)
            write(partial := path.with_name(f"{path.name}-partial"), *arguments)
            partial.rename(path)
        return path

    return path_of


def _write(path: Path, rows: int, chunk: Callable[[int], pl.DataFrame], group: int = 2**18) -> None:
    step = min(_CHUNK, 8 * group)
    tables = (chunk(min(step, rows - start)).to_arrow() for start in range(0, rows, step))
    first = next(tables)
    with pq.ParquetWriter(path, first.schema, compression="zstd") as writer:
        writer.write_table(first, group)
        for table in tables:
            writer.write_table(table, group)


def _noisy(
    random: np.random.Generator, truth: np.ndarray, keep: float, other: np.ndarray
) -> np.ndarray:
    return np.where(random.random(len(truth)) < keep, truth, other)


@kept
def labels(path: Path, rows: int, clusterings: int, clusters: int, kind: str) -> None:
    """Clusterings that keep 80%, 70%, 60% ... of the truth; or, if `unrelated`, none of it."""
    random = np.random.default_rng(0)
    names = pl.Series([f"segment {code}" for code in range(clusters)])

    def chunk(size: int) -> pl.DataFrame:
        columns = {"truth": random.integers(0, clusters, size)}
        for index, name in enumerate(CLUSTERINGS[:clusterings]):
            keep = 0 if kind == "unrelated" else 0.8 - index / 10
            columns[name] = _noisy(
                random, columns["truth"], keep, random.integers(0, clusters, size)
            )
        if kind == "strings":
            return pl.DataFrame({name: names.gather(codes) for name, codes in columns.items()})
        sliced = {"slice": random.integers(0, 1000, size)} if kind == "sliced" else {}
        return pl.DataFrame(columns | sliced)

    _write(path, rows, chunk)


@kept
def rewritten(path: Path, *arguments: object) -> None:
    """The file of `labels`, with all of PyArrow's defaults."""
    original = pq.ParquetFile(labels(*arguments))
    with pq.ParquetWriter(path, original.schema_arrow) as writer:
        for batch in original.iter_batches(2**22):
            writer.write_batch(batch)


@kept
def sweep(path: Path, rows: int, clusterings: int) -> None:
    """Clusterings of 2 to 20 clusters, which each follow the same 20 groups in 70% of the rows."""
    random = np.random.default_rng(0)
    groups, counts = random.integers(0, 20, rows), [2 + index % 19 for index in range(clusterings)]
    columns = [_noisy(random, groups % k, 0.7, random.integers(0, k, rows)) for k in counts]
    pl.DataFrame(columns).write_parquet(path)


@kept
def heavy_tailed(path: Path, rows: int, ranks: int) -> None:
    """Sizes fall as 1 / rank, as in entity resolution; a fifth of the rows are misplaced."""
    random = np.random.default_rng(0)
    renamed = random.permutation(ranks)

    def chunk(size: int) -> pl.DataFrame:
        truth, other = (ranks ** random.random((2, size))).astype(np.int64) - 1
        return pl.DataFrame({"truth": truth, "p0": renamed[_noisy(random, truth, 0.8, other)]})

    _write(path, rows, chunk)


@kept
def points(path: Path, rows: int, width: int, kind: str) -> None:
    """Overlapping blobs and four clusterings of 10 to 20 clusters, none nested in another.

    `far` moves half the blobs 1e8 spreads away; `repeated` has each row about four times.
    """
    random = np.random.default_rng(0)
    centres = random.normal(0, 4 / width**0.5, (10, width))
    centres[:5] += 1e8 if kind == "far" else 0
    mixers = [random.normal(size=(width, clusters)) for clusters in (12, 15, 20)]

    def chunk(size: int) -> pl.DataFrame:
        blob = random.integers(0, 10, size)
        noise = random.normal(size=(size, width))
        if kind == "repeated":
            picked = random.integers(0, size // 4, size)
            blob, noise = blob[picked], noise[picked]
        values = centres[blob] + noise
        mixed = [((noise + centres[blob] % 1e4) @ mixer).argmax(axis=1) for mixer in mixers]
        frame = pl.DataFrame(dict(zip(CLUSTERINGS, [blob, *mixed], strict=False)))
        if width > 100:
            return frame.with_columns(x=pl.Series(values.astype(np.float32)))
        return frame.hstack(pl.DataFrame(values, [f"x{index}" for index in range(width)]))

    _write(path, rows, chunk, 2**21 // width)


@kept
def customers(path: Path, rows: int) -> None:
    """Eight segments that differ on eight amounts, a flag, a channel, churn and revenue."""
    random = np.random.default_rng(0)
    levels, channels = random.normal(3, 1, (8, 8)), pl.Series(["app", "web", "store", "phone"])

    def chunk(size: int) -> pl.DataFrame:
        segment = random.integers(0, 8, size)
        amounts = random.lognormal(levels[segment], 0.5).round(2)
        return pl.DataFrame(amounts, [f"d{index}" for index in range(8)]).with_columns(
            d8=random.random(size) < segment / 10,
            d9=channels.gather(_noisy(random, segment % 4, 0.5, random.integers(0, 4, size))),
            churn=random.random(size) < segment / 30,
            revenue=random.lognormal(segment / 3, 1).round(2),
            p0=segment,
        )

    _write(path, rows, chunk)


@kept
def shards(path: Path, count: int) -> None:
    path.mkdir(exist_ok=True)
    frame = pl.read_parquet(labels(count * 500, 1, 20, "integers"))
    for index, part in enumerate(frame.iter_slices(500)):
        part.write_parquet(path / f"part-{index:05}.parquet")


@kept
def week(path: Path, rows: int, number: int) -> None:
    """Shuffled, sparse 64-bit ids. Each week 2% are replaced, and a tenth change segment."""
    random = np.random.default_rng(number)
    ids = random.permutation(rows) + number * (rows // 50)
    segments = _noisy(random, (ids + number) % 20, 1 - number / 10, random.integers(0, 20, rows))
    scrambled = ids * 0x5851F42D4C957F2D
    pl.DataFrame({"id": scrambled, "segment": segments}).write_parquet(path)
