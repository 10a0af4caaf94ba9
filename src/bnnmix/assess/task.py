"""A table divided into inputs and targets, and the kind of model that it calls for."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from bnnmix.assess.evaluation import Split, as_list, class_scores, over_classes, regression_scores
from bnnmix.estimators.encoding import Encoder
from bnnmix.estimators.inputs import InputMap
from bnnmix.estimators.targets import TargetMap
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.warps import WARPS
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import DataWarning, muted
from bnnmix.tables import Table
from bnnmix.tables.origin import counted, listed

_FEW_LEVELS = 10


@dataclass(frozen=True)
class Task:
    """Frames are indexed by each row's line in the file. `notes` say what was decided."""

    X: pd.DataFrame
    y: pd.DataFrame
    classify: bool
    errors: Array | None = None  # (rows, targets)
    groups: Array | None = None
    notes: list[str] = field(default_factory=list)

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
        )

    def fit(self, estimator: Any, **where: Any) -> Any:
        if self.classify:
            return estimator.fit(self.X, pd.Series(self.labels, name=self.y.columns[0]), **where)
        return estimator.fit(self.X, self.y, y_std=self.errors, **where)

    def fit_part(self, estimator: Any, positions: Array) -> tuple[Any, list[str]]:
        """Fit a copy to some rows. Its doubts are returned, and notes on the data not repeated."""
        part = self.rows(positions)
        if self.classify and len(set(part.labels)) < 2:
            raise ValueError(
                "A held-out split leaves only one class to train on. Add rows of the rarer class."
            )
        with muted():
            model = part.fit(clone(estimator))
        return model, list(model.doubts_)

    def mixtures(self, model: Any) -> list[Mixture]:
        """A regressor's predictions for these rows, with their own error bars."""
        with muted(DataWarning):
            return as_list(model.predict_dist(self.X, y_std=self.errors))

    def probabilities(self, model: Any, classes: Array) -> Array:
        """A classifier's predictions for these rows, with a column for each of `classes`."""
        with muted(DataWarning):
            return over_classes(model.predict_proba(self.X), model.classes_, classes)

    def encoded(self) -> Array:
        with muted(DataWarning):
            return Encoder.fit(self.X).transform(self.X)

    def scaled(self, train: Array) -> tuple[Array, Array]:
        """Every row's inputs and first target as numbers, standardised on the rows `train`."""
        with muted(DataWarning):
            encoder = Encoder.fit(self.X.iloc[train])
            encoded = encoder.transform(self.X)
        y = self.y.iloc[:, :1].to_numpy()
        inputs = InputMap.fit(encoded[train], encoder.continuous, waves=False).apply(encoded)
        return inputs, TargetMap.fit(y[train], None).standardise(y)[:, 0]


def score_split(
    job: tuple[Task, Any], split: Split
) -> tuple[list[dict[str, Any]], list[str], float]:
    """Fit a task's estimator to one split: each target's scores, any doubts, and the seconds."""
    (task, estimator), (train, test), start = job, split, time.perf_counter()
    model, doubts = task.fit_part(estimator, train)
    seconds, held_out, records = time.perf_counter() - start, task.rows(test), []
    if task.classify:
        classes, labels = np.unique(task.labels, return_inverse=True)
        scores = class_scores(held_out.probabilities(model, classes), labels[test])
        return [{"target": task.y.columns[0], **scores}], doubts, seconds
    for (name, column), dist in zip(held_out.y.items(), held_out.mixtures(model), strict=True):
        if (measured := column.notna().to_numpy()).any():
            scores = regression_scores(dist[measured], column.to_numpy()[measured])
            records.append({"target": name, **scores})
    return records, doubts, seconds


def make_task(
    table: Table,
    targets: Sequence[str],
    kind: str | None = None,
    errors: Sequence[str] = (),
    group: str | None = None,
    transform: str | None = None,
) -> Task:
    """`kind` is "regression" or "classification"; None chooses from the target's values."""
    targets, errors = list(map(table.find, targets)), list(map(table.find, errors))
    special = targets + errors + ([table.find(group)] if group else [])
    for name in special:
        if special.count(name) > 1 and (name in targets or name not in errors):
            raise ValueError(f"Column {name!r} is named twice. Give each column one role.")
    if errors and len(errors) != len(targets):
        raise ValueError(f"Give --error once for each --target: {len(targets)}, not {len(errors)}.")
    X = table.frame.drop(columns=special)
    if X.columns.empty:
        raise ValueError(
            f"{table.source} has no usable input column. Run bnnmix inspect to see why."
        )
    classify, choice = _choose_kind(table.frame[targets], kind)
    if classify and (errors or transform):
        raise ValueError("--error and --transform apply to regression, but the task is classes.")

    notes, measured = [choice], table.frame[targets].notna()
    for name in targets:
        if not measured[name].any():
            raise ValueError(f"The target {name!r} is empty. Choose another column.")
    usable = measured.any(axis="columns")
    if not usable.all():
        lines = listed(table.frame.index[~usable])
        place = table.frame.index.name
        notes.append(
            f"Left out {counted(int((~usable).sum()), 'row')} with no target: {place} {lines}."
        )
    frame = table.frame[usable]
    for name in targets if transform else ():
        inside = ~np.isinf(WARPS[transform].to_z(frame[name].to_numpy()))
        what = "above 0" if transform == "log" else "strictly between 0 and 1"
        _require(
            frame[name], inside, f"{what} for --transform {transform}", "or drop the transform"
        )
    bars = None
    if errors:
        for name, target in zip(errors, targets, strict=True):
            if frame[name].dtype != np.float64:
                raise ValueError(f"The error column {name!r} must hold numbers. Choose another.")
            good = (frame[name] >= 0) | frame[target].isna()
            _require(frame[name], good.to_numpy(), "an error bar of 0 or more", "or remove the row")
        bars = frame[errors].fillna(0.0).to_numpy()
    groups = None
    if group:
        column = frame[special[-1]]
        _require(column, column.notna().to_numpy(), "a group in every row", "or remove the row")
        groups = pd.factorize(column)[0]
    return Task(X[usable], frame[targets], classify, bars, groups, notes)


def _require(column: pd.Series, good: Array, what: str, alternative: str) -> None:
    if not good.all():
        row = int(np.argmin(good))
        found = "nothing" if pd.isna(column.iloc[row]) else column.iloc[row]
        raise ValueError(
            f"Column {column.name!r} must hold {what}, but {column.index.name} "
            f"{column.index[row]} has {found}. Correct it, {alternative}."
        )


def _choose_kind(y: pd.DataFrame, kind: str | None) -> tuple[bool, str]:
    """Whether to classify, and a sentence that says so."""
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
    two_valued = y.shape[1] == 1 and levels == 2 and len(column) > 4
    if kind == "classification" or (kind is None and (not numeric or two_valued)):
        hint = " For a number, pass --task regression." if numeric and kind is None else ""
        return True, f"Task: classification of {name!r} into {levels} classes.{hint}"
    few = kind is None and y.shape[1] == 1 and levels <= min(_FEW_LEVELS, len(column) / 4)
    hint = f" It has {levels} values; if they are classes, pass --task classification." * few
    return False, f"Task: regression of {', '.join(map(repr, y.columns))}.{hint}"
