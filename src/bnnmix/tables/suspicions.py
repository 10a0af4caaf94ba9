"""Numbers that were read as typed, but may not mean what they say."""

import re

import numpy as np

from bnnmix.tables.origin import Origin, counted
from bnnmix.tables.useless import names_an_identifier

_USUAL_MARKER = re.compile(r"-?9{3,}(\.9+)?|-(1|9|99(\.9+)?|100|200|1000|8{3,}|32768)")


def likely_marker(name: str, values: np.ndarray, origin: Origin) -> str | None:
    """A note on an extreme such as -999 that lies apart from all the other values."""
    levels = np.unique(values[~np.isnan(values)])
    if len(levels) < 4:
        return None
    for extreme, rest in ((levels[0], levels[1:]), (levels[-1], levels[-2::-1])):
        text = f"{extreme:.10g}"
        if not _USUAL_MARKER.fullmatch(text):
            continue
        apart = abs(rest[0] - extreme) > np.ptp(rest)
        only_negative = extreme <= -99 and rest[0] >= 0
        if apart or only_negative:
            return (
                f"Column {name!r} has {text} in {counted(int((values == extreme).sum()), 'row')}, "
                f"far from its other values. If that marks a gap, {origin.declare_missing(text)}."
            )
    return None


def likely_labels(name: str, values: np.ndarray, origin: Origin) -> str | None:
    """A note on whole numbers that may be codes, row numbers or a spreadsheet's dates."""
    values = values[~np.isnan(values)]
    if len(values) < 5 or (values != np.round(values)).any():
        return None
    if names_an_identifier(name):
        option = origin.option("categorical", name)
        return f"Column {name!r} is read as numbers. If they are codes, pass {option}."
    if values[0] in (0, 1) and (np.diff(values) == 1).all():
        option = origin.option("ignore", name)
        return f"Column {name!r} counts up by one. If it only numbers the rows, pass {option}."
    # Spreadsheets count days from 1900, so these are the years 2000 to 2039.
    if values.min() >= 36_526 and values.max() < 51_136 and np.ptp(values) < 3_650:
        return (
            f"Column {name!r} is read as numbers, but they may be a spreadsheet's serial numbers "
            "for dates. If so, format them as dates and save the table again."
        )
    return None
