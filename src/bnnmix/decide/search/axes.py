"""The values that each input may take in a search."""

import numbers
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from datetime import date
from typing import TypeAlias, cast

import numpy as np
import pandas as pd

from bnnmix.fitting.inputs.booleans import truth
from bnnmix.fitting.inputs.space import Extent, all_whole
from bnnmix.runtime.checks import Array

Level: TypeAlias = float | str | date
Range: TypeAlias = Level | Collection[Level]

# A range is rounded to a power of ten that leaves it at least this many values.
_RESOLUTION = 200


@dataclass(frozen=True)
class Axis:
    """An input as a number between `low` and `high`; a category is the position of its label."""

    name: str
    low: float
    high: float
    whole: bool = False
    values: Array | None = None  # sorted, if only these numbers are allowed
    labels: tuple[Hashable, ...] | None = None
    log_offset: float | None = None  # if log(value + log_offset) is the even scale
    boolean: bool = False

    @staticmethod
    def given(
        name: str, wanted: Range, seen: pd.Series | None = None, extent: Extent | None = None
    ) -> "Axis":
        """From a caller's range, and the input's values and extent in the training data."""
        numeric = seen is None or seen.dtype.kind == "f"
        if isinstance(wanted, range) and wanted.step == 1 and wanted and numeric:
            return Axis(name, wanted[0], wanted[-1], whole=True)
        items = items_of(wanted)
        if not items or np.any(pd.isna(items)) or np.array(items, object).ndim != 1:
            raise ValueError(
                f"The range of {name!r} is {wanted!r}. Give (low, high), a list, or one value."
            )
        if not (numeric and all(isinstance(item, numbers.Real) for item in items)):
            if seen is not None and numeric:
                raise ValueError(f"{name!r} holds numbers, but its range is {wanted!r}.")
            ordered = sorted(items, key=str) if isinstance(wanted, set | frozenset) else items
            return Axis.of_labels(name, ordered)
        values = np.array(items, dtype=float)
        if not np.isfinite(values).all():
            raise ValueError(f"The range of {name!r} must be finite, not {wanted!r}.")
        if not (isinstance(wanted, tuple) and len(items) == 2):
            values = np.unique(values)
            return Axis(name, values[0], values[-1], all_whole(values), values)
        if values[0] > values[1]:
            raise ValueError(f"The range of {name!r} runs backwards: {wanted!r}. Swap its ends.")
        typed_whole = all(isinstance(item, numbers.Integral) for item in items)
        extent = extent or Extent(*values)
        return Axis.spanning(
            name, float(values[0]), float(values[1]), typed_whole and extent.whole, extent
        )

    @staticmethod
    def spanning(name: str, low: float, high: float, whole: bool, extent: Extent) -> "Axis":
        return Axis(
            name, low, high, whole, log_offset=None if whole else extent.log_offset(low, high)
        )

    @staticmethod
    def as_seen(name: str, seen: pd.Series, extent: Extent | None) -> "Axis":
        """The range of the training data, but for wild values. A date is held at its latest."""
        if isinstance(seen.dtype, pd.CategoricalDtype):
            return Axis.of_labels(name, seen.cat.categories)
        if extent is None:
            return Axis.of_labels(name, [seen.max()])
        whole = extent.whole and not extent.levels
        return Axis.spanning(name, extent.low, extent.high, whole, extent)

    @staticmethod
    def of_labels(name: str, labels: Iterable[Hashable]) -> "Axis":
        distinct = tuple(dict.fromkeys(labels))
        return Axis(name, 0, len(distinct) - 1, whole=True, labels=distinct)

    @staticmethod
    def of_booleans(name: str, wanted: Range = (False, True)) -> "Axis":
        meant = [item if truth(item) is None else truth(item) for item in items_of(wanted)]
        if not meant or not all(isinstance(x, numbers.Real) and x in (0, 1) for x in meant):
            raise ValueError(
                f"{name!r} is true or false, but its range is {wanted!r}. Give either, or both."
            )
        values = np.unique(np.array(meant, float))
        return Axis(name, values[0], values[-1], True, values, boolean=True)

    @property
    def continuous(self) -> bool:
        return not self.whole and self.values is None and self.low < self.high

    @property
    def geometric(self) -> bool:
        return self.log_offset is not None

    def from_unit(self, unit: Array) -> Array:
        """Even draws between 0 and 1 become even draws of the input."""
        if self.values is not None:
            return self.values[
                np.minimum(unit * len(self.values), len(self.values) - 1).astype(int)
            ]
        if (offset := self.log_offset) is not None:
            return (self.low + offset) * (
                (self.high + offset) / (self.low + offset)
            ) ** unit - offset
        reach = 0.5 * self.whole
        return self.low - reach + unit * (self.high - self.low + 2 * reach)

    def to_unit(self, values: Array) -> Array:
        if self.values is not None:
            middles = (np.arange(len(self.values)) + 0.5) / len(self.values)
            return np.interp(values, self.values, middles)
        if (offset := self.log_offset) is not None:
            logs = np.log(np.maximum((values + offset) / (self.low + offset), 1))
            return np.asarray(logs / np.log((self.high + offset) / (self.low + offset)))
        reach = 0.5 * self.whole
        return (values - self.low + reach) / (self.high - self.low + 2 * reach or 1)

    def snap(self, values: Array) -> Array:
        """The nearest values that could be set in a laboratory."""
        if self.values is not None:
            return self.values[np.searchsorted((self.values[1:] + self.values[:-1]) / 2, values)]
        inside = np.clip(values, self.low, self.high)
        if self.whole or self.low == self.high:
            return np.clip(np.round(inside), self.low, self.high) + 0.0
        reach = self.high - self.low if self.log_offset is None else 2 * (inside + self.log_offset)
        powers = 10.0 ** -np.floor(np.log10(reach / _RESOLUTION))
        rounded = np.where(powers >= 1, np.round(inside * powers) / powers, 0.0)
        rounded = np.where(powers < 1, np.round(inside * powers) * np.round(1 / powers), rounded)
        return np.clip(rounded, self.low, self.high) + 0.0

    def column(self, values: Array) -> Array | pd.Index:
        if self.labels is not None:
            return pd.Index(self.labels)[values.astype(int)]
        return values.astype(bool if self.boolean else np.int64) if self.whole else values


def items_of(wanted: Range) -> list[Level]:
    several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
    return cast("list[Level]", list(wanted) if several else [wanted])  # type: ignore[arg-type]
