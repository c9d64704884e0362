import subprocess
import sys
from itertools import groupby, product
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn import metrics as sk

from clusterreport.errors import InputError
from clusterreport.metrics import FAMILIES, INTRINSIC_METRICS, LABEL_METRICS, METRICS, lookup
from clusterreport.metrics.entry import (
    FromFeatures,
    FromLabels,
    FromOutcome,
    FromRefits,
    FromValues,
)

every_metric = pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)

# The elements of MathML Core that we use, with the number of children each must have.
CHILDREN = {"mfrac": 2, "msub": 2, "msup": 2, "munder": 2, "mi": 0, "mn": 0, "mo": 0}


def test_metrics_are_ordered_by_family_with_the_headline_first():
    runs = [(family, list(run)) for family, run in groupby(METRICS.values(), lambda m: m.family)]
    assert [family for family, _ in runs] == list(FAMILIES)
    for _, run in runs:
        assert run[0].headline and run == sorted(run, key=lambda metric: not metric.headline)
    assert list(METRICS) == [
        *LABEL_METRICS,
        "outcome_explained",
        *INTRINSIC_METRICS,
        "stability",
        "moved_share",
        "moved_value_share",
    ]


@every_metric
def test_guidance_is_whole_and_its_conditions_are_distinct(metric):
    points = (*metric.use, *metric.avoid)
    assert metric.use and metric.avoid
    assert len({point.condition for point in points}) == len(points)
    prose = [metric.meaning, metric.symbols, metric.range, metric.chance, metric.reference]
    assert all(text.endswith(".") for text in prose + [point.text for point in points])


@every_metric
def test_formula_is_well_formed_mathml_core(metric):
    root = ElementTree.fromstring(metric.mathml)
    assert (root.tag, root.attrib) == ("math", {"display": "block"})
    for element in root[0].iter():
        if element.tag not in ("mrow", "msqrt"):
            assert len(element) == CHILDREN[element.tag]


@pytest.mark.parametrize("typed", ["v_measure", "V-Measure", " V_MEASURE "])
def test_lookup_ignores_case_and_hyphens(typed):
    assert lookup(typed) is METRICS["v_measure"]


def test_unknown_metric_suggests_the_nearest_and_lists_all():
    with pytest.raises(InputError, match=r"'siluette'. Did you mean 'silhouette'\?") as raised:
        lookup("siluette")
    assert all(key in str(raised.value) for key in METRICS)


def test_quoted_chance_figures_are_right():
    truth, pred = np.random.default_rng(0).integers(100, size=(2, 1000))
    assert f"score {sk.rand_score(truth, pred):.2f}." in METRICS["rand"].avoid[1].text
    assert f"score {sk.normalized_mutual_info_score(truth, pred):.2f}." in METRICS["nmi"].chance
    independent = np.array(list(product(range(10), repeat=2)) * 100).T
    assert f"{sk.rand_score(*independent):.2f} with 10" in METRICS["rand"].chance


@pytest.mark.slow
def test_the_catalog_loads_no_library_that_only_some_runs_need():
    program = (
        "import sys, clusterreport.metrics;"
        "sys.exit(len({'scipy', 'altair', 'pyarrow', 'narwhals'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@every_metric
def test_a_metric_is_scored_from_what_its_family_needs(metric):
    kinds = {"features": FromFeatures, "outcome": FromOutcome, "refits": FromRefits}
    kinds["two clusterings"] = FromLabels | FromValues
    assert isinstance(metric.scoring, kinds.get(FAMILIES[metric.family].needs, FromLabels))
