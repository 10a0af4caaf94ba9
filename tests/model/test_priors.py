import jax
import jax.numpy as jnp
import numpy as np
import pytest
from reference import ACTIVATIONS, Exact, problem
from scipy import stats

import bnnmix as bm
from bnnmix.functions import LowPassNetwork, limit_kernel
from bnnmix.model.low_pass import restore_network
from bnnmix.model.network import unpack, weight_count
from bnnmix.model.priors import KINDS

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
SPARSE = bm.priors.SparseUnits(keep=0.3)
OTHERS = [bm.priors.StudentT(dof=3), bm.priors.Laplace(), SPARSE]
LAWS = {
    bm.priors.Gaussian(): stats.norm(),
    bm.priors.Laplace(): stats.laplace(),
    **{bm.priors.StudentT(dof): stats.t(dof) for dof in (0.5, 1, 3, 1e4)},
}


def test_every_kind_is_tested():
    assert {prior.kind for prior in [*LAWS, *OTHERS]} == set(KINDS)


@pytest.mark.parametrize("prior", LAWS, ids=repr)
def test_a_weight_has_its_normals_quantile_and_the_slope_that_follows(prior):
    z, law = np.linspace(-9, 0, 181), LAWS[prior]
    weights = prior.weights(z)
    np.testing.assert_allclose(law.logcdf(weights), stats.norm.logcdf(z), rtol=0, atol=1e-9)
    np.testing.assert_allclose(prior.weights(-z), -weights, atol=1e-15)
    with jax.enable_x64():
        both = jax.jit(jax.vmap(jax.value_and_grad(lambda z: prior.weights(z, jnp))))(z)
    np.testing.assert_allclose(both[0], weights, rtol=1e-11, atol=1e-15)
    np.testing.assert_allclose(both[1], stats.norm.pdf(z) / law.pdf(weights), rtol=1e-6)


@pytest.mark.parametrize("prior", LAWS, ids=repr)
def test_draws_follow_scipys_law_and_biases_stay_normal(prior):
    drawn = bm.PriorDraws(bm.Network(2, (5,), "tanh", 8.0, 9.0, weight_prior=prior), 4000)[:]
    assert stats.kstest(drawn.layers[0].ravel() / 2, LAWS[prior].cdf).pvalue > 1e-4
    assert stats.kstest(drawn.biases[0].ravel() / 3, "norm").pvalue > 1e-4


def test_sparse_units_are_off_as_often_as_asked_and_then_give_nothing():
    net = bm.Network(2, (5,), "gelu", 2.0, 1.0, weight_prior=SPARSE)
    drawn, rng = bm.PriorDraws(net, 4000)[:], np.random.default_rng(0)
    off = ~drawn.layers[0].any(axis=1)
    assert stats.binomtest(off.sum(), off.size, 0.7).pvalue > 1e-4
    np.testing.assert_array_equal(~drawn.features(rng.normal(size=(3, 2))).any(axis=1), off)
    gates = stats.truncnorm(stats.norm.isf(0.3), np.inf).rvs(50_000, rng) - stats.norm.isf(0.3)
    expected = np.minimum(gates, 1) * rng.normal(size=50_000)
    assert stats.ks_2samp(drawn.layers[0][:, 0][~off], expected).pvalue > 1e-4


@pytest.mark.parametrize("prior", OTHERS, ids=repr)
def test_jax_unpacks_as_numpy_does_in_either_precision(prior, rng):
    net = bm.Network(2, (3, 4), bias_var=(0.5, 0.0), weight_prior=prior)
    normals = rng.normal(size=(6, weight_count(net)))
    with jax.enable_x64(), jax.numpy_rank_promotion("raise"):
        found = jax.jit(lambda z: unpack(net, z, jnp))(normals.astype(np.float32))
    for ours, theirs in zip(*map(jax.tree.leaves, (found, unpack(net, normals))), strict=True):
        assert ours.dtype == np.float32
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("prior", "device"), [*((prior, "cpu") for prior in OTHERS), (SPARSE, "jax-cpu")], ids=repr
)
def test_the_scan_scores_the_candidates_that_indexing_gives(prior, device):
    X, y, new = problem(6, 3)
    draws = bm.PriorDraws(bm.Network(3, (4, 5), "silu", 1.5, (0.5, 0.0), 1, 0.3, prior), 300)
    post, expected = bm.exact(draws, X, y, 0.1, device=device), Exact(draws[:], X, y, 0.1, new)
    np.testing.assert_allclose(post.log_likelihoods, expected.log_l, rtol=1e-8)
    np.testing.assert_allclose(post.predict(new).mean(), expected.mean, atol=1e-8)


@pytest.mark.parametrize("prior", OTHERS, ids=repr)
def test_the_scan_and_smc_agree(prior):
    # Small weights must make a steep step, so the evidence depends on the prior's tails.
    X, y, new = [[-0.4], [-0.1], [0.1], [0.4]], [-1.0, -0.7, 0.6, 1.1], [[0.1], [2.0]]
    plain, net = (bm.Network(1, (2,), "tanh", 1.0, 0.1, weight_prior=p) for p in (None, prior))
    scan, wrong = (bm.exact(bm.PriorDraws(n, 200_000), X, y, 0.05) for n in (net, plain))
    smc = bm.sample(net, X, y, 0.05, "smc", chains=2, draws=400, n_jobs=1)

    def summary(post):
        dist = post.predict(new, noise=False)
        return np.r_[post.log_evidence, dist.mean(), dist.std()]

    bounds = np.array([0.4, 0.06, 0.15, 0.05, 0.1])
    assert (np.abs(summary(smc) - summary(scan)) < bounds).all()
    assert (np.abs(summary(wrong) - summary(scan)) > 2 * bounds).any()


@pytest.mark.parametrize("activation", ["relu", "erf"])
@pytest.mark.parametrize("prior", OTHERS[:2], ids=repr)
def test_the_limit_keeps_the_first_layers_shape(prior, activation):
    """With two inputs, quadrature over the two weights gives the kernel."""
    X, z = np.array([[1.0, 0.5], [0.2, -1.5], [-2.0, 1.0]]), np.linspace(-8, 8, 801)
    w, shares = np.sign(z) * LAWS[prior].isf(stats.norm.sf(abs(z))), stats.norm.pdf(z) * 0.02
    hidden = ACTIVATIONS[activation](X[:, 0] * w[:, None, None] + X[:, 1] * w[:, None])
    expected = np.einsum("i,j,ija,ijb->ab", shares, shares, hidden, hidden, optimize=True)
    found = limit_kernel(bm.Network(2, (3,), activation, weight_prior=prior), X)
    matched = limit_kernel(bm.Network(2, (3,), activation, 2 * prior.variance), X)
    scale = np.sqrt(np.outer(*[np.diag(expected)] * 2))
    assert np.abs((found - expected) / scale).max() < 0.01
    assert np.abs((matched - expected) / scale).max() > 0.03


@pytest.mark.parametrize("prior", [bm.priors.StudentT(5), *OTHERS[1:]], ids=repr)
def test_the_limit_is_the_covariance_of_a_wide_deep_network(prior, rng):
    net, X = bm.Network(3, (400, 60), "erf", 1.5, 0.4, weight_prior=prior), rng.normal(size=(3, 3))
    hidden = bm.PriorDraws(net, 150)[:].features(X)
    grams = hidden @ hidden.mT / 60
    error = grams.std(axis=0) / np.sqrt(150)
    assert (np.abs(grams.mean(axis=0) - limit_kernel(net, X)) < 4.5 * error).all()
    posterior = bm.infinite_width(net, X[:1], [0.5], 0.1)
    np.testing.assert_allclose(
        posterior.predict(X, noise=False).var(), np.diag(posterior.covariance(X)), atol=1e-12
    )


def test_without_a_finite_variance_there_is_no_limit():
    net = bm.Network(1, (3,), weight_prior=bm.priors.StudentT(2))
    with pytest.raises(ValueError, match="no Gaussian limit"):
        bm.infinite_width(net, [[1.0]], [1.0], 0.1)
    with pytest.raises(ValueError, match="no Gaussian limit"):
        limit_kernel(net, [[1.0]])


@pytest.mark.parametrize("prior", OTHERS, ids=repr)
def test_files_keep_the_prior(prior, tmp_path):
    plain, X = bm.Network(1, (3,), weight_prior=prior), np.linspace(-1, 1, 5)[:, None]
    for net in (plain, LowPassNetwork(plain, X, 0.5)):
        assert restore_network(net.to_state()) == net
        scan = bm.exact(bm.PriorDraws(net, 20), X, X[:, 0], 0.1)
        for post in (scan, bm.infinite_width(net, X, X[:, 0], 0.1)):
            post.save(tmp_path / "post.bnn")
            assert bm.load(tmp_path / "post.bnn").network == net


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bm.priors.StudentT(0.1), "overflow"),
        (lambda: bm.priors.StudentT(np.inf), "dof must be a finite"),
        (lambda: bm.priors.SparseUnits(1), "below 1"),
        (lambda: bm.priors.SparseUnits(0), "keep must be"),
        (lambda: bm.Network(1, 2, weight_prior="laplace"), "one of bnnmix.priors"),
        (lambda: bm.Network(1, 2, weight_prior=bm.priors.Laplace), "one of bnnmix.priors"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
