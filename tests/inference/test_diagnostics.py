import subprocess
import sys

import numpy as np
import pytest

import bnnmix as bm
from bnnmix.inference.sampling.diagnostics import diagnose, has_mixed
from bnnmix.inference.sampling.pareto import pareto_limit

# Four rows whose posterior has two modes that fit equally well, and predict ±1 at the origin.
XOR = bm.Network(2, (2,), "tanh", 4, 2, 4, 1)
DATA = [[1, 1], [-1, -1], [1, -1], [-1, 1]], [1, 1, -1, -1], 0.01
ORIGIN = [[0.0, 0.0]]


def trace(rng, offsets=(0, 0, 0, 0)):
    values = rng.normal(size=(4, 200, 3)) + np.reshape(offsets, (4, 1, 1))
    return {"prediction": values, "prediction_var": values * 0 + 1, "log_l": values[..., 0].copy()}


def test_healthy_chains_raise_no_doubt_but_mixing_alone_certifies_nothing(rng):
    found = diagnose(trace(rng), "nuts", 1, 800, None)
    assert (found.problems, has_mixed(found), found.converged) == ((), True, False)
    assert found.ess == pytest.approx(800, rel=0.2)


def test_each_fault_is_named(rng):
    frozen, jittering = trace(rng), trace(rng)
    frozen["log_l"][2] = 0.0
    jittering["log_l"][1:] *= 0.01
    for arguments, words in [
        ((trace(rng, (0, 0, 0, 5)), "mclmc", 0, 800, None), "chains disagree"),
        ((trace(rng, (0, 0, 0, 1.5)), "nuts", 0, 800, None), "have not mixed"),
        ((frozen, "mclmc", 0, 800, None), "1 of 4 chains barely moved"),
        ((jittering, "mclmc", 0, 800, None), "3 of 4 chains barely moved"),
        ((trace(rng), "nuts", 80, 800, None), "10% of the steps diverged"),
        ((trace(rng), "smc", 0, 800, 2.0), "disagree on the log evidence"),
    ]:
        found = diagnose(*arguments)
        assert [words in problem for problem in found.problems] == [True]
        assert not has_mixed(found)


@pytest.fixture(scope="module")
def modes():
    """Independent draws from the posterior, and the sign that each predicts at the origin."""
    prior = bm.PriorDraws(XOR, 1_000_000)
    scan = bm.exact(prior, *DATA)
    draws = prior[np.random.default_rng(0).choice(len(prior), 1200, p=scan.weights)]
    return draws, bm.from_draws(draws, *DATA).predict(ORIGIN).means[0] > 0


def chains_from(modes, signs):
    draws, positive = modes
    pools = {True: iter(np.flatnonzero(positive)), False: iter(np.flatnonzero(~positive))}
    chosen = [next(pools[sign]) for sign in signs for _ in range(120)]
    return bm.from_draws(draws[chosen], *DATA, chains=len(signs))


def test_chains_that_visit_both_modes_are_certified(modes, tmp_path):
    posterior = bm.from_draws(modes[0], *DATA, chains=4)
    assert posterior.diagnostics.converged
    assert posterior.diagnose(ORIGIN)["mixed"].all()
    posterior.save(tmp_path / "p.bnn")
    assert bm.load(tmp_path / "p.bnn").diagnostics == posterior.diagnostics


def test_chains_that_share_one_mode_are_not_and_an_audit_says_so(modes, tmp_path):
    with pytest.warns(bm.TrustWarning, match="missed a mode"):
        posterior = chains_from(modes, [True] * 4)
    assert posterior.diagnostics.rhat < 1.05
    posterior.save(tmp_path / "p.bnn")
    loaded = bm.load(tmp_path / "p.bnn")
    assert not loaded.diagnostics.converged
    with pytest.warns(bm.TrustWarning, match="reference has not converged.*missed a mode"):
        bm.audit(loaded.predict(ORIGIN), ([0.0], [1.0]))


def test_disagreement_away_from_the_data_shows_at_the_users_rows(modes):
    with pytest.warns(bm.TrustWarning, match="different modes"):
        posterior = chains_from(modes, [True, True, True, False])
    table = posterior.diagnose([DATA[0][0], *ORIGIN])
    assert not table.at[1, "mixed"]
    assert table.at[0, "disagreement"] < 0.1 < 0.8 < table.at[1, "disagreement"]
    assert not posterior.diagnostics.converged


def test_chains_that_all_jitter_about_one_point_are_stuck(modes, rng):
    best = modes[0][int(bm.exact(modes[0], *DATA).weights.argmax())]
    layers, biases = (
        [part[0] + 1e-3 * rng.normal(size=(200, *part[0].shape[1:]))]
        for part in (best.layers, best.biases)
    )
    with pytest.warns(bm.TrustWarning, match="4 of 4 chains barely moved"):
        bm.from_draws(bm.Candidates(XOR, layers, biases), *DATA, chains=4)


@pytest.mark.parametrize("draws", [200, 4000])
def test_the_limit_on_pareto_k_is_arvizs(draws, rng):
    from arviz_base import from_dict
    from arviz_stats import loo

    values = rng.normal(size=(2, draws // 2, 3))
    tree = from_dict({"posterior": {"x": values}, "log_likelihood": {"y": 0.1 * values}})
    assert pareto_limit(draws) == pytest.approx(loo(tree).good_k)


def test_an_estimator_pays_for_no_check_of_convergence():
    code = """
import sys, numpy as np, bnnmix as bm
x = np.linspace(-1, 1, 30)[:, None]
model = bm.BNNRegressor(effort=0.1).fit(x, x[:, 0] + np.random.default_rng(0).normal(0, 0.3, 30))
assert "arviz_stats" not in sys.modules
assert model.posterior_.diagnostics.checked_against is None
"""
    subprocess.run([sys.executable, "-c", code], check=True)
