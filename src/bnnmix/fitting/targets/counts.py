"""Rows that stand for several units: counts, shares such as 4 of 53, and grades."""

import math
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmix.fitting.groupings.labels import EACH_ROW
from bnnmix.fitting.rows import Rows
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.tables.categories import level_finder
from bnnmix.tables.origin import listed

_FRACTION = re.compile(r"(\d+) ?(?:/|of) ?(\d+)")
# The denominators of sizes in inches.
_INCHES = (2, 4, 8, 16, 32, 64)


def read_counts(name: str, counts: ArrayLike, rows: Rows) -> Array:
    """One whole number for each row."""
    values = checks.floats(name, counts).ravel()
    if len(values) not in (1, len(rows)):
        raise ValueError(
            f"{name} must have a number for each of the {len(rows)} rows, not {len(values)}."
        )
    values = np.broadcast_to(values, len(rows))
    for row in np.flatnonzero(~((values >= 0) & (values < 2**53) & (values == values.round())))[:1]:
        raise ValueError(
            f"{name} must hold whole numbers of 0 or more, but {rows.X.index.name or 'row'} "
            f"{rows.X.index[row]} has {values[row]:g}. Correct it, or remove the row."
        )
    return values.astype(np.int64)


def with_counts(rows: Rows, counts: Array) -> Rows:
    """A row that stands for no unit is left out."""
    if not counts.any():
        raise ValueError("Every count is 0, so there is nothing to fit. Check that column.")
    return replace(rows, counts=counts).take(counts > 0)


def as_shares(rows: Rows, hits: Array, trials: Array) -> Rows:
    """Each row becomes one of False and one of True, which share a level of their own.

    That level takes up any scatter between rows beyond the binomial's.
    """
    for row in np.flatnonzero(hits > trials)[:1]:
        raise ValueError(
            f"On {rows.X.index.name or 'row'} {rows.X.index[row]}, {hits[row]} out of "
            f"{trials[row]} is more than all of them. Correct that row, or swap the two columns."
        )
    each_row = np.arange(len(rows))
    labels = pd.DataFrame(index=each_row) if rows.groupings is None else rows.groupings
    both = replace(rows, groupings=labels.assign(**{EACH_ROW: each_row.astype(str)}))
    both = both.take(each_row.repeat(2))
    y = pd.DataFrame(np.tile([0, 1], len(rows)), both.X.index, rows.y.columns)
    shares = replace(both, y=y, classes=np.array([False, True]))
    return with_counts(shares, np.c_[trials - hits, hits].ravel())


def fractions_in(column: pd.Series) -> Array | None:
    """(rows, 2) counts, if every cell reads as so many out of so many."""
    found = {cell: _FRACTION.fullmatch(str(cell)) for cell in column.unique()}
    pairs = {cell: (int(match[1]), int(match[2])) for cell, match in found.items() if match}
    if len(pairs) < len(found) or any(hits > trials for hits, trials in pairs.values()):
        return None
    return np.array([pairs[cell] for cell in column])


def could_be_sizes(fractions: Array) -> bool | None:
    """True for such as 1/2 and 3/8, False for such as 0/39 or 4/6, and None if either may be."""
    if any(math.gcd(a, b) > 1 or a in (0, b) for a, b in fractions.tolist()):
        return False
    return True if np.isin(fractions[:, 1], _INCHES).all() else None


def in_order(rows: Rows, order: Sequence[Hashable]) -> Rows:
    """With the classes as grades. One that no row has keeps its place."""
    assert rows.classes is not None
    grades = np.array([] if isinstance(order, str) else list(order))
    if grades.ndim != 1 or len(set(grades)) < max(len(grades), 2):
        raise ValueError(
            f"order must list two or more different grades, lowest first, not {order!r}."
        )
    find = level_finder(list(map(str, grades)))
    places = [find(str(label)) for label in rows.classes]
    if unknown := [label for label, k in zip(rows.classes, places, strict=True) if k is None]:
        raise ValueError(
            f"The target has {listed(unknown)}, which the order {listed(grades, 20)} lacks. Add it "
            "in its place, or correct its spelling."
        )
    y = pd.DataFrame(np.array(places)[rows.values], rows.y.index, rows.y.columns)
    return replace(rows, y=y, classes=grades)
