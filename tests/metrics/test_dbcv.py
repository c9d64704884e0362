import numpy as np
import pytest
from hdbscan.validity import validity_index
from sklearn.datasets import make_moons

import clusterreport as cr
from clusterreport.metrics import dbcv
from tests.oracles import blobs


def evaluate(points, labels, **options):
    return cr.evaluate({"X": points, "p": labels}, pred="p", features="X", **options)


def cases():
    random = np.random.default_rng(0)
    yield make_moons(300, noise=0.06, random_state=0)
    for clusters, width, spread in ((3, 2, 0.4), (5, 6, 1.0), (4, 3, 3.0)):
        points, labels = blobs(random, 300, clusters, width, spread)
        yield points, np.where(random.random(300) < 0.1, -1, labels)


@pytest.mark.parametrize("distance", ["euclidean", "sqeuclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(("points", "labels"), list(cases()))
def test_agrees_with_hdbscan(points, labels, distance):
    wanted = validity_index(points, labels, metric=distance.replace("manhattan", "cityblock"))
    found = evaluate(points, labels, metrics="dbcv", distance=distance).score("dbcv")
    assert found == pytest.approx(wanted, abs=1e-6)


def test_it_is_computed_only_when_asked_for():
    points, labels = next(cases())
    assert "dbcv" not in evaluate(points, labels).scores["metric"]
    assert evaluate(points, labels, primary="dbcv").verdict.metric == "dbcv"


def test_the_unit_does_not_matter_where_powers_would_overflow():
    points, labels = blobs(np.random.default_rng(1), 120, 3, 400)
    small, large = (evaluate(points * f, labels, metrics="dbcv").score("dbcv") for f in (1e-4, 1e4))
    assert small == pytest.approx(large) and small > 0.5


def test_past_its_limit_it_is_null(monkeypatch):
    monkeypatch.setattr(dbcv, "MAX_ITEMS", 299)
    assert evaluate(*next(cases()), metrics="dbcv").scores["reason"].item() == "past_limit"
