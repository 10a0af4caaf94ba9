"""Held-out rows: which they are, and the models that have not seen them."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnnmix.fitting.fit import fit
from bnnmix.fitting.inputs.encoding import Encoder
from bnnmix.fitting.inputs.features import InputMap
from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.settings import Settings
from bnnmix.fitting.targets.maps import TargetMap
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import muted

Split = tuple[Array, Array]  # the positions of the training rows, and of the test rows

CENSORED_NOTICE = (
    "A censored row counts only the error that is certain, so RMSE and CRPS are lower limits. "
    "Compare models by the log-likelihood, which scores such a row by its probability."
)
FEW_SETTINGS = (
    "The table has too few different settings to hide one, so the scores hold only for repeats of "
    "these. Add other settings."
)


def units_of(settings: Array, groups: Array | None = None) -> Array:
    """Number the rows that are held out together: a batch or, without batches, replicates.

    Rows stand alone if there are too few settings to hold any out.
    """
    if groups is None and len(np.unique(settings)) < 3:
        return np.arange(len(settings))
    return np.asarray(pd.factorize(settings if groups is None else groups)[0])


def units(rows: Rows) -> Array:
    return units_of(rows.settings(), rows.groups)


def doubts_about(rows: Rows) -> list[str]:
    return [FEW_SETTINGS] * bool(
        rows.groups is None and len(rows.X.columns) and rows.settings().max() < 2
    )


def _numbered(rows: int, groups: Array | None) -> Array:
    numbers = np.arange(rows) if groups is None else pd.factorize(groups)[0]
    if (count := numbers.max() + 1) < 3:
        what = "rows" if count == rows else "groups"
        raise ValueError(f"Holding {what} out needs at least 3 of them, not {count}.")
    return numbers


def standard_splits(rows: int, count: int, groups: Array | None = None) -> Iterator[Split]:
    """The 90:10 splits of the regression literature; with `groups`, of whole groups."""
    numbers, state = _numbered(rows, groups), np.random.RandomState(1)
    total = numbers.max() + 1
    for _ in range(count):
        rank = np.argsort(state.choice(total, total, replace=False))[numbers]
        order = np.argsort(rank, kind="stable")
        training = np.count_nonzero(rank < min(round(0.9 * total), total - 1))
        yield order[:training], order[training:]


def folds(rows: int, count: int, groups: Array | None = None) -> Iterator[Split]:
    """Splits that hold each row out once; with `groups`, whole groups at a time."""
    numbers = _numbered(rows, groups)
    fold = np.random.default_rng(0).permutation(numbers.max() + 1)[numbers] % count
    for number in range(fold.max() + 1):
        yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)


@dataclass(frozen=True)
class Trial:
    """A model, the positions of rows that it did not see, and the rows that it did, if known."""

    model: FittedModel
    test: Array
    train: Rows | None
    seconds: float = 0.0

    @staticmethod
    def of(rows: Rows, settings: Settings, split: Split) -> "Trial":
        """Its doubts are in its model, and notes on the data are not repeated."""
        train, start = rows.take(split[0]), time.perf_counter()
        with muted():
            return Trial(fit(train, settings), split[1], train, time.perf_counter() - start)

    @property
    def seed(self) -> int:
        """Each split has its own random numbers, so that their error averages out."""
        return int(self.test.sum())

    def scores(self, rows: Rows) -> dict[str, pd.DataFrame]:
        return self.model.score(rows.take(self.test), self.seed)


def score_split(
    job: tuple[Rows, Settings], split: Split
) -> tuple[dict[str, pd.DataFrame], list[str], float]:
    """A trial's scores, doubts and seconds: all that a worker need send back."""
    trial = Trial.of(*job, split)
    return trial.scores(job[0]), trial.model.doubts, trial.seconds


def standardised(rows: Rows, train: Array) -> tuple[Array, Array]:
    """Every row's inputs and first target as plain numbers, scaled by the rows `train`."""
    encoder, encoded = Encoder.fit(rows.columns, rows.X.iloc[train], [])
    input_map, y = InputMap.fit(encoded, encoder.continuous, fourier=False), rows.values[:, :1]
    target_map, typed = TargetMap.of(y[train], [None]), encoder.columns.typed(rows.X, [])
    return input_map.apply(encoder.matrix(typed)), ((y - target_map.centre) / target_map.scale)[
        :, 0
    ]
