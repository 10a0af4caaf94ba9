"""What `propagate` returns, in numbers, words and a picture."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bnnmix.runtime.checks import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Risk:
    """What `propagate` found.

    Attributes:
        target: What `values` and `shares` describe: of several, the one that fails most often.
        probability: Of failing any spec, or of the class. None without limits, or if only a bound
            or scale that the fit inferred rules failure out.
        interval: A credible interval on that probability: what the model does not know, and the
            simulation's own error.
        shares: For each input that varies, its share of the function's variance alone
            (`first_order`) and with its interactions (`total`), each with `_low` and `_high`.
        values: A sample of the outcome, in which the model's own uncertainty is included.
        noise_share: The share of the outcome's variance that would remain with fixed inputs.
        unusual: The share of the input rows that are unlike the training data.
        notes, doubts: What was assumed, and each reason not to rely on the result.
        by_target: For each target with a spec: its own `probability`, the `low` and `high` ends
            of its interval, and `ppk`, the distance from the mean to the nearer limit over three
            deviations.
        resolution: The least probability that the simulation could tell from 0.
    """

    target: str
    below: float | None
    above: float | None
    level: float
    probability: float | None
    interval: tuple[float, float] | None
    shares: pd.DataFrame
    values: Array = field(repr=False)
    noise_share: float
    unusual: float
    notes: list[str]
    doubts: list[str]
    by_target: pd.DataFrame = field(repr=False)
    resolution: float

    def summary(self) -> str:
        ends = np.quantile(self.values, [(1 - self.level) / 2, 0.5, (1 + self.level) / 2])
        width = ends[2] - ends[0]
        digits = max(5, 3 + math.ceil(math.log10(np.abs(ends).max() / width))) if width else 8
        low, middle, high = (f"{end:.{min(digits, 16)}g}" for end in ends)
        lines = [f"{self.target}: median {middle}, and {self.level:.0%} from {low} to {high}"]
        limits = {"below": self.below, "above": self.above}
        beyond = " or ".join(f"{side} {x:.15g}" for side, x in limits.items() if x is not None)
        what = f"a value {beyond}" if beyond else "that class"
        what = "failing any spec" if len(self.by_target) > 1 else what
        if self.probability is not None and self.interval is not None:
            lines.append(f"Chance of {what}: {self._chance(self.probability, *self.interval)}")
        elif beyond:
            lines.append(f"Chance of {what}: cannot tell. {self.doubts[0]}")
        for name, (*chance, ppk) in self.by_target.iterrows():
            prefix = f"  {name}: {self._chance(*chance)}; " if len(self.by_target) > 1 else ""
            lines.append(f"{prefix}Ppk {ppk:.2f}")
        if len(self.shares):
            if self.noise_share:
                lines.append(
                    f"Scatter that no input explains: {self.noise_share:.0%} of the variance"
                )
            table = self.shares.sort_values("total", ascending=False).rename_axis(None)
            columns = ["first_order", "total", "total_low", "total_high"]
            whose = f" in {self.target}" * (len(self.by_target) > 1)
            lines.append(f"Shares of the variance that the inputs cause{whose}:")
            lines.append(table[columns].to_string(float_format="{:.2f}".format))
        return "\n".join(lines)

    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """The outcome against its limits, beside each input's share."""
        from bnnmix.decide.pictures import draw_risk

        return draw_risk(figure, self.target, self.values, (self.below, self.above), self.shares)

    def _chance(self, probability: float, low: float, high: float) -> str:
        def written(chance: float) -> str:
            """All three in one notation, so that they can be compared at a glance."""
            if probability < 1e-4 and (probability or self.resolution):
                resolved = chance >= self.resolution
                return f"{chance:.1e}" if resolved else f"under {self.resolution:.0e}"
            if 0 < max(chance, self.resolution) < 1e-5:
                return "under 0.001%"
            return f"{100 * chance:.{2 + (chance > 0.9) + (chance > 0.99)}g}%"

        if math.isnan(probability):
            return "cannot tell"
        if high <= self.resolution > 0:
            return f"{written(0.0)}, which is as far as the simulation resolves"
        return (
            f"{written(probability)} ({self.level:.0%} interval: {written(low)} to {written(high)})"
        )
