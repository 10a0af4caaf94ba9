"""Numbers as people type them: either decimal mark, thousands, currencies and units."""

import math
import re
from collections.abc import Collection
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

from bnnmix.tables.cells import GAPS, as_text, distinct, is_gap, plain, tidy
from bnnmix.tables.conventions import Convention, Readings

CURRENCIES = "$€£¥₹₩₽₺₪"
CLOCK, TRUTH, FOOTNOTE = "h:m:s", "true/false", "*"  # kept like units
KNOWN_UNIT = re.compile(
    rf"[%‰]|[A-Z]{{0,2}}[{CURRENCIES}]|USD|EUR|GBP|CHF|°[CF]?|[kcmμun]?[mg]|[mμun]s|[mμ][lL]"
    r"|min|sec|hrs?|days?|weeks?|months?|years?|in|ft|lbs?|oz|[kMG]?(Pa|Hz)|[kMm][NWVJ]|bar|psi"
)
DOTTED_TIME = re.compile(r"([01]?\d|2[0-4])\.[0-5]\d\.[0-5]\d")

_NUMBER = re.compile(
    rf"(?P<sign>[+-]?) ?(?P<currency>(?:[A-Z]{{0,2}}[{CURRENCIES}]|(?:USD|EUR|GBP|CHF) )?) ?"
    r"(?P<late_sign>[+-]?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?:(?:[eE]|[dD](?=[+-]))"
    rf"(?P<power>[+-]?\d+))? ?(?P<unit>[%‰{CURRENCIES}]|(?:°|[^\W\d_])[\w°/·^.-]{{0,11}})?"
)
_DIGITS = [
    re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+|[1-9]\d?(?:{other}\d\d)+{other}\d{{3}})"
        rf"(?:\{mark}(\d*))?"
    )
    for mark, other in ((".", ","), (",", r"\."))
]
_CLOCK = re.compile(
    r"(?:-(?!\d+ d))?(?:(\d{1,6}) days?,? )?(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?"
)
_DECISIVE = re.compile(r"^(?![+-]?[1-9]\d{0,2}[.,]\d{3}$).*[.,]", re.MULTILINE)
_LOOKALIKES = str.maketrans({"−": "-", "–": "-", "’": "'"})
_RAISED = re.compile(r"\d[⁰¹²³⁴-⁹⁻]")
_FLAGS = {"<=": -1, "=<": -1, "≤": -1, "≦": -1, "⩽": -1, "<": -2, "＜": -2}
_FLAGS |= {">=": 1, "=>": 1, "≥": 1, "≧": 1, "⩾": 1, ">": 2, "＞": 2}
LIMIT = re.compile(rf"({'|'.join(_FLAGS)}) ?(.+)")
_ERROR_BAR = re.compile(r"\(?(.+?) ?(?:±|\+ ?/? ?[-−]) ?([\d.,][^)]*)\)?(.*)")
_THOUSANDS = str.maketrans("", "", ".,' ")
_UNREADABLE = (math.nan, math.nan, "")
_WORDS = dict.fromkeys(["inf", "infinity", "∞"], (math.inf, math.inf, ""))
_WORDS |= {"true": (1.0, 1.0, TRUTH), "false": (0.0, 0.0, TRUTH)}


def parse_number(text: str) -> tuple[float, float, str]:
    """The value with a decimal point, the value with a decimal comma, and the unit."""
    if not text.isascii():
        if _RAISED.search(text):  # Normalising would turn 10³ into 103.
            return _UNREADABLE
        text = plain(text).translate(_LOOKALIKES)
    if text[:1] == "(" and text[-1:] == ")" and any(sign in text for sign in CURRENCIES):
        text = "-" + text[1:-1]
    if (match := _NUMBER.fullmatch(text)) is None:
        return _parse_without_marks(text)
    sign, currency, late_sign, digits, power, unit = match.groups("")
    if (sign and late_sign) or (currency and unit):
        return _UNREADABLE
    values = []
    for parts in (pattern.fullmatch(digits) for pattern in _DIGITS):
        # A number with an exponent has no thousands.
        fits = parts and not (power and parts[1] and not parts[1].isdigit())
        whole, fraction = parts.groups("0") if parts and fits else ("", "")
        number = f"{sign or late_sign}{whole.translate(_THOUSANDS)}.{fraction or 0}e{power or 0}"
        values.append(float(number) if fits else math.nan)
    return values[0], values[1], currency.strip() or unit


def _parse_without_marks(text: str) -> tuple[float, float, str]:
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = map(float, clock.groups("0"))
        total = (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * (1 - 2 * (text[0] == "-"))
        return total, total, CLOCK
    return _WORDS.get(text.lower().lstrip("+-"), _UNREADABLE)


def parse_measurement(text: str) -> tuple[float, float, str, int, float, float]:
    """As `parse_number`, followed by the censoring flag and the error bar under each mark."""
    if limit := LIMIT.fullmatch(text):
        return *parse_number(limit[2]), _FLAGS[limit[1]], 0, 0
    if ("±" in text or "+" in text) and (parts := _ERROR_BAR.fullmatch(text)):
        point, comma, unit = parse_number(parts[1])
        one, other, its = parse_number(parts[2] + parts[3])
        # A decimal mark that does not suit the bar does not suit the cell.
        value = (point + 0 * one, comma + 0 * other, unit or its)
        return *(_UNREADABLE if unit and its not in ("", unit) else value), 0, one, other
    point, comma, unit = parse_number(bare := text.rstrip("*#†‡§ "))
    return point, comma, unit or FOOTNOTE * (bare != text), 0, 0, 0


def is_number(text: str, qualified: bool = False) -> bool:
    """If `qualified`, it may also have a limit, an error bar or a footnote's mark."""
    point, comma, unit, *_ = parse_measurement(text) if qualified else parse_number(text)
    return unit != TRUTH and (math.isfinite(point) or math.isfinite(comma))


def read_numbers(column: pd.Series, missing: Collection[str] = (), times: bool = False) -> Readings:
    """Read a column of any type. Durations become seconds; so does 09.00.00 among `times`."""
    if column.dtype.kind in "biufm":
        numbers = column.dt.total_seconds() if column.dtype.kind == "m" else column
        values = numbers.to_numpy(dtype=np.float64, na_value=np.nan)
        return Readings(column, {".": values, ",": values}, np.isnan(values))
    return read_bare(column, missing) or _read_each(column, missing, times)


def marker_values(missing: Collection[str]) -> list[float]:
    """The markers that are numbers, so that -200 also stands for -200.0 and -200,0."""
    parsed = [parse_number(marker) for marker in missing]
    return [comma if math.isnan(point) else point for point, comma, unit in parsed if not unit]


def read_bare(column: pd.Series, missing: Collection[str]) -> Readings | None:
    """The usual case, without a Python call for each cell: digits and one kind of mark."""
    cells, gaps = np.asarray(column.array, dtype=object), np.zeros(len(column), dtype=bool)
    if missing or not (found := _bare_values(cells)):
        gaps = column.isin([*GAPS, *missing]).to_numpy() | pd.isna(cells)
        if not (found := (missing or gaps.any()) and _bare_values(np.where(gaps, "0", cells))):
            return None
    values, text, mark = found
    other = values.copy()
    if mark in text and (decisive := _DECISIVE.search(text)):
        # One cell that cannot hold thousands is enough to rule the other mark out.
        other[text.count("\n", 0, decisive.start())] = np.nan
    elif mark in text:
        other = np.array(text.replace(mark, "").split("\n"), dtype=np.float64)
    values[gaps] = other[gaps] = np.nan
    point, comma = (values, other) if mark == "." else (other, values)
    return Readings(column, {".": point, ",": comma}, gaps)


def _bare_values(cells: np.ndarray) -> tuple[np.ndarray, str, str] | None:
    try:
        mark = "," if "," in (text := "\n".join(typed := cells.tolist())) else "."
        if len(text.encode().translate(None, f"0123456789+-eE{mark}".encode())) >= len(typed):
            return None
        typed = typed if mark == "." else text.replace(",", ".").split("\n")
        # pandas.to_numeric would round the last digit.
        return np.fromiter(map(float, typed), np.float64, len(typed)), text, mark
    except (TypeError, ValueError):
        return None


def _read_each(column: pd.Series, missing: Collection[str], times: bool) -> Readings:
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
            text = text.replace(".", ":") if times and DOTTED_TIME.fullmatch(text) else text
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
    errors: dict | None = {".": bars[0, codes], ",": bars[1, codes]} if bars.any() else None
    both: dict[Convention, np.ndarray] = {".": values[0, codes], ",": values[1, codes]}
    return Readings(column, both, gaps[codes], rows, flags[codes] if flags.any() else None, errors)
