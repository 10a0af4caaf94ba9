"""Which inputs matter to a model, and what each does."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnnmix.assess.evaluation import brier_scores
from bnnmix.assess.task import Task
from bnnmix.runtime.checks import Array

# Predictions spent on shuffling, over all inputs and splits.
_SHUFFLE_BUDGET = 20_000
_BACKGROUND_ROWS = 40
_GRID_POINTS = 30
_MOST_LEVELS = 12
_DRAWS = 200


def shuffled_errors(task: Task, tests: list[Task], models: list[Any]) -> pd.DataFrame:
    """The rise in held-out RMSE, or Brier score, when one input is shuffled: inputs × targets."""
    rng = np.random.default_rng(0)
    count = int(np.clip(_SHUFFLE_BUDGET / (len(tests) * task.X.shape[1]), 10, 500))
    errors: dict[str | None, list[Array]] = {name: [] for name in (None, *task.X)}
    for test, model in zip(tests, models, strict=True):
        rows = test.rows(np.resize(rng.permutation(len(test)), count))
        # Values come from the whole table, since a short split may hold no other.
        donors = task.X.iloc[rng.integers(len(task), size=count)]
        for name, collected in errors.items():
            X = rows.X.copy()
            if name is not None:
                X[name] = donors[name].array
            collected.append(_squared_errors(task, Task(X, rows.y, task.classify), model))
    means = pd.DataFrame(
        [np.nanmean(np.concatenate(parts), axis=0) for parts in errors.values()],
        columns=task.y.columns,
    )
    means = means if task.classify else means**0.5
    return (means.iloc[1:] - means.iloc[0]).set_axis(task.X.columns)


def _squared_errors(task: Task, rows: Task, model: Any) -> Array:
    if not task.classify:
        return (model.predict(rows.X).reshape(len(rows), -1) - rows.y.to_numpy()) ** 2
    classes = np.unique(task.labels)
    labels = np.searchsorted(classes, rows.labels)
    return brier_scores(rows.probabilities(model, classes), labels)[:, None]


@dataclass(frozen=True)
class Effect:
    """The prediction as one input varies, averaged over the other inputs of training rows."""

    name: str
    values: pd.Series
    observed: pd.Series
    band: Array  # (3, values, outputs): its 5 %, 50 % and 95 % points


def effect(task: Task, model: Any, name: str) -> Effect:
    observed = task.X[name].dropna()
    if isinstance(observed.dtype, pd.CategoricalDtype):
        counts = observed.value_counts()
        values = pd.Series(counts[counts > 0].index[:_MOST_LEVELS], dtype=observed.dtype)
    elif observed.nunique() <= _MOST_LEVELS:
        values = observed.drop_duplicates()
    else:
        low, high = observed.quantile([0.01, 0.99])
        values = pd.Series([low + (high - low) * step for step in np.linspace(0, 1, _GRID_POINTS)])
    values = values.sort_values(ignore_index=True)
    background = task.X.sample(min(len(task), _BACKGROUND_ROWS), random_state=0)
    X = pd.concat([background] * len(values), ignore_index=True)
    X[name] = values.repeat(len(background)).array
    if task.classify:
        prediction = model.predict_dist(X)
        draws = prediction.by_rows(prediction.draws).swapaxes(0, 1)
    else:
        draws = model.sample_functions(_DRAWS)(X)
    curves = draws.reshape(len(draws), len(values), len(background), -1).mean(axis=2)
    return Effect(name, values, observed, np.quantile(curves, [0.05, 0.5, 0.95], axis=0))
