import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import qmc
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

import bnnmix as bm
from bnnmix.decide.leftover import draw_with_leftover

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.DataWarning")
X = pd.DataFrame(qmc.Halton(3, seed=0).random(40), columns=list("abc"))
OUTSTANDING = int(np.argmin(((X - [0.25, 0.5, 0.5]) ** 2).sum(axis=1)))
Y = X["a"] + np.random.default_rng(0).normal(0, 0.02, 40) + 3 * (X.index == OUTSTANDING)


@pytest.fixture(scope="module")
def spiked(fit):
    return fit(X, Y, transform=None)  # the bumps are added on the fitted scale


def test_the_bumps_are_a_matern_process_of_the_residuals(spiked):
    plain, bumpy = spiked.model_.draw(512, 0), draw_with_leftover(spiked.model_, 512, 0)
    bumps, residuals = (bumpy(X) - plain(X))[..., 0], Y.to_numpy() - plain(X)[..., 0]
    process = GaussianProcessRegressor(Matern(0.5 * 3**0.5, nu=2.5), alpha=0.3, optimizer=None)
    points = (X - X.mean()) / X.std(ddof=0)
    mean, std = process.fit(points, residuals.mean(axis=0)).predict(points, return_std=True)
    np.testing.assert_allclose(bumps.mean(axis=0), mean, atol=0.1 * mean.max())
    own = bumps - process.fit(points, residuals.T).predict(points).T
    size = np.sqrt((residuals**2).mean())
    assert own.std(axis=0).mean() == pytest.approx(size * std.mean(), rel=0.15)


def test_a_search_looks_near_an_outstanding_result(spiked):
    runs = bm.suggest(spiked, 3)[list("abc")]
    assert np.linalg.norm(runs - X.loc[OUTSTANDING], axis=1).min() < 0.25


def test_a_search_does_not_polish_a_corner_that_has_been_tried(fit):
    tried = pd.concat([X[:12], pd.DataFrame([[1.0, 1.0, 1.0]], columns=list("abc"))])
    runs = bm.suggest(fit(tried, tried.sum(axis=1)), 5)[list("abc")]
    assert pdist(np.vstack([runs, np.ones(3)])).min() > 0.005


def test_gaps_and_run_outs_leave_no_bump():
    targets = pd.DataFrame({"life": np.exp(X["a"]), "cost": X["b"].mask(X.index < 5) + 1})
    stopped = np.column_stack([X["a"] > 0.7, np.zeros(40, bool)])
    targets.loc[stopped[:, 0], "life"] = 0.3
    model = bm.BNNRegressor(effort=0.2, hidden=(16, 16), transform="log")
    model.fit(X, targets, censored=stopped.astype(int))
    bumps = draw_with_leftover(model.model_, 64, 0).latent(X) - model.model_.draw(64, 0).latent(X)
    assert np.abs(bumps.mean(axis=0)).max() < 0.1  # a run-out's residual is near −2
