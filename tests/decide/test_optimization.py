import io

import numpy as np
import pandas as pd
import pytest
from commands import run
from matplotlib.figure import Figure
from scipy import stats

import bnnmix as bm
from bnnmix.decide.chance.deviations import Deviations
from bnnmix.tables.outputs import own_columns

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.DataWarning")


@pytest.fixture(scope="module")
def line(fit):
    """y is x, with a noise of 0.3."""
    x = np.linspace(0, 10, 200)
    y = x + 0.3 * stats.norm.ppf((np.random.default_rng(0).permutation(200) + 0.5) / 200)
    return fit(pd.DataFrame({"x": x}), pd.Series(y, name="y"), transform=None)


def test_it_finds_the_planted_peak_and_says_how_well(reactor):
    best = bm.optimize(reactor, "max").iloc[0]
    assert best["celsius"] == pytest.approx(62, abs=5)
    assert (best["hours"], best["solvent"]) == (8, "THF")
    assert 50 < best["best_celsius_low"] < best["celsius"] < best["best_celsius_high"] < 75
    assert best["best_solvent_chance"] > 0.9


def test_an_idle_input_is_not_fixed(fit, rng):
    X = pd.DataFrame(rng.uniform(0, 1, (60, 2)), columns=["real", "idle"])
    best = bm.optimize(fit(X, (X["real"] - 0.4) ** 2 + rng.normal(0, 0.005, 60)), "min").iloc[0]
    assert best["best_real_high"] - best["best_real_low"] < 0.2
    assert best["best_idle_high"] - best["best_idle_low"] > 0.4


def test_tolerances_prefer_the_broad_peak(fit, rng):
    x = np.linspace(0, 10, 150)
    y = 10 * np.exp(-(((x - 2) / 0.5) ** 2) / 2) + 7.5 * np.exp(-(((x - 7) / 1.5) ** 2) / 2)
    model = fit(pd.DataFrame({"x": x}), y + rng.normal(0, 0.1, 150), transform=None)
    assert bm.optimize(model, "max", count=2)["x"][0] == pytest.approx(2, abs=0.3)
    assert bm.optimize(model, "max", tolerances={"x": 0.8})["x"][0] == pytest.approx(7, abs=0.4)


def test_without_a_goal_it_centres_the_spec(line):
    best = bm.optimize(line, specs={"y": (4, 5.5)}, tolerances={"x": 0.4}).iloc[0]
    assert best["x"] == pytest.approx(4.75, abs=0.15)
    assert best["p_pass"] == pytest.approx(2 * stats.norm.cdf(0.75 / 0.5) - 1, abs=0.04)
    assert best["p_pass_low"] < best["p_pass"] < best["p_pass_high"]


@pytest.mark.parametrize("chance", [0.8, 0.999])
def test_a_goal_goes_as_far_as_the_chance_allows(line, chance):
    options = {"specs": {"y": (None, 7)}, "tolerances": {"x": 0.4}, "chance": chance}
    best = bm.optimize(line, "max", **options).iloc[0]
    assert best["x"] == pytest.approx(7 - 0.5 * stats.norm.ppf(chance), abs=0.3)
    assert 0.5 < (1 - best["p_pass"]) / (1 - chance) <= 1
    risk = bm.propagate(line, {"x": stats.norm(best["x"], 0.4)}, above=7)
    assert risk.probability == pytest.approx(1 - best["p_pass"], rel=0.3)


def test_a_constraint_on_a_target_is_a_spec(line):
    limited = bm.optimize(line, "max", constraints=["2 * y <= 14"])
    pd.testing.assert_frame_equal(limited, bm.optimize(line, "max", specs={"y": (None, 7)}))
    x = bm.optimize(line, "max", constraints=["x + y <= 8"])["x"][0]
    assert line.predict_dist(pd.DataFrame({"x": [x]})).cdf(8 - x)[0] == pytest.approx(
        0.96, abs=0.02
    )


def test_a_chance_out_of_reach_is_said_to_be(line):
    with pytest.warns(bm.TrustWarning, match="No setting was found that passes 95%"):
        best = bm.optimize(line, "max", specs={"y": (4.8, 5.2)}).iloc[0]
    assert best["p_pass"] == pytest.approx(0.495, abs=0.08)


def test_an_inferred_end_gives_no_probability(fit, rng):
    x = np.linspace(0, 5, 60)
    model = fit(x[:, None], pd.Series(np.exp(x + rng.normal(0, 0.3, 60)), name="y"))
    with pytest.warns(bm.TrustWarning, match="cannot tell"):
        best = bm.optimize(model, "min", specs={"y": (0, None)}, figure=Figure())
    assert best[["p_pass", "p_pass_low", "p_pass_high"]].isna().all(axis=None)


def test_several_goals_give_a_compromise_and_then_the_front(costed):
    best = bm.optimize(costed, {"yield": "max", "cost": "min"}, count=3)
    assert best["hours"].nunique() == 3
    assert best["hours"].max() == 8
    assert best["hours"][0] < 5


def test_deviations_keep_a_mixture(blender):
    parts = list("abcd")
    best = bm.optimize(blender, "max", tolerances={"b": 0.05}, ranges={"b": (0, 0.5)})
    assert best[parts].sum(axis=1)[0] == pytest.approx(1)
    assert best["b"][0] == pytest.approx(0.5, abs=0.05)
    for sizes in ({"b": 0.05}, dict.fromkeys(parts, "10%")):
        deviations = Deviations.read(blender.fitted_model(), sizes)
        rows = deviations.around(best[parts], deviations.normals(64, 0)[0])
        assert rows["b"].std() > 0.02
        np.testing.assert_allclose(rows.sum(axis=1), 1)


def test_a_class_can_be_the_goal(grader):
    best = bm.optimize(grader, "pass", tolerances={"celsius": 5}, figure=Figure())
    assert best["celsius"][0] > 62
    assert own_columns(list(best)) == best.attrs["predictions"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to optimize"),
        ({"goal": "explore"}, "Ask suggest"),
        ({"goal": "max", "chance": 95}, "pass 0.95"),
        ({"goal": "max", "tolerances": {"solvent": 1}}, "as a number"),
        ({"goal": "max", "tolerances": {"hours": -1}}, "standard deviation"),
        ({"specs": {"yield": (60, None)}, "constraints": ["yield <= 50"]}, "meets both"),
    ],
)
def test_bad_arguments_are_explained(reactor, options, message):
    with pytest.raises(ValueError, match=message):
        bm.optimize(reactor, **options)


def test_the_command_writes_columns_that_are_known_again(costed, tmp_path):
    costed.save(path := tmp_path / "model.bnn")
    wanted = ("--maximize", "yield", "--spec", "cost=:23.5", "--range", "solvent=DMF,water")
    picture = ("--where", "celsius <= 50", "--plot", tmp_path / "best.png")
    best = pd.read_csv(io.StringIO(run("optimize", path, *wanted, *picture).out))
    assert best["hours"][0] == 4
    assert 47 < best["celsius"][0] <= 50
    assert best["p_pass"][0] > 0.95
    assert own_columns(list(best)) == list(best)[5:]
    assert (tmp_path / "best.png").read_bytes().startswith(b"\x89PNG")
