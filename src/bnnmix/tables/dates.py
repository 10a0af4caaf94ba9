"""Dates and times, as microseconds since 1970. Times with a zone are moved to UTC."""

import math
import re
from collections.abc import Collection
from datetime import datetime

import numpy as np
import pandas as pd

from bnnmix.tables.cells import as_text, distinct, is_gap, plain
from bnnmix.tables.readings import Readings

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES, start=1)
    for spelling in (name, name[:3], name[:4])
}
_TIME = re.compile(
    r"(?:t|,? )(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([ap]m)? ?"
    r"(?:z|utc|gmt|([+-])(\d\d):?(\d\d)?)?$"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CERTAIN = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<year>\d{4})年(?P<month>\d\d?)月(?P<day>\d\d?)日",
        rf"{_WEEKDAY}{_DAY}\.?[-/ ]?(?P<month>[a-z]+)\.?,?[-/ ]?{_YEAR}",
        rf"{_WEEKDAY}(?P<month>[a-z]+)\.?[-/ ]{_DAY},?[-/ ]{_YEAR}",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
        r"(?P<month>[a-z]+)\.?[- ](?P<year>\d{4})",
    )
]
# With points and a short year, day and month need two digits: 1.2.10 is a version.
_EITHER_ORDER = re.compile(
    r"(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)"
)
_ISO_LINES = re.compile(r"(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?\n)*+")
_EPOCH = datetime(1970, 1, 1)


def parse_date(text: str) -> tuple[float, float]:
    """The moment if the day comes first, and if the month does; NaN where there is none."""
    text, clock = text.lower(), 0.0
    if time := _TIME.search(text):
        text, clock = text[: time.start()], _time_of_day(time)
    if match := _EITHER_ORDER.fullmatch(text):
        first, second, year = int(match[1]), int(match[3]), match[4]
        return _midnight(year, second, first) + clock, _midnight(year, first, second) + clock
    for pattern in _CERTAIN:
        if match := pattern.fullmatch(text):
            name = match["month"]
            month = int(name) if name.isdigit() else _MONTHS.get(name, 0)
            moment = _midnight(match["year"], month, int(match.groupdict().get("day", 1))) + clock
            return moment, moment
    return math.nan, math.nan


def is_date(text: str) -> bool:
    return not all(map(math.isnan, parse_date(text)))


def _midnight(year: str, month: int, day: int) -> float:
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as POSIX has it
    try:
        return (datetime(century + int(year), month, day) - _EPOCH).days * 86_400e6
    except ValueError:
        return math.nan


def _time_of_day(match: re.Match[str]) -> float:
    hour, minute, second, zone_hour, zone_minute = (int(match[i] or 0) for i in (1, 2, 3, 7, 8))
    if hour > (12 if match[5] else 24) or minute > 59 or second > 60:
        return math.nan
    if match[5]:
        hour = hour % 12 + 12 * (match[5] == "pm")
    zone = (zone_hour * 60 + zone_minute) * (-1 if match[6] == "-" else 1)
    return ((hour * 60 + minute - zone) * 60 + second) * 1e6 + int(f"{match[4] or '':0<6}"[:6])


def read_dates(column: pd.Series, missing: Collection[str] = ()) -> Readings:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        stamps = pd.DatetimeIndex(column)
        values = microseconds((stamps.tz_convert(None) if stamps.tz else stamps).to_numpy())
        return Readings(column, {True: values, False: values}, np.isnan(values))
    codes, cells = distinct(column)
    texts = [as_text(cell) for cell in cells]
    both = np.full((2, len(cells)), np.nan)
    gaps = np.array([is_gap(text, missing) for text in texts], dtype=bool)
    filled = np.array(texts, dtype=object)[~gaps]
    if (iso := _read_iso(filled)) is not None:
        both[:, ~gaps] = iso
    else:
        for position, text in enumerate(map(plain, texts)):
            gaps[position] = is_gap(text, missing)
            if not gaps[position]:
                both[:, position] = parse_date(text)
    return Readings(column, {True: both[0, codes], False: both[1, codes]}, gaps[codes])


def _read_iso(texts: np.ndarray) -> np.ndarray | None:
    if not _ISO_LINES.fullmatch("\n".join(texts) + "\n"):
        return None
    try:
        return microseconds(texts.astype("datetime64[us]"))
    except ValueError:
        return None


def microseconds(stamps: np.ndarray) -> np.ndarray:
    return np.where(np.isnat(stamps), np.nan, stamps.astype("datetime64[us]").astype(np.int64))


def timestamps(values: np.ndarray) -> np.ndarray:
    gaps = np.isnan(values)
    stamps = np.where(gaps, 0, values).astype(np.int64).astype("datetime64[us]")
    stamps[gaps] = np.datetime64("NaT", "us")
    return stamps
