"""The covariance of a network's functions, as every hidden layer becomes infinitely wide.

Each activation has a formula for E[σ(u)σ(v)], given u's variance a, v's variance b and their
covariance c. They are written over an array namespace, so that JAX can differentiate them.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, stats

from bnnmix.model.network import Network
from bnnmix.runtime.checks import Array

# This many nodes give the logistic function to 2 in 10⁶, at every argument.
_NODES = 6


class Variances(NamedTuple):
    """A network's prior variances, as numbers that can be fitted."""

    weight_var: Any
    bias_var: Any
    readout_var: Any
    readout_bias_var: Any

    @staticmethod
    def of(network: Network) -> "Variances":
        return Variances(*(getattr(network, name) for name in Variances._fields))


def _held(xp: Any, value: Any) -> Any:
    if xp is np:
        return value
    import jax

    return jax.lax.stop_gradient(value)


def _relu(xp: Any, a: Any, b: Any, c: Any) -> Any:
    root_a, root_b = (xp.sqrt(xp.maximum(variance, 1e-150)) for variance in (a, b))
    size = root_a * root_b
    # The formula is stationary in the angle. Holding the angle fixed therefore gives the right
    # gradient, and a finite one for parallel rows, where the arccosine's slope is infinite.
    cosine = _held(xp, xp.clip(c / size, -1.0, 1.0))
    sine = xp.sqrt((1 - cosine) * (1 + cosine))
    return (size * sine + (np.pi - xp.arccos(cosine)) * c) / (2 * np.pi)


def _determinant(xp: Any, a: Any, b: Any, c: Any) -> Any:
    return 1 + a + b + xp.maximum(a * b - c**2, 0.0)


def _signs(xp: Any, a: Any, b: Any, c: Any) -> Any:
    """For σ = 2Φ − 1. This is the arcsine kernel, in a form with no infinite slope."""
    return 2 / np.pi * xp.arctan(c / xp.sqrt(_determinant(xp, a, b, c)))


def _gelu(xp: Any, a: Any, b: Any, c: Any) -> Any:
    """By Stein's lemma, twice, from the arcsine kernel."""
    root = xp.sqrt(_determinant(xp, a, b, c))
    slopes = a * b + c**2 * (1 - a / (1 + a) - b / (1 + b))
    return c / 4 + (c * xp.arctan(c / root) + slopes / root) / (2 * np.pi)


@functools.cache
def _logistic_rule() -> tuple[Array, Array]:
    """Slopes s and weights w, with sigmoid(z) ≈ Σ w Φ(s z).

    A logistic variable is a normal one times twice a Kolmogorov variable. This is Gaussian
    quadrature over the logarithm of that scale, so its error does not grow with z.
    """
    points = np.linspace(np.log(0.15), np.log(5.0), 2000)
    vector = np.sqrt(stats.kstwobign.pdf(np.exp(points)) * np.exp(points))
    basis = np.linalg.qr(vector[:, None] * np.vander(points, _NODES, increasing=True))[0]
    nodes, vectors = linalg.eigh(basis.T @ (points[:, None] * basis))
    return np.exp(-nodes) / 2, vectors[0] ** 2


def _tanh(xp: Any, a: Any, b: Any, c: Any) -> Any:
    rule = list(zip(*_logistic_rule(), strict=True))
    return sum(
        v * w * _signs(xp, 4 * s * s * a, 4 * t * t * b, 4 * s * t * c)
        for s, v in rule
        for t, w in rule
    )


def _silu(xp: Any, a: Any, b: Any, c: Any) -> Any:
    rule = list(zip(*_logistic_rule(), strict=True))
    return sum(
        v * w / (s * t) * _gelu(xp, s * s * a, t * t * b, s * t * c)
        for s, v in rule
        for t, w in rule
    )


_EXPECTATIONS: dict[str, Callable[..., Any]] = {
    "relu": _relu,
    "erf": lambda xp, a, b, c: _signs(xp, 2 * a, 2 * b, 2 * c),
    "tanh": _tanh,
    "silu": _silu,
    "gelu": _gelu,
}


def _through_layers(activation: str, prior: Variances, a: Any, b: Any, c: Any, xp: Any) -> Any:
    expect = functools.partial(_EXPECTATIONS[activation], xp)
    for weight_var, bias_var in zip(prior.weight_var, prior.bias_var, strict=True):
        a, b, c = (weight_var * moment + bias_var for moment in (a, b, c))
        a, b, c = expect(a, a, a), expect(b, b, b), expect(a, b, c)
    return prior.readout_var * c + prior.readout_bias_var


def limit_covariance(activation: str, prior: Variances, X: Any, other: Any, xp: Any = np) -> Any:
    """Shape (len(X), len(other))."""
    a, b = (X**2).mean(axis=1)[:, None], (other**2).mean(axis=1)
    return _through_layers(activation, prior, a, b, X @ other.T / X.shape[1], xp)


def limit_variance(activation: str, prior: Variances, X: Array) -> Array:
    """The diagonal of `limit_covariance`."""
    a = (X**2).mean(axis=1)
    return _through_layers(activation, prior, a, a, a, np)
