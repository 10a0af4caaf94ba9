import numpy as np
import pytest
from scipy import special, stats

import bnnmix as bm
from bnnmix.fitting.inputs.features import InputMap


def small(**options):
    return bm.BNNClassifier(**{"hidden": (12,), "effort": 0.4} | options)


@pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
@pytest.mark.parametrize(
    "options", [{}, {"likelihood": "coded"}, {"method": "exact"}, {"method": "infinite"}], ids=str
)
def test_planted_probabilities_are_recovered(options, rng, tmp_path):
    X = rng.normal(size=(306, 2))
    truth = special.softmax(1.5 * np.c_[X, np.zeros(306)], axis=1)
    labels = np.array(["ash", "elm", "oak"])[(rng.random((306, 1)) > truth.cumsum(1)).sum(axis=1)]
    small(**options).fit(X, labels).save(tmp_path / "m.bnn")
    model = bm.load(tmp_path / "m.bnn")
    found = model.predict_proba(X)
    assert np.abs(found - truth).mean() < 0.06
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert model.predict([[3, 0], [0, 3]]).tolist() == ["ash", "elm"]


@pytest.mark.parametrize("labels", [(False, True), (3, 7), ("no", "yes")])
def test_separable_labels_come_back_as_given_with_finite_confidence(labels, rng):
    X = rng.normal(size=(306, 2)) + np.outer(np.arange(306) % 2, [12, 0])
    y = np.array(labels)[np.arange(306) % 2]
    model = small().fit(X, y)
    np.testing.assert_array_equal(model.predict(X), y, strict=True)
    assert not model.doubts_
    assert 0 < model.predict_proba(X).min(axis=1).mean() < 0.01
    between = model.predict_dist([[6.0, 0.0], [0.0, 0.0]])
    assert 0.1 < between.probabilities()[0, 0] < 0.9
    assert between.uncertainty().reducible[0] > 10 * between.uncertainty().reducible[1]


def test_thresholds_in_a_skewed_input_are_found_and_saved(rng, tmp_path):
    X = rng.lognormal(0, 1, (1400, 2))
    y = np.digitize(X[:, 0], [0.35, 0.6, 1.0, 2.0]) % 2
    small().fit(X[:400], y[:400]).save(tmp_path / "m.bnn")
    assert np.mean(bm.load(tmp_path / "m.bnn").predict(X[400:]) == y[400:]) > 0.95


def test_linear_pieces_add_up_to_an_inputs_rank(rng):
    X = np.c_[rng.lognormal(0, 1, 2000), rng.integers(0, 2, 2000)]
    plain = InputMap.fit(X, np.array([True, True]), fourier=False)
    pieces = plain.with_pieces(X, np.array([True, True])).apply(X)[:, 2:]
    rank = stats.rankdata(X[:, 0]) / 2000
    np.testing.assert_allclose((pieces.mean(axis=1) + 1) / 2, rank, atol=0.04)


def test_imbalance_without_signal_gives_the_base_rate(rng):
    X, y = rng.normal(size=(306, 2)), np.arange(306) < 6
    found = small().fit(X, y).predict_proba(rng.normal(size=(500, 2)))[:, 1]
    assert found.mean() == pytest.approx(1 / 51, abs=0.012)


def test_a_class_with_one_row_is_kept_and_warned_of(rng):
    X = rng.normal(size=(306, 2))
    y = np.where(np.arange(306) == 0, "rare", np.where(X[:, 0] > 0, "a", "b"))
    with pytest.warns(bm.TrustWarning, match="'rare'"):
        model = small().fit(X, y)
    assert model.classes_.tolist() == ["a", "b", "rare"]
    assert 0 < model.predict_proba(X)[:, 2].mean() < 0.02


@pytest.mark.parametrize(
    ("y", "message"),
    [(["a"] * 12, "only one class"), (["a", None, "b"] * 4, "row 1"), ([0, 1], "shape")],
)
def test_bad_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        small().fit(np.arange(12.0)[:, None], y)
