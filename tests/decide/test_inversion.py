import numpy as np
import pandas as pd
import pytest
from commands import run
from scipy import stats

import bnnmix as bm

X = pd.DataFrame({"x": np.linspace(0, 10, 120)})
# Exactly normal, so that the planted widths are those of the data.
NOISE = stats.norm.ppf((np.random.default_rng(0).permutation(120) + 0.5) / 120)
KNOWN = {"hours": 4, "solvent": "DMF"}


def width(found):
    return found.interval[1] - found.interval[0]


@pytest.fixture(scope="module")
def line(fit):
    return fit(X, 1 + 2 * X["x"] + 0.4 * NOISE, transform=None, effort=1)


def test_a_line_gives_the_classical_interval(line):
    found = bm.invert(line, 9.0)
    assert found.median == pytest.approx(4, abs=0.1)
    assert width(found) == pytest.approx(2 * 1.645 * 0.2, rel=0.2)
    assert (len(found.solutions), found.doubts) == (1, [])


def test_replicates_narrow_it(line):
    mean, each = bm.invert(line, 9.0, replicates=4), bm.invert(line, [8.7, 9.3, 8.9, 9.1])
    assert width(mean) == pytest.approx(1.645 * 0.2, rel=0.3)
    assert each.interval == pytest.approx(mean.interval, abs=0.04)


def test_a_precise_reading_is_resolved(fit):
    found = bm.invert(model := fit(X, 2 * X["x"] + 1e-4 * NOISE, transform=None), 8.1)
    low, high = model.predict_dist(pd.DataFrame({"x": [found.median]})).interval(0.9)
    assert found.interval[0] < 4.05 < found.interval[1]
    assert width(found) == pytest.approx((high - low)[0] / 2, rel=0.25)


def test_it_says_when_it_extrapolates(line):
    with pytest.warns(bm.TrustWarning, match="A solution lies beyond"):
        found = bm.invert(line, 23.0)
    assert found.interval[0] < 11 < found.interval[1]


def test_a_peak_has_two_solutions_or_none(reactor):
    with pytest.warns(bm.TrustWarning, match="Several values"):
        found = bm.invert(reactor, 51.75, "celsius", at=KNOWN)
    assert sorted(found.solutions["median"]) == pytest.approx([42, 82], abs=2.5)
    one = bm.invert(reactor, 51.75, "celsius", at=KNOWN, within=(20, 62))
    assert list(one.solutions["median"]) == pytest.approx([42], abs=2.5)
    with pytest.warns(bm.TrustWarning, match="No value of 'celsius'"):
        none = bm.invert(reactor, 70, "celsius", at=KNOWN)
    assert (none.median, none.interval, len(none.solutions)) == (None, None, 0)
    assert "no value" in none.summary()


def test_an_input_that_is_left_out_widens_it(fit, rng):
    rows = X.assign(other=rng.uniform(-1, 1, 120))
    model = fit(rows, X["x"] + rows["other"] + 0.1 * NOISE, transform=None)
    with pytest.warns(bm.DataWarning, match="no value for 'other'"):
        assert width(bm.invert(model, 5, "x")) == pytest.approx(1.8, rel=0.25)
    assert width(bm.invert(model, 5, "x", at={"other": 0})) < 0.5


def test_the_log_scale(fit):
    model = fit(X, np.exp(X["x"] / 2 + 0.1 * NOISE), transform="log", smooth=True, effort=0.5)
    for x in (2, 8):
        assert bm.invert(model, np.exp(x / 2)).interval == pytest.approx(
            (x - 0.33, x + 0.33), abs=0.15
        )
    with pytest.warns(bm.TrustWarning, match="rule out a reading of -1"):
        assert bm.invert(model, -1).median is None


def test_a_rounded_reading_is_a_stretch_and_one_at_a_bound_is_open(fit):
    y = np.round(X["x"] / 2 + 0.05 * NOISE).clip(None, 4)
    model = fit(X, y, bounds=(None, 4), step=1, transform=None)
    assert bm.invert(model, 2).interval == pytest.approx((3.1, 4.9), abs=0.3)
    with pytest.warns(bm.TrustWarning) as caught:
        assert bm.invert(model, 4).interval == pytest.approx((6.8, np.inf), abs=0.4)
    assert any("no limit" in str(warning.message) for warning in caught)


def test_a_fraction_keeps_its_mixture(blender):
    # With d as the balance, the result is 0.2 + 3 b + 0.4.
    with pytest.warns(bm.DataWarning, match="'d' will make up the rest"):
        found = bm.invert(blender, 1.5, "b", at={"a": 0.2, "c": 0.2})
    assert found.median == pytest.approx(0.3, abs=0.04)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Name one input"),
        ({"solve_for": "solvent"}, "Name one input"),
        ({"solve_for": "hours", "at": KNOWN}, "none to 'hours'"),
        ({"solve_for": "celsius", "within": (9, 1)}, "within must be"),
    ],
)
def test_bad_arguments_are_explained(reactor, options, message):
    with pytest.raises(ValueError, match=message):
        bm.invert(reactor, 50, **options)


def test_the_command_needs_no_training_rows(line, tmp_path):
    line.save(path := tmp_path / "line.bnn", data=False)
    out = run("invert", path, "--solve-for", "x", "--reading", 9, "--plot", tmp_path / "x.png").out
    assert float(out.split()[1]) == pytest.approx(bm.invert(line, 9).median, abs=0.01)
    assert (tmp_path / "x.png").read_bytes().startswith(b"\x89PNG")
    assert "LOW:HIGH" in run("invert", path, "--reading", 9, "--within", 3, status=2).err
