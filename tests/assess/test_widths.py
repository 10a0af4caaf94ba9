import numpy as np
import pytest

import bnnmix as bm
from bnnmix import functions

pytestmark = pytest.mark.filterwarnings("ignore:Chains disagree")
NET = bm.Network(4, (1,), "erf", 2.0, 2.0, 2.0, 2.0)


def compare(f, X, rng):
    y = f + 0.05 * rng.normal(size=len(X))
    return bm.compare_widths(NET, X, y, widths=(2, 16), effort=0.5)


def test_a_narrow_teacher_favours_a_narrow_network(rng):
    X = rng.normal(size=(70, 4))
    found = compare(functions.draw_prior(bm.Network(4, (2,), "erf", 2, 2, 2, 2), X, 1)[0], X, rng)
    assert found.recommended == 2
    assert found.table.at[2, "log_evidence"] > found.table.at[np.inf, "log_evidence"]
    assert "Recommended width: 2." in repr(found)
    assert [label.get_text() for label in found.plot().get_xticklabels()] == ["2", "16", "infinite"]


def test_data_from_the_limit_does_not(rng):
    X = rng.normal(size=(70, 4))
    found = compare(functions.draw_gaussian(functions.limit_kernel(NET, X), 1)[0], X, rng)
    assert found.recommended == np.inf
    assert not found.table.at[2, "tied"]
