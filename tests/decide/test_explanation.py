import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bnnmix as bm


def totals(found):
    return found.baseline + found.contributions.sum(axis=1)


def test_planted_contributions_are_found_and_add_up(reactor, reactions):
    rows = reactions.iloc[[5, 3, 40]]
    found = bm.explain(reactor, rows)
    parts = pd.DataFrame(
        {
            "celsius": -(((reactions["celsius"] - 62) / 8) ** 2),
            "hours": 2.0 * reactions["hours"],
            "solvent": 6.0 * (reactions["solvent"] == "THF"),
        }
    )
    pd.testing.assert_frame_equal(
        found.contributions, (parts - parts.mean()).loc[rows.index], atol=1
    )
    np.testing.assert_allclose(totals(found), reactor.predict(rows), rtol=1e-9)
    assert ((found.std > 0) & (found.std < 1)).all(axis=None)
    assert len(found.plot(1, Figure().subplots()).patches) == 3


def test_against_one_row_they_are_the_exact_shapley_values(blender):
    start, row = np.array([0.4, 0.3, 0.2, 0.1]), np.array([0.1, 0.2, 0.3, 0.4])
    exact = np.zeros(4)
    for order in map(list, itertools.permutations(range(4))):
        path = [np.where(np.isin(range(4), order[:n]), row, start) for n in range(5)]
        exact[order] += np.diff(blender.predict(np.array(path))) / 24
    found = bm.explain(blender, [row], background=[start])
    np.testing.assert_allclose(found.contributions.iloc[0], exact, atol=0.02 * np.abs(exact).max())


@pytest.mark.filterwarnings("ignore::bnnmix.DataWarning", "ignore::bnnmix.TrustWarning")
def test_dates_gaps_and_limits_under_a_transform(fit, rng, tmp_path):
    X = pd.DataFrame(
        {
            "day": pd.date_range("2024-01-01", periods=40),
            "lead": ["<0.1"] * 8 + list(rng.uniform(0.1, 1, 32).round(2)),
            "site": ["north", "south", "east", None] * 10,
        }
    )
    fit(X, np.exp(np.arange(40) / 10 + rng.normal(0, 0.3, 40)), transform="log").save(
        tmp_path / "m"
    )
    model = bm.load(tmp_path / "m")
    for rows in (X[6:9], X[30:32].assign(site="west")):
        found = bm.explain(model, rows)
        assert list(found.contributions) == list(X)
        np.testing.assert_allclose(totals(found), model.predict(rows), rtol=1e-6)
    assert found.doubts
    assert list(bm.suggest(model, 2)["day"]) == [X["day"].max()] * 2
    assert bm.propagate(model, {"lead": (0.2, 0.8), "site": ["north", "east"]}).shares.shape[0] == 2


def test_a_class_and_one_of_several_targets(grader, costed, reactions):
    rows = reactions[:2]
    found = bm.explain(grader, rows, target="fail")
    np.testing.assert_allclose(totals(found), grader.predict_proba(rows)[:, 0], atol=1e-9)
    found = bm.explain(costed, rows, target="cost")
    np.testing.assert_allclose(totals(found), costed.predict(rows)[:, 1], rtol=1e-9)
