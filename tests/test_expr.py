import inspect
import io
import math
from collections import Counter

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import clusterreport
from clusterreport import expr
from clusterreport.errors import InputError
from clusterreport.result.base import PairCounts

ORACLES = {
    "rand": metrics.rand_score,
    "ari": metrics.adjusted_rand_score,
    "fowlkes_mallows": metrics.fowlkes_mallows_score,
    "mi": metrics.mutual_info_score,
    "nmi": metrics.normalized_mutual_info_score,
    "homogeneity": metrics.homogeneity_score,
    "completeness": metrics.completeness_score,
    "v_measure": metrics.v_measure_score,
}
ENGINES = ["in-memory", "streaming"]
WORKED = pl.DataFrame({"truth": [1, 1, 1, 2, 2, 3, None], "pred": [1, 1, 2, 2, 3, 3, 3]})


def everything(truth="truth", pred="pred"):
    scores = [getattr(expr, name)(truth, pred) for name in ORACLES]
    return [*scores, expr.pair_counts(truth, pred), expr.entropy(truth)]


def select(frame, expressions, engine="in-memory"):
    (row,) = frame.lazy().select(expressions).collect(engine=engine).to_dicts()
    return row


def random_groups(seed, groups, fewest, most):
    """Float truth with NaN and text clusters, both with nulls, in shuffled groups."""
    rng = np.random.default_rng(seed)
    frames = []
    for group in range(groups):
        rows = rng.integers(fewest, most)
        truth = rng.integers(rng.integers(1, 8), size=rows)
        other = rng.integers(rng.integers(1, 8), size=rows)
        pred = np.where(rng.random(rows) < rng.choice([0, 0.7, 1]), truth, other)
        truth = np.where(rng.random(rows) < 0.05, np.nan, truth)
        frame = pl.DataFrame({"group": group, "truth": truth, "pred": pred.astype(str)})
        gaps = {name: pl.Series(rng.random(rows) < 0.95) for name in ("truth", "pred")}
        frames.append(frame.with_columns(pl.when(gaps[n]).then(n).alias(n) for n in gaps))
    return pl.concat(frames).sample(fraction=1, shuffle=True, seed=seed)


def assert_like_scikit_learn(row, frame):
    labelled = frame.drop_nulls().drop_nans("truth")
    truth, pred = labelled["truth"].cast(int).to_numpy(), labelled["pred"].to_list()
    for name, oracle in ORACLES.items():
        assert row[name] == pytest.approx(oracle(truth, pred), abs=1e-12), name
    (apart, only_pred), (only_truth, both) = metrics.pair_confusion_matrix(truth, pred) // 2
    assert PairCounts(**row["pair_counts"]) == PairCounts(
        together_in_both=both,
        only_in_reference=only_truth,
        only_in_clustering=only_pred,
        apart_in_both=apart,
    )
    sizes = Counter(frame["truth"].drop_nulls().drop_nans())
    shares = [size / sizes.total() for size in sizes.values()]
    assert row["entropy"] == pytest.approx(-sum(p * math.log(p) for p in shares), abs=1e-12)


def test_the_public_names():
    public = {
        name
        for name, value in vars(expr).items()
        if inspect.isfunction(value) and not name.startswith("_")
    }
    assert public == set(expr.__all__) == {*ORACLES, "entropy", "pair_counts"}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.slow
def test_select_group_by_and_over_equal_scikit_learn(engine):
    frame = random_groups(1, groups=15, fewest=25, most=150)
    assert_like_scikit_learn(select(frame, everything(), engine), frame)
    grouped = frame.lazy().group_by("group").agg(everything()).collect(engine=engine)
    assert grouped.height == 15
    for row in grouped.to_dicts():
        assert_like_scikit_learn(row, frame.filter(group=row["group"]))
    windows = frame.lazy().select("group", *(score.over("group") for score in everything()))
    expected = frame.select("group").join(grouped, on="group", maintain_order="left")
    assert windows.collect(engine=engine).equals(expected)


@pytest.mark.slow
def test_tiny_groups_equal_evaluate():
    frame = random_groups(2, groups=40, fewest=1, most=7)
    for row in frame.group_by("group").agg(everything()).to_dicts():
        rows = frame.filter(group=row["group"])
        if rows.drop_nulls().drop_nans("truth").is_empty():
            assert row["ari"] is None
            continue
        result = clusterreport.evaluate(rows, truth="truth", pred="pred", metrics=list(ORACLES))
        for name in ORACLES:
            assert row[name] == pytest.approx(result.score(name), abs=1e-12), (name, rows)


@pytest.mark.parametrize(
    ("truth", "pred", "ones"),
    [
        ([1], [2], set(ORACLES) - {"mi"}),
        ([3] * 165, [8] * 165, set(ORACLES) - {"mi"}),
        ([1, 2, 3], [6, 4, 5], set(ORACLES) - {"mi"}),
        ([5] * 9, range(9), {"homogeneity"}),
        (range(9), [5] * 9, {"completeness"}),
    ],
)
def test_degenerate_labels_score_exactly_zero_or_one(truth, pred, ones):
    row = select(pl.DataFrame({"truth": truth, "pred": pred}), everything())
    for name in ORACLES.keys() - {"mi"}:
        assert row[name] == float(name in ones), name


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("frame", [WORKED.clear(), WORKED.with_columns(truth=None)])
def test_no_rows_give_null(frame, engine):
    assert set(select(frame, everything(), engine).values()) == {None}


@pytest.mark.parametrize("engine", ENGINES)
def test_any_label_type(engine):
    text = pl.col("truth").cast(pl.String)
    numbers = [pl.Int8, pl.UInt64, pl.Int128, pl.Float32, pl.Decimal(9, 2), pl.Date, pl.Datetime]
    labels = [pl.col("truth").cast(dtype) for dtype in numbers]
    labels += [text.cast(dtype) for dtype in (pl.Binary, pl.Categorical, pl.Enum(["3", "2", "1"]))]
    labels += [text.replace("1", "NaN"), pl.col("truth").cast(pl.Float64).fill_null(math.nan)]
    for label in labels:
        frame = WORKED.with_columns(label)
        row = select(frame, [expr.ari("truth", "pred"), expr.mi("pred", "truth")], engine)
        assert row == pytest.approx({"ari": 2 / 27, "mi": math.log(3) / 2}), frame.schema
        grouped = frame.lazy().group_by(pl.col("pred") > 0).agg(expr.ari("truth", "pred"))
        assert grouped.collect(engine=engine)["ari"].item() == pytest.approx(2 / 27)


def test_both_zeros_are_one_label():
    frame = pl.DataFrame({"truth": [0.0, -0.0, 1.0, 1.0], "pred": [True, True, False, False]})
    assert select(frame, expr.ari("truth", "pred")) == {"ari": 1.0}


@pytest.mark.parametrize("names", [("^a$", "*"), ("pred", "truth"), ("count", "rows"), ("", "a.b")])
def test_names_are_literal(names):
    frame = WORKED.rename(dict(zip(WORKED.columns, names, strict=True))).with_columns(a=0)
    assert select(frame, everything(*names)) == select(WORKED, everything())


@pytest.mark.parametrize("engine", ENGINES)
def test_expressions_as_labels(engine):
    scores = everything(pl.col("truth") > 1, pl.struct("pred", "truth"))
    written_out = WORKED.with_columns(
        truth=pl.col("truth") > 1, pred=pl.col("truth") + 9 * pl.col("pred")
    )
    assert select(WORKED, scores, engine) == select(written_out, everything())
    constant = select(WORKED, expr.rand("truth", pl.lit("all")), engine)
    assert constant == pytest.approx({"rand": 4 / 15})


@pytest.mark.parametrize("engine", ENGINES)
def test_pair_counts_pass_32_bits_and_their_products_64(engine):
    cells = pl.DataFrame(
        {"truth": [0, 0, 1, 1], "pred": [0, 1, 0, 1], "n": [130_000, 20_000, 35_000, 115_000]}
    )
    frame = cells[np.repeat(range(4), cells["n"])]
    row = select(frame, [expr.ari("truth", "pred"), expr.pair_counts("truth", "pred")], engine)
    assert row["ari"] == pytest.approx(0.40110913476466803, abs=1e-15)
    assert row["pair_counts"]["together_in_both"] == sum(math.comb(n, 2) for n in cells["n"])
    assert sum(row["pair_counts"].values()) == math.comb(300_000, 2)


def test_results_convert_to_arrow():
    table = WORKED.select(everything()).to_arrow()
    assert table["pair_counts"][0]["apart_in_both"].as_py() == 9


def test_no_python_callback():
    for score in everything():
        plan = score.meta.serialize(format="json")
        assert "Anonymous" not in plan
        assert "Python" not in plan
        assert select(WORKED, pl.Expr.deserialize(io.StringIO(plan), format="json")) == select(
            WORKED, score
        )


def test_values_in_place_of_a_name_are_refused():
    with pytest.raises(InputError, match="name or a Polars expression, not a list"):
        expr.ari([1, 1, 2], "pred")
