import os
from collections import Counter
from datetime import date
from decimal import Decimal
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score

import clusterreport as cr
from clusterreport.engines import refusals, tables
from clusterreport.engines.labels import regroup
from clusterreport.engines.local import counting
from clusterreport.engines.local import engine as local
from clusterreport.metrics.numerics import assignment
from clusterreport.options import Reading
from clusterreport.sources import open_source
from clusterreport.sources.source import Columns

KINDS = {
    "small": lambda codes: pl.Series(codes % 5 - 2, dtype=pl.Int8),
    "rising": lambda codes: pl.Series(np.sort(codes)),
    "spread": lambda codes: pl.Series(codes * 10**15 - 2**62),
    "top": lambda codes: pl.Series(2**63 - 1 - codes % 3),
    "bottom": lambda codes: pl.Series(-(2**63) + codes % 3),
    "unsigned": lambda codes: pl.Series(codes.astype(np.uint64) + np.uint64(2**63)),
    "text": lambda codes: pl.Series([f"é{code}" for code in codes]),
    "float": lambda codes: pl.Series(codes / 2),
    "whole float": lambda codes: pl.Series(np.where(codes == 7, -0.0, codes - 3.0)),
    "flag": lambda codes: pl.Series(codes % 2 == 0),
    "date": lambda codes: pl.Series([date(2026, 1, code % 28 + 1) for code in codes]),
    "decimal": lambda codes: pl.Series([Decimal(int(code)) for code in codes]),
    "bytes": lambda codes: pl.Series([bytes([code]) for code in codes]),
}


@pytest.mark.parametrize("weighted", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("joint_cells", "way"),
    [
        (150, "slices"),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [(10**6, "slices"), (40, "batches")]
        ),
    ],
)
@pytest.mark.parametrize("kind", KINDS)
def test_counts_equal_a_tally_of_the_rows(kind, joint_cells, way, weighted, monkeypatch, tmp_path):
    """In slices or in batches; jointly, apart, or first one and then the other."""
    monkeypatch.setattr(local, "_PART_VALUES", 800)
    monkeypatch.setattr(counting, "_MOST_JOINT_CELLS", joint_cells)
    monkeypatch.setattr(counting, "_CELLS_HELD", 50)
    monkeypatch.setattr("clusterreport.engines.labels._MANY_CELLS", 100)
    random = np.random.default_rng(0)
    makers = [KINDS[kind], KINDS["small"], KINDS["rising"], KINDS["text"]]
    frame = pl.DataFrame(
        {
            f"c{place}": make(random.integers(0, 40, 500)).scatter(
                random.integers(200, 500, 9), None
            )
            for place, make in enumerate(makers)
        }
    )
    weights = random.integers(0, 3, 500) * 2**33 if weighted else np.ones(500, int)
    columns = Columns(pred=tuple(frame.columns), count="n" if weighted else None)
    frame.with_columns(n=weights).write_parquet(tmp_path / "rows")
    data = tmp_path / "rows" if way == "slices" else pl.scan_parquet(tmp_path / "rows")
    engine = local.LocalEngine(open_source(data, columns, Reading()))
    for groupings in (
        [(0, 3)],
        [(0, 1), (2, 0), (3,), (3, 0, 1)],
        [(1, 0)],
        [(0,)],
        [(1, 3)],
        [(0, 1, 2, 3)],
    ):
        wanted = [[f"pred_{index}" for index in grouping] for grouping in groupings]
        found = engine.counts([tuple(names) for names in wanted])
        assert not any(table.drop("weight").is_duplicated().any() for table in found)
        for grouping, names in zip(groupings, wanted, strict=True):
            table = regroup(next(t for t in found if set(names) <= set(t.columns)), names)
            tally = Counter()
            for row, weight in zip(frame[:, list(grouping)].rows(), weights, strict=True):
                tally[row] += weight
            assert {row[:-1]: row[-1] for row in table.rows()} == +tally
            assert table.height == len(+tally)
    assert engine.rows == 500


@pytest.mark.parametrize("kind", KINDS)
def test_any_label_type_can_be_scored_with_features(kind):
    codes = np.random.default_rng(0).integers(0, 6, 90)
    labels = KINDS[kind](codes)
    data = {"native": labels, "plain": labels.rank("dense"), "x": codes + np.arange(90) / 9}
    result = cr.evaluate(data, pred=["native", "plain"], features="x")
    assert result.score("silhouette", "native") == pytest.approx(
        result.score("silhouette", "plain")
    )


def test_an_export_that_changes_between_passes_is_an_error():
    frame = pl.DataFrame({"p": [0, 0, 1, 1, 1], "x": [1.0, 2, 3, 4, 5]})
    frames = iter([frame, frame.head(4)])
    source = pl.defer(lambda: next(frames), schema=frame.schema)
    with pytest.raises(cr.InputError, match="changed while it was being read"):
        cr.evaluate(source, pred="p", features="x")


@pytest.mark.parametrize(
    "where", [None, "x > 20", "x IN (1, 50, 99)", "day = 1", "x > 20 AND DAY < 2"]
)
def test_slices_cross_files_and_filters_without_losing_a_row(where, monkeypatch, tmp_path):
    monkeypatch.setattr(local, "_PART_VALUES", 70)
    random = np.random.default_rng(0)
    frame = pl.DataFrame({name: random.integers(0, 4, 200) for name in ("t", "p", "day")})
    frame = frame.with_columns(x=pl.int_range(200) // 2)
    frame.write_parquet(tmp_path, partition_by="day", row_group_size=16)
    kept = frame.filter(pl.sql_expr(where.lower())) if where else frame
    result = cr.evaluate(tmp_path, truth="t", pred="p", metrics="ari", where=where)
    assert result.verdict.rows == kept.height
    assert result.score("ari") == pytest.approx(adjusted_rand_score(kept["t"], kept["p"]))


@pytest.mark.parametrize("where", [pl.col("x").is_first_distinct(), pl.col("x").rank() > 150])
def test_a_filter_that_reads_other_rows_sees_them_all(where, monkeypatch):
    monkeypatch.setattr(local, "_PART_VALUES", 30)
    frame = pl.DataFrame({"x": np.arange(200) % 50, "p": np.arange(200) % 3})
    assert cr.evaluate(frame, pred="p", where=where).verdict.rows == frame.filter(where).height


def test_a_file_that_is_replaced_between_slices_is_an_error(monkeypatch, tmp_path):
    path = tmp_path / "rows.parquet"
    pl.DataFrame({"p": [0, 1] * 50}).write_parquet(path)

    def replace_then_count(parts, *arguments):
        def replaced():
            for part in parts:
                yield part
                os.utime(path, ns=(0, 0))

        return counting.count(replaced(), *arguments)

    monkeypatch.setattr(local, "count", replace_then_count)
    with pytest.raises(cr.InputError, match="changed while it was being read"):
        cr.evaluate(path, pred="p")


@pytest.mark.parametrize("noise", ["cluster", "drop", "singletons"])
@pytest.mark.parametrize("joint_cells", [10**6, pytest.param(1, marks=pytest.mark.slow)])
def test_pairs_scored_together_score_as_each_alone(noise, joint_cells, monkeypatch):
    monkeypatch.setattr(counting, "_MOST_JOINT_CELLS", joint_cells)
    monkeypatch.setattr(tables, "_CELLS_AT_ONCE", 500)
    monkeypatch.setattr(assignment, "_MANY_TABLES", 2)
    random = np.random.default_rng(0)
    # The noise label's code differs from column to column, and two columns share no row.
    frame = pl.DataFrame({f"c{k}": random.integers(-(k % 3), k + 2, 90) for k in range(6)})
    half = pl.int_range(90) < 45
    frame = frame.with_columns(pl.when(half).then("c4"), pl.when(~half).then("c5"))
    together = cr.evaluate(frame, pred=frame.columns, noise=noise).agreement
    assert together["reason"].drop_nulls().unique().to_list() == ["no_rows"]
    monkeypatch.undo()
    pairs = combinations(frame.columns, 2)
    alone = pl.concat(cr.evaluate(frame, pred=pair, noise=noise).agreement for pair in pairs)
    assert_frame_equal(together, alone, rel_tol=1e-12, abs_tol=1e-12)


def test_too_many_combinations_are_refused(monkeypatch):
    monkeypatch.setattr(refusals, "MAX_CELLS", 1000)
    ids = np.arange(5000)
    with pytest.raises(cr.InputError, match=r"1,000 combinations.*'t' combined with 'p'"):
        cr.evaluate({"t": ids, "p": ids}, truth="t", pred="p")


def test_tables_that_are_too_large_together_are_refused_before_any_is_made(monkeypatch):
    monkeypatch.setattr(refusals, "MAX_CELLS", 1000)
    monkeypatch.setattr(counting, "regroup", lambda *_: pytest.fail("A table was made."))
    labels = np.random.default_rng(0).integers(0, 200, (5, 300))
    with pytest.raises(cr.InputError, match="1,000 combinations"):
        cr.evaluate({f"p{k}": own for k, own in enumerate(labels)}, pred="p*")


@pytest.mark.parametrize(
    ("slices", "counts", "refused"),
    [
        ([1, 2, 3], [1, 1, 1], False),
        ([1, 2, 3, 4], [1, 1, 1, 1], True),
        ([1, 2, 3, None], [1, 1, 1, 1], True),
        ([1, 2, 3, 4], [1, 0, 1, 1], False),
    ],
)
def test_slices_are_counted_over_all_parts(slices, counts, refused, monkeypatch):
    monkeypatch.setattr(refusals, "MAX_SLICES", 3)
    monkeypatch.setattr(local, "_PART_VALUES", 40)
    rows = [(k % 2, k % 3, *own) for own in zip(slices, counts, strict=True) for k in range(10)]
    frame = pl.DataFrame(rows, schema=["t", "p", "s", "n"], orient="row")
    options = {"truth": "t", "pred": "p", "by": "s", "count": "n", "metrics": "ari"}
    if refused:
        with pytest.raises(cr.InputError, match="'s' has more than 3 values"):
            cr.evaluate(frame, **options)
    else:
        assert cr.evaluate(frame, **options).slices.height == 3


def test_an_id_named_as_by_is_refused_from_the_first_rows(monkeypatch):
    ids, counted = np.arange(300_000), []
    add = counting._Tally.add
    monkeypatch.setattr(
        counting._Tally, "add", lambda *of: (counted.append(len(of[-1])), add(*of))[-1]
    )
    with pytest.raises(cr.InputError, match="'id' has more than 10,000 values"):
        cr.evaluate({"id": ids, "t": ids % 2, "p": ids % 3}, truth="t", pred="p", by="id")
    assert 10_000 < sum(counted) < 100_000


@pytest.mark.parametrize("spelling", [int, str])
@pytest.mark.parametrize("joint_cells", [1, 10**6])
def test_labels_that_outgrow_the_first_parts_width_stay_apart(spelling, joint_cells, monkeypatch):
    monkeypatch.setattr(local, "_PART_VALUES", 900)
    monkeypatch.setattr(counting, "_MOST_JOINT_CELLS", joint_cells)
    rows = np.arange(1500)
    given = {"t": rows % 7, "a": np.where(rows < 600, rows % 5, rows // 2), "b": rows % 3}
    frame = pl.DataFrame({name: list(map(spelling, own)) for name, own in given.items()})
    result = cr.evaluate(frame, truth="t", pred=["a", "b"], metrics="ari")
    assert result.score("ari", "a") == pytest.approx(adjusted_rand_score(given["t"], given["a"]))
    assert result.clusters.filter(clustering="a").height == len(set(given["a"]))


@pytest.mark.parametrize("gathered_bytes", [1, 2000, 10**6])
def test_parts_of_different_widths_are_counted_apart_as_a_tally_has_them(
    gathered_bytes, monkeypatch
):
    """The labels need 8 bits in the first parts, and 64 in the last. Some parts have none."""
    monkeypatch.setattr(local, "_PART_VALUES", 300)
    monkeypatch.setattr(counting, "_MOST_JOINT_CELLS", 1)
    monkeypatch.setattr(counting, "_GATHERED_BYTES", gathered_bytes)
    rows = range(1200)
    frame = pl.DataFrame(
        {
            "a": [-(2 ** (row // 20)) - row % 2 for row in rows],
            "b": pl.Series([2 ** (row // 19) + row % 3 for row in rows], dtype=pl.UInt64),
            "c": [None if 400 <= row < 700 else row % 5 for row in rows],
        }
    )
    engine = local.LocalEngine(open_source(frame, Columns(pred=tuple(frame.columns)), Reading()))
    pairs = list(combinations(engine.columns.labels, 2))
    for table, names in zip(engine.counts(pairs), combinations("abc", 2), strict=True):
        assert {(a, b): n for a, b, n in table.rows()} == Counter(frame[names].rows())
        assert table.dtypes[:2] == frame[names].dtypes
