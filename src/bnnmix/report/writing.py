"""Numbers, dates and lists as people write them."""

import math
from collections.abc import Iterable

import pandas as pd

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_LARGE = ((1e12, "trillion"), (1e9, "billion"), (1e6, "million"))


def number(value: float, resolution: float | None = None) -> str:
    """Rounded to the power of ten at or below `resolution`; without one, to three digits.

    >>> [number(value) for value in (139_456.0, 1849.3, -0.031_24, 2.5e7, 3e-9)]
    ['139,000', '1850', '−0.0312', '25 million', '3 × 10⁻⁹']
    >>> number(1849.3, resolution=4)
    '1849'
    """
    if not math.isfinite(value):
        return "unknown" if math.isnan(value) else "beyond any scale"
    power = math.floor(math.log10(resolution or abs(value) / 100 or 1) + 1e-9)
    size = abs(round(float(value), -power))
    if not size:
        return "0"
    sign, exponent = "−" if value < 0 else "", math.floor(math.log10(size) + 1e-13)
    digits = min(exponent - power + 1, 15)
    if not -6 <= exponent < 15:
        return f"{sign}{size / 10.0**exponent:.{digits}g} × 10{str(exponent).translate(_RAISED)}"
    if exponent >= 7 and digits <= 4:
        unit, word = next(pair for pair in _LARGE if size >= pair[0])
        return f"{sign}{size / unit:g} {word}"
    # Four digits take no comma, so that a year reads as one.
    text = f"{size:{',' * (exponent > 3)}.{max(digits - exponent - 1, 0)}f}"
    return sign + (text.rstrip("0").rstrip(".") if "." in text else text)


def percent(share: float) -> str:
    """Never 0 % or 100 % for what is only close to them.

    >>> [percent(share) for share in (0.0, 0.0004, 0.004, 0.874, 0.996, 1.0)]
    ['0 %', 'under 0.1 %', '0.4 %', '87 %', '99.6 %', '100 %']
    """
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1 %" if share < 0.5 else "over 99.9 %"
    return f"{number(100 * share, 1 if 0.01 <= share <= 0.99 else 0.1)} %"


def odds(chance: float) -> str:
    """
    >>> odds(0.0031), odds(1e-12)
    ('1 in 320', 'under 1 in a million')
    """
    if chance > 0.1:
        return percent(min(chance, 1))
    return "under 1 in a million" if chance < 1e-6 else f"1 in {number(1 / chance, 0.1 / chance)}"


def cell(value: object) -> str:
    """A table's own value, with the digits that it was given."""
    if pd.isna(value):
        return "missing"
    if isinstance(value, pd.Timestamp):
        return str(value.floor("s")).removesuffix(" 00:00:00")
    if isinstance(value, float):
        return number(value, 1 if value.is_integer() else abs(value) / 1e6)
    return str(value)


def series(words: Iterable[object], most: int = 6) -> str:
    """
    >>> series("abc"), series("abcde", most=2)
    ('a, b and c', 'a, b and 3 more')
    """
    names = list(map(str, words))
    if len(names) > most + 1:
        names[most:] = [f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def shortened(text: object, limit: int) -> str:
    letters = "".join(c if c.isprintable() else " " for c in str(text))
    return letters if len(letters) <= limit else f"{letters[: limit - 1]}…"
