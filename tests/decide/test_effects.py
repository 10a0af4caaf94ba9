import itertools

import numpy as np
import pandas as pd
import pytest

import bnnmix as bm
from bnnmix.decide.effects.aliases import find_aliases
from bnnmix.decide.effects.blends import along_cox
from bnnmix.decide.effects.contrasts import fitted_polynomial
from bnnmix.fitting.inputs.factors import factors_of, is_design, polynomial, term_name

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.DataWarning")
CUBE = pd.DataFrame(itertools.product([-1.0, 1.0], repeat=4), columns=list("abcd"))
STAR = [(-1.414, 0), (1.414, 0), (0, -1.414), (0, 1.414), *[(0, 0)] * 5]
COMPOSITE = pd.DataFrame([*itertools.product([-1, 1], repeat=2), *STAR], columns=["time", "temp"])
LATTICE = pd.DataFrame(
    [own for own in itertools.product([0, 0.5, 1], repeat=3) if sum(own) == 1], columns=list("abc")
)


def exact(X, formula, contrasts=None, blocks=None):
    """The effects of a known function, and their aliases."""
    found = contrasts or fitted_polynomial(X, polynomial(factors_of(X)), [], blocks)
    names = list(map(term_name, found.terms))
    values = found.weights @ formula(found.rows).to_numpy(float)
    return dict(zip(names, values, strict=True)), dict(zip(names, found.aliases, strict=True))


def test_a_composite_design_is_coded_at_its_factorial_levels():
    X = 85 + 5 * COMPOSITE
    assert factors_of(X)[0].coding == "80 to 90, factorial levels"
    assert factors_of(X.iloc[4:])[0].coding == "77.93 to 92.07, its range"
    found, aliases = exact(X, lambda X: ((X - 85) / 5).eval("3 * time - temp**2 + time * temp / 2"))
    assert found == pytest.approx({"time": 6, "temp": 0, "time:temp": 1, "time^2": 0, "temp^2": -2})
    assert set(aliases.values()) == {""}


def test_aliases_are_added_up_and_named():
    half = CUBE[CUBE.prod(axis=1) < 0]
    found, aliases = exact(half, lambda X: X.eval("a + 2 * a * b + 0.5 * c * d"))
    assert list(found) == ["a", "b", "c", "d", "a:b", "a:c", "a:d"]
    assert (found["a:b"], aliases["a:b"], aliases["a"]) == (pytest.approx(3), "-c:d", "")
    centred = pd.concat([CUBE, 0 * CUBE[:3]])
    found, aliases = exact(centred, lambda X: X["c"] ** 2, blocks=np.r_[CUBE["a"] > 0, 2, 2, 2])
    assert (found["a^2"], aliases["a^2"]) == (pytest.approx(2), "b^2, c^2, d^2, blocks")
    assert aliases["a"] == "blocks"


def test_partial_aliases_are_named_only_where_the_rows_cannot_separate_them(rng):
    screen = bm.design(dict.fromkeys("abcdefg", (-1, 1)), 12, "screening")
    assert "b:c (33%)" in exact(screen, lambda X: X["a"])[1]["a"]
    assert set(find_aliases(rng.normal(size=(40, 6)), list("abcdef")).texts) == {""}


def test_a_level_is_compared_with_the_first_and_other_effects_are_averaged_over_levels():
    X = pd.DataFrame(itertools.product([0.0, 10.0], ["ash", "fir", "oak"]), columns=["x", "wood"])
    X["wood"] = X["wood"].astype("category")
    found = exact(X, lambda X: X["x"] * (1 + 3 * (X["wood"] == "oak")))[0]
    wanted = {"x": 20, "wood=fir": 0, "wood=oak": 15, "x:wood=fir": 0, "x:wood=oak": 15}
    assert found == pytest.approx(wanted, abs=1e-9)


def test_a_fraction_moves_along_coxs_direction():
    X = LATTICE.merge(pd.DataFrame({"heat": [20.0, 40.0]}), how="cross")
    contrasts = along_cox(X, list("abc"), factors_of(X))
    np.testing.assert_allclose(contrasts.rows[list("abc")].sum(axis=1), 1)
    found, aliases = exact(X, lambda X: X.eval("a * heat + 4 * b + 9 * b * c"), contrasts)
    assert found["a"] == pytest.approx(30 - 2 - 9 / 4)
    assert (found["a:heat"], found["b:c"], found["a:b"]) == pytest.approx((10, 1, 0))
    assert set(aliases.values()) == {""}


def test_only_a_table_of_a_few_recurring_levels_is_a_design(rng):
    assert is_design(CUBE)
    assert is_design(pd.concat([COMPOSITE, pd.DataFrame({"time": [0.3, 0.4], "temp": 0.2})]))
    for rows in (4, 6, 30):
        assert not is_design(pd.DataFrame(rng.random((rows, 3)), columns=list("abc")))
    assert not is_design(CUBE.assign(e=rng.random(16)))
    assert not is_design(CUBE[["a"]])


def test_a_factorial_run_once_gives_the_classical_effects(rng):
    y = 70 + CUBE.eval("10 * a + 5 * c - 8 * a * c") + rng.normal(0, 2, 16)
    table = bm.effects(bm.BNNRegressor().fit(CUBE, y))
    assert list(table.columns[:4]) == ["effect", "low", "high", "aliases"]
    for term in ("a", "c", "a:c"):
        classical = 2 * np.mean(y * CUBE.eval(term.replace(":", "*")))
        effect, low, high = table.loc[term].iloc[:3]
        assert effect == pytest.approx(classical, abs=1)
        assert 2 < high - low < 7  # four standard errors are 4
    assert 3 <= (table["finding"] == "real").sum() <= 5


def test_effects_are_in_the_targets_units_with_run_outs_and_several_targets(rng):
    X = pd.concat([CUBE[["a", "b"]]] * 2, ignore_index=True)
    life = np.exp(5 + X["a"] + rng.normal(0, 0.1, 32))
    Y = pd.DataFrame({"life": np.minimum(life, 400), "cost": 9 + X["b"] + rng.normal(0, 0.1, 32)})
    flags = np.c_[life > 400, np.zeros(32)].astype(int)
    model = bm.BNNRegressor(transform="log").fit(X, Y, censored=flags)
    table = bm.effects(model)
    assert table.at[("life", "a"), "effect"] == pytest.approx(np.exp(6) - np.exp(4), rel=0.12)
    assert bm.effects(model, "cost").at["b", "effect"] == pytest.approx(2, abs=0.2)


def test_a_table_that_was_not_designed(rng):
    X = pd.DataFrame(rng.uniform(-1, 1, (120, 3)), columns=list("abc"))
    X.iloc[:2] = [[-1], [1]]
    y = X.eval("a + a * b - b**2") + rng.normal(0, 0.05, 120)
    table = bm.effects(bm.BNNRegressor(effort=0.5).fit(X, y))
    wanted = pd.Series({"a": 2, "a:b": 2, "b^2": -2}).reindex(table.index, fill_value=0)
    np.testing.assert_allclose(table["effect"], wanted, atol=0.12)
    assert table.at["a", "coding"] == "-1 to 1, its range"


def test_replicates_inform_the_noise(rng):
    X = pd.concat([LATTICE] * 3, ignore_index=True)
    y = X.eval("12 * a + 9 * b + 16 * c + 19 * a * b - 10 * b * c") + rng.normal(0, 0.5, 18)
    pure = np.sqrt(y.groupby(np.arange(18) % 6).var().mean())
    model = bm.BNNRegressor().fit(X, y)
    low, high = model.predict_dist(pd.DataFrame({"a": [0.3], "b": 0.0, "c": 0.7})).interval(0.68)
    assert 0.9 * pure < (high - low).item() / 2 < 1.9 * pure
