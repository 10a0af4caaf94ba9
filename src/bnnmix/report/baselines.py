"""What a linear or quadratic model, and what ignoring the inputs, would have predicted."""

import numpy as np
import pandas as pd
from scipy import special, stats

from bnnmix.fitting.inputs.factors import factors_of, model_matrix, polynomial
from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.targets.maps import TargetMap
from bnnmix.model.likelihoods.intervals import middles
from bnnmix.predictive.mixture import Mixture
from bnnmix.report.scores import LINEAR, NO_INPUTS, QUADRATIC
from bnnmix.runtime.checks import Array

_IMPUTATIONS = 20
_RATIOS = np.geomspace(1e-3, 1e9, 49)


def number_baselines(
    model: FittedModel, output: int, train: Rows, test: Rows, quadratic: bool = False
) -> dict[str, Mixture]:
    """On the model's own scale, grid and bounds, so that their scores compare with its own."""
    support = model.supports[output]
    ends = support.intervals(train.values[:, output], train.flags[:, output])
    targets = TargetMap.of(middles(*ends)[:, None], [support.transform])
    centre, scale = targets.centre[0], targets.scale[0]
    lower, upper = ((end - centre) / scale for end in ends)
    inputs = {
        LINEAR: (model.coordinates(train.X), model.coordinates(test.X)),
        NO_INPUTS: (np.zeros((len(train), 1)), np.zeros((len(test), 1))),
    }
    if quadratic:
        inputs[QUADRATIC] = quadratic_columns(train.X, train.X), quadratic_columns(train.X, test.X)
    found = {}
    for name, (seen, new) in inputs.items():
        mean, std = _ridge(seen, _imputed(seen, lower, upper), new)
        plain = Mixture([1.0], centre + scale * mean[:, None], scale * std[:, None])
        found[name] = Mixture.from_source(plain.source, support)
    return found


def quadratic_columns(seen: pd.DataFrame, rows: pd.DataFrame) -> Array:
    """The terms of a quadratic in the inputs as `seen` codes them, and a column of zeros."""
    return np.c_[model_matrix(polynomial(factors_of(seen)), rows), np.zeros(len(rows))]


def _ridge(X: Array, y: Array, new: Array) -> tuple[Array, Array]:
    """Bayesian ridge regression's mean and deviation, averaged over its penalty.

    scikit-learn has this too, but takes as long to import as a small table takes to fit.
    """
    centre, level, freedom = X.mean(axis=0), y.mean(), max(len(y) - 1, 1)
    left, roots, right = np.linalg.svd(X - centre, full_matrices=False)
    along, there = left.T @ (y - level), (new - centre) @ right.T
    # Each row is one ratio of a coefficient's prior variance to the noise's.
    ratios = _RATIOS[:, None] / (np.mean(roots**2) + 1e-12)
    kept = 1 / (1 + ratios * roots**2)
    variances = (np.sum((y - level) ** 2) - (1 - kept) @ along**2 + 1e-12) / freedom
    weights = special.softmax((np.log(kept).sum(axis=1) - freedom * np.log(variances)) / 2)
    means = level + (ratios * kept * roots * along) @ there.T
    outside = np.sum((new - centre) ** 2, axis=1) - np.sum(there**2, axis=1)
    spreads = variances[:, None] * (1 + 1 / len(y) + ratios * (kept @ there.T**2 + outside))
    mean = weights @ means
    return mean, np.sqrt(weights @ (spreads + (means - mean) ** 2))


def _imputed(X: Array, lower: Array, upper: Array) -> Array:
    """Values that are known only to lie between two ends, by stochastic EM."""
    z, hidden, rng = np.clip(0.0, lower, upper), lower < upper, np.random.default_rng(0)
    for _ in range(_IMPUTATIONS * hidden.any()):
        mean, std = _ridge(X, z, X[hidden])
        ends = ((end[hidden] - mean) / std for end in (lower, upper))
        z[hidden] = stats.truncnorm.rvs(*ends, mean, std, random_state=rng)
    return z


def class_baselines(model: FittedModel, train: Rows, test: Rows) -> dict[str, Array]:
    """With a column for each of `test`'s classes, of which `train`'s are the first."""
    from sklearn.linear_model import LogisticRegression

    assert test.classes is not None
    labels, wide = train.values[:, 0], np.zeros((len(test), len(test.classes)))
    linear = LogisticRegression(max_iter=2000).fit(model.coordinates(train.X), labels)
    wide[:, linear.classes_] = linear.predict_proba(model.coordinates(test.X))
    counts = np.bincount(labels, minlength=len(test.classes)) + 0.5
    return {LINEAR: wide, NO_INPUTS: np.tile(counts / counts.sum(), (len(test), 1))}
