"""Held-out scores of a model and its baselines, and the report's summaries of them."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bnnmix.fitting.scores import best_constant, errors, rmse
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.support import Support
from bnnmix.runtime.checks import Array

MODEL, LINEAR, QUADRATIC, NO_INPUTS = "This model", "Linear model", "Quadratic model", "No inputs"
# With fewer settings or batches, each one that is hidden takes away a large part of the data.
ENOUGH_UNITS = 10


@dataclass(frozen=True)
class Check:
    """One target. `scores` has a frame for the model and for any baselines, with the same rows.

    `units` labels those rows: rows that share a label are not independent evidence.
    """

    target: str
    scores: dict[str, pd.DataFrame]
    units: Array
    support: Support = field(default_factory=Support)
    classes: Array | None = None
    examples: list[tuple[int, Mixture]] = field(default_factory=list)  # lines, and predictions
    unit: str | None = None  # as the table typed it
    has_inputs: bool = True

    @property
    def ours(self) -> pd.DataFrame:
        return self.scores[MODEL]

    @property
    def has_enough_units(self) -> bool:
        """Whether the scores can say how well it predicts a new setting or batch."""
        return len(set(self.units)) >= ENOUGH_UNITS

    @property
    def has_intervals(self) -> bool:
        """Whether some result is only a limit, on a bound, or rounded."""
        lower, upper = self.support.intervals(*self.ours[["actual", "censored"]].to_numpy().T)
        return bool((lower < upper).any())


def misses(rows: pd.DataFrame) -> tuple[float, float]:
    """How far the median was off in half of the measured rows, and in nine of ten."""
    measured = rows[rows["censored"] == 0] if (rows["censored"] == 0).any() else rows
    half, most = errors(measured, measured["median"]).abs().quantile([0.5, 0.9])
    return half, most


def deviation(rows: pd.DataFrame) -> float:
    """Of the results. It is 0 if some are run-outs, whose true values may lie anywhere above."""
    if (rows["censored"] > 0).any():
        return 0.0
    return rmse(rows, best_constant(rows["actual"].to_numpy(), rows["censored"].to_numpy()))


def explained(rows: pd.DataFrame) -> float:
    """R², of the results that were measured. NaN if those do not vary."""
    measured = rows[rows["censored"] == 0]
    spread = deviation(measured) if len(measured) else 0.0
    return 1 - min(rmse(measured) / spread, 1e100) ** 2 if spread else np.nan


def ranked_rightly(rows: pd.DataFrame) -> float:
    """Of the pairs of results whose order is known, the share that the medians put in order."""
    actual, flags, predicted = (rows[key].to_numpy() for key in ("actual", "censored", "median"))
    known = np.where(flags < 0, -np.inf, actual)[:, None] > np.where(flags > 0, np.inf, actual)
    agreed = np.sign(predicted[:, None] - predicted)[known]
    return float((1 + agreed.mean()) / 2) if agreed.size else np.nan


def mean_and_error(values: Array, units: Array) -> tuple[Array, Array]:
    """The mean over rows, and its standard error when the rows of one unit may move together."""
    mean = values.mean(axis=0)
    totals = pd.DataFrame(values - mean).groupby(units).sum().to_numpy()
    if len(totals) < 2:
        return mean, np.full_like(mean, np.inf)
    squares = (totals**2).sum(axis=0) * len(totals) / (len(totals) - 1)
    return mean, np.sqrt(squares).reshape(mean.shape) / len(values)
