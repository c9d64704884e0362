"""Descriptions, rules and the value, against pandas and SciPy."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import binomtest

import clusterreport as cr
from clusterreport.evaluation.segments import sample

PATH = Path(__file__).parents[2] / "sample_data" / "customers.parquet"
CUSTOMERS = pl.read_parquet(PATH)
DESCRIBED = ["orders", "basket", "days_idle", "age", "channel", "region", "member", "last_message"]


def evaluate(data=CUSTOMERS, **options):
    return cr.evaluate(data, **{"pred": "k4", "describe": DESCRIBED, "value": "revenue"} | options)


@pytest.fixture(scope="module")
def result():
    return evaluate()


def stored(result):
    return result._result


def assert_figures_are_right(result, frame, sampled=False):
    table = frame.to_pandas()
    for row in result.descriptions.iter_rows(named=True):
        whole = table[row["column"]]
        whole = whole.isna() if row["statistic"] == "missing" else whole.dropna()
        own = whole[table["k4"] == int(row["cluster"])]

        def figure(values, row=row):
            if row["statistic"] == "word":
                return values.str.lower().str.contains(rf"\b{row['level']}\b").mean()
            if row["statistic"] == "share":
                return (values.astype(str).str.lower() == row["level"].lower()).mean()
            return values.agg(row["statistic"].replace("missing", "mean"))

        rough = sampled and row["statistic"] in ("median", "word")
        wanted = pytest.approx((figure(own), figure(whole)), rel=0.3 if rough else 1e-9)
        assert (row["value"], row["overall"]) == wanted, row
        if row["statistic"] == "share":
            interval = binomtest(round(row["value"] * len(own)), len(own)).proportion_ci(
                method="wilson"
            )
            assert (row["low"], row["high"]) == pytest.approx(tuple(interval))
    totals = table.groupby("k4")["revenue"].sum()
    for cluster, total, share in result.clusters.select(
        "cluster", "value_total", "value_share"
    ).rows():
        assert (total, share) == pytest.approx(
            (totals[int(cluster)], totals[int(cluster)] / totals.sum())
        )


def test_every_figure_agrees_with_pandas(result):
    assert set(result.descriptions["statistic"]) == {"median", "mean", "share", "word", "missing"}
    assert_figures_are_right(result, CUSTOMERS)
    missing = {one.name: one.missing for one in stored(result).described}
    assert missing == CUSTOMERS.select(DESCRIBED).null_count().row(0, named=True)
    assert result.descriptions.filter(statistic="median")["low"].is_null().all()


def test_beyond_the_sample_sums_stay_exact_and_the_rest_says_so(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 2000)
    result = evaluate()
    assert_figures_are_right(result, CUSTOMERS, sampled=True)
    monkeypatch.undo()
    medians = result.descriptions.filter(statistic="median").join(
        evaluate().descriptions, on=["cluster", "column", "statistic"]
    )
    assert medians.select(pl.col("value_right").is_between("low", "high").mean()).item() > 0.85
    assert "from a sample of" in result.to_markdown()


def test_a_small_cluster_of_a_large_table_is_described(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 1000)
    spend = np.append(np.random.default_rng(0).random(50_000), np.arange(100, 140))
    clusters = cr.evaluate({"p": spend > 1, "spend": spend}, pred="p", describe="spend").clusters
    assert clusters["distinctive"][1].startswith("spend is typically 120 (everyone: 0.")
    assert clusters["rule_precision"][1] == clusters["rule_recall"][1] == 1


def test_columns_are_ranked_and_common_words_need_no_list(result):
    order = result.descriptions["column"].unique(maintain_order=True).to_list()
    assert set(order[:3]) == {"orders", "basket", "days_idle"} and order[-1] == "region"
    words = set(result.descriptions.filter(statistic="word")["level"])
    assert words == {"early", "access", "discount", "code", "late", "delivery", "gift", "wrapping"}


def test_longer_texts_do_not_make_common_words_distinctive():
    random, vocabulary = np.random.default_rng(0), ["the", "and", *(f"w{n}" for n in range(2000))]
    odds = np.append([40, 40], np.ones(2000)) / 2080
    texts = [" ".join(random.choice(vocabulary, 5 + 15 * (n % 2), p=odds)) for n in range(600)]
    table = {"p": np.arange(600) % 2, "text": texts}
    assert cr.evaluate(table, pred="p", describe="text").descriptions.is_empty()


def selected(frame, rule):
    ids = cr.evaluate(frame, pred="k4", id="customer_id", where=rule).records["customer_id"]
    return frame.filter(pl.col("customer_id").is_in(ids.implode()))


@pytest.mark.parametrize(
    "options", [{}, {"describe": None, "features": DESCRIBED[:3], "scale": "standard"}]
)
def test_a_rule_is_short_round_and_selects_what_it_claims(options):
    for row in evaluate(**options).clusters.iter_rows(named=True):
        found, inside = selected(CUSTOMERS, row["rule"])["k4"], int(row["cluster"])
        assert row["rule"].count(" AND ") <= 2 and "." not in row["rule"]
        assert row["rule_precision"] == pytest.approx((found == inside).mean(), abs=0.03)
        assert row["rule_recall"] == pytest.approx((found == inside).sum() / row["size"], abs=0.03)


def test_a_planted_rule_is_found_with_its_names_and_levels_quoted():
    frame = CUSTOMERS.select(
        "customer_id",
        pl.col("basket").alias('the "order"'),
        select=pl.col("region").replace({"North": "O'Neil\\"}),
        kids=pl.col("age").fill_null(0) % 3,
    )
    planted = (pl.nth(1) > 45) & (pl.col("select") == "O'Neil\\") & (pl.col("kids") == 0)
    frame = frame.with_columns(k4=planted.cast(pl.Int8))
    rule = evaluate(frame, describe="*", value=None).clusters.filter(cluster="1")["rule"].item()
    assert rule == '''kids = 0 AND "select" = 'O''Neil\\' AND "the ""order""" > 45'''
    assert selected(frame, rule).equals(frame.filter(k4=1))


def test_a_rule_treats_nan_and_null_as_where_does():
    x = np.random.default_rng(0).random(2000)
    frame = pl.DataFrame({"customer_id": range(2000), "k4": (x > 0.5) * 1, "x": x}).with_columns(
        x=pl.when(pl.col("customer_id") % 10 > 1)
        .then("x")
        .when(pl.col("customer_id") % 10 == 1)
        .then(np.nan)
    )
    result = evaluate(frame, describe="x", value=None)
    assert stored(result).described[0].missing == 400
    for row in result.clusters.iter_rows(named=True):
        right = (selected(frame, row["rule"])["k4"] == int(row["cluster"])).mean()
        assert row["rule_precision"] == pytest.approx(right, abs=0.03)


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.9, 0.1]])
def test_random_clusters_get_no_rule_and_no_trait(shares):
    random = np.random.default_rng(0)
    table = {f"x{n}": random.random(120) for n in range(30)} | {
        "p": random.choice(2, 120, p=shares)
    }
    clusters = cr.evaluate(table, pred="p", describe="x*").clusters
    assert clusters["rule"].is_null().all() and clusters["distinctive"].is_null().all()


def test_ids_and_other_types_are_set_aside_with_a_note():
    frame = CUSTOMERS.select(
        "k4",
        "customer_id",
        number=pl.int_range(pl.len()) * 3,
        email=pl.col("customer_id") + "@example.org",
        tags=pl.concat_list("basket"),
        nothing=None,
        joined=pl.lit(date(2024, 1, 1)) + pl.duration(days=pl.col("k4") * 100),
    )
    result = evaluate(frame, describe=["*", "joined"], value=None)
    notes = [finding.text for finding in result.findings if finding.code == "not_described"]
    assert notes[0].startswith("customer_id, number and email") and notes[1].startswith(
        "tags and nothing"
    )
    assert set(result.descriptions["column"]) == {"joined"}
    assert result.descriptions.filter(cluster="1")["level"].item() == str(
        date(2024, 1, 1) + timedelta(100)
    )


def test_without_the_projection_no_rare_word_or_level_is_shown():
    labels = np.append(np.zeros(600, int), np.ones(9, int))
    table = {
        "p": labels,
        "town": np.where(labels, "Zzyzx", "Leeds"),
        "hit": np.where(labels, "qq", "no"),
    }
    table["note"] = np.where(labels, "a note from the quokka here", "a note from the office here")

    def outputs(projection):
        result = cr.evaluate(
            table,
            pred="p",
            describe=["town", "note"],
            outcome="hit",
            by="town",
            projection=projection,
        )
        return result.to_json() + result.to_markdown()

    shown, hidden = outputs(True), outputs(False)
    assert all(rare in shown and rare not in hidden for rare in ("Zzyzx", "quokka", "qq"))


def test_a_count_equals_repeated_rows():
    frame = CUSTOMERS.head(500).with_columns(n=pl.col("orders") % 3)
    repeated = frame[np.repeat(np.arange(500), frame["n"])]
    counted, spelt = (
        evaluate(f, outcome="days_idle", count=n) for f, n in ((frame, "n"), (repeated, None))
    )
    for table in ("descriptions", "clusters", "scores"):
        assert_frame_equal(getattr(counted, table), getattr(spelt, table))


@pytest.mark.parametrize("style", [{}, {"separator": ";", "decimal_comma": True}])
def test_a_text_file_gives_the_same_as_parquet(style, tmp_path):
    frame = CUSTOMERS.head(600).with_columns(zip="0" + (pl.col("k4") + 1000).cast(pl.String))
    frame.write_csv(tmp_path / "c.csv", **style)
    options = {"describe": [*DESCRIBED, "zip"], "outcome": "churned"}
    found, wanted = (evaluate(data, **options) for data in (tmp_path / "c.csv", frame))
    assert_frame_equal(found.descriptions, wanted.descriptions)
    assert_frame_equal(found.clusters, wanted.clusters)


def test_a_missing_value_is_0_and_shares_are_of_the_rows_in_clusters():
    table = {"p": [0, 0, 1, 1, -1, None], "v": [1, None, 4, np.nan, 5, 100]}
    result = cr.evaluate(table, pred="p", value="v", noise="drop")
    assert result.clusters.select("value_total", "value_share").rows() == [(1, 0.2), (4, 0.8)]
    assert (stored(result).value.total, stored(result).value.missing) == (110, 2)
    debts = cr.evaluate({"p": [0, 1], "v": [1, -3]}, pred="p", value="v").clusters
    assert debts.select("value_total", "value_share").rows() == [(1, None), (-3, None)]


def test_a_pattern_of_features_takes_neither_the_outcome_nor_the_value():
    frame = CUSTOMERS.head(200).select("k4", "orders", "basket", "revenue", "churned")
    result = evaluate(frame, features="*", describe="*", outcome="churned")
    assert stored(result).features.names == ("orders", "basket")
    assert [one.name for one in stored(result).described] == ["orders", "basket", "revenue"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"value": "region"}, "'region'.* must be numeric"),
        ({"value": "huge"}, "'huge'.* is infinite"),
        ({"outcome": "channel"}, "'channel'.* holds 3: 'web'"),
        ({"outcome": "day"}, "'day'.* holds Date"),
        ({"describe": "regoin"}, "Did you mean 'region'"),
    ],
)
def test_a_column_that_cannot_serve_is_named(options, message):
    frame = CUSTOMERS.head(300).with_columns(day=date(2024, 1, 1), huge=1 / pl.col("k4"))
    with pytest.raises(cr.InputError, match=message):
        evaluate(frame, **options)


def test_without_truth_a_slice_has_its_rows_and_the_shares_of_the_clusters():
    frame = CUSTOMERS.with_columns(pl.col("channel").replace("app", None))
    result = cr.evaluate(frame, pred="k4", by="channel")
    assert result.slices.height == 12
    for row in result.slices.iter_rows(named=True):
        own = frame.filter(pl.col("channel").eq_missing(row["slice"]))["k4"]
        assert (row["rows"], row["value"]) == (
            len(own),
            pytest.approx((own == int(row["cluster"])).mean()),
        )


@pytest.mark.parametrize("seed", range(3))
def test_one_limit_that_is_enough_gets_no_company_from_idle_columns(seed):
    points = np.random.default_rng(seed).random((200, 130))
    frame = pl.DataFrame(points, [f"x{n}" for n in range(130)]).with_columns(p=pl.col("x77") > 0.5)
    found = cr.evaluate(frame, pred="p", describe="x*").clusters
    assert set(found["rule"]) == {"x77 > 0.5", "x77 <= 0.5"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("infinity", [np.inf, -np.inf])
def test_a_cluster_of_infinite_ratios_gets_a_rule_that_selects_it(infinity):
    labels = np.arange(600) % 3
    ratios = np.where(labels == 0, infinity, labels + np.random.default_rng(0).random(600) / 2)
    frame = pl.DataFrame({"p": labels, "ratio": ratios})
    clusters = cr.evaluate(frame, pred="p", describe="ratio").clusters
    rule = clusters.filter(cluster="0")["rule"].item()
    assert frame.sql(f"SELECT p FROM self WHERE {rule}")["p"].to_list() == [0] * 200


@pytest.mark.parametrize(
    ("odd", "is_selected"),
    [([np.inf, -np.inf], True), ([-np.inf, np.nan], True), ([np.inf, np.nan], False)],
)
def test_the_recall_of_a_rule_on_codes_counts_the_infinities_that_it_selects(odd, is_selected):
    codes = np.tile([1.0] * 10 + [2, 3, 4, 5, 6, 7, 8, 9, odd[0], odd[0]], 200)
    codes[0] = odd[1]
    frame = pl.DataFrame({"p": np.arange(len(codes)) // 10 % 2, "code": codes})
    clusters = cr.evaluate(frame, pred="p", describe="code", categories="code").clusters
    rule, recall = clusters.filter(cluster="1").select("rule", "rule_recall").row(0)
    found = frame.sql(f"SELECT p FROM self WHERE {rule}")["p"].sum() / 2000
    assert found == (1 if is_selected else 0.8)
    assert recall == pytest.approx(found, abs=0.03)
