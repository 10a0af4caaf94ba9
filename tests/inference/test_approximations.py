import warnings

import jax
import numpy as np
import pytest
from reference import features, gaussian_process, problem

import bnnmix as bm
from bnnmix.inference.approximate import modes, optimisers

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


@pytest.mark.parametrize("method", ["map", "laplace", "last_layer", "ensemble"])
def test_a_search_cut_short_is_a_doubt_that_is_announced_once_and_saved(
    method, monkeypatch, tmp_path
):
    monkeypatch.setattr(modes, "_found", {})
    monkeypatch.setattr(optimisers, "_POLISH_ROUNDS", 1)
    monkeypatch.setattr(optimisers, "_MODE_TOLERANCE", -1.0)
    for _ in range(2):  # the second call finds the modes of the first
        with pytest.warns(bm.TrustWarning, match="still gaining") as caught:
            post = fit(method, **({"members": 2} if method == "ensemble" else {}))
        assert (*(str(warning.message) for warning in caught),) == post.doubts
        assert len(post.doubts) == 1
    post.save(tmp_path / "post.bnn")
    assert bm.load(tmp_path / "post.bnn").doubts == post.doubts


def test_a_summary_inherits_its_references_doubts_unless_one_candidate_is_the_point(tmp_path):
    with pytest.warns(bm.TrustWarning, match="The weight falls"):
        reference = bm.exact(bm.PriorDraws(NET, 30), X, Y, NOISE)
    with pytest.warns(bm.TrustWarning, match="The weight falls"):
        matched = fit("moment_matched", reference=reference)
    for post in (reference, matched):
        post.save(tmp_path / "post.bnn")
        assert bm.load(tmp_path / "post.bnn").doubts == reference.doubts
    with warnings.catch_warnings(action="error", category=bm.TrustWarning):
        assert fit("best_candidate", reference=reference).doubts == ()


def test_every_compiled_function_is_sent_to_the_cpu(monkeypatch):
    devices = {}

    def watch(name, function):
        def watched(*arguments):
            devices.setdefault(name, set()).add(jax.config.jax_default_device)
            return function(*arguments)

        monkeypatch.setattr(optimisers, name, watched)

    names = ["_approach", "_with_gradient", "_raise_bound", "_row_gradients"]
    for name in names:
        watch(name, getattr(optimisers, name))
    monkeypatch.setattr(modes, "_found", {})
    fit("mean_field", layers=[]), fit("laplace")
    assert devices == {name: {jax.devices("cpu")[0]} for name in names}
    assert jax.config.jax_default_device is None


def test_another_prior_is_approximated_and_saved(tmp_path):
    net = bm.Network(2, (3,), "tanh", 2.0, 1.0, weight_prior=bm.priors.SparseUnits(0.8))
    post = bm.approximate(net, X, Y, NOISE, "laplace")
    mean = gaussian_process(
        features(post.candidates, 0, X), Y, NOISE, features(post.candidates, 0, NEW)
    )[1]
    post.save(tmp_path / "post.bnn")
    np.testing.assert_allclose(bm.load(tmp_path / "post.bnn").predict(NEW).mean(), mean, atol=1e-6)
    assert np.mean((post.predict(X).mean() - Y) ** 2) < 0.5 * Y.var()
