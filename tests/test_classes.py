import numpy as np
import pytest
from reference import Exact
from scipy import special

import bnnmix as bm
from bnnmix.predictive.classes import squash


def test_the_probit_formula_against_monte_carlo(rng):
    means, variances = rng.uniform(-6, 6, (200, 1)), rng.uniform(0, 9, (200, 1))
    truth = special.expit(means + variances**0.5 * rng.normal(size=40_000)).mean(axis=1)
    assert np.abs(squash(means, variances)[:, 1] - truth).max() < 0.02


@pytest.mark.parametrize(("classes", "usual", "worst"), [(3, 0.011, 0.030), (10, 0.047, 0.082)])
def test_the_mean_field_formula_has_the_error_that_the_manual_states(classes, usual, worst, rng):
    means, variances = rng.uniform(-4, 4, (100, classes)), rng.uniform(0, 4, (100, classes))
    logits = means + variances**0.5 * rng.normal(size=(10_000, 1, classes))
    found = squash(means, variances)
    errors = np.abs(found - special.softmax(logits, axis=-1).mean(axis=0)).max(axis=1)
    assert (errors.mean(), errors.max()) == pytest.approx((usual, worst), abs=0.002)
    np.testing.assert_allclose(found.sum(axis=1), 1)


def test_exact_class_probabilities_are_the_papers_mixture(rng):
    X, new = rng.normal(size=(8, 2)), rng.normal(size=(6, 2))
    classes, codes = bm.code_labels(np.where(X[:, 0] > 0, "yes", "no"))
    candidates = bm.PriorDraws(bm.Network(2, (9,), bias_var=1.0), 300)[:]
    truth = Exact(candidates, X, codes, 0.5, new)
    each = special.ndtr(4 * truth.means / np.sqrt(8 / np.pi + 16 * (truth.variances + 0.5)))
    found = bm.predict_classes(bm.exact(candidates, X, codes, 0.5), new)
    assert classes.tolist() == ["no", "yes"]
    np.testing.assert_allclose(found.probabilities()[:, 1], truth.weights @ each, atol=1e-8)
    low, high = found.interval(0.9)
    assert ((low < found.probabilities()) & (found.probabilities() < high)).all()


def test_more_data_removes_the_reducible_uncertainty_only(rng):
    def split(rows):
        X, labels = rng.normal(size=(rows, 1)), np.arange(rows) % 3
        post = bm.infinite_width(
            bm.Network(1, (1,), bias_var=1.0), X, bm.code_labels(labels)[1], 1.0
        )
        return bm.predict_classes(post, [[0.5]]).uncertainty()

    few, many = split(3), split(600)
    assert few.reducible[0] > 10 * many.reducible[0]
    assert many.irreducible[0] == pytest.approx(np.log(3), abs=0.03)
