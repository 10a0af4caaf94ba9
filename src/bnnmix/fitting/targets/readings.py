"""Targets under their readings, standardised, with the noise prior that suits them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from bnnmix.fitting.rows import Rows
from bnnmix.fitting.targets.far import Lone, far_group, lone_value, markers
from bnnmix.fitting.targets.grids import rounding_step
from bnnmix.fitting.targets.maps import TargetMap
from bnnmix.fitting.targets.supports import Open
from bnnmix.model.likelihoods.intervals import middles
from bnnmix.model.noise import Noise
from bnnmix.posterior.supports import restore_support, support_state
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.support import Support
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State
from bnnmix.tables.origin import named_rows

# As a share of the target's deviation.
LEAST_NOISE = 1e-4
_NOISE_SPREAD, _NOISE_TILT = 3.0, 1.0
_CEILING = 12.0
_CONTRAST = 20.0
# See `Noise.further`. The second component gives the noise its shape. The third is rarer and
# reaches further, for a tail that few rows or none have shown. Both lean downwards, as strengths
# do, and the logarithms of lives.
_FURTHER = (((-2.8, 1.5), (-0.2, 1.1), (0.1, 0.7)), ((-4.6, 1.3), (-0.5, 4.5), (1.4, 0.8)))
# On a grid, less noise than this many steps could not be told apart, and would stall the sampler.
_GRID_FLOOR = 0.1


@dataclass(frozen=True)
class Reading:
    """One way to take a target's numbers.

    Attributes:
        open: Which parts the user left to the evidence; None if a file does not say.
        piloted: Whether the evidence has been heard.
        rounding: The values' last digit, which gives the noise a floor; 0 if they are exact.
        far: Whether values beyond a wide gap are rare events, with a noise component of their own.
        scatter: Under the log, the most that the logarithm's noise may deviate; 0 if not known.
        unexplained: Under the log, the share of its variance that the pilot missed; 0 if not known.
        reasons: In plain words, what was chosen here that nobody asked for, and why.
    """

    support: Support
    open: Open | None
    rounding: float = 0.0
    lone: Lone | None = None
    far: bool = False
    scatter: float = 0.0
    reasons: tuple[str, ...] = ()
    piloted: bool = False
    unexplained: float = 0.0

    @staticmethod
    def at_face_value(
        column: pd.Series, flags: Array, support: Support, left: Open, keep: Array, notes: list[str]
    ) -> "Reading":
        """It refuses a marker and notes a lone value, unless they are among those to `keep`."""
        y = column.to_numpy()
        doubted = (flags == 0) & ~np.isin(y, keep)
        for value in y[markers(np.where(doubted, y, np.nan))][:1]:
            raise ValueError(
                f"{column.name!r} has {value:.10g} on {named_rows(column.index[y == value])}, far "
                f"from its other values. If that marks a gap, pass --missing {value:.10g}, or in "
                "Python drop those rows (among several targets, make it NaN). If it is real, pass "
                f"--keep {value:.10g}, or keep=[{value:.10g}]."
            )
        lone = lone_value(y)
        if lone := lone if lone and doubted[y == lone.value].all() else None:
            others, typed = column[y != lone.value], f"{lone.value:.10g}"
            way = "more" if lone.side > 0 else "less"
            notes.append(
                f"{column.name!r} runs from {others.min():g} to {others.max():g}, except on "
                f"{named_rows(column.index[y == lone.value])}, which has {typed}. That may be a "
                f"slip, so it counts only as {lone.limit:.4g} or {way}. "
                f"Correct it or, if it is real, pass keep=[{typed}] (--keep {typed})."
            )
        return Reading(support, left, rounding_step(y[flags == 0]), lone)

    def to_state(self) -> State:
        lists = {"open": self.open and list(self.open), "lone": self.lone and list(self.lone)}
        return vars(self) | lists | {"support": support_state(self.support)}

    @staticmethod
    def from_state(state: State) -> "Reading":
        read: State = {
            "support": restore_support(state["support"]),
            "open": state["open"] and Open(*state["open"]),
            "lone": state["lone"] and Lone(*state["lone"]),
            "reasons": tuple(state["reasons"]),
        }
        return Reading(**state | read)

    def records(self, y: Array, flags: Array) -> tuple[Array, Array]:
        """One target's values and flags, with any lone value turned into its limit."""
        if self.lone is None:
            return y, flags
        value, side, limit = self.lone
        return np.where(y == value, limit, y), np.where(y == value, side, flags).astype(np.int8)

    def intervals(self, y: Array, flags: Array) -> tuple[Array, Array]:
        """Each row's ends on the transform's scale: equal where measured, and NaN in a gap."""
        y, flags = self.records(y, flags)
        ends = self.support.intervals(np.where(np.isnan(y), np.nanmax(y), y), flags)
        return np.where(np.isnan(y), np.nan, ends[0]), np.where(np.isnan(y), np.nan, ends[1])


@dataclass(frozen=True)
class Targets:
    """The rows that a fit uses, standardised. Arrays of two axes are (rows, targets)."""

    readings: Sequence[Reading]
    map: TargetMap
    lower: Array
    upper: Array
    points: Array  # in each interval
    far: Array
    known_var: Array | None
    floor: Array  # (targets,), of the noise's deviation

    @staticmethod
    def of(rows: Rows, readings: Sequence[Reading]) -> "Targets":
        columns = zip(readings, rows.values.T, rows.flags.T, strict=True)
        lower, upper = np.stack(
            [reading.intervals(y, flags) for reading, y, flags in columns], axis=-1
        )
        points = middles(lower, upper)
        far = np.column_stack(
            [far_group(z) & reading.far for reading, z in zip(readings, points.T, strict=True)]
        )
        transforms = [reading.support.transform for reading in readings]
        target_map = TargetMap.of(np.where(far, np.nan, points), transforms)
        # Rows that nearly all tie hardly vary, but what lies behind them may vary by a whole step.
        widths = np.where(np.isfinite(upper - lower), upper - lower, np.inf).min(axis=0)
        steps = np.where(
            [bool(reading.support.step) for reading in readings] & np.isfinite(widths), widths, 0
        )
        target_map = replace(target_map, scale=np.maximum(target_map.scale, steps))
        lower, upper, points = (
            (z - target_map.centre) / target_map.scale for z in (lower, upper, points)
        )
        stretch = target_map.stretch(points)
        least = [_GRID_FLOOR * r.support.step or r.rounding / math.sqrt(12) for r in readings]
        floor = np.maximum(np.array(least) / np.median(stretch, axis=0), LEAST_NOISE)
        known = None if rows.y_std is None else (rows.y_std / stretch) ** 2
        return Targets(readings, target_map, lower, upper, points, far, known, floor)

    def noise(self, components: int) -> Noise:
        # A lognormal's mean grows as exp(σ²/2), so a rare component that is wider or higher than
        # any row shows would set it.
        scatter = [reading.scatter for reading in self.readings] / self.map.scale
        logged = np.array([transform == "log" for transform in self.map.transforms])
        unknown = np.clip(1 / self.map.scale, 1.25, _CEILING)
        ceiling = np.where(
            logged, np.minimum(np.where(scatter, scatter, unknown), _CEILING), _CEILING
        )
        far_offset, far_std = np.transpose(
            [_far_component(z[far]) for z, far in zip(self.points.T, self.far.T, strict=True)]
        )
        return Noise(
            spread=_NOISE_SPREAD,
            varies=True,
            components=max(components, 1 + bool(self.far.any())),
            floor=tuple(self.floor),
            ceiling=tuple(ceiling),
            contrast=_CONTRAST,
            rise=tuple(ceiling * np.where(logged, 0.5, 2)),
            fall=2 * _CEILING,
            far_offset=tuple(far_offset),
            far_std=tuple(far_std),
            further=_FURTHER,
            tilt=_NOISE_TILT,
        )

    def most_latent_var(self) -> Array | None:
        """For `Fitted`: under the log, a deviation of 1.5 in logarithms, or 0.65 of the data's."""
        logged = np.array([transform == "log" for transform in self.map.transforms])
        most = np.maximum(1.5 / self.map.scale, 0.65) ** 2
        return np.where(logged, most, 1e300) if logged.any() else None

    def notes_on_bars(self, rows: Array, functions: list[Mixture]) -> list[str]:
        """One for each target whose error bars exceed its scatter at these rows."""
        assert self.known_var is not None
        notes = []
        for i, dist in enumerate(functions):
            bars, errors = self.known_var[rows, i], dist.mean() - self.points[rows, i]
            used = (bars > 0) & (self.lower[rows, i] == self.upper[rows, i])
            squares = np.sum(errors[used] ** 2 / bars[used])
            freedom = np.sum(np.maximum(1 - dist.var()[used] / bars[used], 0))
            if squares < freedom / 2 and special.chdtr(freedom, squares) < 1e-3:
                notes.append(
                    f"The error bars are {math.sqrt(freedom / max(squares, 1e-12)):.2g} times the "
                    "scatter that the data shows, so the intervals are too wide. y_std takes "
                    "standard deviations, and not weights."
                )
        return notes


def _far_component(values: Array) -> tuple[float, float]:
    """The offset and deviation of one more such value. A few may agree by chance."""
    if not (count := len(values)):
        return 0.0, 0.0
    variance = 1 + values.var(ddof=1) * (1 + 1 / count) + (values.mean() / 4) ** 2 / count
    return float(values.mean()), math.sqrt(variance)
