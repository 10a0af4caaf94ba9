"""Refit without some rows, and score those rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone

from bnnmix.assess import evaluation
from bnnmix.assess.evaluation import Split
from bnnmix.assess.task import Task
from bnnmix.estimators.classifier import BNNClassifier
from bnnmix.estimators.regressor import BNNRegressor
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.support import Support
from bnnmix.report.baselines import class_baselines, number_baselines
from bnnmix.report.effects import Model
from bnnmix.report.scores import MODEL, Check, class_scores, number_scores
from bnnmix.report.verdict import finds_fault
from bnnmix.runtime.checks import Array
from bnnmix.runtime.progress import progress_bar

_FOLDS = 5
# Up to this length every row is held out once. Beyond it one fold is plenty.
_EVERY_ROW_LIMIT = 2000
MOST_SCORED = 2000
# All refits of the default sampler together take this many times the steps of the fit.
_REFITS_WORK = 1.25
# But no refit is cut to less effort than this, where chains have not yet settled.
_LEAST_EFFORT = 0.2


@dataclass(frozen=True)
class Trial:
    """A model, the positions of rows that it did not see, and the rows that it did, if known."""

    model: Model
    test: Array
    train: Task | None


def plan_splits(task: Task) -> list[Split]:
    """Batches, or else rows with the same inputs, stay on one side of every split."""
    units = task.units()
    # Without repeats, the refusal of too short a table should speak of rows.
    apart = task.groups is None and units.max() + 1 == len(task)
    splits = list(evaluation.folds(len(task), _FOLDS, None if apart else units))
    if len(task) > _EVERY_ROW_LIMIT and units.max() > _EVERY_ROW_LIMIT / _FOLDS:
        splits = splits[:1]
    rng = np.random.default_rng(0)
    most = MOST_SCORED // len(splits) if len(task) > _EVERY_ROW_LIMIT else MOST_SCORED
    return [(train, np.sort(rng.permutation(test)[:most])) for train, test in splits]


def repeats_doubt(task: Task) -> list[str]:
    if len(np.unique(task.encoded(), axis=0)) > 2:
        return []
    return [
        "The table has too few different settings to hide one, so the scores hold only for "
        "repeats of these. Add other settings."
    ]


def hold_out(task: Task, estimator: Model) -> tuple[list[Trial], list[Check]]:
    """Short refits can be too sure of themselves, so only full ones may count against a model."""
    trials = refit(task, estimator, short=True)
    checks = check(task, trials, estimator)
    if trials[0].model.effort < estimator.effort and any(map(finds_fault, checks)):
        trials = refit(task, estimator, short=False)
        checks = check(task, trials, estimator)
    return trials, checks


def refit(task: Task, estimator: Model, short: bool) -> list[Trial]:
    splits, copy, trials = plan_splits(task), clone(estimator), []
    # The task has only the columns that were used, so positions and ignored names no longer apply.
    copy.set_params(ignore=None, categorical=list(task.X.select_dtypes("category")) or None)
    if short and estimator.method == "mclmc":
        share = max(estimator.effort * _REFITS_WORK / len(splits), _LEAST_EFFORT)
        copy.set_params(effort=min(share, estimator.effort))
    with progress_bar("Scoring held-out rows", len(splits)) as advance:
        for train, test in splits:
            trials.append(Trial(task.fit_part(copy, train)[0], test, task.rows(train)))
            advance(len(trials))
    return trials


def check(task: Task, trials: list[Trial], estimator: Model) -> list[Check]:
    """One for each target of `task` that was measured in some tested row."""
    units = task.units()
    if isinstance(estimator, BNNClassifier):
        return [_check_classes(task, trials, units)]
    supports = enumerate(estimator.supports_)
    checks = (_check_numbers(task, trials, units, output, support) for output, support in supports)
    return [found for found in checks if found]


def _check_numbers(
    task: Task, trials: list[Trial], units: Array, output: int, support: Support
) -> Check | None:
    name = task.y.columns[output]
    measured, tested = task.y[name].notna().to_numpy(), []
    frames: dict[str, list[pd.DataFrame]] = {}
    predictions: list[tuple[Mixture, int]] = []
    for seed, trial in enumerate(trials):
        assert isinstance(trial.model, BNNRegressor)
        tested.append(trial.test[measured[trial.test]])
        if not len(test := task.rows(tested[-1])):
            continue
        mixtures = {MODEL: test.mixtures(trial.model)[output]}
        if trial.train is not None:
            train = trial.train.rows(np.flatnonzero(trial.train.y[name].notna()))
            mixtures |= number_baselines(trial.model, output, train, test)
        flags = np.zeros(len(test), int) if test.censored is None else test.censored[:, output]
        for key, dist in mixtures.items():
            frames.setdefault(key, []).append(number_scores(dist, test.y[name], flags, seed))
        predictions += [(mixtures[MODEL], row) for row in range(len(test))]
    if not frames:
        return None
    scores = {key: pd.concat(parts) for key, parts in frames.items()}
    order = np.argsort(scores[MODEL]["median"].to_numpy())
    chosen = dict.fromkeys(order[(np.array([0.1, 0.5, 0.9]) * len(order)).astype(int)])
    examples = [(scores[MODEL].index[i], predictions[i][0][predictions[i][1]]) for i in chosen]
    return Check(name, scores, units[np.concatenate(tested)], support, examples=examples)


def _check_classes(task: Task, trials: list[Trial], units: Array) -> Check:
    classes = np.unique(np.concatenate([task.labels, *(trial.model.classes_ for trial in trials)]))
    frames: dict[str, list[pd.DataFrame]] = {}
    for trial in trials:
        test = task.rows(trial.test)
        tables = {MODEL: test.probabilities(trial.model, classes)}
        if trial.train is not None:
            tables |= class_baselines(trial.model, classes, trial.train, test)
        labels = np.searchsorted(classes, test.labels)
        for key, table in tables.items():
            frames.setdefault(key, []).append(class_scores(table, labels, test.y.index))
        split = trial.model.predict_dist(test.X).uncertainty()
        frames[MODEL][-1]["reducible"] = split.reducible / (sum(split) + 1e-300)
    scores = {key: pd.concat(parts) for key, parts in frames.items()}
    units = units[np.concatenate([trial.test for trial in trials])]
    return Check(task.y.columns[0], scores, units, classes=classes)
