"""What an audit returns, and whether its differences stand above sampling noise."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd

from bnnmix.assess.audit.sides import Side
from bnnmix.assess.audit.significance import LEVEL
from bnnmix.runtime.checks import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Between exact predictions, a smaller difference is rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True, repr=False)
class _Measures:
    """
    Attributes:
        noise_floor: The measures as the sampling noise of both sides would typically leave them
            if there were no real difference. None if both sides are exact.
        doubts: Each reason not to rely on the reference, which was issued as a warning.
    """

    # Where each measure stands for a perfect match, if not at 0.
    _IDEAL: ClassVar[dict[str, float]] = {}

    noise_floor: Self | None = field(default=None, kw_only=True)
    doubts: tuple[str, ...] = field(default=(), kw_only=True)
    _p_values: dict[str, float] = field(default_factory=dict, kw_only=True)

    def summary(self) -> pd.DataFrame:
        """Each measure's mean, median and worst value over the rows, and whether it is resolved.

        It is "resolved" if its p-value is at most 0.05. The p-values allow for each other, so
        that is also the chance that noise alone resolves any. Between exact predictions, every
        difference is resolved.
        """
        rows = {}
        for name in (item.name for item in fields(self) if item.repr and not item.kw_only):
            values, misses = getattr(self, name), self.misses(name)
            floor = 0.0 if self.noise_floor is None else self.noise_floor.misses(name).mean()
            p_value = self._p_values.get(name, float(misses.mean() <= _ROUNDING))
            rows[name] = {
                "mean": values.mean(),
                "median": np.quantile(values, 0.5, method="lower"),
                "worst": values[np.argmax(misses)],
                "noise_floor": round(floor, 8),
                "verdict": "resolved" if p_value <= LEVEL else "not resolved",
                "p_value": p_value,
            }
        return pd.DataFrame.from_dict(rows, orient="index")

    def misses(self, name: str) -> Array:
        return np.abs(getattr(self, name) - self._IDEAL.get(name, 0.0))

    def __repr__(self) -> str:
        return self.summary().to_string(float_format="{:.4g}".format)


@dataclass(frozen=True, repr=False)
class Audit(_Measures):
    """Arrays of shape (rows,).

    Attributes:
        kl: The divergence from the reference to the other, in nats.
        wasserstein: The distance of order 1, in y's units.
        variance_ratio: The other's variance over the reference's.
        coverage: The reference's mass inside the other's central 90 % interval.
        modes_missed: How many of the reference's modes the other lacks.
    """

    _IDEAL: ClassVar[dict[str, float]] = {"variance_ratio": 1.0, "coverage": 0.9}

    kl: Array
    wasserstein: Array
    variance_ratio: Array
    coverage: Array
    modes_missed: Array
    _sides: tuple[Side, Side] = field(repr=False)

    def plot(self, row: int | None = None, ax: "Axes | None" = None) -> "Axes":
        """Overlay both densities at a row, by default that of the largest KL. Returns the axes."""
        from bnnmix.predictive.plots import plot_overlay

        row = int(np.argmax(self.kl)) if row is None else row
        pair = [side.drawn(row) for side in self._sides]
        levels = np.linspace(0.002, 0.998, 150)
        points = np.concatenate([dist.quantiles(levels)[:, 0] for dist in pair])
        margin = 0.08 * np.ptp(points) or 1.0
        y = np.union1d(points, np.linspace(points.min() - margin, points.max() + margin, 400))
        ax = plot_overlay(ax, y, *(dist.pdf(y) for dist in pair))
        ax.set_title(f"row {row}: KL {self.kl[row]:.3g}")
        return ax


@dataclass(frozen=True, repr=False)
class ClassAudit(_Measures):
    """Arrays of shape (rows,): the divergence from the reference, and the total variation."""

    kl: Array
    total_variation: Array


@dataclass(frozen=True, repr=False)
class JointAudit(_Measures):
    """For each batch of rows, the energy distance, in units of the reference's own covariance."""

    energy_distance: Array
