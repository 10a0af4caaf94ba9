"""Small risks, several specs, and inputs that vary together, against exact answers."""

import numpy as np
import pandas as pd
import pytest
from commands import run
from scipy import special, stats

import bnnmix as bm
from bnnmix.decide.chance import rare

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
STANDARD = {"a": stats.norm(), "b": stats.norm()}


def simulated(function, width, rng):
    def judge(points):
        return 1.0 * (function(points) < 0)[None, :, None], function(points)[None]

    points = rare.normals(rare.PLAIN_POINTS, width, rng)
    return rare.simulate(judge, points, judge(points), rng)


@pytest.mark.parametrize(("width", "distance"), [(1, 2.0), (3, 4.0), (12, 5.2)])
def test_a_plane_is_found_at_any_distance(width, distance, rng):
    found = simulated(lambda X: distance - X.sum(axis=1) / width**0.5, width, rng)
    assert found.chances.item() == pytest.approx(special.ndtr(-distance), rel=0.3)
    assert abs(found.chances.item() - special.ndtr(-distance)) < 4 * found.errors.item()


def test_every_region_of_a_series_system_is_found(rng):
    # The third limit is steep, so that its margin is the least only close to it.
    found = simulated(
        lambda X: np.min([4.5 - X[:, 0], 4.5 + X[:, 0], 9 * (4.4 - X[:, 1])], 0), 3, rng
    )
    truth = 2 * special.ndtr(-4.5) + special.ndtr(-4.4)
    assert found.chances.item() == pytest.approx(truth, rel=0.3)


@pytest.fixture(scope="module")
def summed(fit):
    """Two targets near 100,000, whose noises have a correlation of 0.9."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-5, 5, (200, 2)), columns=["a", "b"])
    noise = 0.1 * rng.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 200)
    Y = pd.DataFrame({"sum": X["a"] + X["b"], "gap": X["a"] - X["b"]}) + noise + 1e5
    return fit(X, Y, effort=0.5, smooth=True)


def test_a_risk_of_one_in_a_hundred_thousand(summed):
    limit = 1e5 - special.ndtri(1e-5) * 2.01**0.5
    risk = bm.propagate(summed, STANDARD, above=limit, target="sum")
    assert 0.5e-5 < risk.probability < 2e-5
    assert risk.interval[0] < risk.probability < risk.interval[1] < 1e-4
    assert risk.by_target.at["sum", "ppk"] == pytest.approx(-special.ndtri(1e-5) / 3, rel=0.03)
    assert "from 99997.6" in risk.summary()


def test_what_is_too_rare_gets_a_limit_and_what_is_outside_a_doubt(summed):
    risk = bm.propagate(summed, STANDARD, above=1e5 + 30, target="sum", noise=False)
    assert risk.interval == (0, 1e-9)
    assert "under 1e-09, which is as far as the simulation resolves" in risk.summary()
    narrow = {"a": stats.norm(4, 0.4), "b": 0}
    risk = bm.propagate(summed, narrow, above=1e5 + 6.1, target="sum", noise=False)
    assert "failures lie outside the training data" in risk.doubts[0]


def test_correlated_inputs_and_several_specs(summed):
    specs = {"sum": (None, 1e5 + 4), "gap": (1e5 - 1, 1e5 + 1)}
    risk = bm.propagate(summed, STANDARD, specs=specs, correlation={("a", "b"): 0.9})
    each = special.ndtr(-4 / 3.81**0.5), 2 * special.ndtr(-1 / 0.21**0.5)
    np.testing.assert_allclose(risk.by_target["probability"], each, rtol=0.25)
    assert risk.probability == pytest.approx(1 - (1 - each[0]) * (1 - each[1]), rel=0.2)


def test_noise_that_targets_share_makes_them_fail_together(summed):
    at = pd.DataFrame({"a": [0.0], "b": [0.0]})
    specs = {
        name: (None, mean) for name, mean in zip(["sum", "gap"], summed.predict(at)[0], strict=True)
    }
    risk = bm.propagate(summed, {"a": 0, "b": 0}, specs=specs)
    # Sheppard's formula gives 0.57, where independent noises would give 0.75.
    assert risk.probability == pytest.approx(0.75 - np.arcsin(0.9) / (2 * np.pi), abs=0.06)


def test_rows_of_a_table_are_drawn_whole(summed, tmp_path):
    table = pd.DataFrame({"a": [-2.0, -1, 1, 2], "B": [2.0, 1, -1, 2], "remark": "x"})
    risk = bm.propagate(summed, table, specs={"sum": (1e5 - 0.9, 1e5 + 0.9)})
    assert risk.probability == pytest.approx(0.25, abs=0.01)
    table.to_csv(tmp_path / "t.csv", index=False)
    summed.save(model := tmp_path / "m.bnn")
    given = ("propagate", model, "--table", tmp_path / "t.csv", "--spec", "sum=:100003")
    assert "failing any spec: 25%" in run(*given, "--spec", "gap=0:").out
    both = ("--vary", "a=0+-1", "--vary", "b=0+-1", "--above", 100003)
    assert (
        "above 100003: 6"
        in run("propagate", model, *both, "--target", "sum", "--correlate", "a,b=0.9").out
    )
    assert (
        "--spec"
        in run("propagate", model, *both, "--target", "sum", "--target", "gap", status=2).err
    )


@pytest.mark.filterwarnings("ignore::bnnmix.DataWarning")
def test_varying_a_fraction_keeps_the_sum(blender):
    risk = bm.propagate(blender, {"a": 0.25, "b": (0.1, 0.7), "c": 0.25, "d": 0.25}, noise=False)
    assert risk.unusual < 0.02
    assert np.median(risk.values) == pytest.approx(3 * 0.4 + 0.6, abs=0.1)


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ({"a": stats.norm}, {}, "'a' has no parameters"),
        ({"a": stats.norm([0, 1], 1)}, {}, "'a' must be one of SciPy's"),
        ({"a": stats.multivariate_normal([0, 0])}, {}, "'a' is .*pass correlation"),
        ({"a": 1}, {"correlation": {("a", "b"): 0.5}}, "two inputs that vary"),
        ({}, {"correlation": {("a", "b"): 1.5}}, "from -1 to 1"),
        ({}, {"below": 3}, "Leave out below"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(summed, inputs, options, message):
    with pytest.raises(ValueError, match=message):
        bm.propagate(summed, STANDARD | inputs, specs={"sum": (0, None)}, **options)
