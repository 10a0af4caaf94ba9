from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, signal, stats

import bnnmix as bm


def mixture(weights, means, stds):
    return bm.Mixture(weights, [means], [stds])


@given(st.floats(-5, 5), st.floats(0.1, 4), st.floats(0.1, 4))
def test_closed_forms_for_gaussians(shift, ours, theirs):
    gap = bm.audit(mixture([1], [0], [ours]), ([shift], [theirs]))
    kl = np.log(theirs / ours) + (ours**2 + shift**2) / (2 * theirs**2) - 0.5
    spread = abs(theirs - ours) + 1e-12
    ends = stats.norm(shift, theirs).interval(0.9)
    assert gap.kl[0] == pytest.approx(kl, abs=1e-4)
    z = shift / spread  # the distance is the mean of |N(shift, spread²)|
    folded = 2 * spread * stats.norm.pdf(z) + shift * (2 * stats.norm.cdf(z) - 1)
    assert gap.wasserstein[0] == pytest.approx(folded, abs=1e-4)
    assert gap.variance_ratio[0] == pytest.approx((theirs / ours) ** 2)
    assert gap.coverage[0] == pytest.approx(np.diff(stats.norm.cdf(ends, 0, ours))[0], abs=1e-6)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (([0.3, 0.7], [-500, 800], [1, 2]), ([0.5, 0.5], [-499, 801], [2, 1.5])),
        (([0.5, 0.5], [0, 1], [1e-5, 1]), ([1.0], [0.3], [1.0])),
        (([1.0], [0.0], [1.0]), ([0.2, 0.8], [0.5, 0], [1e-4, 2])),
    ],
)
def test_quadrature_for_far_apart_and_narrow_modes(ours, theirs):
    def summed(function, parts):
        return lambda y: np.dot(parts[0], function(y, parts[1], parts[2]))

    def log_pdf(y, parts):
        return np.logaddexp.reduce(np.log(parts[0]) + stats.norm.logpdf(y, parts[1], parts[2]))

    centres, stds = np.r_[ours[1], theirs[1]], np.r_[ours[2], theirs[2]]
    edges = np.unique(centres + stds * np.array([[-9], [-3], [0], [3], [9]]))

    def integral(function):
        return sum(integrate.quad(function, a, b)[0] for a, b in pairwise(edges))

    p, F, G = (
        summed(stats.norm.pdf, ours),
        summed(stats.norm.cdf, ours),
        summed(stats.norm.cdf, theirs),
    )
    gap = bm.audit(mixture(*ours), mixture(*theirs))
    kl = integral(lambda y: p(y) * (log_pdf(y, ours) - log_pdf(y, theirs)))
    assert gap.kl[0] == pytest.approx(kl, abs=1e-4)
    assert gap.wasserstein[0] == pytest.approx(integral(lambda y: abs(F(y) - G(y))), abs=1e-4)


def test_a_distribution_against_itself_gives_zero(rng):
    dist = bm.Mixture(rng.random(5), 5 * rng.normal(size=(3, 5)), rng.random((3, 5)), "log")
    gap = bm.audit(dist, dist)
    for measure in (
        gap.kl,
        gap.wasserstein,
        gap.modes_missed,
        gap.variance_ratio - 1,
        gap.coverage - 0.9,
    ):
        np.testing.assert_allclose(measure, 0, atol=1e-9)
    assert set(gap.summary()["verdict"]) == {"not resolved"}


def test_missed_modes_are_counted_and_drawn():
    three = mixture([1, 1, 1], [-8, 0, 8], [1, 1, 1])
    gap = bm.audit(three, ([0.0], [1.0]))
    assert gap.modes_missed.tolist() == [2]
    assert gap.plot().get_xlim()[0] < -9


def test_samples_stand_for_their_distribution():
    dist = mixture([1, 2], [-3, 2], [0.5, 1])
    samples = dist.sample(4000)
    gap = bm.audit(dist, samples)
    y = np.linspace(-8, 9, 40_000)
    exact = stats.wasserstein_distance(y, samples[:, 0], dist.pdf(y))
    assert gap.wasserstein[0] == pytest.approx(exact, abs=1e-3)
    assert gap.kl[0] < 0.02 < 0.3 < bm.audit(dist, samples + 1).kl[0]


def test_class_probabilities():
    ours, theirs = np.array([[0.2, 0.3, 0.5]]), np.array([[0.6, 0.2, 0.2]])
    gap = bm.audit(ours, theirs)
    assert gap.kl[0] == pytest.approx(stats.entropy(ours[0], theirs[0]))
    assert gap.total_variation[0] == pytest.approx(0.4)


def test_the_joint_score_sees_correlation_that_marginals_cannot(rng):
    def draws(correlation):
        return rng.multivariate_normal(
            np.zeros(6), correlation + (1 - correlation) * np.eye(6), 600
        )

    reference = draws(0.9)
    verdicts = [
        bm.audit_functions(reference, draws(c)).summary()["verdict"].item() for c in (0.9, 0)
    ]
    assert verdicts == ["not resolved", "resolved"]


def resolved(reference, other):
    verdicts = bm.audit(reference, other).summary()["verdict"]
    return set(verdicts.index[verdicts == "resolved"])


def correlated_chain(dist, seed):
    """Draws whose rows all move together, and whose neighbours have a correlation of 0.8."""
    normals = np.random.default_rng(seed).normal(size=(2100, 1))
    return dist.mean() + dist.std() * signal.lfilter([0.6], [1, -0.8], normals, axis=0)[100:]


TWO_ROWS = bm.Mixture([1.0], [[0.0], [5.0]], [[1.0], [0.1]])
COUNTS = bm.Mixture([1.0], [[0.4]], [[1.5]], bounds=(0, None), step=1)
CLIPPED = bm.Mixture([1.0], [[0.4]], [[1.0]], bounds=(0, 2))
PERFECT = {
    "two modes": lambda seed: (two := mixture([1, 2], [-3, 2], [0.5, 1]), two.sample(2000, seed)),
    "a correlated chain": lambda seed: (TWO_ROWS, correlated_chain(TWO_ROWS, seed)),
    "samples for both": lambda seed: (
        TWO_ROWS.sample(200, seed + 999),
        TWO_ROWS.sample(2000, seed),
    ),
    "counts": lambda seed: (COUNTS, COUNTS.sample(2000, seed)),
    "bounds": lambda seed: (CLIPPED, CLIPPED.sample(2000, seed)),
}


def test_perfect_draws_seldom_raise_an_alarm():
    alarms = [[bool(resolved(*pair(seed))) for seed in range(1, 41)] for pair in PERFECT.values()]
    # At 5 %, these counts have means of 2 and 10, and deviations of 1.4 and 3.1.
    assert np.sum(alarms, axis=1).max() <= 8
    assert np.sum(alarms) <= 22


@pytest.mark.parametrize("factor", [0.8, 1.2])
def test_a_fifth_more_or_less_deviation_is_found(factor):
    truth, other = mixture([1], [0], [1]), mixture([1], [0], [factor])
    for seed in range(1, 4):
        for reference in (truth, truth.sample(2000, seed + 99)):
            assert {"kl", "variance_ratio"} <= resolved(reference, other.sample(2000, seed))


def test_a_shift_is_not_taken_for_a_change_of_variance():
    found = resolved(TWO_ROWS, TWO_ROWS.sample(2000, 1) + 3)
    assert {"kl", "wasserstein", "coverage"} <= found
    assert "variance_ratio" not in found


def test_the_noise_floor_is_what_perfect_draws_typically_give():
    dist = bm.Mixture([1.0], np.zeros((60, 1)), np.ones((60, 1)))
    gap = bm.audit(dist, dist.sample(2000, 1))
    for name in ("wasserstein", "variance_ratio", "coverage"):
        assert gap.misses(name).mean() == pytest.approx(
            gap.noise_floor.misses(name).mean(), rel=0.4
        )


def test_samples_serve_as_the_reference():
    two, one = mixture([1, 1], [-3, 3], [1, 1]), ([1.0], [10**0.5])
    exact, found = bm.audit(two, one), bm.audit(two.sample(4000).reshape(4, 1000, 1), one)
    for name in ("kl", "wasserstein", "variance_ratio", "coverage", "modes_missed"):
        assert getattr(found, name) == pytest.approx(getattr(exact, name), abs=0.07)
    assert found.plot().get_title().startswith("row 0")


def test_reference_chains_in_different_modes_are_doubted(rng):
    chains = rng.normal(size=(4, 300, 1)) + np.reshape([3, 3, 3, -3], (4, 1, 1))
    with pytest.warns(bm.TrustWarning, match="not converged.*At row 0, its chains"):
        assert bm.audit(chains, ([0.0], [1.0])).doubts
    assert not bm.audit(rng.permutation(chains.ravel()), ([0.0], [1.0])).doubts


def test_a_grid_is_compared_point_by_point():
    other, points = bm.Mixture([1.0], [[1.0]], [[0.4]], bounds=(0, None), step=1), np.arange(12)
    p, q = COUNTS.pdf(points), other.pdf(points)
    gap = bm.audit(COUNTS, other)
    assert gap.kl[0] == pytest.approx(stats.entropy(p, q), rel=1e-3)
    assert gap.wasserstein[0] == pytest.approx(
        stats.wasserstein_distance(points, points, p, q), rel=1e-3
    )


def test_mass_on_a_bound_counts_as_mass():
    other, norm = bm.Mixture([1.0], [[1.0]], [[0.7]], bounds=(0, 2)), stats.norm
    p, q = norm(0.4, 1), norm(1, 0.7)
    kl = integrate.quad(lambda y: p.pdf(y) * (p.logpdf(y) - q.logpdf(y)), 0, 2)[0]
    kl += p.cdf(0) * np.log(p.cdf(0) / q.cdf(0)) + p.sf(2) * np.log(p.sf(2) / q.sf(2))
    distance = integrate.quad(lambda y: abs(p.cdf(y) - q.cdf(y)), 0, 2)[0]
    gap = bm.audit(CLIPPED, other)
    assert (gap.kl[0], gap.wasserstein[0]) == pytest.approx((kl, distance), abs=1e-3)


@pytest.mark.parametrize("dist", [COUNTS, CLIPPED, mixture([1], [2], [0])])
def test_values_that_hold_mass_match_themselves(dist):
    gap = bm.audit(dist, dist)
    assert gap.coverage[0] == pytest.approx(0.9)
    assert resolved(dist, dist) == set()
    assert bm.audit(dist, dist.sample(2000, 1)).kl[0] < 0.015
    assert gap.plot().get_title().startswith("row 0")


def test_merging_close_components_changes_nothing_that_matters(rng):
    many, y = (
        mixture(np.ones(1500), rng.normal(size=1500), rng.uniform(0.3, 1, 1500)),
        np.linspace(-9, 9, 601),
    )
    own = many.logpdf(y)
    kl = np.trapezoid(np.exp(own) * (own - stats.norm.logpdf(y, 0.5, 0.8)), y)
    assert bm.audit(many, ([0.5], [0.8])).kl[0] == pytest.approx(kl, abs=1e-4)


def test_a_sampled_reference_has_a_noise_floor():
    net, X, y = bm.Network(1, (3,), "tanh", 2.0, 1.0, 1.0, 0.5), [[-1.0], [0.0], [1.0]], [1, -1, 1]
    new = np.linspace(-3, 3, 4)[:, None]
    prior, rng = bm.PriorDraws(net, 400_000), np.random.default_rng(0)
    truth = bm.exact(prior, X, y, 0.1, tolerance=1e-4)
    draws = prior[rng.choice(len(prior), 400, p=truth.weights)]
    reference = bm.from_draws(draws, X, y, 0.1, chains=4).predict(new)
    limit = bm.infinite_width(net, X, y, 0.1).predict(new)
    p_values = [
        bm.audit(reference, other).summary().at["kl", "p_value"]
        for other in (truth.predict(new), limit)
    ]
    assert p_values[1] <= 0.005 < p_values[0]
    with pytest.warns(bm.TrustWarning) as caught:
        bm.audit(bm.sample(net, X, y, 0.1, steps=600, draws=10).predict(new), limit)
    messages = " ".join(str(warning.message) for warning in caught)
    assert "slightly biased" in messages
    assert "has not converged" in messages


@pytest.mark.parametrize(
    "other", [np.zeros((50, 3)), ([0, 1], [1, 1]), ([0], [-1]), np.full((50, 1), np.nan)]
)
def test_a_malformed_prediction_is_refused(other):
    with pytest.raises(ValueError, match="other"):
        bm.audit(mixture([1], [0], [1]), other)
