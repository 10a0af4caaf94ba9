"""The covariance of a network's functions, as every hidden layer becomes infinitely wide.

Each activation has a formula for E[σ(u)σ(v)], given u's variance a, v's variance b and their
covariance c. They are written over an array namespace, so that JAX can differentiate them.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from bnnmix.model.arrays import Tensor
from bnnmix.model.network import Network
from bnnmix.model.priors import Gaussian
from bnnmix.model.priors.base import WeightPrior
from bnnmix.runtime.checks import Array

# This many nodes give the logistic function to 2 in 10⁶, at every argument.
_NODES = 6
# How many settings of its weights' scales a first layer that is not Gaussian is averaged over.
_SCALE_POINTS = 256


class Variances(NamedTuple):
    """A network's prior variances, as numbers that can be fitted."""

    weight_var: Any
    bias_var: Any
    readout_var: Any
    readout_bias_var: Any
    weight_prior: WeightPrior = Gaussian()

    @staticmethod
    def of(network: Network) -> "Variances":
        if math.isinf(network.weight_prior.variance):
            raise ValueError(
                f"Under {network.weight_prior} the weights have no finite variance, so their sums "
                "have no Gaussian limit. Use lighter tails (dof above 2), or sample a wide network."
            )
        return Variances(*(getattr(network, name) for name in Variances._fields))


def _held(xp: ModuleType, value: Tensor) -> Tensor:
    if xp is np:
        return value
    import jax

    return jax.lax.stop_gradient(value)


def _relu(xp: ModuleType, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    root_a, root_b = (xp.sqrt(xp.maximum(variance, 1e-150)) for variance in (a, b))
    size = root_a * root_b
    # The formula is stationary in the angle. Holding the angle fixed therefore gives the right
    # gradient, and a finite one for parallel rows, where the arccosine's slope is infinite.
    cosine = _held(xp, xp.clip(c / size, -1.0, 1.0))
    sine = xp.sqrt((1 - cosine) * (1 + cosine))
    return (size * sine + (np.pi - xp.arccos(cosine)) * c) / (2 * np.pi)


def _determinant(xp: ModuleType, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return 1 + a + b + xp.maximum(a * b - c**2, 0.0)


def _signs(xp: ModuleType, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """For σ = 2Φ − 1. This is the arcsine kernel, in a form with no infinite slope."""
    return 2 / np.pi * xp.arctan(c / xp.sqrt(_determinant(xp, a, b, c)))


def _gelu(xp: ModuleType, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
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
    from scipy import linalg, stats

    points = np.linspace(np.log(0.15), np.log(5.0), 2000)
    vector = np.sqrt(stats.kstwobign.pdf(np.exp(points)) * np.exp(points))
    basis = np.linalg.qr(vector[:, None] * np.vander(points, _NODES, increasing=True))[0]
    nodes, vectors = linalg.eigh(basis.T @ (points[:, None] * basis))
    return np.exp(-nodes) / 2, vectors[0] ** 2


def _total(terms: Iterable[Tensor]) -> Tensor:
    return functools.reduce(operator.add, terms)


def _tanh(xp: ModuleType, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    rule = list(zip(*_logistic_rule(), strict=True))
    return _total(
        v * w * _signs(xp, 4 * s * s * a, 4 * t * t * b, 4 * s * t * c)
        for s, v in rule
        for t, w in rule
    )


def _silu(xp: ModuleType, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    rule = list(zip(*_logistic_rule(), strict=True))
    return _total(
        v * w / (s * t) * _gelu(xp, s * s * a, t * t * b, s * t * c)
        for s, v in rule
        for t, w in rule
    )


_EXPECTATIONS: dict[str, Callable] = {
    "relu": _relu,
    "erf": lambda xp, a, b, c: _signs(xp, 2 * a, 2 * b, 2 * c),
    "tanh": _tanh,
    "silu": _silu,
    "gelu": _gelu,
}


@functools.lru_cache(maxsize=8)
def _input_scales(prior: WeightPrior, inputs: int) -> Array:
    """Equally probable rows of squared scales, given which a first-layer unit is Gaussian.

    Each column takes every stratum once, so its mean is exactly the prior's variance.
    """
    strata = prior.squared_scales(_SCALE_POINTS)
    if len(strata) == 1:
        return np.full((1, inputs), strata[0])
    from scipy.stats import qmc

    count = len(strata)
    points = (qmc.Sobol(inputs, scramble=False).random(count) * count).astype(int)
    # A fixed digital shift, without which the largest scales of all inputs share a few points.
    shifts = (np.arange(inputs) * (math.sqrt(5) - 1) / 2 % 1 * count).astype(int)
    return strata[points ^ shifts]


def _through_layers(
    activation: str,
    prior: Variances,
    products: Callable[[Array], Sequence[Tensor]],
    inputs: int,
    xp: ModuleType,
) -> Tensor:
    """`products` gives the inputs' a, b and c, once the inputs' squares have been scaled."""
    expect = functools.partial(_EXPECTATIONS[activation], xp)
    gates = prior.weight_prior.gate_quadrature()

    def gated(*moments: Tensor) -> Tensor:
        if gates == [(1.0, 1.0)]:
            return expect(*moments)
        return _total(share * expect(*(gate**2 * m for m in moments)) for gate, share in gates)

    def layer(number: int, gain: float, moments: Sequence[Tensor]) -> Sequence[Tensor]:
        a, b, c = (gain * prior.weight_var[number] * m + prior.bias_var[number] for m in moments)
        return gated(a, a, a), gated(b, b, b), gated(a, b, c)

    # Widening leaves the first layer's sums as short as they were, so they keep the prior's shape.
    first, *others = scales = _input_scales(prior.weight_prior, inputs)
    moments = layer(0, 1.0, products(first))
    for row in others:
        moments = [_total(pair) for pair in zip(moments, layer(0, 1.0, products(row)), strict=True)]
    if others:
        moments = [total / len(scales) for total in moments]
    for number in range(1, len(prior.weight_var)):
        moments = layer(number, prior.weight_prior.variance, moments)
    return prior.readout_var * moments[2] + prior.readout_bias_var


def limit_covariance(
    activation: str, prior: Variances, X: Tensor, other: Tensor, xp: ModuleType = np
) -> Tensor:
    """Shape (len(X), len(other))."""

    def products(scales: Array) -> Sequence[Tensor]:
        shares = scales[:, None] / len(scales)
        return X**2 @ shares, (other**2 @ shares).T, (X * shares.T) @ other.T

    return _through_layers(activation, prior, products, X.shape[1], xp)


def limit_variance(activation: str, prior: Variances, X: Array) -> Array:
    """The diagonal of `limit_covariance`."""
    squares = X**2 / X.shape[1]
    return _through_layers(activation, prior, lambda scales: [squares @ scales] * 3, X.shape[1], np)
