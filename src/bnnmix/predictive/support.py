"""The values that a target can take, and what each says about its Gaussian variable z."""

import functools
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.predictive.warps import WARPS, Warp
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array

# A flag of ±1 says that the true value is at least, or at most, y. Twice that excludes y itself.
STRICTLY = 2
# A value within this many steps of a grid point is on it.
_SLACK = 1e-6


@dataclass(frozen=True)
class Support:
    """y is z through the transform's inverse, rounded to a grid and clipped to its bounds.

    Attributes:
        step: The grid is `origin` plus whole multiples of this; 0 for none. Bounds lie on it.
        low_reach, high_reach: Without a grid, a value this close to a bound counts as the bound.
            Only so can an end of a transform's range, such as 0 under the log, hold any mass.
        low_inferred, high_inferred: Whether that end was chosen by a fit, and not by the user.
    """

    transform: str | None = None
    low: float = -math.inf
    high: float = math.inf
    step: float = 0.0
    origin: float = 0.0
    low_reach: float = 0.0
    high_reach: float = 0.0
    low_inferred: bool = False
    high_inferred: bool = False

    @staticmethod
    def given(
        transform: str | None, bounds: Sequence[float | None] | None, step: float | None
    ) -> "Support":
        """From a caller's arguments. The grid passes through the bounds, or else through 0."""
        low, high = read_bounds(bounds)
        size = 0.0 if step is None else checks.number("step", step)
        origin = next((end for end in (low, high) if math.isfinite(end)), 0.0) if size else 0.0
        if (
            size
            and math.isfinite(high)
            and abs(math.remainder(high - origin, size)) > size * _SLACK
        ):
            raise ValueError(
                f"The bounds {low:g} and {high:g} are not a whole number of steps of {size:g} "
                "apart. Change a bound or the step."
            )
        support = Support(checks.choice("transform", transform, WARPS), low, high, size, origin)
        if support.ends[0] >= support.ends[1]:
            raise ValueError(
                f"The {transform} transform gives no two values within the bounds {bounds!r}. "
                "Change the bounds or the step, or drop the transform."
            )
        return support

    @property
    def warp(self) -> Warp:
        return WARPS[self.transform]

    @functools.cached_property
    def ends(self) -> tuple[float, float]:
        """The least and greatest values: the bounds, held to the transform's range and the grid."""
        least, greatest = self.warp.to_y(np.array([-np.inf, np.inf]))
        low, high = np.array(max(self.low, least)), np.array(min(self.high, greatest))
        if self.step:
            low, high = self.ceil(low), self.floor(high)
        return float(low), float(high)

    @functools.cached_property
    def inner_ends(self) -> tuple[float, float]:
        """Before rounding and clipping, values beyond these are recorded as the ends."""
        low, high = self.ends
        return low + (self.step / 2 or self.low_reach), high - (self.step / 2 or self.high_reach)

    @functools.cached_property
    def z_ends(self) -> tuple[float, float]:
        """`inner_ends` on z's scale. An end holds mass if this is finite."""
        low, high = self.warp.to_z(np.array(self.inner_ends))
        return float(low), float(high)

    @property
    def is_smooth(self) -> bool:
        """Whether no single value holds mass."""
        return not self.step and self.z_ends == (-math.inf, math.inf)

    def unrounded(self) -> "Support":
        """That of the function behind the recorded values."""
        return replace(self, step=0.0, low_reach=0.0, high_reach=0.0)

    def observe(self, z: Array) -> Array:
        """The value that is recorded for z."""
        y = self.warp.to_y(z)
        if self.is_smooth:
            return y
        if self.step:
            y = self._point(np.ceil(self._steps(y) - 0.5))
        (low, high), (z_low, z_high) = self.ends, self.z_ends
        return np.where(z <= z_low, low, np.where(z >= z_high, high, np.clip(y, low, high)))

    def intervals(self, y: Array, censored: Array | int = 0) -> tuple[Array, Array]:
        """The ends of z's interval for each recorded value; they are equal for a measured one.

        A measured value counts as the nearest possible one. No interval is empty where a bound
        holds mass: what lies beyond the bound is taken to lie on it.
        """
        flags = np.asarray(censored)
        y = np.where(flags == 0, self.nearest(y), y)
        at_most, below = self.z_at_most(y), self.z_below(y)
        lower = np.minimum(np.where(flags == STRICTLY, at_most, below), self.z_ends[1])
        upper = np.maximum(np.where(flags == -STRICTLY, below, at_most), self.z_ends[0])
        return np.where(flags < 0, -np.inf, lower), np.where(flags > 0, np.inf, upper)

    def excludes(self, y: Array, censored: Array | int = 0) -> Array:
        """Whether each record lies wholly beyond a bound."""
        flags, (low, high), half = np.asarray(censored), self.ends, self.step / 2
        return ((y < low - half) & (flags <= 0)) | ((y > high + half) & (flags >= 0))

    def only_inferred(self, limit: float, side: int, inclusive: bool = False) -> str | None:
        """A sentence to say so, if only a fit's choice rules out values beyond this limit.

        Those are above it for side 1, and below it for -1. They may be `inclusive` of the limit.
        """
        end, holds_mass = self.ends[side > 0], math.isfinite(self.z_ends[side > 0])
        inferred = self.high_inferred if side > 0 else self.low_inferred
        if not inferred or side * (limit - end) < 0 or (limit == end and inclusive and holds_mass):
            return None
        cause = "the log scale" if side < 0 and math.isinf(self.low) else f"the bound at {end:g}"
        return (
            f"A value {'above' if side > 0 else 'below'} {limit:g} is ruled out only by "
            f"{cause}, which the fit inferred, so the model cannot tell its chance. If it can "
            "happen, fit again with bounds=None (--bounds none)."
        )

    def nearest(self, y: Array) -> Array:
        """The possible value that stands for y."""
        (low, high), (inner_low, inner_high) = self.ends, self.inner_ends
        rounded = self._point(np.ceil(self._steps(y) - 0.5)) if self.step else y
        return np.where(y <= inner_low, low, np.where(y >= inner_high, high, rounded))

    def z_at_most(self, y: Array) -> Array:
        """The z up to which the recorded value is y or less."""
        y = self.floor(y) if self.step else y
        return self._cut(y + self.step / 2, y < self.ends[0], y >= self.ends[1])

    def z_below(self, y: Array) -> Array:
        """The z up to which the recorded value is less than y."""
        y = self.ceil(y) if self.step else y
        return self._cut(y - self.step / 2, y <= self.ends[0], y > self.ends[1])

    def floor(self, y: Array) -> Array:
        """The grid point at or below y."""
        return self._point(np.floor(self._steps(y) + _SLACK))

    def ceil(self, y: Array) -> Array:
        return self._point(np.ceil(self._steps(y) - _SLACK))

    def _cut(self, y: Array, none: Array, every: Array) -> Array:
        z = self.warp.to_z(np.clip(y, *self.inner_ends))
        return np.where(none, -np.inf, np.where(every, np.inf, z))

    def _steps(self, y: Array) -> Array:
        return (y - self.origin) / self.step

    def _point(self, steps: Array) -> Array:
        """A grid point, as the float that its decimal digits would be read as."""
        y = self.origin + self.step * steps + 0.0  # adding 0 turns −0 into 0
        digits = max(_decimals(self.step), _decimals(self.origin))
        if digits > 22:  # beyond this a power of ten is not exact
            return y
        small = np.abs(y) < 2.0**52 / 10.0**digits
        return np.where(small, np.round(np.where(small, y, 0.0), digits) + 0.0, y)


@functools.cache
def _decimals(value: float) -> int:
    """How many digits follow the point; very many if the value is no short decimal."""
    _, digits, exponent = Decimal(f"{value:.14g}").normalize().as_tuple()
    return max(0, -int(exponent)) if len(digits) < 14 else 99


def read_bounds(bounds: Sequence[float | None] | None) -> tuple[float, float]:
    """A caller's (low, high), with ∓∞ for None."""
    if bounds is None:
        return -math.inf, math.inf
    pair = list(bounds) if isinstance(bounds, tuple | list | np.ndarray) else []
    if len(pair) == 2 and all(end is None or isinstance(end, numbers.Real) for end in pair):
        low = -math.inf if pair[0] is None else float(pair[0])
        high = math.inf if pair[1] is None else float(pair[1])
        if low < high:
            return low, high
    raise ValueError(
        f"bounds must be a lower and a higher number, such as (0, 100), not {bounds!r}. "
        "For an open end, pass None: (0, None)."
    )


def read_flags(censored: ArrayLike, true: int = STRICTLY) -> Array:
    """A caller's censoring flags, as integers. By default True is a run-out, beyond its cell."""
    flags = checks.floats("censored", censored)
    remedy = "Pass 1 where the true value is above y, -1 where it is below, and 0 where measured."
    checks.require("censored", flags, np.isin(flags, range(-2, 3)), "-1, 0 or 1", remedy)
    run_outs = all(isinstance(flag, bool | np.bool_) for flag in np.asarray(censored).flat)
    return (flags * (true if run_outs else 1)).astype(np.int8)
