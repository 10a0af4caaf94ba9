"""Measured rows: the one form in which they reach a plan, a score or a report."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bnnmix.fitting.groupings.labels import held_together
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
        groupings: A column of labels for each, such as lot and wafer.
        counts: How many units each row stands for.
        nested: Whether each grouping lies within the earlier ones; None leaves that to the data.
        notes: What was decided in reading them.
    """

    columns: Columns
    X: pd.DataFrame
    y: pd.DataFrame
    classes: Array | None = None
    y_std: Array | None = None
    censored: Array | None = None
    groupings: pd.DataFrame | None = None
    counts: Array | None = None
    notes: Sequence[str] = ()
    nested: bool | None = None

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

    @functools.cached_property
    def groups(self) -> Array | None:
        """Each row's batch, which is held out whole."""
        return None if self.groupings is None else held_together(self.groupings, self.nested)

    @property
    def total(self) -> int:
        """How many units there are."""
        return len(self) if self.counts is None else int(self.counts.sum())

    def units(self, most: int, every_row: bool = False) -> "Rows":
        """A row for each unit or, if there are over `most`, for an even sample of them."""
        if self.counts is None:
            return self
        counts = np.diff(np.round(np.r_[0, self.counts.cumsum()] * min(most / self.total, 1)))
        units = self.take(np.arange(len(self)).repeat(np.maximum(counts, every_row).astype(int)))
        index = pd.RangeIndex(1, len(units) + 1, name="unit")
        X, y = units.X.set_axis(index), units.y.set_axis(index)
        return replace(units, X=X, y=y, counts=np.ones(len(index), int))

    def merged(self) -> "Rows":
        """With counts, each record once."""
        if self.counts is None:
            return self
        parts = self.X, self.y, self.y_std, self.censored, self.groupings
        frames = [pd.DataFrame(part).reset_index(drop=True) for part in parts if part is not None]
        records = pd.factorize(pd.util.hash_pandas_object(pd.concat(frames, axis=1), False))[0]
        first = np.unique(records, return_index=True)[1]
        return replace(self.take(first), counts=np.bincount(records, self.counts).astype(np.int64))

    def deviations(self) -> Array:
        """Of each target's measured values. Its limits stand in only if none of those differ."""
        measured = self.y.where(self.flags == 0).std(ddof=0)
        return np.asarray(measured.where(measured > 0, self.y.std(ddof=0)).to_numpy())

    def take(self, chosen: Array) -> "Rows":
        """By positions, or by a mask."""
        parts = {"y_std": self.y_std, "censored": self.censored, "counts": self.counts}
        optional: State = {name: None if a is None else a[chosen] for name, a in parts.items()}
        optional["groupings"] = None if self.groupings is None else self.groupings.iloc[chosen]
        return replace(self, X=self.X.iloc[chosen], y=self.y.iloc[chosen], **optional)

    def settings(self) -> Array:
        """A number for each row, which its replicates share."""
        return row_identities(Encoder.fit(self.columns, self.X, [])[1])

    def standard_order(self, encoded: Array) -> Array:
        """By target, and then by the `encoded` inputs, so that the table's own order has no say."""
        mixed = np.einsum("ij,j", np.arcsinh(encoded), np.cos(np.arange(encoded.shape[1])))
        return np.lexsort([mixed, *self.flags.T, *self.values.T[::-1]])

    def to_state(self) -> State:
        labels = self.groupings
        return {
            "columns": [_column_state(column) for _, column in self.X.items()],
            "y": self.values[:, 0] if self.classify else self.values,
            "y_std": self.y_std,
            "censored": self.censored,
            "groupings": None
            if labels is None
            else [[name, labels[name].tolist()] for name in labels],
            "counts": self.counts,
            "nested": self.nested,
        }

    @staticmethod
    def from_state(
        state: State, columns: Columns, names: list[str], classes: Array | None
    ) -> "Rows":
        index = pd.RangeIndex(1, len(state["y"]) + 1, name="row")
        X = pd.DataFrame({column["name"]: _column(column) for column in state["columns"]}, index)
        y = pd.DataFrame(state["y"], index, names)
        groupings = state["groupings"] and pd.DataFrame(dict(state["groupings"]))
        measured = state["y_std"], state["censored"], groupings, state["counts"]
        return Rows(
            columns, columns.schema.marked(X), y, classes, *measured, nested=state["nested"]
        )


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
