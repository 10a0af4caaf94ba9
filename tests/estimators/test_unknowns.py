"""An unseen category, or a gap in a column that had none, widens every answer."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run

import bnnmix as bm
from bnnmix.runtime import storage

DATA = Path(__file__).parents[1] / "data"
SUPPLIERS, NO_GAPS = (pd.read_csv(DATA / "values" / f"{n}.csv") for n in ("suppliers", "no-gaps"))
MEANS = SUPPLIERS.groupby("sup")["y"].mean()
QUICK = {"mclmc": 0.2, "smc": 0.3, "exact": 0.1, "infinite": 0.2}

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning", "ignore::bnnmix.DataWarning")


def fit(table, method="infinite", **more):
    model = bm.BNNRegressor(method, (8,), effort=QUICK[method])
    return model.fit(table.drop(columns="y"), table["y"], **more)


def levels_held(low, high):
    return MEANS.between(low, high).sum()


@pytest.mark.parametrize("method", QUICK)
def test_an_unseen_category_spans_the_known_ones_and_leaves_other_rows_alone(method):
    model, rows = fit(SUPPLIERS, method), pd.DataFrame({"x": 0.5, "sup": ["G", "B", None, "H"]})
    with pytest.warns(bm.DataWarning, match="average over the known categories"):
        dist = model.predict_dist(rows)
    assert levels_held(*dist[0].quantiles([0.05, 0.95])[:, 0]) >= 5
    known = model.predict(pd.DataFrame({"x": 0.5, "sup": MEANS.index}))
    assert model.predict(rows)[0] == pytest.approx(known.mean(), abs=0.5)
    assert dist.std()[1] < 0.3 * dist.std()[[0, 2, 3]].min()

    functions = model.sample_functions(200)
    drawn = functions(rows)
    assert levels_held(*np.quantile(drawn[:, 0], [0.05, 0.95]) + np.array([-1, 1])) >= 5
    assert abs(np.corrcoef(drawn[:, 0], drawn[:, 3])[0, 1]) < 0.6
    for row in range(len(rows)):
        alone = model.predict_dist(rows.iloc[[row]])
        np.testing.assert_allclose(alone.interval(), dist[row].interval(), rtol=1e-5)
        np.testing.assert_allclose(functions(rows.iloc[[row]])[:, 0], drawn[:, row], rtol=1e-6)


@pytest.mark.parametrize("method", ["mclmc", "exact", "infinite"])
def test_a_new_gap_spans_its_column(method):
    model, row = fit(NO_GAPS, method), {"x": np.nan, "z": 0.5}
    assert np.ravel(model.predict_dist(row).interval()) == pytest.approx([5, 95], abs=5)
    drawn = model.sample_functions(300)(row)
    assert np.quantile(drawn, [0.05, 0.95]) == pytest.approx([5, 95], abs=6)


def test_two_gaps_vary_independently(rng):
    table = pd.DataFrame(rng.normal(size=(150, 2)), columns=["a", "b"]).eval("y = a - b")
    spread = fit(table).predict_dist({"a": np.nan, "b": np.nan}).std()
    assert spread == pytest.approx(np.hypot(*table[["a", "b"]].std()), rel=0.15)


def test_a_missing_date_spans_the_dates():
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(NO_GAPS["x"], unit="D")
    dist = fit(NO_GAPS.assign(x=days)).predict_dist({"x": pd.NaT, "z": 0.5})
    assert np.ravel(dist.interval()) == pytest.approx([5, 95], abs=5)


def test_a_gap_is_a_common_level_and_a_new_level_any():
    table = pd.concat([SUPPLIERS.query("sup == 'A'"), SUPPLIERS.query("sup == 'F'")[:4]])
    gap, new = fit(table).predict(pd.DataFrame({"x": 0.5, "sup": [None, "G"]}))
    assert gap == pytest.approx(table["y"].mean(), abs=1.5)
    assert new == pytest.approx(MEANS[["A", "F"]].mean(), abs=1.5)


def test_each_row_keeps_its_error_bar_and_batch():
    model = fit(SUPPLIERS, "mclmc", y_std=0.2, groups=np.arange(len(SUPPLIERS)) % 4)
    rows = pd.DataFrame({"x": 0.5, "sup": ["A", "G", "G"]})
    dist = model.predict_dist(rows, y_std=[0.2, 0.2, 30], groups=[0, 1, 1])
    assert np.diff(dist.var()[1:]) == pytest.approx(900, rel=1e-3)


@pytest.mark.parametrize("method", ["mclmc", "exact", "infinite"])
def test_class_probabilities_average_over_the_stand_ins(method):
    model = bm.BNNClassifier(method, (8,), effort=QUICK[method])
    model.fit(NO_GAPS[["x", "z"]], NO_GAPS["x"] > NO_GAPS["x"].quantile(0.75))
    rows = pd.DataFrame({"x": [np.nan, 7.0], "z": 0.5})
    both, alone = model.predict_dist(rows), model.predict_dist(rows[1:])
    assert both.probabilities()[0, 1] == pytest.approx(0.25, abs=0.08)
    assert np.diff(both.interval(), axis=0)[0, 0, 1] > 0.7
    np.testing.assert_allclose(both.probabilities()[1:], alone.probabilities(), rtol=1e-6)
    np.testing.assert_allclose(np.array(both.interval())[:, 1:], alone.interval(), rtol=1e-6)


def test_decisions_allow_for_an_unseen_category():
    limit = MEANS.nlargest(2).mean()
    risk = bm.propagate(fit(SUPPLIERS, "mclmc"), {"x": [0.4, 0.6], "sup": "G"}, above=limit)
    assert risk.probability == pytest.approx(1 / 6, abs=0.06)


def test_a_shared_file_widens_too_and_holds_no_measured_value(tmp_path):
    model, new = tmp_path / "m.bnn", tmp_path / "new.csv"
    table = DATA / "values" / "no-gaps.csv"
    run("fit", table, "--target", "y", "--effort", 0.2, "--no-data", "--out", model)
    new.write_text("x,z\n,0.5\n")
    found = pd.read_csv(io.StringIO(run("predict", model, new).out))
    assert found.loc[0, ["q05", "q95"]].tolist() == pytest.approx([5, 95], abs=5)
    stored = storage.read(model)["encoder"]["inputs"][0]["quantiles"]
    assert np.isin(stored, NO_GAPS["x"]).mean() < 0.2


def test_an_older_file_still_predicts_at_one_value_and_says_so(tmp_path):
    bm.load(DATA / "format-2" / "regressor-infinite.bnn").save(tmp_path / "again.bnn")
    model = bm.load(tmp_path / "again.bnn")
    row = {"span_m": np.nan, "timber": "teak", "tested": pd.NaT}
    with pytest.warns(bm.DataWarning, match="fit it again"):
        found = model.predict_dist(row)
    plain = model.posterior_.predict(model.network_inputs(row))
    assert found.std() == pytest.approx(plain.std() * model.model_.target_map.scale, rel=1e-9)
