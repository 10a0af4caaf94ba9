"""The rows that an estimator was fitted to, which suggestions and reports need."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State


@dataclass(frozen=True)
class Training:
    """The rows that were given to `fit`, with any copies.

    Attributes:
        X: The inputs that the model uses, as numbers, categories and dates, with their gaps.
        y: (rows, targets) values, or a classifier's (rows,) positions in `classes_`.
        y_std: (rows, targets) error bars, or None.
        censored: (rows, targets) flags, or None; see `Support`.
        groups: Each row's batch as text, or None.
    """

    X: pd.DataFrame
    y: Array
    y_std: Array | None = None
    censored: Array | None = None
    groups: Array | None = None

    @property
    def flags(self) -> Array:
        return np.zeros(self.y.shape, np.int8) if self.censored is None else self.censored

    def rows(self, chosen: Array) -> "Training":
        arrays = (self.y_std, self.censored, self.groups)
        optional = (None if array is None else array[chosen] for array in arrays)
        return Training(self.X.iloc[chosen].reset_index(drop=True), self.y[chosen], *optional)

    def to_state(self) -> State:
        return {
            "columns": [_column_state(column) for _, column in self.X.items()],
            "y": self.y,
            "y_std": self.y_std,
            "censored": self.censored,
            "groups": None if self.groups is None else self.groups.tolist(),
        }

    @staticmethod
    def from_state(state: State) -> "Training":
        columns = {column["name"]: _column(column) for column in state["columns"]}
        groups = None if state["groups"] is None else np.array(state["groups"])
        X = pd.DataFrame(columns, index=pd.RangeIndex(len(state["y"])))
        return Training(X, state["y"], state["y_std"], state["censored"], groups)


def _column_state(column: pd.Series) -> State:
    if isinstance(column.dtype, pd.CategoricalDtype):
        kind, values = column.cat.categories.tolist(), column.cat.codes.to_numpy()
    elif column.dtype.kind == "M":
        kind, values = "date", column.to_numpy("datetime64[us]").view(np.int64)
    else:
        kind, values = "number", column.to_numpy()
    return {"name": column.name, "kind": kind, "values": values}


def _column(state: State) -> Array | pd.Categorical:
    kind, values = state["kind"], state["values"]
    if isinstance(kind, list):
        return pd.Categorical.from_codes(values, kind)
    return values.view("datetime64[us]") if kind == "date" else values
