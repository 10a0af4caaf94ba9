"""The text of a cell: tidying it, and telling whether it stands for a missing value."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

# Exact spellings, because Na is sodium and None is often a treatment.
GAPS = frozenset(
    {"", "?", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "NaT", "<NA>"}
    | {"NULL", "null", "Null", "\\N", "#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?"}
    | {"#NUM!", "#NULL!", "#NV", "#WERT!"}
)
# Among numbers and dates these cannot be anything else.
_GAPS_AMONG_VALUES = frozenset(
    {gap.casefold() for gap in GAPS}
    | {"–", "—", "…", "none", "missing", "-nan"}
    | {mark * count for mark in "-.*" for count in range(1, 16)}
)
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\u200e\u200f\u2060\ufeff]")
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe guards it.
FORMULA_STARTS = ("=", "+", "-", "@")


def tidy(text: str) -> str:
    """The text with composed accents, and no invisible characters, spare spaces or guard."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    text = " ".join(text.split())
    if text[:1] == "'" and (guarded := text[1:].lstrip()).startswith(FORMULA_STARTS):
        return guarded
    return text


def plain(text: str) -> str:
    """Tidy text in which full-width and similar characters take their usual form."""
    return unicodedata.normalize("NFKC", tidy(text))


def is_gap(text: str, declared: Collection[str] = ()) -> bool:
    """Whether tidy text marks a missing number or date."""
    return text in declared or text.casefold() in _GAPS_AMONG_VALUES


def is_empty(column: pd.Series) -> bool:
    return not any(as_text(cell).strip() for cell in column)


def as_text(value: object) -> str:
    """A cell of any type, as a person would type it."""
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if hasattr(value, "hour") and hasattr(value, "year"):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def distinct(column: pd.Series) -> tuple[np.ndarray, list[object]]:
    """Each row's position among the distinct cells, and those cells."""
    try:
        codes, values = pd.factorize(column, use_na_sentinel=False)
    except TypeError:  # Lists and dictionaries cannot be hashed.
        codes, values = pd.factorize(column.map(as_text), use_na_sentinel=False)
    return codes, list(values.to_numpy() if values.dtype == np.float32 else values)


def texts(column: pd.Series) -> list[str]:
    if column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) == "string":
        return column.tolist()
    codes, values = distinct(column)
    return np.array([as_text(value) for value in values], dtype=object)[codes].tolist()
