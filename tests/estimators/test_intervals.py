"""Intervals on the kinds of small table where they are easily wrong."""

import itertools

import numpy as np
import pandas as pd
import pydoe
import pytest
from scipy import stats

import bnnmix as bm
from bnnmix.runtime.notices import muted

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.DataWarning")
CUBE = pd.DataFrame(itertools.product([-1.0, 1.0], repeat=4), columns=list("abcd"))


def fit(X, y, seed=0, **settings):
    return bm.BNNRegressor(random_state=seed, **settings).fit(X, y)


@pytest.mark.parametrize("runs", [pydoe.fracfact("a b c d abcd"), pydoe.pbdesign(11)], ids=len)
def test_a_design_that_its_terms_can_fit_exactly_still_has_noise(runs, rng):
    X = pd.DataFrame(runs).add_prefix("x")
    mean, held, idle, found = 50 + 2 * X["x0"] - 2.5 * X["x3"], [], [], []
    for seed in range(10):
        model = fit(X, (mean + rng.normal(size=len(X))).round(2), seed)
        low, high = model.predict_dist(X).interval(0.9)
        held.append(np.mean(stats.norm.cdf(high - mean) - stats.norm.cdf(low - mean)))
        table = bm.effects(model)
        found.append(table.loc[["x0", "x3"]])
        idle.append(table.drop(["x0", "x3"]))
        assert not model.doubts_
    found, idle = pd.concat(found), pd.concat(idle)
    assert 0.8 < np.mean(held) < 0.98
    assert (found["finding"] == "real").mean() >= 0.95
    assert (idle["finding"] == "real").mean() < 0.1
    assert idle["chance"].mean() < 0.35 < 0.9 < found["chance"].mean()
    assert (idle["high"] - idle["low"]).min() > 0.2  # being out is no proof of an effect of 0


def test_a_term_at_one_in_a_hundred_is_real_even_without_its_parents(rng):
    """The residuals are made orthogonal to the quadratic, so that the t statistic is exact."""
    pairs = [CUBE[a] * CUBE[b] for a, b in itertools.combinations(CUBE, 2)]
    quadratic, noise = np.column_stack([np.ones(16), CUBE, *pairs]), rng.normal(size=16)
    residuals = noise - quadratic @ quadratic.T @ noise / 16
    coefficient = stats.t.ppf(0.995, 5) * np.sqrt(residuals @ residuals / 5 / 16)
    table = bm.effects(
        fit(CUBE, 20 + 5 * CUBE["a"] + coefficient * CUBE["c"] * CUBE["d"] + residuals)
    )
    assert table.index[table["finding"] == "real"].tolist() == ["a", "c:d"]
    assert table.at["c:d", "low"] < 2 * coefficient < table.at["c:d", "high"]


def test_runs_that_cannot_tell_noise_from_effects_say_what_would(rng):
    X = pd.DataFrame(pydoe.fracfact("a b c ab ac bc abc")).add_prefix("x")
    y = 50 + X @ [1.0, -1.1, 0.9, 1.2, -1.0, 0.95, 1.05]
    with muted():
        model = fit(X, y)
        table = bm.effects(model)
    low, high = model.predict_dist(X).interval(0.9)
    assert (high - low).min() > 2 * y.std()
    assert set(table["finding"]) == {"cannot tell"}
    assert any("repeat" in note.lower() for note in table.attrs["notes"])
    plain = bm.effects(fit(pd.concat([CUBE] * 2), np.tile(9 * CUBE["a"], 2) + rng.normal(size=32)))
    assert not plain.attrs["notes"]


def test_a_factor_of_whole_batches_is_judged_against_the_batches(rng):
    X = pd.DataFrame({"oven": np.repeat([-1.0, 1.0] * 4, 4), "time": [-1.0, 1.0] * 16})
    lots = np.repeat(np.arange(8), 4)
    y = 50 + X["time"] + np.array([3, -2, -4, 1, 2, 4, -1, -3])[lots] + rng.normal(0, 0.2, 32)
    table = bm.effects(bm.BNNRegressor().fit(X, y, groups=lots))
    widths = table["high"] - table["low"]
    assert table["finding"][["oven", "time"]].tolist() == ["cannot tell", "real"]
    assert 4 < widths["oven"] < 12  # the t interval on the lots' means is 8.7 wide
    assert widths["time"] < 0.6


def test_between_two_levels_it_says_that_a_bend_could_not_show(rng):
    model = fit(CUBE, 50 + 3 * CUBE["a"] + rng.normal(size=16))
    with pytest.warns(bm.DataWarning, match="only two levels of 'b'"):
        model.predict(CUBE.assign(b=0.2))
    assert "only two levels" in bm.propagate(model, dict(CUBE.iloc[0]) | {"a": 0}, 40).notes[0]
    assert not bm.propagate(model, dict(CUBE.iloc[0]), 40).notes


@pytest.mark.parametrize("seed", range(4))
def test_a_calibration_line_is_as_sure_as_its_readings(seed, rng):
    conc = np.repeat([0, 1, 2, 5, 10, 20, 50, 100.0], 3)
    y = (0.02 * conc * (1 + rng.normal(0, 0.03, 24)) + rng.normal(0, 0.003, 24)).round(4)
    model = fit(pd.DataFrame({"conc": conc}), y, seed)
    low, high = model.predict_dist(pd.DataFrame({"conc": [50.0, 300.0]})).interval(0.9)
    assert 0.88 < low[0] < 0.98 < 1.01 < high[0] < 1.12
    assert low[1] < 6 < high[1]
    [(median, *_)] = bm.invert(model, 1.0).solutions.to_numpy()
    assert median == pytest.approx(50, abs=2)
    assert not model.doubts_


def test_the_upper_end_of_a_risk_allows_for_weibull_lives(rng):
    X, under = pd.DataFrame({"kV": np.repeat([26.0, 30.0, 34.0], 30)}), []
    lives = stats.weibull_min(2, scale=1000.0)
    for seed in range(20):
        y = lives.rvs(90, random_state=rng) * (X["kV"] / 30) ** -8
        model = fit(X, y, seed, transform="log", trend=["log(kV)"])
        risks = [bm.propagate(model, {"kV": 30}, below=lives.ppf(p)) for p in (0.01, 0.001)]
        under.append([risk.interval[1] < p for risk, p in zip(risks, (0.01, 0.001), strict=True)])
        assert risks[0].interval[1] < 0.1
    assert np.mean(under) <= 0.2


def test_the_upper_end_is_never_below_the_estimate(rng):
    x = rng.uniform(0, 1, 200)
    model = fit(x[:, None], x + rng.normal(0, 0.1, 200))
    for above in (0.9, 1.5, 2.5, 4.0):
        risk = bm.propagate(model, {0: 0.5}, above=above)
        assert risk.probability <= risk.interval[1] == risk.by_target["high"].item()


def test_neither_the_seed_nor_the_order_of_the_rows_chooses_the_scale(rng):
    X = pd.DataFrame(rng.random((80, 2)), columns=["a", "b"])
    clear, close = (np.exp(1 + slope * X["a"] + 0.25 * rng.normal(size=80)) for slope in (2, 0.2))

    def scales(y):
        orders = (rng.permutation(80) for _ in range(4))
        with muted():
            fits = [fit(X.iloc[o], y.iloc[o], seed, effort=0.02) for seed, o in enumerate(orders)]
        return {model.predict_dist(X[:1]).transform for model in fits}

    assert scales(clear) == {"log"}
    assert len(scales(close)) == 1


@pytest.mark.parametrize("truth", ["log", None])
def test_where_the_scales_are_close_the_wrong_one_allows_for_the_right_one(truth, rng):
    X, covered = pd.DataFrame({"a": np.linspace(0, 1, 25)}), []
    mean = 6 + 6 * np.r_[X["a"], 0.0, 1.0]
    results = stats.lognorm(1 / 9, scale=mean) if truth else stats.norm(mean)
    lower, upper = results.ppf([[0.01], [0.99]])[:, -2:]
    for seed in range(6):
        model = fit(X, results.rvs(random_state=rng)[:25], seed, transform=None if truth else "log")
        for a, *limits in zip((0, 1), lower, upper, strict=True):
            for side in ({"below": limits[0]}, {"above": limits[1]}):
                covered.append(bm.propagate(model, {"a": a}, **side).interval[1] >= 0.01)
    assert np.mean(covered) >= 0.8


def test_the_pilot_holds_batches_out_whole(rng):
    from bnnmix.fitting.plan import draft
    from bnnmix.fitting.targets.pilot import Pilot

    lots = rng.permutation(np.arange(60) % 10)
    with muted():
        model = bm.BNNRegressor(effort=0.01).fit(rng.random((60, 2)), rng.random(60), groups=lots)
    rows = model.model_.rows
    plan, encoded = draft(rows, model.model_.settings)
    pilot = Pilot(plan, rows, encoded)
    assert pd.Series(pilot.folds).groupby(lots[pilot.rows]).nunique().max() == 1
    assert set(pilot.folds) == {0, 1, 2, 3}


@pytest.mark.parametrize("seed", range(3))
def test_a_row_far_along_a_skewed_input_has_a_sane_mean_under_the_log(seed, rng):
    X = pd.DataFrame(rng.normal(size=(37, 6))).add_prefix("x")
    X["people"] = np.exp(6 + 1.3 * stats.norm.ppf((rng.permutation(37) + 0.5) / 37)).round()
    price = np.exp(8.5 + 0.3 * np.log(X["people"]) + 0.3 * X["x0"] + rng.normal(0, 0.35, 37))
    far = X[:1].assign(people=5.5 * X["people"].max(), x0=0.0)
    truth = np.exp(8.5 + 0.3 * np.log(far["people"].item()))
    dist = fit(X, price, seed, transform="log").predict_dist(far)
    low, high = dist.interval(0.9)
    assert truth / 10 < low < truth < high < 10 * truth
    assert dist.mean() < 3 * truth


@pytest.mark.parametrize("transform", [None, "log"])
def test_a_straight_line_still_extrapolates(transform, rng):
    x = np.r_[0, np.geomspace(0.05, 2, 23)] if transform else rng.uniform(0, 2, 24)
    z, far = 1 + x + rng.normal(0, 0.03, 24), np.array([[6.0]])
    dist = fit(x[:, None], np.exp(z) if transform else z, transform=transform).predict_dist(far)
    low, median, high = (np.log if transform else np.asarray)(
        dist.quantiles([0.05, 0.5, 0.95])[:, 0]
    )
    assert low < 7 < high
    assert median == pytest.approx(7, abs=0.2)


def test_whole_numbers_predict_as_their_jittered_copy_does(rng):
    ratios = []
    for seed in range(5):
        X = rng.integers(1, 6, (235, 3)).astype(float)
        y = X @ [2, -1, 0] + rng.normal(size=235) * np.where(rng.random(235) < 0.08, 8, 1)
        whole, jittered = (
            fit(seen, y[:35], seed).predict_dist(X[35:]).crps(y[35:]).mean()
            for seen in (X[:35], X[:35] + rng.normal(0, 0.001, (35, 3)))
        )
        ratios.append(whole / jittered)
    assert stats.gmean(ratios) == pytest.approx(1, abs=0.04)


def test_a_trend_keeps_the_other_terms_and_they_are_no_departure(rng):
    y = 50 + CUBE.eval("4 * a + 3 * b - 2 * b * c") + rng.normal(0, 0.5, 16)
    model = fit(CUBE, y, trend=["a"])
    table = bm.effects(model).loc[["a", "b", "b:c"]]
    np.testing.assert_allclose(table["effect"], [8, 6, -4], atol=0.8)
    assert set(table["finding"]) == {"real"}
    assert not model.trend_.attrs["departs"]
    assert "other inputs add" in model.trend_.attrs["findings"][0]
    assert not model.doubts_


def test_the_linear_part_finds_a_difference_between_collinear_inputs(rng):
    common = rng.normal(size=(240, 1))
    X = common + 0.05 * rng.normal(size=(240, 8))
    y = 10 * X @ np.tile([1.0, -1.0], 4) + rng.normal(0, 0.5, 240)
    design = np.c_[X, np.ones(240)]
    classical = design[40:] @ np.linalg.lstsq(design[:40], y[:40])[0]
    ours = fit(X[:40], y[:40]).predict(X[40:])
    assert np.std(ours - y[40:]) < 1.08 * np.std(classical - y[40:])
