"""Brings a caller's X into one of two forms: a float64 matrix, or a frame with text for names."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmix.tables import limits
from bnnmix.tables.names import made_distinct
from bnnmix.tables.schema import FLAGS_SUFFIX

# Also a sparse matrix, or another library's frame that has `to_pandas`. None is no inputs at all.
Inputs: TypeAlias = pd.DataFrame | Mapping[Hashable, ArrayLike] | ArrayLike | None


def as_frame(X: Inputs, notes: list[str]) -> pd.DataFrame | None:
    """X with distinct names and rows numbered from 0, or None if it has no named columns."""
    if X is None:
        return None
    if isinstance(X, Mapping) and not hasattr(X, "toarray"):  # SciPy's DOK matrix is a mapping.
        frame = _from_columns(X)
    elif not isinstance(X, pd.DataFrame) and hasattr(X, "columns") and hasattr(X, "to_pandas"):
        frame = X.to_pandas()
    else:
        frame = X
    if not isinstance(frame, pd.DataFrame):
        return None
    if 0 in frame.shape:
        raise ValueError(f"X has shape {frame.shape}; it needs at least one row and one column.")
    for name, dtype in frame.dtypes.items():
        if dtype.kind == "c":
            raise ValueError(
                f"Complex data not supported: split column {name!r} of X into two real columns."
            )
    names = made_distinct([str(name) for name in frame.columns], notes)
    return frame.set_axis(names, axis="columns").reset_index(drop=True)


def _from_columns(columns: Mapping[Hashable, ArrayLike]) -> pd.DataFrame:
    """A dict of columns, or of one row's values."""
    lengths = {name: np.shape(v)[0] for name, v in columns.items() if np.ndim(v)}
    if len(set(lengths.values())) > 1:
        short, long = min(lengths, key=lengths.__getitem__), max(lengths, key=lengths.__getitem__)
        raise ValueError(
            f"X, column {short!r} has {lengths[short]} values, but {long!r} has {lengths[long]}. "
            "Give every column the same length, with NaN where a value is missing."
        )
    return pd.DataFrame(dict(columns), index=None if lengths else [0])


def split_flags(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The frame without its columns of censoring flags, and those by the name of their input."""
    names = [name for name in frame.columns if name.endswith(FLAGS_SUFFIX)]
    flags = {
        name.removesuffix(FLAGS_SUFFIX): frame[name].astype(float).fillna(0).to_numpy(np.int8)
        for name in names
    }
    return (frame.drop(columns=names) if names else frame), flags


def check_same_order(X: object, y: object, name: str = "y") -> None:
    """Rows are paired by position, which is wrong if both carry the same labels in other orders."""
    if not (isinstance(X, pd.DataFrame | pd.Series) and isinstance(y, pd.DataFrame | pd.Series)):
        return
    if len(X) != len(y) or X.index.equals(y.index):
        return
    labels = pd.factorize(X.index.to_flat_index().append(y.index.to_flat_index()))[0]
    ours, theirs = np.split(labels, 2)
    if (ours != theirs).any() and np.array_equal(np.sort(ours), np.sort(theirs)):
        row = int(np.argmax(ours != theirs))
        raise ValueError(
            f"X and {name} have the same index labels in another order: row {row} is "
            f"{X.index.tolist()[row]!r} in X and {y.index.tolist()[row]!r} in {name}. Pass "
            f"{name}.loc[X.index] to pair them by label, or {name}.to_numpy() to pair them by "
            "position."
        )


def as_matrix(X: Inputs, owner: str) -> np.ndarray:
    """X as a 2-D array: of float64, or of objects if some cells are text or dates."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return X.astype(np.float64, copy=False)
    if X is not None and hasattr(X, "toarray") and hasattr(X, "shape"):
        if math.prod(shape := X.shape) > limits.MAX_ENCODED_CELLS:
            raise ValueError(
                f"The sparse X of shape {shape} would be made dense, and the limit is "
                f"{limits.MAX_ENCODED_CELLS:,} values. Pass fewer rows or columns."
            )
        return as_matrix(X.toarray(), owner)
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


def column_names(columns: Iterable[Hashable] | int | None, names: list[str]) -> tuple[str, ...]:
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
