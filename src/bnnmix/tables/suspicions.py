"""Columns that say nothing about a new row, and numbers that may not mean what they say."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from bnnmix.tables import limits
from bnnmix.tables.cells import GAPS, as_text, distinct, tidy
from bnnmix.tables.origin import Origin, counted

CONSTANT = "it is constant"
IDENTIFIER = "it looks like an identifier"
FREE_TEXT = "it looks like free text"
DESIGN_RECORD = "it records a run's place in a design, and is no factor"

# An identifier differs in every row, but for a few that were entered twice.
_DISTINCT = 0.9
# Numbers are only ever identifiers by name: a Reynolds number is whole and distinct too.
_THING = (
    "sample|specimen|serial|row|record|case|patient|subject|participant|respondent|customer"
    "|run|test|trial|experiment|item|part|entry|observation|obs|individual|invoice|ticket"
)
_NAMES_A_ROW = re.compile(
    rf"id|(.* )?(uid|uuid|guid|identifier)|({_THING}|user) ?(id|number|num|no|nr|index|code|#)"
    r"|unnamed \d+|rownames?"
)
# A tube's ID is its inner diameter, and a ligand's is a category.
_HAS_ID = re.compile(r"(.* )?id( .*)?")
_MAY_NAME_A_COUNTER = re.compile(rf"{_THING}|index|idx|no|nr|number|code|key|#|s no|column \d+|std")
# What Minitab, JMP, Design-Expert, MODDE and R add to a design: a name, and the form of its cells.
_POINTS = (
    r".*fact.*|axial|star|cube|corner|cent(er|re|roid)|vertex|plane|interior|model|replicate"
    r"|lack of fit|.*(cb|edge|blend)"
)
_DESIGN_RECORDS = {
    r"(std|standard|run|random|randomi[sz]ed|trial|test|exp|experiment(al)?) ?order"
    r"|run sequence|run no( in)? std (order|rp)": r"\d+(\.\d+)?",
    r"(pt|point) ?type": rf"-1|[0-4]|{_POINTS}",
    r"(space|build) type": _POINTS,
    r"(center|centre|ctr) ?(pt|point)": r"[01]",
    r"pattern": r"'?[-+−0a]+",
}
_NAMES_REMARKS = re.compile(r"(.* )?(comments?|notes?|remarks?|description)")
_USUAL_MARKER = re.compile(r"-?9{3,}(\.9+)?|-(1|9|99(\.9+)?|100|200|1000|8{3,}|32768)")


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def names_a_row(name: str) -> bool:
    return bool(_NAMES_A_ROW.fullmatch(_words(name)))


def _may_name_an_identifier(name: str) -> bool:
    return names_a_row(name) or bool(_HAS_ID.fullmatch(_words(name)))


def is_design_record(name: str, column: pd.Series) -> bool:
    """Whether it is a run's order or its type of point, by both its name and its cells."""
    words = re.sub(r" \d+$", "", _words(name))  # Minitab numbers a second copy
    form = next((form for key, form in _DESIGN_RECORDS.items() if re.fullmatch(key, words)), None)
    if form is None:
        return False
    cells = {tidy(as_text(cell)) for cell in distinct(column)[1]} - GAPS
    # A test order of 1 or 2, or a pattern of + or -, is a factor: a design has many of each.
    many = len(cells) > 3 or not re.search("order|sequence|pattern", words)
    return many and all(re.fullmatch(form, cell.lower()) for cell in cells)


def names_remarks(name: str) -> bool:
    return bool(_NAMES_REMARKS.fullmatch(_words(name)))


def why_blank(levels: int, filled: int, rows: int) -> str | None:
    """Why a column has too little in it. One value among many gaps is a tick box, and stays."""
    constant = levels == 1 and rows > 1 and min(filled, rows - filled) < 2
    return "it is empty" if filled == 0 else CONSTANT if constant else None


def why_not_numbers(name: str, values: np.ndarray, zero_padded: Iterable[object]) -> str | None:
    """Why these numbers, which are free of gaps, are labels and not measurements."""
    sure, named = names_a_row(name), _may_name_an_identifier(name)
    if not (named or _MAY_NAME_A_COUNTER.fullmatch(_words(name))):
        return None
    if len(values) < 3 or (values != np.round(values)).any():
        return None
    rows, levels = len(values), len(np.unique(values))
    # A counter may have lost some rows, and one that surely counts rows may start again.
    counts = np.ptp(values) < (1.25 * levels if values.min() <= 1 else levels)
    coded = sure or any(zero_padded) or name == "column 1" or (named and values.min() >= 10_000)
    restarts = sure and values.min() <= 1 and np.mean(np.diff(values) == 1) > 0.5
    unique = levels > _DISTINCT * rows and (counts or coded)
    return IDENTIFIER if unique or (restarts and levels > rows / 3) else None


def why_not_categories(name: str, levels: dict[str, Counter[str]], rows: int) -> str | None:
    """Why these labels say nothing of a new row. Labels that recur do, however many they are."""
    counts = np.array([spellings.total() for spellings in levels.values()])
    words = np.median([len(level.split()) for level in levels])
    filled, lone = counts.sum(), np.sum(counts == 1)
    sparse, varied = filled <= rows / 2, lone >= len(levels) / 3
    remarks = names_remarks(name) and (sparse or (words >= 2 and varied))
    if remarks or (words >= 4 and rows > 5 and varied and (sparse or lone > 2 / 3 * filled)):
        return FREE_TEXT
    enough = 3 if _may_name_an_identifier(name) else 6
    # A sample that was measured twice still has a label that no new sample will share.
    share = 0.5 if names_a_row(name) and len(levels) > 20 else _DISTINCT
    if filled >= enough and len(levels) > share * filled:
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
    if _may_name_an_identifier(name) and (values == np.round(values)).all():
        option = origin.option("categorical", name)
        yield f"Column {name!r} is read as numbers. If they are codes, pass {option}."
    elif values[0] in (0, 1) and (np.diff(values) == 1).all():
        option = origin.option("ignore", name)
        yield f"Column {name!r} counts up by one. If it only numbers the rows, pass {option}."
    elif values.min() >= 36_526 and values.max() < 51_136 and np.ptp(values) < 3_650:
        # Spreadsheets count days from 1900, so these are the years 2000 to 2039.
        yield f"Column {name!r} may hold serial numbers for dates. If so, format them as dates."
