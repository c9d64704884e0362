"""Which files count is the same on disk and in a store, by folder, glob or list."""

import json
from itertools import count

import polars as pl
import pytest

import clusterreport as cr
from tests.sources.reading import opened, read, refusal, write
from tests.sources.test_cloud import put, store  # noqa: F401

_exports = count()


@pytest.fixture(params=["disk", pytest.param("s3", marks=pytest.mark.slow)])
def export(request, tmp_path):
    """Store files, in which a number stands for Parquet with that one value; return the root."""

    def stored(files):
        name = f"listing-{next(_exports)}"
        for path, content in files.items():
            content = {"a": [content]} if isinstance(content, int) else content
            if request.param == "s3":
                put(request.getfixturevalue("store"), f"{name}/{path}", content)
            else:
                write(tmp_path / name / path, content)
        return f"s3://exports/{name}" if request.param == "s3" else f"{tmp_path}/{name}"

    return stored


def warned(data):
    return {s.reason: s.number for s in opened(data, "a").origin.skipped if s.could_hold_data}


def manifest(*names, base="s3://b/p/"):
    return json.dumps({"entries": [{"url": base + name} for name in names]})


@pytest.mark.parametrize("null", ["__NULL__", "_NULL_", "day=NULL", "__HIVE_DEFAULT_PARTITION__"])
@pytest.mark.parametrize("content", [1, "a\n1\n"])
def test_a_null_partition_is_data(export, null, content):
    root = export({"day=1/part": content, f"{null}/part": content})
    for data in (root, f"{root}/*/part"):
        assert set(read(data, "day")[0]) == {"1", None}
        assert not warned(data)
    assert read(root, "day", where="day IS NULL") == [[None]]


@pytest.mark.parametrize("name", ["eu_manifest.csv", "manifest.csv", "manifest"])
def test_data_may_be_named_like_a_manifest(export, name):
    assert read(export({name: "a,b\n1,x/y\n", "us.csv": "a,b\n2,z\n"}), "a") == [["1", "2"]]


def test_a_manifest_lists_whole_paths(export):
    parts = {"k=1/0000.parquet": 1, "k=2/0000.parquet": 2, "k=2/0001.parquet": 3}
    root = export(parts | {"manifest": manifest("k=1/0000.parquet", "k=2/0001.parquet")})
    for data in (root, f"{root}/*/*.parquet", [f"{root}/{part}" for part in parts]):
        assert (read(data, "a"), warned(data)) == ([["1", "3"]], {"not_in_manifest": 1})
    assert read(f"{root}/k=2", "a") == [["3"]]
    assert read(f"{root}/k=2/0000.parquet", "a") == [["2"]]

    root = export(parts | {"manifest": manifest("k=1/0000.parquet", "k=1/0001.parquet")})
    for data in (root, f"{root}/k=1", f"{root}/*/*.parquet"):
        assert "k=1/0001.parquet, which is missing" in refusal(data, "a")
    assert "manifest doesn't list" in refusal(f"{root}/k=2", "a")


def test_a_manifest_rules_its_own_unload_only(export):
    files = {"eu_0": 1, "eu_1": 2, "us_0": 3, "eu_manifest": manifest("eu_0", base="s3://b/k=1/")}
    assert read(export(files), "a") == [["1", "3"]]
    assert read(export({"0": 1, "1": 2, "query-manifest.csv": "s3://b/p/1\n"}), "a") == [["2"]]


@pytest.mark.parametrize("markers", ["", "k=1/"])
def test_databricks_markers_hold_however_the_parts_are_reached(export, markers):
    parts = {f"k=1/part-0-tid-{job}-c000.parquet": job for job in (1, 2, 3)}
    removed = "k=1/part-0-tid-1-c000.parquet".removeprefix(markers)
    files = {f"{markers}_started_{job}": "" for job in (1, 2, 3)}
    files[f"{markers}_committed_1"] = '{"removed": []}'
    files[f"{markers}_committed_2"] = json.dumps({"removed": [removed]})
    root = export(parts | files)
    listed = [f"{root}/{part}" for part in parts]
    for data in (root, f"{root}/k=1", f"{root}/*/*.parquet", f"{root}/k=1/part-*", listed):
        assert (read(data, "a"), warned(data)) == ([["2"]], {"unfinished": 1, "overwritten": 1})


@pytest.mark.parametrize(
    ("name", "marker"),
    [
        ("Delta", "_delta_log/0.json"),
        ("Iceberg", "metadata/v2.metadata.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
    ],
)
def test_no_part_of_a_table_with_a_log_is_read_as_files(export, name, marker):
    parts = {"t/data/0a/k=1/old.parquet": 1, "t/data/0a/k=1/new.parquet": 2}
    root = export(parts | {f"t/{marker}": "{}"})
    for inside in ("", "/t/data", "/t/data/0a/k=1/", "/t/data/*/*/*.parquet", "/**/*.parquet"):
        assert f"{name} table" in refusal(root + inside, "a")
    assert f"{name} table" in refusal([f"{root}/{part}" for part in parts], "a")


def test_only_what_could_hold_data_is_warned_of(export):
    harmless = ["_SUCCESS", "_metadata", ".0.parquet.crc", ".DS_Store", ".git/HEAD", "README.md"]
    files = {"0.parquet": 1, "1.parquet": ""} | dict.fromkeys(harmless, "x")
    assert not warned(export(files))
    more = {"_temporary/0/part": 2, ".old/0.parquet": 3, "_2.parquet": 4, "more.json": '{"a": 1}'}
    assert warned(export(files | more)) == {"hidden": 3, "other_format": 1}


def test_a_file_that_links_lead_to_is_read_once(tmp_path):
    (tmp_path / "real").mkdir()
    pl.DataFrame({"p": [0, 1, 1]}).write_parquet(tmp_path / "real/a.parquet")
    (tmp_path / "real/b.parquet").symlink_to(tmp_path / "real/a.parquet")
    (tmp_path / "linked").symlink_to(tmp_path / "real")
    paths = [tmp_path / "real", tmp_path / "linked", tmp_path / "linked/../real/a.parquet"]
    assert cr.evaluate(paths, pred="p").verdict.rows == 3
