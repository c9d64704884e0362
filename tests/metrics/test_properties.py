"""What the catalog claims of each metric, and what holds for all of them."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import clusterreport as cr
from clusterreport.metrics import INTRINSIC_METRICS, LABEL_METRICS, METRICS
from tests.oracles import noisy_copy, values

seeds = pytest.mark.parametrize(
    "seed", [*range(5), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(5, 20))]
)


def table(seed):
    """From one row up, so that the degenerate cases come up too."""
    random = np.random.default_rng(seed)
    rows = [1, 2, 3, 5][seed] if seed < 4 else random.integers(6, 70)
    truth = random.integers(0, random.integers(1, 7), rows)
    return pl.DataFrame(
        {
            "t": truth,
            "p": noisy_copy(random, truth, random.random(), random.integers(1, 9)) - 1,
            "x": random.normal(truth),
            "y": random.integers(0, 3, rows),
            "n": np.append(2, random.integers(0, 4, rows - 1)),
        }
    )


def scored(frame, **options):
    return cr.evaluate(frame, **{"truth": "t", "pred": "p", "features": ["x", "y"]} | options)


def assert_same(first, second):
    found, wanted = (result.scores.select("metric", "value") for result in (first, second))
    assert_frame_equal(found, wanted, rel_tol=1e-9, abs_tol=1e-12)


@seeds
def test_every_metric_and_interval_stays_in_its_range(seed):
    frame = table(seed).with_row_index()
    change = cr.compare(frame, frame, id="index", label="t", label_after="p")
    keys = [key for key in METRICS if METRICS[key].family != "change"]
    frame = frame.with_columns(refit=pl.col("p").reverse())
    result = scored(frame, pred={"method": ["p", "refit"]}, metrics=keys, outcome="n")
    scores = pl.concat([result.scores, change.scores])
    assert set(scores["metric"]) == set(METRICS) - {"moved_value_share"}
    for row in scores.iter_rows(named=True):
        metric = METRICS[row["metric"]]
        assert (row["value"] is None) == (row["reason"] is not None)
        ordered = [metric.low, row["low"], row["value"], row["high"], metric.high]
        present = [number for number in ordered if number is not None]
        assert present == sorted(present), row


@seeds
def test_symmetry_where_claimed(seed):
    forth, back = values(scored(table(seed))), values(scored(table(seed), truth="p", pred="t"))
    claimed = [key for key in LABEL_METRICS if METRICS[key].symmetric]
    assert [forth[key] for key in claimed] == pytest.approx([back[key] for key in claimed])


def test_no_symmetry_where_not_claimed():
    frame = pl.DataFrame({"t": list("aaaaabbbcc"), "p": list("xxxyyyyyyy"), "x": 0, "y": 0})
    forth, back = values(scored(frame)), values(scored(frame, truth="p", pred="t"))
    for key in LABEL_METRICS:
        assert (forth[key] == pytest.approx(back[key])) == METRICS[key].symmetric, key


@seeds
def test_renamed_labels_and_shuffled_rows_change_nothing(seed):
    frame = table(seed)
    other = frame.with_columns(t=pl.col("t").hash(seed).cast(pl.String), p=-8 - 7 * pl.col("p"))
    assert_same(scored(frame), scored(other.sample(fraction=1, shuffle=True, seed=seed)))


@seeds
def test_a_count_equals_repeated_rows(seed):
    frame = table(seed)
    repeated = frame[np.repeat(np.arange(len(frame)), frame["n"])]
    options = {
        "noise": ["cluster", "singletons"][seed % 2],
        "distance": ["euclidean", "sqeuclidean", "cosine", "manhattan"][seed // 2 % 4],
        "scale": ["none", "standard", "none"][seed % 3],
    }
    counted, spelt = scored(frame, count="n", **options), scored(repeated, **options)
    assert_same(counted, spelt)
    assert counted.scores["rows"].equals(spelt.scores["rows"])


def test_the_direction_is_as_the_catalog_says():
    random = np.random.default_rng(0)
    truth = random.integers(0, 4, 300)
    columns = {"t": truth, "good": truth, "bad": noisy_copy(random, truth, 0.3, 4)}
    columns |= {"x": random.normal(5 * truth), "y": truth}
    keys = [*LABEL_METRICS, *INTRINSIC_METRICS]
    result = scored(columns, pred=["good", "bad"], metrics=keys)
    for key in keys:
        higher = result.score(key, "good") > result.score(key, "bad")
        assert higher == METRICS[key].higher_is_better, key
