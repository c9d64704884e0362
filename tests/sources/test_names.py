import pytest

from clusterreport.errors import InputError
from clusterreport.sources.names import resolve
from clusterreport.sources.secrets import redact
from clusterreport.sources.source import Columns


def test_an_exact_name_wins_and_another_case_serves_where_unambiguous():
    found = resolve(Columns(pred=("a", "tier", "a"), count="n"), ["A", "a", "TIER", "N"], "t")
    assert found == Columns(pred=("a", "TIER", "a"), methods=("a", "TIER", "a"), count="N")


def test_patterns_leave_out_the_other_roles_and_repeat_nothing():
    available = ["s_label", "s_id", "s_n", "s_1", "s_2", "t"]
    asked = Columns(pred=("s_label",), id=("s_id",), count="s_n", features=("s_2", "S_*"))
    assert resolve(asked, available, "t").features == ("s_2", "s_1")


def test_a_name_that_looks_like_a_pattern_is_literal_and_so_are_brackets():
    assert resolve(Columns(features=("*",)), ["*", "x"], "t").features == ("*",)
    assert resolve(Columns(features=("x[*]",)), ["x[1]", "x1"], "t").features == ("x[1]",)


@pytest.mark.parametrize(
    ("columns", "available", "message"),
    [
        (
            Columns(pred=("kmean",)),
            ["kmeans"],
            "no column 'kmean' in t.csv. Did you mean 'kmeans'",
        ),
        (Columns(pred=("ab",)), ["Ab", "AB"], "could be 'Ab', 'AB'"),
        (Columns(pred=("a",)), ["a", "a"], "2 columns of t.csv are named 'a'"),
        (Columns(features=("z*",)), ["a"], r"No column of t.csv matches 'z\*'"),
        (Columns(pred=("z",)), [f"c{i}" for i in range(5000)], "and 4,988 more"),
    ],
)
def test_a_name_that_fits_no_one_column_is_refused(columns, available, message):
    with pytest.raises(InputError, match=message):
        resolve(columns, available, "t.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgres://me:hunter2@db/x failed", "postgres://me:***@db/x failed"),
        ("s3://KEY:a/b@c+d@bucket/x", "s3://KEY:***@bucket/x"),
        ("db://me@corp:hunter2@host", "db://me@corp:***@host"),
        ("GET 'https://h/a.parquet?X-Amz-Signature=f00&b=1' 403", "GET 'https://h/a.parquet' 403"),
        ("https://h:8080/a?user=me@corp&sig=f00", "https://h:8080/a"),
        ("https://h/a?sig=f00 and https://h/b?sig=f00", "https://h/a and https://h/b"),
        (
            "abfss://box@account.dfs.core.windows.net/a",
            "abfss://box@account.dfs.core.windows.net/a",
        ),
        ("s3://bucket/day=1/part-?.parquet", "s3://bucket/day=1/part-?.parquet"),
        (
            "Object at location a.parquet?sig=f00 not found",
            "Object at location a.parquet not found",
        ),
        ("what? a=b", "what? a=b"),
    ],
)
def test_redact(text, expected):
    assert redact(text) == expected
