"""What the regressor and the classifier share: scikit-learn's face on a fitted model."""

from dataclasses import replace
from typing import Any, Self, SupportsIndex, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bnnmix.fitting.fit import fit
from bnnmix.fitting.groupings.labels import WHOLE_PLOT, Groups, training_labels
from bnnmix.fitting.inputs.arrays import Inputs, check_same_order, column_names
from bnnmix.fitting.inputs.columns import Columns
from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.plan import Plan
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.settings import GIBBS, Settings
from bnnmix.posterior.base import Posterior
from bnnmix.runtime import checks, storage
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import announce
from bnnmix.runtime.parallel import Cluster

Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None


class NetworkEstimator(BaseEstimator):
    model_: FittedModel
    progress: bool

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def fitted_model(self) -> FittedModel:
        check_is_fitted(self)
        return self.model_.with_settings(progress=self.progress)

    @classmethod
    def of(cls, model: FittedModel) -> Self:
        estimator = cls(**{name: getattr(model.settings, name) for name in cls._get_param_names()})
        estimator.model_ = model
        return estimator

    @property
    def plan_(self) -> Plan:
        return self.fitted_model().plan

    @property
    def trend_(self) -> pd.DataFrame:
        if (law := (model := self.fitted_model()).law) is None:
            raise AttributeError("The model was fitted without a trend.")
        return law.frame(model.output_names[model.classify :])

    @property
    def variance_components_(self) -> pd.DataFrame:
        if (components := self.fitted_model().variance_components) is None:
            raise AttributeError("The model was fitted without groups.")
        return components

    @property
    def posterior_(self) -> Posterior:
        return self.fitted_model().posterior

    @property
    def target_names_(self) -> list[str]:
        return self.fitted_model().target_names

    @property
    def doubts_(self) -> list[str]:
        return self.fitted_model().doubts

    @property
    def notes_(self) -> list[str]:
        return self.fitted_model().notes

    @property
    def n_features_in_(self) -> int:
        return len(self.fitted_model().columns.source_names)

    @property
    def feature_names_in_(self) -> Array:
        if not (columns := self.fitted_model().columns).named:
            raise AttributeError("The model was fitted to columns without names.")
        return np.array(columns.source_names, dtype=object)

    def network_inputs(self, X: Inputs) -> Array:
        """X encoded and scaled, as `posterior_.predict` takes it."""
        return self.fitted_model().network_inputs(X)

    def unusual(self, X: Inputs) -> Array:
        """For each row, whether it is unlike the training data, so that the model extrapolates."""
        return self.fitted_model().unusual(X)

    def unusual_inputs(self, X: Inputs) -> pd.DataFrame:
        """For each row and input, whether that input is a reason why the row is `unusual`."""
        return self.fitted_model().unusual_inputs(X)

    def save(self, path: PathLike, data: bool = True) -> None:
        """Write a file that `bnnmix.load` and `bnnmix predict` read.

        Args:
            data: False leaves the training rows out, for a model that is to be shared. It then
                predicts the same, but gives no suggestions or report, and `unusual` knows only
                the inputs' ranges and linear relations. A classifier that remembers settings that
                recur forgets them, and warns of that.
        """
        self.fitted_model().save(path, data)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        if not (self.__sklearn_is_fitted__() and type(self).__module__.startswith("bnnmix.")):
            return super().__reduce_ex__(protocol)
        # Settings keep their own types, and scikit-learn's routing of metadata stays.
        unfitted = {name: value for name, value in vars(self).items() if name != "model_"}
        if self.model_.settings.method == "exact":  # its own pickle keeps what leave-one-out needs
            unfitted["posterior_"] = self.posterior_
        return *storage.reduce(self.model_.to_state(True)), unfitted

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "posterior_" in (state := dict(state)):
            self.model_ = replace(self.model_, posterior=state.pop("posterior_"))
        super().__setstate__(state)

    def _begin(
        self, X: Inputs, y: ArrayLike, groups: Groups | None, nested: bool | None
    ) -> tuple[Settings, Rows]:
        """The settings, and the rows with their inputs and groups but as yet no targets."""
        self.__dict__.pop("model_", None)
        given, name = self.get_params(), type(self).__name__
        # A subclass may have settings of its own.
        ours = {key: given[key] for key in Settings.__dataclass_fields__ if key in given}
        ours["random_state"] = _seed_from(given["random_state"])
        settings = Settings(**ours)
        if y is None:
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        check_same_order(X, y)
        notes: list[str] = []
        names = list(map(str, getattr(X, "columns", ())))
        ignore: Any = settings.ignore
        if WHOLE_PLOT in names and WHOLE_PLOT not in column_names(settings.categorical, names):
            if groups is None and WHOLE_PLOT not in column_names(ignore, names):
                groups = X[WHOLE_PLOT]  # type: ignore[call-overload,index]
            ignore = [*column_names(ignore, names), WHOLE_PLOT]
        columns, typed = Columns.learn(X, ignore, settings.categorical, name, y, notes)
        if isinstance(y, pd.Series | pd.DataFrame) and len(y) == len(typed):
            typed.index = y.index.to_flat_index()
        rows = Rows(columns, typed, typed.iloc[:, :0], notes=notes, nested=nested)
        if groups is None:
            return settings, rows
        check_same_order(X, groups, "groups")
        if settings.method not in GIBBS or settings.coded:
            what = f"method={settings.method!r}" if settings.likelihood != "coded" else "'coded'"
            raise ValueError(f"{what} cannot model batches. Use 'mclmc' or 'nuts'.")
        return settings, replace(rows, groupings=training_labels(groups, len(rows)))

    def _fit(
        self, rows: Rows, settings: Settings, client: Cluster, checkpoint: PathLike | None
    ) -> Self:
        announce(notes=rows.notes)
        self.model_ = fit(rows, settings, client, checkpoint)
        return self


def _seed_from(random_state: Seed) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    return checks.integer("random_state", random_state, 0)


def target_frame(values: Array, y: ArrayLike, rows: Rows) -> pd.DataFrame:
    """(rows, targets) values, under the names that y gave them."""
    names = [f"y{i}" for i in range(values.shape[1])]
    if hasattr(y, "columns"):
        names = list(map(str, y.columns))
    elif len(names) == 1:
        names = ["y" if (name := getattr(y, "name", None)) is None else str(name)]
    if len(set(names)) < len(names):
        raise ValueError("Two targets have the same name. Rename one.")
    return pd.DataFrame(values, rows.X.index, names)
