from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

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
    exact = stats.wasserstein_distance(dist.ppf((np.arange(20_000) + 0.5) / 20_000), samples[:, 0])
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


def test_a_sampled_reference_has_a_noise_floor():
    net, X, y = bm.Network(1, (3,), "tanh", 2.0, 1.0, 1.0, 0.5), [[-1.0], [0.0], [1.0]], [1, -1, 1]
    new = np.linspace(-3, 3, 12)[:, None]
    truth = bm.exact(bm.PriorDraws(net, 20_000), X, y, 0.1, tolerance=1e-3)
    reference = bm.sample(net, X, y, 0.1, "nuts", steps=300, draws=150).predict(new)
    limit = bm.infinite_width(net, X, y, 0.1)
    verdicts = [
        bm.audit(reference, p.predict(new)).summary().at["kl", "verdict"] for p in (truth, limit)
    ]
    assert verdicts == ["not resolved", "resolved"]
    with pytest.warns(bm.TrustWarning, match="biased"):
        bm.audit(bm.sample(net, X, y, 0.1, draws=20).predict(new[:1]), limit.predict(new[:1]))


@pytest.mark.parametrize(
    "other", [np.zeros((50, 3)), ([0, 1], [1, 1]), ([0], [-1]), np.full((50, 1), np.nan)]
)
def test_a_malformed_prediction_is_refused(other):
    with pytest.raises(ValueError, match="other"):
        bm.audit(mixture([1], [0], [1]), other)
