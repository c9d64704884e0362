import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.preprocessing import scale

import clusterreport as cr
from clusterreport.engines.local import engine as local
from clusterreport.metrics import INTRINSIC_METRICS, partition
from tests import oracles
from tests.oracles import blobs, direct_silhouettes, noisy_copy

DISTANCES = ["euclidean", "sqeuclidean", "cosine", "manhattan"]
BY_DEFAULT = set(INTRINSIC_METRICS) - {"dbcv"}
NEVER_SAMPLED = [
    "silhouette",
    "calinski_harabasz",
    "davies_bouldin",
    "within_variance",
    "between_variance",
]
"""Under the cosine distance."""


def evaluate(points, labels, **options):
    return cr.evaluate({"X": points, "p": labels}, pred="p", features="X", **options)


def values(result, *clustering):
    """All scores but the one that test_structure.py has the oracle for."""
    return {k: v for k, v in oracles.values(result, *clustering).items() if k != "structure"}


def by_sklearn(points, labels, distance="euclidean"):
    within = sum(
        ((points[labels == c] - points[labels == c].mean(0)) ** 2).sum() for c in set(labels)
    )
    return {
        "silhouette": metrics.silhouette_score(points, labels, metric=distance),
        "calinski_harabasz": metrics.calinski_harabasz_score(points, labels),
        "davies_bouldin": metrics.davies_bouldin_score(points, labels),
        "within_variance": within / len(points),
        "between_variance": points.var(axis=0).sum() - within / len(points),
    }


@pytest.mark.parametrize("scaling", ["none", "standard"])
@pytest.mark.parametrize("distance", DISTANCES)
def test_agrees_with_sklearn_across_batches(distance, scaling, monkeypatch):
    monkeypatch.setattr(local, "_FEATURE_BATCH_VALUES", 1)
    points, labels = blobs(np.random.default_rng(1), 1100, 5, 4)
    points = np.column_stack([points * [1, 10, 0.1, 3] + 2, np.full(1100, 0.1)])
    result = evaluate(points, labels, distance=distance, scale=scaling)
    points = scale(points).round(14) if scaling == "standard" else points
    assert values(result) == pytest.approx(by_sklearn(points, labels, distance), rel=1e-8)
    each = metrics.silhouette_samples(points, labels, metric=distance)
    for cluster, silhouette in result.clusters.select("cluster", "silhouette").iter_rows():
        assert silhouette == pytest.approx(each[labels == int(cluster)].mean(), abs=1e-8)


@pytest.mark.parametrize("distance", DISTANCES)
def test_singleton_noise_and_zero_vectors_agree_with_sklearn(distance):
    points, labels = blobs(np.random.default_rng(2), 700, 4, 3)
    labels[:350], points[[0, 400, 401, 500]] = -1, 0
    alone = np.where(labels < 0, 10 + np.arange(700), labels)
    result = evaluate(points, labels, distance=distance, noise="singletons")
    assert values(result) == pytest.approx(by_sklearn(points, alone, distance), rel=1e-6)


def hard_inputs():
    random = np.random.default_rng(3)
    points, labels = blobs(random, 4500, 6, 8, spread=1.0)
    yield "plain", points, labels
    for far in (1e2, 1e4, 1e8):
        yield f"neighbours {far:g} from the mean", points + far * (labels % 2)[:, None], labels
        yield f"clumps {far:g} apart", points + far * random.integers(0, 2, (4500, 1)), labels
    yield "repeated", points[random.integers(0, 40, 4500)], labels
    picked = random.integers(0, 12, 4500)
    yield "nearly repeated", points[picked] + 1e-7 * points, picked % 3
    yield "one outlier", np.vstack([points[1:], np.full(8, 1e12)]), labels
    yield "huge", points * 1e60, labels
    yield "tiny", points * 1e-60, labels
    yield "one dimension", points[:, :1], labels
    yield "many clusters", points, random.integers(0, 900, 4500)


@pytest.mark.parametrize(
    ("points", "labels"), [pytest.param(p, c, id=n) for n, p, c in hard_inputs()]
)
@pytest.mark.slow
def test_silhouette_is_exact_where_products_cancel(points, labels):
    found = evaluate(points, labels, metrics="silhouette").score("silhouette")
    assert found == pytest.approx(direct_silhouettes(points, labels).mean(), abs=5e-7)


def test_tight_clusters_far_apart_keep_their_variance_and_linear_silhouette():
    points, labels = blobs(np.random.default_rng(4), 600, 4, 3)
    points = (points * 64).round()
    far = points + 2.0**34 * (labels % 2)[:, None]
    found = values(evaluate(far, labels, distance="sqeuclidean"))
    assert found["within_variance"] == pytest.approx(
        by_sklearn(points, labels)["within_variance"], rel=1e-12
    )
    assert found["silhouette"] == pytest.approx(
        direct_silhouettes(far, labels, "sqeuclidean").mean(), abs=1e-7
    )


def test_a_clusterings_scores_do_not_depend_on_the_others_or_on_unusable_rows():
    random = np.random.default_rng(5)
    points, labels = blobs(random, 900, 4, 3)
    points[:10, 0], points[10:20, 1] = np.nan, np.inf
    gappy = pl.Series(noisy_copy(random, labels, 0.8, 5)).scatter(range(0, 900, 3), None)
    result = cr.evaluate({"X": points, "a": labels, "b": gappy}, pred=["a", "b"], features="X")
    for name, column in (("a", pl.Series(labels)), ("b", gappy)):
        usable = column.is_not_null().to_numpy() & (np.arange(900) >= 20)
        wanted = by_sklearn(points[usable], column.to_numpy()[usable])
        assert values(result, name) == pytest.approx(wanted, rel=1e-9)
        assert set(
            result.scores.filter(pl.col("metric") != "structure", clustering=name)["rows"]
        ) == {usable.sum()}


@pytest.mark.parametrize("distance", ["euclidean", "manhattan"])
@pytest.mark.parametrize(
    ("clusters", "noise"), [(3, "cluster"), (25, "cluster"), (5, "singletons")]
)
@pytest.mark.slow
def test_an_estimate_holds_the_exact_value(distance, clusters, noise):
    points, labels = blobs(np.random.default_rng(6), 4000, clusters, 5, spread=1.0)
    labels[:30], labels[30:35] = -1, 99
    exact = evaluate(points, labels, distance=distance, noise=noise).score("silhouette")
    options = {
        "distance": distance,
        "noise": noise,
        "silhouette_sample": 1000,
        "metrics": "silhouette",
    }
    results = [evaluate(points, labels, seed=seed, **options) for seed in range(10)]
    rows = pl.concat(result.scores for result in results)
    assert not rows["exact"].any() and rows["value"].n_unique() == 10
    assert ((rows["low"] <= exact) & (exact <= rows["high"])).sum() >= 8
    assert (rows["high"] - rows["low"]).max() < 0.07
    assert results[0].clusters.filter(cluster="99")["silhouette"].item() is not None
    assert evaluate(points, labels, seed=0, **options).scores.equals(results[0].scores)


def test_the_sample_is_independent_of_data_drawn_from_the_same_seed():
    random = np.random.default_rng(0)
    labels = (random.random(4000) * 3).astype(int)
    points = random.normal(labels[:, None], 1, (4000, 2))
    found = evaluate(points, labels, silhouette_sample=1000, seed=0).score("silhouette")
    assert found == pytest.approx(metrics.silhouette_score(points, labels), abs=0.02)


def test_a_sample_too_thin_gives_no_estimate_but_the_other_scores_stand():
    points, labels = blobs(np.random.default_rng(7), 3000, 100, 3)
    result = evaluate(points, labels, silhouette_sample=500)
    assert result.scores.filter(pl.col("value").is_null()).select("metric", "reason").rows() == [
        ("silhouette", "sample_too_thin")
    ]
    linear = evaluate(points, labels, silhouette_sample=500, distance="cosine").scores
    assert linear.filter(pl.col("metric").is_in(NEVER_SAMPLED))["exact"].all()


@pytest.mark.parametrize(
    ("limit", "refused"),
    [("MAX_CENTRES", 1), ("MAX_PRODUCTS", 2), ("MAX_MOMENTS", len(BY_DEFAULT))],
)
@pytest.mark.slow
def test_scores_past_a_limit_are_null_and_the_report_stands(limit, refused, monkeypatch):
    monkeypatch.setattr(partition, limit, 3)
    points, labels = blobs(np.random.default_rng(8), 200, 5, 2)
    result = evaluate(points, labels, distance="sqeuclidean", truth="p")
    assert result.scores.filter(reason="past_limit")["value"].null_count() == refused
    assert result.score("ari") == 1
    assert "limit" in result.to_html()


def test_a_sample_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr(partition, "MAX_SAMPLED", 399)
    points, labels = blobs(np.random.default_rng(8), 200, 5, 2)
    assert (
        evaluate(points, labels).scores.filter(reason="past_limit")["metric"].item() == "silhouette"
    )


@pytest.mark.parametrize("size", [1e200, 1e-200])
def test_features_that_cannot_be_squared_give_a_reason(size):
    points, labels = blobs(np.random.default_rng(9), 50, 3, 2)
    assert set(evaluate(points * size, labels).scores["reason"]) == {"out_of_range"}
