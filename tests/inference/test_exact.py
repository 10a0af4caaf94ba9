import pickle
import subprocess
import sys
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from reference import Exact, features, problem
from scipy import special, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct

import bnnmix as bm
from bnnmix.inference.exact import prediction
from bnnmix.inference.exact.posterior import ExactPosterior

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")

DEEP = bm.Network(3, (7, 9), "tanh", bias_var=0.5, readout_var=2.0, readout_bias_var=0.3)


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("noise_var", [1e-2, 1e-4])
@pytest.mark.parametrize("rows", [8, 20, 45])
def test_agrees_with_scipy(rows, noise_var, precision):
    X, y, X_new = problem(rows, 10)
    draws = bm.PriorDraws(bm.Network(10, (20,)), 400, seed=1)
    post = bm.exact(draws, X, y, noise_var, precision=precision)
    expected, dist = Exact(draws[:], X, y, noise_var, X_new), post.predict(X_new)
    assert np.abs(post.weights - expected.weights).sum() / 2 < 1e-6
    assert post.log_evidence == pytest.approx(expected.log_evidence, abs=1e-6)
    np.testing.assert_allclose(dist.mean(), expected.mean, rtol=0, atol=1e-6)
    np.testing.assert_allclose(dist.var(), np.diag(expected.covariance) + noise_var, atol=1e-6)
    assert post.effective_components == pytest.approx(1 / np.sum(expected.weights**2))
    assert post.significant_components == np.sum(expected.weights > 1e-6)


@pytest.mark.parametrize("rows", [4, 30])
def test_one_candidate_is_scikit_learns_process_on_its_features(rows):
    X, y, X_new = problem(rows, 3)
    one = bm.PriorDraws(DEEP, 1)[:]
    process = GaussianProcessRegressor(DotProduct(0.0, "fixed"), alpha=0.01, optimizer=None)
    mean, covariance = process.fit(features(one, 0, X), y).predict(
        features(one, 0, X_new), return_cov=True
    )
    post = bm.exact(one, X, y, 0.01)
    assert post.log_evidence == pytest.approx(process.log_marginal_likelihood_value_, abs=1e-8)
    np.testing.assert_allclose(post.predict(X_new).mean(), mean, atol=1e-9)
    np.testing.assert_allclose(post.covariance(X_new), covariance, atol=1e-9)


def test_threads_do_not_change_the_result():
    X, y, _ = problem(40, 30)
    draws = bm.PriorDraws(bm.Network(30, (50,)), 20_000)
    one, three = (bm.exact(draws, X, y, 0.01, n_jobs=jobs) for jobs in (1, 3))
    np.testing.assert_array_equal(one.log_likelihoods, three.log_likelihoods)


def test_screening_rescores_whatever_could_carry_weight():
    X, y, _ = problem(60, 10)
    draws = bm.PriorDraws(bm.Network(10, (30,)), 3000)
    rough, precise = (bm.exact(draws, X, y, 0.01, precision=p) for p in ("float32", "float64"))
    differs = rough.log_likelihoods != precise.log_likelihoods
    assert differs.mean() > 0.5
    assert precise.weights[differs].sum() < 1e-12
    np.testing.assert_allclose(rough.log_likelihoods, precise.log_likelihoods, atol=0.05)


def test_screening_is_skipped_where_single_precision_is_unsafe():
    X, y, _ = problem(60, 2)
    draws = bm.PriorDraws(bm.Network(2, (30,), "tanh"), 200)
    rough, precise = (bm.exact(draws, X, y, 1e-8, precision=p) for p in ("float32", "float64"))
    np.testing.assert_array_equal(rough.log_likelihoods, precise.log_likelihoods)


@pytest.mark.parametrize("rows", [6, 25])
def test_unequal_priors_and_noise_for_each_row(rows, rng):
    X, y, X_new = problem(rows, 3)
    drawn, noise = bm.PriorDraws(DEEP, 50)[:], rng.uniform(0.05, 0.5, rows)
    mine = bm.Candidates(DEEP, drawn.layers, drawn.biases, np.r_[0.0, rng.uniform(size=49)])
    post, expected = bm.exact(mine, X, y, noise), Exact(mine, X, y, noise, X_new)
    np.testing.assert_allclose(post.weights, expected.weights, atol=1e-12)
    split = post.predict(X_new, noise_var=0.2).variance_split()
    np.testing.assert_allclose(
        split, [[0.2] * 5, np.diag(expected.within), np.diag(expected.between)]
    )
    np.testing.assert_allclose(
        post.covariance(X_new, noise=True, noise_var=0.2), expected.covariance + 0.2 * np.eye(5)
    )
    with pytest.raises(ValueError, match="new rows' noise is unknown"):
        post.predict(X_new)


def test_a_noise_grid_is_the_mixture_of_its_levels():
    X, y, X_new = problem(15, 3)
    draws, grid = bm.PriorDraws(DEEP, 60), np.array([0.03, 0.1, 0.3, 1.0])
    post = bm.exact(draws, X, y, noise_grid=grid)
    levels = [Exact(draws[:], X, y, level, X_new) for level in grid]
    evidences = [level.log_evidence for level in levels]
    shares = special.softmax(evidences)
    np.testing.assert_allclose(post.noise_weights, shares, atol=1e-12)
    np.testing.assert_allclose(post.weights, shares @ [level.weights for level in levels])
    assert post.log_evidence == pytest.approx(special.logsumexp(evidences) - np.log(4))
    dist = post.predict(X_new)
    np.testing.assert_allclose(dist.mean(), shares @ [level.mean for level in levels])
    np.testing.assert_allclose(dist.variance_split().noise, shares @ grid)


@pytest.mark.parametrize("rows", [6, 14])
def test_leave_one_out_equals_refitting(rows):
    X, y, _ = problem(rows, 3)
    y[0] = 6.0  # without this row, candidates that now have no weight take over
    draws = bm.PriorDraws(DEEP, 80)
    expected = []
    for row in range(rows):
        rest = Exact(draws[:], np.delete(X, row, 0), np.delete(y, row), 0.02, X[[row]])
        densities = stats.norm.logpdf(y[row], rest.means, np.sqrt(rest.variances + 0.02))
        expected.append(
            special.logsumexp(densities[:, 0] + rest.log_l) - special.logsumexp(rest.log_l)
        )
    scores = bm.exact(draws, X, y, 0.02).leave_one_out()
    np.testing.assert_allclose(scores.log_densities, expected, rtol=1e-8)


def test_omitted_weight_bounds_the_error_of_any_probability():
    X, y, X_new = problem(8, 3)
    draws = bm.PriorDraws(DEEP, 2000)
    whole, pruned = (bm.exact(draws, X, y, 0.05, tolerance=t) for t in (0.0, 0.02))
    assert whole.omitted_weight == 0
    assert 0.015 < pruned.omitted_weight <= 0.02
    grid = np.linspace(-3, 3, 50)[:, None]
    gap = np.abs(whole.predict(X_new).cdf(grid) - pruned.predict(X_new).cdf(grid))
    assert 0 < gap.max() <= pruned.omitted_weight


@pytest.mark.parametrize("rows", [4, 25])
def test_function_draws_have_the_posteriors_mean_and_covariance(rows):
    X, y, X_new = problem(rows, 3)
    draws = bm.PriorDraws(DEEP, 30)
    functions = bm.exact(draws, X, y, 0.3).sample_functions(20_000, seed=1)
    values, expected = functions(X_new), Exact(draws[:], X, y, 0.3, X_new)
    scale = expected.covariance.max()
    np.testing.assert_allclose(values.mean(axis=0), expected.mean, atol=0.03 * np.sqrt(scale))
    np.testing.assert_allclose(np.cov(values.T), expected.covariance, atol=0.04 * scale)
    np.testing.assert_allclose(functions(X_new[2:4]), values[:, 2:4], atol=1e-12)


def test_outputs_with_shared_noise_add_their_log_likelihoods(rng):
    X, y, X_new = problem(12, 3)
    Y, one = np.c_[y, rng.normal(size=12)], bm.PriorDraws(DEEP, 1)[:]
    post, each = bm.exact(one, X, Y, 0.1), [Exact(one, X, column, 0.1, X_new) for column in Y.T]
    assert post.log_evidence == pytest.approx(each[0].log_evidence + each[1].log_evidence)
    np.testing.assert_allclose([d.mean() for d in post.predict(X_new)], [e.mean for e in each])
    assert post.sample_functions(3)(X_new).shape == (3, 5, 2)


def test_prediction_streams_candidates_that_are_too_many_to_hold():
    X, y, X_new = problem(6, 10, new_rows=100)
    draws = bm.PriorDraws(bm.Network(10, (20,)), 100_000)
    post = bm.exact(draws, X, y, 0.5, tolerance=0.0)
    tracemalloc.start()
    dist = post.predict(X_new)
    mean, var = dist.mean(), dist.var()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000 * (200 + 2 * 100) * 8  # the weights, means and variances held once
    weights, means, stds = (getattr(dist[7:8], name)[0] for name in ("weights", "means", "stds"))
    assert mean[7] == pytest.approx(weights @ means)
    assert var[7] == pytest.approx(weights @ (stds**2 + means**2) - mean[7] ** 2)


@pytest.fixture
def by_kernel(monkeypatch):
    """Have the kernel predict however little there is to do, in many small tasks."""
    monkeypatch.setattr(prediction, "_LEAST_WORK", 0)
    monkeypatch.setattr(prediction, "_TASK_WORK", 3e6)
    monkeypatch.setattr(ExactPosterior, "members", None)


@pytest.mark.usefixtures("by_kernel")
@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("rows", [6, 25])
def test_the_kernel_predicts_every_component(rows, given, rng):
    X, y, X_new = problem(rows, 3, new_rows=140)
    Y, known, grid = np.c_[-y, y**2], rng.uniform(0, 0.1, rows), np.array([0.1, 0.3])
    draws = bm.PriorDraws(DEEP, 70)
    post = bm.exact(draws[:] if given else draws, X, Y, known, noise_grid=grid, tolerance=0)
    found = post.predict(X_new, noise_var=0.2)[1]
    levels = [Exact(draws[:], X, Y[:, 1], known + level, X_new) for level in grid]
    means = np.stack([level.means for level in levels], axis=1)
    variances = np.stack([level.variances for level in levels], axis=1) + grid[:, None] + 0.2
    np.testing.assert_allclose(found.means, means.reshape(140, -1).T, atol=1e-10)
    np.testing.assert_allclose(found.stds**2, variances.reshape(140, -1).T, atol=1e-10)


@pytest.mark.usefixtures("by_kernel")
def test_single_precision_for_light_components_errs_by_less_than_the_tolerance():
    X, y, X_new = problem(10, 10, new_rows=30)
    draws = bm.PriorDraws(bm.Network(10, (20,)), 1500)
    rough, precise = (
        bm.exact(draws, X, 2 * y, 0.01, precision=p).predict(X_new) for p in ("auto", "float64")
    )
    differs = (rough.means != precise.means).any(axis=0)
    assert differs.mean() > 0.1
    assert precise.weights[0, differs].sum() <= 1e-7
    np.testing.assert_allclose(rough.means, precise.means, atol=1e-3)
    np.testing.assert_allclose(rough.cdf(0.3), precise.cdf(0.3), rtol=0, atol=1e-11)


@pytest.mark.usefixtures("by_kernel")
def test_the_kernel_hands_back_what_it_cannot_compute():
    X = np.linspace(0, 1, 300)[:, None]
    draws = bm.PriorDraws(bm.Network(1, (40,), "tanh", bias_var=1.0), 4)
    dist = bm.exact(draws, X, np.sin(X[:, 0]), 1e-18).predict(X[:50] + 1e-3, noise=False)
    np.testing.assert_allclose(dist.mean(), np.sin(X[:50, 0] + 1e-3), atol=1e-4)
    with pytest.raises(ValueError, match="prediction overflows"):
        bm.exact(bm.PriorDraws(bm.Network(1, (4,)), 9), X[:3], X[:3], 0.1).predict([[1e200]]).mean()


def test_a_loaded_file_predicts_without_numba(tmp_path):
    X, y, X_new = problem(10, 10, new_rows=100)
    post = bm.exact(bm.PriorDraws(bm.Network(10, (20,)), 6000), X, y, 1.0)
    assert prediction.kernel_pays(post.network, post._data, len(post.shares), 100, held=True)
    post.save(tmp_path / "post.bnn")
    script = (
        "import sys, bnnmix; sys.modules['numba'] = None; "
        f"print(bnnmix.load(sys.argv[1]).predict({X_new.tolist()}).mean()[-1])"
    )
    found = subprocess.check_output(
        [sys.executable, "-", tmp_path / "post.bnn"], input=script.encode()
    )
    assert float(found) == pytest.approx(post.predict(X_new).mean()[-1], abs=1e-10)


def test_warns_only_when_few_candidates_have_the_weight():
    draws = bm.PriorDraws(DEEP, 500)
    X, y, _ = problem(80, 3)
    with pytest.warns(bm.TrustWarning, match="discrete prior") as caught:
        bm.exact(draws, X, y, 0.001)
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        bm.exact(draws, X[:3], y[:3], 0.1)
        bm.exact(draws[:1], X, y, 0.001)


@pytest.mark.parametrize("noise_var", [1e-10, 1e-18])
@pytest.mark.parametrize("width", [40, 400])
def test_close_points_without_noise(width, noise_var):
    X = np.linspace(0, 1, 300)[:, None]
    draws = bm.PriorDraws(bm.Network(1, (width,), "tanh", bias_var=1.0), 4)
    post = bm.exact(draws, X, np.sin(X[:, 0]), noise_var)
    dist = post.predict(X + 1e-3, noise=False)
    np.testing.assert_allclose(dist.mean(), np.sin(X[:, 0] + 1e-3), atol=1e-4)
    assert np.all((dist.var() >= 0) & (dist.var() < 1e-8))
    assert np.isfinite([post.log_evidence, post.leave_one_out().mean]).all()


def test_every_array_type_gives_the_float64_answer_and_is_left_alone(rng):
    X, y = rng.integers(0, 2, (9, 3)), rng.integers(-3, 4, 9)
    frozen = X.astype(float)
    frozen.flags.writeable = False
    draws = bm.PriorDraws(DEEP, 20)
    expected = bm.exact(draws, frozen, y.astype(float), 0.1).weights
    for inputs, targets in [
        (X, y[:, None]),
        (X.astype(bool), y.tolist()),
        (np.asfortranarray(X, np.float32), pd.Series(y, dtype="category")),
        (pd.DataFrame(X, dtype="Int64"), pd.Series(y, dtype="Float64")),
    ]:
        np.testing.assert_array_equal(bm.exact(draws, inputs, targets, 0.1).weights, expected)
    post = bm.exact(draws, mine := frozen.copy(), y, 0.1)
    mine[:] = 9.0
    np.testing.assert_array_equal(
        post.predict(X).mean(), bm.exact(draws, X, y, 0.1).predict(X).mean()
    )


def test_a_saved_or_pickled_posterior_predicts_the_same(tmp_path):
    X, y, X_new = problem(12, 3)
    post = bm.exact(bm.PriorDraws(DEEP, 100), X, y, noise_grid=[0.05, 0.2])
    post.save(tmp_path / "early.bnn")
    with pytest.raises(ValueError, match="before saving"):
        bm.load(tmp_path / "early.bnn").leave_one_out()
    score = post.leave_one_out().mean
    post.save(tmp_path / "post.bnn")
    for copy in (bm.load(tmp_path / "post.bnn"), pickle.loads(pickle.dumps(post))):
        np.testing.assert_array_equal(copy.weights, post.weights)
        np.testing.assert_array_equal(copy.predict(X_new).ppf(0.9), post.predict(X_new).ppf(0.9))
        assert (copy.log_evidence, copy.leave_one_out().mean) == (post.log_evidence, score)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.ones((4, 2))}, r"X must have shape \(rows, 3\)"),
        ({"X": np.ones(4)}, "X.reshape"),
        ({"X": [[1, 1, 1]] * 2 + [[1, np.nan, 1]] * 2}, "X must be finite.*row 2, column 1"),
        ({"X": [["a"] * 3] * 4}, "X must be a rectangular array"),
        ({"X": np.full((4, 3), 1e200)}, "overflow"),
        ({"y": np.ones(5)}, r"y must have shape \(4,\)"),
        ({"y": [1, np.inf, 1, 1]}, "y must be finite.*row 1"),
        ({"y": pd.Series([1, 1, 1, pd.NA], dtype="Int64")}, "y must be finite.*row 3"),
        ({"noise_var": 0.0}, "noise_var must be positive"),
        ({"noise_var": [1, 1, -1, 1]}, "noise_var must be positive.*row 2"),
        ({"noise_var": [1, 1]}, "noise_var must be one number or one for each"),
        ({"noise_var": None}, "Give noise_var"),
        ({"noise_grid": [0.1, 0.0]}, "noise_grid must be positive"),
        ({"tolerance": 2}, "tolerance"),
        ({"precision": "half"}, "precision"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"candidates": DEEP}, "candidates must be a PriorDraws or Candidates"),
        ({"candidates": bm.PriorDraws(DEEP, 10**13)}, "GB of memory"),
    ],
)
def test_bad_arguments_are_named(change, message):
    draws = bm.PriorDraws(bm.Network(3, (5,)), 5)
    good = {"candidates": draws, "X": np.ones((4, 3)), "y": np.ones(4), "noise_var": 0.1}
    with pytest.raises(ValueError, match=message):
        bm.exact(**good | change)
