"""Gaussian mixtures in single precision, for work that needs many values of the CDF."""

from typing import NamedTuple

import numpy as np

from bnnmix.predictive.gaussians import Gaussians
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

# Φ(z) = (1 + tanh(z p(z²))) / 2 to within 10⁻⁷. These are p's coefficients, highest first, fitted
# for the least greatest error. NumPy's tanh uses vector instructions, and SciPy's ndtr does not.
_SERIES = np.array(
    [1.756282e-9, -1.322664e-7, 3.964775e-6, -5.530632e-5, -3.259473e-5, 0.03633308, 0.79788494],
    np.float32,
)
# Work is done in pieces of this many numbers, which stay in the processor's cache.
_PIECE = 2**16
_LARGEST = 1e18


def twice_normal_cdf(z: Array) -> Array:
    """2 Φ(z) for float32. It is exactly 0 below about −5.5."""
    with np.errstate(over="ignore"):
        squares = z * z
        result = squares * _SERIES[0]
        for coefficient in _SERIES[1:-1]:
            result += coefficient
            result *= squares
        result += _SERIES[-1]
        result *= z
    np.tanh(result, out=result)
    result += 1
    return result


class RoughGaussians(NamedTuple):
    """Each row is shifted and scaled to about the standard normal before it is rounded."""

    centres: Array  # (rows,)
    scales: Array
    weights: Array  # (rows, K)
    means: Array
    sharpness: Array  # one over the deviation

    @staticmethod
    def of(block: Gaussians) -> "RoughGaussians":
        centres = np.vecdot(block.weights, block.means)
        gaps = block.means - centres[:, None]
        # Absolute deviations, so that a light and very wide component does not set the scale.
        between = 1.25 * np.vecdot(block.weights, np.abs(gaps))
        scales = np.hypot(np.vecdot(block.weights, block.stds), between)
        scales = np.where(scales > 0, scales, 1.0)
        with np.errstate(divide="ignore", over="ignore"):
            means = (gaps / scales[:, None]).astype(np.float32)
            sharpness = (scales[:, None] / block.stds).astype(np.float32)
        np.clip(means, -_LARGEST, _LARGEST, out=means)
        np.clip(sharpness, 1 / _LARGEST, _LARGEST, out=sharpness)
        return RoughGaussians(centres, scales, block.weights.astype(np.float32), means, sharpness)

    def tails(self, rows: Array, x: Array, sides: Array) -> Array:
        """P(X ≤ x), or for side −1 P(X > x), at a line of the (len(rows), n) array x each."""
        x = (x - self.centres[rows, None]) / self.scales[rows, None]
        x, sides = np.clip(x, -_LARGEST, _LARGEST).astype(np.float32), sides.astype(np.float32)
        result, count = np.zeros(x.shape), self.means.shape[1]
        for part in spans(count, _PIECE // x.shape[1]):
            for piece in spans(len(x), _PIECE // (x.shape[1] * count)):
                own = rows[piece]
                z = x[piece, :, None] - self.means[own, None, part]
                z *= self.sharpness[own, None, part] * sides[piece, None, None]
                result[piece] += (twice_normal_cdf(z) @ self.weights[own, part, None])[..., 0]
        return result / 2
