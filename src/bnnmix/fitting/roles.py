"""A table's columns divided into inputs and targets, by the roles that the user gave them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bnnmix.fitting.inputs.columns import Columns
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.targets import marks
from bnnmix.fitting.targets.counts import (
    as_shares,
    could_be_sizes,
    fractions_in,
    read_counts,
    with_counts,
)
from bnnmix.runtime.checks import Array
from bnnmix.tables import Table
from bnnmix.tables.origin import counted, listed

_FEW_LEVELS = 10


def table_rows(
    table: Table,
    targets: Sequence[str],
    kind: str | None = None,
    errors: Sequence[str] = (),
    groups: Sequence[str] = (),
    transform: str | None = None,
    statuses: Sequence[marks.Status] = (),
    count: str | None = None,
    out_of: str | None = None,
) -> Rows:
    """`kind` is "regression", "classification" or "shares"; None chooses from the target's values.

    `count` is the column of how many units each row stands for, and `out_of` that of its trials.
    """
    targets, errors = list(map(table.find, targets)), list(map(table.find, errors))
    groups, count, out_of = (
        list(map(table.find, groups)),
        count and table.find(count),
        out_of and table.find(out_of),
    )
    shared = {*errors}, {table.find(status.column) for status in statuses}
    special = [*targets, *shared[0], *shared[1], *groups, *filter(None, [count, out_of])]
    for name in special:
        if special.count(name) > 1:
            raise ValueError(f"Column {name!r} is named twice. Give each column one role.")
    if errors and len(errors) != len(targets):
        raise ValueError(f"Give --error once for each --target: {len(targets)}, not {len(errors)}.")
    X, y = table.frame.drop(columns=special), table.frame[targets]
    for name in targets:
        if y[name].isna().all():
            raise ValueError(f"The target {name!r} is empty. Choose another column.")

    notes: list[str] = []
    flags = marks.censoring_flags(table, targets, statuses, notes)
    bars = marks.error_bars(table, targets, errors, notes)
    fractions = None if out_of else _fractions(y, kind)
    classify, choice = True, f"Task: the share of units that {targets[0]!r} counts."
    if not out_of and fractions is None:
        classify, choice = _choose_kind(y, kind, flags is not None or bars is not None)
    elif count or len(targets) > 1 or kind in ("regression", "classification"):
        raise ValueError(
            "Shares take one --target, and no --count-column, --order or other --task."
        )
    if X.columns.empty:
        notes.append("There is no input column, so the results are taken as one sample.")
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
    rows = Rows(columns, X, y, None, bars, flags, notes=[*table.notes, choice, *notes])
    rows = rows.take(usable.to_numpy())
    frame = table.frame[usable]
    if groups:
        labelled = {name: marks.batch_labels(frame[name]) for name in groups}
        rows = replace(rows, groupings=pd.DataFrame(labelled))
    if out_of:
        hits, trials = (read_counts(repr(name), frame[name], rows) for name in (targets[0], out_of))
        return as_shares(rows, hits, trials)
    if fractions is not None:
        return as_shares(rows, *fractions.T)
    if classify:
        labels = rows.y.iloc[:, 0].to_numpy()
        whole = labels.dtype.kind == "f" and np.all(labels == np.round(labels))
        classes, codes = np.unique(labels.astype(np.int64 if whole else str), return_inverse=True)
        rows = replace(rows, y=pd.DataFrame(codes, rows.y.index, targets), classes=classes)
    return with_counts(rows, read_counts(repr(count), frame[count], rows)) if count else rows


def _fractions(y: pd.DataFrame, kind: str | None) -> Array | None:
    """The counts, if the target's cells, such as 4/53, are shares and not the names of sizes."""
    name, fractions = y.columns[0], fractions_in(y.iloc[:, 0].dropna())
    if kind == "shares" and fractions is None:
        raise ValueError(
            f"Not every cell of {name!r} reads as so many out of so many, such as 4/53. Correct "
            "them, or name a column of trials with --out-of."
        )
    if fractions is None or kind is not None:
        return fractions if kind == "shares" else None
    if (sizes := could_be_sizes(fractions)) is None:
        raise ValueError(
            f"Cells of {name!r} such as {y[name].dropna().iloc[0]} may be so many out of so many, "
            "or the names of classes. Pass --task shares or --task classification."
        )
    return None if sizes else fractions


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
