"""Recognises columns that say nothing about a new row: identifiers, free text and constants."""

import re
from collections import Counter

import numpy as np

from bnnmix.tables import limits

CONSTANT = "it is constant"
IDENTIFIER = "it looks like an identifier"
FREE_TEXT = "it looks like free text"

# Numbers are only ever identifiers by name: a Reynolds number is whole and distinct too.
_THING = (
    "sample|specimen|serial|row|record|case|patient|subject|participant|respondent|customer"
    "|run|test|trial|experiment|item|part|entry|observation|obs|individual|invoice|ticket"
)
_NAMES_AN_IDENTIFIER = re.compile(
    rf"(.* )?(id|uid|uuid|guid|identifier)|id .*|({_THING}) ?(id|number|num|no|nr|index|code|#)"
    r"|unnamed \d+|rownames?"
)
_MAY_NAME_A_COUNTER = re.compile(rf"{_THING}|index|idx|no|nr|number|code|key|#|s no|column \d+")
_NAMES_REMARKS = re.compile(r"(.* )?(comments?|notes?|remarks?|description)")


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def names_an_identifier(name: str) -> bool:
    return bool(_NAMES_AN_IDENTIFIER.fullmatch(_words(name)))


def names_remarks(name: str) -> bool:
    return bool(_NAMES_REMARKS.fullmatch(_words(name)))


def why_blank(levels: int, filled: int, rows: int) -> str | None:
    """Why a column has too little in it. One value among many gaps is a tick box, and stays."""
    if filled == 0:
        return "it is empty"
    if levels == 1 and rows > 1 and min(filled, rows - filled) < 2:
        return CONSTANT
    return None


def why_not_numbers(name: str, values: np.ndarray, zero_padded: bool) -> str | None:
    """Why these numbers, which are free of gaps, are labels and not measurements."""
    if len(values) < 3 or not np.isfinite(values).all() or (values != np.round(values)).any():
        return None
    levels = len(np.unique(values))
    if names_an_identifier(name) and levels > len(values) / 3:
        return IDENTIFIER
    counts_up = np.ptp(values) == levels - 1
    if levels == len(values) and _MAY_NAME_A_COUNTER.fullmatch(_words(name)):
        return IDENTIFIER if counts_up or zero_padded or name == "column 1" else None
    return None


def why_not_categories(name: str, levels: dict[str, Counter[str]], rows: int) -> str | None:
    counts = np.array([spellings.total() for spellings in levels.values()])
    words = np.median([len(level.split()) for level in levels])
    filled, lone = counts.sum(), np.mean(counts == 1)
    if words >= 4 and lone >= 1 / 3 and rows > 5:
        return FREE_TEXT
    if names_remarks(name) and (words >= 2 or filled < rows / 2):
        return FREE_TEXT
    enough = 3 if names_an_identifier(name) else 6
    if filled >= enough and len(levels) > (0.5 if len(levels) > 20 else 0.9) * filled:
        return FREE_TEXT if words >= 3 else IDENTIFIER
    return why_too_many(len(levels))


def why_too_many(levels: int) -> str | None:
    if levels > limits.MAX_LEVELS:
        return f"it has {levels:,} categories, and the limit is {limits.MAX_LEVELS}"
    return None
