import subprocess
import sys

import jax
import numpy as np
import pytest
from scipy import special, stats

import bnnmix as bm
from bnnmix.assess.problems.recipes import RECIPES
from bnnmix.assess.problems.stored import FOLDER

SCANNED = [name for name in bm.problems.names() if bm.problems.load(name).certificate == "scan"]


def test_every_problem_ships_in_under_fourteen_megabytes():
    assert len(bm.problems.names()) >= 15
    assert {path.stem for path in FOLDER.iterdir()} == set(bm.problems.names())
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 14e6


def test_they_load_and_audit_without_jax_or_numba():
    code = """
import sys, bnnmix as bm
problems = [bm.problems.load(name) for name in bm.problems.names()]
bm.audit(problems[0].reference, problems[0].reference.sample(100))
assert not {"jax", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", SCANNED)
def test_a_fresh_scan_agrees_with_the_stored_reference(name):
    problem = bm.problems.load(name)
    np.testing.assert_array_equal(problem.X_test, RECIPES[name].rows()[2])
    prior = bm.PriorDraws(problem.network, 100_000, seed=7)
    scan = bm.exact(prior, problem.X, problem.y, problem.noise_var, tolerance=0.002)
    noise = 1 / np.sqrt(scan.effective_components)
    assert noise < 0.15
    allowed = 4 * np.hypot(noise, problem.log_evidence_error)
    assert scan.log_evidence == pytest.approx(problem.log_evidence, abs=allowed)
    if isinstance(problem.reference, bm.Mixture):
        levels = np.array([0.1, 0.9])
        gaps = scan.predict(problem.X_test).cdf(problem.reference.quantiles(levels)).T - levels
    else:
        found = bm.predict_classes(scan, problem.X_test)
        gaps = found.probabilities() - problem.reference.probabilities()
    assert np.abs(gaps).max() < 4 * np.hypot(0.3 * noise, problem.error)


def test_xor_has_the_two_equal_modes_that_symmetry_demands():
    problem = bm.problems.load("xor")
    assert problem.reference[0].sf(0) == pytest.approx(0.5, abs=0.05)
    assert bm.audit(problem.reference[0], ([1.04], [0.15])).modes_missed.tolist() == [1]


def test_an_audit_allows_for_the_noise_of_a_class_reference():
    reference = bm.problems.load("classes").reference
    close, bolder = reference.probabilities().round(3), reference.probabilities() ** 1.5
    verdicts = [
        bm.audit(reference, table / table.sum(axis=1, keepdims=True)).summary().at["kl", "verdict"]
        for table in (close, bolder)
    ]
    assert verdicts == ["not resolved", "resolved"]


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match="'xor'"):
        bm.problems.load("or")


def independent_log_density(problem, position, rows=slice(None)):
    """From the layers alone, with SciPy."""
    *hidden, (readout, bias) = problem.layers(position)
    values, y = problem.X[rows], problem.y[rows]
    for weights, biases in hidden:
        values = values @ weights + biases
        values = np.tanh(values) if problem.network.activation == "tanh" else values.clip(0)
    f = values @ readout + bias
    if problem.likelihood == "gaussian":
        terms = stats.norm.logpdf(y, f[:, 0], problem.noise_var**0.5)
    elif problem.likelihood == "bernoulli":
        terms = stats.bernoulli.logpmf(y, special.expit(f[:, 0]))
    else:
        terms = special.log_softmax(f, axis=1)[np.arange(len(y)), y.astype(int)]
    return stats.norm.logpdf(position).sum() + len(problem.y) * terms.mean()


@pytest.mark.parametrize("name", bm.problems.names())
def test_the_log_density_is_scipys_and_the_stored_draws_follow_it(name, rng):
    problem = bm.problems.load(name)
    position = rng.normal(size=problem.dimension)
    for rows in (None, np.array([0, 3])):
        expected = independent_log_density(problem, position, slice(None) if rows is None else rows)
        assert problem.log_density(position, rows) == pytest.approx(expected)
    # Stein's identity: under the posterior, position · gradient has a mean of −dimension.
    draws = problem.positions[::2]
    values, slopes = jax.jit(jax.vmap(jax.value_and_grad(problem.log_density)))(draws)
    assert float(values[0]) == pytest.approx(problem.log_density(draws[0]), rel=1e-4, abs=1e-2)
    terms = np.vecdot(draws, np.array(slopes))
    assert terms.mean() == pytest.approx(-problem.dimension, abs=5 * stats.sem(terms))


@pytest.mark.parametrize("name", ["gap", "heavy-tails", "moons", "iris"])
def test_pytorchs_gradient_is_the_slope_of_the_log_density(name, rng):
    torch = pytest.importorskip("torch")
    problem = bm.problems.load(name)
    position, along = rng.normal(size=(2, problem.dimension))
    tensor = torch.tensor(position, requires_grad=True)
    problem.log_density(tensor).backward()
    ends = [problem.log_density(position + step * along) for step in (-1e-6, 1e-6)]
    assert tensor.grad.numpy() @ along == pytest.approx(np.diff(ends)[0] / 2e-6, rel=1e-4)


def test_fresh_perfect_draws_reach_the_floor_and_fail_only_jointly_once_shuffled():
    problem = bm.problems.load("gap")
    scan = bm.exact(bm.PriorDraws(problem.network, 1_500_000, 5), problem.X, problem.y, 0.01)

    def perfect(problem, rng):
        return scan.sample_functions(500, rng.integers(2**31))(problem.X_test)

    def shuffled(problem, rng):
        return rng.permuted(perfect(problem, rng), axis=0), 7

    def errors_above(line):
        return [(line[n] - line[f"{n}_floor"]) / line[f"{n}_error"] for n in ("kl", "joint_kl")]

    whole, apart = (bm.problems.score(method, "gap").loc["gap"] for method in (perfect, shuffled))
    assert np.abs(errors_above(whole)).max() < 4
    assert apart["kl"] == pytest.approx(whole["kl"])
    assert errors_above(apart)[1] > 20
    assert apart["gradients"] == 7


@pytest.mark.parametrize("name", ["extrapolation", "iris"])
@pytest.mark.parametrize(("scale", "shift"), [(0.6, 0), (1.8, 0), (1, 0.5)])
def test_draws_that_are_too_narrow_too_wide_or_shifted_score_worse(name, scale, shift):
    def wrong(problem, _):
        f = problem.functions[len(problem.functions) // 2 :]
        signs = np.resize([1, -1, 0], f.shape[1:]) if f.ndim == 3 else 1
        return f.mean(axis=0) + scale * (f - f.mean(axis=0)) + shift * signs * f.std(axis=0)

    line = bm.problems.score(wrong, name, seeds=1).loc[name]
    assert line["kl"] > line["kl_floor"] + 3 * line["kl_error"]


def test_a_method_that_gives_the_wrong_shape_is_told_the_right_one():
    with pytest.raises(ValueError, match=r"\(draws, 15, 3\)"):
        bm.problems.score(lambda problem, rng: np.zeros((9, 15)), "iris")


def test_correct_draws_pass_the_classes_problem():
    problem = bm.problems.load("classes")
    found = problem.probabilities(problem.functions)
    np.testing.assert_allclose(found, problem.reference.probabilities(), atol=0.02)


def test_many_correct_draws_miss_no_mode():
    reference = bm.problems.load("xor").reference
    assert not bm.audit(reference, reference.sample(40_000)).modes_missed.any()


def test_independent_samples_of_each_row_are_refused_as_functions():
    problem = bm.problems.load("gap")
    with pytest.raises(ValueError, match="move together"):
        bm.audit_functions(problem.reference.sample(500), problem.functions[:500])


def test_arviz_gets_weights_data_predictions_and_statistics():
    pytest.importorskip("arviz_base")
    problem = bm.problems.load("iris")
    tree = problem.to_arviz()
    assert tree["posterior"]["weights_0"].shape[2:] == (4, 8)
    assert tree["predictions"]["y_test"].shape[2:] == (15,)
    np.testing.assert_array_equal(tree["observed_data"]["y"], problem.y)
    assert tree["sample_stats"]["lp"][0, 0] == problem.log_density(problem.positions[0])
