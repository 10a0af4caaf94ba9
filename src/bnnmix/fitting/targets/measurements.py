"""A regressor's targets as they were recorded: limits, error bars, and batches."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmix.fitting.targets.copies import copies
from bnnmix.fitting.targets.maps import error_bars
from bnnmix.predictive.support import read_flags
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.tables.measurements import split_measurements
from bnnmix.tables.origin import named_rows

_STATUS = re.compile(
    r"(^|[^a-z])((un)?censor|cens$|fail|running|run.?out|suspen|surviv|status|event$|(non.?)?detect)"
)
_STATUS_LEVELS = re.compile(r"(un)?censored|failed|running|run.?out|suspended|survived")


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
        np.column_stack([np.zeros(len(frame), kind) if own is None else own for own in part])
        for part, kind in zip(rest, (np.int8, float), strict=True)
    )
    return np.column_stack(values), flags, bars if bars.any() else None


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
