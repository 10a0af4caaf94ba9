"""Dates and times, as microseconds since 1970. Times with a zone are moved to UTC."""

import math
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from bnnmix.tables.cells import as_text, distinct, is_gap, plain
from bnnmix.tables.conventions import Convention, Readings

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:\d{4}|\d\d)"
# pandas alone would take "may" or "1.2.10" for a date, and guess the order cell by cell.
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>"
    r"\d{4}([-/.年])\d\d?(?:\2|月)\d\d?日?|(?:19|20)\d\d-\d\d"
    rf"|(?!\d\.\d+\.\d\d\b|\d+\.\d\.\d\d\b)\d\d?([-/.]) ?\d\d?\3 ?{_YEAR}"
    rf"|{_DAY}\.?[-/ ]?{_MONTH},?[-/ ]?{_YEAR}|{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}"
    rf"|{_MONTH}[- ]\d{{4}})"
    r"(?:(?:t|,? )(?P<hour>\d\d?)[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-6]\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|(?P<shift>[+-]\d\d):?(?P<more>\d\d)?)?)?"
)
_PARTS = re.compile(r"\d+|(?<![a-z])(?!st|nd|rd|th)[a-z]{3}")
_CERTAIN = ("%Y %m %d", "%Y %m", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y", "%b %Y")
_ISO_LINES = re.compile(r"(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?\n)*+")


def is_date(text: str) -> bool:
    """Whether the text has a date's shape, though the calendar may lack it."""
    return bool(_DATE.fullmatch(text.lower()))


def read_dates(column: pd.Series, missing: Collection[str] = ()) -> Readings:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        values = microseconds(column.to_numpy("datetime64[us]"))
        zoned = np.full(
            len(values), column.dt.tz is not None or column.name in column.attrs.get("utc", ())
        )
        return Readings(column, {True: values, False: values}, np.isnan(values), zoned=zoned)
    codes, cells = distinct(column)
    texts = np.array([as_text(cell) for cell in cells], dtype=object)
    both, zoned = np.full((2, len(cells)), np.nan), np.zeros(len(cells), dtype=bool)
    gaps = np.array([is_gap(text, missing) for text in texts], dtype=bool)
    if _ISO_LINES.fullmatch("\n".join(texts[~gaps]) + "\n"):
        both[:, ~gaps] = _parsed(texts[~gaps], "ISO8601")
    rest = np.flatnonzero(np.isnan(both[0]) & ~gaps)
    texts[rest] = [plain(text) for text in texts[rest]]
    gaps[rest] = [is_gap(text, missing) for text in texts[rest]]
    if found := {i: match for i in rest if (match := _DATE.fullmatch(texts[i].lower()))}:
        days, typed = pd.factorize(np.array([match["date"] for match in found.values()], object))
        parts = np.array([" ".join(_PARTS.findall(text)) for text in typed], dtype=object)
        certain = _parsed(parts, *_CERTAIN)
        orders = [_parsed(parts, f"{order} %Y", f"{order} %y") for order in ("%d %m", "%m %d")]
        midnights = np.where(np.isnan(certain), orders, certain)[:, days]
        both[:, list(found)] = midnights + list(map(_time_of_day, found.values()))
        zoned[list(found)] = [match["zone"] is not None for match in found.values()]
    readings: dict[Convention, np.ndarray] = {True: both[0, codes], False: both[1, codes]}
    return Readings(column, readings, gaps[codes], zoned=zoned[codes])


def _parsed(texts: np.ndarray, *formats: str) -> np.ndarray:
    """By the first format that fits each text, or else NaN."""
    values = np.full(len(texts), np.nan)
    for pattern in formats:
        if (rest := np.isnan(values)).any():
            stamps = pd.to_datetime(texts[rest], format=pattern, errors="coerce", cache=False)
            values[rest] = microseconds(stamps.to_numpy())
    return values


def _time_of_day(match: re.Match[str]) -> float:
    hour, half, shift = int(match["hour"] or 0), match["half"], match["shift"] or "0"
    if hour > (12 if half else 24):
        return math.nan
    hour = hour % 12 + 12 * (half == "pm") if half else hour
    minutes = int(match["minute"] or 0) - int(match["more"] or 0) * (-1 if "-" in shift else 1)
    seconds = float((match["second"] or "0").replace(",", ".")[:9])
    return ((hour - int(shift)) * 60 + minutes) * 60e6 + round(seconds * 1e6)


def microseconds(stamps: np.ndarray) -> np.ndarray:
    return np.where(np.isnat(stamps), np.nan, stamps.astype("datetime64[us]").astype(np.int64))
