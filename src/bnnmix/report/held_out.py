"""The report's held-out scores, beside those of its baselines."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bnnmix.assess import evaluation
from bnnmix.assess.evaluation import Split, Trial
from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.scores import class_scores, number_scores
from bnnmix.fitting.settings import Settings
from bnnmix.report.baselines import class_baselines, number_baselines
from bnnmix.report.scores import MODEL, Check
from bnnmix.report.verdict import finds_fault
from bnnmix.runtime.progress import progress_bar

_FOLDS, _FEW_RUNS, _QUADRATIC_INPUTS = 5, 32, 12
# From this many settings or batches, two thirds of them check a model as well as four fifths do.
_MANY_UNITS, _FOLDS_OF_MANY = 200, 3
# Up to this length every row is held out once. Beyond it one fold is plenty.
_EVERY_ROW_LIMIT = 2000
MOST_SCORED = 2000
# Several refits of the default sampler each get a fifth of the effort, but enough to settle.
_LEAST_EFFORT = 0.2


def is_small(rows: Rows) -> bool:
    """Whether each run is left out alone, since a fold would take away a part of a design."""
    return len(rows) <= _FEW_RUNS and (rows.groups is None or len(set(rows.groups)) < _FOLDS)


def plan_splits(rows: Rows) -> list[Split]:
    if is_small(rows):
        return list(evaluation.folds(len(rows), len(rows)))
    units = evaluation.units(rows)
    if len(rows) > _EVERY_ROW_LIMIT and units.max() > _EVERY_ROW_LIMIT / _FOLDS:
        splits = [next(evaluation.folds(len(rows), _FOLDS, units))]
    else:
        count = _FOLDS_OF_MANY if units.max() >= _MANY_UNITS else _FOLDS
        splits = list(evaluation.folds(len(rows), count, units))
    rng = np.random.default_rng(0)
    most = MOST_SCORED // len(splits) if len(rows) > _EVERY_ROW_LIMIT else MOST_SCORED
    return [(train, np.sort(rng.permutation(test)[:most])) for train, test in splits]


def hold_out(rows: Rows, model: FittedModel) -> tuple[list[Trial], list[Check]]:
    """Short refits can be too sure of themselves, so only full ones may count against a model."""
    trials = refit(rows, model.settings, short=True)
    checks = check(rows, trials, model)
    if trials[0].model.settings.effort < model.settings.effort and any(map(finds_fault, checks)):
        trials = refit(rows, model.settings, short=False)
        checks = check(rows, trials, model)
    return trials, checks


def refit(rows: Rows, settings: Settings, short: bool) -> list[Trial]:
    splits, trials = plan_splits(rows), []
    if short and settings.method == "mclmc":
        share = max(settings.effort / (1 if len(splits) == 1 else _FOLDS), _LEAST_EFFORT)
        settings = replace(settings, effort=min(share, settings.effort))
    with progress_bar("Scoring held-out rows", len(splits)) as advance:
        for split in splits:
            trials.append(Trial.of(rows, settings, split))
            advance(len(trials))
    return trials


def check(rows: Rows, trials: list[Trial], model: FittedModel) -> list[Check]:
    """One for each target that was measured in some tested row."""
    units, scored, checks = evaluation.units(rows), [t.scores(rows) for t in trials], []
    if is_small(rows) and trials[0].train is not None:
        units = np.arange(len(rows))
    quadratic = (is_small(rows) or model.is_design) and len(model.inputs) <= _QUADRATIC_INPUTS
    for output, name in enumerate(rows.y):
        measured, tested, parts = rows.y[name].notna().to_numpy(), [], []
        for trial, trial_scores in zip(trials, scored, strict=True):
            if name in trial_scores:
                tested.append(replace(trial, test=trial.test[measured[trial.test]]))
                parts.append(
                    _with_baselines(trial_scores[name], rows, tested[-1], output, quadratic)
                )
        if not parts:
            continue
        scores = {key: pd.concat(part[key] for part in parts) for key in parts[0]}
        places = [(trial, row) for trial in tested for row in trial.test]
        found = Check(
            name,
            scores,
            units[[row for _, row in places]],
            classes=rows.classes,
            has_inputs=bool(model.inputs),
        )
        if not rows.classify:
            order = np.argsort(scores[MODEL]["median"].to_numpy())
            for i in dict.fromkeys(order[(np.array([0.1, 0.5, 0.9]) * len(order)).astype(int)]):
                trial, one = places[i][0], rows.take(np.array([places[i][1]]))
                dist = trial.model.predict(one.X, y_std=one.y_std)[output]
                found.examples.append((scores[MODEL].index[i], dist))
            found = replace(found, support=model.supports[output], unit=model.units.get(name))
        checks.append(found)
    return checks


def _with_baselines(
    ours: pd.DataFrame, rows: Rows, trial: Trial, output: int, quadratic: bool
) -> dict[str, pd.DataFrame]:
    test, train, model = rows.take(trial.test), trial.train, trial.model
    y = test.y.iloc[:, output]
    if rows.classify:
        split = model.predict_classes(test.X).uncertainty()
        ours = ours.assign(reducible=split.reducible / (sum(split) + 1e-300))
    if train is None or not model.inputs:
        return {MODEL: ours}
    if rows.classify:
        tables = class_baselines(model, train, test)
        return {MODEL: ours} | {key: class_scores(table, y) for key, table in tables.items()}
    train = train.take(train.y.iloc[:, output].notna().to_numpy())
    dists = number_baselines(model, output, train, test, quadratic)
    flags = test.flags[:, output]
    return {MODEL: ours} | {
        key: number_scores(dist, y, flags, trial.seed) for key, dist in dists.items()
    }
