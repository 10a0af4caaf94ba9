import numpy as np
import pandas as pd
import pytest

import bnnmix as bm
from bnnmix.fitting.inputs.domain import TrainingDomain
from bnnmix.fitting.inputs.relations import linear_relations
from bnnmix.fitting.inputs.sums import fixed_sums


def broken(training, rows):
    found = linear_relations(training)
    if found is None:
        return np.zeros(len(rows), bool)
    return (np.abs(rows @ found.normals - found.levels) > found.slack).any(axis=1)


@pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
def test_fractions_that_no_longer_add_up_are_unusual(rng, tmp_path):
    X = pd.DataFrame(rng.dirichlet(np.ones(6), 60), columns=list("abcdef")).round(3)
    bm.BNNRegressor("exact", effort=0.01).fit(X, X["a"] + rng.normal(0, 0.1, 60)).save(
        tmp_path / "m"
    )
    model, even = bm.load(tmp_path / "m"), pd.DataFrame([[1 / 6] * 6], columns=X.columns)
    assert not model.unusual(even)[0]
    assert model.unusual(1.3 * even)[0]
    assert model.unusual(0.9 * even)[0]


@pytest.mark.parametrize("rows", [12, 300])
@pytest.mark.parametrize("unit", [1e-170, 1.0, 1e170])
def test_any_linear_relation_counts_up_to_its_rounding(rng, rows, unit):
    X = rng.normal(size=(rows + 500, 4))
    X = np.c_[X, 2 * X[:, 0] - 3 * X[:, 2] + 7].round(2) * unit
    assert broken(X[:rows], X[rows:]).mean() < 0.01
    assert broken(X[:rows], X[rows:] + np.array([0, 0, 0, 0, unit])).all()


def test_a_relation_survives_a_scaling_that_bends_its_columns(rng):
    X = rng.dirichlet([0.1, 3, 3, 3, 3], 100)
    new = np.array([[0.01, 0.25, 0.25, 0.25, 0.24]]) * [[1.0], [1.1]]
    bend = lambda rows: np.c_[np.arcsinh(rows[:, 0] * 1e3), rows[:, 1:]]  # noqa: E731
    assert TrainingDomain.fit(bend(X), X).faults(bend(new), new).any(1).tolist() == [False, True]


@pytest.mark.parametrize("rows", [3, 10, 28, 33, 40])
def test_few_rows_of_many_columns_raise_no_alarm(rng, rows):
    X = rng.normal(size=(rows + 500, 30))
    assert broken(X[:rows], X[rows:]).mean() < 0.02


@pytest.mark.parametrize("rows", [10, 25, 60])
def test_one_hot_and_sparse_columns_raise_no_alarm(rng, rows):
    count = rows + 500
    levels = [np.eye(size)[rng.integers(size, size=count)] for size in (3, 8, 12)]
    sparse = rng.random((count, 5)) * (rng.random((count, 5)) < 0.05)
    X = np.hstack([rng.normal(size=(count, 2)), sparse, *levels])
    assert broken(X[:rows], X[rows:]).mean() < 0.02


@pytest.mark.parametrize("rows", [30, 300])
@pytest.mark.parametrize("bend", [lambda a: a / 7000, np.arcsinh])
def test_one_wild_value_does_not_hide_unusual_rows(rng, rows, bend):
    a = 2 * rng.random(rows) * (rng.random(rows) < 0.3)
    a[7] = 123456
    territory = TrainingDomain.fit(np.c_[bend(a), rng.normal(size=(rows, 2))])
    new = np.c_[bend(np.array([0.0, 0.5, 200.0])), np.zeros((3, 2))]
    assert territory.faults(new).any(1).tolist() == [False, False, True]


def test_fixed_sums_finds_each_mixture_and_nothing_else(rng):
    solids = pd.DataFrame(100 * rng.dirichlet([5, 5, 0.2], 30), columns=list("abc")).round(1)
    liquids = pd.DataFrame(rng.dirichlet(np.ones(4), 30), columns=list("wxyz")).round(2)
    X = solids.join(liquids).assign(heat=rng.normal(size=30), kind=list("pq") * 15, still=1.0)
    X["kelvin"] = X["heat"] + 273.15
    X.loc[3, "a"] = np.nan
    assert [
        found[:2] for found in fixed_sums(X[list(rng.permutation(X.columns))].sort_index(axis=1))
    ] == [
        (list("abc"), 100.0),
        (list("wxyz"), 1.0),
    ]
    assert fixed_sums(X[["a", "w", "heat", "kelvin", "kind"]]) == []
    assert fixed_sums(X[["kind"]]) == []


@pytest.mark.filterwarnings("ignore::bnnmix.DataWarning")
def test_the_inputs_at_fault_are_those_that_matter_and_vary_together(rng):
    X = pd.DataFrame(rng.uniform(-1, 1, (1200, 8)), columns=list("abcdefgh"))
    X["b"] = 0.7 * X["a"] + 0.3 * X["b"]
    y = np.sin(2 * X["a"]) + 2 * X["b"] + rng.normal(0, 0.02, 1200)
    model = bm.BNNRegressor(effort=0.3).fit(X[:200], y[:200])
    assert model.unusual(X[200:]).mean() < 0.07
    rows = pd.DataFrame(0.0, ["apart", "edge", "idle", "both"], X.columns)
    rows.loc["apart", ["a", "b"]] = 0.9, -0.8
    rows.loc["edge", ["a", "b"]] = 1.08, 0.75
    rows.loc["idle", "h"] = 1.08
    rows.loc["both", ["g", "h"]] = 1.5
    found = model.unusual_inputs(rows)
    assert found.loc["apart", ["a", "b"]].any()
    assert found.loc["edge", "a"]
    assert ["".join(row.index[row]) for _, row in found[2:].iterrows()] == ["", "gh"]


@pytest.mark.parametrize("levels", [2, 3])
def test_a_setting_between_a_grids_levels_is_ordinary(rng, levels):
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, levels)] * 3), -1).reshape(-1, 3)
    domain = TrainingDomain.fit(grid, weights=np.array([0.97, 0.02, 0.01]))
    assert not domain.faults(rng.uniform(-1, 1, (500, 3))).any()


def test_moving_one_input_blames_that_input_alone(rng):
    X = rng.normal(size=(60, 2)) @ rng.normal(size=(2, 6)) + rng.normal(0, 0.3, (60, 6))
    domain, moved = TrainingDomain.fit(X), X.copy()
    moved[:, 2] = np.where(X[:, 2] > 0, X[:, 2].min(), X[:, 2].max()) * 2
    faults = domain.faults(moved)
    assert faults[:, 2].all()
    assert not np.delete(faults, 2, axis=1).any()
