"""Numbers as people type them: either decimal mark, thousands, currencies and units."""

import math
import re
from collections.abc import Collection
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

from bnnmix.tables.cells import GAPS, as_text, distinct, is_gap, plain, tidy
from bnnmix.tables.readings import Readings

CURRENCIES = "$€£¥₹₩₽₺₪"
CLOCK = "h:m:s"
TRUTH = "true/false"

_NUMBER = re.compile(
    rf"(?P<sign>[+-]?) ?(?P<currency>(?:[A-Z]{{0,2}}[{CURRENCIES}]|(?:USD|EUR|GBP|CHF) )?) ?"
    r"(?P<late_sign>[+-]?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?:[eEdD](?P<power>[+-]\d+)"
    rf"|[eE](?P<bare_power>\d+))? ?(?P<unit>[%‰{CURRENCIES}]|(?:°|[^\W\d_])[\w°/·^.-]{{0,11}})?"
)
_DIGITS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+|[1-9]\d?(?:{other}\d\d)+{other}\d{{3}})"
        rf"(?:\{mark}(\d*))?"
    )
    for mark, other in ((".", ","), (",", r"\."))
}
_CLOCK = re.compile(r"(?:(\d{1,6}) days?,? )?(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_LOOKALIKES = str.maketrans({"−": "-", "–": "-", "’": "'"})
_RAISED = re.compile(r"\d[⁰¹²³⁴-⁹⁻]")
_FLAGS = {"<=": -1, "=<": -1, "≤": -1, "≦": -1, "⩽": -1, "<": -2, "＜": -2}
_FLAGS |= {">=": 1, "=>": 1, "≥": 1, "≧": 1, "⩾": 1, ">": 2, "＞": 2}
LIMIT = re.compile(rf"({'|'.join(_FLAGS)}) ?(.+)")
_ERROR_BAR = re.compile(r"\(?(.+?) ?(?:±|\+ ?/? ?[-−]) ?([\d.,][^)]*)\)?(.*)")
_UNREADABLE = (math.nan, math.nan, "")


def parse_number(text: str) -> tuple[float, float, str]:
    """The value with a decimal point, the value with a decimal comma, and the unit."""
    if not text.isascii():
        if _RAISED.search(text):  # Normalising would turn 10³ into 103.
            return _UNREADABLE
        text = plain(text).translate(_LOOKALIKES)
    if text[:1] == "(" and text[-1:] == ")" and any(sign in text for sign in CURRENCIES):
        text = "-" + text[1:-1]
    match = _NUMBER.fullmatch(text)
    if match is None:
        return _parse_without_marks(text)
    sign, currency, late_sign, digits, power, bare_power, unit = match.groups("")
    if (sign and late_sign) or (currency and unit):
        return _UNREADABLE
    values = []
    for pattern in _DIGITS.values():
        parts = pattern.fullmatch(digits)
        # A number with an exponent has no thousands.
        if parts is None or ((power or bare_power) and parts[1] and not parts[1].isdigit()):
            values.append(math.nan)
        else:
            whole = "".join(filter(str.isdigit, parts[1]))
            exponent = power or bare_power or 0
            values.append(float(f"{sign or late_sign}{whole}.{parts[2] or 0}e{exponent}"))
    return values[0], values[1], currency.strip() or unit


def _parse_without_marks(text: str) -> tuple[float, float, str]:
    word = text.lower()
    if word in ("true", "false"):
        return float(word == "true"), float(word == "true"), TRUTH
    if word.lstrip("+-") in ("inf", "infinity", "∞"):
        return math.inf, math.inf, ""
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = map(float, clock.groups("0"))
        total = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
        return total, total, CLOCK
    return _UNREADABLE


def parse_measurement(text: str) -> tuple[float, float, str, int, float, float]:
    """As `parse_number`, followed by the censoring flag and the error bar under each mark."""
    if limit := LIMIT.fullmatch(text):
        return *parse_number(limit[2]), _FLAGS[limit[1]], 0.0, 0.0
    if ("±" in text or "+" in text) and (parts := _ERROR_BAR.fullmatch(text)):
        point, comma, unit = parse_number(parts[1])
        point_bar, comma_bar, bar_unit = parse_number(parts[2] + parts[3])
        if unit and bar_unit not in ("", unit):
            return *_UNREADABLE, 0, 0.0, 0.0
        # A mark that does not suit the bar does not suit the cell.
        return (
            point + 0 * point_bar,
            comma + 0 * comma_bar,
            unit or bar_unit,
            0,
            point_bar,
            comma_bar,
        )
    return *parse_number(text), 0, 0.0, 0.0


def is_number(text: str) -> bool:
    point, comma, unit = parse_number(text)
    return unit != TRUTH and (math.isfinite(point) or math.isfinite(comma))


def read_numbers(column: pd.Series, missing: Collection[str] = ()) -> Readings:
    """Read a column of any type. Durations become seconds."""
    if column.dtype.kind in "biufm":
        numbers = column.dt.total_seconds() if column.dtype.kind == "m" else column
        values = numbers.to_numpy(dtype=np.float64, na_value=np.nan)
        return Readings(column, {".": values, ",": values}, np.isnan(values))
    return _read_bare(column, missing) or _read_each(column, missing)


def marker_values(missing: Collection[str]) -> list[float]:
    """The markers that are numbers, so that -200 also stands for -200.0 and -200,0."""
    parsed = [parse_number(marker) for marker in missing]
    return [comma if math.isnan(point) else point for point, comma, unit in parsed if not unit]


def _read_bare(column: pd.Series, missing: Collection[str]) -> Readings | None:
    """The usual case, without a Python call for each cell: digits and one kind of mark."""
    cells = column.to_numpy(dtype=object)
    gaps = np.zeros(len(cells), dtype=bool)
    found = None if missing and column.isin(missing).any() else _bare_values(cells)
    if found is None:
        gaps = column.isin([*GAPS, *missing]).to_numpy() | pd.isna(cells)
        found = _bare_values(np.where(gaps, "0", cells)) if gaps.any() else None
    if found is None:
        return None
    values, text, mark = found
    values[gaps] = np.nan
    # Under the other convention a mark is only valid between thousands, as in 12.345.
    ends = np.flatnonzero(text == ord("\n"))
    marks = np.flatnonzero(text == ord(mark))
    rows = np.arange(len(ends)) if len(marks) == len(ends) else np.searchsorted(ends, marks)
    size = np.abs(values[rows])
    thousands = (ends[rows] - marks == 4) & (size >= 1) & (size < 1000)
    for offset in (1, 2):
        thousands[thousands] = text[marks[thousands] + offset] <= ord("9")
    before_digits = marks[thousands] - np.log10(size[thousands]).astype(int) - 2
    thousands[thousands] = text[before_digits] != ord("0")  # Not 01.234.
    other = values.copy()
    other[rows] = np.nan
    other[rows[thousands]] = np.round(values[rows[thousands]] * 1000)
    point, comma = (values, other) if mark == "." else (other, values)
    return Readings(column, {".": point, ",": comma}, gaps)


def _bare_values(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, str] | None:
    try:
        text = "\n".join(cells.tolist())
        data = text.encode("ascii") + b"\n"
        mark = "," if "," in text else "."
        if data.translate(None, b"0123456789+-eE" + mark.encode()) != b"\n" * len(cells):
            return None
        if mark == ",":
            cells = np.array(text.replace(",", ".").split("\n"), dtype=object)
        return cells.astype(np.float64), np.frombuffer(data, dtype=np.uint8), mark
    except (TypeError, ValueError):
        return None


def _read_each(column: pd.Series, missing: Collection[str]) -> Readings:
    codes, cells = distinct(column)
    values = np.full((2, len(cells)), np.nan)
    gaps = np.zeros(len(cells), dtype=bool)
    flags, bars = np.zeros(len(cells), dtype=np.int8), np.zeros((2, len(cells)))
    units: dict[str, list[int]] = {}
    for position, cell in enumerate(cells):
        if isinstance(cell, Real | Decimal | np.bool_):
            values[:, position] = float(cell)
            gaps[position] = math.isnan(cell)
        elif is_gap(text := tidy(as_text(cell)), missing):
            gaps[position] = True
        else:
            values[0, position], values[1, position], unit, *more = parse_measurement(text)
            if any(more):
                flags[position], bars[0, position], bars[1, position] = more
            if unit:
                units.setdefault(unit, []).append(position)
    # Codes such as 12ab have a "unit" each; the commonest few are enough to tell them apart.
    common = sorted(units, key=lambda unit: -len(units[unit]))
    for unit in common[20:]:
        values[:, units[unit]] = np.nan
    rows = {unit: np.isin(codes, units[unit]) for unit in common[:20]}
    return Readings(
        column,
        {".": values[0, codes], ",": values[1, codes]},
        gaps[codes],
        rows,
        flags[codes] if flags.any() else None,
        {".": bars[0, codes], ",": bars[1, codes]} if bars.any() else None,
    )
