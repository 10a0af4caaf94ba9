"""Gaussian mixtures in single precision, for work that needs many values of the CDF."""

from typing import NamedTuple

import numpy as np
from scipy import special

from bnnmix.predictive.gaussians import Gaussians
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

# Φ(z) = (1 + tanh(z p(z²))) / 2, to within 10⁻⁷ and 1.5 × 10⁻⁴. These are p's coefficients, highest
# first, fitted for the least greatest error. NumPy's tanh uses vector instructions; ndtr does not.
FINE = (1.756282e-9, -1.322664e-7, 3.964775e-6, -5.530632e-5, -3.259473e-5, 0.03633308, 0.79788494)
COARSE = (0.03528206, 0.7988014)
EXACT = ()
Series = tuple[float, ...]
# Work is done in pieces of this many numbers, which stay in the processor's cache.
_PIECE = 2**16
# Products of two such numbers, and of the result with a standard score, still fit.
_LARGEST = 1e18


def twice_normal_cdf(z: Array, series: Series) -> Array:
    """2 Φ(z) for float32. A series gives exactly 0 below about −5."""
    if not series:
        return 2 * special.ndtr(z)
    with np.errstate(over="ignore"):
        squares = z * z
        result = squares * series[0]
        for coefficient in series[1:-1]:
            result += coefficient
            result *= squares
        result += series[-1]
        result *= z
    np.tanh(result, out=result)
    result += 1
    return result


class RoughGaussians(NamedTuple):
    """Each row is shifted and scaled to about the standard normal before it is rounded."""

    centres: Array  # (rows,)
    scales: Array
    weights: Array  # (rows, K)
    lines: Array  # (rows, 2, K); a component's standard score at x is (x, 1) times its column

    @staticmethod
    def of(block: Gaussians) -> "RoughGaussians":
        centres = np.vecdot(block.weights, block.means)
        gaps = centres[:, None] - block.means
        # Absolute deviations, so that a light and very wide component does not set the scale.
        between = 1.25 * np.vecdot(block.weights, np.abs(gaps))
        scales = np.hypot(np.vecdot(block.weights, block.stds), between)
        scales = np.where(scales > 0, scales, 1.0)
        lines = np.empty((len(gaps), 2, gaps.shape[1]), np.float32)
        with np.errstate(divide="ignore", over="ignore"):
            np.divide(scales[:, None], block.stds, out=lines[:, 0])
            np.multiply(gaps, 1 / scales[:, None], out=lines[:, 1])
        np.clip(lines, -_LARGEST, _LARGEST, out=lines)
        lines[:, 1] *= lines[:, 0]
        return RoughGaussians(centres, scales, block.weights.astype(np.float32), lines)

    def tails(self, rows: Array, x: Array, sides: Array, series: Series) -> Array:
        """P(X ≤ x), or for side −1 P(X > x), at a line of the (len(rows), n) array x each."""
        x = np.clip((x - self.centres[rows, None]) / self.scales[rows, None], -_LARGEST, _LARGEST)
        points = (sides[:, None, None] * np.dstack([x, np.ones_like(x)])).astype(np.float32)
        result, count = np.zeros(x.shape), self.weights.shape[1]
        for part in spans(count, _PIECE // x.shape[1]):
            for piece in spans(len(x), _PIECE // (x.shape[1] * count)):
                piece_rows = rows[piece]
                each = twice_normal_cdf(points[piece] @ self.lines[piece_rows, :, part], series)
                result[piece] += (each @ self.weights[piece_rows, part, None])[..., 0]
        return result / 2

    def cdf_and_slopes(self, rows: Array, x: Array, series: Series) -> Array:
        """The CDF and its first two derivatives, at one standardised x for each of the rows."""
        selected = slice(None) if len(rows) == len(self.weights) else rows
        weights, (sharpness, offsets) = self.weights[selected], self.lines[selected].swapaxes(0, 1)
        z = sharpness * x[:, None].astype(np.float32)
        z += offsets
        np.clip(z, -9, 9, out=z)  # further out, the density reaches slow subnormal numbers
        heights = np.exp(z * z * -0.5)
        heights *= sharpness
        mass, density = np.vecdot(weights, twice_normal_cdf(z, series)), np.vecdot(weights, heights)
        z *= sharpness
        heights *= z
        divisors = np.array([[2], [np.sqrt(2 * np.pi)], [-np.sqrt(2 * np.pi)]])
        return np.array([mass, density, np.vecdot(weights, heights)]) / divisors
