import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import bnnmix as bm

DESIGN = {"celsius": stats.norm(45, 4), "hours": 4, "solvent": "DMF"}


def test_the_probability_is_the_predictive_averaged_over_the_inputs(reactor):
    risk = bm.propagate(reactor, DESIGN, below=51, above=56)
    rows = pd.DataFrame(DESIGN | {"celsius": DESIGN["celsius"].ppf(np.linspace(0, 1, 402)[1:-1])})
    dist = reactor.predict_dist(rows)
    assert risk.probability == pytest.approx(np.mean(dist.cdf(51) + dist.sf(56)), abs=0.015)
    assert risk.interval[0] < risk.probability < risk.interval[1]
    assert np.mean((risk.values < 51) | (risk.values > 56)) == pytest.approx(
        risk.probability, abs=0.02
    )
    assert risk.doubts == []


def test_rare_collapses_keep_the_predictives_tails(fit, rng):
    X = rng.uniform(-1, 1, (40, 2))
    y = np.where(np.arange(40) % 5 == 0, 5.0, 40.0) + rng.normal(0, 1, 40)
    model = fit(X, y, effort=0.5)
    dist = model.predict_dist([[0.2, 0.3]])
    # Sound parts scatter so little that another draw's noise would carry many over this limit.
    risk = bm.propagate(model, {0: 0.2, 1: 0.3}, above=dist.ppf(0.97)[0])
    assert risk.probability == pytest.approx(0.03, abs=0.02)
    assert np.median(risk.values) == pytest.approx(dist.ppf(0.5)[0], abs=0.3)


def test_a_planted_probability_is_found(fit, reactions):
    reactor = fit(reactions.iloc[:, :3], reactions["yield"], effort=1)
    risk = bm.propagate(reactor, DESIGN, below=52, noise=False, level=0.999)
    truth = DESIGN["celsius"].cdf(62 - 8 * 6**0.5)
    assert risk.interval[0] < truth < risk.interval[1] < risk.interval[0] + 0.4
    assert risk.noise_share == 0


def test_fixed_inputs_leave_only_the_noise(reactor):
    fixed = DESIGN | {"celsius": 62}
    mean = reactor.predict(pd.DataFrame([fixed]))[0]
    risk = bm.propagate(reactor, fixed, above=mean)
    assert risk.probability == pytest.approx(0.5, abs=0.08)
    assert risk.noise_share == pytest.approx(1)
    assert risk.shares.empty


def test_shares_of_numbers_and_a_category(reactor):
    inputs = {"celsius": (54, 70), "hours": [2, 6], "solvent": {"DMF": 0.5, "THF": 0.5}}
    risk = bm.propagate(reactor, inputs)
    variances = np.array([4 / 45, 16, 9])
    for kind in ("first_order", "total"):
        np.testing.assert_allclose(risk.shares[kind], variances / variances.sum(), atol=0.08)
    assert risk.shares.eval("total_low <= total <= total_high").all()
    assert risk.probability is None
    assert len(risk.plot(Figure()).axes) == 2


def test_an_interaction_is_in_the_total_share_alone(fit, rng):
    X = rng.uniform(-1, 1, (100, 3))
    model = fit(X, X[:, 0] * X[:, 1] + rng.normal(0, 0.02, 100))
    shares = bm.propagate(model, dict.fromkeys(range(3), (-0.9, 0.9))).shares
    np.testing.assert_allclose(shares["first_order"], 0, atol=0.05)
    np.testing.assert_allclose(shares["total"], [1, 1, 0], atol=0.05)


@pytest.mark.filterwarnings("ignore:More experiments")
def test_counts_on_a_bound_follow_the_predictive(fit, rng):
    X = pd.DataFrame({"x": rng.uniform(-2, 2, 80)})
    counts = np.maximum(np.round(2 * X["x"] + rng.normal(0, 0.7, 80)), 0)
    model = fit(X, counts, bounds=(0, None), step=1)
    rows = pd.DataFrame({"x": np.linspace(-1.5, 0.5, 200)})
    risk = bm.propagate(model, {"x": (-1.5, 0.5)}, above=0)
    assert risk.probability == pytest.approx(model.predict_dist(rows).sf(0).mean(), abs=0.02)
    assert bm.propagate(model, {"x": (-1.5, 0.5)}, below=0).probability == 0
    assert bm.suggest(model, 3, "min", ranges={"x": (-2.0, 2.0)})["x"].max() < 0


def test_it_warns_of_inputs_left_out_and_beyond_the_data(reactor):
    with (
        pytest.warns(bm.DataWarning, match="held at typical values: hours = "),
        pytest.warns(bm.TrustWarning, match="unlike the training data"),
    ):
        risk = bm.propagate(reactor, {"celsius": (80, 130)}, below=30)
    assert 0.6 < risk.unusual < 0.9


def test_ripples_point_to_smooth(fit, rng):
    X = pd.DataFrame({"x": rng.uniform(0, 1, 200)})
    model = fit(X, X["x"] + 0.3 * np.sin(50 * X["x"]) + rng.normal(0, 0.02, 200), effort=0.3)
    with pytest.warns(bm.TrustWarning, match="along 'x'.*smooth=True"):
        bm.propagate(model, {"x": stats.norm(0.5, 0.02)})


def test_a_class_and_one_of_several_targets(grader, costed):
    risk = bm.propagate(grader, DESIGN | {"celsius": (25, 85)}, target="fail")
    assert risk.probability == pytest.approx(0.5, abs=0.1)
    risk = bm.propagate(costed, DESIGN | {"hours": [2, 3, 4, 6]}, above=25, target="cost")
    assert risk.probability == pytest.approx(0.25, abs=0.02)
    with pytest.raises(ValueError, match="Name one as the target"):
        bm.propagate(costed, DESIGN)


@pytest.mark.parametrize(
    ("inputs", "limits", "message"),
    [
        ({"celsius": stats.norm(60, -1)}, {}, "not valid"),
        ({"solvent": stats.norm()}, {}, "holds no numbers"),
        ({"celsius": (62, 58)}, {}, "low, high"),
        ({"celsius": None}, {}, "Give a value"),
        ({"kelvin": 3}, {}, "no column 'kelvin'"),
        ({}, {"below": 5, "above": 4}, "Swap the limits"),
        ({}, {"below": np.nan}, "finite"),
    ],
)
def test_bad_requests_are_explained(reactor, inputs, limits, message):
    with pytest.raises(ValueError, match=message):
        bm.propagate(reactor, DESIGN | inputs, **limits)
