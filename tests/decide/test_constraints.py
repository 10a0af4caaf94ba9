import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import stats

import bnnmix as bm
from bnnmix.decide.search.constraints import Constraint

NAMES, LEVELS = ["a", "b", "yield", "Temp (°C)", "In", "solvent"], {"solvent": ["DMF", "THF"]}
ROW = dict(zip(NAMES, np.array([[0.1], [0.2], [70], [60], [3], [1]]), strict=True))


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("a + b <= 0.3", True),
        ("a + b < 0.3", False),
        ("a + b = 0.3", True),
        ("a + b - 0.3 == 0", True),
        ("0 < a < b < 1e-1", False),
        ("-a * (b - 1) ≥ 0.08", True),
        ("Yield / Temp (°C) > 1 and `temp (°c)` != 61", True),
        ("In^2 in (4, 9)", True),
        ("solvent == 'thf'", True),
        ("solvent not in ['DMF', 'THF']", False),
        ("solvent != 'THF' or not a > b", True),
        ("a / (b - b) <= 1", False),
        ("(-a) ** 0.5 >= 0", False),
        ("a < 9 ** 9 ** 9", True),
    ],
)
def test_a_constraint_means_what_it_says(text, holds):
    assert (Constraint.parse(text, NAMES, LEVELS).violation(ROW)[0] == 0) == holds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a(1) > 0", "cannot be read"),
        ("a.b > 0", "cannot be read"),
        ("a[0] > 0", "cannot be read"),
        ("a + b", "cannot be read"),
        ("a > 0 # and b > 1", "cannot be read"),
        ("3a <= 4", "cannot be read"),
        ("", "cannot be read"),
        ("-" * 1900 + "a > 0", "cannot be read"),
        ("print('hello') > 0", "no column 'print'"),
        ("yeild > 3", "Did you mean 'yield'"),
        ("1 < 2", "names no column"),
        ("solvent > 1", "holds no numbers"),
        ("solvent != 'DMSO'", "no level 'DMSO'"),
    ],
)
def test_anything_else_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        Constraint.parse(text, NAMES, LEVELS)


def test_linear_parts_are_found():
    parts = Constraint.parse("1 <= (2*a - b) / 4 + 3 and a*b < 1", NAMES).linear_parts()
    assert list(parts) == [({"a": -0.5, "b": 0.25}, -np.inf, 2.0)]


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (["a + b >= 3"], r"'a \+ b >= 3' is impossible, given a from 0 to 1"),
        (["a + b == 1", "a + b <= 0.5"], r"impossible, given 'a \+ b == 1'"),
        (["2*n == 3"], "impossible.*whole numbers"),
        (["a * b > 2"], "seems impossible"),
    ],
)
def test_an_impossible_constraint_is_named(constraints, message):
    with pytest.raises(ValueError, match=message):
        bm.suggest(None, ranges={"a": (0, 1), "b": (0, 1), "n": range(5)}, constraints=constraints)


@pytest.mark.parametrize(("width", "total"), [(2, 1), (4, 1), (10, 1), (4, 100)])
@pytest.mark.parametrize("balance", [False, True])
def test_a_start_fills_the_region_under_a_limit(width, total, balance):
    names = [f"x{i}" for i in range(width + balance)]
    text = f"{' + '.join(names)} {'==' if balance else '<='} {total}"
    runs = bm.suggest(None, 30, ranges=dict.fromkeys(names, (0, total)), constraints=[text])
    # Where points are even, so is the share of the volume that lies under each one's sum.
    volumes = (runs.iloc[:, :width].sum(axis=1) / total) ** width
    assert stats.kstest(volumes, "uniform").statistic < 0.25


def test_a_sliver_and_sums_of_whole_numbers_are_found():
    ranges = {f"x{i}": (0, 1) for i in range(10)} | {name: range(101) for name in "pqr"}
    total = " + ".join(list(ranges)[:10])
    texts = [f"{total} == 1", "x0 + x1 >= 0.98", "p + q + r == 100", "2*p == 3*q"]
    runs = bm.suggest(None, 8, ranges=ranges, constraints=texts)
    np.testing.assert_allclose(runs.iloc[:, :10].sum(axis=1), 1, atol=1e-10)
    assert (runs["x0"] + runs["x1"] >= 0.98 - 1e-10).all()
    assert runs.eval("p + q + r == 100 and 2*p == 3*q").all()


@pytest.mark.filterwarnings("ignore::bnnmix.DataWarning")
@settings(max_examples=5, phases=[Phase.generate])
@given(
    seed=st.integers(0, 10**6),
    count=st.integers(1, 8),
    goal=st.sampled_from(["max", 1.5, "explore"]),
)
def test_every_suggestion_meets_its_constraints_and_none_repeats(blender, seed, count, goal):
    rng, names = np.random.default_rng(seed), list("abcd")
    inside, prices = rng.dirichlet(np.full(4, 3.0)), rng.integers(-9, 10, 4)
    low, high = inside * rng.uniform(0, 0.8, 4), inside + rng.uniform(0.05, 0.5, 4)
    budget, most = prices @ inside + rng.uniform(0.05, 1), inside[0] * inside[1] + 0.02
    cost = " + ".join(map("{}*{}".format, prices, names))
    options = {
        "ranges": dict(zip(names, zip(low, high, strict=True), strict=True)),
        "constraints": [f"{cost} <= {budget}", f"a * b < {most}"],
    }
    pending = bm.suggest(blender, 2, goal, **options)
    runs = bm.suggest(blender, count, goal, pending=pending, **options)
    points = np.vstack([pending[names], runs[names]])
    assert len(np.unique(points, axis=0)) == count + 2
    assert ((points >= low) & (points <= high)).all()
    assert (points @ prices <= budget + 1e-9).all()
    assert (points[:, 0] * points[:, 1] < most).all()
    np.testing.assert_allclose(points.sum(axis=1), 1, atol=1e-10)
