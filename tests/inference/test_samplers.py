import numpy as np
import pytest
from reference import Exact
from scipy import stats

import bnnmix as bm

NET = bm.Network(1, (3,), "tanh", 2.0, 1.0, 1.0, 0.5)
X, Y = np.array([[-1.5], [-0.7], [0.0], [0.6], [1.4]]), np.array([0.9, -0.4, -0.8, 0.1, 1.2])
NEW, NOISE = np.array([[-3.0], [-1.0], [0.3], [2.5]]), 0.1
LEVELS = [0.1, 0.3, 0.5, 0.7, 0.9]


@pytest.fixture(scope="module")
def oracle():
    post = bm.exact(bm.PriorDraws(NET, 1_000_000), X, Y, NOISE, tolerance=1e-5)
    dist = post.predict(NEW)
    return post, dist, dist.quantiles(LEVELS)


@pytest.fixture(scope="module")
def chains():
    return bm.sample(NET, X, Y, NOISE, "nuts", steps=2400, draws=1200)


def misses(dist, oracle):
    """The worst errors in the mean (in deviations), the variance (relative), and the CDF."""
    _, truth, quantiles = oracle
    return np.array(
        [
            np.abs((dist.mean() - truth.mean()) / truth.std()).max(),
            np.abs(dist.var() / truth.var() - 1).max(),
            np.abs(dist.cdf(quantiles).T - LEVELS).max(),
        ]
    )


# About four Monte Carlo errors at these lengths. MCLMC's bias is within the same bounds.
ALLOWED = np.array([0.06, 0.07, 0.02])


def test_nuts_matches_a_million_prior_draws(chains, oracle):
    assert (misses(chains.predict(NEW), oracle) < ALLOWED).all()
    assert chains.diagnostics.converged
    assert chains.log_evidence is None


def test_mclmc_matches_a_million_prior_draws(oracle):
    post = bm.sample(NET, X, Y, NOISE, steps=45_000, draws=1200)
    assert (misses(post.predict(NEW), oracle) < ALLOWED).all()


def test_smc_matches_a_million_prior_draws_and_their_evidence(oracle):
    post = bm.sample(NET, X, Y, NOISE, "smc", draws=1024)
    assert (misses(post.predict(NEW), oracle) < ALLOWED).all()
    assert post.log_evidence == pytest.approx(oracle[0].log_evidence, abs=0.1)
    assert 0 < post.log_evidence_error < 0.1


def test_the_prior_and_the_best_candidate_fail_the_same_comparison(oracle):
    draws = bm.PriorDraws(NET, 1_000_000)
    prior_var = (bm.functions.draw_prior(NET, NEW, 20_000) ** 2).mean(axis=0) + NOISE
    prior = bm.Mixture([1.0], np.zeros((4, 1)), np.sqrt(prior_var)[:, None])
    best = bm.exact(draws[int(oracle[0].weights.argmax())], X, Y, NOISE).predict(NEW)
    # Prior draws with their readouts fitted, but not weighed.
    unweighed = bm.from_draws(draws[:2000], X, Y, NOISE).predict(NEW)
    for wrong in (prior, best, unweighed):
        assert (misses(wrong, oracle) > ALLOWED).all()


@pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
def test_smoothed_leave_one_out_matches_the_exact_one(oracle, rng):
    # Independent draws, since a chain would need minutes to be as precise. Over 12 seeds the worst
    # row's error had a deviation of 0.025, and scores without leaving out are off by 0.27 to 4.
    exact = oracle[0]
    chosen = rng.choice(len(exact.weights), 20_000, p=exact.weights)
    found = bm.from_draws(bm.PriorDraws(NET, 1_000_000)[chosen], X, Y, NOISE).leave_one_out()
    np.testing.assert_allclose(found.log_densities, exact.leave_one_out().log_densities, atol=0.1)
    assert found.pareto_k.argmax() == 4


def test_export_to_arviz(chains):
    tree = chains.to_arviz()
    assert tree["posterior"]["prediction"].shape == (4, 1200, 5)
    np.testing.assert_array_equal(np.ravel(tree["posterior"]["log_l"]), chains.log_likelihoods)


@pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
def test_intervals_cover_at_their_rate_on_data_from_the_prior(rng):
    ranks = []
    for seed in range(60):
        rows = rng.normal(size=(13, 1))
        y = bm.functions.draw_prior(NET, rows, 1, seed)[0] + NOISE**0.5 * rng.normal(size=13)
        post = bm.sample(NET, rows[:5], y[:5], NOISE, seed=seed, chains=2, steps=900, draws=30)
        ranks.append(post.predict(rows[5:]).cdf(y[5:]))
    assert np.mean(np.abs(np.array(ranks) - 0.5) < 0.45) == pytest.approx(0.9, abs=0.05)
    assert np.mean(np.abs(np.array(ranks) - 0.5) < 0.25) == pytest.approx(0.5, abs=0.08)
    assert stats.kstest(np.array(ranks)[:, 0], "uniform").pvalue > 0.01


@pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
def test_the_seed_alone_fixes_the_result():
    def run(seed, **options):
        return bm.sample(NET, X, Y, NOISE, seed=seed, steps=300, draws=10, **options)

    np.testing.assert_array_equal(
        run(1, n_jobs=2).log_likelihoods, run(1, n_jobs=1).log_likelihoods
    )
    assert not np.array_equal(run(1).log_likelihoods, run(2).log_likelihoods)


def test_a_cold_posterior_matches_tempered_importance_weights():
    # At T = ½ the prior's variance halves, Q doubles, and log|B| stays.
    cold_prior = bm.Network(1, (3,), "tanh", 1.0, 0.5, 0.5, 0.25)
    truth = bm.exact(bm.PriorDraws(cold_prior, 300_000), X, Y, NOISE / 2).predict(NEW, noise=False)
    post = bm.sample(NET, X, Y, NOISE, temperature=0.5, steps=30_000, draws=600)
    found = post.predict(NEW, noise=False)
    assert np.abs((found.mean() - truth.mean()) / truth.std()).max() < 0.12
    np.testing.assert_allclose(found.var(), truth.var(), rtol=0.12)


def test_inferred_noise_finds_a_planted_level(rng):
    rows = rng.uniform(-2, 2, (300, 1))
    post = bm.sample(NET, rows, np.tanh(rows[:, 0]) + 0.2 * rng.normal(size=300), steps=1500)
    assert post.predict(NEW).variance_split().noise ** 0.5 == pytest.approx(0.2, rel=0.12)


def test_log_density_is_the_prior_times_scipys_likelihood_and_leaves_jax_in_float32():
    import jax

    target = bm.log_density(NET, X, Y, NOISE)
    position = target.initial_position(3)
    log_l = Exact(target.candidates(position[None]), X, Y, NOISE, NEW).log_l[0]
    value, gradient = jax.jit(jax.value_and_grad(target))(position)
    assert value == pytest.approx(log_l + stats.norm.logpdf(position).sum(), rel=1e-5)
    assert gradient.dtype == jax.numpy.ones(1).dtype == np.float32


def test_numpyro_on_our_density_gives_our_posterior(oracle):
    import jax
    from numpyro.infer import MCMC, NUTS

    target = bm.log_density(NET, X, Y, NOISE)
    kernel = NUTS(potential_fn=lambda position: -target(position))
    mcmc = MCMC(kernel, num_warmup=500, num_samples=5000, progress_bar=False)
    mcmc.run(jax.random.key(0), init_params=jax.numpy.asarray(target.initial_position()))
    post = bm.from_draws(target.candidates(mcmc.get_samples()), X, Y, NOISE)
    assert (misses(post.predict(NEW), oracle) < ALLOWED).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"method": "hmc"}, "method must be one of"),
        ({"noise_var": 0.0}, "noise_var must be positive"),
        ({"y": [0, 1, np.nan, 0, 0]}, "y must be finite, but row 2"),
        ({"temperature": -1}, "temperature"),
        ({"likelihood": "softmax"}, "has no noise"),
        ({"draws": 10**12}, "GB of memory"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        bm.sample(**{"network": NET, "X": X, "y": Y, "noise_var": NOISE} | change)
