"""A regressor's targets as they were recorded: limits, error bars, and batches."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmix.fitting.rows import Rows
from bnnmix.fitting.targets.copies import copies
from bnnmix.fitting.targets.maps import error_bars
from bnnmix.predictive.support import read_flags
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.tables import Field, ReadOptions, Schema
from bnnmix.tables.conversion import Converter
from bnnmix.tables.kinds import common_unit
from bnnmix.tables.numbers import read_numbers
from bnnmix.tables.origin import Origin, named_rows

_STATUS = re.compile(
    r"(^|[^a-z])((un)?censor|cens$|fail|running|run.?out|suspen|surviv|status|event$|(non.?)?detect)"
)
_STATUS_LEVELS = re.compile(r"(un)?censored|failed|running|run.?out|suspended|survived")
_ONLY_A_STATUS = re.compile(r"status|event|cens|censor(ed|ing)?|fail(ed|ure)?|dead|died")
_A_COUNT = re.compile(r"counts?|quantity|qty|units|n|number|freq(uency)?|n[_ ]units")
_LIFE = re.compile(r"time|life|lives|hours|days|months|cycles|surviv|duration")


def from_records(y: ArrayLike, censored: ArrayLike | None) -> tuple[ArrayLike, ArrayLike | None]:
    """Times and flags, if y holds survival records of an event and a time. Otherwise as given.

    >>> times, flags = from_records([(True, 3.5), (False, 9.0)], None)
    >>> times.tolist(), flags.tolist()
    ([3.5, 9.0], [False, True])
    """
    pairs = isinstance(y, list) and all(isinstance(record, tuple) for record in y)
    if not (pairs or (isinstance(y, np.ndarray) and y.dtype.names)):
        return y, censored
    frame = pd.DataFrame(y)
    events = np.flatnonzero(frame.dtypes == np.bool_)
    if frame.shape[1] != 2 or len(events) != 1:
        return y if pairs else frame, censored
    if censored is not None:
        raise ValueError("y's records already say which rows had the event. Leave out censored.")
    return frame.iloc[:, 1 - events[0]].to_numpy(), ~frame.iloc[:, events[0]].to_numpy()


def read_targets(
    y: ArrayLike, rows: int, y_std: ArrayLike | None, censored: ArrayLike | None, gaps: bool
) -> tuple[Array, Array | None, Array | None]:
    """A caller's (rows, targets) values, error bars and flags."""
    values, flags, bars = _split_text(y)
    Y = checks.targets(values, rows, gaps=gaps)
    if y_std is not None:
        if bars is not None:
            raise ValueError("y has error bars of its own, after ±. Leave out y_std, or those.")
        bars = error_bars(y_std, len(Y), Y.shape[1], ~np.isnan(Y))
    if censored is not None:
        given = read_flags(censored)
        if given.shape not in ((len(Y),), (len(Y), 1), Y.shape):
            raise ValueError(
                f"censored must have a flag for each of the {len(Y)} rows, or y's shape, "
                f"but has shape {given.shape}."
            )
        given = np.broadcast_to(given.reshape(len(Y), -1), Y.shape)
        flags = given.copy() if flags is None else np.where(flags == 0, given, flags)
    return Y, bars, flags if flags is not None and flags.any() else None


def _split_text(y: ArrayLike) -> tuple[ArrayLike, Array | None, Array | None]:
    cells = np.asarray(y) if not hasattr(y, "toarray") else np.zeros(0)
    if cells.dtype.kind not in "OU" or cells.ndim not in (1, 2):
        return y, None, None
    if not any(isinstance(cell, str) for cell in cells.ravel()):
        return y, None, None
    frame = pd.DataFrame(y if isinstance(y, pd.Series | pd.DataFrame) else cells)
    values, *rest = zip(*(split_measurements(column) for _, column in frame.items()), strict=True)
    flags, bars = (
        np.column_stack([np.zeros(len(frame), kind) if given is None else given for given in part])
        for part, kind in zip(rest, (np.int8, float), strict=True)
    )
    return np.column_stack(values), flags, bars if bars.any() else None


def split_measurements(column: pd.Series) -> tuple[Array, Array | None, Array | None]:
    """A column's numbers, censoring flags and error bars; the last two are None if it has none.

    A flag is -2 for <, -1 for ≤, 1 for ≥, 2 for > and otherwise 0. A cell without ± has a bar of 0.

    >>> values, flags, bars = split_measurements(pd.Series(["<0.05", "1.5 ± 0.1", "2"]))
    >>> values.tolist(), flags.tolist(), bars.tolist()
    ([0.05, 1.5, 2.0], [-2, 0, 0], [0.0, 0.1, 0.0])
    """
    name = "y" if column.name is None else str(column.name)
    column = column.reset_index(drop=True)
    readings = read_numbers(column)
    schema = Schema((Field(name, "number", unit=common_unit(readings)[0]),))
    converter = Converter(schema, Origin("y", "row", in_python=True), ReadOptions(), [], False)
    frame = converter.convert({name: column}, column.index, already_read={name: readings})
    return frame[name].to_numpy(copy=True), converter.flags.get(name), converter.bars.get(name)


def without_copies(places: Array, y: pd.DataFrame, flags: Array, notes: list[str]) -> Array:
    """Which rows to count. `places` are their standardised inputs, and any batch."""
    kept = ~copies(places, y.to_numpy(), flags)
    if not kept.all():
        notes.append(
            f"{np.sum(~kept):,} row(s) repeat an earlier row exactly, target included, more often "
            f"than chance explains: {named_rows(y.index[~kept])}. Each is counted once, or the "
            "noise would look smaller than it is."
        )
    return kept


def require_declared(rows: Rows) -> None:
    """Refuse a life test with a column that, taken as an input, would make every answer wrong.

    Both its name and its cells must say so. One that the user made a category holds no numbers.
    """
    limits = rows.censored is not None
    lives = limits or any(_LIFE.search(str(name).lower()) for name in rows.y)
    for name, column in rows.X.items() if lives and not rows.classify else ():
        word, values = str(name).strip().lower(), set(column.dropna().unique())
        coded = values in ({0, 1}, {1, 2})
        if not limits and coded and _ONLY_A_STATUS.fullmatch(word):
            raise ValueError(
                f"The column {name!r} looks as if it says which tests ended in a failure. If so, "
                "name the value of those still running, as in --censored-above "
                f"{name}={min(values):g}, which is R's coding; in Python, pass censored= and leave "
                f"the column out. To keep it as an input, pass --categorical {name} "
                f"(categorical=[{name!r}])."
            )
        whole = column.dtype.kind == "f" and all(value % 1 == 0 for value in values)
        if limits and rows.counts is None and whole and _A_COUNT.fullmatch(word) and 1 in values:
            raise ValueError(
                f"The column {name!r} may count the units that each row stands for. If so, pass "
                f"--count-column {name}; in Python, pass counts= and leave the column out. To keep "
                "it as an input, pass --count-column none (counts=1)."
            )


def status_notes(inputs: pd.DataFrame) -> Iterator[str]:
    for name, column in inputs.items():
        levels = column.cat.categories if hasattr(column, "cat") else []
        named = _STATUS.search(str(name).lower())
        worded = any(_STATUS_LEVELS.fullmatch(level.lower()) for level in levels)
        if (named or worded) and column.nunique() <= 3:
            yield (
                f"The input {name!r} looks like a status. If it marks targets that are limits, "
                "such as tests still running, the predictions will be wrong. Give it as "
                "censored= (--censored-above or --censored-below), not as an input."
            )
