"""Terms, against Bayesian linear regression that shares no code with them."""

import numpy as np
import pytest
from scipy import special, stats

import bnnmix as bm

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")

_DATA = np.random.default_rng(3)
X, NEW = _DATA.normal(size=(14, 3)), 3 * _DATA.normal(size=(5, 3))
Y = X @ [0.8, -1.5, 0.0] + 0.5 + 0.5 * _DATA.normal(size=14)
SHORT = {"chains": 2, "steps": 1500, "draws": 50}


def linear_only(*terms):
    """The network sees one column, and its own block is far too small to matter."""
    return bm.Network(1, (2,), "tanh", 2.0, 1.0, 1e-14, 4.0, terms=terms)


def regression(stds, y=Y):
    """The posterior of the three slopes and the intercept, and the log evidence."""
    design, prior = np.c_[X, np.ones(len(X))], np.diag(np.r_[stds, 2.0] ** 2)
    covariance = np.linalg.inv(np.linalg.inv(prior) + design.T @ design / 0.25)
    marginal = stats.multivariate_normal(cov=design @ prior @ design.T + 0.25 * np.eye(len(X)))
    return covariance @ design.T @ y / 0.25, covariance, marginal.logpdf(y)


def test_fixed_terms_are_bayesian_linear_regression(tmp_path):
    network = linear_only(bm.Linear([2, 0], 0.3), bm.Linear(1, 5.0))
    bm.sample(network, X, Y, 0.25, chains=1, steps=60, draws=400).save(tmp_path / "terms.bnn")
    post, design = bm.load(tmp_path / "terms.bnn"), np.c_[NEW, np.ones(len(NEW))]
    mean, covariance, log_evidence = regression([0.3, 5.0, 0.3])
    assert post.network == network
    np.testing.assert_allclose(post.log_likelihoods, log_evidence, rtol=1e-8)
    np.testing.assert_allclose(post.predict(NEW).mean(), design @ mean, atol=1e-8)
    np.testing.assert_allclose(post.covariance(NEW), design @ covariance @ design.T, atol=1e-8)
    for drawn, rows in (
        (post.coefficients(), np.eye(4)[[2, 0, 1]]),
        (post.sample_functions(400)(NEW), design),
    ):
        scores = (drawn - rows @ mean) / np.sqrt(np.diag(rows @ covariance @ rows.T))
        np.testing.assert_allclose(scores.mean(axis=0), 0, atol=0.2)
        np.testing.assert_allclose(scores.std(axis=0), 1, atol=0.15)


def test_each_outputs_inferred_scale_matches_quadrature():
    # Only the second output depends on the last column, so only the first should shrink it.
    targets, grid = np.c_[Y + 0.2 * X[:, 2], Y + 2 * X[:, 2]], np.linspace(-5, 5, 101)
    network = linear_only(bm.Linear([0, 1], 5.0), bm.Linear(2, 0.05, spread=1.5))
    post = bm.sample(network, X, targets, 0.25, chains=2, steps=15_000, draws=500)
    for drawn, y in zip(post.coefficients()[:, 2].T, targets.T, strict=True):
        fits = [regression([5.0, 5.0, 0.05 * np.exp(1.5 * z)], y) for z in grid]
        means, variances, logs = np.array([(m[2], c[2, 2], log) for m, c, log in fits]).T
        weights = special.softmax(logs - grid**2 / 2)
        std = np.sqrt(weights @ (variances + means**2) - (weights @ means) ** 2)
        assert drawn.mean() == pytest.approx(weights @ means, abs=0.25 * std)
        assert drawn.std() == pytest.approx(std, rel=0.2)


def test_the_network_vanishes_beside_a_true_law_and_stays_beside_a_false_one():
    x = np.linspace(-1, 1, 40)
    law = 2 * x + 0.01 * np.random.default_rng(0).normal(size=40)
    network = bm.Network(1, (8,), "tanh", 2.0, 1.0, 1.0, 1.0, terms=[bm.Linear(0, 10.0)])
    scales = bm.Scales(input_spread=0.0, readout_spread=3.0)
    true, false = (
        bm.sample(network, x[:, None], y, 1e-4, scales=scales, chains=2)
        for y in (law, law + np.cos(2 * x))
    )
    small, large = (np.median(post.draws.fitted.readout.scale[:, 0, 0]) for post in (true, false))
    assert small < 0.05 < 0.3 < large
    assert np.median(true.coefficients()) == pytest.approx(2, abs=0.02)
    assert false.predict([[0.0]]).mean() == pytest.approx(1, abs=0.03)


def test_each_batch_has_its_own_coefficient_of_a_column_that_the_network_cannot_see():
    data, slopes = np.random.default_rng(0), np.linspace(0, 2, 8)
    rows, batch = data.normal(size=(96, 2)), np.arange(96) % 8
    y = slopes[batch] * rows[:, 1] + 0.05 * data.normal(size=96)
    post = bm.sample(linear_only(bm.Linear(1, 100.0)), rows, y, 0.05**2, groups=batch, **SHORT)
    at = np.tile([0.0, 10.0], (8, 1))
    np.testing.assert_allclose(post.predict(at, groups=range(8)).mean() / 10, slopes, atol=0.07)
    assert post.predict(at[:1]).std() / 10 == pytest.approx(slopes.std(ddof=1), rel=0.4)


def test_the_prior_has_each_terms_scale():
    network = bm.Network(1, (2,), readout_var=1e-14, terms=[bm.Linear([1, 2], 3.0, 0.7)])
    logs = np.log(np.abs(bm.functions.draw_prior(network, np.eye(3)[1:], 20_000)))
    assert logs.mean() == pytest.approx(np.log(3) - (np.euler_gamma + np.log(2)) / 2, abs=0.03)
    assert np.cov(logs.T)[0, 1] == pytest.approx(0.7**2, abs=0.05)


WITH_TERM = bm.Network(3, (2,), terms=[bm.Linear(0, spread=1.0)])


@pytest.mark.parametrize(
    "call",
    [
        lambda: bm.exact(bm.PriorDraws(WITH_TERM, 5), X, Y, 0.1),
        lambda: bm.infinite_width(WITH_TERM, X, Y, 0.1),
        lambda: bm.approximate(WITH_TERM, X, Y, 0.1, "laplace"),
        lambda: bm.optimal_class(WITH_TERM, X, Y, 0.1),
        lambda: bm.from_draws(bm.PriorDraws(WITH_TERM, 5)[:], X, Y, 0.1),
        lambda: bm.functions.limit_kernel(WITH_TERM, X),
        lambda: bm.functions.LowPassNetwork(linear_only(bm.Linear(0)), [0, 1, 2], 0.5),
        lambda: bm.Network(1, (2,), terms=[0]),
    ],
)
def test_what_cannot_take_terms_says_so(call):
    with pytest.raises(ValueError, match="terms"):
        call()


def test_columns_are_checked():
    for columns in ([], -1, 0.5):
        with pytest.raises(ValueError, match="columns"):
            bm.Linear(columns)
    with pytest.raises(ValueError, match=r"X must have shape \(rows, 4\)"):
        bm.sample(linear_only(bm.Linear(3)), X, Y)
