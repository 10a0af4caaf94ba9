"""Turns cells into typed columns by a schema, and names the first cell that does not fit."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bnnmix.tables.categories import read_categories
from bnnmix.tables.conventions import WORDING, Referee
from bnnmix.tables.dates import read_dates, timestamps
from bnnmix.tables.numbers import CURRENCIES, LIMIT, marker_values, read_numbers
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.origin import Origin, shown
from bnnmix.tables.readings import Convention, Readings
from bnnmix.tables.schema import FLAGS_SUFFIX, Field, Schema

_READERS = {"number": read_numbers, "date": read_dates}


class Converter:
    """Converts the chunks of one table, and remembers what they showed of its conventions."""

    def __init__(
        self, schema: Schema, origin: Origin, options: ReadOptions, learning: bool = False
    ) -> None:
        self.fields = {field.name: field for field in schema.fields}
        self.notes: list[str] = []
        self.flags: dict[str, np.ndarray] = {}  # These two describe the latest chunk.
        self.bars: dict[str, np.ndarray] = {}
        self._origin = origin
        self._learning = learning
        self._warned: set[str] = set()
        self._missing = (*schema.missing, *options.missing)
        marks = {f.name: f.decimal for f in schema.fields if f.decimal is not None}
        orders = {f.name: f.day_first for f in schema.fields if f.day_first is not None}
        # A change between commas and semicolons usually means a change of locale.
        changed = origin.delimiter != schema.delimiter
        doubted = {";": ".", ",": ","}.get(origin.delimiter or "") if changed else None
        self._referees = {
            "number": Referee(origin, options.decimal, marks, doubted),
            "date": Referee(origin, options.day_first, orders),
        }

    def convert(
        self,
        columns: Mapping[str, pd.Series],
        index: pd.Index,
        extras: Iterable[pd.Series] = (),
        already_read: Mapping[str, Readings] | None = None,
    ) -> pd.DataFrame:
        """The schema's columns, typed. `extras` are other columns, which may show a convention."""
        read = dict(already_read or {})
        for name, field in self.fields.items():
            if field.kind in _READERS:
                if name not in read:
                    read[name] = _READERS[field.kind](columns[name], self._missing)
                self._referees[field.kind].hear(name, read[name])
        self._consult(list(extras), read)
        self.flags, self.bars = {}, {}
        typed = {
            name: self._values(field, read[name])
            if field.levels is None
            else read_categories(columns[name], field.levels, self._missing)
            for name, field in self.fields.items()
        }
        typed |= {name + FLAGS_SUFFIX: flags for name, flags in self.flags.items()}
        return pd.DataFrame(typed, index=index)

    def _consult(self, extras: list[pd.Series], read: Mapping[str, Readings]) -> None:
        for kind, referee in self._referees.items():
            of_kind = (read[name] for name, field in self.fields.items() if field.kind == kind)
            if extras and not referee.votes and any(r.ambiguous().any() for r in of_kind):
                for number, column in enumerate(extras):
                    readings = _READERS[kind](column, self._missing)
                    if (readings.readable() | readings.gaps).all():
                        referee.hear(f"\0{number}", readings)

    def _values(self, field: Field, readings: Readings) -> np.ndarray:
        self._check_readable(field, readings)
        referee = self._referees[field.kind]
        convention = referee.decide(field.name, readings, self.notes)
        values = readings.under(convention)
        if convention is not None and (misfits := np.isnan(values) & ~readings.gaps).any():
            source = "the rest of the column has" if referee.given is None else "you asked for"
            raise ValueError(
                f"{self._place(field, readings, misfits)} cannot be read with "
                f"{WORDING[convention]}, which {source}. Write the whole column in one way."
            )
        self._remember(field, convention)
        if field.kind == "date":
            return timestamps(values)
        if self._missing:
            values = np.where(np.isin(values, marker_values(self._missing)), np.nan, values)
        if (infinite := np.isinf(values)).any():
            raise ValueError(
                f"{self._place(field, readings, infinite)} is not usable, because infinity "
                "cannot be modelled. Correct the value, or leave it empty."
            )
        if readings.flags is not None:
            self.flags[field.name] = readings.flags
        if readings.bars is not None:
            self.bars[field.name] = readings.bars[convention or "."]
        if field.unit == "%":
            self._check_percentages(field, readings, values)
        return values

    def _remember(self, field: Field, convention: Convention | None) -> None:
        if self._learning and isinstance(convention, bool):
            self.fields[field.name] = replace(field, day_first=convention)
        elif self._learning and isinstance(convention, str):
            self.fields[field.name] = replace(field, decimal=convention)

    def _check_readable(self, field: Field, readings: Readings) -> None:
        bad = ~(readings.readable() | readings.gaps)
        for unit, rows in readings.units.items():
            if unit != field.unit and (field.unit or unit not in CURRENCIES):
                bad |= rows
        if not bad.any():
            return
        expected = f"a {field.kind}" + (f" in {field.unit}" if field.unit else "")
        marker = str(readings.first(bad)[1]).strip()[:60]
        remedy = f"Correct it or, if it marks a gap, {self._origin.declare_missing(marker)}."
        if LIMIT.match(marker) or "±" in marker:
            remedy = "Write a limit as <0.05 or >2000, and an error bar as 1.5 ± 0.1."
        if self._learning:
            remedy += (
                f" If the column holds no {field.kind}s, pass "
                f"{self._origin.option('categorical', field.name)} or "
                f"{self._origin.option('ignore', field.name)}."
            )
        raise ValueError(f"{self._place(field, readings, bad)} is not {expected}. {remedy}")

    def _check_percentages(self, field: Field, readings: Readings, values: np.ndarray) -> None:
        """A workbook stores 12 % as 0.12, which must not pass for 0.12 %."""
        fractions = ~readings.units.get("%", readings.gaps) & (values != 0) & (np.abs(values) < 1)
        if fractions.any() and (readings.units or not (np.abs(values) > 1).any()):
            message = (
                f"{self._place(field, readings, fractions)} has no % sign, in a column where "
                "12 % counts as 12. If it is a fraction, write it as a percentage."
            )
            if self._learning:
                raise ValueError(message)
            if field.name not in self._warned:
                self._warned.add(field.name)
                self.notes.append(message)

    def _place(self, field: Field, readings: Readings, rows: np.ndarray) -> str:
        label, cell = readings.first(rows)
        return f"{self._origin.cell(field.name, label)}: {shown(cell)}"
