"""Turn a caller's arguments into float64 arrays and plain numbers, or say what is wrong."""

import numbers
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def floats(name: str, value: object) -> Array:
    """Copy `value` to float64. Missing values become NaN."""
    if value is None:
        raise ValueError(f"{name} is None. Pass numbers.")
    if hasattr(value, "toarray"):
        raise ValueError(f"{name} is sparse. Pass {name}.toarray().")
    try:
        if np.ma.isMaskedArray(value):
            return np.ma.filled(value.astype(np.float64), np.nan)
        array = np.asarray(value)
        if array.dtype.kind in "cmM":
            raise TypeError(f"its type is {array.dtype}")
        if array.dtype == object:
            import pandas as pd

            array = np.where(pd.isna(array), np.nan, array)
        return np.array(array, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a rectangular array of real numbers ({error}). Convert it first."
        ) from None


def require(name: str, array: Array, good: Array, what: str, remedy: str) -> None:
    """Raise on the first entry of `array` where `good` is false."""
    if np.all(good):
        return
    index = np.unravel_index(np.argmin(good), array.shape)
    axes = zip(("row", "column"), index, strict=False)
    place = ", ".join(f"{axis} {position}" for axis, position in axes)
    if array.ndim > 2:
        place = f"index {tuple(map(int, index))}"
    value = "NaN" if np.isnan(array[index]) else f"{array[index]:g}"
    found = f"{place} is {value}" if place else f"it is {value}"
    raise ValueError(f"{name} must be {what}, but {found}. {remedy}")


def finite(name: str, value: object) -> Array:
    array = floats(name, value)
    require(name, array, np.isfinite(array), "finite", "Correct or remove that value.")
    return array


def inputs(value: object, columns: int, name: str = "X") -> Array:
    """A finite (rows, columns) array."""
    array = finite(name, value)
    if array.ndim != 2 or array.shape[1] != columns:
        hint = f"Use {name}.reshape(-1, {columns})." if array.ndim == 1 else "Check its columns."
        raise ValueError(
            f"{name} must have shape (rows, {columns}) to match the network's inputs, "
            f"but has shape {array.shape}. {hint}"
        )
    if not len(array):
        raise ValueError(f"{name} has no rows. Pass at least one.")
    return array


def targets(value: object, rows: int, *, gaps: bool = False) -> Array:
    """A (rows, outputs) array. With `gaps`, NaN marks a target that was not measured."""
    array = floats("y", value)
    if array.ndim not in (1, 2) or len(array) != rows or not array.size:
        raise ValueError(
            f"y must have shape ({rows},) or ({rows}, outputs), a row for each row of X, "
            f"but has shape {array.shape}."
        )
    table = array.reshape(rows, -1)
    good = np.isfinite(table)
    if gaps:
        good |= np.isnan(table) & good.any(axis=1, keepdims=True) & good.any(axis=0)
    require("y", array, good.reshape(array.shape), "finite", "Correct or remove that row.")
    return table


def one_target(value: object, rows: int) -> Array:
    """A (rows,) array."""
    table = targets(value, rows)
    if table.shape[1] > 1:
        raise ValueError(f"y must be one target, not {table.shape[1]}. Pass one column.")
    return table[:, 0]


def per_row(name: str, value: object, rows: int, *, zero: bool = False) -> Array:
    """One positive number, or one a row, as a (rows,) array."""
    array = finite(name, value)
    if array.shape not in ((), (rows,), (rows, 1)):
        raise ValueError(
            f"{name} must be one number or one for each of the {rows} rows, "
            f"but has shape {array.shape}."
        )
    if zero:
        require(name, array, array >= 0, "zero or more", "Correct that value.")
    else:
        require(name, array, array > 0, "positive", "For almost none, use 1e-10.")
    return np.broadcast_to(array.ravel(), rows)


def number(name: str, value: Any, *, zero: bool = False) -> float:
    """A finite number above zero, or also zero."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (real and np.isfinite(value) and (value > 0 or (zero and value == 0))):
        what = "a finite number, zero or more" if zero else "a finite, positive number"
        raise ValueError(f"{name} must be {what}, not {value!r}.")
    return float(value)


def level(value: Any) -> float:
    """The probability of an interval."""
    if number("level", value) >= 1:
        raise ValueError(f"level must lie between 0 and 1, not {value}. For 90 %, pass 0.9.")
    return float(value)


def integer(name: str, value: Any, minimum: int = 1) -> int:
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not whole or value < minimum:
        raise ValueError(f"{name} must be an integer, {minimum} or more, not {value!r}.")
    return int(value)


def integers(name: str, values: Any, minimum: int) -> list[int]:
    """One integer or several, sorted and without repeats."""
    chosen = sorted({integer(name, value, minimum) for value in np.ravel(values).tolist()})
    if not chosen:
        raise ValueError(f"{name} is empty. Give at least one value.")
    return chosen


def choice(name: str, value: Any, options: Collection[Any]) -> Any:
    if value not in list(options):
        listed = ", ".join(map(repr, options))
        raise ValueError(f"{name} must be one of {listed}, not {value!r}.")
    return value


def instance(name: str, value: object, *kinds: type) -> None:
    if not isinstance(value, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise ValueError(f"{name} must be a {wanted}, not a {type(value).__name__}.")


def probabilities(name: str, value: object) -> Array:
    """Non-negative weights, scaled to sum to 1 along the last axis."""
    array = np.atleast_1d(finite(name, value))
    require(name, array, array >= 0, "zero or more", "Pass probabilities, not their logarithms.")
    total = array.sum(axis=-1, keepdims=True)
    if not np.all(total > 0):
        raise ValueError(f"{name} sum to zero. At least one must be positive.")
    return array / total
