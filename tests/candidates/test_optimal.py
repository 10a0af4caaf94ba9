import numpy as np
import pytest
from reference import problem
from scipy import linalg, stats
from scipy.spatial.distance import pdist

import bnnmix as bm


@pytest.mark.filterwarnings("ignore:The weight falls")
@pytest.mark.parametrize(("n", "hidden"), [(7, (17,)), (7, (2,)), (9, (5,)), (6, (30, 9))])
def test_members_share_the_gram_matrix_beat_the_prior_and_predict_differently(n, hidden):
    (X, y, new), net = problem(n, 10, new_rows=20), bm.Network(10, hidden)
    members = bm.optimal_class(
        net, X, y, 0.01, rotations=1 + 2 * (hidden[-1] > 5), preimages=2, null_space=2
    )
    gram = (1 - 0.01 / (y @ y)) * np.maximum(np.outer(y, y), 0)
    features = members.features(X)
    np.testing.assert_allclose(features @ features.mT / hidden[-1] - gram, 0, atol=1e-9)
    log_l = bm.exact(members, X, y, 0.01).log_likelihoods
    expected = stats.multivariate_normal(cov=gram + 0.01 * np.eye(n)).logpdf(y)
    np.testing.assert_allclose(log_l, expected, atol=1e-6, rtol=0)
    assert expected > bm.exact(bm.PriorDraws(net, 20_000), X, y, 0.01).log_likelihoods.max()
    means = [bm.exact(members[j], X, y, 0.01).predict(new).mean() for j in range(len(members))]
    assert pdist(means).min() > 1e-2


@pytest.mark.parametrize("null_draws", ["independent", "shared", "aligned"])
@pytest.mark.parametrize(("scale", "divisor"), [("optimal", 1), ("printed", 12)])
def test_every_way_of_drawing_gives_one_likelihood(scale, divisor, null_draws):
    X, y, _ = problem(7, 10)
    members = bm.optimal_class(
        bm.Network(10, (12,)), X, y, 0.01, 2, 2, 3, scale=scale, null_draws=null_draws
    )
    gram = (1 - 0.01 / (y @ y)) * np.maximum(np.outer(y, y), 0) / divisor
    expected = stats.multivariate_normal(cov=gram + 0.01 * np.eye(7)).logpdf(y)
    np.testing.assert_allclose(bm.exact(members, X, y, 0.01).log_likelihoods, expected, rtol=1e-8)
    unseen = linalg.null_space(X).T @ members.layers[0]
    assert set(np.linalg.matrix_rank(unseen, 1e-9)) == {3 if null_draws == "independent" else 1}
    assert np.allclose(unseen, unseen[..., :1]) == (null_draws == "shared")


@pytest.mark.parametrize(
    ("options", "several"),
    [
        ({"preimages": 2}, False),
        ({"preimages": 2, "scale": "printed", "null_draws": "shared"}, True),
        ({"preimages": 0, "null_draws": "aligned"}, True),
    ],
)
def test_null_space_draws_that_the_units_share_give_several_modes(options, several):
    (X, y, new), net = problem(70, 100, new_rows=40), bm.Network(100, (170,), weight_var=2.93)
    members = bm.optimal_class(net, X, (y - y.mean()) / y.std(), 0.01, rotations=3, **options)
    dist = bm.exact(members, X, (y - y.mean()) / y.std(), 0.01).predict(new)
    share = np.mean([len(peaks) > 1 for peaks in dist.modes(0.05)])
    assert share >= 0.4 if several else share < 0.1


def test_more_rows_than_inputs_fit_the_projection():
    X, y, _ = problem(30, 4)
    with pytest.warns(bm.TrustWarning, match="projection"):
        members = bm.optimal_class(bm.Network(4, (6,)), X, y, 0.01, 2, 1, 1)
    fit, features = X @ np.linalg.lstsq(X, y)[0], members.features(X)
    gram = (1 - 0.01 / (fit @ fit)) * np.maximum(np.outer(fit, fit), 0)
    np.testing.assert_allclose(features[1] @ features[1].T / 6, gram, atol=1e-9)


def test_the_search_ends_between_the_conjecture_and_the_bound(rng):
    y = rng.normal(size=12)
    optimum = bm.search_optimum(y, 0.01)

    def log_l(gram):
        return stats.multivariate_normal(cov=gram + 0.01 * np.eye(12)).logpdf(y)

    assert optimum.bound == pytest.approx(log_l((1 - 0.01 / (y @ y)) * np.outer(y, y)))
    assert optimum.found == pytest.approx(log_l(optimum.features @ optimum.features.T / 8))
    assert optimum.features.min() >= 0
    assert optimum.conjectured - 0.01 < optimum.found < optimum.bound


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"network": bm.Network(3, (4,), "tanh")}, "needs plain ReLU"),
        ({"network": bm.Network(3, (1,))}, "width 2 or more"),
        ({"y": [0.01, -0.01]}, "does not exceed noise_var"),
        ({"X": np.ones((2, 3))}, "rank-deficient"),
        ({"scale": "paper"}, "scale"),
        ({"null_draws": "same"}, "null_draws"),
    ],
)
def test_it_says_when_the_construction_does_not_apply(change, message):
    usual = {"network": bm.Network(3, (4,)), "X": np.eye(2, 3), "y": [1, -1], "noise_var": 0.01}
    with pytest.raises(ValueError, match=message):
        bm.optimal_class(**usual | change)
