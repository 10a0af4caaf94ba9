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
    # E[(y − centre)ⁿ; low < z < high] for n = 1 and 2, from z's (mean, std, low, high, centre).
    partial_moments: Callable[[Array, Array, Array, Array, Array], Array]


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


def log_normal_mass(low: Array, high: Array) -> Array:
    """log P(low < N(0, 1) ≤ high), taken in the lower tail, where the digits are."""
    mirrored = low > -high
    far, near = np.where(mirrored, -high, low), np.where(mirrored, -low, high)
    larger = special.log_ndtr(near)
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = larger + np.log(-np.expm1(special.log_ndtr(far) - larger))
    return np.where(np.isnan(logs), -np.inf, logs)


def _normal_part(mean: Array, std: Array, low: Array, high: Array, centre: Array) -> Array:
    gap = mean - centre

    def above(end: Array) -> Array:
        if np.isneginf(end).all():
            return np.array([gap, gap**2 + std**2])
        standard = np.clip((end - mean) / std, -40, 40)
        mass, height = (
            special.ndtr(-standard),
            std * np.exp(-(standard**2) / 2) / np.sqrt(2 * np.pi),
        )
        second = (gap**2 + std**2) * mass + (2 * gap + std * standard) * height
        return np.array([gap * mass + height, second])

    return above(low) if np.isposinf(high).all() else above(low) - above(high)


def _lognormal_part(mean: Array, std: Array, low: Array, high: Array, centre: Array) -> Array:
    a, b = (low - mean) / std, (high - mean) / std
    logs = (
        n * mean + (n * std) ** 2 / 2 + log_normal_mass(a - n * std, b - n * std) for n in range(3)
    )
    mass, first, second = (np.exp(np.minimum(log, 170.0 * n)) for n, log in enumerate(logs))
    return np.array([first - centre * mass, second - 2 * centre * first + centre**2 * mass])


def _logistic_part(mean: Array, std: Array, low: Array, high: Array, centre: Array) -> Array:
    a, b = (np.clip((end - mean) / std, -7, 7) for end in (low, high))
    count = int(np.clip(24 * std.max(initial=0.0), 36, 1024))
    moments = np.zeros((2, *mean.shape))
    for node, weight in zip(*special.roots_legendre(count), strict=True):
        standard = (a + b + (b - a) * node) / 2
        gap = special.expit(mean + std * standard) - centre
        part = weight * np.exp(-(standard**2) / 2) * gap
        moments += [part, part * gap]
    return moments * (b - a) / np.sqrt(8 * np.pi)


WARPS: dict[str | None, Warp] = {
    None: Warp(
        np.asarray, np.asarray, np.zeros_like, np.zeros_like, lambda m, v: (m, v), _normal_part
    ),
    "log": Warp(_log, _exp, np.asarray, np.ones_like, _lognormal_moments, _lognormal_part),
    "logit": Warp(
        lambda y: special.logit(np.clip(y, 0.0, 1.0)),
        special.expit,
        lambda z: special.log_expit(z) + special.log_expit(-z),
        lambda z: -np.tanh(z / 2),
        _logistic_moments,
        _logistic_part,
    ),
}
