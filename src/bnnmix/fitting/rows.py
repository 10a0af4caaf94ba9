"""Measured rows: the one form in which they reach a plan, a score or a report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bnnmix.fitting.inputs.columns import Columns
from bnnmix.fitting.inputs.encoding import Encoder
from bnnmix.fitting.targets.copies import row_identities
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State


@dataclass(frozen=True)
class Rows:
    """Both frames are indexed by what the user calls each row, such as its line in a file.

    Attributes:
        X: The inputs as numbers, categories and dates, with their gaps.
        y: A column for each target, with NaN where it was not measured; or positions in `classes`.
        y_std: (rows, targets) error bars.
        censored: (rows, targets) flags; see `Support`.
        groups: Each row's batch, as text.
        notes: What was decided in reading them.
    """

    columns: Columns
    X: pd.DataFrame
    y: pd.DataFrame
    classes: Array | None = None
    y_std: Array | None = None
    censored: Array | None = None
    groups: Array | None = None
    group_name: str | None = None
    notes: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.X)

    @property
    def classify(self) -> bool:
        return self.classes is not None

    @property
    def values(self) -> Array:
        return self.y.to_numpy()

    @property
    def flags(self) -> Array:
        return np.zeros(self.y.shape, np.int8) if self.censored is None else self.censored

    def deviations(self) -> Array:
        """Of each target's measured values. Its limits stand in only if none of those differ."""
        measured = self.y.where(self.flags == 0).std(ddof=0)
        return np.asarray(measured.where(measured > 0, self.y.std(ddof=0)).to_numpy())

    def take(self, chosen: Array) -> "Rows":
        """By positions, or by a mask."""
        parts = {"y_std": self.y_std, "censored": self.censored, "groups": self.groups}
        optional: State = {name: None if a is None else a[chosen] for name, a in parts.items()}
        return replace(self, X=self.X.iloc[chosen], y=self.y.iloc[chosen], **optional)

    def settings(self) -> Array:
        """A number for each row, which its replicates share."""
        return row_identities(Encoder.fit(self.columns, self.X, [])[1])

    def standard_order(self, encoded: Array) -> Array:
        """By target, and then by the `encoded` inputs, so that the table's own order has no say."""
        mixed = np.einsum("ij,j", np.arcsinh(encoded), np.cos(np.arange(encoded.shape[1])))
        return np.lexsort([mixed, *self.flags.T, *self.values.T[::-1]])

    def to_state(self) -> State:
        return {
            "columns": [_column_state(column) for _, column in self.X.items()],
            "y": self.values[:, 0] if self.classify else self.values,
            "y_std": self.y_std,
            "censored": self.censored,
            "groups": None if self.groups is None else self.groups.tolist(),
        }

    @staticmethod
    def from_state(
        state: State, columns: Columns, names: list[str], classes: Array | None
    ) -> "Rows":
        index = pd.RangeIndex(1, len(state["y"]) + 1, name="row")
        X = pd.DataFrame({column["name"]: _column(column) for column in state["columns"]}, index)
        y = pd.DataFrame(state["y"], index, names)
        groups = None if state["groups"] is None else np.array(state["groups"])
        measured = state["y_std"], state["censored"], groups
        return Rows(columns, columns.schema.marked(X), y, classes, *measured)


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
