"""Increasing maps from a target y to the scale z on which its mixture is Gaussian."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from bnnmix.runtime.checks import Array


@dataclass(frozen=True)
class Warp:
    to_z: Callable[[Array], Array]  # ∓∞ at and beyond the ends of y's range
    to_y: Callable[[Array], Array]
    log_stretch: Callable[[Array], Array]  # log dy/dz, as a function of z
    log_stretch_slope: Callable[[Array], Array]
    moments: Callable[[Array, Array], tuple[Array, Array]]  # y's mean and variance from z's


def _log(y: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(y, 0.0))


def _exp(z: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.exp(z)


def _lognormal_moments(mean: Array, var: Array) -> tuple[Array, Array]:
    # Held where a square still fits a float, so that far extrapolation gives no NaN.
    centre = np.exp(np.minimum(mean + var / 2, 170.0))
    return centre, centre**2 * np.expm1(np.minimum(var, 340.0))


def _logistic_moments(mean: Array, var: Array) -> tuple[Array, Array]:
    # The trapezoid rule follows the sigmoid's step under a wide Gaussian; Gauss–Hermite does not.
    nodes = np.linspace(-8, 8, int(np.clip(24 * np.sqrt(var.max()), 33, 1025)))
    weights = special.softmax(-(nodes**2) / 2)
    std, middle = np.sqrt(var), special.expit(mean)
    first, second = np.zeros_like(middle), np.zeros_like(middle)
    for node, weight in zip(nodes, weights, strict=True):
        gap = special.expit(mean + std * node) - middle
        first += weight * gap
        second += weight * gap**2
    return middle + first, np.maximum(second - first**2, 0.0)


WARPS: dict[str | None, Warp] = {
    None: Warp(np.asarray, np.asarray, np.zeros_like, np.zeros_like, lambda m, v: (m, v)),
    "log": Warp(_log, _exp, np.asarray, np.ones_like, _lognormal_moments),
    "logit": Warp(
        lambda y: special.logit(np.clip(y, 0.0, 1.0)),
        special.expit,
        lambda z: special.log_expit(z) + special.log_expit(-z),
        lambda z: -np.tanh(z / 2),
        _logistic_moments,
    ),
}
