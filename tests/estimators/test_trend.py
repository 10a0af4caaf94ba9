import numpy as np
import pandas as pd
import pytest
from commands import run
from scipy import stats

import bnnmix as bm
from bnnmix.fitting.inputs.columns import Columns
from bnnmix.fitting.inputs.encoding import Encoder
from bnnmix.fitting.terms.trend import Trend

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.DataWarning")
RNG = np.random.default_rng(0)
KV = pd.DataFrame({"kV": np.repeat([26.0, 29, 32, 35, 38], 8)})
LIFE = pd.Series(np.exp(50 - 13 * np.log(KV["kV"]) + RNG.normal(0, 0.5, 40)), name="life")
MIXED = pd.DataFrame(
    {
        "x": [1.0, 2, 4, 8, 3, 5],
        "Temp (°C)": [20.0, 35, 50, 10, 80, 60],
        "wood": ["oak", "ash", "fir"] * 2,
        "dry": [True, False, False, True, True, False],
        "side": list("abbaba"),
    }
)


def trend_of(terms, X=MIXED):
    columns, typed = Columns.learn(X, None, None, "it", None, [])
    encoder, encoded = Encoder.fit(columns, typed, [])
    return Trend.fit(terms, columns, encoder, encoded), encoded


@pytest.fixture(scope="module")
def life():
    return bm.BNNRegressor(transform="log", trend=["log(kV)"]).fit(KV, LIFE)


@pytest.mark.parametrize(
    ("term", "wanted"),
    [
        ("1 / (Temp (°C) + 273.15)", 1 / (MIXED["Temp (°C)"] + 273.15)),
        ("LN(x)^2 − sqrt(X)", np.log(MIXED["x"]) ** 2 - MIXED["x"] ** 0.5),
        ("exp(-x) * log10(x)", np.exp(-MIXED["x"]) * np.log10(MIXED["x"])),
        ("(wood == 'Oak') * x", (MIXED["wood"] == "oak") * MIXED["x"]),
        ("wood not in ('oak', 'fir') or 2 < x <= 4", [0, 1, 1, 0, 1, 0]),
        ("dry * abs(x - 4)", MIXED["dry"] * abs(MIXED["x"] - 4)),
        ("side == 'a' and not dry", [0, 0, 0, 0, 0, 1]),
    ],
)
def test_a_term_has_the_values_of_its_formula(term, wanted):
    trend, encoded = trend_of([term])
    found = trend.scaled(encoded)[:, 0] * trend.unit + trend.centre
    np.testing.assert_allclose(found, wanted, atol=1e-12)


def test_terms_become_orthonormal_and_a_redundant_one_is_marked():
    trend, encoded = trend_of(["1e9 * x", "x^2", "3 - 2 * x", "wood"])
    assert trend.names[3:] == ["wood == 'fir'", "wood == 'oak'"]
    assert trend.redundant.tolist() == [False, False, True, False, False]
    columns = trend.apply(encoded)
    np.testing.assert_allclose(columns.T @ columns / 6, np.diag(~trend.redundant), atol=1e-9)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("log(x - 1)", "no finite value where x is 1"),
        ("log(y)", "no column 'y'"),
        ("__import__('os')", "no column"),
        ("x.real", "no column"),
        ("x +", "cannot be read"),
        ("'exp'(x, 2)", "cannot be read"),
        ("wood * x", "holds no numbers"),
        ("wood == 'elm'", "no level 'elm'"),
        ("1", "names no input"),
        (2, "is text"),
    ],
)
def test_a_bad_term_is_refused(term, message):
    with pytest.raises(ValueError, match=message):
        trend_of([term])


def test_a_right_law_gives_the_classical_answer_far_from_the_data(life):
    line = stats.linregress(np.log(KV["kV"]), np.log(LIFE))
    estimate, low, high = life.trend_.loc["log(kV)"]
    assert estimate == pytest.approx(line.slope, abs=0.6 * line.stderr)
    assert high - low == pytest.approx(2 * 1.686 * line.stderr, rel=0.3)
    assert not life.trend_.attrs["departs"]
    assert life.trend_.attrs["equations"][0].startswith("log(life) = ")
    assert "Trend, as asked\n  log(kV)" in str(life.plan_)

    # So far out, the law's own deviation is beyond the limit that the log puts on a network's.
    use = pd.DataFrame({"kV": [1.0]})
    low, median, high = np.log(life.predict_dist(use, noise=False).quantiles([0.16, 0.5, 0.84]))
    assert median == pytest.approx(line.intercept, abs=0.7 * line.intercept_stderr)
    assert 0.9 < (high - low) / 2 / line.intercept_stderr < 3  # the discrepancy adds to it
    drawn = np.log(life.sample_functions(400)(use))
    assert stats.iqr(drawn, rng=(16, 84)) == pytest.approx(high - low, rel=0.25)


def test_a_prediction_refuses_a_row_with_no_value_but_a_search_goes_on(life, tmp_path):
    life.save(tmp_path / "m.bnn")
    model = bm.load(tmp_path / "m.bnn")
    assert model.trend_.equals(life.trend_)
    with pytest.raises(ValueError, match="no finite value where kV is 0"):
        model.predict(pd.DataFrame({"kV": [30, 0]}))
    with pytest.warns(bm.TrustWarning, match="beyond the training range"):
        found = bm.invert(model, np.exp(50 - 13 * np.log(15)))
    assert found.interval[0] < 15 < found.interval[1] < 20


def test_a_wrong_law_is_reported_and_mended_within_the_data(rng):
    X = pd.DataFrame({"x": np.linspace(0, 3, 50)})
    y = X["x"] + np.sin(3 * X["x"])
    with pytest.warns(bm.TrustWarning, match="departs from the trend"):
        model = bm.BNNRegressor(trend=["x"], transform=None).fit(X, y + rng.normal(0, 0.1, 50))
    assert np.abs(model.predict(X) - y).mean() < 0.06
    # The network takes only what no line explains.
    assert model.trend_["estimate"].item() == pytest.approx(np.polyfit(X["x"], y, 1)[0], abs=0.05)


def test_another_input_does_not_bias_a_term_and_each_target_has_its_own(rng):
    X = pd.DataFrame(rng.uniform(1, 3, (80, 2)), columns=["a", "b"])
    X["b"] += 0.5 * X["a"]
    Y = pd.DataFrame({"u": 2 * np.log(X["a"]) + np.sin(X["b"]), "v": -np.log(X["a"])})
    model = bm.BNNRegressor(trend="log(a)", transform=None).fit(X, Y + rng.normal(0, 0.05, Y.shape))
    assert model.trend_["estimate"].to_dict() == pytest.approx(
        {("u", "log(a)"): 2, ("v", "log(a)"): -1}, abs=0.12
    )
    assert model.model_.law.findings == ["incomplete", "holds"]


def test_each_batch_extrapolates_with_its_own_slope(rng):
    unit, hours = np.arange(60) // 6, pd.DataFrame({"hours": np.arange(60.0) % 6})
    slopes = rng.normal(2, 0.5, 10)
    y = slopes[unit] * hours["hours"] + rng.normal(0, 0.1, 60)
    model = bm.BNNRegressor(trend=["hours"], transform=None).fit(hours, y, groups=unit)
    later = model.predict_dist(pd.DataFrame({"hours": [15.0] * 10}), groups=range(10))
    np.testing.assert_allclose(later.ppf(0.5), 15 * slopes, atol=1.5)
    new = model.predict_dist(pd.DataFrame({"hours": [15.0]})).interval(0.68)
    assert np.ptp(new) / 2 == pytest.approx(15 * slopes.std(ddof=1), rel=0.4)


def test_classes_give_the_coefficients_of_logistic_regression(rng):
    from sklearn.linear_model import LogisticRegression

    X = pd.DataFrame({"dose": rng.lognormal(0, 1, 200)})
    y = rng.logistic(size=200) < 2 * np.log(X["dose"])
    theirs = LogisticRegression(C=1e6).fit(np.log(X), y).coef_.item()
    estimate, low, high = bm.BNNClassifier(trend=["log(dose)"]).fit(X, y).trend_.loc["log(dose)"]
    assert estimate == pytest.approx(theirs, abs=0.3)
    assert 0.6 < high - low < 1.6


def test_the_command_prints_the_equation_and_other_methods_refuse(tmp_path):
    KV.assign(life=LIFE).to_csv(table := tmp_path / "t.csv", index=False)
    options = (table, "--target", "life", "--transform", "log", "--trend", "log(kv)")
    assert "Trend, as asked\n  log(kv)" in run("inspect", *options).out
    printed = run("fit", *options, "--effort", 0.1, "--out", tmp_path / "m.bnn").out
    assert "log(life) = " in printed
    assert "log(kv): -1" in printed
    assert "needs a sampler" in run("fit", *options, "--method", "exact", status=2).err


def test_an_input_that_spans_decades_is_seen_on_a_log_scale(rng):
    X = pd.DataFrame({"dose": np.repeat(4.0 ** np.arange(7), 2), "even": rng.random(14)})
    model = bm.BNNRegressor(transform=None).fit(X, np.log(X["dose"]) + rng.normal(0, 0.05, 14))
    assert model.plan_.input_map.log_columns.tolist() == [0]
    between = pd.DataFrame({"dose": 2 * 4.0 ** np.arange(6), "even": 0.5})
    np.testing.assert_allclose(model.predict(between), np.log(between["dose"]), atol=0.2)
