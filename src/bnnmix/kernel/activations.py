"""The activations of `network.py` on vectors, to the rounding error of either precision."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from llvmlite import ir
from numpy.polynomial import Chebyshev, Polynomial

from bnnmix.kernel.simd import DOUBLE, Lanes


def _horner(coefficients: Sequence[float], x: Lanes) -> Lanes:
    total = x.like(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = total.call("fmuladd", x, coefficient)
    return total


def exp(x: Lanes) -> Lanes:
    """eˣ, with x held within ±40."""
    width, mantissa, bias, terms = (64, 52, 1023, 14) if x.element == DOUBLE else (32, 23, 127, 8)
    # Activations are flat beyond this, and smaller values would turn into slow subnormals.
    x = x.where(">", 40, 40, x.where("<", -40, -40, x))
    # Adding this rounds to an integer, and leaves the biased exponent in the low bits.
    rounder = 1.5 * 2**mantissa + bias
    shifted = x.call("fmuladd", 1 / math.log(2), rounder)
    remainder = (shifted - rounder).call("fmuladd", -math.log(2), x)
    power = (shifted.convert("bitcast", ir.IntType(width)) << mantissa).convert(
        "bitcast", x.element
    )
    return _horner([1 / math.factorial(k) for k in range(terms)], remainder) * power


def _erf(z: Lanes) -> Lanes:
    x = z.call("fabs")
    x = x.where(">", 6, 6, x)
    # exp(x²)·erfc(x) is smooth in u = (3 − 2x) / (3 + x), which maps [0, 6] to [−1, 1].
    degree = 17 if z.element == DOUBLE else 9
    erfcx = np.vectorize(lambda x: math.exp(x * x) * math.erfc(x))
    fitted = Chebyshev.interpolate(lambda u: erfcx(3 * (1 - u) / (2 + u)), degree)
    scaled_tail = _horner(fitted.convert(kind=Polynomial).coef.real.tolist(), (3 - 2 * x) / (3 + x))
    return (1 - exp(x * x * -1) * scaled_tail).call("copysign", z)


ACTIVATIONS: dict[str, Callable[[Lanes], Lanes]] = {
    "relu": lambda z: z.where("<", 0, 0, z),
    "erf": _erf,
    "tanh": lambda z: 1 - 2 / (1 + exp(2 * z)),
    "silu": lambda z: z / (1 + exp(z * -1)),
    "gelu": lambda z: 0.5 * z * (1 + _erf(z * math.sqrt(0.5))),
}
