import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from clusterreport.options import Reading
from clusterreport.sources import input_files, label_like
from tests.sources.reading import collected, opened, read, refusal


@pytest.mark.parametrize("make", [dict, pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_every_kind_of_table(make):
    data = make({"a": [1, None, 3], "s": ["x", "y", None], "f": [1, 2, 3]})
    assert read(data, "a", "s", features=["f"]) == [["1", None, "3"], ["x", "y", None], [1, 2, 3]]
    assert input_files(data) == ()


def test_labels_keep_their_types_but_categories_become_strings():
    data = pl.DataFrame(
        {"i": [1], "c": ["a"], "e": ["a"], "n": [None]},
        schema={"i": pl.Int8, "c": pl.Categorical, "e": pl.Enum(["a"]), "n": pl.Null},
    )
    dtypes = opened(data, "i", "c", "e", "n").frame.collect_schema().dtypes()
    assert dtypes == [pl.Int8, pl.String, pl.String, pl.String]


@pytest.mark.parametrize("where", [None, "a = 2"])
def test_names_that_polars_takes_for_patterns(where):
    data = pl.DataFrame({"^a$": [1], "a": [2], "*": [3], "pred_0": [4]})
    found = read(data, "^a$", "*", "pred_0", "a", "a", where=where)
    assert found == [["1"], ["3"], ["4"], ["2"], ["2"]]


def test_a_one_shot_reader_serves_several_passes_and_says_when_it_is_spent():
    reader = pa.table({"a": [1, 2]}).to_reader()
    source = opened(reader, "a")
    assert collected(source) == collected(source) == [["1", "2"]]
    assert "only once" in refusal(reader, "a")


def test_pandas_as_it_comes():
    key = uuid.UUID(int=5)
    data = pd.DataFrame(
        {
            0: [1.0, np.nan],
            "mixed": [2**53 + 1, 0.5],
            "objects": [key, pd.NA],
            "kind": pd.Categorical([7, None]),
            "masked": pd.array([1, None], dtype="Int64"),
            "unused": [object(), {}],
        },
        index=pd.Index([10, 11], name="user"),
    )
    data["mixed"] = pd.Series([2**53 + 1, 0.5], dtype=object, index=data.index)
    assert read(data, "0", "mixed", "objects", "kind", "masked", id=["user"]) == [
        ["1", None],
        ["9007199254740993", "0.5"],
        [str(key), None],
        ["7", None],
        ["1", None],
        ["10", "11"],
    ]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.array(["a", "b"]), ["a", "b"]),
        (np.array(["a", np.nan], dtype=object), ["a", None]),
        (np.ma.array([1, 2], mask=[False, True]), ["1", None]),
        (np.array([[1], [2]]), ["1", "2"]),
        ([np.int32(1), np.int32(2)], ["1", "2"]),
        ([-1, "a"], ["-1", "a"]),
        (range(2), ["0", "1"]),
    ],
)
def test_arrays_of_labels(values, expected):
    assert read({"a": values}, "a") == [expected]


def test_features_may_mix_integers_and_floats_or_be_decimals():
    data = {"x": [1, 2.5], "d": [Decimal("0.1"), Decimal("0.25")], "b": [True, False]}
    assert read(data, features=["x", "d", "b"]) == [[1, 2.5], [0.1, 0.25], [1, 0]]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"a": [1], "x": [1, 2]}, {"features": ["x"]}, "'a' has 1 rows and 'x' has 2"),
        ({"a": [1], "x": ["1"]}, {"features": ["x"]}, "'x' of the data frame must be numeric"),
        ({"a": [1], "x": ["1"]}, {"count": "x"}, "must be numeric"),
        ({"a": [[1, 2]]}, {}, "one number or string in each row"),
        ({"a": 1}, {}, "must be an array or a list"),
        ({"a": [1]}, {"separator": ";"}, "'separator' is for CSV"),
        ({"a": [1]}, {"table": "t"}, "'table' is for database URLs"),
        (np.zeros(3), {}, "type ndarray"),
        (pl.LazyFrame({"a": ["x"]}).cast(pl.Int64), {}, "Can't read the data frame"),
    ],
)
def test_refusals(data, options, message):
    assert message in refusal(data, "a", **options)


def test_label_like(tmp_path):
    rows = np.arange(60)
    data = pl.DataFrame(
        {"id": rows, "k": rows % 3, "x": rows % 4 / 3, "tier": ["a", "b"] * 30, "f": rows % 2 * 1.0}
    )
    data.write_csv(tmp_path / "t.csv", separator=";")
    for source in (data, tmp_path / "t.csv"):
        assert label_like(source, Reading()) == ["k", "tier", "f"]
