"""A classifier that needs no tuning."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets

from bnnmix.estimators.base import NetworkEstimator, Seed, target_frame
from bnnmix.fitting.groupings.labels import Groups
from bnnmix.fitting.inputs.arrays import Inputs, check_same_order
from bnnmix.fitting.monotone.directions import Signs
from bnnmix.fitting.settings import HIDDEN_FOR_CLASSES
from bnnmix.fitting.targets.counts import as_shares, in_order, read_counts, with_counts
from bnnmix.posterior.classes import numbered
from bnnmix.predictive.classes import ClassPrediction
from bnnmix.runtime import checks
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import warn
from bnnmix.runtime.parallel import Cluster


class BNNClassifier(ClassifierMixin, NetworkEstimator):
    """A Bayesian neural network for class labels.

    Args:
        likelihood: "softmax" samples the true posterior. "coded" regresses on coded labels, with
            the readout integrated out, as Fisher and Marzouk do. "auto" is "coded" for the
            methods "exact" and "infinite", and otherwise "softmax".
        order: The classes as grades, lowest first. An ordered Categorical brings its own.

    The other arguments are `BNNRegressor`'s.

    Attributes:
        classes_: The labels of the columns of `predict_proba`: sorted, or for grades in their
            order.
        variance_components_: With groups or trials, as for `BNNRegressor`, in log odds.
        plan_: Each choice that the fit made, with its reason. Print it.
        posterior_: The `Posterior`, over `network_inputs(X)`.
    """

    __metadata_request__fit: ClassVar = {"groups": True, "counts": True, "trials": True}

    def __init__(
        self,
        method: str = "mclmc",
        hidden: Sequence[int] = HIDDEN_FOR_CLASSES,
        *,
        activation: str | None = None,
        likelihood: str = "auto",
        effort: float = 1.0,
        ignore: Sequence[Hashable] | None = None,
        categorical: Sequence[Hashable] | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
        progress: bool = True,
        trend: Sequence[str] | None = None,
        monotonic_cst: Signs | None = None,
        order: Sequence[Hashable] | None = None,
    ) -> None:
        self.method = method
        self.hidden = hidden
        self.activation = activation
        self.likelihood = likelihood
        self.effort = effort
        self.ignore = ignore
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device
        self.progress = progress
        self.trend = trend
        self.monotonic_cst = monotonic_cst
        self.order = order

    def fit(
        self,
        X: Inputs,
        y: ArrayLike,
        *,
        client: Cluster = None,
        checkpoint: PathLike | None = None,
        trials: ArrayLike | None = None,
        counts: ArrayLike | None = None,
        groups: Groups | None = None,
        nested: bool | None = None,
    ) -> Self:
        """Fit to one label a row: text, integers or booleans.

        Args:
            trials: With these, y is how many of each row's trials came out True.
            counts, groups, nested: As for `BNNRegressor.fit`.
        """
        settings, rows = self._begin(X, y, groups, nested)
        for name, value in (("trials", trials), ("counts", counts)):
            check_same_order(X, value, name)
        if trials is not None:
            if counts is not None or settings.order is not None:
                raise ValueError("trials already counts the units. Leave out counts and order.")
            hits = read_counts("y", _one_a_row(y, len(rows)), rows)
            rows = replace(rows, y=target_frame(hits[:, None], y, rows))
            rows = as_shares(rows, hits, read_counts("trials", trials, rows))
            return self._fit(rows, settings, client, checkpoint)
        classes, labels = numbered("y", _check_labels(y, len(rows)))
        rows = replace(rows, y=target_frame(labels[:, None], y, rows), classes=classes)
        kind = getattr(y, "dtype", None)
        if isinstance(kind, pd.CategoricalDtype) and kind.ordered and not settings.coded:
            settings = replace(
                settings, order=kind.categories.tolist() if self.order is None else self.order
            )
        if settings.order is not None:
            rows = in_order(rows, settings.order)
        if counts is not None:
            rows = with_counts(rows, read_counts("counts", counts, rows))
        return self._fit(rows, settings, client, checkpoint)

    @property
    def classes_(self) -> Array:
        return self.fitted_model().classes

    def predict(self, X: Inputs) -> Array:
        """The most probable label of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Inputs = None, *, groups: Groups | None = None) -> Array:
        """Shape (rows, classes); each row sums to 1."""
        return self.predict_dist(X, groups=groups).probabilities()

    def predict_dist(self, X: Inputs = None, *, groups: Groups | None = None) -> ClassPrediction:
        """The probabilities, with credible intervals and a split of their uncertainty."""
        return self.fitted_model().predict_classes(X, groups)


def _one_a_row(y: ArrayLike, rows: int) -> Array:
    values = np.asarray(y)
    if values.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"y must have one label for each of the {rows} rows, but has shape {values.shape}."
        )
    if values.ndim == 2:
        # scikit-learn's checks look for these opening words.
        message = "A column-vector y was passed when a 1d array was expected. It is flattened."
        warn(message, DataConversionWarning)
    return values


def _check_labels(y: ArrayLike, rows: int) -> Array:
    values = _one_a_row(y, rows)
    if values.dtype.kind == "f":
        checks.finite("y", values)
        check_classification_targets(values.ravel())
    if values.dtype.kind in "mM":
        raise ValueError("y holds dates or durations. To use them as classes, make them text.")
    return values
