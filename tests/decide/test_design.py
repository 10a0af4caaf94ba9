import io
import itertools

import numpy as np
import pandas as pd
import pytest
from commands import run
from scipy import optimize, stats

import bnnmix as bm

BLEND = ["a + b + c == 1"]


def cube(inputs, ends=(-1.0, 1.0)):
    return dict.fromkeys("abcdefghijklmnop"[:inputs], ends)


def columns(runs, squares=True, products=True):
    X = np.asarray(runs, float).T
    pairs = [a * b for a, b in itertools.combinations(X, 2) if products]
    return np.column_stack([np.ones(len(runs)), *X, *pairs, *(X**2)[: len(X) * squares]])


def efficiency(matrix, best):
    """`best` is the determinant of the best design's information, a run."""
    return (np.linalg.det(matrix.T @ matrix / len(matrix)) / best) ** (1 / matrix.shape[1])


def said(runs):
    return " ".join(runs.attrs["notes"])


@pytest.mark.parametrize(
    ("inputs", "count", "kind", "claim"),
    [
        (2, 13, "composite", "all main effects, products and squares"),
        (3, 15, "box-behnken", "all main effects, products and squares"),
        (3, 8, "factorial", "all main effects and products."),
        (5, 16, "factorial", "all main effects and products."),
        (4, 8, "factorial", "a:b = c:d"),
        (6, 13, "screening", "all main effects."),
        (11, 12, "screening", "partly aliased"),
        (3, 10, "factorial", "2 centre points"),
        (4, 22, "optimal", "all main effects, products and squares"),
        (3, 7, "factorial", "a = b:c"),
    ],
)
def test_auto_chooses_from_the_count_and_its_claim_is_true(inputs, count, kind, claim):
    runs = bm.design(cube(inputs), count)
    assert (runs.attrs["kind"], runs.shape) == (kind, (count, inputs))
    assert claim in said(runs)
    assert runs.abs().max(axis=None) == 1
    matrix = columns(runs, "and squares" in said(runs), "effects." not in said(runs))
    assert np.linalg.matrix_rank(matrix) == matrix.shape[1]


def test_a_seed_gives_the_order_and_nothing_else():
    first, again, other = (bm.design(cube(4), 16, seed=seed) for seed in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)
    assert set(map(tuple, other.to_numpy())) == set(itertools.product([-1, 1], repeat=4))


def test_the_effect_that_it_would_find_has_that_power():
    runs = bm.design(cube(3), 16, "factorial")
    size = float(said(runs).split("main effect of ")[1].split()[0])
    # The effect's standard error is 0.5, and the model with products leaves 9 degrees of freedom.
    assert stats.nct.sf(stats.t.ppf(0.95, 9), 9, size / 0.5) == pytest.approx(0.8, abs=0.04)


def test_optimal_designs_reach_the_best_known():
    # Box and Draper's six runs for a quadratic in two inputs.
    best = columns([(-1, -1), (1, -1), (-1, 1), (-0.1315, -0.1315), (1, 0.3945), (0.3945, 1)])
    found = columns(bm.design(cube(2), 6, "optimal"))
    assert efficiency(found, np.linalg.det(best.T @ best / 6)) > 0.95
    # A Hadamard matrix, as in Plackett and Burman's design, attains the bound of 1.
    assert efficiency(columns(bm.design(cube(11), 12, "optimal"), False, False), 1) > 0.95
    # Kiefer showed the {3, 2} lattice to be optimal for Scheffé's quadratic.
    found = columns(bm.design(cube(3, (0.0, 1.0)), 6, "optimal", constraints=BLEND), False)[:, 1:]
    assert efficiency(found, (1 / 64) ** 2 / 6**6) > 0.95


def test_a_constrained_design_is_as_good_as_a_continuous_search():
    runs = bm.design(cube(2), 8, constraints=["a + b <= 1", "a + b >= -0.5"])
    assert runs.attrs["kind"] == "optimal"
    assert runs.sum(axis=1).between(-0.5 - 1e-9, 1 + 1e-9).all()

    def loss(flat):
        matrix = columns(flat.reshape(-1, 2))
        return -np.linalg.slogdet(matrix.T @ matrix / 8)[1]

    band = optimize.LinearConstraint(np.kron(np.eye(8), [1, 1]), -0.5, 1)
    starts = np.random.default_rng(0).uniform(-0.25, 0.5, (12, 16))
    best = min(
        optimize.minimize(loss, x, bounds=[(-1, 1)] * 16, constraints=band).fun for x in starts
    )
    assert efficiency(columns(runs), np.exp(-best)) > 0.97


def test_categories_fixed_inputs_and_replicates():
    ranges = {
        "time": (80.0, 90.0),
        "solvent": ["DMF", "THF", "water"],
        "dry": [True, False],
        "n": 3,
    }
    runs = bm.design(ranges, 36, replicates=2)
    assert set(runs["time"]) == {80, 85, 90}
    assert runs["solvent"].value_counts().tolist() == [12, 12, 12]
    assert (runs["dry"].dtype, set(runs["n"])) == (bool, {3})
    assert runs.value_counts().min() >= 2


@pytest.mark.parametrize("low", [0.0, 0.1])
def test_a_mixture_is_a_lattice_above_its_lower_limits(low):
    runs = bm.design(cube(3, (low, 1.0)), 13, "mixture")
    np.testing.assert_allclose(runs.sum(axis=1), 1)
    assert (runs.min().tolist(), runs.max().tolist()) == ([low] * 3, [1 - 2 * low] * 3)
    assert len(runs.drop_duplicates()) == 10
    cut = bm.design({**cube(2, (0.0, 0.6)), "c": (0.1, 0.5)}, 10, "mixture")
    assert cut.attrs["kind"] == "optimal"
    np.testing.assert_allclose(cut.sum(axis=1), 1)
    assert np.linalg.matrix_rank(columns(cut, False)[:, 1:]) == 6


def test_blocks_confound_only_the_highest_product():
    runs = bm.design(cube(3), 8, blocks=2)
    assert runs["block"].tolist() == ["B1"] * 4 + ["B2"] * 4
    assert runs[list("abc")].prod(axis=1).groupby(runs["block"]).nunique().tolist() == [1, 1]
    assert "= blocks" in said(bm.design(cube(2), 4, blocks=2))


def test_space_filling_covers_each_range():
    runs = bm.design(cube(3, (0.0, 1.0)), 20, "space-filling")
    assert max(stats.kstest(own, "uniform").statistic for _, own in runs.items()) < 0.12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"count": 3}, "needs at least 4 different runs"),
        ({"count": 9, "kind": "composite"}, "needs at least 15 runs"),
        ({"kind": "factorial", "constraints": ["a < b"]}, "cannot keep to constraints"),
        ({"kind": "latin"}, "kind must be"),
        ({"count": 9, "replicates": 2}, "a multiple of replicates"),
        ({"constraints": ["a + b > 5"]}, "impossible"),
        ({"ranges": {"a": 1}}, "No input varies"),
        ({"ranges": {"a": ["x", "y"], **cube(0), "b": (0, 1)}, "kind": "composite"}, "category"),
    ],
)
def test_a_design_that_cannot_be_made_says_why(arguments, message):
    with pytest.raises(ValueError, match=message):
        bm.design(**{"ranges": cube(3)} | arguments)


def test_a_sheet_once_filled_in_gives_its_effects(tmp_path, rng):
    sheet, ranges = tmp_path / "runs.csv", ("--range", "time=80:90", "--range", "oil=DMF,THF")
    made = run("design", *ranges, "--count", 12, "--blocks", 2, "--target", "y", "--out", sheet)
    assert "D-optimal" in made.err
    runs = pd.read_csv(sheet)
    assert list(runs) == ["time", "oil", "block", "y"]
    runs["y"] = runs["time"] + 5 * (runs["block"] == "B2") + rng.normal(0, 0.3, 12)
    runs.to_csv(sheet, index=False)
    assert "--force" in run("design", *ranges, "--out", sheet, status=2).err
    files = ("--out", tmp_path / "effects.csv", "--plot", tmp_path / "effects.png")
    printed = run("effects", sheet, "--target", "y", "--group", "block", *files).out
    assert "DMF to THF" in printed
    table = pd.read_csv(tmp_path / "effects.csv", index_col="term")
    assert table.at["time", "effect"] == pytest.approx(10, abs=1)
    assert (tmp_path / "effects.png").stat().st_size > 5000
    european = run("design", "--range", "a=0.5:1.5", "--delimiter", ";", "--decimal", ",").out
    assert set(pd.read_csv(io.StringIO(european), sep=";", decimal=",")["a"]) == {0.5, 1, 1.5}
