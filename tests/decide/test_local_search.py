import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import qmc

import bnnmix as bm

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.DataWarning")
X = pd.DataFrame(qmc.Halton(3, seed=0).random(40), columns=list("abc"))
OUTSTANDING = int(np.argmin(((X - [0.25, 0.5, 0.5]) ** 2).sum(axis=1)))
Y = X["a"] + np.random.default_rng(0).normal(0, 0.02, 40) + 3 * (X.index == OUTSTANDING)


@pytest.fixture(scope="module")
def spiked(fit):
    return fit(X, Y, transform=None)


def test_a_search_looks_near_an_outstanding_result(spiked):
    runs = bm.suggest(spiked, 3)[list("abc")]
    assert np.linalg.norm(runs - X.loc[OUTSTANDING], axis=1).min() < 0.25


def test_a_search_does_not_polish_a_corner_that_has_been_tried(fit):
    tried = pd.concat([X[:12], pd.DataFrame([[1.0, 1.0, 1.0]], columns=list("abc"))])
    runs = bm.suggest(fit(tried, tried.sum(axis=1)), 5)[list("abc")]
    assert pdist(np.vstack([runs, np.ones(3)])).min() > 0.005
