"""What a reference's certificate covers, and what a challenger can change."""

import numpy as np
import pytest

import bnnmix as bm
from bnnmix.assess.problems.recipes import RECIPES

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")


def test_local_chains_are_never_converged_and_a_challenger_shows_the_mode_they_missed(rng):
    X, X_new = np.split(rng.choice([-1.0, 1.0], (440, 30)), [400])
    y = X[:, :6].prod(axis=1) + rng.normal(0, 0.1, len(X))
    network = bm.Network(30, (6,), "tanh", 10, 4, 4, 1)
    weights = np.zeros((1, 30, 6))
    weights[:, :6] = 1.0
    counting = bm.Candidates(network, [weights], [np.arange(-5.0, 6, 2)[None]])
    found = bm.reference(network, X, y, challengers=counting, effort=0.07)
    assert not found.diagnostics.converged
    assert any("challenger 0" in problem for problem in found.diagnostics.problems)
    assert np.abs(found.predict(X_new).mean() - X_new[:, :6].prod(axis=1)).mean() < 0.2


def test_a_challenger_from_the_posterior_leaves_a_certificate_alone():
    problem = bm.problems.load("gap")
    *hidden, _ = problem.layers(problem.positions[::1500])
    own = bm.Candidates(problem.network, *zip(*hidden, strict=True))
    found = bm.reference(**problem.arguments, challengers=own, seed=np.int64(1))
    assert (found.diagnostics.certificate, found.diagnostics.converged) == ("scan", True)


def test_challengers_of_another_architecture_are_refused():
    problem = bm.problems.load("gap")
    with pytest.raises(ValueError, match="same architecture"):
        bm.reference(**problem.arguments, challengers=RECIPES["parity"].planted())


def test_a_posteriors_own_candidates_do_not_count_the_data_twice():
    problem = bm.problems.load("gap")
    sampled = bm.sample(**problem.arguments, seed=np.int64(1), steps=600, draws=20)
    again = bm.exact(sampled.candidates, problem.X, problem.y, problem.noise_var)
    np.testing.assert_allclose(again.weights, 1 / len(again.weights))
    means = (own.predict(problem.X_test).mean() for own in (sampled, again))
    np.testing.assert_allclose(*means, atol=0.02)
