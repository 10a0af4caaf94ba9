"""What a linear model, and what ignoring the inputs, would have predicted."""

import numpy as np
from scipy import stats
from sklearn.linear_model import BayesianRidge, LogisticRegression

from bnnmix.assess import evaluation
from bnnmix.assess.task import Task
from bnnmix.estimators.regressor import BNNRegressor
from bnnmix.predictive.mixture import Mixture
from bnnmix.report.effects import Model
from bnnmix.report.scores import LINEAR, NO_INPUTS
from bnnmix.runtime.checks import Array

_IMPUTATIONS = 20


def number_baselines(
    model: BNNRegressor, output: int, train: Task, test: Task
) -> dict[str, Mixture]:
    """On the model's own scale, grid and bounds, so that their scores compare with its own."""
    support, targets = model.supports_[output], model.target_map_
    centre, scale = targets.centre[output], targets.scale[output]
    flags = 0 if train.censored is None else train.censored[:, output]
    ends = support.intervals(train.y.iloc[:, output].to_numpy(), flags)
    lower, upper = ((end - centre) / scale for end in ends)
    inputs = {
        LINEAR: (_plain_inputs(model, train), _plain_inputs(model, test)),
        NO_INPUTS: (np.zeros((len(train), 1)), np.zeros((len(test), 1))),
    }
    found = {}
    for name, (seen, new) in inputs.items():
        mean, std = _fit_intervals(seen, lower, upper).predict(new, return_std=True)
        plain = Mixture([1.0], centre + scale * mean[:, None], scale * std[:, None])
        found[name] = Mixture.from_source(plain.source, support)
    return found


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


def class_baselines(model: Model, classes: Array, train: Task, test: Task) -> dict[str, Array]:
    linear = LogisticRegression(max_iter=2000).fit(_plain_inputs(model, train), train.labels)
    own = linear.predict_proba(_plain_inputs(model, test))
    counts = (train.labels[:, None] == classes).sum(axis=0) + 0.5
    return {
        LINEAR: evaluation.over_classes(own, linear.classes_, classes),
        NO_INPUTS: np.tile(counts / counts.sum(), (len(test), 1)),
    }


def _plain_inputs(model: Model, task: Task) -> Array:
    return model.input_map_.standardise(model.encoder_.transform(task.X))
