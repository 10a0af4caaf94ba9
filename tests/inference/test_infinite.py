import jax
import jax.numpy as jnp
import numpy as np
import pytest
from reference import ACTIVATIONS, problem
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import bnnmix as bm
from bnnmix.functions import limit_kernel
from bnnmix.inference.infinite import evidence_fit
from bnnmix.inference.infinite.limit_kernel import Variances, limit_covariance


def network(activation="relu", depth=1, width=4, inputs=3):
    return bm.Network(inputs, (width,) * depth, activation, 1.5, 0.4, 2.0, 0.3)


@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_kernel_is_the_covariance_of_a_very_wide_network(activation, depth, rng):
    X, width = rng.normal(size=(4, 3)), 400_000
    gram = X @ X.T / 3
    for _ in range(depth):
        # Given one layer, the next one's units are independent Gaussians with this covariance.
        hidden = ACTIVATIONS[activation](
            rng.multivariate_normal(np.zeros(4), 1.5 * gram + 0.4, width)
        )
        gram = hidden.T @ hidden / width
    np.testing.assert_allclose(
        limit_kernel(network(activation, depth), X), 2 * gram + 0.3, atol=0.025
    )


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_kernel_matches_quadrature(activation):
    X = np.array([[1.0, 0.5, -1.0], [0.2, -1.5, 0.3]])
    root = np.linalg.cholesky(1.5 * X @ X.T / 3 + 0.4)
    z = np.linspace(-8, 8, 1501)
    weights, f = stats.norm.pdf(z) * (z[1] - z[0]), ACTIVATIONS[activation]
    expected = weights * f(root[0, 0] * z) @ f(root[1, 0] * z[:, None] + root[1, 1] * z) @ weights
    assert limit_kernel(network(activation), X)[0, 1] == pytest.approx(2 * expected + 0.3, abs=2e-5)


def test_predictive_and_evidence_match_scikit_learn():
    (X, y, new), net = problem(25, 3), network("erf", 2)
    given = kernels.PairwiseKernel(
        metric=lambda a, b, gamma: limit_kernel(net, a[None], b[None])[0, 0], gamma_bounds="fixed"
    )
    theirs = GaussianProcessRegressor(given, alpha=0.05, optimizer=None).fit(X, y)
    mean, covariance = theirs.predict(new, return_cov=True)
    ours = bm.infinite_width(net, X, y, 0.05)
    assert ours.log_evidence == pytest.approx(theirs.log_marginal_likelihood_value_, abs=1e-6)
    np.testing.assert_allclose(ours.predict(new).mean(), mean, atol=1e-6)
    np.testing.assert_allclose(ours.predict(new).var(), np.diag(covariance) + 0.05, atol=1e-6)
    np.testing.assert_allclose(ours.covariance(new), covariance, atol=1e-6)


@pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
def test_finite_predictions_approach_the_limit():
    X, y, new = problem(6, 3)
    limit = bm.infinite_width(network(), X, y, 0.1).predict(new)
    gaps = [
        bm.audit(
            limit, bm.exact(bm.PriorDraws(network(width=w), 3000), X, y, 0.1).predict(new)
        ).kl.mean()
        for w in (2, 16, 512)
    ]
    assert gaps[0] > 5 * gaps[1] > 250 * gaps[2]


@pytest.mark.parametrize("dof", [None, 3.0])
def test_leave_one_out_and_predictions_are_ratios_of_scipys_densities(dof):
    X, y, _ = problem(9, 3)
    covariance = limit_kernel(network(), X) + 0.1 * np.eye(9)

    def joint(rows):
        block = covariance[:rows, :rows]
        law = (
            stats.multivariate_t(shape=block, df=dof)
            if dof
            else stats.multivariate_normal(cov=block)
        )
        return law.logpdf(y[:rows])

    whole, less = (bm.infinite_width(network(), X[:n], y[:n], 0.1, dof=dof) for n in (9, 8))
    assert whole.log_evidence == pytest.approx(joint(9))
    assert whole.leave_one_out().log_densities[8] == pytest.approx(joint(9) - joint(8))
    assert less.predict(X[8:]).logpdf(y[8])[0] == pytest.approx(joint(9) - joint(8))


def test_function_draws_have_the_posteriors_moments():
    X, y, new = problem(8, 3)
    post = bm.infinite_width(network(), X, y, 0.1)
    draws, dist = post.sample_functions(4000)(new), post.predict(new, noise=False)
    assert np.abs((draws.mean(axis=0) - dist.mean()) / dist.std()).max() < 0.06
    np.testing.assert_allclose(draws.var(axis=0), dist.var(), rtol=0.12)


def test_zero_and_parallel_rows_give_the_limits_value_and_a_finite_gradient():
    net, X = bm.Network(2, (3, 3)), np.array([[0.0, 0.0], [1.0, 2.0], [2.0, 4.0], [-1.0, -2.0]])
    matrix = limit_kernel(net, X)
    np.testing.assert_allclose(matrix[0], 0, atol=1e-30)
    np.testing.assert_allclose(matrix[1:3, 1:3], [[2.5, 5.0], [5.0, 10.0]])  # x·x′/d
    with jax.enable_x64():
        slope = jax.grad(lambda x: limit_covariance("relu", Variances.of(net), x, x, jnp).sum())(X)
    assert np.isfinite(slope).all()
    assert np.isfinite(bm.infinite_width(net, X, [0, 1, 2, 0], 0.01).predict(X).logpdf(0.5)).all()


@pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
def test_close_points_without_noise():
    X = np.linspace(0, 0.01, 300)[:, None]
    dist = bm.infinite_width(network("erf", inputs=1), X, X[:, 0], 1e-10).predict(X, noise=False)
    assert (dist.var() >= 0).all()
    np.testing.assert_allclose(dist.mean(), X[:, 0], atol=1e-4)


def test_too_many_rows_are_refused_at_once():
    with pytest.raises(ValueError, match=r"GB of memory.*sampler"):
        bm.infinite_width(network(inputs=1), np.zeros((10**6, 1)), np.zeros(10**6), 0.1)


def test_the_evidence_is_fitted_on_the_cpu_and_finds_the_input_that_matters(monkeypatch):
    devices, gradient = set(), evidence_fit._block_gradient

    def watched(*arguments):
        devices.add(jax.config.jax_default_device)
        return gradient(*arguments)

    monkeypatch.setattr(evidence_fit, "_block_gradient", watched)
    X = problem(60, 3)[0]
    best = evidence_fit.fit_by_evidence(
        network(), X, np.sin(2 * X[:, 1:2]), np.zeros(60), 1e-3, 40, False
    )
    assert devices == {jax.devices("cpu")[0]}
    assert best.input_scales[1] > 5 * best.input_scales[[0, 2]].max()
