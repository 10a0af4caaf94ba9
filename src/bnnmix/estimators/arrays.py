"""Brings a caller's X into one of two forms: a float64 matrix, or a frame with text for names."""

from typing import Any

import numpy as np
import pandas as pd

from bnnmix.tables.names import made_distinct


def as_frame(X: Any, notes: list[str]) -> pd.DataFrame | None:
    """X with distinct names and rows numbered from 0, or None if it has no named columns."""
    if not isinstance(X, pd.DataFrame):
        if not (hasattr(X, "to_pandas") and hasattr(X, "columns")):
            return None
        X = X.to_pandas()
    if 0 in X.shape:
        raise ValueError(f"X has shape {X.shape}; it needs at least one row and one column.")
    for name, dtype in X.dtypes.items():
        if dtype.kind == "c":
            raise ValueError(
                f"Complex data not supported: split column {name!r} of X into two real columns."
            )
    names = made_distinct([str(name) for name in X.columns], notes)
    return X.set_axis(names, axis="columns").reset_index(drop=True)


def as_matrix(X: Any, owner: str) -> np.ndarray:
    """X as a 2-D array: of float64, or of objects if some cells are text or dates."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return X.astype(np.float64, copy=False)
    # Predicting from a file never gets here, and so does not wait for this import.
    from sklearn.utils import check_array

    if np.ma.isMaskedArray(X):
        X = np.where(np.ma.getmaskarray(X), np.nan, np.ma.getdata(X).astype(object))
    if isinstance(X, list | tuple):
        _check_lengths(X)
        if np.asarray(X).dtype.kind in "US":  # NumPy would turn the numbers into text as well.
            X = np.array(X, dtype=object)
    cells = check_array(X, dtype=None, ensure_all_finite=False, estimator=owner, input_name="X")
    if cells.dtype.kind in "biuf":
        return cells.astype(np.float64, copy=False)
    if cells.dtype.kind in "mM":
        return pd.DataFrame(cells).astype(object).to_numpy()
    cells = np.where(pd.isna(cells), np.nan, cells.astype(object))
    if any(isinstance(cell, str | bytes) or hasattr(cell, "resolution") for cell in cells.flat):
        return cells
    return cells.astype(np.float64)


def _check_lengths(rows: list | tuple) -> None:
    lengths = [len(row) for row in rows if isinstance(row, list | tuple | np.ndarray)]
    for number, length in enumerate(lengths):
        if length != lengths[0]:
            raise ValueError(
                f"X, row {number} has {length} values, but row 0 has {lengths[0]}. "
                "Give every row the same length, with NaN where a value is missing."
            )


def check_finite(matrix: np.ndarray, names: list[str]) -> None:
    if (infinite := np.isinf(matrix)).any():
        row, column = np.argwhere(infinite)[0]
        raise ValueError(
            f"X, row {row}, column {names[column]!r}: '{matrix[row, column]}' is not usable, "
            "because infinity cannot be modelled. Correct the value, or replace it with NaN."
        )


def column_names(columns: Any, names: list[str]) -> tuple[str, ...]:
    """The names meant by one or several names or positions. A label wins over a position."""
    if columns is None:
        return ()
    chosen = []
    for column in [columns] if isinstance(columns, str | int) else columns:
        name = str(column)
        if isinstance(column, int | np.integer) and name not in names and column < len(names):
            name = names[column] if column >= -len(names) else name
        chosen.append(name)
    return tuple(chosen)
