"""What each problem is. The files hold the data too, so they outlive NumPy's random streams."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from bnnmix.model import priors
from bnnmix.model.network import Network
from bnnmix.runtime.checks import Array

# X, y and X_test.
Rows: TypeAlias = tuple[Array, Array, Array]
_TEST_ROWS = 15


class Recipe(NamedTuple):
    description: str
    network: Network
    noise_var: float
    rows: Callable[[], Rows]
    classes: bool = False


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


_XOR = Network(2, (2,), "tanh", 4, 2, 4, 1)
_RELU = Network(1, (4,), "relu", 2, 1, 4, 1)
_CLUSTERS = np.array([-2.0, -1.6, -1.2, 1.2, 1.6, 2.0])

RECIPES = {
    "xor": Recipe("two equal modes, which four rows cannot tell apart", _XOR, 0.01, _corners(0.0)),
    "lopsided": Recipe("two modes of unequal mass", _XOR, 0.01, _corners(0.7)),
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
    "classes": Recipe("one class in a band inside another", _RELU, 0.09, _band, classes=True),
}
