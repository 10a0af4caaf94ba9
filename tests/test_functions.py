import numpy as np
import pytest
from reference import gaussian_process
from scipy import fft, special, stats
from sklearn.gaussian_process.kernels import RBF

import bnnmix as bm
from bnnmix import functions

GRID = np.linspace(-3, 3, 40)[:, None]
NET = bm.Network(1, (4,), "erf", 2.0, 2.0, 2.0, 2.0)


def test_every_width_has_the_limits_covariance():
    kernel = functions.limit_kernel(NET, GRID[::8])
    for draws in (
        functions.draw_prior(NET, GRID[::8], 60_000),
        functions.draw_gaussian(kernel, 60_000),
    ):
        np.testing.assert_allclose(np.cov(draws.T), kernel, atol=0.08)


def test_log_data_likelihood_matches_scipy_on_scikit_learns_kernel(rng):
    y, law = (
        rng.normal(size=(3, 40)),
        stats.multivariate_normal(cov=RBF(0.5)(GRID) + 0.1 * np.eye(40)),
    )
    found = functions.log_data_likelihood(y, functions.rbf_kernel(GRID), 0.1)
    np.testing.assert_allclose(found, law.logpdf(y))


def test_the_filter_keeps_planted_cosines_up_to_its_level():
    low, high = (np.cos(np.pi * k * (np.arange(40) + 0.5) / 40) for k in (4, 5))
    np.testing.assert_allclose(functions.low_pass(low + high, 0.1), low, atol=1e-12)
    np.testing.assert_allclose(functions.spectrum(low), 20**0.5 * np.eye(40)[4], atol=1e-12)


@pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
def test_exact_and_sample_take_a_filtered_network(rng, tmp_path):
    net, rows = functions.LowPassNetwork(NET, GRID, 0.1), [3, 11, 20, 22, 35]
    y, draws = rng.normal(size=5), bm.PriorDraws(net, 5000)
    exact = bm.exact(draws, GRID[rows], y, 0.3)
    hidden = special.erf(GRID @ draws[7].layers[0][0] + draws[7].biases[0][0]) * 0.5**0.5
    filtered = fft.idct(fft.dct(hidden, axis=0) * (np.arange(40) <= 4)[:, None], axis=0)
    A = np.c_[filtered, np.full(40, 2**0.5)]
    assert exact.log_likelihoods[7] == pytest.approx(gaussian_process(A[rows], y, 0.3, A)[0])

    bm.sample(net, GRID[rows], y, 0.3).save(tmp_path / "m.bnn")
    sampled = bm.load(tmp_path / "m.bnn")
    assert bm.audit(exact.predict(GRID[::8]), sampled.predict(GRID[::8])).kl.max() < 0.005
    assert np.abs(functions.spectrum(sampled.sample_functions(3)(GRID))[:, 5:]).max() < 1e-9
    with pytest.raises(ValueError, match="on the filter's grid"):
        sampled.predict([[0.01]])


def test_score_gap_of_planted_errors():
    shifted = [bm.Mixture([1.0], [[shift]], [[1.0]]) for shift in (1.0, 3.0, 0.0)]
    gap = functions.score_gap(shifted[:2], [shifted[2]] * 2, [[0.0], [0.0]])
    assert gap == pytest.approx((2.5, 2.0, 5.0, 4.0))
