"""What each problem is. The files hold the data too, so they outlive NumPy's random streams."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from bnnmix.candidates.given import Candidates
from bnnmix.model import priors
from bnnmix.model.network import Network
from bnnmix.runtime.checks import Array

# X, y and X_test.
Rows: TypeAlias = tuple[Array, Array, Array]
_TEST_ROWS, _MANY_TEST_ROWS = 15, 60


class Recipe(NamedTuple):
    description: str
    network: Network
    noise_var: float | None
    rows: Callable[[], Rows]
    likelihood: str = "gaussian"
    modes: str | None = "one"
    logit_scale: float | None = None
    planted: Callable[[], Candidates] | None = None  # a start in a mode that few others find


def _plane(reach: float) -> Array:
    """The origin, and then a spiral out from it."""
    turns = np.arange(_TEST_ROWS)
    radii, angles = reach * np.sqrt(turns / turns[-1]), np.pi * (3 - np.sqrt(5)) * turns
    return np.c_[radii * np.cos(angles), radii * np.sin(angles)].round(2) + 0.0


def _corners(raised: float) -> Callable[[], Rows]:
    X = np.array([[1.0, 1.0], [-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]])
    return lambda: (X, X.prod(axis=1) + raised, _plane(2.0))


def _diagonal() -> Rows:
    x = np.array([-1.5, -0.5, 0.5, 1.5])
    return np.c_[x, x], np.array([-0.6, 0.8, 0.7, -0.5]), _plane(2.0)


def _curve(
    function: Callable[[Array], Array], x: Array, noise: float, low: float, high: float
) -> Callable[[], Rows]:
    def rows() -> Rows:
        y = function(x) + noise * np.random.default_rng(0).standard_normal(len(x))
        return x[:, None], y.round(3), np.linspace(low, high, _TEST_ROWS)[:, None]

    return rows


def _one_input_matters() -> Rows:
    rng = np.random.default_rng(0)
    X, X_test = np.split(rng.standard_normal((6 + _TEST_ROWS, 3)).round(2), [6])
    return X, (np.tanh(2 * X[:, 0]) + 0.1 * rng.standard_normal(6)).round(3), X_test


def _band() -> Rows:
    x = np.linspace(-2, 2, 6)
    return (
        x[:, None],
        np.where(np.abs(x) < 1, 1.0, -1.0),
        np.linspace(-3.5, 3.5, _TEST_ROWS)[:, None],
    )


def _standard_normal() -> Rows:
    rng = np.random.default_rng(0)
    X, X_test = np.split(rng.standard_normal((7 + _TEST_ROWS, 10)), [7])
    y = rng.standard_normal(7)
    return X, (y - y.mean()) / y.std(), X_test


def _moons() -> Rows:
    from sklearn.datasets import make_moons

    X, y = make_moons(150, noise=0.3, random_state=0)
    return (X - X.mean(axis=0)).round(3), y, _plane(2.0)


def _iris() -> Rows:
    from sklearn.datasets import load_iris

    X, y = load_iris(return_X_y=True)
    X, held = ((X - X.mean(axis=0)) / X.std(axis=0)).round(3), np.arange(150) % 10 == 0
    return X[~held], y[~held], X[held]


def _signs() -> Rows:
    rng = np.random.default_rng(0)
    X, X_test = np.split(rng.choice([-1.0, 1.0], (250 + _TEST_ROWS, _PARITY.inputs)), [250])
    return X, (X[:, :_SIGNS].prod(axis=1) + rng.normal(0, 0.2, len(X))).round(3), X_test


def _diabetes() -> Rows:
    from sklearn.datasets import load_diabetes

    table = np.column_stack(load_diabetes(return_X_y=True))[: 120 + _MANY_TEST_ROWS]
    table = ((table - table[:120].mean(axis=0)) / table[:120].std(axis=0)).round(3)
    return table[:120, :-1], table[:120, -1], table[120:, :-1]


def _surface() -> Rows:
    """A third of the test rows lie twice as far out as the training rows."""
    rng = np.random.default_rng(0)
    X, X_test = np.split(rng.standard_normal((100 + _MANY_TEST_ROWS, 4)).round(2), [100])
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 2 + rng.normal(0, 0.2, len(X))
    return X, y.round(3), X_test * np.resize([1, 1, 2], (_MANY_TEST_ROWS, 1))


def _counting_network() -> Candidates:
    """Each unit switches at one more plus sign, so that a readout can alternate."""
    weights = np.zeros((1, _PARITY.inputs, _SIGNS))
    weights[:, :_SIGNS] = 1.0
    return Candidates(_PARITY, [weights], [np.arange(1.0 - _SIGNS, _SIGNS, 2)[None]])


_SIGNS = 5
_PARITY = Network(16, (_SIGNS,), "tanh", 10, 4, 4, 1)
_TWO_RANGES = np.r_[np.linspace(-2.5, -0.8, 200), np.linspace(0.8, 2.5, 200)].round(3)
_XOR = Network(2, (2,), "tanh", 4, 2, 4, 1)
_RELU = Network(1, (4,), "relu", 2, 1, 4, 1)
_CLUSTERS = np.array([-2.0, -1.6, -1.2, 1.2, 1.6, 2.0])

RECIPES = {
    "xor": Recipe(
        "two equal modes, which four rows cannot tell apart",
        _XOR,
        0.01,
        _corners(0.0),
        modes="several",
    ),
    "lopsided": Recipe("two modes of unequal mass", _XOR, 0.01, _corners(0.7), modes="several"),
    "diagonal": Recipe("rows on a line, and test rows off it", _XOR, 0.01, _diagonal),
    "gap": Recipe(
        "a gap between two clusters of rows",
        _RELU,
        0.01,
        _curve(lambda x: np.sin(2 * x), _CLUSTERS, 0.1, -2.1, 2.1),
    ),
    "extrapolation": Recipe(
        "ReLU units far beyond their rows",
        _RELU,
        0.01,
        _curve(lambda x: 1.5 * x**2 - 0.5, np.linspace(-1, 1, 6), 0.1, -4.2, 4.2),
    ),
    "deep": Recipe(
        "three hidden layers, on a step",
        Network(1, (2, 2, 2), "tanh", 4, 0.5, 2, 1),
        0.01,
        _curve(np.sign, np.linspace(-1.5, 1.5, 6), 0.1, -2.8, 2.8),
    ),
    "heavy-tails": Recipe(
        "Student-t weights, where one input of three matters",
        Network(3, (2,), "tanh", 1, 0.5, 2, 0.5, weight_prior=priors.StudentT(dof=2)),
        0.01,
        _one_input_matters,
    ),
    "classes": Recipe("one class in a band inside another", _RELU, 0.09, _band, logit_scale=4.0),
    "paper": Recipe(
        "Fisher and Marzouk's setting at d = 10, n = 7 and p = 17",
        Network(10, (17,), "relu", 2 * np.pi / (np.pi - 1)),
        0.01,
        _standard_normal,
    ),
    "wave": Recipe(
        "400 noisy rows of a curve, with a gap",
        Network(1, (8,), "tanh", 2, 1, 4, 1),
        0.25,
        _curve(lambda x: np.sin(1.5 * x), _TWO_RANGES, 0.5, -3.5, 3.5),
    ),
    "moons": Recipe(
        "two interlocking classes, under a Bernoulli likelihood",
        Network(2, (8,), "tanh", 4, 1, 16, 1),
        None,
        _moons,
        "bernoulli",
    ),
    "iris": Recipe(
        "Anderson's irises, under a softmax likelihood",
        Network(4, (8,), "tanh", 2, 1, 9, 1),
        None,
        _iris,
        "softmax",
    ),
    "parity": Recipe(
        "a product of five signs among sixteen, which few starts find",
        _PARITY,
        0.04,
        _signs,
        modes="several",
        planted=_counting_network,
    ),
    "diabetes": Recipe(
        "120 real patients, and ten times as many weights",
        Network(10, (100,), "tanh", 1, 0.5, 1, 0.5),
        0.5,
        _diabetes,
        modes=None,
    ),
    "surface": Recipe(
        "two wide layers on a curved surface, with test rows far outside it",
        Network(4, (32, 32), "tanh", 2, 0.5, 2, 0.5),
        0.04,
        _surface,
        modes=None,
    ),
}
