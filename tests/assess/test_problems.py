import subprocess
import sys

import numpy as np
import pytest

import bnnmix as bm
from bnnmix.assess.problems.recipes import RECIPES
from bnnmix.assess.problems.stored import FOLDER


def test_every_problem_ships_in_under_three_megabytes():
    assert len(bm.problems.names()) >= 8
    assert {path.stem for path in FOLDER.iterdir()} == set(bm.problems.names())
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 3e6


def test_they_load_and_audit_without_jax_or_numba():
    code = """
import sys, bnnmix as bm
problems = [bm.problems.load(name) for name in bm.problems.names()]
bm.audit(problems[0].reference, problems[0].reference.sample(100))
assert not {"jax", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", bm.problems.names())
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
