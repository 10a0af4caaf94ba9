"""Guesses the kind of one column. Files and pandas frames share it."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnnmix.tables import numbers, suspicions
from bnnmix.tables.categories import learn_levels
from bnnmix.tables.cells import as_text, distinct, is_gap
from bnnmix.tables.conventions import Readings
from bnnmix.tables.dates import read_dates
from bnnmix.tables.numbers import CLOCK, FOOTNOTE, KNOWN_UNIT, TRUTH, marker_values, read_numbers
from bnnmix.tables.origin import counted, listed
from bnnmix.tables.schema import Field

_NEAR_NUMBER = re.compile(r"[<>≤≥~≈]=? ?[-+]?[\d.,]+|[-+]?[\d.,]+ ?[*#†‡§]+")
_SAMPLE_ROWS = 500


class Guess(NamedTuple):
    """A column's field, and why it is better ignored, if it is."""

    field: Field
    gaps: int
    reason: str | None = None
    readings: Readings | None = None
    notes: Sequence[str] = ()


def guess_column(
    name: str, column: pd.Series, missing: Collection[str], apart: Collection[str] = ()
) -> Guess:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return guess_categories(name, column, missing, apart, deliberate=True)
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return _of_values(Field(name, "date"), read_dates(column), missing)
    if column.dtype.kind in "biufm" or pd.api.types.infer_dtype(column) == "boolean":
        unit = {"b": TRUTH, "O": TRUTH, "m": CLOCK}.get(column.dtype.kind)
        return _of_values(Field(name, "number", unit=unit), read_numbers(column), missing)
    if (bare := numbers.read_bare(column, missing)) and not bare.gaps.all():
        return _of_values(Field(name, "number"), bare, missing)

    # Trying every reader on a long column of text would be slow, so a sample goes first.
    sample = column.iloc[:: len(column) // _SAMPLE_ROWS + 1]
    if _has_dotted_times(sample, missing):
        readings = read_numbers(column, missing, times=True)
        return _of_values(Field(name, "number", unit=CLOCK), readings, missing)
    for kind, read in (("number", read_numbers), ("date", read_dates)):
        readings = read(sample, missing)
        if len(sample) < len(column):
            if not readings.readable().any() and np.count_nonzero(~readings.gaps) > 50:
                continue
            readings = read(column, missing)
        unit, fits = common_unit(readings)
        if word := _word_among_digits(readings, fits):
            note = f"Column {name!r} has digits and {word!r}, so it is read as categories."
            guess = guess_categories(name, column, missing, apart)
            return guess._replace(
                notes=[*guess.notes, f"{note} If that marks a gap, pass --missing."]
            )
        if _mostly_fit(name, readings, fits):
            return _of_values(Field(name, kind, unit=unit), readings, missing)
    return guess_categories(name, column, missing, apart)


def _has_dotted_times(sample: pd.Series, missing: Collection[str]) -> bool:
    """Whether cells such as 09.00.00 are times of day. They are if they cannot all be dates."""
    texts = (text for cell in sample.array if not is_gap(text := as_text(cell).strip(), missing))
    if not all(map(numbers.DOTTED_TIME.fullmatch, texts)):
        return False
    dates = read_dates(sample, missing)
    return np.isnan(dates.under(dates.vote()))[~dates.gaps].sum() > 0.1 * np.sum(~dates.gaps)


def guess_categories(
    name: str,
    column: pd.Series,
    missing: Collection[str],
    apart: Collection[str],
    deliberate: bool = False,
) -> Guess:
    """`deliberate` says that the user made the column categorical, so it is no identifier."""
    levels = learn_levels(column, missing, apart)
    gaps = len(column) - sum(spellings.total() for spellings in levels.values())
    reason = suspicions.why_blank(len(levels), len(column) - gaps, len(column))
    if reason is None and not deliberate:
        reason = suspicions.why_not_categories(name, levels, len(column))
    merged = [
        f"{listed(other for other in spellings if other != level)} as {level!r}"
        for level, spellings in levels.items()
        if len(spellings) > 1
    ]
    more = f"; and {len(merged) - 5} more" if len(merged) > 5 else ""
    notes = [f"Column {name!r} counts {'; '.join(merged[:5])}{more}."] if merged else []
    found = Field(name, "category", levels=tuple(levels))
    return Guess(found, gaps, reason or suspicions.why_too_many(len(levels)), None, notes)


def common_unit(readings: Readings) -> tuple[str | None, np.ndarray]:
    """The column's unit, and the rows that look like numbers even if their unit is another."""
    fits = readings.readable()
    unit = max(readings.units, key=lambda unit: readings.units[unit].sum(), default=None)
    if unit is not None and unit != "%" and unit not in numbers.CURRENCIES:
        # 99O is a typing error, and 1a, 1b are codes: a unit in letters must be the rule.
        known = unit == CLOCK or KNOWN_UNIT.fullmatch(unit)
        share = readings.units[unit].sum() / max(fits.sum(), 1)
        if unit in (TRUTH, FOOTNOTE) or (share < 0.5 if known else share < 0.8 or fits.sum() < 3):
            unit = None
    for other, rows in readings.units.items():
        # 20.5* has a footnote, but 3* may be a rating.
        marked = other == FOOTNOTE and not np.isin(readings.values["."][rows], range(8)).all()
        if other != unit and not (marked or KNOWN_UNIT.fullmatch(other)):
            fits = fits & ~rows
    return unit, fits


def _word_among_digits(readings: Readings, fits: np.ndarray) -> str | None:
    """The one word among single digits, if it recurs too often to be a slip."""
    words = readings.cells[~fits & ~readings.gaps].astype(str)
    if len(words) < 5 or words.nunique() > 1 or not fits.any():
        return None
    return words.iloc[0] if np.isin(readings.under(None)[fits], range(10)).all() else None


def _mostly_fit(name: str, readings: Readings, fits: np.ndarray) -> bool:
    """Whether the cells that do not fit are errors, rather than a sign of another kind."""
    filled = ~readings.gaps
    if readings.flags is not None and readings.flags[fits].all():
        return False  # Without one plain number, <30 and >=30 name classes.
    if not fits.any() or fits.sum() == filled.sum():
        return bool(fits.any())
    if suspicions.names_a_row(name) or suspicions.names_remarks(name):
        return False
    codes, cells = distinct(readings.cells)
    near = np.array([bool(_NEAR_NUMBER.fullmatch(as_text(cell).strip())) for cell in cells])
    fits = fits | near[codes]
    share_of_distinct = len(np.unique(codes[fits])) / len(np.unique(codes[filled]))
    return bool(share_of_distinct >= 0.5 or fits.sum() >= 0.8 * filled.sum())


def _of_values(found: Field, readings: Readings, missing: Collection[str]) -> Guess:
    values = readings.under(readings.vote())
    gaps = readings.gaps | (np.isin(values, marker_values(missing)) if missing else False)
    values = values[~gaps]
    reason = None
    if (finite := np.isfinite(values).all()) and len(readings.units) < 2:
        levels = 1 + (readings.flags is not None or bool((values != values[:1]).any()))
        reason = suspicions.why_blank(levels, len(values), len(gaps))
    if reason is None and finite and found.kind == "number" and found.unit is None:
        padded = (re.match(r"0\d", as_text(cell)) for cell in readings.cells.to_numpy()[:100])
        reason = suspicions.why_not_numbers(found.name, values, padded)
    unit = "counts in seconds" if found.unit == CLOCK else f"counts without the {found.unit}"
    remarks = [
        (readings.units.get(found.unit or ""), f"Each is a number, and {unit}."),
        (readings.units.get(FOOTNOTE), "The number is read, and the mark left out."),
        (readings.flags, "A target is censored there; an input gets the number and an indicator."),
        ((readings.bars or {}).get("."), "The second part is a target's error bar, in its unit."),
    ]
    notes = [
        f"Column {found.name!r} has {counted(np.count_nonzero(rows), 'cell')} such as "
        f"{readings.first(rows != 0)[1]!r}. {remark}"
        for rows, remark in remarks
        if rows is not None
    ]
    return Guess(found, int(gaps.sum()), reason, readings, notes)
