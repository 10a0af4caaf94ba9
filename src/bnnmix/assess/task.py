"""A table divided into inputs and targets, and the kind of model that it calls for."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from bnnmix.assess import evaluation, measurements
from bnnmix.estimators.classifier import BNNClassifier
from bnnmix.estimators.encoding import Encoder
from bnnmix.estimators.inputs import InputMap
from bnnmix.estimators.regressor import GIBBS, BNNRegressor
from bnnmix.estimators.targets import TargetMap
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import DataWarning, muted
from bnnmix.runtime.parallel import Cluster
from bnnmix.tables import Table
from bnnmix.tables.origin import counted, listed

Estimator = TypeVar("Estimator", bound=BNNRegressor | BNNClassifier)

_FEW_LEVELS = 10


def models_batches(estimator: BNNRegressor | BNNClassifier) -> bool:
    return isinstance(estimator, BNNRegressor) and estimator.method in GIBBS


@dataclass(frozen=True)
class Task:
    """Frames are indexed by each row's line in the file. `notes` say what was decided."""

    X: pd.DataFrame
    y: pd.DataFrame
    classify: bool
    errors: Array | None = None  # (rows, targets)
    groups: Array | None = None  # each row's batch, as text
    notes: list[str] = field(default_factory=list)
    censored: Array | None = None  # (rows, targets) flags; see `Support`
    group_name: str | None = None

    def __len__(self) -> int:
        return len(self.X)

    @property
    def labels(self) -> Array:
        values = self.y.iloc[:, 0].to_numpy()
        whole = values.dtype.kind == "f" and np.all(values == np.round(values))
        return values.astype(np.int64) if whole else values.astype(str)

    def rows(self, positions: Array) -> "Task":
        return replace(
            self,
            X=self.X.iloc[positions],
            y=self.y.iloc[positions],
            errors=None if self.errors is None else self.errors[positions],
            groups=None if self.groups is None else self.groups[positions],
            censored=None if self.censored is None else self.censored[positions],
        )

    def fit(
        self,
        estimator: Estimator,
        client: Cluster = None,
        checkpoint: PathLike | None = None,
    ) -> Estimator:
        if isinstance(estimator, BNNClassifier):
            labels = pd.Series(self.labels, self.y.index, name=self.y.columns[0])
            estimator.fit(self.X, labels, client=client, checkpoint=checkpoint)
            return estimator
        estimator.fit(
            self.X,
            self.y,
            self.errors,
            client=client,
            checkpoint=checkpoint,
            censored=self.censored,
            groups=self._batches(estimator),
        )
        return estimator

    def _batches(self, estimator: BNNRegressor) -> pd.Series | None:
        if self.groups is None or not models_batches(estimator):
            return None
        return pd.Series(self.groups, self.y.index, name=self.group_name)

    def fit_part(self, estimator: Estimator, positions: Array) -> tuple[Estimator, list[str]]:
        """Fit a copy to some rows. Its doubts are returned, and notes on the data not repeated."""
        part = self.rows(positions)
        if self.classify and len(set(part.labels)) < 2:
            raise ValueError(
                "A held-out split leaves only one class to train on. Add rows of the rarer class."
            )
        with muted():
            model = part.fit(clone(estimator))
        return model, list(model.doubts_)

    def mixtures(self, model: BNNRegressor) -> list[Mixture]:
        """A regressor's predictions for these rows, with their own error bars."""
        with muted(DataWarning):
            return evaluation.as_list(model.predict_dist(self.X, y_std=self.errors))

    def probabilities(self, model: BNNClassifier, classes: Array) -> Array:
        """A classifier's predictions for these rows, with a column for each of `classes`."""
        with muted(DataWarning):
            return evaluation.over_classes(model.predict_proba(self.X), model.classes_, classes)

    def encoded(self) -> Array:
        with muted(DataWarning):
            return Encoder.fit(self.X, y=self.y).transform(self.X)

    def units(self) -> Array:
        """A number for each row; a split keeps the rows that share one on the same side."""
        return evaluation.units_of(self.encoded(), self.groups)

    def scaled(self, train: Array) -> tuple[Array, Array]:
        """Every row's inputs and first target as numbers, standardised on the rows `train`."""
        with muted(DataWarning):
            encoder = Encoder.fit(self.X.iloc[train], y=self.y.iloc[train])
            encoded = encoder.transform(self.X)
        y = self.y.iloc[:, :1].to_numpy()
        target_map = TargetMap.of(y[train], [None])
        inputs = InputMap.fit(encoded[train], encoder.continuous, waves=False).apply(encoded)
        return inputs, ((y - target_map.centre) / target_map.scale)[:, 0]


class SplitScores(NamedTuple):
    scores: dict[str, dict[str, float]]  # by target
    doubts: list[str]
    seconds: float


def score_split(
    job: tuple[Task, BNNRegressor | BNNClassifier], split: evaluation.Split
) -> SplitScores:
    """Fit a task's estimator to a split's training rows, and score it on the others."""
    (task, estimator), (train, test), start = job, split, time.perf_counter()
    model, doubts = task.fit_part(estimator, train)
    found, held_out = SplitScores({}, doubts, time.perf_counter() - start), task.rows(test)
    if isinstance(model, BNNClassifier):
        classes, labels = np.unique(task.labels, return_inverse=True)
        probabilities = held_out.probabilities(model, classes)
        found.scores[task.y.columns[0]] = evaluation.class_scores(probabilities, labels[test])
        return found
    flags = np.zeros(held_out.y.shape) if held_out.censored is None else held_out.censored
    for name, dist, own in zip(held_out.y, held_out.mixtures(model), flags.T, strict=True):
        y = held_out.y[name].to_numpy()
        if (seen := ~np.isnan(y)).any():
            # Each split has its own random numbers, so that their error averages out.
            found.scores[name] = evaluation.regression_scores(
                dist[seen], y[seen], own[seen], seed=int(test.sum())
            )
    return found


def make_task(
    table: Table,
    targets: Sequence[str],
    kind: str | None = None,
    errors: Sequence[str] = (),
    group: str | None = None,
    transform: str | None = None,
    statuses: Sequence[measurements.Status] = (),
) -> Task:
    """`kind` is "regression" or "classification"; None chooses from the target's values."""
    targets, errors = list(map(table.find, targets)), list(map(table.find, errors))
    group = table.find(group) if group else None
    shared = {*errors}, {table.find(status.column) for status in statuses}
    special = [*targets, *shared[0], *shared[1], *filter(None, [group])]
    for name in special:
        if special.count(name) > 1:
            raise ValueError(f"Column {name!r} is named twice. Give each column one role.")
    if errors and len(errors) != len(targets):
        raise ValueError(f"Give --error once for each --target: {len(targets)}, not {len(errors)}.")
    X, y = table.frame.drop(columns=special), table.frame[targets]
    if X.columns.empty:
        raise ValueError(
            f"{table.source} has no usable input column. Run bnnmix inspect to see why."
        )
    for name in targets:
        if y[name].isna().all():
            raise ValueError(f"The target {name!r} is empty. Choose another column.")

    notes: list[str] = []
    flags = measurements.censoring_flags(table, targets, statuses, notes)
    bars = measurements.error_bars(table, targets, errors, notes)
    classify, choice = _choose_kind(y, kind, flags is not None or bars is not None)
    if classify and (transform or flags is not None or bars is not None):
        raise ValueError(
            "Error bars, censoring and --transform apply to regression, but the task is classes."
        )
    for name in targets:
        if transform:
            measurements.check_range(y[name], transform)
    usable = y.notna().any(axis="columns")
    if not usable.all():
        notes.append(
            f"Left out {counted(int((~usable).sum()), 'row')} with no target: "
            f"{y.index.name} {listed(y.index[~usable])}."
        )
    task = Task(X, y, classify, bars, None, [choice, *notes], flags, group)
    groups = measurements.batch_labels(table.frame[group][usable]) if group else None
    return replace(task.rows(np.flatnonzero(usable)), groups=groups)


def _choose_kind(y: pd.DataFrame, kind: str | None, measurement: bool) -> tuple[bool, str]:
    """Whether to classify, and a sentence that says so. A `measurement` has limits or bars."""
    name, column = y.columns[0], y.iloc[:, 0].dropna()
    for other, values in y.items():
        if values.dtype.kind == "M":
            raise ValueError(f"The target {other!r} holds dates. Convert it to a number of days.")
        if values.dtype != np.float64 and (kind == "regression" or y.shape[1] > 1):
            raise ValueError(
                f"The target {other!r} holds categories, so it cannot be regressed or share a "
                "model with other targets. Fit it alone, as classification."
            )
    if kind == "classification" and y.shape[1] > 1:
        raise ValueError("Classification takes one --target. Fit a model for each.")
    levels, numeric = column.nunique(), column.dtype == np.float64
    two_valued = y.shape[1] == 1 and levels == 2 and len(column) > 4 and not measurement
    if kind == "classification" or (kind is None and (not numeric or two_valued)):
        hint = " For a number, pass --task regression." if numeric and kind is None else ""
        return True, f"Task: classification of {name!r} into {levels} classes.{hint}"
    few = kind is None and y.shape[1] == 1 and levels <= min(_FEW_LEVELS, len(column) / 4)
    hint = f" It has {levels} values; if they are classes, pass --task classification." * (
        few and not measurement
    )
    return False, f"Task: regression of {', '.join(map(repr, y.columns))}.{hint}"
