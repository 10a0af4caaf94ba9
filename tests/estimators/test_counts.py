"""Shares, grades, rows that stand for several units, and tables with no inputs."""

import numpy as np
import pandas as pd
import pytest
from commands import run
from scipy import special, stats

import bnnmix as bm

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DOSES = pd.DataFrame({"dose": np.linspace(0, 10, 12).round(2)})
CHANCES = special.expit(0.8 * (DOSES["dose"] - 6))
HITS = np.round(60 * CHANCES).astype(int)
GRADES = ["none", "slight", "moderate", "severe"]


def fitted(tmp_path, table, *options, status=0):
    table.to_csv(tmp_path / "t.csv", index=False)
    result = run(
        "fit", tmp_path / "t.csv", "--out", tmp_path / "m.bnn", "--force", *options, status=status
    )
    return result.err if status else bm.load(tmp_path / "m.bnn")


@pytest.mark.parametrize("scale", [1, 20_000])
def test_shares_give_the_chance_and_the_dose_that_reaches_it(scale):
    hits = np.round(60 * scale * CHANCES)
    model = bm.BNNClassifier().fit(DOSES, hits, trials=60 * scale)
    assert model.classes_.tolist() == [False, True]
    assert model.predict_proba(DOSES)[:, 1] == pytest.approx(CHANCES, abs=0.06)
    found = bm.invert(model, 0.5, solve_for="dose")
    assert found.interval[0] < 6 < found.interval[1] < found.interval[0] + 1.5


def test_scatter_beyond_the_binomial_widens_the_intervals(rng):
    X = pd.DataFrame({"dose": np.repeat([2.0, 5.0, 8.0], 8)})
    widths = []
    for scatter in (0, 1):
        hits = rng.binomial(200, special.expit(0.3 * (X.dose - 5) + scatter * rng.normal(size=24)))
        model = bm.BNNClassifier().fit(X, hits, trials=200)
        widths.append(np.ptp(model.predict_dist({"dose": 5.0}).interval(), axis=0)[0, 1])
    assert widths[1] > 2 * widths[0]
    assert model.variance_components_["std"].iloc[0] == pytest.approx(1, rel=0.45)


def test_a_file_gives_shares_in_either_form(tmp_path):
    cells = DOSES.assign(cracked=[f"{k}/60" for k in HITS])
    first = fitted(tmp_path, cells, "--target", "cracked", "--report", tmp_path / "r.html")
    second = fitted(
        tmp_path, DOSES.assign(cracked=HITS, n=60), "--target", "cracked", "--out-of", "n"
    )
    np.testing.assert_allclose(first.predict_proba(DOSES), second.predict_proba(DOSES))
    assert "dose: 6" in run("invert", tmp_path / "m.bnn", "--reading", 0.51).out


def test_sizes_stay_classes_and_a_doubt_is_asked_about(tmp_path):
    pipes = DOSES.assign(size=["1/2"] * 6 + ["3/8"] * 6)
    assert fitted(tmp_path, pipes, "--target", "size").classes_.tolist() == ["1/2", "3/8"]
    either = DOSES.assign(r=["14/53"] * 6 + ["21/53"] * 6)
    assert "--task shares" in fitted(tmp_path, either, "--target", "r", status=2)
    assert fitted(tmp_path, either, "--target", "r", "--task", "shares").classes_.tolist() == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trials": 10}, "more than all of them"),
        ({"trials": 60.5}, "whole numbers"),
        ({"trials": [60, 60]}, "each of the 12 rows"),
        ({"trials": 60, "counts": 2}, "already counts"),
    ],
)
def test_bad_shares_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        bm.BNNClassifier().fit(DOSES, HITS, **options)


def test_grades_follow_their_order(rng, tmp_path):
    X = pd.DataFrame({"x": rng.uniform(-1, 1, 300).round(2)})
    cuts = np.array([-1.5, 0, 1.5])
    y = np.array(GRADES)[np.searchsorted(cuts, 2 * X.x + rng.logistic(size=300))]
    truth = np.diff(special.expit(np.r_[-99, cuts, 99] - 2 * np.array([[-0.8], [0.8]])))
    for model in (
        bm.BNNClassifier(order=GRADES, monotonic_cst={"x": 1}).fit(X, y),
        bm.BNNClassifier().fit(X, pd.Series(pd.Categorical(y, GRADES, ordered=True))),
        fitted(tmp_path, X.assign(y=y), "--target", "y", "--order", ",".join(GRADES)),
    ):
        assert model.classes_.tolist() == GRADES
        assert model.predict_proba({"x": [-0.8, 0.8]}) == pytest.approx(truth, abs=0.12)
    with pytest.raises(ValueError, match="'severe', which the order"):
        bm.BNNClassifier(order=GRADES[:3]).fit(X, y)


def inspected(units):
    """Weibull lives, seen every 200 hours until 1,000."""
    rows, lives = [], {5: stats.weibull_min(2, scale=1900), 8: stats.weibull_min(2, scale=1000)}
    for volts, life in lives.items():
        failed = np.diff(np.round(units * life.cdf(np.arange(0, 1001, 200)))).astype(int)
        rows += [(volts, 200 * (k + 1), "failed", count) for k, count in enumerate(failed)]
        rows.append((volts, 1000, "running", units - failed.sum()))
    return pd.DataFrame(rows, columns=["volts", "hours", "state", "quantity"]), lives


@pytest.mark.parametrize("units", [100, 500_000])
def test_a_row_stands_for_its_units_and_a_run_out_outlived_its_cell(units):
    table, lives = inspected(units)
    model = bm.BNNRegressor(step=200).fit(
        table[["volts"]], table.hours, censored=table.state == "running", counts=table.quantity
    )
    expected = [life.cdf(1000) for life in lives.values()]
    assert model.predict_dist({"volts": [5, 8]}).cdf(1000) == pytest.approx(expected, abs=0.05)


def test_counts_of_classes_equal_their_rows():
    table = pd.concat([DOSES.assign(y="yes", n=HITS), DOSES.assign(y="no", n=60 - HITS)])
    model = bm.BNNClassifier().fit(table[["dose"]], table.y, counts=table.n)
    assert model.predict_proba(DOSES)[:, 1] == pytest.approx(CHANCES, abs=0.08)


def test_a_life_tests_counts_and_status_must_be_declared(tmp_path):
    table = inspected(100)[0]
    options = "--target", "hours", "--censored-above", "state=running"
    assert "--count-column quantity" in fitted(tmp_path, table, *options, status=2)
    declared = "--count-column", "quantity", "--report", tmp_path / "r.html"
    assert fitted(tmp_path, table, *options, *declared).feature_names_in_.tolist() == ["volts"]
    assert (
        "quantity" in fitted(tmp_path, table, *options, "--count-column", "none").feature_names_in_
    )
    coded = table[["volts", "hours"]].assign(status=1 + (table.state == "failed"))
    assert "--censored-above status=1" in fitted(tmp_path, coded, "--target", "hours", status=2)
    assert (
        fitted(tmp_path, coded, "--target", "hours", "--categorical", "status").n_features_in_ == 2
    )


def test_innocent_columns_are_not_asked_about(rng):
    X = pd.DataFrame({"status": np.resize([1, 2], 20), "quantity": np.arange(1, 21)})
    quick = bm.BNNRegressor(effort=0.2)
    assert quick.fit(X, pd.Series(rng.normal(size=20), name="income")).n_features_in_ == 2
    fatigue = pd.DataFrame({"frequency": np.resize([5, 10], 20), "smoking_status": X.status})
    lives = pd.Series(rng.uniform(1, 9, 20), name="cycles")
    assert quick.fit(fatigue, lives, censored=lives > 8).n_features_in_ == 2


def test_one_sample_of_lives_gives_one_distribution(tmp_path):
    life = stats.weibull_min(1.5, scale=1000)
    hours = life.ppf((np.arange(80) + 0.5) / 80).round()
    table = pd.DataFrame(
        {"hours": np.minimum(hours, 900), "state": np.where(hours > 900, "on", "off")}
    )
    options = "--target", "hours", "--censored-above", "state=on", "--report", tmp_path / "r.html"
    for model in (
        bm.BNNRegressor().fit(None, table.hours, censored=hours > 900),
        fitted(tmp_path, table, *options),
    ):
        assert model.doubts_ == []
        assert model.predict_dist().quantiles([0.1, 0.5])[:, 0] == pytest.approx(
            life.ppf([0.1, 0.5]), rel=0.2
        )
        assert bm.propagate(model, {}, below=life.ppf(0.2)).probability == pytest.approx(
            0.2, abs=0.06
        )
    assert len(run("predict", tmp_path / "m.bnn", tmp_path / "t.csv").out.splitlines()) == 81
