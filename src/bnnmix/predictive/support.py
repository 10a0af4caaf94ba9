"""The values that a target can take, and what each says about its Gaussian variable z."""

import math
from dataclasses import dataclass

import numpy as np

from bnnmix.predictive.warps import WARPS
from bnnmix.runtime.checks import Array

# A flag of ±1 says that the true value is at least, or at most, y. Twice that excludes y itself.
STRICTLY = 2


@dataclass(frozen=True)
class Support:
    """y is z through the transform's inverse, rounded to a grid and clipped to its bounds.

    Attributes:
        step: The grid is `origin` plus whole multiples of this; 0 for none. Bounds lie on it.
        low_reach, high_reach: Without a grid, a value this close to a bound counts as the bound.
            Only so can an end of a transform's range, such as 0 under the log, hold any mass.
    """

    transform: str | None = None
    low: float = -math.inf
    high: float = math.inf
    step: float = 0.0
    origin: float = 0.0
    low_reach: float = 0.0
    high_reach: float = 0.0

    def observe(self, z: Array) -> Array:
        """The value that is recorded for z."""
        y = WARPS[self.transform].to_y(z)
        if self.step:
            y = self.origin + self.step * np.ceil((y - self.origin) / self.step - 0.5)
        y = np.where(y <= self.low + self.low_reach, self.low, y)
        return np.where(y >= self.high - self.high_reach, self.high, y)

    def intervals(self, y: Array, censored: Array | int = 0) -> tuple[Array, Array]:
        """The ends of z's interval for each recorded value; they are equal for a measured one."""
        half, flags = self.step / 2, np.asarray(censored)
        lower = np.where(flags == STRICTLY, y + half, y - half)
        upper = np.where(flags == -STRICTLY, y - half, y + half)
        on_low, on_high = y <= self.low + self.low_reach, y >= self.high - self.high_reach
        upper = np.where(on_low, self.low + self.low_reach + half, upper)
        lower = np.where(on_high, self.high - self.high_reach - half, lower)
        lower = np.where((flags < 0) | (on_low & (flags < STRICTLY)), -np.inf, lower)
        upper = np.where((flags > 0) | (on_high & (flags > -STRICTLY)), np.inf, upper)
        with np.errstate(invalid="ignore"):
            return WARPS[self.transform].to_z(lower), WARPS[self.transform].to_z(upper)
