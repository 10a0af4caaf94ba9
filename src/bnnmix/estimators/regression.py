"""Choose a regressor's likelihood and noise, sample, and settle what only a fit can show."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from bnnmix.estimators.supports import Found
from bnnmix.estimators.targets import TargetMap, copies, rounding_step
from bnnmix.estimators.training import Training
from bnnmix.model.likelihoods.intervals import middles
from bnnmix.model.noise import Noise
from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime.checks import Array

# As a share of the target's deviation.
LEAST_NOISE = 1e-4
_NOISE_SPREAD = 3.0
_CEILING = 4.4
_CONTRAST = 20.0
# On a grid, less noise than this many steps could not be told apart, and would stall the sampler.
_GRID_FLOOR = 0.1
# A grid is finer than matters if its step is below this many deviations of the noise.
_FINE_STEP = 0.15
# The model goes below zero if it gives that this chance on average, or ten times it at one row.
# On a grid a tenth of it is enough, since counts and ratings are seldom negative.
_BELOW_ZERO = 0.002
_PROBES = 200


@dataclass(frozen=True)
class Targets:
    """The rows that a fit uses, standardised. Arrays of two axes are (rows, targets)."""

    map: TargetMap
    kept: Array  # which of the training rows; copies count once
    lower: Array  # NaN in a gap, and equal to `upper` where measured
    upper: Array
    points: Array  # in each interval
    known_var: Array | None
    floor: Array  # (targets,), of the noise's deviation

    @staticmethod
    def of(training: Training, encoded: Array, found: list[Found], exact: bool) -> "Targets":
        """With `exact`, the values were set and not rounded, so the noise has no floor."""
        Y, gaps = training.y, np.isnan(training.y)
        flags = np.zeros(Y.shape, int) if training.censored is None else training.censored
        filled = np.where(gaps, np.nanmax(Y, axis=0), Y)
        ends = [own.support.intervals(filled[:, i], flags[:, i]) for i, own in enumerate(found)]
        lower, upper = np.where(gaps, np.nan, np.moveaxis(np.array(ends), 0, -1))
        points = middles(lower, upper)
        target_map = TargetMap.of(points, found[0].support.transform)
        lower, upper, points = (
            (z - target_map.centre) / target_map.scale for z in (lower, upper, points)
        )

        stretch = target_map.stretch(points)
        rounding = [
            _GRID_FLOOR * own.support.step
            or rounding_step(Y[:, i][flags[:, i] == 0]) / math.sqrt(12)
            for i, own in enumerate(found)
        ]
        floor = np.maximum(
            np.array(rounding) / np.median(stretch, axis=0) * (not exact), LEAST_NOISE
        )
        # A limit or a bound is the same in many rows by nature, and cannot collapse the noise.
        limited = (np.isinf(lower) | np.isinf(upper)).any(axis=1)
        settings = encoded
        if training.groups is not None:
            settings = np.c_[encoded, np.unique(training.groups, return_inverse=True)[1]]
        kept = np.ones(len(Y), bool)
        if not limited.all():
            kept[~limited] = ~copies(settings[~limited], Y[~limited], settings[limited])
        known = None if training.y_std is None else ((training.y_std / stretch) ** 2)[kept]
        return Targets(target_map, kept, lower[kept], upper[kept], points[kept], known, floor)

    def noise(self, components: int) -> Noise:
        ceiling = _CEILING
        if self.map.transform == "log":
            # A lognormal's mean grows as exp(σ²/2), so a rare wide component would set it.
            ceiling = float(np.clip(1 / self.map.scale.max(), 1.25, _CEILING))
        floor = tuple(self.floor)
        return Noise(Noise.scale, _NOISE_SPREAD, True, components, floor, False, ceiling, _CONTRAST)


class Review:
    """A fitted posterior at some of its own rows."""

    def __init__(self, targets: Targets, predict: Callable[[Array, bool], list[Mixture]]) -> None:
        """`predict(rows, noise)` gives standardised mixtures."""
        count = len(targets.points)
        self._rows = np.linspace(0, count - 1, min(count, _PROBES)).astype(int)
        self._targets, self._predict = targets, predict

    def were_set_exactly(self, left_out: Array) -> bool:
        """Whether rows left out are predicted better than rounding errors would allow."""
        targets = self._targets
        widths, seen = targets.upper - targets.lower, ~np.isnan(targets.points)
        closed = ~np.isinf(widths).any(axis=1)
        if targets.floor.max() <= 10 * LEAST_NOISE or closed.sum() < 0.5 * len(closed):
            return False
        # Rounding errors cost half a nat against a perfect score at the floor.
        on_grid = (widths > 0) & closed[:, None]
        best = np.where(
            on_grid, -np.log(np.where(on_grid, widths, 1)), -np.log(targets.floor) - LOG_2PI / 2
        )
        if np.mean((left_out - (best * seen).sum(axis=1))[closed]) < -0.15:
            return False
        # Within its step a rounded value is uniform, but one that was set is in the middle.
        rows, on_grid = self._rows, on_grid[self._rows]
        if not on_grid.any():
            return True
        means = np.column_stack([own.mean() for own in self._predict(rows, False)])
        misses = (means - targets.points[rows])[on_grid] / widths[rows][on_grid]
        return bool(len(misses) >= 20 and np.mean(misses**2) * 12 < 0.5)

    def settle(self, found: list[Found]) -> list[Found]:
        """Drop a grid that is fine beside the noise, and stop at zero if the model would not."""
        if not any(own.own_step or own.may_stop_at_zero for own in found):
            return found
        targets, settled = self._targets, []
        stretch = targets.map.stretch(targets.points[self._rows])
        zero = -targets.map.centre / targets.map.scale
        for i, (own, dist) in enumerate(zip(found, self._predict(self._rows, True), strict=True)):
            if own.own_step:
                # By the quartiles, which no rare wide component sets.
                noise = np.diff(dist.interval(0.5), axis=0)[0] / 1.349 * stretch[:, i]
                own = (
                    own.without_step() if own.support.step < _FINE_STEP * np.median(noise) else own
                )
            if own.may_stop_at_zero:
                below, limit = dist.cdf(zero[i]), _BELOW_ZERO / (10 if own.support.step else 1)
                own = own.with_zero() if max(below.mean(), below.max() / 10) > limit else own
            settled.append(own)
        return settled

    def bars_too_wide(self) -> list[float]:
        """For each target whose error bars exceed its scatter, by how many times."""
        targets, rows, ratios = self._targets, self._rows, []
        if targets.known_var is None:
            return []
        for i, dist in enumerate(self._predict(rows, False)):
            bars, errors = targets.known_var[rows, i], dist.mean() - targets.points[rows, i]
            used = (bars > 0) & (targets.lower[rows, i] == targets.upper[rows, i])
            squares = np.sum(errors[used] ** 2 / bars[used])
            freedom = np.sum(np.maximum(1 - dist.var()[used] / bars[used], 0))
            if squares < freedom / 2 and special.chdtr(freedom, squares) < 1e-3:
                ratios.append(math.sqrt(freedom / max(squares, 1e-12)))
        return ratios
