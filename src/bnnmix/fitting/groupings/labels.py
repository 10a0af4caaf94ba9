"""The groupings that a table's columns of labels make, nested or crossed."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmix.runtime.checks import Array
from bnnmix.tables.batches import batch_labels, batch_numbers, distinct_batches
from bnnmix.tables.categories import level_key
from bnnmix.tables.names import matches
from bnnmix.tables.origin import listed

# One label for each row, or a column of them for each grouping.
Groups: TypeAlias = ArrayLike | pd.DataFrame | Mapping[str, ArrayLike]

# The column that `design` adds to a split plot, and the one that gives each row of shares a level.
WHOLE_PLOT, EACH_ROW = "whole_plot", "between rows"
# With fewer levels than this, a grouping cannot fill the folds of a check.
_ENOUGH_LEVELS = 5


class Grouping(NamedTuple):
    """Rows share a level if they agree in all the `columns`. Its variance is reported by `name`."""

    name: str
    columns: list[str]
    labels: list[str]

    def numbers(self, table: pd.DataFrame) -> Array:
        """Each row's level, or −1 for a new one."""
        if not set(self.columns) <= set(table):
            return np.full(len(table), -1)
        return batch_numbers(_joint_labels(table, self.columns), self.labels)


def label_table(groups: Any, rows: int, names: Sequence[str] = ()) -> pd.DataFrame:
    """A caller's labels as text, with a column for each grouping. `names` are a fitted model's."""
    if isinstance(groups, Mapping | pd.DataFrame):
        given = {str(name): column for name, column in groups.items()}
        if unknown := [name for name in given if names and not matches(name, names)]:
            raise ValueError(f"groups has {listed(unknown)}, but the fit had {listed(names)}.")
    elif np.ndim(groups) == 2 and (width := np.shape(groups)[1]) > 1:
        titles = [*names, *(f"group{k}" for k in range(len(names), width))]
        given = dict(zip(titles, np.asarray(groups, object).T, strict=False))
    else:
        name = str(getattr(groups, "name", None) or "group")
        given = {name if matches(name, names) or not names else names[0]: groups}
    spelt = {name: (matches(name, names) or [name])[0] for name in given}
    return pd.DataFrame({spelt[name]: batch_labels(given[name], rows) for name in given})


def training_labels(groups: Any, rows: int) -> pd.DataFrame:
    """As `label_table`, for rows that must all have every label."""
    if not (np.ndim(groups) or isinstance(groups, Mapping)):
        raise ValueError(f"groups must have a label for each row, not just {groups!r}.")
    table = label_table(groups, rows)
    for row, _ in np.argwhere(table.to_numpy() == "")[:1]:
        raise ValueError(f"groups is missing at row {row}. Name its batch, or remove that row.")
    return table


def groupings_of(table: pd.DataFrame, nested: bool | None) -> list[Grouping]:
    """In order of their number of levels.

    Where a label such as wafer "a" comes in several lots, the labels cannot say whether it is one
    wafer or several. Unless the user does, the model has both: what all the wafers "a" share, and
    what each has for itself. The data then sizes the two.
    """
    names, found = list(table), dict[bytes, Grouping]()
    for last, name in enumerate(names):
        alone, within = [name], names[: last + 1]
        for columns in {True: [within], False: [alone], None: [alone, within]}[nested]:
            grouping = Grouping(name, columns, distinct_batches(_joint_labels(table, columns)))
            # Cells of one row each could not be told from the noise.
            if len(grouping.labels) < len(table) or columns == alone or name == EACH_ROW:
                found.setdefault(pd.factorize(grouping.numbers(table))[0].tobytes(), grouping)
    return sorted(found.values(), key=lambda grouping: len(grouping.labels))


def level_numbers(groupings: Sequence[Grouping], table: pd.DataFrame) -> Array:
    """(rows, groupings) levels, numbered on from one grouping to the next, or −1."""
    numbers = np.reshape([each.numbers(table) for each in groupings], (-1, len(table))).T
    starts = np.cumsum([0, *(len(each.labels) for each in groupings)])[:-1]
    return np.where(numbers < 0, -1, numbers + starts).astype(int)


def held_together(table: pd.DataFrame, nested: bool | None) -> Array:
    """The labels by which rows are held out: the widest grouping that has enough levels."""
    groupings = groupings_of(table, nested)
    widest = next((each for each in groupings if len(each.labels) >= _ENOUGH_LEVELS), groupings[-1])
    return _joint_labels(table, widest.columns)


def _joint_labels(table: pd.DataFrame, columns: list[str]) -> Array:
    if len(columns) == 1:
        return table[columns[0]].to_numpy(str)
    rows = table[columns].itertuples(index=False)
    return np.array([" / ".join(map(level_key, row)) if all(row) else "" for row in rows])
