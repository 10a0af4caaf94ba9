"""Columns that say nothing about a new row, and numbers that may not mean what they say."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from bnnmix.tables import limits
from bnnmix.tables.origin import Origin, counted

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
_USUAL_MARKER = re.compile(r"-?9{3,}(\.9+)?|-(1|9|99(\.9+)?|100|200|1000|8{3,}|32768)")


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def names_an_identifier(name: str) -> bool:
    return bool(_NAMES_AN_IDENTIFIER.fullmatch(_words(name)))


def names_remarks(name: str) -> bool:
    return bool(_NAMES_REMARKS.fullmatch(_words(name)))


def why_blank(levels: int, filled: int, rows: int) -> str | None:
    """Why a column has too little in it. One value among many gaps is a tick box, and stays."""
    constant = levels == 1 and rows > 1 and min(filled, rows - filled) < 2
    return "it is empty" if filled == 0 else CONSTANT if constant else None


def why_not_numbers(name: str, values: np.ndarray, zero_padded: Iterable[object]) -> str | None:
    """Why these numbers, which are free of gaps, are labels and not measurements."""
    named, counter = names_an_identifier(name), _MAY_NAME_A_COUNTER.fullmatch(_words(name))
    if not (named or counter) or len(values) < 3 or (values != np.round(values)).any():
        return None
    levels = len(np.unique(values))
    labels = values.max() == values.min() + levels - 1 or any(zero_padded) or name == "column 1"
    unique = counter and levels == len(values) and labels
    return IDENTIFIER if unique or (named and levels > len(values) / 3) else None


def why_not_categories(name: str, levels: dict[str, Counter[str]], rows: int) -> str | None:
    counts = np.array([spellings.total() for spellings in levels.values()])
    words = np.median([len(level.split()) for level in levels])
    filled, lone = counts.sum(), np.mean(counts == 1)
    remarks = names_remarks(name) and (words >= 2 or filled < rows / 2)
    if remarks or (words >= 4 and lone >= 1 / 3 and rows > 5):
        return FREE_TEXT
    enough = 3 if names_an_identifier(name) else 6
    if filled >= enough and len(levels) > (0.5 if len(levels) > 20 else 0.9) * filled:
        return FREE_TEXT if words >= 3 else IDENTIFIER
    return None


def why_too_many(levels: int) -> str | None:
    if levels > limits.MAX_LEVELS:
        return f"it has {levels:,} categories, and the limit is {limits.MAX_LEVELS}"
    return None


def likely_markers(name: str, values: np.ndarray, origin: Origin) -> Iterator[str]:
    """A note on an extreme such as -999 that lies apart from all the other values."""
    for extreme in (values.min(), values.max()):
        if _USUAL_MARKER.fullmatch(text := f"{extreme:.10g}"):
            rest = np.unique(values[values != extreme])
            near = np.abs(rest - extreme).min(initial=np.inf)
            if len(rest) > 2 and (near > np.ptp(rest) or (extreme <= -99 and rest[0] >= 0)):
                yield (
                    f"Column {name!r} has {text} in {counted(np.sum(values == extreme), 'row')}, "
                    f"far from the others. If that marks a gap, {origin.declare_missing(text)}."
                )


def likely_labels(name: str, values: np.ndarray, origin: Origin) -> Iterator[str]:
    """A note on whole numbers that may be codes, row numbers or a spreadsheet's dates."""
    if len(values) < 5:
        return
    if names_an_identifier(name) and (values == np.round(values)).all():
        option = origin.option("categorical", name)
        yield f"Column {name!r} is read as numbers. If they are codes, pass {option}."
    elif values[0] in (0, 1) and (np.diff(values) == 1).all():
        option = origin.option("ignore", name)
        yield f"Column {name!r} counts up by one. If it only numbers the rows, pass {option}."
    elif values.min() >= 36_526 and values.max() < 51_136 and np.ptp(values) < 3_650:
        # Spreadsheets count days from 1900, so these are the years 2000 to 2039.
        yield f"Column {name!r} may hold serial numbers for dates. If so, format them as dates."
