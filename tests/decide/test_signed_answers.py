"""The cheapest setting, the front, tolerance limits, shelf lives and textbook designs."""

import itertools

import numpy as np
import pandas as pd
import pytest
from commands import run
from matplotlib.figure import Figure
from scipy import optimize, stats

import bnnmix as bm
from bnnmix.cli import readable

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def normal_scores(rng, count):
    return stats.norm.ppf((rng.permutation(count) + 0.5) / count)


def strength(cement, slag):
    return 10 * np.sqrt(cement) + 4 * np.sqrt(slag)


@pytest.fixture(scope="module")
def mixes():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 9, (120, 2)).round(2), columns=["cement", "slag"])
    return table.assign(mpa=strength(table.cement, table.slag) + 0.3 * normal_scores(rng, 120))


@pytest.fixture(scope="module")
def concrete(mixes):
    return bm.BNNRegressor().fit(mixes[["cement", "slag"]], mixes.mpa)


@pytest.mark.parametrize("prices", [(2, 1), (3, 1)])
def test_the_cheapest_passing_setting_needs_no_refit(concrete, prices):
    cost = "{}*cement + {}*slag".format(*prices)
    best = bm.optimize(concrete, {cost: "min"}, specs={"mpa": (30, None)}, chance=0.9).iloc[0]
    passes = {"type": "ineq", "fun": lambda x: strength(*x) - 30 - 0.3 * 1.2816}
    truth = optimize.minimize(lambda x: x @ prices, [5, 5], constraints=passes, bounds=[(1, 9)] * 2)
    assert best[cost] == pytest.approx(best[["cement", "slag"]] @ prices)
    assert best[cost] == pytest.approx(truth.fun, rel=0.05)
    assert best["p_pass"] >= 0.9


def test_the_front_is_in_order_and_has_the_true_volume(concrete):
    goal, figure = {"cement + slag": "min", "mpa": "max"}, Figure()
    front = bm.optimize(concrete, goal, count=30, figure=figure)
    assert front["cement + slag"].is_monotonic_increasing
    assert front["compromise"].sum() == 1
    assert "compromise" in [text.get_text() for text in figure.axes[0].get_legend().get_texts()]

    def volume(cement, slag):
        budgets = np.linspace(2, 18, 400)[:, None]
        return np.where(cement + slag <= budgets, strength(cement, slag) - 14, 0).max(axis=1).mean()

    grid = np.array(list(itertools.product(np.linspace(1, 9, 81), repeat=2))).T
    assert volume(front.cement.to_numpy(), front.slag.to_numpy()) > 0.95 * volume(*grid)
    alone = bm.optimize(concrete, goal)
    assert alone["mean"][0] == pytest.approx(front["mean"][front["compromise"]].item(), rel=0.06)


def test_a_name_comes_before_a_formula(fit, mixes, tmp_path):
    table = mixes.rename(columns={"mpa": "cement-slag"})
    model = fit(table[["cement", "slag"]], table["cement-slag"])
    assert bm.optimize(model, {"cement-slag": "max"})["slag"][0] > 7
    assert bm.optimize(model, {"cement - 2*slag": "max"})["slag"][0] < 1.5
    with pytest.raises(ValueError, match="cannot be read as a formula"):
        bm.optimize(model, {"cement +": "max"})
    mixes.to_csv(path := tmp_path / "t.csv", index=False)
    options = "--maximize", "mpa / cement", "--effort", 0.2
    assert "--target" in run("suggest", path, *options, status=2).err
    assert float(run("suggest", path, *options, "--target", "mpa").out.split()[1].split(",")[0]) < 2


def test_at_most_two_ingredients(blender):
    rule = "(a > 0) + (b > 0) + (c > 0) + (d > 0) <= 2"
    ranges = dict.fromkeys("abcd", (0.0, 1.0))
    for runs in (
        bm.optimize(blender, 2.5, ranges=ranges, constraints=[rule]),
        bm.suggest(blender, 4, ranges=ranges, constraints=[rule]),
        bm.design(ranges, 12, constraints=[rule, "a + b + c + d == 1"]),
    ):
        assert ((runs[[*"abcd"]] > 0).sum(axis=1) <= 2).all()
        np.testing.assert_allclose(runs[[*"abcd"]].sum(axis=1), 1)
    assert ((runs > 0).sum(axis=1) == 2).sum() >= 6


@pytest.fixture(scope="module")
def sample():
    return bm.BNNRegressor().fit(None, 100 + 5 * normal_scores(np.random.default_rng(0), 40))


def test_limits_are_near_the_normal_ones(sample):
    factor = stats.nct.ppf(0.95, 39, 1.2816 * 40**0.5) / 40**0.5
    lower, upper = (bm.tolerance_limit(sample, side=side) for side in ("lower", "upper"))
    assert [lower.value, upper.value] == pytest.approx([100 - 5 * factor, 100 + 5 * factor], abs=2)
    assert lower.value < lower.estimate == pytest.approx(100 - 5 * 1.2816, abs=1)
    assert bm.tolerance_limit(sample, side="both").value == pytest.approx((89.7, 110.3), abs=3)
    assert bm.tolerance_limit(sample, content=0.99).value < lower.value


def test_a_limit_agrees_with_the_risk_under_tolerances(concrete, tmp_path):
    inputs = {"cement": stats.norm(5, 0.3), "slag": 4}
    limit = bm.tolerance_limit(concrete, inputs)
    assert bm.propagate(concrete, inputs, below=limit.value).interval[1] == pytest.approx(
        0.1, abs=0.02
    )
    concrete.save(tmp_path / "m.bnn")
    out = run("limit", tmp_path / "m.bnn", "--vary", "cement=5+-0.3", "--at", "slag=4").out
    assert out == limit.summary() + "\n"


@pytest.mark.parametrize("options", [{"content": 90}, {"confidence": 0.05}, {"side": "left"}])
def test_a_limit_refuses_what_it_cannot_mean(sample, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        bm.tolerance_limit(sample, **options)


def test_batches_lower_the_limit_and_shorten_the_shelf_life(rng):
    table = pd.DataFrame(itertools.product(range(8), range(0, 25, 6)), columns=["lot", "month"])
    y = (
        100
        - 0.25 * table.month
        + 0.8 * normal_scores(rng, 8)[table.lot]
        + 0.2 * normal_scores(rng, 40)
    )
    X = table[["month"]]
    model, pooled = (
        bm.BNNRegressor(trend=["month"]).fit(X, y, groups=g) for g in (table.lot, None)
    )
    assert (
        bm.tolerance_limit(model, {"month": 12}).value
        < bm.tolerance_limit(pooled, {"month": 12}).value
    )
    average, worst = (bm.invert(model, 96, noise=False, share=share) for share in (None, 0.1))
    assert average.interval[0] < 16 < average.interval[1]
    assert worst.median == pytest.approx(16 - 1.28 * 0.8 / 0.25, abs=1.8)


def test_a_shelf_life_is_where_the_lines_lower_bound_crosses(rng):
    month = np.repeat([0.0, 3, 6, 9, 12, 18, 24], 4)
    y = 100 - 0.2 * month + 0.5 * normal_scores(rng, 28)
    line, grid = stats.linregress(month, y), np.linspace(0, 40, 4001)
    error = line.stderr * np.sqrt(month.var() + (grid - month.mean()) ** 2)
    classical = grid[
        np.argmax(line.intercept + line.slope * grid - stats.t.ppf(0.95, 26) * error < 96)
    ]
    model = bm.BNNRegressor(trend=["month"]).fit(pd.DataFrame({"month": month}), y)
    assert bm.invert(model, 96, noise=False).interval[0] == pytest.approx(classical, abs=1)


# The counts of words of three and four letters, from Chen, Sun and Wu's (1993) catalogue.
CATALOGUE = {
    4: {3: (1, 0)},
    8: {4: (0, 1), 5: (2, 1), 6: (4, 3), 7: (7, 7)},
    16: {
        5: (0, 0),
        6: (0, 3),
        7: (0, 7),
        8: (0, 14),
        9: (4, 14),
        10: (8, 18),
        11: (12, 26),
        12: (16, 39),
    },
    32: {6: (0, 0), 7: (0, 1), 8: (0, 3), 9: (0, 6), 10: (0, 10), 11: (0, 25), 12: (0, 38)},
    64: {7: (0, 0), 8: (0, 0), 9: (0, 1), 10: (0, 2), 11: (0, 4), 12: (0, 6)},
}


@pytest.mark.parametrize("runs", CATALOGUE)
def test_fractions_have_minimum_aberration(runs):
    for factors, expected in CATALOGUE[runs].items():
        X = bm.design({f"x{k}": (-1.0, 1.0) for k in range(factors)}, runs, "factorial").to_numpy()
        subsets = (itertools.combinations(X.T, length) for length in (3, 4))
        words = [sum(abs(np.prod(word, axis=0).sum()) == runs for word in of) for of in subsets]
        assert (tuple(words), len(np.unique(X, axis=0))) == (expected, runs)


@pytest.mark.parametrize(("inputs", "runs"), [(3, 8), (3, 16), (4, 8), (9, 16), (20, 32), (20, 40)])
def test_screening_repeats_no_setting_that_it_need_not(inputs, runs):
    sheet = bm.design({f"x{k}": (0.0, 1.0) for k in range(inputs)}, runs, "screening")
    assert len(sheet.drop_duplicates()) == min(runs, 2**inputs)


def test_a_design_claims_only_what_its_matrix_can_estimate():
    runs = bm.design(dict.fromkeys("abc", (0.0, 1.0)), 14, constraints=["a == 0 or b == 0"])
    assert any("but for 'a:b'" in note for note in runs.attrs["notes"])


def test_a_terminal_gets_a_short_table_and_a_pipe_the_csv(costed, tmp_path, monkeypatch):
    costed.save(path := tmp_path / "m.bnn")
    commands = (
        ["optimize", path, "--maximize", "yield", "--spec", "cost=:25"],
        ["optimize", path, "--maximize", "yield", "--minimize", "cost / 2", "--count", 4],
        ["suggest", path, "--maximize", "yield"],
        ["design", "--range", "a=0.0:1.0", "--range", "b=x,y", "--count", 8],
    )
    assert "yield_q05" in run(*commands[0]).out
    monkeypatch.setattr(readable, "on_terminal", lambda: True)
    for command in commands:
        *table, _, advice = run(*command).out.splitlines()
        assert "--out" in advice
        assert max(map(len, table)) < 110
        assert not any("q05" in line or "," in line for line in table)
    assert "largest first" in run("effects", path).out


def test_a_dose_inside_the_data_has_finite_ends_however_the_curves_fan_out_beyond_it():
    X, leaked = pd.DataFrame({"bar": np.arange(2.0, 10)}), [1, 4, 5, 6, 22, 29, 33, 38]
    low, high = bm.invert(bm.BNNClassifier().fit(X, leaked, trials=40), 0.3).interval
    assert 4.2 < low < 5.1 < high < 5.9  # logistic regression gives 5.1


def test_a_target_that_shares_an_inputs_name_is_still_the_goal(fit):
    X = pd.DataFrame({"x": np.linspace(0, 1, 20)})
    model = fit(X, 5 - 3 * X["x"] + np.resize([0.05, -0.05], 20))
    assert model.target_names_ == ["x"]
    assert bm.optimize(model, "min")["x"][0] > 0.8
