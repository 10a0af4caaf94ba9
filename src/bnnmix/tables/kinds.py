"""Guesses the kind of one column. Files and pandas frames share it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnnmix.tables import useless
from bnnmix.tables.categories import learn_levels
from bnnmix.tables.cells import as_text, distinct, is_gap, tidy
from bnnmix.tables.dates import read_dates
from bnnmix.tables.numbers import CLOCK, CURRENCIES, TRUTH, marker_values, read_numbers
from bnnmix.tables.origin import counted, listed
from bnnmix.tables.readings import Readings
from bnnmix.tables.schema import Field

_KNOWN_UNIT = re.compile(
    rf"[%‰]|[A-Z]{{0,2}}[{CURRENCIES}]|USD|EUR|GBP|CHF|°[CF]?|[kcmμun]?[mg]|[mμun]s|[mμ][lL]"
    r"|min|sec|hrs?|days?|weeks?|months?|years?|in|ft|lbs?|oz|[kMG]?(Pa|Hz)|[kMm][NWVJ]|bar|psi"
)
_NEAR_NUMBER = re.compile(r"[<>≤≥~≈]=? ?[-+]?[\d.,]+")
_SAMPLE_ROWS = 500


@dataclass(frozen=True)
class Guess:
    """A column's field, and why it is better ignored, if it is."""

    field: Field
    gaps: int
    reason: str | None = None
    readings: Readings | None = None
    notes: Sequence[str] = ()


def guess_column(name: str, column: pd.Series, missing: Collection[str]) -> Guess:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return guess_categories(name, column, missing, deliberate=True)
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return _of_values(Field(name, "date"), read_dates(column), missing)
    if column.dtype.kind in "biufm" or pd.api.types.infer_dtype(column) == "boolean":
        unit = {"b": TRUTH, "O": TRUTH, "m": CLOCK}.get(column.dtype.kind)
        return _of_values(Field(name, "number", unit=unit), read_numbers(column), missing)

    # Trying every reader on a long column of text would be slow, so a sample goes first.
    filled = column[column.notna().to_numpy() & (column.to_numpy(dtype=object, na_value="") != "")]
    sample = filled.iloc[:: len(filled) // _SAMPLE_ROWS + 1]
    for kind, read in (("number", read_numbers), ("date", read_dates)):
        trial = read(sample, missing)
        if not (trial.readable().any() or trial.gaps.all()):
            continue
        readings = read(column, missing)
        unit, fits = common_unit(readings)
        if _mostly_fit(name, readings, fits):
            return _of_values(Field(name, kind, unit=unit), readings, missing)
    return guess_categories(name, column, missing)


def guess_categories(
    name: str, column: pd.Series, missing: Collection[str], deliberate: bool = False
) -> Guess:
    """`deliberate` says that the user made the column categorical, so it is no identifier."""
    levels = learn_levels(column, missing)
    filled = sum(spellings.total() for spellings in levels.values())
    reason = useless.why_blank(len(levels), filled, len(column))
    if reason is None and deliberate:
        reason = useless.why_too_many(len(levels))
    elif reason is None:
        reason = useless.why_not_categories(name, levels, len(column))
    merged = [
        f"{listed(other for other in spellings if other != level)} as {level!r}"
        for level, spellings in levels.items()
        if len(spellings) > 1
    ]
    more = f"; and {len(merged) - 5} more" if len(merged) > 5 else ""
    notes = [f"Column {name!r} counts {'; '.join(merged[:5])}{more}."] if merged else []
    return Guess(
        Field(name, "category", levels=tuple(levels)), len(column) - filled, reason, notes=notes
    )


def count_gaps(column: pd.Series, missing: Collection[str]) -> int:
    codes, cells = distinct(column)
    return int(np.array([is_gap(tidy(as_text(cell)), missing) for cell in cells])[codes].sum())


def common_unit(readings: Readings) -> tuple[str | None, np.ndarray]:
    """The column's unit, and the rows that look like numbers even if their unit is another."""
    fits = readings.readable()
    unit = max(readings.units, key=lambda unit: readings.units[unit].sum(), default=None)
    if unit is not None and unit != "%" and unit not in CURRENCIES:
        # 99O is a typing error, and 1a, 1b are codes: a unit in letters must be the rule.
        known = unit == CLOCK or _KNOWN_UNIT.fullmatch(unit)
        share = readings.units[unit].sum() / max(fits.sum(), 1)
        if unit == TRUTH or (share < 0.5 if known else share < 0.8 or fits.sum() < 3):
            unit = None
    for other, rows in readings.units.items():
        if other != unit and not _KNOWN_UNIT.fullmatch(other):
            fits = fits & ~rows
    return unit, fits


def _mostly_fit(name: str, readings: Readings, fits: np.ndarray) -> bool:
    """Whether the cells that do not fit are errors, rather than a sign of another kind."""
    filled = ~readings.gaps
    if readings.flags is not None and readings.flags[fits].all():
        return False  # Without one plain number, <30 and >=30 name classes.
    if not fits.any() or fits.sum() == filled.sum():
        return bool(fits.any())
    if useless.names_an_identifier(name) or useless.names_remarks(name):
        return False
    codes, cells = distinct(readings.cells)
    near = np.array([bool(_NEAR_NUMBER.fullmatch(as_text(cell).strip())) for cell in cells])
    fits = fits | near[codes]
    share_of_distinct = len(np.unique(codes[fits])) / len(np.unique(codes[filled]))
    return bool(share_of_distinct >= 0.5 or fits.sum() >= 0.8 * filled.sum())


def _of_values(found: Field, readings: Readings, missing: Collection[str]) -> Guess:
    values = readings.under(readings.vote())
    gaps = readings.gaps | np.isin(values, marker_values(missing))
    values = values[~gaps]
    reason = None
    if not np.isnan(values).any() and not np.isinf(values).any() and len(readings.units) < 2:
        levels = len(np.unique(values)) + (readings.flags is not None)
        reason = useless.why_blank(levels, len(values), len(gaps))
    if reason is None and found.kind == "number" and found.unit is None:
        padded = any(re.match(r"0\d", as_text(cell)) for cell in readings.cells.iloc[:100])
        reason = useless.why_not_numbers(found.name, values, padded)
    notes = []
    if found.unit in readings.units:
        _, cell = readings.first(readings.units[found.unit])
        how = "in seconds" if found.unit == CLOCK else f"without the {found.unit}"
        notes.append(f"Column {found.name!r} is read as numbers: {cell!r} counts {how}.")
    if readings.flags is not None:
        _, cell = readings.first(readings.flags != 0)
        notes.append(
            f"Column {found.name!r} has {counted(np.count_nonzero(readings.flags), 'limit')} such "
            f"as {cell!r}. In a target they are censored values; an input takes the number, and "
            "an indicator marks those rows."
        )
    if readings.bars is not None:
        _, cell = readings.first(readings.bars["."] != 0)
        notes.append(
            f"Column {found.name!r} has cells such as {cell!r}. In a target the second part is "
            "the error bar, in the same unit as the first; an input takes only the first."
        )
    return Guess(found, int(gaps.sum()), reason, readings, notes)
