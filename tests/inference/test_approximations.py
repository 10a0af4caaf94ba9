import numpy as np
import pytest
from reference import features, gaussian_process, problem

import bnnmix as bm

NET, NOISE = bm.Network(2, (3, 3), "tanh", 2.0, 1.0, 1.0, 1.0), 0.1
X, Y, NEW = problem(24, 2)


def fit(method, **options):
    return bm.approximate(NET, X, Y, NOISE, method, **options)


@pytest.fixture(scope="module")
def linear():
    """The exact answer with the inner weights fixed at the mode, and those features."""
    mode = fit("map").candidates
    A = features(mode, 0, X)
    return *gaussian_process(A, Y, NOISE, features(mode, 0, NEW))[1:], A, features(mode, 0, NEW)


@pytest.mark.parametrize(
    ("method", "options"),
    [("last_layer", {}), ("laplace", {"layers": []}), ("partial", {"layers": []})],
)
def test_methods_are_exact_where_the_model_is_linear(method, options, linear):
    post = fit(method, **options)
    np.testing.assert_allclose(post.predict(NEW).mean(), linear[0], atol=1e-6)
    np.testing.assert_allclose(post.covariance(NEW), linear[1], atol=1e-6)


def test_mean_field_on_a_linear_model_has_the_known_optimum(linear):
    mean, _, A, new = linear
    dist = fit("mean_field", layers=[]).predict(NEW, noise=False)
    np.testing.assert_allclose(dist.mean(), mean, atol=2e-3)
    np.testing.assert_allclose(
        dist.var(), new**2 @ (1 / (1 + (A**2).sum(axis=0) / NOISE)), rtol=0.01
    )


def test_map_is_a_mode_with_only_noise_for_spread(linear):
    post = fit("map")
    np.testing.assert_allclose(post.predict(NEW).mean(), linear[0], atol=1e-6)
    np.testing.assert_allclose(post.predict(NEW).var(), NOISE)

    def log_posterior(layers):
        A = features(bm.Candidates(NET, layers, post.candidates.biases), 0, X)
        prior = sum((layer**2).sum() * layer.shape[1] / 2 for layer in layers)
        return -(Y @ np.linalg.solve(A @ A.T + NOISE * np.eye(24), Y) + prior) / 2

    layers, rng = list(post.candidates.layers), np.random.default_rng(0)
    for _ in range(20):
        moved = [layer + 0.003 * rng.normal(size=layer.shape) for layer in layers]
        assert log_posterior(moved) < log_posterior(layers)


def test_laplace_matches_finite_differences_of_the_network():
    post = fit("laplace")
    parts = [*post.candidates.layers, *post.candidates.biases, post.readout]
    stds = np.repeat(np.sqrt([1, 2 / 3, 1, 1, 1 / 3, 1]), [6, 9, 3, 3, 3, 1])
    mode = np.concatenate([part.ravel() for part in parts])

    def output(v, rows):
        hidden = np.tanh(
            np.tanh(rows @ v[:6].reshape(2, 3) + v[15:18]) @ v[6:15].reshape(3, 3) + v[18:21]
        )
        return hidden @ v[21:24] + v[24]

    def slopes(rows):
        steps = 1e-6 * np.diag(stds)
        return np.transpose([output(mode + s, rows) - output(mode - s, rows) for s in steps]) / 2e-6

    np.testing.assert_allclose(post.predict(NEW).mean(), output(mode, NEW), atol=1e-9)
    expected = gaussian_process(slopes(X), Y, NOISE, slopes(NEW))[2]
    np.testing.assert_allclose(post.covariance(NEW), expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore:The weight falls")
def test_summaries_of_a_reference():
    draws = bm.PriorDraws(NET, 500)
    reference = bm.exact(draws, X, Y, NOISE)
    full, matched = reference.predict(NEW), fit("moment_matched", reference=reference).predict(NEW)
    np.testing.assert_allclose([matched.mean(), matched.var()], [full.mean(), full.var()])
    assert matched.means.shape == (5, 1)
    best = fit("best_candidate", reference=reference).candidates
    np.testing.assert_array_equal(best.layers[1], draws[int(reference.weights.argmax())].layers[1])


def test_an_ensembles_members_differ():
    members = fit("ensemble", members=3).candidates.layers[0]
    assert len(members) == 3
    assert np.abs(members[0] - members[1]).max() > 0.1


def test_an_option_of_another_method_is_refused():
    with pytest.raises(ValueError, match="members does not apply"):
        fit("laplace", members=3)
