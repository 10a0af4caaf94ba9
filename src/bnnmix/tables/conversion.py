"""Turns cells into typed columns by a schema, and names each column that does not fit."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bnnmix.tables.categories import read_categories
from bnnmix.tables.conventions import WORDING, Readings, Referee
from bnnmix.tables.dates import read_dates
from bnnmix.tables.numbers import CLOCK, CURRENCIES, FOOTNOTE, LIMIT, marker_values, read_numbers
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.origin import WHERE_IS_THE_TABLE, Origin, listed, shown
from bnnmix.tables.schema import FLAGS_SUFFIX, Field, Schema

_NO_ZONE = "A time without one counts as UTC, and may be hours off. Give all a zone, or none."


class Converter:
    """Converts the chunks of one table, and remembers what they showed of its conventions."""

    def __init__(
        self, schema: Schema, origin: Origin, options: ReadOptions, notes: list[str], learning: bool
    ) -> None:
        self.fields = {field.name: field for field in schema.fields}
        self.flags: dict[str, np.ndarray] = {}  # These two describe the latest chunk.
        self.bars: dict[str, np.ndarray] = {}
        self._origin, self._notes, self._learning = origin, notes, learning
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
            if field.levels is None:
                read[name] = read.get(name) or self._read(columns[name], field.kind, field.unit)
                self._referees[field.kind].hear(name, read[name])
        self._consult(list(extras), read)
        self.flags, self.bars = {}, {}
        typed, faults = {}, {}
        for name, field in self.fields.items():
            try:
                typed[name] = (
                    self._values(field, read[name])
                    if field.levels is None
                    else read_categories(columns[name], field.levels, self._missing)
                )
            except ValueError as fault:
                faults[name] = str(fault)
        if faults:
            count = f"{len(faults)} columns cannot be read: {listed(faults, 200)}."
            raise ValueError("\n".join([count] * (len(faults) > 1) + [*faults.values()][:10]))
        typed |= {name + FLAGS_SUFFIX: flags for name, flags in self.flags.items()}
        return Schema(tuple(self.fields.values())).marked(pd.DataFrame(typed, index=index))

    def _read(self, column: pd.Series, kind: str, unit: str | None) -> Readings:
        if kind == "date":
            return read_dates(column, self._missing)
        return read_numbers(column, self._missing, times=unit == CLOCK)

    def _consult(self, extras: list[pd.Series], read: Mapping[str, Readings]) -> None:
        for kind, referee in self._referees.items():
            of_kind = (read[name] for name, field in self.fields.items() if field.kind == kind)
            if extras and not referee.votes and any(r.ambiguous().any() for r in of_kind):
                for number, column in enumerate(extras):
                    readings = self._read(column, kind, None)
                    if (readings.readable() | readings.gaps).all():
                        referee.hear(f"\0{number}", readings)

    def _values(self, field: Field, readings: Readings) -> np.ndarray:
        self._check_readable(field, readings)
        referee = self._referees[field.kind]
        convention = referee.decide(field.name, readings, self._notes)
        values = readings.under(convention)
        if convention is not None and (misfits := np.isnan(values) & ~readings.gaps).any():
            source = "the rest of the column has" if referee.given is None else "you asked for"
            raise ValueError(
                f"{self._place(field, readings, misfits)} cannot be read with "
                f"{WORDING[convention]}, which {source}. Write the whole column in one way."
            )
        if self._learning and convention is not None:
            learnt = {"day_first" if field.kind == "date" else "decimal": convention}
            field = self.fields[field.name] = replace(field, **learnt)  # type: ignore[arg-type]
        if field.kind == "date":
            self._check_zones(field, readings, values)
            return values.astype("datetime64[us]")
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

    def _check_readable(self, field: Field, readings: Readings) -> None:
        bad = ~(readings.readable() | readings.gaps)
        for unit, rows in readings.units.items():
            if unit not in (field.unit, FOOTNOTE) and (field.unit or unit not in CURRENCIES):
                bad |= rows
        if not bad.any():
            return
        expected = f"a {field.kind}" + (f" in {field.unit}" if field.unit else "")
        marker = str(readings.first(bad)[1]).strip()[:60]
        remedy = f"Correct it or, if it marks a gap, {self._origin.declare_missing(marker)}."
        if LIMIT.match(marker) or "±" in marker:
            remedy = "Write a limit as <0.05 or >2000, and an error bar as 1.5 ± 0.1."
        if self._learning:
            options = (self._origin.option(name, field.name) for name in ("categorical", "ignore"))
            remedy += f" If the column holds no {field.kind}s, pass {' or '.join(options)}."
        if marker[:1].isalpha() and not self._origin.in_python:
            remedy += f" {WHERE_IS_THE_TABLE}"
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
            self._warn(field, message)

    def _check_zones(self, field: Field, readings: Readings, values: np.ndarray) -> None:
        zoned, filled = np.asarray(readings.zoned), ~readings.gaps
        if self._learning and (zoned.any() or (values[filled] % 86_400e6).any()):
            field = self.fields[field.name] = replace(field, zoned=bool(zoned.any()))
        if field.zoned is not None and (odd := filled & (zoned != field.zoned)).any():
            place, has = self._place(field, readings, odd), "no" if field.zoned else "a"
            self._warn(field, f"{place} has {has} time zone, unlike the training data. {_NO_ZONE}")

    def _warn(self, field: Field, message: str) -> None:
        if field.name not in self._warned:
            self._warned.add(field.name)
            self._notes.append(message)

    def _place(self, field: Field, readings: Readings, rows: np.ndarray) -> str:
        label, cell = readings.first(rows)
        return f"{self._origin.cell(field.name, label)}: {shown(cell)}"
