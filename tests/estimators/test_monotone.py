import numpy as np
import pandas as pd
import pytest
from commands import run
from scipy import integrate, stats

import bnnmix as bm
from bnnmix.fitting.monotone import slopes
from bnnmix.fitting.monotone.directions import Direction, Paths

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.DataWarning")
ALONG = np.r_[-50, -3, np.linspace(-1, 2, 25), 4, 1e3]


def projected(function, directions, points):
    paths = Paths(directions, points)
    return paths.at_rows(paths.clipped(function(paths.places)))


@pytest.mark.parametrize("signs", [(1,), (-1, 1), (1, -1, -1)])
def test_any_function_becomes_monotone_and_a_monotone_one_stays(rng, signs):
    knots = np.sort(rng.normal(size=(len(signs), 15)))
    directions = [Direction("x", 0, *own) for own in zip(signs, knots, strict=True)]
    points, waves = rng.normal(0, 2, (500, len(signs))), rng.normal(0, 3, (len(signs), 4))
    further = points + np.array(signs) * rng.exponential(0.3, points.shape)
    before, after = (
        projected(lambda x: np.sin(x @ waves), directions, p) for p in (points, further)
    )
    assert (after >= before - 1e-12).all()
    assert (after > before + 0.01).any()
    inside = np.clip(points, knots[:, 0], knots[:, -1])
    np.testing.assert_allclose(projected(lambda x: x @ signs, directions, points), inside @ signs)


@pytest.mark.parametrize("mean", [-3.0, -0.2, 0.5])
def test_one_virtual_step_gives_the_moments_of_quadrature(mean):
    def moment(power):
        tilted = lambda z: stats.norm.pdf(z) * np.exp(-(min(mean + z, 0) ** 2) / 0.2)  # noqa: E731
        return integrate.quad(lambda z: z**power * tilted(z), -9, 9, points=[-mean])[0]

    shift, root = slopes._propagate(np.ones((1, 1, 1)), np.array([[mean]]), 0.1)
    assert shift.item() == pytest.approx(moment(1) / moment(0), abs=0.01)
    assert root.item() ** 2 == pytest.approx(moment(2) / moment(0) - shift.item() ** 2, abs=0.03)


def test_functions_and_medians_obey_within_the_data_and_beyond(rng, tmp_path):
    X = pd.DataFrame(rng.random((25, 3)), columns=list("abc"))
    y = np.minimum(X["a"], 0.4) + X["c"] + rng.normal(0, 0.05 + 0.3 * X["a"])
    model = bm.BNNRegressor(monotonic_cst={"a": 1, 1: -1}, effort=0.3).fit(X, y)
    assert not any("contradicts" in doubt for doubt in model.doubts_)
    model.save(tmp_path / "m.bnn")
    model = bm.load(tmp_path / "m.bnn")
    assert model.monotonic_cst == {"a": 1, 1: -1}
    functions = model.sample_functions(40)
    for rows in (
        pd.DataFrame({"a": ALONG, "b": 0.3, "c": 0.9}),
        pd.DataFrame({"a": 1.7, "b": ALONG[::-1], "c": np.nan}),
        pd.DataFrame({"a": ALONG, "b": np.nan, "c": -2.0}),
    ):
        assert np.diff(functions(rows)).min() > -1e-9
        for noise in (True, False):
            assert np.diff(model.predict_dist(rows, noise).ppf(0.5)).min() > -1e-6
    assert np.abs(model.predict(X) - y).mean() < 0.8 * np.abs(y - y.mean()).mean()


def test_two_classes_obey(rng):
    X = rng.random((60, 2))
    y = np.where(rng.random(60) < 0.8 - 0.6 * X[:, 0], "pass", "fail")
    model = bm.BNNClassifier(monotonic_cst=[-1, 0], effort=0.3).fit(X, y)
    rows = np.c_[ALONG, np.full(len(ALONG), 0.8)]
    for chances in (model.predict_proba(rows), model.model_.draw(20)(rows)):
        assert np.diff(chances[..., 1]).max() < 1e-9
        assert np.ptp(chances[..., 1]) > 0.2


def test_a_contradiction_names_its_input(rng, tmp_path):
    table = pd.DataFrame(rng.random((30, 2)), columns=["heat", "load"])
    table["life"] = 5 - table["heat"] - table["load"] + rng.normal(0, 0.05, 30)
    table.to_csv(path := tmp_path / "t.csv", index=False)
    options = ("--target", "life", "--effort", 0.3, "--out", tmp_path / "m.bnn")
    said = run("fit", path, *options, "--increasing", "heat", "--decreasing", "load").err
    assert "contradicts that 'life' only rises with 'heat'" in said
    assert "with 'load'" not in said
    both = ("--increasing", "heat", "--decreasing", "Heat")
    assert "cannot be both" in run("fit", path, *options, *both, status=2).err


@pytest.mark.parametrize(
    ("signs", "message"),
    [
        ({"a": 2}, "one direction"),
        ({"z": 1}, "no column 'z'"),
        ({"wood": 1}, "holds no numbers"),
        ([1, 0], "one entry for each of the 7"),
        (dict.fromkeys("abcdef", 1), "At most 5"),
    ],
)
def test_bad_directions_are_refused(rng, signs, message):
    X = pd.DataFrame(rng.random((12, 6)), columns=list("abcdef")).assign(wood=["oak", "ash"] * 6)
    with pytest.raises(ValueError, match=message):
        bm.BNNRegressor(monotonic_cst=signs).fit(X, rng.random(12))


def test_three_classes_have_no_direction(rng):
    with pytest.raises(ValueError, match="needs two classes"):
        bm.BNNClassifier(monotonic_cst=[1]).fit(rng.random((12, 1)), list("abc") * 4)
