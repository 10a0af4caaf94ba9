"""Predictions set beside results that the model had not seen, and their summaries."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bnnmix.assess import evaluation
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.support import Support
from bnnmix.runtime.checks import Array

MODEL, LINEAR, NO_INPUTS = "This model", "Linear model", "No inputs"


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

    @property
    def ours(self) -> pd.DataFrame:
        return self.scores[MODEL]

    @property
    def has_intervals(self) -> bool:
        """Whether some result is only a limit, on a bound, or rounded."""
        lower, upper = self.support.intervals(*self.ours[["actual", "censored"]].to_numpy().T)
        return bool((lower < upper).any())


def number_scores(dist: Mixture, actual: pd.Series, censored: Array, seed: int) -> pd.DataFrame:
    """`tail` is the chance of a record as far out, and `pit` the randomised PIT."""
    y, exact = actual.to_numpy(), censored == 0
    low, median, high = dist.quantiles([0.05, 0.5, 0.95])
    log_density = dist.logpdf(y, censored)
    # The log density of a limit is that of the chance of lying beyond it.
    at_least = np.exp(dist.logpdf(y, np.ones(len(y), int)))
    tail = np.where(
        exact, 2 * np.minimum(dist.cdf(y), at_least), np.exp(np.minimum(log_density, 0))
    )
    columns = {"actual": y, "censored": np.sign(censored), "mean": dist.mean()}
    columns |= {"low": low, "median": median, "high": high, "log_density": log_density}
    columns |= {"crps": dist.crps(y, censored), "tail": tail}
    return pd.DataFrame(columns | {"pit": dist.pit(y, censored, seed)}, actual.index)


def class_scores(probabilities: Array, labels: Array, index: pd.Index) -> pd.DataFrame:
    columns = {
        "actual": labels,
        "predicted": probabilities.argmax(axis=1),
        "confidence": probabilities.max(axis=1),
        "log_density": evaluation.log_probabilities(probabilities, labels),
        "brier": evaluation.brier_scores(probabilities, labels),
    }
    return pd.DataFrame(columns, index)


def errors(rows: pd.DataFrame, predicted: pd.Series | float) -> pd.Series:
    """Prediction less result. One beyond a run-out, or under a detection limit, has no error."""
    return pd.Series(
        evaluation.least_errors(np.asarray(predicted), rows["actual"], rows["censored"]), rows.index
    )


def misses(rows: pd.DataFrame) -> tuple[float, float]:
    """How far the median was off in half of the measured rows, and in nine of ten."""
    measured = rows[rows["censored"] == 0] if (rows["censored"] == 0).any() else rows
    half, most = errors(measured, measured["median"]).abs().quantile([0.5, 0.9])
    return half, most


def rmse(rows: pd.DataFrame, predicted: pd.Series | float | None = None) -> float:
    """Of the predictive mean, unless another prediction is given."""
    error = errors(rows, rows["mean"] if predicted is None else predicted)
    return float(np.hypot.reduce(error.abs()) / np.sqrt(len(rows)))


def explained(rows: pd.DataFrame) -> float:
    """R². NaN if the results do not vary."""
    spread = rmse(rows, rows["actual"].mean())
    return 1 - min(rmse(rows) / spread, 1e100) ** 2 if spread else np.nan


def held(rows: pd.DataFrame) -> pd.Series:
    """Whether each result was within its 90 % interval; by lot, where it straddles an end."""
    return rows["pit"].between(0.05, 0.95)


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
