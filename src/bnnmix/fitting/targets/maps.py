"""Regression targets: their transforms and scales, and their error bars."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.warps import WARPS
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import TrustWarning, warn

_FAR_MEAN = 3.0  # deviations of the logarithm


@dataclass(frozen=True)
class TargetMap:
    """Each target is `centre + scale · t` on the scale of its transform."""

    transforms: Sequence[str | None]
    centre: Array
    scale: Array

    @staticmethod
    def of(z: Array, transforms: Sequence[str | None]) -> "TargetMap":
        """From values on the transforms' scales."""
        checks.require("y", z, ~(np.abs(z) > 1e100), "below 1e100 in size", "Change its units.")
        if np.isnan(z).all(axis=0).any():
            raise ValueError("No row of a target says anything of its value. Add measured rows.")
        reach = np.nanmax(z, axis=0) - np.nanmin(z, axis=0)
        centre, size = np.nanmean(z, axis=0), np.nanmax(np.abs(z), axis=0)
        if ((size > 0) & (size < 1e-100)).any():
            raise ValueError(
                "y is below 1e-100 in size, so its variance is lost. Change its units."
            )
        # A constant target offers no scale but its own size.
        scale = np.where(reach > 0, np.nanstd(z, axis=0), np.where(size > 0, size, 1.0))
        return TargetMap(transforms, centre, scale)

    def checked_mean(self, output: int, dist: Mixture) -> Array:
        """With a warning if one is far above the data only because of a lognormal's tail."""
        mean = dist.mean()
        if self.transforms[output] == "log":
            far = mean > np.exp(self.centre[output] + _FAR_MEAN * self.scale[output])
            if far.any() and (dist[far].sf(mean[far]) < 0.01).any():
                warn(
                    "Some means lie above 99 % of their distribution, since under the log "
                    "transform a far tail sets them. Use the median and the other quantiles.",
                    TrustWarning,
                )
        return mean

    def stretch(self, standard: Array) -> Array:
        """How many of y's units one standardised unit is worth, at (rows, targets) values."""
        z = np.nan_to_num(standard) * self.scale + self.centre
        logs = [
            WARPS[transform].log_stretch(z[:, i]) for i, transform in enumerate(self.transforms)
        ]
        return self.scale * np.exp(np.column_stack(logs))


def error_bars(y_std: ArrayLike, rows: int, outputs: int, needed: Array | bool = True) -> Array:
    """One number, one a row, or one for each row and target, as (rows, outputs)."""
    bars = checks.floats("y_std", y_std)
    if bars.shape not in ((), (rows,), (rows, 1), (rows, outputs)):
        raise ValueError(
            f"y_std must be one number or one for each of the {rows} rows, "
            f"but has shape {bars.shape}."
        )
    bars = np.where(
        needed, np.broadcast_to(bars.reshape(-1, *bars.shape[1:] or [1]), (rows, outputs)), 0
    )
    shown = bars[:, 0] if outputs == 1 else bars
    good = np.isfinite(shown) & (shown >= 0)
    checks.require("y_std", shown, good, "finite and zero or more", "Correct that value.")
    return bars


def wild(values: Array, ratio: float) -> Array:
    """Which few values are `ratio` times further from the median than all the others."""
    finite = np.isfinite(values)
    if finite.sum() < 10:
        return np.zeros(len(values), bool)
    median = np.quantile(values[finite], 0.5, method="nearest")
    distances = np.where(finite, np.abs(values / 2 - median / 2), 0.0)
    largest = np.sort(distances)[::-1][: max(1, finite.sum() // 50) + 1]
    jumps = np.flatnonzero((largest[:-1] / ratio > largest[1:]) & (largest[1:] > 0))
    return distances >= largest[jumps[-1]] if len(jumps) else np.zeros(len(values), bool)
