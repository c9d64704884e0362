"""One random table, in every format and layout, gives the same rows and the same scores."""

import gzip
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score

import clusterreport as cr
from tests.sources.reading import read, write

NAMES = ["007", "7", "1.1", "1.10", "NA", "é", "è", 'a "b", c', "x;y|z", "two\nlines", "truth"]


def random_table(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(40, 300))
    frame = pl.DataFrame(
        {
            "id": 2**53 + np.arange(rows),
            "truth": rng.choice(NAMES, rows),
            "pred": rng.integers(-1, 4, rows),
            "part": rng.choice(["007", "7", "a b"], rows),
            "x": rng.normal(size=rows) * 1000,
            "y": rng.integers(-5000, 5000, rows),
        }
    )
    return frame.with_columns(pl.when(pl.Series(rng.random(rows) > 0.1)).then("pred").alias("pred"))


def drifting(frame, path):
    path.mkdir()
    for index, dtype in enumerate([pl.Int8, pl.Float64, pl.Decimal(9, 2), pl.String]):
        shard = frame.gather_every(4, index).cast({"pred": dtype})
        shard.select(shard.columns[:: (-1) ** index]).write_parquet(path / f"{index}.parquet")


def hive(writer):
    def layout(frame, path):
        for (part,), shard in frame.partition_by("part", as_dict=True, include_key=False).items():
            getattr(shard, writer)(write(path / f"part={part.replace(' ', '%20')}/0", b""))

    return layout


LAYOUTS = {
    "parquet": pl.DataFrame.write_parquet,
    "arrow": pl.DataFrame.write_ipc,
    "arrow stream": pl.DataFrame.write_ipc_stream,
    "csv": pl.DataFrame.write_csv,
    "json lines": pl.DataFrame.write_ndjson,
    "delta": pl.DataFrame.write_delta,
    "tsv.gz": lambda frame, path: write(
        path, gzip.compress(frame.write_csv(separator="\t", null_value=r"\N").encode())
    ),
    "european": lambda frame, path: frame.write_csv(
        path, separator=";", decimal_comma=True, include_bom=True, line_terminator="\r\n"
    ),
    "pandas csv": lambda frame, path: frame.to_pandas().to_csv(path),
    "snowflake": lambda frame, path: (
        frame.cast({"pred": pl.Decimal(38, 0), "y": pl.Decimal(12, 2)})
        .rename(str.upper)
        .write_parquet(path)
    ),
    "excel": lambda frame, path: frame.cast({"id": pl.String}).write_excel(path),
    "drifting": drifting,
    "hive parquet": hive("write_parquet"),
    "hive csv": hive("write_csv"),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.slow
def test_every_layout(tmp_path, layout, seed):
    frame = random_table(seed)
    path = tmp_path / ("t.xlsx" if layout == "excel" else "t")
    LAYOUTS[layout](frame, path)

    columns = read(path, "truth", "pred", "part", id=["id"], features=["x", "y"])
    found = sorted(zip(*columns, strict=True), key=lambda row: row[3])
    labels = frame.select("truth", "pred", "part", "id").cast(pl.String)
    assert [row[:4] for row in found] == labels.rows()
    # Excel's writer keeps 16 digits.
    np.testing.assert_allclose([row[4:] for row in found], frame["x", "y"], rtol=1e-15)

    options = {"metrics": ["ari", "silhouette"], "noise": "drop", "where": "y > -4000"}
    result = cr.evaluate(path, truth="truth", pred="pred", features=["x", "y"], **options)
    kept = frame.filter(pl.col("pred") != -1, pl.col("y") > -4000)
    ari = adjusted_rand_score(kept["truth"].to_list(), kept["pred"])
    assert result.score("ari") == pytest.approx(ari, abs=1e-12)
    silhouette = silhouette_score(kept["x", "y"].to_numpy(), kept["pred"])
    assert result.score("silhouette") == pytest.approx(silhouette, abs=1e-6)


def test_a_file_that_makes_polars_panic_is_not_scored_in_part(tmp_path):
    for _ in range(2):
        pl.DataFrame({"truth": [1, 2], "pred": [1, 2]}).write_delta(tmp_path, mode="append")
    for part in tmp_path.glob("*.parquet"):
        whole = part.read_bytes()
        part.write_bytes(whole[:20])
        with pytest.raises(cr.InputError, match=part.name):
            cr.evaluate(tmp_path, truth="truth", pred="pred")
        part.write_bytes(whole)


@pytest.mark.parametrize("noise", [-1, -1.0, "-1", Decimal("-1.00")])
def test_the_noise_label_in_any_type(noise):
    pred = [type(noise)(label) for label in (1, 1, 2, 2)] + [noise, noise]
    data = pl.DataFrame({"truth": [1, 1, 2, 2, 1, 2], "pred": pred})
    assert cr.evaluate(data, truth="truth", pred="pred", noise="drop").score("ari") == 1
