"""Predictions set beside results: a line for each row, and their means."""

import numpy as np
import pandas as pd

from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import muted

# A class that a model never trained on is scored as if given this probability.
_LEAST_PROBABILITY = 1e-15
_MOST_STEPS = 200


def number_scores(dist: Mixture, actual: pd.Series, censored: Array, seed: int) -> pd.DataFrame:
    """`tail` is the chance of a record as far out, and `pit` the randomised PIT."""
    y, exact = actual.to_numpy(), censored == 0
    low, median, high = dist.quantiles([0.05, 0.5, 0.95])
    log_density = dist.logpdf(y, censored)
    # The log density of a limit is that of the chance of lying beyond it.
    at_least = np.exp(dist.logpdf(y, np.ones(len(y), int)))
    with muted():
        nearer = np.minimum(dist.cdf(y), at_least)
    columns = {"actual": y, "censored": np.sign(censored), "mean": dist.mean()}
    columns |= {"low": low, "median": median, "high": high, "log_density": log_density}
    columns["crps"] = dist.crps(y, censored)
    columns["tail"] = np.where(exact, 2 * nearer, np.exp(np.minimum(log_density, 0)))
    return pd.DataFrame(columns | {"pit": dist.pit(y, censored, seed)}, actual.index)


def class_scores(probabilities: Array, actual: pd.Series) -> pd.DataFrame:
    """`actual` numbers the columns of `probabilities`."""
    labels = actual.to_numpy()
    actual_chance = probabilities[np.arange(len(labels)), labels]
    columns = {
        "actual": labels,
        "predicted": probabilities.argmax(axis=1),
        "confidence": probabilities.max(axis=1),
        "log_density": np.log(np.maximum(actual_chance, _LEAST_PROBABILITY)),
        "brier": np.vecdot(probabilities, probabilities) - 2 * actual_chance + 1,
    }
    return pd.DataFrame(columns, actual.index)


def least_errors(predicted: Array | float, y: Array, censored: Array | None = None) -> Array:
    """predicted − y, but 0 where a censored row's true value could equal the prediction."""
    errors = np.asarray(predicted - y)
    return errors if censored is None else np.where(errors * censored > 0, 0.0, errors)


def best_constant(y: Array, censored: Array, weights: Array | None = None) -> float:
    """The guess whose `least_errors` have the least squares. Without limits it is the mean."""
    guess = np.average(y, weights=weights)
    for _ in range(_MOST_STEPS * bool(np.any(censored))):
        guess -= np.average(least_errors(guess, y, censored), weights=weights)
    return float(guess)


def errors(rows: pd.DataFrame, predicted: pd.Series | float) -> pd.Series:
    return pd.Series(
        least_errors(np.asarray(predicted), rows["actual"], rows["censored"]), rows.index
    )


def rmse(rows: pd.DataFrame, predicted: pd.Series | float | None = None) -> float:
    """Of the predictive mean, unless another prediction is given."""
    error = errors(rows, rows["mean"] if predicted is None else predicted)
    return float(np.hypot.reduce(error.abs()) / np.sqrt(len(rows)))


def held(rows: pd.DataFrame) -> pd.Series:
    """Whether each result was within its 90 % interval; by lot, where it straddles an end."""
    return rows["pit"].between(0.05, 0.95)


def summary(rows: pd.DataFrame) -> dict[str, float]:
    """The mean scores of either kind of lines."""
    found = {"log_likelihood": rows["log_density"].mean()}
    if "brier" in rows:
        found["accuracy"] = (rows["actual"] == rows["predicted"]).mean()
        return found | {"brier": rows["brier"].mean()}
    return found | {
        "rmse": rmse(rows),
        "crps": rows["crps"].mean(),
        "coverage_90": held(rows).mean(),
    }
