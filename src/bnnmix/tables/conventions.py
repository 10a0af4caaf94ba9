"""Settles what cells such as 1,200 and 03/04/2025 mean, or says which option would."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bnnmix.tables.origin import Origin, shown

Convention = str | bool
WORDING: dict[Convention, str] = {".": "a decimal point", ",": "a decimal comma"}
WORDING |= {True: "the day first", False: "the month first"}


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
    zoned: np.ndarray | None = None  # which dates came with a time zone

    def readable(self) -> np.ndarray:
        first, second = self.values.values()
        return ~(np.isnan(first) & np.isnan(second))

    def ambiguous(self) -> np.ndarray:
        pairs = [self.values.values(), *([self.bars.values()] if self.bars else [])]
        return np.any([(first < second) | (first > second) for first, second in pairs], axis=0)

    def vote(self) -> Convention | None:
        """The convention that fits more cells, if any cell fits only one."""
        misfits = {convention: np.isnan(values) for convention, values in self.values.items()}
        best = min(misfits, key=lambda convention: np.count_nonzero(misfits[convention]))
        return None if np.array_equal(*misfits.values()) else best

    def under(self, convention: Convention | None) -> np.ndarray:
        return next(iter(self.values.values())) if convention is None else self.values[convention]

    def first(self, rows: np.ndarray) -> tuple[object, object]:
        """The label and the cell of the first of these rows."""
        return self.cells.index[np.argmax(rows)], self.cells.iloc[np.argmax(rows)]


@dataclass
class Referee:
    """Decides one question, the decimal mark or the order of dates, for the chunks of one table.

    In order: the user's option, the column's own cells, the convention stored with a model
    unless the table contradicts it, and the table's other columns.
    """

    origin: Origin
    given: Convention | None
    stored: Mapping[str, Convention] = field(default_factory=dict)
    doubted: Convention | None = None  # A stored convention that the delimiter speaks against.
    votes: dict[str, Convention] = field(default_factory=dict)
    _assumed: dict[str, tuple[Convention, str]] = field(default_factory=dict)

    def hear(self, name: str, readings: Readings) -> None:
        if name not in self.votes and (vote := readings.vote()) is not None:
            self.votes[name] = vote

    def decide(self, name: str, readings: Readings, notes: list[str]) -> Convention | None:
        """The column's convention, or None if it is unknown and no cell depends on it."""
        if self.given is not None:
            return self.given
        choice = self.votes[name] if name in self.votes else self._borrowed(name)
        assumed, example = self._assumed.get(name, (None, ""))
        if assumed is not None:
            if choice not in (None, assumed):
                raise ValueError(
                    f"{example} was read with {WORDING[assumed]}, but later rows say otherwise. "
                    f"{self.remedy(assumed)}"
                )
            return assumed
        if name in self.votes or not (ambiguous := readings.ambiguous()).any():
            return choice
        label, cell = readings.first(ambiguous)
        example = f"{self.origin.cell(name, label)}: {shown(cell)}"
        if choice is None:
            if not self._plainly_decimal(name, readings):
                one, other = readings.values
                raise ValueError(
                    f"{example} can be read with {WORDING[one]} or with {WORDING[other]}, and "
                    f"nothing in the table decides it. {self.remedy(one)}"
                )
            choice = "."
        elif choice != self.stored.get(name) and not self._plainly_decimal(name, readings, choice):
            notes.append(
                f"Column {name!r} is read with {WORDING[choice]}, like the rest of the table; "
                f"alone, {shown(cell)} could be read two ways."
            )
        self._assumed[name] = choice, example
        return choice

    def remedy(self, convention: Convention) -> str:
        if isinstance(convention, bool):
            if self.origin.in_python:
                return "Convert the column with pandas.to_datetime, and give it dayfirst."
            return "Pass --day-first or --month-first."
        if self.origin.in_python:
            return "Convert the column to numbers, or read the file with pandas' decimal argument."
        return "Pass --decimal . or --decimal , to say which is the decimal mark."

    def _borrowed(self, name: str) -> Convention | None:
        stored = self.stored.get(name)
        contradicted = any(self.stored.get(other, stored) != v for other, v in self.votes.items())
        if stored is not None and not contradicted and (self.votes or stored != self.doubted):
            return stored
        votes = set(self.votes.values())
        return votes.pop() if len(votes) == 1 else None

    def _plainly_decimal(self, name: str, readings: Readings, choice: Convention = ".") -> bool:
        """In Python, and between commas or spaces, nobody writes 1.234 for a thousand."""
        usual = self.origin.in_python or self.origin.delimiter in (",", " ", "  ", "")
        if not (usual and choice == "." and "." in readings.values) or self.stored.get(name) == ",":
            return False
        rows = readings.ambiguous()
        return bool((abs(readings.values["."][rows]) <= abs(readings.values[","][rows])).all())
