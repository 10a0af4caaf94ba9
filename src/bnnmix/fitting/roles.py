"""A table's columns divided into inputs and targets, by the roles that the user gave them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bnnmix.fitting.inputs.columns import Columns
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.targets import marks
from bnnmix.tables import Table
from bnnmix.tables.origin import counted, listed

_FEW_LEVELS = 10


def table_rows(
    table: Table,
    targets: Sequence[str],
    kind: str | None = None,
    errors: Sequence[str] = (),
    group: str | None = None,
    transform: str | None = None,
    statuses: Sequence[marks.Status] = (),
) -> Rows:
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
    flags = marks.censoring_flags(table, targets, statuses, notes)
    bars = marks.error_bars(table, targets, errors, notes)
    classify, choice = _choose_kind(y, kind, flags is not None or bars is not None)
    if classify and (transform or flags is not None or bars is not None):
        raise ValueError(
            "Error bars, censoring and --transform apply to regression, but the task is classes."
        )
    for name in targets:
        if transform:
            marks.check_range(y[name], transform)
    usable = y.notna().any(axis="columns")
    if not usable.all():
        notes.append(
            f"Left out {counted(int((~usable).sum()), 'row')} with no target: "
            f"{y.index.name} {listed(y.index[~usable])}."
        )
    columns = Columns.of_table(table, [name for name in table.schema.names if name in X])
    rows = Rows(columns, X, y, None, bars, flags, None, group, [*table.notes, choice, *notes])
    rows = rows.take(usable.to_numpy())
    if classify:
        labels = rows.y.iloc[:, 0].to_numpy()
        whole = labels.dtype.kind == "f" and np.all(labels == np.round(labels))
        classes, codes = np.unique(labels.astype(np.int64 if whole else str), return_inverse=True)
        rows = replace(rows, y=pd.DataFrame(codes, rows.y.index, targets), classes=classes)
    return replace(rows, groups=marks.batch_labels(table.frame[group][usable]) if group else None)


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
