import pytest
from sklearn.utils.estimator_checks import check_estimator

import bnnmix as bm


@pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning", "ignore::bnnmix.DataWarning")
@pytest.mark.parametrize("kind", ["BNNRegressor", "BNNClassifier"])
def test_scikit_learns_checks(kind):
    results = check_estimator(
        getattr(bm, kind)(hidden=(4,), effort=0.03), on_fail=None, on_skip=None
    )
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
