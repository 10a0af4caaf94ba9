"""A column read in both of the ways that its cells allow."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

Convention = str | bool


@dataclass(frozen=True)
class Readings:
    """`values` holds the column under each convention, with NaN where a cell does not fit it.

    The conventions are the two decimal marks for numbers, and day first or not for dates.
    `units` maps each unit that was typed to the rows that carry it. `flags` mark limits such
    as <0.05, and `bars` are the second parts of cells such as 1.5 ± 0.1, under each convention.
    """

    cells: pd.Series
    values: dict[Convention, np.ndarray]
    gaps: np.ndarray
    units: dict[str, np.ndarray] = field(default_factory=dict)
    flags: np.ndarray | None = None
    bars: dict[Convention, np.ndarray] | None = None

    def readable(self) -> np.ndarray:
        first, second = self.values.values()
        return ~(np.isnan(first) & np.isnan(second))

    def ambiguous(self) -> np.ndarray:
        first, second = self.values.values()
        differ = (first < second) | (first > second)
        if self.bars is not None:
            differ |= np.abs(self.bars["."] - self.bars[","]) > 0
        return differ

    def vote(self) -> Convention | None:
        """The convention that fits more cells, if any cell fits only one."""
        (one, first), (other, second) = self.values.items()
        only_first = np.count_nonzero(np.isnan(second) & ~np.isnan(first))
        only_second = np.count_nonzero(np.isnan(first) & ~np.isnan(second))
        if only_first == only_second == 0:
            return None
        return one if only_first >= only_second else other

    def under(self, convention: Convention | None) -> np.ndarray:
        return next(iter(self.values.values())) if convention is None else self.values[convention]

    def first(self, rows: np.ndarray) -> tuple[object, object]:
        """The label and the cell of the first of these rows."""
        position = int(np.argmax(rows))
        return self.cells.index[position], self.cells.iloc[position]
