"""The checks for a leaked target, a drift and a bias, and the tables that they must leave alone."""

import numpy as np
import pandas as pd
import pytest

from bnnmix.fitting.inputs.encoding import Columns
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.scores import number_scores
from bnnmix.predictive.mixture import Mixture
from bnnmix.report import causes, scores
from bnnmix.report.verdict import judge


def rows_of(X, y, **more):
    return Rows(*Columns.learn(X, (), (), "", None, []), pd.DataFrame({"y": y}), **more)


def checked(y, means, std, units=None):
    dist = Mixture([1.0], np.reshape(means, (-1, 1)), np.full((len(y), 1), std))
    ours = number_scores(dist, pd.Series(y), np.zeros(len(y), int), 0)
    return scores.Check("y", {scores.MODEL: ours}, np.arange(len(y)) if units is None else units)


@pytest.fixture
def process(rng):
    X = pd.DataFrame(rng.uniform(0, 1, (120, 3)), columns=list("abc"))
    signal = 30 + 10 * X["a"] + 6 * X["b"]
    return X, signal.to_numpy(), (signal + rng.normal(0, 1, 120)).round(1).to_numpy()


@pytest.mark.parametrize(
    "form", [lambda y: 145 * y, np.log, lambda y: (1.8 * y + 32).round(), lambda y: 1 / y]
)
def test_the_target_in_other_units_is_questioned(process, form):
    X, _, y = process
    (found,) = causes.leaks(rows_of(X.assign(copy=form(y)), y), "y")
    assert found.startswith("copy alone gives y")


def test_a_class_under_another_name_or_its_own_score_is_questioned(process):
    X, _, y = process
    labels, classes = (y > 38).astype(int), np.array(["fail", "pass"])
    for copy in (np.where(labels, "sold", "scrapped"), y):
        assert list(causes.leaks(rows_of(X.assign(copy=copy), labels, classes=classes), "y"))
    assert not list(causes.leaks(rows_of(X, labels, classes=classes), "y"))


def test_an_ordinary_table_and_a_calibration_are_not_questioned(process, rng):
    X, _, y = process
    assert not list(causes.leaks(rows_of(X, y), "y"))
    for load in (np.tile(np.arange(1.0, 21), 6), np.arange(120.0), rng.uniform(0, 20, 120)):
        reading = 0.3 * load + rng.normal(0, 0.03, 120)
        for inputs in (pd.DataFrame({"load": load}), X.assign(load=load)):
            assert not list(causes.leaks(rows_of(inputs, reading), "y"))


@pytest.mark.parametrize("shape", [np.linspace(-1.5, 1.5, 120), np.repeat([-1, 1], 60)])
def test_a_drift_down_the_rows_is_found_with_its_size(process, shape):
    X, signal, y = process
    (found,) = causes.drift(rows_of(X, y + shape), checked(y + shape, signal, 1.4))
    size = float(found.partition("about ")[2].split()[0])
    assert size == pytest.approx(2.1, abs=1)
    assert "higher in the last quarter" in found


def test_no_drift_is_found_in_tables_that_are_only_sorted(process):
    X, signal, y = process
    for order in (np.arange(120), np.argsort(y), np.argsort(-y), np.argsort(X["a"].to_numpy())):
        rows = rows_of(X.iloc[order], y[order])
        assert not list(causes.drift(rows, checked(y[order], signal[order], 1.0)))


def test_batches_that_differ_are_seldom_a_drift(process, rng):
    (X, signal, y), lots, alarms = process, np.arange(120) // 10, 0
    for _ in range(50):
        shifted = y + rng.normal(0, 3, 12)[lots]
        rows = rows_of(X, shifted, groupings=pd.DataFrame({"lot": lots.astype(str)}))
        alarms += len(list(causes.drift(rows, checked(shifted, signal, 3.2, lots))))
    assert alarms <= 2


@pytest.mark.parametrize("count", [7, 60])
def test_new_results_that_are_all_too_low_are_given_their_bias(process, count):
    _, signal, y = process
    held_out = checked(y, signal, 1.3)
    concerns = judge(held_out, [], checked(y[:count] - 8, signal[:count], 1.3)).concerns
    size = float(concerns[0].partition("lower than it predicted, typically by ")[2].split()[0])
    assert size == pytest.approx(8, abs=1.5)
    assert "too narrow" not in " ".join(concerns)
    assert "too narrow" in judge(held_out, [], checked(y, signal, 0.2)).concerns[0]
