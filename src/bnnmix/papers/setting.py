"""Fisher and Marzouk's setting: one ReLU layer without biases, on standard normal inputs."""

import numpy as np

import bnnmix as bm
from bnnmix.papers.sweep import PAPER_WEIGHT_VAR, draw_data, standardised
from bnnmix.runtime.checks import Array

NOISE_VAR = 0.01
# A peak of the density counts as a mode if it holds this much of the mass.
MODE_MASS = 0.05


def network(d: int, p: int) -> bm.Network:
    return bm.Network(d, (p,), weight_var=PAPER_WEIGHT_VAR)


def data(teacher: str, seed: int, d: int, n: int) -> tuple[Array, Array, Array, Array]:
    """X and y, then 100 test rows of each. y is standardised on the training rows."""
    X, y, X_test, y_test = draw_data(teacher, seed, n, d)
    return X, standardised(y), X_test, (y_test - y.mean()) / y.std()


def mode_counts(dist: bm.Mixture) -> Array:
    return np.array([len(peaks) for peaks in dist.modes(MODE_MASS)])


def readout(features: Array, y: Array) -> Array:
    """The posterior mean of the last layer's weights, for one candidate's (n, p) features."""
    ridge = NOISE_VAR * features.shape[1] * np.eye(len(y))
    return features.T @ np.linalg.solve(features @ features.T + ridge, y)
