from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_digits

SAMPLES = Path(__file__).parents[1] / "sample_data"


def test_digits_are_the_ones_scikit_learn_ships():
    digits = pl.read_parquet(SAMPLES / "digits.parquet")
    pixels, digit = load_digits(return_X_y=True)
    np.testing.assert_array_equal(digits.select("^pixel_.*$"), pixels)
    np.testing.assert_array_equal(digits["digit"], digit)


def test_only_unmeasured_penguins_lack_a_cluster():
    penguins = pl.read_parquet(SAMPLES / "penguins.parquet")
    unmeasured = penguins["body_mass_g"].is_null()
    assert (penguins.height, unmeasured.sum()) == (344, 2)
    for clustering in ("kmeans", "kmeans_unscaled", "gmm", "dbscan", "weight_band"):
        assert penguins[clustering].is_null().to_list() == unmeasured.to_list()
