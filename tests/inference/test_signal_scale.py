import numpy as np
import pytest
from scipy import special, stats

import bnnmix as bm


def network(scale=1.0):
    return bm.Network(2, (1,), "erf", 2, 2, scale, scale)


@pytest.fixture
def rows(rng):
    X = rng.normal(size=(9, 2))
    return X, 6 * np.c_[np.sin(X[:, 0]), X[:, 1]], rng.uniform(0.05, 0.3, 9)


def test_it_equals_a_sum_over_limits_of_known_scale(rows, rng, tmp_path):
    scales, at = np.exp(np.linspace(-3, 12, 151)), rng.normal(size=(4, 2)) * 2
    limits = [bm.infinite_width(network(scale), *rows) for scale in scales]
    joint = stats.invgamma(1.5, scale=1.5).logpdf(scales) + np.log(scales * 0.1)
    joint += [limit.log_evidence for limit in limits]
    bm.infinite_width(network(), *rows, dof=3, scaled="signal").save(tmp_path / "m.bnn")
    found = bm.load(tmp_path / "m.bnn")
    assert found.log_evidence == pytest.approx(special.logsumexp(joint), abs=1e-6)
    each = [limit.predict(at, noise=False)[1].cdf(1.0) for limit in limits]
    dist = found.predict(at, noise=False)[1]
    np.testing.assert_allclose(dist.cdf(1.0), special.softmax(joint) @ each, atol=1e-6)
    covariance = found.covariance(at, noise=False)[1]
    np.testing.assert_allclose(np.diagonal(covariance), dist.var(), rtol=1e-6)
    draws = found.sample_functions(4000)(at)[..., 1]
    np.testing.assert_allclose((draws.mean(axis=0) - dist.mean()) / dist.std(), 0, atol=0.1)
    np.testing.assert_allclose(draws.std(axis=0), dist.std(), rtol=0.15)


def test_a_row_left_out_scores_the_ratio_of_evidences(rows):
    whole, rest = (
        bm.infinite_width(network(), *(part[first:] for part in rows), dof=3, scaled="signal")
        for first in (0, 1)
    )
    expected = whole.log_evidence - rest.log_evidence
    assert whole.leave_one_out().log_densities[0] == pytest.approx(expected, abs=1e-4)


def test_it_needs_a_prior(rows):
    with pytest.raises(ValueError, match="needs dof"):
        bm.infinite_width(network(), *rows, scaled="signal")
