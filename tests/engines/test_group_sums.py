"""Sums of floats are right, and are the same to the last bit in every call."""

import json
import math
import os
import subprocess
import sys
from collections import defaultdict
from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import clusterreport as cr
from clusterreport.engines.local import group_sums as module
from clusterreport.engines.local.group_sums import group_sums, order_free_sum
from tests.jobs.sites import FOLLOW, ROOT, Site, undraw

ADDENDS = {"rows": lambda _: None, "v": lambda block: block["v"].to_numpy()}


@pytest.mark.parametrize(
    "labels",
    [
        pl.Series([-128, 127, 0, None], dtype=pl.Int8),
        pl.Series([2**64 - 1, 2**64 - 2, None], dtype=pl.UInt64),
        pl.Series([-(2**63), 2**63 - 1, None]),
        pl.Series([-(2**63), 1 - 2**63]),
        pl.Series(["a", "", None]),
        pl.Series([0.5, 0.0, -0.0, math.inf, None]),
        pl.Series([True, False, None]),
        pl.Series([date(2024, 1, 1), date(2024, 1, 2), None]),
        pl.Series([Decimal("1.5"), Decimal("1.6"), None]),
        pl.Series([b"a", b"b", None]),
        pl.Series([None], dtype=pl.String),
    ],
    ids=lambda labels: str(labels.dtype),
)
@pytest.mark.parametrize("keys", [["a"], ["a", "b"]])
def test_the_sums_are_those_of_a_plain_loop(labels, keys, monkeypatch):
    monkeypatch.setattr(module, "_BLOCK_ROWS", 400)
    monkeypatch.setattr(module, "_SHORTEST_RUN", 50)
    random = np.random.default_rng(0)
    a, b = (labels.gather(random.integers(len(labels), size=1000)) for _ in range(2))
    rows = pl.DataFrame({"a": a, "b": b, "v": random.uniform(0, 100, 1000)})
    groups = defaultdict(list)
    for *key, value in rows.select(*keys, "v").rows():
        groups[*key].append(value)
    found = group_sums(rows, keys, ADDENDS)
    assert found.height == len(groups)
    for *key, count, total in found.rows():
        assert count == len(groups[*key])
        assert total == pytest.approx(math.fsum(groups[*key]), rel=1e-14)
    assert group_sums(rows.clear(), keys, ADDENDS).schema == found.schema


def test_a_long_sum_keeps_its_digits():
    rows = pl.DataFrame({"a": 1, "v": np.full(10**6, 0.1)})
    assert group_sums(rows, ["a"], ADDENDS)["v"].item() == pytest.approx(10**5, rel=1e-13)


def test_an_order_free_sum_is_right_for_floats_of_any_size():
    random = np.random.default_rng(0)
    groups = [[0.0, -0.0], [5e-324, 1e-310, -3e-308], [1e300, 1.0], [math.inf, 1.0], [-math.inf]]
    groups += [[-2.5, 0.25], random.lognormal(0, 5, 5000).tolist(), [0.1] * 5000]
    rows = pl.DataFrame({"a": range(len(groups)), "v": groups}).explode("v")
    first, second = (
        order_free_sum(one.lazy(), ["a"], "v").sort("a") for one in (rows, rows.reverse())
    )
    assert first.equals(second)
    assert first["weight"].to_list() == list(map(len, groups))
    assert first["v"].to_list() == pytest.approx(list(map(math.fsum, groups)), rel=1e-15, abs=0)


def export(rows):
    random = np.random.default_rng(0)
    truth = random.integers(5, size=rows)
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "truth": truth,
            "segment": np.where(random.random(rows) < 0.8, truth, 0),
            "region": random.integers(700, size=rows),
            "spend": random.uniform(100, 5000, rows).round(2),
            "visits": random.normal(truth),
            "tags": [[f"t{one}", f"u{row % 7}"] for row, one in enumerate(truth)],
        }
    )


def figures():
    """Return every figure of an evaluation and a comparison, too large to be sampled whole."""
    data = export(25_000)
    roles = {"by": "region", "value": "spend", "outcome": "visits", "describe": ["spend", "tags"]}
    results = (
        cr.evaluate(data, pred="segment", truth="truth", metrics=["nmi", "ari"], **roles),
        cr.evaluate(data, pred="segment", features=["spend", "visits"], metrics="davies_bouldin"),
        cr.compare(
            data, data.with_columns(segment="truth"), id="id", label="segment", value="spend"
        ),
    )
    return [json.loads(result.to_json()) | {"provenance": None} for result in results]


@pytest.mark.slow
def test_no_figure_depends_on_the_threads():
    code = f"import json, {__name__} as t; print(json.dumps([t.figures(), t.figures()]))"
    environment = os.environ | {"POLARS_MAX_THREADS": "5"}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment)
    first, second = json.loads(printed)
    assert first == second == figures()


def test_an_identical_rerun_recomputes_no_later_run(tmp_path, monkeypatch):
    undraw(monkeypatch.setattr)
    roles = 'pred = "segment"\nvalue = "spend"\nfeatures = ["visits"]\nmetrics = ["davies_bouldin"]'
    site = Site(tmp_path).job(f"[evaluate]\n{roles}\n{FOLLOW}")
    data = export(5000)
    data.write_parquet(tmp_path / "export.parquet", row_group_size=500)
    for number in (1, 2, 1, 1, 1):
        site.run(number)
    assert not [said for said in site.said if "Recomputed" in said]

    stored = pl.read_ipc((site.history / "2026-01-01/segments.arrow").read_bytes())
    for cluster, total, squares in stored.select("cluster", "value_total", "value_squares").rows():
        spend = data.filter(segment=int(cluster))["spend"].to_numpy()
        assert (total, squares) == pytest.approx((spend.sum(), spend.var() * len(spend)), rel=1e-12)
