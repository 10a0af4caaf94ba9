"""Inputs as people bring them, all the way through an estimator and its file."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import bnnmix as bm

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")

X = np.random.default_rng(0).integers(0, 3, (30, 2)).astype(float)
Y = X @ [1.0, -2.0] + np.random.default_rng(1).normal(0, 0.1, 30)


def fit(X, y=Y, **options):
    return bm.BNNRegressor(hidden=(4,), effort=0.05, random_state=0, **options).fit(X, y)


@pytest.fixture(scope="module")
def dense():
    return fit(X)


@pytest.mark.parametrize("form", [sparse.csr_matrix, lambda X: {"a": X[:, 0], "b": list(X[:, 1])}])
def test_a_sparse_matrix_or_a_dict_fits_as_the_array_does(dense, form, tmp_path):
    fit(form(X)).save(tmp_path / "m.bnn")
    np.testing.assert_allclose(bm.load(tmp_path / "m.bnn").predict(form(X)), dense.predict(X))


def test_a_model_with_a_set_of_categorical_columns_saves(tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b"])
    (model := fit(frame, categorical={"a"})).save(tmp_path / "m.bnn")
    loaded = bm.load(tmp_path / "m.bnn")
    assert [column.kind for column in loaded.model_.inputs] == ["category", "number"]
    np.testing.assert_array_equal(loaded.predict(frame), model.predict(frame))


def test_a_shuffled_target_is_not_paired_by_position():
    with pytest.raises(ValueError, match="same index labels in another order"):
        fit(pd.DataFrame(X), pd.Series(Y).sample(frac=1, random_state=0))


def test_a_saved_model_remembers_that_its_times_had_a_zone(tmp_path):
    times = pd.date_range("2025-01-01", periods=30, freq="h", tz="Asia/Tokyo")
    fit(pd.DataFrame({"t": times})).save(tmp_path / "m.bnn")
    with pytest.warns(bm.DataWarning, match="has no time zone"):
        bm.load(tmp_path / "m.bnn").predict(pd.DataFrame({"t": times.tz_localize(None)}))


def test_memory_grows_by_little_more_than_the_rows_themselves(dense):
    def peak(rows):
        new = np.resize(X, (rows, 2))
        tracemalloc.start()
        try:
            assert np.isfinite(dense.predict(new)).all()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # Both are too long for their components to be kept, which has a fixed limit of its own.
    assert peak(450_000) - peak(300_000) < 150_000 * 500


def test_a_singular_kernel_is_survived_with_a_warning():
    with pytest.warns(bm.TrustWarning, match="could not be factored until"):
        posterior = bm.infinite_width(bm.Network(2, (4,)), X, X[:, 0], 1e-300)
    np.testing.assert_allclose(posterior.predict(X).mean(), X[:, 0], atol=1e-3)


def test_the_default_fit_finds_a_plane():
    model = bm.BNNRegressor(random_state=0).fit(X, Y)
    np.testing.assert_allclose(model.predict(X), X @ [1.0, -2.0], atol=0.3)


@pytest.mark.parametrize("form", [list, lambda own: np.array(own, [("died", "?"), ("days", "f8")])])
def test_records_of_an_event_and_a_time_are_censored_times(form):
    ended, days = Y < 0.5, np.minimum(Y, 0.5) + 9
    found = fit(X, form(list(zip(ended.tolist(), days.tolist(), strict=True))))
    expected = bm.BNNRegressor(hidden=(4,), effort=0.05, random_state=0)
    np.testing.assert_allclose(found.predict(X), expected.fit(X, days, censored=~ended).predict(X))


def test_pairs_of_numbers_are_two_targets():
    assert fit(X, list(zip(Y > 0, Y, Y, strict=True))).predict(X).shape == (30, 3)
    assert fit(X, list(zip(1.0 * (Y > 0), Y, strict=True))).predict(X).shape == (30, 2)


def test_explain_takes_a_row_of_mixed_kinds_as_a_series():
    table = pd.DataFrame({"a": X[:, 0], "wood": np.where(X[:, 1], "oak", "ash")}, range(5, 35))
    table["day"] = pd.date_range("2025-01-01", periods=30)
    model = fit(table)
    one, frame = (bm.explain(model, rows).contributions for rows in (table.loc[7], table.loc[[7]]))
    pd.testing.assert_frame_equal(one, frame)
