"""Several groupings, split plots, and sources of different quality, on planted tables."""

import itertools

import numpy as np
import pandas as pd
import pytest
from commands import run

import bnnmix as bm

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def exact(rng, count, std):
    """Shifts whose own deviation is the planted one."""
    normals = rng.normal(size=count)
    return std * (normals - normals.mean()) / normals.std(ddof=1)


@pytest.fixture(scope="module")
def wafers():
    rng = np.random.default_rng(1)
    cells = itertools.product([f"L{k}" for k in range(10)], "abc", range(4))
    table = pd.DataFrame(cells, columns=["lot", "wafer", "site"]).drop(columns="site")
    table["x"] = rng.normal(size=120).round(2)
    table["y"] = 50 + 2 * table.x + exact(rng, 10, 3).repeat(12) + exact(rng, 30, 1.5).repeat(4)
    return table.assign(y=(table.y + exact(rng, 120, 0.5)).round(3))


@pytest.fixture(scope="module")
def nested(wafers):
    return bm.BNNRegressor().fit(wafers[["x"]], wafers.y, groups=wafers[["lot", "wafer"]])


def assert_holds(components, **planted):
    assert set(components.index) == set(planted)
    assert components["share"].sum() == pytest.approx(1)
    for name, std in planted.items():
        assert components.loc[name, "low"] < std < components.loc[name, "high"]
        assert components.loc[name, "std"] == pytest.approx(std, rel=0.3)


def test_wafers_whose_labels_recur_are_nested_if_the_data_says_so(nested, wafers):
    assert_holds(nested.variance_components_, lot=3, wafer=1.5, noise=0.5)
    model = bm.BNNRegressor().fit(
        wafers[["x"]], wafers.y, groups=wafers[["lot", "wafer"]], nested=True
    )
    assert [grouping.columns for grouping in model.plan_.groupings] == [["lot"], ["lot", "wafer"]]
    assert_holds(model.variance_components_, lot=3, wafer=1.5, noise=0.5)


def test_crossed_groupings(rng):
    table = pd.DataFrame(itertools.product(range(12), range(8)), columns=["part", "operator"])
    y = exact(rng, 12, 2)[table.part] + exact(rng, 8, 1)[table.operator] + exact(rng, 96, 0.4)
    model = bm.BNNRegressor().fit(None, y, groups=table)
    assert_holds(model.variance_components_, part=2, operator=1, noise=0.4)


def test_a_prediction_is_for_a_new_lot_a_new_wafer_or_a_known_one(nested, wafers, tmp_path):
    nested.save(tmp_path / "m.bnn")
    for model in (nested, bm.load(tmp_path / "m.bnn")):
        dists = [
            model.predict_dist({"x": 0.0}, groups=groups)
            for groups in (None, {"lot": "L0"}, {"lot": "L0", "wafer": "b"})
        ]
        assert [dist.std()[0] for dist in dists] == pytest.approx([3.8, 1.9, 0.58], rel=0.3)
        level = (wafers.y - 2 * wafers.x)[4:8].mean()
        assert dists[2].mean()[0] == pytest.approx(level, abs=0.4)
        assert model.variance_components_.equals(nested.variance_components_)


def test_the_command_line_takes_both_and_reports_them(wafers, tmp_path):
    wafers.to_csv(table := tmp_path / "t.csv", index=False)
    files = "--out", tmp_path / "m.bnn", "--report", tmp_path / "r.html"
    out = run("fit", table, "--target", "y", "--group", "lot", "--group", "wafer", *files).out
    assert {"lot", "wafer", "noise"} <= {line.split()[0] for line in out.splitlines()}
    assert bm.load(tmp_path / "m.bnn").feature_names_in_.tolist() == ["x"]
    assert "Where the variation comes from" in (tmp_path / "r.html").read_text("utf-8")
    assert "In 120 of 120 rows" in run("predict", tmp_path / "m.bnn", table).err


def test_blocks_shift_the_level_and_leave_the_curvature(rng):
    runs = bm.design(dict.fromkeys("abc", (-1.0, 1.0)), 20, "composite", blocks=2)
    X = runs[[*"abc"]]
    y = 5 * X.a + 3 * (X**2).sum(axis=1) + 4 * (runs.block == "B1") + exact(rng, 20, 0.6)
    found = bm.effects(bm.BNNRegressor().fit(X, y, groups=runs.block))
    assert found.loc[["a^2", "b^2", "c^2"], "effect"].tolist() == pytest.approx([6] * 3, abs=2)
    assert found.loc["a", "high"] - found.loc["a", "low"] < 2.5


def test_a_split_plot_sheet_goes_straight_to_effects(rng, tmp_path):
    ranges = {"oven": (150.0, 200.0), "time": (1.0, 2.0), "salt": ["no", "yes"]}
    runs = bm.design(ranges, 32, hard_to_change=["oven"], whole_plots=8, terms="interactions")
    assert (runs.groupby("whole_plot")["oven"].nunique() == 1).all()
    assert runs["whole_plot"].tolist() == [f"W{k // 4 + 1}" for k in range(32)]
    coded = np.c_[(runs.oven - 175) / 25, 2 * runs.time - 3, 2 * (runs.salt == "yes") - 1]
    np.testing.assert_allclose(coded.T @ coded, 32 * np.eye(3))
    y = coded @ [5, 1, 0] + exact(rng, 8, 2).repeat(4) + exact(rng, 32, 0.3)
    found = bm.effects(bm.BNNRegressor().fit(runs, y))
    widths = found["high"] - found["low"]
    assert widths["oven"] > 6 * widths["time"]
    assert found.loc[["oven", "time"], "finding"].tolist() == ["real", "real"]
    assert not found["aliases"].str.contains("blocks").any()
    runs.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    assert "whole_plot" not in run("effects", tmp_path / "t.csv", "--target", "y").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hard_to_change": ["a", "b"]}, "not all of them"),
        ({"whole_plots": 4}, "must name some"),
        ({"hard_to_change": "a", "whole_plots": 16}, "more runs than"),
        ({"hard_to_change": "a", "blocks": 2}, "Leave out kind"),
    ],
)
def test_a_split_plot_that_cannot_be_says_why(options, message):
    with pytest.raises(ValueError, match=message):
        bm.design(dict.fromkeys("ab", (0.0, 1.0)), 16, **options)


def stacked(rng, tests, simulated):
    X = pd.DataFrame(rng.uniform(1, 3, (tests + simulated, 2)), columns=["a", "b"])
    real = np.arange(len(X)) < tests
    y = 10 * X.a / X.b + real * (0.5 * X.a + rng.normal(0, 0.6, len(X)))
    return X.assign(source=np.where(real, "test", "sim")), y


def test_exact_simulated_rows_help_the_tests_without_vouching_for_them(rng, tmp_path):
    (X, y), (new, results) = stacked(rng, 6, 80), stacked(rng, 300, 0)
    dist = bm.BNNRegressor().fit(X, y).predict_dist(new)
    low, high = dist.interval()
    assert results.between(low, high).mean() > 0.7
    assert (
        dist.crps(results).mean()
        < bm.BNNRegressor().fit(X[:6], y[:6]).predict_dist(new).crps(results).mean()
    )
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    files = "--out", tmp_path / "m.bnn", "--report", tmp_path / "r.html"
    out = run("fit", tmp_path / "t.csv", "--target", "y", *files).out
    assert "Where source is test" in out
    assert "can be trusted" not in out


def test_levels_of_one_quality_keep_one_noise(rng):
    X = pd.DataFrame({"x": rng.normal(size=90), "kind": np.repeat([*"abc"], [8, 22, 60])})
    y = X.x + np.r_[exact(rng, 8, 0.3), exact(rng, 22, 0.3), exact(rng, 60, 0.3)]
    low, high = bm.BNNRegressor().fit(X, y).predict_dist({"x": 0.0, "kind": [*"abc"]}).interval()
    assert high - low == pytest.approx(2 * 1.645 * 0.3, rel=0.25)
