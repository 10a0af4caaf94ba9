"""Fisher and Marzouk's setting: one ReLU layer without biases, on standard normal inputs."""

from typing import NamedTuple

import numpy as np

import bnnmix as bm
from bnnmix.papers.sweep import PAPER_WEIGHT_VAR, draw_data, standardised
from bnnmix.runtime.checks import Array

NOISE_VAR = 0.01
NOISE_VARS = (NOISE_VAR, 1e-4)
_RATIOS = (0.5, 0.7, 1.0, 1.4, 2.0)
# A peak of the density counts as a mode if it holds this much of the mass.
MODE_MASS = 0.05


def sizes(d: int) -> list[int]:
    """The values of n, and of p, in the paper's heatmaps."""
    return [round(ratio * d) for ratio in _RATIOS]


def network(d: int, p: int) -> bm.Network:
    return bm.Network(d, (p,), weight_var=PAPER_WEIGHT_VAR)


def data(teacher: str, seed: int, d: int, n: int) -> tuple[Array, Array, Array, Array]:
    """X and y, then 100 test rows of each. y is standardised on the training rows."""
    X, y, X_test, y_test = draw_data(teacher, seed, n, d)
    return X, standardised(y), X_test, (y_test - y.mean()) / y.std()


def mode_counts(dist: bm.Mixture) -> Array:
    """The paper's prior is discrete, so its mixture is exact, and every trough is real."""
    return np.array([len(peaks) for peaks in dist.modes(MODE_MASS, drawn=False)])


def readout(features: Array, y: Array) -> Array:
    """The posterior mean of the last layer's weights, for one candidate's (n, p) features."""
    ridge = NOISE_VAR * features.shape[1] * np.eye(len(y))
    return features.T @ np.linalg.solve(features @ features.T + ridge, y)


class Teacher(NamedTuple):
    """A network of four ReLU units without biases, whose mean square is 1."""

    inner: Array
    last: Array

    @classmethod
    def draw(cls, rng: np.random.Generator, d: int) -> "Teacher":
        inner, last = rng.standard_normal((d, 4)), rng.standard_normal(4)
        f = cls(inner, last)(rng.standard_normal((2000, d)))
        return cls(inner, last / np.sqrt(np.mean(f**2)))

    def __call__(self, X: Array) -> Array:
        return np.maximum(X @ self.inner, 0) @ self.last


def scores(dist: bm.Mixture, f: Array, rng: np.random.Generator) -> dict[str, float]:
    """Variance and error leave out the noise, which is a floor that no amount of data lowers."""
    y = f + np.sqrt(NOISE_VAR) * rng.standard_normal(len(f))
    return {
        "variance": float(np.median(dist.var())) - NOISE_VAR,
        "test_error": np.mean((dist.mean() - f) ** 2),
        "coverage": np.mean(np.abs(dist.cdf(y) - 0.5) <= 0.45),
    }
