import numpy as np
import pytest

import bnnmix as bm
from bnnmix.inference import reference as module

XOR = bm.problems.load("xor")
PROBLEM = XOR.network, XOR.X, XOR.y, XOR.noise_var


def test_it_weighs_two_modes_and_keeps_its_verdict_in_a_file(tmp_path):
    found = bm.reference(*PROBLEM, seed=3, at=[[0.0, 0.0]])
    assert found.predict([[0.0, 0.0]]).sf(0) == pytest.approx(0.5, abs=0.05)
    assert found.diagnostics.converged
    assert found.method == "scan"
    assert found.diagnostics.gap < 0.1
    assert found.log_evidence == pytest.approx(-11.3, abs=0.1)
    found.save(tmp_path / "reference.bnn")
    loaded = bm.load(tmp_path / "reference.bnn")
    assert loaded.diagnostics == found.diagnostics
    assert not bm.audit(loaded.predict(XOR.X_test[:2]), XOR.reference[:2]).doubts

    # The same draws without their lower mode are faulted, where the modes differ.
    upper = np.flatnonzero(found.predict([[0.0, 0.0]]).means[0] > 0)[:800]
    with pytest.warns(bm.TrustWarning, match="missed a mode"):
        half = bm.from_draws(found.candidates[upper], *PROBLEM[1:], chains=4)
    half.method = "nuts"
    [problem] = module._judge(found, half, np.vstack([XOR.X, [0.0, 0.0]])).problems
    assert "the exact scan and NUTS, disagree: at x = [0, 0]" in problem


@pytest.mark.parametrize(
    ("change", "message"),
    [({"at": [[0.0]]}, "at must have shape"), ({"effort": 0}, "effort"), ({"seed": -1}, "seed")],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        bm.reference(*PROBLEM, **change)
