"""Whether there are groups is decided from the data and the leader alone."""

import numpy as np
import pytest
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_moons
from sklearn.metrics import pairwise_distances

import clusterreport as cr
from benchmarks.choosing import claims_groups, cloud, kmeans
from clusterreport.metrics.numerics import one_cloud

NO_GROUPS = "No distinct groups were found in this data."


def evaluate(points, fits, **options):
    return cr.evaluate({"x": points, **fits}, pred=list(fits), features="x", **options)


def small_moons():
    points, _ = make_moons(200, noise=0.05, random_state=0)
    return points, {"k2": kmeans(points, 2), "dbscan": DBSCAN(eps=0.2).fit_predict(points)}


@pytest.mark.parametrize("distance", ["euclidean", "manhattan"])
def test_groups_that_show_no_gap_are_found_all_the_same(distance):
    result = evaluate(*small_moons(), distance=distance)
    assert result._result.featured.parts == 1
    assert (result.verdict.recommended, result.verdict.has_groups) == ("dbscan", True)
    assert "no_gap_found" not in [finding.code for finding in result.findings]


def test_with_precomputed_distances_the_gaps_alone_decide():
    points, fits = small_moons()
    result = evaluate(pairwise_distances(points), fits, distance="precomputed")
    assert (result.headline, result.verdict.recommended) == (NO_GROUPS, None)


def test_a_low_silhouette_is_no_sign_of_overlap():
    points, labels = make_moons(300, noise=0.08, random_state=0)
    labels[np.argmin(np.hypot(*(points - [0.5, 0.25]).T))] = -1
    result = evaluate(points, {"dbscan": labels})
    assert result.score("silhouette") < 0.25
    assert [finding.code for finding in result.findings if finding.severity != "info"] == []
    (alone,) = evaluate(points, {"dbscan": labels}, metrics="silhouette").findings
    assert alone.code == "weak_structure" and "overlap" not in alone.text


def test_a_loser_with_a_gap_does_not_give_the_leader_groups():
    random = np.random.default_rng(0)
    points = np.vstack([random.normal(size=(2000, 2)), random.normal(30, 0.1, (14, 2))])
    slices = {f"k{k}": np.append(kmeans(points[:2000], k), [0] * 14) for k in (3, 4)}
    result = evaluate(points, slices | {"clump": np.arange(2014) >= 2000})
    losers = {loser.name: loser for loser in result._result.ranked[1:]}
    assert losers["clump"].parts == 2
    assert result.headline == evaluate(points, slices).headline == NO_GROUPS


def test_where_a_feature_in_large_units_hides_the_groups_the_verdict_says_to_scale():
    random = np.random.default_rng(0)
    group = np.arange(600) % 2
    data = {"metres": random.normal(group * 10), "grams": random.normal(0, 5000, 600)}
    data |= {"by_group": group, "by_weight": data["grams"] > 0}
    options = {"pred": "by_*", "features": ["metres", "grams"]}
    verdict = cr.evaluate(data, **options).verdict
    assert (verdict.status, verdict.has_groups) == ("undecidable", False)
    assert "drowns out" in verdict.headline and "grams" in verdict.text
    assert cr.evaluate(data, **options, scale="standard").headline == "Use by_group."


def test_a_lone_clustering_of_one_cloud_says_so_and_is_still_the_one_recommended():
    points = cloud("normal", (400, 3), 0)
    verdict = evaluate(points, {"a": kmeans(points, 3)}).verdict
    assert (verdict.status, verdict.recommended, verdict.has_groups) == ("single", "a", False)
    assert verdict.headline == "No distinct groups were found among the clusters of a."


def test_calling_the_border_noise_makes_no_groups():
    points = cloud("normal", (800, 2), 0)
    labels = np.where(np.abs(points[:, 0]) < 0.5, -1, points[:, 0] > 0)
    assert evaluate(points, {"a": labels}).verdict.has_groups is False


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", ["normal", "correlated"])
def test_one_cloud_in_many_dimensions_has_no_groups(kind, distance):
    assert not claims_groups(cloud(kind, (300, 384), 0), distance=distance)


@pytest.mark.parametrize("most_decomposed", [0, 512])
def test_the_cloud_has_the_values_and_the_correlations_of_the_data(most_decomposed, monkeypatch):
    monkeypatch.setattr(one_cloud, "_MOST_DECOMPOSED", most_decomposed)
    random = np.random.default_rng(0)
    points = np.exp(random.normal(size=(2000, 4)) @ random.normal(size=(4, 4)))
    drawn = one_cloud._cloud_like(points, random)
    assert (np.sort(drawn, axis=0) == np.sort(points, axis=0)).all()
    assert (drawn == points).mean() < 0.01
    assert np.corrcoef(np.log(drawn).T) == pytest.approx(np.corrcoef(np.log(points).T), abs=0.06)


@pytest.mark.parametrize("shape", [(500, 5), (1000, 20)])
def test_the_long_tails_of_skewed_features_are_no_groups(shape):
    assert not claims_groups(cloud("skewed", shape, 0))


def test_a_recommendation_says_so_if_the_groups_could_not_be_tested():
    points = cloud("counts", (1000, 1), 0)  # Too few different rows.
    verdict = evaluate(points, {f"k{k}": kmeans(points, k) for k in (2, 5)}).verdict
    assert verdict.has_groups is None
    assert (
        f"{verdict.recommended} were not tested to see if they are distinct groups" in verdict.text
    )
