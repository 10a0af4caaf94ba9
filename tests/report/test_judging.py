"""Splits, verdicts, importance and interactions, on planted answers."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bnnmix.fitting.fit import fit
from bnnmix.fitting.inputs.columns import Columns
from bnnmix.fitting.inputs.space import InputSpace
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.scores import held, number_scores
from bnnmix.fitting.settings import Settings
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.support import Support
from bnnmix.report import scores
from bnnmix.report.baselines import number_baselines
from bnnmix.report.domain import Domain
from bnnmix.report.effects import Effects
from bnnmix.report.held_out import hold_out, plan_splits, refit
from bnnmix.report.importance import importance
from bnnmix.report.verdict import judge
from bnnmix.report.writing import number


def scored(y, means, stds, weights=(1.0,), support=None, censored=0):
    means, stds = np.broadcast_arrays(np.reshape(means, (len(y), -1)), stds)
    dist = Mixture.from_source(Mixture(weights, means, stds).source, support)
    return number_scores(dist, pd.Series(y), np.zeros(len(y), int) + censored, 0)


def rows_of(X, y, **measured):
    return Rows(*Columns.learn(X, (), (), "", None, []), pd.DataFrame({"y": y}), **measured)


def verdict(ours, blind, units=None):
    units = np.arange(len(ours)) if units is None else units
    return judge(scores.Check("y", {scores.MODEL: ours, scores.NO_INPUTS: blind}, units), [])


@pytest.fixture
def planted(rng):
    signal = rng.normal(size=400)
    return signal, signal + 0.3 * rng.normal(size=400)


def test_an_absurd_mean_is_never_trusted(planted):
    signal, z = planted
    y, log = np.exp(z), Support("log")
    blind = scored(y, 0 * z, 1.05, support=log)
    assert verdict(scored(y, signal, 0.3, support=log), blind).level == "good"
    # One component in a million leaves every interval as it was, and sets the mean.
    wild = scored(y, np.c_[signal, signal], [0.3, 8], [1, 1e-6], log)
    assert held(wild).mean() > 0.85
    assert verdict(wild, blind).level == "poor"
    assert "RMSE" in verdict(wild, blind).concerns[0]


def test_narrow_ranges_are_found_on_a_grid_and_among_run_outs(planted):
    signal, z = planted
    for y, how in (
        (np.round(z), {"support": Support(step=1.0)}),
        (np.minimum(z, 0.5), {"censored": (z > 0.5).astype(int)}),
    ):
        blind, right = scored(y, 0 * z, 1.05, **how), scored(y, signal, 0.3, **how)
        assert held(right).mean() == pytest.approx(0.9, abs=0.06)
        assert verdict(right, blind).level == "good"
        assert "too narrow" in verdict(scored(y, signal, 0.05, **how), blind).concerns[0]


def test_many_rows_of_few_batches_are_little_evidence(planted):
    signal, y = planted
    found = verdict(scored(y, signal, 0.3), scored(y, 0 * y, 1.05), np.arange(400) % 4)
    assert found.level == "care"


def test_too_few_settings_give_one_cannot_tell_and_no_conclusion(planted):
    _, y = planted
    found = verdict(scored(y, 0 * y + 9, 12.0), scored(y, 0 * y, 1.05), np.arange(400) % 4)
    assert [concern.count("cannot tell") for concern in found.concerns] == [1]
    assert len(found.findings) == 1


def test_a_few_odd_batches_do_not_condemn_a_model_that_plainly_predicts(rng):
    signal, units = rng.normal(size=132), np.arange(132) % 12
    y = signal + rng.normal(0, 0.25, 132) + 1.1 * (units < 2)
    ours = scored(y, signal, 0.28)
    found = verdict(ours, scored(y, 0 * y, 1.1), units)
    assert scores.explained(ours) > 0.6
    assert found.level == "care"
    assert "predicts better than ignoring" in found.concerns[0]


def test_run_outs_are_named_and_are_no_lives_in_a_deviation_or_r_squared(planted):
    signal, z = planted
    y, out = np.minimum(z, 0.0), z > 0
    ours = scored(y, signal, 0.3, censored=out.astype(int))
    assert scores.explained(ours) == scores.explained(ours[~out])
    found = verdict(ours, scored(y, 0 * y, 1.05, censored=out.astype(int)))
    assert found.level == "good"
    assert f"In {out.sum()} of these rows the result is a run-out" in found.findings[1]
    rows = rows_of(pd.DataFrame({"x": signal}), y, censored=out[:, None].astype(np.int8))
    assert rows.deviations() == pytest.approx(z[~out].std())


def test_summaries_agree_with_scikit_learn_and_scipy(planted):
    from sklearn.metrics import median_absolute_error, r2_score

    signal, y = planted
    rows = scored(y, signal, 0.3)
    assert scores.explained(rows) == pytest.approx(r2_score(y, signal))
    assert scores.misses(rows)[0] == pytest.approx(median_absolute_error(y, signal))
    assert scores.ranked_rightly(rows) == pytest.approx((1 + stats.kendalltau(y, signal)[0]) / 2)


@pytest.mark.parametrize("rows", [60, 2500])
def test_rows_with_the_same_inputs_stay_on_one_side(rows, rng):
    X = pd.DataFrame({"x": rng.integers(rows // 3, size=rows) / 7})
    splits = plan_splits(rows_of(X, rng.normal(size=rows)))
    assert len(splits) == (5 if rows < 2000 else 1)
    for train, test in splits:
        assert len(test) > rows / 15
        assert not set(X["x"][train]) & set(X["x"][test])


def test_a_refit_never_sees_the_rows_that_score_it(rng):
    X = pd.DataFrame({"x": rng.normal(size=8)})
    trials = refit(rows_of(X, X["x"]), Settings(effort=0.04, smooth=True), short=True)
    assert sorted(trial.test.item() for trial in trials) == list(range(8))
    for trial in trials:
        assert set(trial.model.rows.X["x"]) == set(X["x"].drop(trial.test))


def test_only_full_refits_count_against_a_model(rng):
    X = pd.DataFrame({"x": rng.normal(size=40)})
    rows = rows_of(X, np.arange(40) % 2, classes=np.arange(2))
    trials, _ = hold_out(rows, fit(rows, Settings(hidden=(32, 32), effort=0.21)))
    assert {trial.model.settings.effort for trial in trials} == {0.21}


def test_the_linear_baseline_allows_for_run_outs(rng):
    x = rng.normal(size=600)
    y = 2 * x + 0.5 * rng.normal(size=600)
    task = rows_of(pd.DataFrame({"x": x}), np.minimum(y, 0), censored=(y > 0).astype(int)[:, None])
    model = SimpleNamespace(supports=[Support()], coordinates=np.asarray)
    mean = number_baselines(model, 0, task, task)[scores.LINEAR].mean()
    assert np.polyfit(x, mean, 1)[0] == pytest.approx(2, abs=0.25)  # as measured values: 1


def test_importance_brackets_the_planted_size_and_claims_only_what_the_draws_agree_on(rng):
    X = pd.DataFrame(rng.uniform(-1, 1, (600, 4)) * 3**0.5, columns=list("dcba"))
    slopes = rng.normal([0, 0, 1, 2], [0.02, 0.5, 0.1, 0.1], (400, 4))

    def functions(rows):
        return (slopes @ rows.to_numpy().T)[..., None]

    (found,) = importance(functions, Domain(X, InputSpace.of(X)), np.array([2.5]), classes=False)
    assert found["finding"].to_dict() == {
        "a": "real",
        "b": "real",
        "c": "cannot tell",
        "d": "negligible",
    }
    np.testing.assert_allclose(found.iloc[:2, :3], [[2, 1.84, 2.16], [1, 0.84, 1.16]], rtol=0.12)
    assert found.at["c", "low"] == 0


def test_only_a_planted_interaction_is_found(rng):
    X = pd.DataFrame(rng.uniform(-1, 1, (200, 4)), columns=list("abcd"))

    def pairs(formula):
        effects = Effects(
            Domain(X, InputSpace.of(X)), lambda X: X.eval(formula).to_numpy()[None, :, None]
        )
        return [{i.curves[0].name, i.other} for i in effects.interactions(list(X), [0], 3)]

    assert pairs("a**2 + sin(3 * b) + c + d") == []
    assert pairs("a**2 + b * d + c") == [{"b", "d"}]


def test_a_curve_keeps_fractions_adding_up(rng):
    X = pd.DataFrame(rng.dirichlet([1, 1, 1], 50), columns=list("abc"))
    effects = Effects(
        Domain(X, InputSpace.of(X)), lambda X: X.sum(axis=1).to_numpy()[None, :, None]
    )
    assert effects.curve("a").band == pytest.approx(1)
    assert effects.blend(list("abc")).predictions == pytest.approx(1, abs=1e-5)


@given(st.floats(1e-5, 9e6), st.sampled_from([-1, 1]))
def test_a_number_reads_back_to_three_digits(size, sign):
    text = number(sign * size)
    assert "e" not in text
    assert float(text.replace(",", "").replace("−", "-")) == pytest.approx(sign * size, rel=0.005)
