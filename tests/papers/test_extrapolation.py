"""The shortcuts by which the papers' sizes are reached, against the long way."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bnnmix as bm
from bnnmix.papers import boundary, nested, null_draws, optimal, setting, tail, trained_prior
from bnnmix.papers.sweep import standardised


def test_nested_factors_give_scipys_likelihood_in_every_cell(rng):
    features, y, sizes = rng.normal(size=(9, 9)).clip(0), rng.normal(size=9), (3, 5, 9)
    found = nested.log_likelihoods(np.asfortranarray(features), y, sizes, np.array([0.1, 1e-3]))
    for (k, i, j), value in np.ndenumerate(found):
        A = features[: sizes[i], : sizes[j]]
        covariance = A @ A.T / sizes[j] + (0.1, 1e-3)[k] * np.eye(len(A))
        expected = stats.multivariate_normal(cov=covariance).logpdf(standardised(y[: sizes[i]]))
        assert value == pytest.approx(expected)


@pytest.mark.parametrize("law", [stats.norm(0, 1), stats.norm(0, 8), stats.loggamma(6, scale=30)])
def test_the_tail_of_a_short_scan_foretells_a_long_one(law, rng):
    full = [law.rvs(100_000, rng) for _ in range(9)]
    counts = [np.sum(special.softmax(log_l) > 1e-6) for log_l in full]
    # One short scan's own luck moves its answer, so the typical one is judged.
    short = [tail.simulate(law.rvs(3000, rng), 100_000) for _ in range(15)]
    count = np.median([np.median(scans.significant) for scans in short])
    assert np.log(count / np.median(counts)) == pytest.approx(0, abs=0.7)
    best = np.median([np.median(scans.log_l[:, 0]) for scans in short])
    assert best == pytest.approx(np.median(np.max(full, axis=1)), abs=0.3 * law.std())
    assert short[0].sizes.sum() == 100_000


@pytest.mark.parametrize("reading", optimal.BOTH)
def test_moving_the_test_row_stands_for_new_null_space_draws(reading):
    X, y, X_test, _ = setting.data("noise", 0, 12, 6)
    one, many = (
        optimal.members_for(reading, X, y, 8, optimal.counts_for(reading, (1, 1, count)), 0)
        for count in (1, 20_000)
    )
    scores = special.ndtri((np.arange(500) + 0.5) / 500)
    found = null_draws.with_null_scores(one, X, y, X_test[0], scores)
    levels = np.array([0.05, 0.3, 0.7, 0.95])
    expected = bm.exact(many, X, y, setting.NOISE_VAR).predict(X_test[:1]).quantiles(levels)
    np.testing.assert_allclose(found.cdf(expected)[:, 0], levels, atol=0.015)


def test_the_boundary_is_where_a_planted_slope_crosses():
    rates = np.array([0, 0.5, 1.0])
    assert boundary.crossing(pd.Series(rates - 1, rates)) == pytest.approx(0.75)
    assert boundary.crossing(pd.Series(rates - 2, rates)) == np.inf


def test_gradient_descent_learns_the_direction_that_a_teacher_sees(rng):
    X = rng.normal(size=(160, 20))
    inner = trained_prior.descend(X, np.abs(X[:, 0]), 20, rng)
    assert np.sum(inner[0] ** 2) > 0.75 * np.sum(inner**2)  # from a twentieth at the start
