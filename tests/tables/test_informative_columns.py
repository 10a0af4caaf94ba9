"""Every column that carries information is an input, and no rule takes an innocent one."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run
from encoders import encoder_for

import bnnmix as bm
from bnnmix.fitting.inputs.extremes import far_values, wild_values
from bnnmix.tables import read_table
from bnnmix.tables.outputs import own_columns

DATA = Path(__file__).parents[1] / "data"
GENOTYPES = DATA / "values" / "genotypes.csv"
QUICK = ("--effort", 0.2)

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning", "ignore::bnnmix.DataWarning")


def printed(*arguments):
    return pd.read_csv(io.StringIO(run(*arguments).out))


def fit(X, y):
    return bm.BNNRegressor(effort=0.2).fit(X, y)


def levels(X, y, name="kind"):
    return {field.name: field.levels for field in encoder_for(X, y=y).schema.fields}.get(name)


@pytest.fixture
def fitted(tmp_path):
    """Runs `bnnmix fit` on a file or a frame, and gives the model's path."""

    def fitted(table, target="y"):
        if isinstance(table, pd.DataFrame):
            table.to_csv(table := tmp_path / "table.csv", index=False)
        run("fit", table, "--target", target, *QUICK, "--out", tmp_path / "m.bnn")
        return tmp_path / "m.bnn"

    return fitted


@pytest.fixture
def inputs(fitted):
    """The inputs that the command takes from a frame, which must be those that Python takes."""

    def inputs(table):
        names = bm.load(fitted(table)).model_.schema.names
        assert fit(table.drop(columns="y"), table["y"]).model_.schema.names == names
        return names

    return inputs


def test_genotypes_are_three_levels(fitted, tmp_path):
    new = pd.DataFrame({"genotype": ["AA", "Aa ", "aa", "aA"], "x": 0.5, "diet": "P"})
    new.to_csv(tmp_path / "new.csv", index=False)
    found = printed("predict", fitted(GENOTYPES, "height"), tmp_path / "new.csv")
    assert found["mean"][:3].tolist() == pytest.approx([30.5, 20.5, 10.5], abs=1)
    assert found["unusual"].tolist() == [0, 0, 0, 1]
    table = pd.read_csv(GENOTYPES)
    for X in (table, table.astype({"genotype": "category"})):
        model = fit(X.drop(columns="height"), X["height"])
        assert model.predict(new)[:3] == pytest.approx([30.5, 20.5, 10.5], abs=1)


def test_careless_spellings_give_exactly_the_clean_results(fitted):
    clean, typed = (DATA / "tables" / f"{name}.csv" for name in ("clean", "typed"))
    first, second = (
        printed("predict", fitted(path, "deflection_mm"), path)[["mean", "std"]]
        for path in (clean, typed)
    )
    pd.testing.assert_frame_equal(first, second, check_exact=True)


@pytest.mark.parametrize(
    "target",
    [
        lambda a, b, own, noise: 100 * a + 30 * b + 3 * own + noise,
        lambda a, b, own, noise: 40 * np.sin(6 * a) + 60 * a * b + 5 * own + noise,
        lambda a, b, own, noise: np.exp(8 * a + own + 0.2 * noise),
        lambda a, b, own, noise: 30 * (a - 0.5) * own + noise,
        lambda a, b, own, noise: np.r_[1e7, (3 * own + noise)[1:]],
        lambda a, b, own, noise: np.where(8 * own + noise > 4, "fails", "holds"),
        lambda a, b, own, noise: a + 0.6 * own + 0.03 * noise > 0.8,
        lambda a, b, own, noise: [f"{v:.1f} ± 1" for v in 3 * own + noise],
        lambda a, b, own, noise: np.c_[a, 3 * own + noise],
    ],
)
def test_only_the_spellings_that_the_target_tells_apart_stay_apart(rng, target):
    kind = np.tile(["Co", "CO", "Ni", "NI", "Fe"], 24)
    X = pd.DataFrame({"a": rng.random(120), "b": rng.random(120), "kind": kind})
    y = target(X["a"], X["b"], 1.0 * (kind == "CO"), rng.normal(size=120))
    assert levels(X, y) == ("CO", "Co", "Fe", "Ni")


def test_five_rows_of_each_spelling_mostly_suffice(rng):
    kind, found = np.repeat(["Co", "CO", "Fe", "Ni"], 5), 0
    for a, b in rng.random((40, 2, 20)):
        y = 100 * a + 30 * b + 5 * (kind == "CO") + rng.normal(size=20)
        found += len(levels(pd.DataFrame({"a": a, "b": b, "kind": kind}), y)) == 4
    assert found >= 28


def test_classes_that_differ_in_case(fitted, rng):
    model = bm.load(fitted(GENOTYPES, "genotype"))
    assert model.classes_.tolist() == ["AA", "Aa", "aa"]
    assert bm.suggest(model, 1, "aa")["height"][0] < 15
    table = pd.read_csv(GENOTYPES).replace({"Aa": "Bb", "aa": "Cc"})
    table["genotype"] = table["genotype"].mask(rng.random(90) < 0.3, table["genotype"].str.lower())
    assert len(bm.load(fitted(table, "genotype")).classes_) == 3


def test_decisions_name_a_level_by_its_exact_spelling(fitted):
    model, table = bm.load(fitted(GENOTYPES, "height")), pd.read_csv(GENOTYPES)
    candidates = table.drop(columns="height").assign(x=table["x"] + 0.001)
    for given in ({}, {"candidates": candidates}):
        for limit in ({"ranges": {"genotype": ["aa"]}}, {"constraints": ["genotype == 'aa'"]}):
            assert set(bm.suggest(model, 2, **given, **limit)["genotype"]) == {"aa"}
    runs = bm.suggest(model, 2, ranges={"diet": ["P", "Q"]}, constraints=["diet == 'q'"])
    assert set(runs["diet"]) == {"Q"}
    assert bm.propagate(model, {"genotype": "Aa", "x": [0, 1]}, above=25).probability < 0.05
    assert len(set(bm.suggest(None, 2, ranges={"metal": ["Co", "CO"]})["metal"])) == 2


def test_measurements_and_many_levels_are_inputs_and_identifiers_are_not(inputs, rng):
    table = pd.DataFrame(
        {
            "tube ID": rng.choice(np.arange(10, 200), 58, replace=False),
            "ligand": [f"tri alkyl phosphine no {i % 30}" for i in range(58)],
            "batch ID": rng.permutation(58) + 1,
            "label": [f"S{i}" for i in range(58)],
            "y": rng.normal(size=58),
        }
    )
    assert inputs(table) == ["tube ID", "ligand"]


@pytest.mark.parametrize(
    "records",
    [
        {"StdOrder": [3, 1, 4, 2, 6, 5], "RunOrder": range(1, 7), "PtType": [1, 1, -1, -1, 0, 0]},
        {"Run Order": [1, 2, 4, 5, 9, None], "CenterPt": [1, 1, 1, 1, 0, 0]},
        {"Std": [3, 1, 4, 2, 7, 5], "Run": range(1, 7), "Space Type": ["Factorial", "Axial"] * 3},
        {"Pattern": ["−−", "+−", "−+", "++", "00", "a0"]},
    ],
)
def test_the_records_of_a_design_are_neither_inputs_nor_suggested(inputs, records, tmp_path):
    factors = {"order": [1, 2, 0] * 2, "time": [1, 2, 4, 3, 8, 6.5], "y": [3, 1, 4, 1.5, 9, 2]}
    assert inputs(pd.DataFrame(records | factors)) == ["order", "time"]
    sheet = printed("suggest", tmp_path / "table.csv", "--maximize", "y", *QUICK, "--count", 1)
    assert sheet[list(records)].isna().all(axis=None)


@pytest.mark.parametrize("classes", [False, True])
def test_our_own_outputs_are_no_inputs(fitted, inputs, classes, rng, tmp_path):
    table = pd.DataFrame(5 * rng.random((20, 3)), columns=["mean", "std", "p_inlet"]).round(2)
    own, y = list(table), table["mean"] + rng.normal(size=20)
    table.insert(0, "y", 1 * (y > y.median()) if classes else y)
    table.to_csv(source := tmp_path / "source.csv", index=False)
    model = fitted(source)
    limits = () if classes else ("--above", 2, "--quantiles", "0.025,0.975")
    predictions = printed("predict", model, source, "--uncertainty", *limits)
    predictions[predictions.filter(like="p_").columns[-1]] = ["ruled out"] + [0.5] * 19
    runs = bm.suggest(bm.load(model), 2, 1 if classes else "max").assign(y=[0, 1])
    for written in (predictions, printed("explain", model, source), pd.concat([table, runs])):
        assert written.shape[1] > 7
        assert inputs(written) == own


def test_the_outputs_for_several_targets_are_known():
    ours = [f"{target}_{name}" for target in "ab" for name in ("mean", "std", "q05", "q95")]
    for flags in (["unusual"], ["row_unusual"], ["p_better", "p_feasible", "unusual"]):
        assert own_columns(["mean", "std", "q05", "a", "b", *ours, *flags]) == ours + flags


def test_a_wild_input_hides_neither_its_effect_nor_an_unusual_row(fitted, tmp_path):
    (new := tmp_path / "new.csv").write_text("a,b,c\n0,0,0\n1.5,0,0\n200,0,0\n")
    found = printed("predict", fitted(DATA / "values" / "wild-input.csv"), new)
    assert found["mean"].diff()[1] == pytest.approx(5 * 1.5, abs=1.2)
    assert found["unusual"].tolist() == [0, 0, 1]


def test_fractions_that_add_up_to_more_than_in_training_are_unusual(fitted, rng, tmp_path):
    table = pd.DataFrame(rng.dirichlet([2, 2, 2], 60), columns=list("abc")).round(2)
    (new := tmp_path / "new.csv").write_text("a,b,c\n0.3,0.3,0.4\n0.4,0.4,0.5\n")
    found = printed("predict", fitted(table.assign(y=table["a"] + rng.normal(0, 0.1, 60))), new)
    assert found["unusual"].tolist() == [0, 1]


def test_careless_spellings_are_seldom_kept_apart(rng):
    alarms = 0
    for trial in range(400):
        rows = rng.choice([8, 20, 60, 200])
        a, b, noise, wood = *rng.normal(size=(3, rows)), rng.integers(3, size=rows)
        # Whoever types in capitals may also run other settings.
        capitals = rng.random(rows) < rng.choice([0.05, 0.5]) * (1 + np.tanh(a) * (trial % 3 == 0))
        kind = pd.Series(np.array(["Oak", "Ash", "Elm"])[wood])
        signal = wood + 2 * a + np.sin(2 * b) + noise
        y = [signal, np.exp(signal), signal > 3, signal + 2 * noise * wood, signal.round()][
            trial % 5
        ]
        X = pd.DataFrame({"a": a, "b": b, "kind": kind.mask(capitals, kind.str.upper())})
        alarms += len(levels(X, y) or ()) > kind.nunique()
    assert alarms <= 8


def test_careless_classes_are_seldom_kept_apart(rng, tmp_path):
    alarms = 0
    for _ in range(200):
        rows = rng.choice([20, 100])
        table = pd.DataFrame({"a": rng.lognormal(size=rows), "b": rng.choice(list("pqqq"), rows)})
        y = pd.Series(np.where(table["a"].rank() > rows / 2, "Good", "Bad"))
        y = y.mask(rng.random(rows) < rng.choice([0.05, 0.5]), y.str.upper())
        table.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
        alarms += read_table(tmp_path / "t.csv", keep=["y"]).frame["y"].nunique() > 2
    assert alarms <= 3


def test_no_innocent_column_is_ignored(rng):
    for _ in range(300):
        rows = rng.integers(12, 120)

        def recurring(values, rows=rows):
            return rng.permutation(np.resize(values, rows))

        many = range(rng.integers(3, 0.6 * rows))
        columns = {
            "tube ID": recurring(rng.choice(np.arange(2, 400), rows, replace=False)),
            "ID (mm)": recurring(np.arange(4, 4 + len(many))),
            "ID": recurring(3 * np.array(many) + 6),
            "ligand ID": recurring([f"L{i}" for i in many]),
            "catalyst": recurring([f"palladium on carbon grade {i}" for i in many]),
            "description": recurring(["steel plate", "cast iron bar"]),
            "order": recurring([0, 1, 2, 3]),
            "test order": recurring([1, 2]),
            "run time": recurring(range(1, rows + 1)),
            "pattern": recurring(["grid", "a", "0", "zigzag"]),
            "point type": recurring(["chisel", "split"]),
            "center point": recurring([1.5, 2, 40]),
        }
        ours = "mean std q05 q95 p_in p_out label baseline from_a prediction"
        columns |= {name: rng.random(rows) for name in ours.split()}
        chosen = [name for name in rng.permutation(list(columns)) if rng.random() < 0.7]
        # A user's flag completes no set.
        chosen += ["unusual"] * ("std" not in chosen and "p_in" not in chosen)
        table = pd.DataFrame(columns | {"unusual": recurring([0, 1])})
        assert encoder_for(table[chosen]).ignored == {}


@pytest.mark.parametrize("rule", [wild_values, far_values])
def test_innocent_inputs_are_seldom_wild(rng, rule):
    draws = (rng.normal, rng.uniform, rng.exponential, lambda size: rng.poisson(2, size))
    sizes = rng.integers(10, 300, 250)
    assert sum(rule(1.0 * draw(size=size)).any() for draw in draws for size in sizes) <= 3
