"""No default overrules the data: rows, scales, bounds and far values, through the commands."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run
from scipy import stats

import bnnmix as bm

CASES = Path(__file__).parents[1] / "data" / "values"


@pytest.fixture
def fit(tmp_path):
    """Fits a case or a frame to its last column. Gives what was said, and a way to predict."""

    def fit(table, *options, effort=0.25, status=0):
        table = pd.read_csv(CASES / table) if isinstance(table, str) else table
        table.to_csv(path := tmp_path / "t.csv", index=False)
        (model := tmp_path / "m.bnn").unlink(missing_ok=True)
        given = ("--target", table.columns[-1], "--out", model, "--effort", effort, *options)
        said = run("fit", path, *given, status=status).err

        def predict(*options, rows=table):
            pd.DataFrame(rows).to_csv(tmp_path / "new.csv", index=False)
            return pd.read_csv(
                io.StringIO(run("predict", model, tmp_path / "new.csv", *options).out)
            )

        predict.model = model
        return said, predict

    return fit


def lives(rng):
    """Weibull lives under a power law, which span four decades."""
    kV = np.repeat([26, 30, 34, 38], [4, 11, 18, 9])
    return pd.DataFrame(
        {"kV": kV, "minutes": (80 * (kV / 30) ** -17 * rng.weibull(1, 42)).round(3)}
    )


def test_replicates_of_a_count_are_observations(fit):
    said, predict = fit("defect-counts.csv")
    found = predict("--above", 0)
    assert found["mean"].mean() == pytest.approx(0.28, abs=0.03)
    assert found["p_above_0"].mean() == pytest.approx(0.25, abs=0.02)
    assert "steps of 1" in said
    assert "warning" not in said


def test_replicates_of_a_rating_are_observations(fit):
    found = fit("ratings.csv")[1]("--below", 3, "--below", 2)
    assert (found["p_below_3"] - found["p_below_2"]).mean() == pytest.approx(0.91, abs=0.02)


@pytest.mark.parametrize("digits", [0, 2])
def test_a_table_pasted_twice_predicts_as_the_table_alone(digits, fit, rng):
    x = rng.uniform(size=50).round(4)
    table = pd.DataFrame({"x": x, "y": (4 * x + 2 * rng.normal(size=50)).round(digits)})
    alone = fit(table)[1]()
    said, predict = fit(pd.concat([table, table]))
    assert re.search(r"warning: 50 row.*line 52\b", said)
    twice = predict(rows=table)
    assert (twice["q95"] - twice["q05"]).mean() == pytest.approx(
        (alone["q95"] - alone["q05"]).mean(), rel=0.15
    )


def test_a_margin_that_has_never_been_negative_can_be(fit):
    said, predict = fit("margin.csv", effort=1)
    assert "never" not in said
    risk = bm.propagate(bm.load(predict.model), {"load": (9.5, 10)}, below=0)
    assert 0.02 < risk.probability < 0.15
    assert risk.interval[0] < 0.05 < risk.interval[1]


@pytest.mark.parametrize("seed", [1, 3, 4])
def test_rare_counts_have_a_floor_and_no_ceiling(seed, fit):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.random(150), "flaws": rng.poisson(0.05, 150)})
    assert table["flaws"].max() == 1
    found = fit(table, "--task", "regression", effort=0.5)[1]("--above", 1, "--quantiles", 1e-6)
    assert 1e-6 < found["p_above_1"].mean() < 0.02
    assert found["q00.0001"].min() == 0


def test_far_values_that_recur_count_in_the_mean_and_the_risk(fit):
    found = fit("rare-losses.csv", effort=0.5)[1]("--above", 1000)
    assert 0.01 < found["p_above_1000"].mean() < 0.03
    assert 220 < found["mean"].mean() < 500
    assert (found["q95"] - found["q05"]).median() < 50


@pytest.mark.parametrize("size", [1e7, -1e4])
def test_rare_events_of_any_size_leave_the_usual_rows_sharp(size, fit, rng):
    x = rng.random(200)
    y = 50 * x + 10 * rng.normal(size=200)
    y[:5] = size * np.exp(0.2 * rng.normal(size=5))
    side = "above" if size > 0 else "below"
    found = fit(pd.DataFrame({"x": x, "y": y}))[1](f"--{side}={size / 3}", "--quantiles", ".2,.8")
    assert found.filter(like=f"p_{side}").mean().item() == pytest.approx(5 / 200, rel=0.5)
    assert found["mean"].mean() == pytest.approx(y.mean(), rel=0.6)
    assert (found["q80"] - found["q20"]).mean() == pytest.approx(16.8, rel=0.25)


def test_far_values_that_an_input_explains_stay_with_it(fit, rng):
    steel = np.arange(80) < 8
    y = np.where(steel, 2000, 10) + rng.normal(size=80)
    found = fit(pd.DataFrame({"x": rng.random(80), "steel": 1 * steel, "y": y}))[1]("--above", 1000)
    assert found["p_above_1000"][steel].min() > 0.8
    assert found["p_above_1000"][~steel].max() < 0.03


@pytest.mark.parametrize("slip", [100.0, -1e5])
def test_a_slip_in_a_short_table_moves_the_other_means_little(slip, fit, rng):
    x = rng.random(40)
    table = pd.DataFrame({"x": x, "y": 6 + 8 * x + 0.7 * rng.normal(size=40)})
    clean = fit(table[1:])[1]()
    table.loc[0, "y"] = slip
    said, predict = fit(table)
    assert re.search(r"warning: .*line 2\b", said)
    assert np.abs(predict(rows=table[1:])["mean"] / clean["mean"] - 1).mean() < 0.1
    assert "line 2" not in fit(table, f"--keep={slip}")[0]


@pytest.mark.parametrize("marker", [-999, -9999, 99999])
def test_a_far_marker_is_refused_until_it_is_explained(marker, fit, rng):
    table = pd.DataFrame({"x": rng.random(30), "y": rng.normal(size=30).round(2)})
    table.loc[[3, 8], "y"] = marker
    error = fit(table, status=2)[0].split("error: ")[1]
    assert all(words in error for words in ("line 5, 10", f"--missing {marker}", "--keep"))
    assert fit(table, "--missing", marker)[1]()["std"].max() < 3
    assert fit(table, "--keep", marker)[1]()["std"].min() > 30
    with pytest.raises(ValueError, match=rf"row 3, 8.*keep=\[{marker}\]"):
        bm.BNNRegressor().fit(table[["x"]], table["y"])


@pytest.mark.parametrize("options", [(), ("--transform", "log")])
def test_lives_are_positive_and_their_tails_sane(options, fit, rng):
    table = lives(rng)
    said, predict = fit(table, *options, effort=1)
    assert "warning" not in said
    found = predict("--quantiles", "0.1,0.99", rows={"kV": [22, 26, 30, 34, 38, 42]})
    assert (found["q10"] > 0).all()
    assert found["q10"][1:].is_monotonic_decreasing
    assert (found["mean"] < found["q99"]).all()
    within, means = found[2:5], table.groupby("kV")["minutes"].mean()[1:].to_numpy()
    assert np.abs(np.log(within["mean"] / means)).max() < np.log(5)
    assert (within["std"] < 10 * within["mean"]).all()


def test_draws_means_and_quantiles_under_the_log_are_of_one_distribution(rng):
    table = lives(rng)
    model = bm.BNNRegressor(effort=0.25).fit(table[["kV"]], table["minutes"])
    rows = pd.DataFrame({"kV": [10, 32]})
    dist, draws = model.predict_dist(rows, noise=False), model.sample_functions(4000)(rows)
    for row in range(2):
        assert stats.kstest(dist[row].cdf(draws[:, row]), "uniform").statistic < 0.04
    assert dist.mean()[1] == pytest.approx(draws[:, 1].mean(), rel=0.05)


def test_what_only_an_inferred_end_rules_out_gets_no_probability(fit, rng):
    predict = fit(lives(rng))[1]
    assert set(predict("--below", 0)["p_below_0"]) == {"ruled out"}
    assert predict("--below", 1)["p_below_1"].between(0, 1).all()
    said = run("propagate", predict.model, "--vary", "kV=30:34", "--below", 0).out
    assert re.search("cannot tell.*only by the log scale", said)
    assert "under 0.0001" not in said
    with pytest.warns(bm.TrustWarning, match="only by the log scale"):
        bm.load(predict.model).predict_dist([[30]]).cdf(-1)

    predict = fit(lives(rng), "--transform", "log")[1]
    assert set(predict("--below", 0)["p_below_0"]) == {0}


def test_an_inferred_ceiling_holds_mass_and_hides_what_is_beyond(fit, rng):
    x = rng.random(100)
    table = pd.DataFrame({"x": x, "y": np.minimum(60 + 50 * x + 5 * rng.normal(size=100), 100)})
    found = fit(table)[1]("--above", 100, "--above", 99.999, rows={"x": [0.95]})
    assert found["p_above_100"].item() == "ruled out"
    assert found["p_above_99.999"].item() > 0.7
    assert fit(table, "--bounds", "none")[1]("--above", 100)["p_above_100"].max() > 0.2


def test_each_target_gets_its_own_scale(rng):
    X = rng.uniform(-2, 2, (150, 1))
    z = X + 0.5 * rng.normal(size=(150, 2))
    model = bm.BNNRegressor(effort=0.25).fit(
        X, np.c_[3 + z[:, 0].clip(-2.9), np.exp(1.5 * z[:, 1])]
    )
    plain, logged = model.predict_dist([[1.0]])
    assert (plain.transform, logged.transform) == (None, "log")
    medians = np.median(model.sample_functions(200)([[1.0]])[:, 0], axis=0)
    np.testing.assert_allclose(medians, [4, np.exp(1.5)], rtol=0.25)
