"""How a table says that its targets were measured: limits, error bars and batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnnmix.predictive.support import STRICTLY, Support
from bnnmix.runtime.checks import Array
from bnnmix.tables import Table
from bnnmix.tables.categories import level_key
from bnnmix.tables.cells import as_text
from bnnmix.tables.names import matches
from bnnmix.tables.origin import counted, listed


@dataclass(frozen=True)
class Status:
    """Where `column` holds `value`, the true target is above (side 1) or below (−1) its cell."""

    target: str
    column: str
    value: str
    side: int

    @staticmethod
    def parse(text: str, side: int, targets: Sequence[str]) -> "Status":
        """From COLUMN=VALUE, or TARGET:COLUMN=VALUE."""
        flag = "--censored-above" if side > 0 else "--censored-below"
        column, _, value = (part.strip() for part in text.partition("="))
        if not (column and value):
            raise ValueError(
                f"{flag} takes COLUMN=VALUE, such as status=running or censored=1, not {text!r}."
            )
        prefix, colon, rest = column.partition(":")
        if colon and (named := matches(prefix, targets)):
            return Status(named[0], rest.strip(), value, side)
        if len(targets) > 1:
            raise ValueError(
                f"With several targets, say which is censored: {flag} '{targets[0]}:{text}'."
            )
        return Status(targets[0], column, value, side)

    @property
    def flag(self) -> int:
        """A run-out outlived its cell, which matters where the lives lie on a grid."""
        return STRICTLY if self.side > 0 else -1

    def rows(self, table: Table) -> Array:
        column = table.frame[table.find(self.column)]
        values = column.dropna().unique()
        meant = [value for value in values if level_key(as_text(value)) == level_key(self.value)]
        if not meant:
            raise ValueError(
                f"No row has {self.value!r} in column {column.name!r}, which holds "
                f"{listed(map(as_text, values)) or 'nothing'}. Name the value that marks a "
                "censored row."
            )
        return column.isin(meant).to_numpy()


def censoring_flags(
    table: Table, targets: list[str], statuses: Sequence[Status], notes: list[str]
) -> Array | None:
    """(rows, targets) flags, from cells such as <5 and from status columns."""
    flags = np.zeros((len(table.frame), len(targets)), np.int8)
    for name, target_flags in zip(targets, flags.T, strict=True):
        if (typed := table.censoring(name)) is not None:
            target_flags[:] = typed
        measured = table.frame[name].notna().to_numpy()
        for status in (status for status in statuses if table.find(status.target) == name):
            rows = status.rows(table) & measured
            if (clash := rows & (target_flags * status.side < 0)).any():
                raise ValueError(
                    f"On {table.frame.index.name} {table.frame.index[clash][0]}, {name!r} is "
                    "marked as both above and below its value. Correct that row."
                )
            target_flags[rows & (target_flags == 0)] = status.flag
        sides = {"above": np.sum(target_flags > 0), "below": np.sum(target_flags < 0)}
        if parts := [f"{side} it in {counted(int(n), 'row')}" for side, n in sides.items() if n]:
            notes.append(
                f"Censored: the cell of {name!r} is only a limit, with the true value "
                f"{' and '.join(parts)}, of {measured.sum():,}. Predictions are of the true value."
            )
    return flags if flags.any() else None


def error_bars(
    table: Table, targets: list[str], errors: list[str], notes: list[str]
) -> Array | None:
    """(rows, targets) deviations, from a column for each target or from cells such as 1.5 ± 0.1."""
    frame, typed = table.frame, {name: table.error_bars(name) for name in targets}
    if errors:
        for name, target in zip(errors, targets, strict=True):
            if typed[target] is not None:
                raise ValueError(f"{target!r} has error bars after ± already. Leave out --error.")
            if frame[name].dtype != np.float64:
                raise ValueError(f"The error column {name!r} must hold numbers. Choose another.")
            good = (frame[name] >= 0) | frame[target].isna()
            _require(frame[name], good, "an error bar of 0 or more", "or remove the row")
        return frame[errors].fillna(0.0).to_numpy()
    for name, bars in typed.items():
        if bars is not None:
            bare = int(np.sum((bars == 0) & frame[name].notna()))
            notes.append(
                f"In {name!r}, the part after ± is taken as one standard deviation of known noise."
                + f" It is 0 in {counted(bare, 'row')}." * bool(bare)
            )
    if all(bars is None for bars in typed.values()):
        return None
    return np.column_stack([np.zeros(len(frame)) if b is None else b for b in typed.values()])


def batch_labels(column: pd.Series) -> Array:
    _require(column, column.notna(), "a group in every row", "or remove the row")
    return np.array([as_text(label) for label in column], dtype=str)


def check_range(column: pd.Series, transform: str) -> None:
    outside = Support(transform).excludes(column.to_numpy())
    what = "0 or more" if transform == "log" else "values from 0 to 1"
    _require(column, ~outside, f"{what} for --transform {transform}", "or drop the transform")


def _require(column: pd.Series, good: Array | pd.Series, what: str, alternative: str) -> None:
    if not good.all():
        row = int(np.argmin(good))
        found = "nothing" if pd.isna(column.iloc[row]) else column.iloc[row]
        raise ValueError(
            f"Column {column.name!r} must hold {what}, but {column.index.name} "
            f"{column.index[row]} has {found}. Correct it, {alternative}."
        )
