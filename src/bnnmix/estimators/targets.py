"""Regression targets: their transform and scale, their rounding, and rows that are copies."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.warps import WARPS
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import TrustWarning, warn
from bnnmix.runtime.storage import State

_DOMAINS = {"log": "above 0", "logit": "strictly between 0 and 1"}
_FAR_MEAN = 3.0  # deviations of the logarithm


@dataclass(frozen=True)
class TargetMap:
    """Each target is `centre + scale · t` on the scale of its transform."""

    transform: str | None
    centre: Array
    scale: Array

    @staticmethod
    def fit(Y: Array, transform: str | None) -> "TargetMap":
        z = WARPS[checks.choice("transform", transform, WARPS)].to_z(Y)
        if transform:
            what = f"{_DOMAINS[transform]} for the {transform} transform"
            remedy = "Shift or rescale the target, or fit without the transform."
            checks.require("y", Y.squeeze(), ~np.isinf(z.squeeze()), what, remedy)
        return TargetMap.of(z, transform)

    @staticmethod
    def of(z: Array, transform: str | None) -> "TargetMap":
        """From values on the transform's scale."""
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
        return TargetMap(transform, centre, scale)

    def to_state(self) -> State:
        return {"transform": self.transform, "centre": self.centre, "scale": self.scale}

    @staticmethod
    def from_state(state: State) -> "TargetMap":
        return TargetMap(state["transform"], state["centre"], state["scale"])

    def standardise(self, Y: Array) -> Array:
        return (WARPS[self.transform].to_z(Y) - self.centre) / self.scale

    def restore(self, standard: Array) -> Array:
        return WARPS[self.transform].to_y(standard * self.scale + self.centre)

    def checked_mean(self, output: int, dist: Mixture) -> Array:
        """With a warning if one is far above the data only because of a lognormal's tail."""
        mean = dist.mean()
        if self.transform == "log":
            far = mean > np.exp(self.centre[output] + _FAR_MEAN * self.scale[output])
            if far.any() and (dist[far].sf(mean[far]) < 0.01).any():
                warn(
                    "Some means lie above 99 % of their distribution, since under the log "
                    "transform a far tail sets them. Use the median and the other quantiles.",
                    TrustWarning,
                )
        return mean

    def stretch(self, standard: Array) -> Array:
        """How many of y's units one standardised unit is worth, at each value."""
        z = np.nan_to_num(standard) * self.scale + self.centre
        return self.scale * np.exp(WARPS[self.transform].log_stretch(z))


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


def rounding_step(y: Array) -> float:
    """The spacing of the grid that the values lie on; 0 if there is none."""
    values, counts = np.unique(y[~np.isnan(y)], return_counts=True)
    if 1 < len(values) <= counts.sum() / 4:
        # With this many ties the grid is plain to see. A few stray values must not hide it.
        commonest = np.argsort(-counts, kind="stable")
        enough = np.searchsorted(np.cumsum(counts[commonest]), 0.95 * counts.sum()) + 1
        usual = np.sort(values[commonest[: max(enough, 2)]])
        step = np.diff(usual).min()
        if np.allclose(np.diff(usual) / step, np.round(np.diff(usual) / step), rtol=0, atol=0.02):
            return float(step)
    if len(values) > 1:
        top = int(np.floor(np.log10(np.diff(values).min() * 1.001)))
        for power in range(top, top - 6, -1):
            multiples = values / 10.0**power
            if np.allclose(multiples, np.round(multiples), rtol=0, atol=1e-3):
                return 10.0**power
    return 0.0


def row_identities(rows: Array) -> Array:
    """An integer for each row; equal rows, gaps included, get the same one."""
    return np.unique(np.where(np.isnan(rows), np.inf, rows), axis=0, return_inverse=True)[1].ravel()


def copies(encoded: Array, Y: Array, limited: Array) -> Array:
    """Which rows repeat an earlier one whole, other than by chance.

    A copy looks like a second measurement without any error, and would drive the noise to zero.
    Replicates of a rounded target also agree now and then, and those must count. So
    must any beside replicates that differ, or beside `limited`, the inputs of censored rows.
    """
    inputs, others = np.split(row_identities(np.vstack([encoded, limited])), [len(encoded)])
    targets, settings = row_identities(Y), len(np.unique(inputs))
    first = np.unique(np.c_[inputs, targets], axis=0, return_index=True)[1]
    repeats = np.ones(len(Y), bool)
    repeats[first] = False
    if repeats.sum() >= 0.8 * (len(Y) - settings) and settings > 20:
        return repeats
    seen_nowhere_else = np.bincount(targets[first])[targets] == 1
    alone = np.bincount(np.r_[inputs[first], others])[inputs] == 1
    return repeats & alone & seen_nowhere_else & (2 * (targets.max() + 1) > len(first))
