import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import qmc

import bnnmix as bm

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.DataWarning")
INPUTS = ["celsius", "hours", "solvent"]
SETTINGS = itertools.product(range(20, 91, 2), range(1, 9), ["DMF", "THF", "water"])
GRID = pd.DataFrame(SETTINGS, columns=INPUTS).rename(index="run {}".format)


def true_yield(runs):
    return (
        50 - ((runs["celsius"] - 62) / 8) ** 2 + 2 * runs["hours"] + 6 * (runs["solvent"] == "THF")
    )


def test_a_search_finds_the_peak_in_round_numbers(reactor):
    runs = bm.suggest(reactor, 3)
    assert true_yield(runs).iloc[0] > 70.5  # of 72
    assert runs["hours"].dtype == np.int64
    assert runs["celsius"].equals(runs["celsius"].round(1))
    np.testing.assert_allclose(runs["mean"], reactor.predict(runs))
    assert runs.equals(bm.suggest(reactor, 3))


def test_the_lowest_and_a_value_to_hit(reactor):
    assert true_yield(bm.suggest(reactor, 1, "min")).iloc[0] < 30  # of 24.4
    assert abs(true_yield(bm.suggest(reactor, 3, 60)) - 60).max() < 2.5


def test_candidates_keep_their_index_and_other_columns(reactor):
    candidates = GRID.assign(price=GRID["hours"] * 10.0, mean="taken")
    options = {"constraints": ["price <= 50"], "ranges": {"solvent": ["DMF", "water"]}}
    runs = bm.suggest(reactor, 4, candidates=pd.concat([candidates] * 2), **options)
    assert runs[candidates.columns].equals(candidates.loc[runs.index])
    assert runs.index.is_unique
    assert (runs["price"] <= 50).all()
    assert "THF" not in set(runs["solvent"])
    assert runs["predicted_mean"].iloc[0] == pytest.approx(60, abs=2)


def test_many_candidates_are_sifted_without_losing_the_best(reactor, rng):
    many = GRID.sample(12_000, replace=True, random_state=0)
    many["celsius"] += rng.uniform(-1, 1, len(many))
    assert true_yield(bm.suggest(reactor, 1, candidates=many)).iloc[0] > 70.5


def test_a_pending_experiment_sends_the_next_one_elsewhere(fit):
    x = np.linspace(-0.5, 0.5, 12)
    model = fit(pd.DataFrame({"x": x}), x**2 + 0.01 * np.cos(40 * x))
    options = {"goal": "explore", "ranges": {"x": (-3.0, 3.0)}}
    first = bm.suggest(model, 1, **options)
    second = bm.suggest(model, 1, pending=first, **options)
    assert first["x"][0] * second["x"][0] < -4
    assert first["unusual"][0] == 1


def test_the_chance_of_beating_the_best_is_that_of_the_function(reactor, reactions):
    runs = bm.suggest(reactor, 4, candidates=GRID[GRID["hours"] < 8])
    draws = reactor.sample_functions(2000, seed=5)
    chance = (draws(runs) > draws(reactions).max(axis=1, keepdims=True)).mean(axis=0)
    np.testing.assert_allclose(runs["p_better"], chance, atol=0.13)


def test_it_says_when_more_experiments_will_not_pay(reactor):
    with pytest.warns(bm.DataWarning, match="unlikely to pay"):
        runs = bm.suggest(reactor, candidates=GRID[GRID["hours"] <= 2])
    assert runs["p_better"].max() < 0.1
    (note,) = bm.suggest(reactor, ranges={"hours": (1, 12)}).attrs["notes"]
    assert "whole numbers" in note


def test_a_likely_but_small_gain_is_not_called_unlikely(fit, rng):
    x = np.linspace(0, 1, 30)
    model = fit(pd.DataFrame({"x": x}), x + rng.normal(0, 0.005, 30))
    runs = bm.suggest(model, 1, candidates={"x": [1.004]})
    assert runs["p_better"][0] > 0.5
    assert [note.split(":")[0] for note in runs.attrs["notes"]] == [
        "Any gain from these runs is likely to be small"
    ]


@pytest.mark.parametrize("candidates", [None, GRID], ids=["search", "candidates"])
@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({"ranges": {"celsius": (20, 40)}}, "celsius <= 40"),
        ({"ranges": {"hours": 2, "solvent": "DMF"}}, "hours == 2 and solvent == 'DMF'"),
        ({"constraints": ["celsius + 5 * hours <= 60"]}, "celsius + 5 * hours <= 60"),
        ({"constraints": ["celsius <= 40 and yield <= 90"]}, "celsius <= 40"),
    ],
)
def test_only_allowed_results_set_the_bar(reactor, reactions, candidates, options, rule):
    runs = bm.suggest(reactor, 3, candidates=candidates, pending=GRID.loc[["run 526"]], **options)
    assert runs.eval(rule).all()
    assert true_yield(runs).iloc[0] > true_yield(GRID.query(rule)).max() - 2
    draws = reactor.sample_functions(1000, seed=5)
    bar = draws(reactions.query(rule)).max(axis=1, keepdims=True, initial=-np.inf)
    np.testing.assert_allclose(runs["p_better"], (draws(runs) > bar).mean(axis=0), atol=0.15)


def test_a_result_is_ruled_out_by_its_candidates_other_columns(reactor, reactions):
    stock = pd.concat([reactions[INPUTS], GRID], ignore_index=True)
    stock["price"] = 100 - stock["celsius"]
    runs = bm.suggest(reactor, 1, candidates=stock, constraints=["price >= 60"])
    assert runs["p_better"].iloc[0] > 0.5


@pytest.mark.parametrize("candidates", [None, GRID], ids=["search", "candidates"])
@pytest.mark.parametrize("goal", [{"yield": "max"}, {"yield": "max", "cost": "min"}])
def test_with_no_result_allowed_there_is_none_to_beat(costed, candidates, goal):
    with pytest.warns(bm.DataWarning, match="no result to beat"):
        runs = bm.suggest(costed, 3, goal, candidates=candidates, ranges={"celsius": 88})
    assert (runs["p_better"] == 1).all()
    assert runs["solvent"].iloc[0] == "THF"
    assert len([note for note in runs.attrs["notes"] if "whole numbers" not in note]) == 1


def test_rounded_fractions_still_meet_their_sum(blender):
    corner = {"ranges": {"b": (0.0, 1.0)}, "goal": "min"}
    stated = bm.suggest(blender, constraints=["a + b + c + d == 1"], **corner)
    assert stated.equals(bm.suggest(blender, **corner))


@pytest.fixture(scope="module")
def twins(fit):
    """Two targets that share nearly all their noise, whose deviation is 1."""
    rng = np.random.default_rng(0)
    x, shared = np.repeat([0, 0.5, 1], 150), rng.normal(0, 1, 450)
    y = {"u": 5 * x + shared, "v": 5 * x + shared + rng.normal(0, 0.2, 450)}
    return fit(pd.DataFrame({"x": x}), pd.DataFrame(y))


@pytest.mark.parametrize(
    ("constraints", "chance"),
    [
        (["u <= 3.5"], 0.84),
        (["not (u - 5 * x) ** 2 > 1"], 0.68),
        (["u >= 2.5", "v >= 2.5"], 0.47),  # 0.25 if the noises were independent
        (["-0.7 <= u - v <= 0.7"], 1),  # and 0.38
    ],
)
def test_p_feasible_is_of_the_measured_result(twins, constraints, chance):
    runs = bm.suggest(twins, 1, {"u": "max"}, ranges={"x": 0.5}, constraints=constraints)
    assert runs["p_feasible"][0] == pytest.approx(chance, abs=0.1)
    assert runs["p_better"][0] <= runs["p_feasible"][0]


def test_a_constraint_that_only_an_inferred_end_makes_certain(fit, rng):
    x = pd.DataFrame({"x": rng.random(60)})
    y = pd.Series(np.minimum(70 + 50 * x["x"] + rng.normal(0, 2, 60), 100), name="y")
    model = fit(x, y)
    for text in ("y <= 100", "not y > 105", "50 <= y <= 100 + x"):
        with pytest.warns(bm.TrustWarning, match="only by the bound at 100"):
            bm.suggest(model, 1, constraints=[text])
    assert not bm.suggest(model, 1, constraints=["y <= 95"]).attrs["doubts"]
    assert not bm.suggest(fit(x, y, bounds=(0, 100)), 1, constraints=["y <= 100"]).attrs["doubts"]


@pytest.fixture(scope="module", params=[bool, "category"])
def stirrer(request, fit):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(30), "stirred": rng.random(30) < 0.5})
    y = X["x"] + X["stirred"] + rng.normal(0, 0.05, 30)
    return fit(X.astype({"stirred": request.param}), y)


@pytest.mark.parametrize(
    ("options", "stirred"),
    [
        ({}, True),
        ({"ranges": {"stirred": (True, False)}}, True),
        ({"ranges": {"stirred": np.False_}}, False),
        ({"ranges": {"stirred": [0]}}, False),
        ({"constraints": ["stirred == False"]}, False),
        ({"constraints": ["stirred != 'TRUE'"]}, False),
        ({"constraints": ["not stirred or x > 2"]}, False),
        ({"constraints": ["x + 2 * stirred <= 1.5"]}, False),
    ],
)
def test_booleans_come_back_as_booleans(stirrer, options, stirred):
    both = pd.DataFrame({"x": 1.2, "stirred": [False, True]})
    options = options | {"ranges": {"x": (0.0, 1.2)} | options.get("ranges", {})}
    for candidates in (None, both):
        runs = bm.suggest(stirrer, 1, candidates=candidates, **options)
        assert runs["stirred"].dtype == bool
        assert runs["stirred"].iloc[0] == stirred
        assert runs["p_better"].iloc[0] > 0.3


def test_a_start_with_booleans():
    options = {"ranges": {"a": [True, False], "b": [True, False]}, "constraints": ["a or b"]}
    runs = bm.suggest(None, 2, pending={"a": [1], "b": ["TRUE"]}, **options)
    assert (runs.dtypes == "bool").all()
    assert (runs["a"] != runs["b"]).all()
    with pytest.raises(ValueError, match="cannot be read"):
        bm.suggest(None, ranges={"a": (0.0, 1.0)}, constraints=["not a"])


def test_a_constraint_on_another_target(costed):
    runs = bm.suggest(costed, 1, {"yield": "max"}, constraints=["cost <= 23.5"])
    assert runs["hours"][0] == 4
    assert runs["p_feasible"][0] > 0.8
    with pytest.warns(bm.TrustWarning, match="may be impossible"):
        hopeless = bm.suggest(costed, 1, {"yield": "max"}, constraints=["cost <= 2"])
    assert hopeless["hours"][0] == 1


def test_several_goals_spread_along_the_front(costed):
    ax = Figure().subplots()
    runs = bm.suggest(costed, 5, {"yield": "max", "cost": "min"}, ax=ax)
    assert runs["hours"].nunique() >= 3
    assert (true_yield(runs) - 2 * runs["hours"]).median() > 54.5  # 56 on the front
    assert (ax.get_xlabel(), ax.get_ylabel()) == (
        "yield (higher is better)",
        "cost (lower is better)",
    )


@pytest.mark.parametrize(("label", "side"), [("pass", 1), ("fail", -1)])
def test_the_chance_of_a_class(grader, label, side):
    runs = bm.suggest(grader, 2, label)
    assert (side * (runs["celsius"] - 55) > 0).all()
    assert runs[f"p_{label}"].min() > 0.8


def test_fractions_keep_their_sum_unless_told_otherwise(blender):
    with pytest.warns(bm.DataWarning, match=r"a \+ b \+ c \+ d == 1"):
        runs = bm.suggest(blender)
    np.testing.assert_allclose(runs[list("abcd")].sum(axis=1), 1)
    other = bm.suggest(blender, constraints=["a + b + c + d == 1.3"])
    np.testing.assert_allclose(other[list("abcd")].sum(axis=1), 1.3)
    assert other["unusual"].all()
    both = pd.concat([runs, other], ignore_index=True)[list("abcd")]
    assert set(bm.suggest(blender, candidates=both).index) == set(range(5))


def test_results_are_repeated_only_when_nothing_else_is_left(reactor, reactions):
    candidates = pd.concat([reactions[INPUTS][:3], GRID[:1]])
    with pytest.warns(bm.DataWarning, match="2 of these were run before"):
        assert bm.suggest(reactor, 3, candidates=candidates).index[0] == "run 0"
    with pytest.raises(ValueError, match="only 3 different settings"):
        bm.suggest(reactor, 4, candidates=candidates, pending=GRID[:1])


def test_a_design_that_was_run_in_full_repeats_its_best(reactor, reactions):
    with pytest.warns(bm.DataWarning, match="2 of these were run before"):
        runs = bm.suggest(reactor, 2, candidates=reactions[INPUTS])
    assert true_yield(runs).min() > true_yield(reactions).quantile(0.85)


def test_a_search_of_a_grid_finds_the_few_untried_settings_however_poor(fit):
    grid = pd.DataFrame(itertools.product(range(6), range(8), range(8)), columns=list("abc"))
    tried = grid[grid.sum(axis=1) > 3]
    model = fit(tried, tried.sum(axis=1) + np.cos(tried.index) / 10)
    assert (bm.suggest(model, 5, ranges={"a": (0, 5)})[list("abc")].sum(axis=1) <= 3).all()
    top = bm.suggest(model, 2, ranges={"a": 5, "b": 7})
    assert top["c"].tolist() == [7, 6]


def test_an_untried_category_is_uncertain_enough_to_explore(reactor):
    candidates = pd.DataFrame({"celsius": 50, "hours": 4, "solvent": ["DMF", "THF", "DMSO"]})
    runs = bm.suggest(reactor, 1, "explore", candidates=candidates)
    assert runs[["solvent", "unusual"]].iloc[0].tolist() == ["DMSO", 1]


def test_a_loaded_model_of_an_array_with_a_transform(fit, rng, tmp_path):
    X = rng.random((30, 2))
    fit(X, np.exp(3 * X[:, 0] + rng.normal(0, 0.1, 30)), transform="log").save(tmp_path / "m")
    runs = bm.suggest(bm.load(tmp_path / "m"), 1, ranges={0: (0.0, 0.8)})
    assert runs["x0"][0] > 0.7


def test_a_start_fills_the_space_better_than_chance():
    ranges = dict.fromkeys("abc", (0, 1))
    first = bm.suggest(None, 8, ranges=ranges)
    both = pd.concat([first, bm.suggest(None, 8, ranges=ranges, pending=first)])
    chance = [qmc.discrepancy(np.random.default_rng(seed).random((16, 3))) for seed in range(100)]
    assert qmc.discrepancy(both.to_numpy()) < min(chance)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": "biggest"}, "goal must be"),
        ({"goal": {"yeild": "max"}}, "Did you mean 'yield'"),
        ({"ranges": {"celcius": (1, 2)}}, "Did you mean 'celsius'"),
        ({"ranges": {"celsius": (90, 20)}}, "backwards"),
        ({"ranges": {"celsius": ["hot"]}}, "holds numbers"),
        ({"constraints": ["yield == 3"]}, "impossible to meet exactly"),
        ({"constraints": ["yield < 3", "yield > 4"]}, "impossible"),
        ({"candidates": GRID, "constraints": "hours > 8"}, "No candidate meets"),
        ({"candidates": GRID[:0]}, "no rows"),
        ({"count": 0}, "count must be"),
    ],
)
def test_bad_requests_are_explained(reactor, options, message):
    with pytest.raises(ValueError, match=message):
        bm.suggest(reactor, **options)
