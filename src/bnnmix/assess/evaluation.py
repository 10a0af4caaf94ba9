"""Held-out rows, and scores on them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bnnmix.estimators.copies import row_identities
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime.checks import Array

Split = tuple[Array, Array]  # the positions of the training rows, and of the test rows

# Held-out scores are called flattering when this share of the test inputs was trained on.
REPEATS_LIMIT = 0.1
CENSORED_NOTICE = (
    "A censored row counts only the error that is certain, so RMSE and CRPS are lower limits. "
    "Compare models by the log-likelihood, which scores such a row by its probability."
)
# A class that a split never trained on is scored as if given this probability.
_LEAST_PROBABILITY = 1e-15


def _units(rows: int, groups: Array | None) -> Array:
    units = np.arange(rows) if groups is None else pd.factorize(groups)[0]
    if units.max() < 2:
        what = "rows" if groups is None else "groups"
        raise ValueError(f"Holding {what} out needs at least 3 of them, not {units.max() + 1}.")
    return units


def units_of(encoded: Array, groups: Array | None = None) -> Array:
    """Number each row by its batch or, without batches, by its inputs.

    Replicates then stay on one side of a split. Rows stand alone if there are too few distinct
    inputs to hold any out; `repeated_share` shows that.
    """
    if groups is not None:
        return np.unique(groups, return_inverse=True)[1]
    identities = row_identities(encoded)
    return identities if identities.max() >= 2 else np.arange(len(encoded))


def standard_splits(rows: int, count: int, groups: Array | None = None) -> Iterator[Split]:
    """The 90:10 splits of the regression literature; with `groups`, of whole groups."""
    units, state = _units(rows, groups), np.random.RandomState(1)
    total = units.max() + 1
    for _ in range(count):
        rank = np.argsort(state.choice(total, total, replace=False))[units]
        order = np.argsort(rank, kind="stable")
        training = np.count_nonzero(rank < min(round(0.9 * total), total - 1))
        yield order[:training], order[training:]


def folds(rows: int, count: int, groups: Array | None = None) -> Iterator[Split]:
    """Splits that hold each row out once; with `groups`, whole groups at a time."""
    units = _units(rows, groups)
    fold = np.random.default_rng(0).permutation(units.max() + 1)[units] % count
    for number in range(fold.max() + 1):
        yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)


def repeated_share(encoded: Array, splits: list[Split]) -> float:
    """The share of test rows whose inputs are also those of a training row."""
    identities = row_identities(encoded)
    seen = [np.isin(identities[test], identities[train]) for train, test in splits]
    return float(np.concatenate(seen).mean())


def repeats_notice(share: float) -> str:
    return (
        f"{share:.0%} of the held-out rows have the same inputs as a training row, so these scores "
        "are better than new inputs would get. If the rows are replicates, name the column that "
        "identifies them with --group."
    )


def regression_scores(
    dist: Mixture, y: Array, censored: Array | None = None, seed: int = 0
) -> dict[str, float]:
    """Mean scores, with flags as in `Mixture.logpdf`. See `CENSORED_NOTICE` if any is set."""
    return {
        "log_likelihood": float(dist.logpdf(y, censored).mean()),
        "rmse": float(np.sqrt(np.mean(least_errors(dist.mean(), y, censored) ** 2))),
        "crps": float(dist.crps(y, censored).mean()),
        "coverage_90": float(np.mean(np.abs(dist.pit(y, censored, seed) - 0.5) <= 0.45)),
    }


def least_errors(predicted: Array, y: Array, censored: Array | None = None) -> Array:
    """predicted − y, but 0 where a censored row's true value could equal the prediction."""
    errors = predicted - y
    return errors if censored is None else np.where(errors * censored > 0, 0.0, errors)


def over_classes(probabilities: Array, own_classes: Array, classes: Array) -> Array:
    """Widen a model's probabilities to all the classes, of which it may have seen only some."""
    wide = np.zeros((len(probabilities), len(classes)))
    wide[:, np.searchsorted(classes, own_classes)] = probabilities
    return wide


def log_probabilities(probabilities: Array, labels: Array) -> Array:
    """Of each row's own class; `labels` numbers the columns."""
    return np.log(np.maximum(probabilities[np.arange(len(labels)), labels], _LEAST_PROBABILITY))


def brier_scores(probabilities: Array, labels: Array) -> Array:
    return ((probabilities - np.eye(probabilities.shape[1])[labels]) ** 2).sum(axis=1)


def class_scores(probabilities: Array, labels: Array) -> dict[str, float]:
    return {
        "log_likelihood": float(log_probabilities(probabilities, labels).mean()),
        "accuracy": float(np.mean(probabilities.argmax(axis=1) == labels)),
        "brier": float(brier_scores(probabilities, labels).mean()),
    }


def as_list(mixtures: Mixture | list[Mixture]) -> list[Mixture]:
    return mixtures if isinstance(mixtures, list) else [mixtures]
