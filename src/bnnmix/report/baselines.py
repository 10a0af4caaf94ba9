"""What a linear or quadratic model, and what ignoring the inputs, would have predicted."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import BayesianRidge, LogisticRegression

from bnnmix.fitting.inputs.factors import factors_of, model_matrix, polynomial
from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.targets.maps import TargetMap
from bnnmix.model.likelihoods.intervals import middles
from bnnmix.predictive.mixture import Mixture
from bnnmix.report.scores import LINEAR, NO_INPUTS, QUADRATIC
from bnnmix.runtime.checks import Array

_IMPUTATIONS = 20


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
        mean, std = _fit_intervals(seen, lower, upper).predict(new, return_std=True)
        plain = Mixture([1.0], centre + scale * mean[:, None], scale * std[:, None])
        found[name] = Mixture.from_source(plain.source, support)
    return found


def quadratic_columns(seen: pd.DataFrame, rows: pd.DataFrame) -> Array:
    """The terms of a quadratic in the inputs as `seen` codes them, and a column of zeros."""
    return np.c_[model_matrix(polynomial(factors_of(seen)), rows), np.zeros(len(rows))]


def _fit_intervals(X: Array, lower: Array, upper: Array) -> BayesianRidge:
    """Ridge regression on values known only to lie between two ends, by stochastic EM."""
    z = np.clip(0.0, lower, upper)
    ridge, hidden, rng = BayesianRidge().fit(X, z), lower < upper, np.random.default_rng(0)
    for _ in range(_IMPUTATIONS * hidden.any()):
        mean, std = ridge.predict(X[hidden], return_std=True)
        ends = ((end[hidden] - mean) / std for end in (lower, upper))
        z[hidden] = stats.truncnorm.rvs(*ends, mean, std, random_state=rng)
        ridge.fit(X, z)
    return ridge


def class_baselines(model: FittedModel, train: Rows, test: Rows) -> dict[str, Array]:
    """With a column for each of `test`'s classes, of which `train`'s are the first."""
    assert test.classes is not None
    labels, wide = train.values[:, 0], np.zeros((len(test), len(test.classes)))
    linear = LogisticRegression(max_iter=2000).fit(model.coordinates(train.X), labels)
    wide[:, linear.classes_] = linear.predict_proba(model.coordinates(test.X))
    counts = np.bincount(labels, minlength=len(test.classes)) + 0.5
    return {LINEAR: wide, NO_INPUTS: np.tile(counts / counts.sum(), (len(test), 1))}
