"""What the inputs can be is learnt once, and every question uses it."""

import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from commands import run
from scipy import stats

import bnnmix as bm
from bnnmix.fitting.inputs.factors import stray_cells
from bnnmix.fitting.inputs.space import InputSpace

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def grid(**levels):
    return pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))


def test_whole_levels_are_searched_between_and_beside(fit, rng):
    X = pd.concat([grid(hours=[1, 2, 3], ph=[6, 7, 8])] * 2, ignore_index=True)
    y = 90 - 10 * (X.hours - 2.4) ** 2 - 10 * (X.ph - 6.6) ** 2 + rng.normal(0, 0.1, len(X))
    best = bm.optimize(model := fit(X, y, effort=1), "max")
    assert best.loc[0, ["hours", "ph"]].tolist() == pytest.approx([2.4, 6.6], abs=0.15)
    assert best.attrs["whole"] == {"hours": 2, "ph": 7}
    assert any("With whole numbers" in note for note in best.attrs["notes"])
    corner = bm.optimize(model, "min")
    assert corner.attrs["whole"] == {"hours": 1, "ph": 8}
    assert not any("With whole numbers" in note for note in corner.attrs["notes"])
    assert (bm.suggest(model, 3)[["hours", "ph"]] % 1 != 0).any(axis=None)
    counted = bm.optimize(model, "max", ranges={"hours": (1, 3)})
    assert counted.loc[0, "hours"] == 2
    assert any("'hours' as whole numbers" in note for note in counted.attrs["notes"])


def test_many_whole_values_stay_whole(reactor):
    assert bm.optimize(reactor, "max")["hours"].dtype.kind == "i"


def test_a_control_among_doses_keeps_the_log_scale(fit, rng):
    dose = np.repeat(np.r_[0, np.geomspace(1e-9, 1e-4, 11)], 3)
    y = 5 + 95 / (1 + dose / 8e-8) + rng.normal(0, 1.5, len(dose))
    model = fit(pd.DataFrame({"dose": dose}), y, effort=1)
    assert bm.invert(model, 52.5).median == pytest.approx(8e-8, rel=0.3)
    assert bm.invert(model, 85).median == pytest.approx(1.5e-8, rel=0.5)
    assert bm.invert(model, 100).interval[0] >= 0
    assert bm.optimize(model, 85)["dose"][0] == pytest.approx(1.5e-8, rel=0.5)


@pytest.mark.parametrize("levels", [("Low", "High"), ("lo", "hi"), ("−", "+"), ("wet", "dry")])
def test_effects_run_from_low_to_high(fit, rng, levels):
    X = bm.design({"a": list(levels), "b": (0.0, 1.0)}, 12, "factorial")
    X = X if "wet" in levels else X.astype({"a": str})
    y = 5.0 * (X["a"] == levels[1]) + rng.normal(0, 0.2, 12)
    assert bm.effects(fit(X, y, effort=0.5)).loc["a", "effect"] == pytest.approx(5, abs=1)


@pytest.mark.parametrize("stray", [1800.0, 220.0])
def test_a_stray_level_leaves_the_other_effects_alone(fit, rng, stray):
    X = grid(temp=[160.0, 180.0], time=[20.0, 40.0], conc=[1.0, 2.0], stir=[2.0, 4.0])
    if stray == 220:
        X.loc[16] = [stray, 40, 2, 4]
    y = 0.5 * X.temp + 0.3 * X.time + rng.normal(0, 0.4, len(X))
    X.loc[len(X) - 1, "temp"] = stray
    found = bm.effects(fit(X, y, effort=1))
    assert found.loc["time", "effect"] == pytest.approx(6, abs=1.5)
    assert f"'temp' is {stray:g}" in found.attrs["notes"][0]


def test_no_run_of_an_ordinary_table_is_a_stray(rng):
    axial = np.vstack([np.eye(3), -np.eye(3)]) * 1.68
    composite = np.vstack([grid(a=[-1, 1], b=[-1, 1], c=[-1, 1]), axial, np.zeros((4, 3))])
    for rows in (composite, rng.normal(size=(30, 3)), grid(a=[1, 2, 4], b=[1, 2, 3])):
        assert not stray_cells(pd.DataFrame(rows).rename(columns=str)).any(axis=None)


@pytest.fixture(scope="module")
def supplied(fit):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"supplier": np.resize([*"ABC"], 90), "x": rng.normal(size=90)})
    return fit(X, 10 + 0.1 * X.x - 8 * (X.supplier == "B") + rng.normal(0, 0.05, 90), effort=1)


@pytest.mark.parametrize("x", [0.0, stats.norm(0, 0.5)])
@pytest.mark.parametrize("order", ["ABC", "BCA"])
def test_a_rare_supplier_is_summed_over(supplied, x, order):
    shares = {name: {"A": 0.6, "B": 1e-4, "C": 0.3999}[name] for name in order}
    risk = bm.propagate(supplied, {"supplier": shares, "x": x}, below=5, noise=False)
    assert risk.probability == pytest.approx(1e-4, rel=0.02)


@pytest.mark.parametrize("inputs", [{}, {"x": stats.norm(0, 0.5)}])
def test_a_rare_row_of_a_table_is_summed_over(supplied, inputs):
    table = pd.DataFrame({"supplier": np.where(np.arange(10_000) == 4321, "B", "A"), "x": 0.0})
    risk = bm.propagate(supplied, inputs, below=5, noise=False, table=table)
    assert risk.probability == pytest.approx(1e-4, rel=0.02)


def mixes(rng, rows):
    X = pd.DataFrame(rng.uniform(100, 300, (rows, 3)), columns=["cement", "water", "sand"]).round()
    litres = X @ np.array([1 / 3.15, 1, 1 / 2.6])
    return X.assign(gravel=(2.7 * (1000 - litres + rng.uniform(-4, 4, rows))).round())


def test_optimize_keeps_a_tight_relation_unless_it_is_lifted(fit, rng):
    X = mixes(rng, 80)
    model = fit(X, X.cement / 10 - X.water / 20 + rng.normal(0, 0.3, 80), effort=0.5)
    volumes = np.array([1 / 3.15, 1, 1 / 2.6, 1 / 2.7])
    best = bm.optimize(model, "max", count=3)
    assert best[list(X)].to_numpy() @ volumes == pytest.approx(1000, abs=8)
    assert "which searches keep" in repr(model.plan_)
    far = {"water": 100, "sand": 100, "gravel": (1400, 1500)}
    assert "rule out" in "".join(bm.optimize(model, "max", ranges=far).attrs["notes"])
    assert "Every row" not in "".join(bm.optimize(model, "max", relations=False).attrs["notes"])


def test_no_relation_is_found_by_accident(rng):
    assert InputSpace.of(mixes(rng, 12)).bands == []
    for rows, inputs in itertools.product((20, 40, 200), (2, 4, 8)):
        shared = rng.normal(size=(rows, 1))
        X = pd.DataFrame(shared + rng.normal(0, 0.5, (rows, inputs))).rename(columns=str)
        assert InputSpace.of(X).bands == []


def test_a_file_without_its_data_still_knows_its_mixture(blender, tmp_path):
    blender.save(tmp_path / "m.bnn", data=False)
    inputs = {"b": stats.norm(0.5, 0.1)}
    ours, theirs = (
        bm.propagate(m, inputs, above=2.2) for m in (blender, bm.load(tmp_path / "m.bnn"))
    )
    assert theirs.probability == pytest.approx(ours.probability)
    assert "To keep a + b + c + d at 1" in theirs.notes[0]


def test_a_direction_gives_no_value_back(fit, rng, tmp_path):
    x = np.sort(rng.uniform(0, 10, 60))
    fit(pd.DataFrame({"x": x}), x + rng.normal(size=60), monotonic_cst={"x": 1}).save(
        tmp_path / "m.bnn", data=False
    )
    (direction,) = bm.load(tmp_path / "m.bnn").plan_.directions
    levels = np.linspace(0, 1, len(direction.inner))
    quantiles = 2 * direction.inner - x[0] - np.ptp(x) * levels
    # Were the knots made from the values themselves, least squares would return every one.
    weights = np.transpose([np.interp(levels * 59, np.arange(60), unit) for unit in np.eye(60)])
    recovered = np.linalg.lstsq(weights, quantiles)[0]
    assert np.sum(np.abs(recovered - x) < 1e-3) < 8


@pytest.mark.parametrize("seed", range(3))
def test_every_question_gives_one_chance(costed, seed):
    rng = np.random.default_rng(seed)
    setting = {"celsius": round(rng.uniform(45, 75), 1), "hours": 4, "solvent": "DMF"}
    dist = costed.predict_dist(pd.DataFrame([setting]))[0]
    limit = float(dist.ppf(rng.uniform(0.3, 0.9))[0])
    chance, joint = dist.cdf(limit)[0], [f"yield + hours <= {limit + 4!r}"]
    found = [
        1 - bm.propagate(costed, setting, above=limit, target="yield").probability,
        bm.optimize(costed, specs={"yield": (None, limit)}, ranges=setting)["p_pass"][0],
        bm.optimize(costed, ranges=setting, constraints=joint)["p_pass"][0],
        bm.suggest(costed, 1, {"cost": "min"}, ranges=setting, constraints=joint)["p_feasible"][0],
    ]
    assert found == pytest.approx([chance] * 4, abs=0.06)


def test_units_names_and_order_change_no_answer(fit, rng):
    X = pd.DataFrame(rng.uniform(0, 1, (60, 2)), columns=["a", "b"])
    y = 3 * X.a - 8 * (X.b - 0.6) ** 2 + rng.normal(0, 0.1, 60)
    other = pd.DataFrame({"q": 1000 * X.b + 5, "p": X.a / 50})[::-1]
    first, second = fit(X, y, effort=1), fit(other, 7 * y[::-1], effort=1)
    best = bm.optimize(first, "max")["b"][0], (bm.optimize(second, "max")["q"][0] - 5) / 1000
    assert best[0] == pytest.approx(best[1], abs=0.06)
    risks = (
        bm.propagate(first, {"a": (0.2, 0.8), "b": 0.5}, above=2),
        bm.propagate(second, {"p": (0.004, 0.016), "q": 505}, above=14),
    )
    assert risks[0].probability == pytest.approx(risks[1].probability, abs=0.03)
    assert 7 * bm.effects(first)["effect"]["a"] == pytest.approx(
        bm.effects(second)["effect"]["p"], rel=0.05
    )


@pytest.mark.parametrize("command", [["effects"], ["suggest", "--maximize", "yield"]])
def test_a_saved_model_refuses_options_of_a_fit(reactor, tmp_path, command):
    reactor.save(tmp_path / "m.bnn")
    result = run(command[0], tmp_path / "m.bnn", *command[1:], "--transform", "log", status=2)
    assert "--transform changes how a model is fitted" in result.err


def test_a_range_may_have_decimal_commas():
    result = run(
        "design", "--range", "a=0,5:1,5", "--decimal", ",", "--delimiter", ";", "--count", 4
    )
    assert {"0,5", "1,5"} <= set(result.out.split()) <= {"a", "0,5", "1", "1,5"}
    assert "decimal" in run("design", "--range", "a=0,5:1,5", status=2).err


@pytest.mark.parametrize("term", ["0<(" * 26 + "x" + ")<1" * 26, "+".join("x" * 660)])
def test_a_term_of_too_many_parts_is_refused_at_once(term):
    with pytest.raises(ValueError, match=r"too many parts|cannot be read"):
        bm.BNNRegressor(trend=[term]).fit(pd.DataFrame({"x": np.arange(12.0)}), np.arange(12.0))


def test_an_untested_numba_only_compiles_again(tmp_path):
    script = """
import sys, numba, numpy as np, bnnmix as bm
numba.__version__ = "99.0.0"
sys.modules["bnnmix.kernel.cache"] = sys.modules["bnnmix.kernel.linking"] = None
x = np.linspace(0, 1, 20)[:, None]
model = bm.BNNRegressor(effort=0.2).fit(x, 2 * x[:, 0] + 0.01 * np.cos(99 * x[:, 0]))
assert abs(model.predict([[0.5]])[0] - 1) < 0.1
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)
