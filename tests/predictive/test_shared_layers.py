"""The hidden layers are evaluated once, however many outputs there are."""

import numpy as np
import pytest

import bnnmix as bm
from bnnmix.posterior.base import Posterior
from bnnmix.posterior.fitted import Fitted
from bnnmix.runtime.notices import muted

X = np.random.default_rng(0).normal(size=(40, 2))
NET = bm.Network(2, (8,), "tanh", 2.0, 1.0, 1.0, 1.0)


@pytest.fixture(scope="module")
def posterior():
    with muted():
        return bm.sample(NET, X, np.c_[X, X**2, X**3], steps=60, draws=4, chains=2)


@pytest.fixture
def passes(monkeypatch):
    """For each forward pass, its networks times its rows."""
    sizes, hidden = [], Fitted.hidden

    def counted(self, rows):
        sizes.append(len(self) * len(rows))
        return hidden(self, rows)

    monkeypatch.setattr(Fitted, "hidden", counted)
    return sizes


def test_for_classes(posterior, passes):
    bm.predict_classes(posterior, X, noise=False).probabilities()
    assert sum(passes) == len(posterior.shares) * len(X)


def test_for_targets(posterior, passes):
    together = [mixture.mean() for mixture in posterior.predict(X)]
    assert sum(passes) == len(posterior.shares) * len(X)
    np.testing.assert_array_equal(together[3], posterior.predict(X.copy())[3].mean())


def test_for_drawn_functions(posterior, passes):
    posterior.sample_functions(5)(X)
    assert sum(passes) == 5 * len(X)


@pytest.mark.parametrize("noise", [False, True])
def test_all_outputs_at_once_equal_each_alone(posterior, noise):
    place = np.arange(3, 20), slice(1, 6)
    alone = Posterior.logits(posterior, X, noise).load(*place)
    np.testing.assert_allclose(posterior.logits(X, noise).load(*place), alone, atol=1e-12)
