import datetime as dt

import polars as pl
import pytest

from tests.sources.reading import read, refusal, write

TABLE = pl.DataFrame(
    {
        "row": ["a", "b", "c"],
        "n": [9, 10, None],
        "m": [10, 9, 1],
        "x": [0.5, 10.5, 2.0],
        "code": ["007", "7", "10"],
        "day": [dt.date(2024, 1, 1), dt.date(2024, 2, 1), dt.date(2024, 3, 1)],
        "at": [dt.datetime(2024, 1, 1, hour) for hour in (1, 2, 3)],
        "ok": [True, False, True],
        "my region": ["EU", "US", "EU"],
    }
)


@pytest.fixture(params=["write_parquet", "write_csv", "write_ndjson"])
def file(request, tmp_path):
    getattr(TABLE, request.param)(tmp_path / "t")
    return tmp_path / "t"


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("n > 9", "b"),
        ("N IS NULL", "c"),
        ("n < m", "a"),
        ("n = '10'", "b"),
        ("x BETWEEN 1 AND 11 AND m IN (1, 10)", "c"),
        ("code = '007'", "a"),
        ("code > 8", "c"),
        ("day >= '2024-02-01'", "bc"),
        ("day < DATE '2024-02-01'", "a"),
        ("at > '2024-01-01 01:30:00'", "bc"),
        ("ok AND \"my region\" LIKE 'E%' -- a comment", "ac"),
        ("row = 'z'", ""),
        (pl.col("x") > 1, "bc"),
        (pl.col("day").dt.month() == 2, "b"),
    ],
    ids=str,
)
@pytest.mark.slow
def test_a_filter_means_the_same_in_every_format(file, where, rows):
    assert read(file, "row", where=where) == [list(rows)]


def test_filtering_on_a_label_leaves_its_spelling(file):
    assert read(file, "code", where="code < 8") == [["007", "7"]]


def test_text_that_looks_like_a_subquery_is_not_one():
    data = {"a": ["(SELECT 1)", "x"], "_POLARS_TMP": [1, 1]}
    assert read(data, "a", where="a <> '(SELECT 1)' AND _POLARS_TMP = 1") == [["x"]]


@pytest.mark.parametrize("day", ["01/02/2024", "2024/02/01", "1 Feb 2024", "45323"])
def test_a_date_is_not_compared_with_another_notation(tmp_path, day):
    for data in (write(tmp_path / "t.csv", f"a,day\n1,{day}\n"), {"a": [1], "day": [day]}):
        assert f"holds {day!r}, not a date" in refusal(data, "a", where="day >= '2024-01-15'")


@pytest.mark.parametrize("content", [{"a": [1]}, "a\n1\n"])
def test_zero_padded_partitions(tmp_path, content):
    for month in ("07", "10"):
        write(tmp_path / f"month={month}/part", content)
    for where in ("month = 7", "month IN (6, 7)", "month = '07'", "month < 9"):
        assert read(tmp_path, "month", where=where) == [["07"]]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("n >", "Can't filter by"),
        ("", "Can't filter by"),
        ("n > 1 ok", "Can't filter by"),
        ("n > 1) OR (1 = 1) LIMIT (1", "Can't filter by"),
        ("n > '9'", "cannot compare"),
        ("x + 1", "Boolean"),
        ("n IN (SELECT 1)", "subquery"),
        ("n = ANY (SELECT 1)", "subquery"),
        ("n NOT IN (VALUES (1))", "subquery"),
        ("dya > 1", "Did you mean 'day'"),
        ("row > 1", "in column 'row'"),
    ],
)
def test_a_bad_filter(file, where, message):
    assert message in refusal(file, "row", where=where)
