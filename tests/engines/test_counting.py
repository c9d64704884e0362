from collections import Counter
from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import clusterreport as cr
from clusterreport.engines import protocol
from clusterreport.engines.local import counting
from clusterreport.engines.local import engine as local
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


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_counts_equal_a_tally_of_the_rows(kind, weighted, monkeypatch, tmp_path):
    monkeypatch.setattr(local, "_LABEL_BATCH", 150)
    monkeypatch.setattr(local, "_at_least", lambda _, stream: pl.concat(stream).iter_slices(64))
    monkeypatch.setattr(counting, "_BUFFERED_VALUES", 700)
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
    columns = Columns(labels=tuple(frame.columns), count="n" if weighted else None)
    frame.with_columns(n=weights).write_parquet(tmp_path / "rows")
    engine = local.LocalEngine(open_source(tmp_path / "rows", columns, Reading()))
    for groupings in (
        [(0, 3)],
        [(0, 1), (2, 0), (3,), (3, 0, 1)],
        [(1, 0)],
        [(0,)],
        [(1, 3)],
        [(0, 1, 2, 3)],
    ):
        for grouping, table in zip(groupings, engine.counts(groupings), strict=True):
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


def test_too_many_combinations_are_refused(monkeypatch):
    monkeypatch.setattr(protocol, "MAX_CELLS", 1000)
    ids = np.arange(5000)
    with pytest.raises(cr.InputError, match=r"1,000 combinations.*'t' by 'p'"):
        cr.evaluate({"t": ids, "p": ids}, truth="t", pred="p")
