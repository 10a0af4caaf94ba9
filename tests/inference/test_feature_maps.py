"""The exact mixture over any feature maps, against SciPy and against `Candidates`."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn.neural_network import MLPRegressor

import bnnmix as bm

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MAPS = [np.sin, lambda X: np.c_[X, X**2], lambda X: np.cos(np.outer(X[:, 0], np.arange(20)))]


@pytest.fixture
def data(rng):
    return rng.normal(size=(9, 2)), rng.normal(size=9), rng.normal(size=(4, 2))


def test_it_agrees_with_plain_scipy(data):
    (X, y, new), prior = data, np.array([0.5, 0.3, 0.2])
    post = bm.exact(bm.FeatureMaps(MAPS, prior), X, y, noise_var=0.4)
    log_l, means, covariances = [], [], []
    for features in (function(np.vstack([X, new])) for function in MAPS):
        kernel = features @ features.T / features.shape[1]
        seen = kernel[:9, :9] + 0.4 * np.eye(9)
        log_l.append(stats.multivariate_normal(cov=seen).logpdf(y))
        means.append(kernel[9:, :9] @ np.linalg.solve(seen, y))
        covariances.append(kernel[9:, 9:] - kernel[9:, :9] @ np.linalg.solve(seen, kernel[:9, 9:]))
    weights, means = special.softmax(log_l + np.log(prior)), np.array(means)
    stds = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2) + 0.4)
    assert post.log_evidence == pytest.approx(special.logsumexp(log_l, b=prior), abs=1e-8)
    np.testing.assert_allclose(post.weights, weights, atol=1e-8)
    np.testing.assert_allclose(
        post.predict(new).cdf(0.3), weights @ stats.norm.cdf(0.3, means, stds), atol=1e-8
    )
    covariance = np.tensordot(weights, covariances, 1) + np.cov(means.T, aweights=weights, ddof=0)
    np.testing.assert_allclose(post.covariance(new), covariance, atol=1e-8)
    draws = post.sample_functions(20_000)(new)
    np.testing.assert_allclose(np.cov(draws.T), covariance, atol=0.06 * covariance.max())
    assert bm.audit(post.predict(new, noise=False), draws).kl.max() < 0.05


def test_it_agrees_with_candidates_as_functions_and_as_arrays(data):
    (X, y, new), net = data, bm.Network(2, (6,), "tanh", 2.0, 1.0, 1.5, 0.7)
    given, options = bm.PriorDraws(net, 30)[:], {"noise_grid": [0.2, 0.6, 2.0]}
    theirs, prior = bm.exact(given, X, y, **options), {"readout_var": 1.5, "readout_bias_var": 0.7}
    functions = [lambda rows, j=j: given.features(rows)[j] for j in range(30)]
    arrays = given.features(np.vstack([X, new]))
    for maps, train, test in ((functions, X, new), (arrays, np.arange(9), np.arange(9, 13))):
        ours = bm.exact(bm.FeatureMaps(maps, **prior), train, y, **options)
        assert ours.log_evidence == pytest.approx(theirs.log_evidence, abs=1e-8)
        np.testing.assert_allclose(ours.noise_weights, theirs.noise_weights, atol=1e-8)
        np.testing.assert_allclose(
            ours.predict(test).interval(), theirs.predict(new).interval(), atol=1e-7
        )


def test_a_convolutional_backbone_takes_its_own_tensors(rng):
    torch = pytest.importorskip("torch")
    images = torch.randn(12, 1, 5, 5)
    nets = [torch.nn.Sequential(torch.nn.Conv2d(1, 2, 3), torch.nn.Flatten()) for _ in range(3)]
    post = bm.exact(bm.FeatureMaps(nets), images, rng.normal(size=(12, 2)), noise_var=0.5)
    assert [len(dist) for dist in post.predict(images[:5])] == [5, 5]


def test_a_module_left_in_training_mode_is_run_in_eval_mode_and_is_unchanged(rng):
    torch = pytest.importorskip("torch")
    layers = torch.nn.Linear(2, 16), torch.nn.BatchNorm1d(16), torch.nn.Dropout(0.3)
    net, X, y = torch.nn.Sequential(*layers), torch.randn(30, 2), rng.normal(size=30)
    found = bm.exact(bm.FeatureMaps([net]), X, y, 0.1).predict(X).mean()
    assert all(layer.training for layer in layers)
    assert not layers[1].running_mean.any()
    expected = bm.exact(bm.FeatureMaps([net.eval()(X)]), np.arange(30), y, 0.1)
    np.testing.assert_allclose(found, expected.predict(np.arange(30)).mean())


def test_a_map_that_is_random_or_looks_at_other_rows_is_refused_but_rounding_is_not(rng):
    X, y = rng.normal(size=(30, 20)), rng.normal(size=30)
    for unfit in (lambda X: X * (rng.random(X.shape) < 0.8), lambda X: X - X.mean(axis=0)):
        with pytest.raises(ValueError, match="different features on a second call"):
            bm.exact(bm.FeatureMaps([unfit]), X, y, 0.1)
    rounded = bm.exact(bm.FeatureMaps([lambda X: X * rng.normal(1, 0.004, X.shape)]), X, y, 1.0)
    plain = bm.exact(bm.FeatureMaps([lambda X: X]), X, y, 1.0)
    assert rounded.log_evidence == pytest.approx(plain.log_evidence, abs=0.2)


def test_what_cannot_work_says_why(data, tmp_path):
    X, y, _ = data
    with pytest.raises(ValueError, match=r"Map 0 must give \(9, p\)"):
        bm.exact(bm.FeatureMaps([np.ravel]), X, y, 0.1)
    with pytest.raises(ValueError, match="row numbers"):
        bm.exact(bm.FeatureMaps([X]), X, y, 0.1)
    with pytest.raises(ValueError, match="holds no code"):
        bm.exact(bm.FeatureMaps(MAPS), X, y, 0.1).save(tmp_path / "m.bnn")


def test_trained_networks_warn_and_held_out_rows_make_them_honest(rng):
    X = rng.normal(size=(2300, 8))
    y = np.sin(X[:, 0]) + X[:, 1] + rng.normal(0, 0.5, len(X))
    options = {"hidden_layer_sizes": (24,), "solver": "lbfgs", "max_iter": 600}
    nets = bm.import_networks(
        [MLPRegressor(random_state=s, **options).fit(X[:150], y[:150]) for s in range(3)]
    )

    def coverage(post):
        low, high = post.predict(X[300:]).interval()
        return np.mean((low < y[300:]) & (y[300:] < high))

    with pytest.warns(bm.TrustWarning, match="held_out"):
        naive = bm.exact(nets, X[:150], y[:150], noise_grid=np.geomspace(1e-4, 1, 20))
    honest = bm.exact(nets, X[:150], y[:150], held_out=(X[150:300], y[150:300]))
    assert coverage(naive) < 0.85 < coverage(honest) < 0.95
    assert honest.doubts == ()
