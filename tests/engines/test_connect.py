"""Reading options where there are two sources."""

import polars as pl
import pytest

import clusterreport as cr

FRAME = pl.DataFrame({"id": [1, 2, 3, 4], "s": ["é", "é", "è", "è"]})


@pytest.fixture
def latin(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text(FRAME.write_csv(include_header=False), encoding="cp1252")
    return path


def test_an_option_goes_to_the_source_that_has_a_use_for_it(latin):
    reading = {"id": "id", "encoding": "cp1252", "column_names": ["id", "s"]}
    result = cr.evaluate(FRAME, pred="s", truth="s", truth_data=latin, where="id > 1", **reading)
    assert result.classes.select("label", "top_cluster").rows() == [("è", "è"), ("é", "é")]
    assert cr.compare(FRAME, latin, label="s", **reading).mapping["after"].to_list() == ["è", "é"]


def test_an_option_that_neither_can_use_is_an_error():
    with pytest.raises(cr.InputError, match="'sheet'"):
        cr.evaluate(FRAME, pred="s", truth="s", truth_data=FRAME, id="id", sheet="one")
    with pytest.raises(cr.InputError, match="'sheet'"):
        cr.compare(FRAME, FRAME, id="id", label="s", sheet="one")


@pytest.mark.slow
def test_a_corrupt_shard_is_never_scored_in_part(tmp_path):
    """Some of these bytes make Polars panic, which its batch iterator takes for the end."""
    frame = pl.DataFrame({"p": [f"label {number % 7}" for number in range(1000)]})
    frame.write_parquet(tmp_path / "a.parquet", compression="uncompressed")
    whole = (tmp_path / "a.parquet").read_bytes()
    refused = 0
    for place in range(4, 170, 2):
        (tmp_path / "b.parquet").write_bytes(whole[:place] + b"\xff\x7f" + whole[place + 2 :])
        try:
            assert cr.evaluate(tmp_path, pred="p").verdict.rows == 2000
        except cr.InputError as error:
            assert "b.parquet" in str(error)
            refused += 1
    assert refused
