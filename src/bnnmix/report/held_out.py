"""Refit without some rows, and score those rows for the model and for two simple baselines."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import BayesianRidge, LogisticRegression

from bnnmix.assess import evaluation
from bnnmix.assess.evaluation import Split
from bnnmix.assess.task import Task
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.warps import WARPS
from bnnmix.report.influence import shuffled_errors
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import DataWarning, muted
from bnnmix.runtime.progress import progress_bar

MODEL, LINEAR, NO_INPUTS = "This model", "Linear model", "No inputs"
_FOLDS = 5
# Up to this length every row is held out once. Beyond it one fold is plenty.
_EVERY_ROW_LIMIT = 2000
_MOST_SCORED = 2000


@dataclass(frozen=True)
class HeldOut:
    """One target. `scores` has a frame for each model, with a row for each held-out line."""

    target: str
    scores: dict[str, pd.DataFrame]
    importance: pd.Series  # the rise in error when each input is shuffled
    examples: list[tuple[int, Mixture]]  # lines and their predictive distributions
    classes: Array | None = None


def plan_splits(task: Task) -> list[Split]:
    splits = list(evaluation.folds(len(task), _FOLDS, task.groups))
    if len(task) > _EVERY_ROW_LIMIT and task.groups is None:
        splits = splits[:1]
    rng = np.random.default_rng(0)
    return [(train, np.sort(rng.permutation(test)[:_MOST_SCORED])) for train, test in splits]


def hold_out(task: Task, estimator: Any, splits: list[Split]) -> list[HeldOut]:
    models = []
    with progress_bar("Scoring held-out rows", len(splits)) as advance:
        for train, _ in splits:
            models.append(task.fit_part(estimator, train)[0])
            advance(len(models))
    tests = [task.rows(test) for _, test in splits]
    with muted(DataWarning):
        importance = shuffled_errors(task, tests, models)
        score = _classes if task.classify else _numbers
        return [
            HeldOut(name, importance=importance[name], **score(task, name, splits, models))
            for name in task.y
        ]


def _plain_inputs(model: Any, task: Task) -> Array:
    return model.input_map_.standardise(model.encoder_.transform(task.X))


def _numbers(task: Task, name: str, splits: list[Split], models: list[Any]) -> dict[str, Any]:
    measured, output = task.y[name].notna().to_numpy(), list(task.y).index(name)
    frames: dict[str, list[pd.DataFrame]] = {MODEL: [], LINEAR: [], NO_INPUTS: []}
    examples = []
    for split, model in zip(splits, models, strict=True):
        train, test = (task.rows(rows[measured[rows]]) for rows in split)
        if not len(test):
            continue
        targets = model.target_map_
        centre, scale = targets.centre[output], targets.scale[output]
        z = (WARPS[targets.transform].to_z(train.y[name].to_numpy()) - centre) / scale
        linear = BayesianRidge().fit(_plain_inputs(model, train), z)
        plain = {
            LINEAR: linear.predict(_plain_inputs(model, test), return_std=True),
            NO_INPUTS: (np.zeros(len(test)), np.ones(len(test))),
        }
        mixtures = {MODEL: test.mixtures(model)[output]} | {
            key: Mixture([1.0], centre + scale * m[:, None], scale * s[:, None], targets.transform)
            for key, (m, s) in plain.items()
        }
        for key, dist in mixtures.items():
            frames[key].append(_score_rows(dist, test.y[name]))
        examples += [(line, mixtures[MODEL][i]) for i, line in enumerate(test.y.index)]
    scores = {key: pd.concat(parts) for key, parts in frames.items()}
    by_mean = np.argsort(scores[MODEL]["mean"].to_numpy())
    chosen = dict.fromkeys(by_mean[(np.array([0.1, 0.5, 0.9]) * len(by_mean)).astype(int)])
    return {"scores": scores, "examples": [examples[i] for i in chosen]}


def _score_rows(dist: Mixture, actual: pd.Series) -> pd.DataFrame:
    y = actual.to_numpy()
    low, high = dist.interval(0.9)
    columns = {"actual": y, "mean": dist.mean(), "low": low, "high": high}
    columns |= {"log_density": dist.logpdf(y), "crps": dist.crps(y), "cdf": dist.cdf(y)}
    columns |= {"tail": 2 * np.minimum(columns["cdf"], dist.sf(y))}
    return pd.DataFrame(columns, index=actual.index)


def _classes(task: Task, name: str, splits: list[Split], models: list[Any]) -> dict[str, Any]:
    classes, labels = np.unique(task.labels, return_inverse=True)
    frames: dict[str, list[pd.DataFrame]] = {MODEL: [], LINEAR: [], NO_INPUTS: []}
    for (train, test), model in zip(splits, models, strict=True):
        training, testing = task.rows(train), task.rows(test)
        linear = LogisticRegression(max_iter=2000)
        linear.fit(_plain_inputs(model, training), training.labels)
        counts = np.bincount(labels[train], minlength=len(classes)) + 0.5
        tables = {
            MODEL: testing.probabilities(model, classes),
            LINEAR: evaluation.over_classes(
                linear.predict_proba(_plain_inputs(model, testing)), linear.classes_, classes
            ),
            NO_INPUTS: np.tile(counts / counts.sum(), (len(test), 1)),
        }
        for key, table in tables.items():
            columns = {
                "actual": labels[test],
                "predicted": table.argmax(axis=1),
                "confidence": table.max(axis=1),
                "log_density": evaluation.log_probabilities(table, labels[test]),
                "brier": evaluation.brier_scores(table, labels[test]),
            }
            if key == MODEL:
                columns |= model.predict_dist(testing.X).uncertainty()._asdict()
            frames[key].append(pd.DataFrame(columns, index=testing.y.index))
    scores = {key: pd.concat(parts) for key, parts in frames.items()}
    return {"scores": scores, "examples": [], "classes": classes}
