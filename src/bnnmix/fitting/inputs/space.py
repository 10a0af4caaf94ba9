"""What the inputs can be. It is learnt once from the training rows, and saved with the model."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnnmix.fitting.inputs.extremes import wild_values
from bnnmix.fitting.inputs.sums import Band, FixedSum, fixed_sums, tight_bands
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State
from bnnmix.tables.schema import FLAGS_SUFFIX

_DECADES_FOR_LOG = 3
# So few whole values, over so few steps, may be the levels of a design as well as counts.
_MOST_LEVELS, _MOST_STEPS = 7, 20
_MOST_ROWS = 3000


class Extent(NamedTuple):
    """The values of one numeric input, without any that lie far from all the others.

    Attributes:
        whole: Whether they are all whole numbers.
        levels: Whether they are also so few that a value between them may well be possible.
        skewed: Whether most of them lie in the lowest tenth of the range.
        least_positive: The smallest above 0, or else 0.
    """

    low: float
    high: float
    whole: bool = False
    levels: bool = False
    skewed: bool = True
    least_positive: float = 0.0

    @staticmethod
    def of(values: Array) -> "Extent":
        values = values[~wild_values(values)]
        low, high, distinct = float(values.min()), float(values.max()), np.unique(values)
        whole = all_whole(distinct)
        few = len(distinct) <= _MOST_LEVELS and high - low < _MOST_STEPS and (low, high) != (0, 1)
        least = float(f"{distinct[distinct > 0][0]:.0e}") if high > 0 else 0.0
        return Extent(low, high, whole, whole and few, bool(np.median(values) < high / 10), least)

    def log_offset(self, low: float, high: float) -> float | None:
        """If a range spans decades, the c for which log(x + c) is even over it.

        A zero, such as a control among doses, then lies one decade below the least dose.
        """
        least = low or self.least_positive
        if not (self.skewed and 0 < least < high) or math.log10(high / least) < _DECADES_FOR_LOG:
            return None
        return 0.0 if low else least / 10


@dataclass(frozen=True)
class InputSpace:
    """Each number's extent, and the linear relations among them. A category's levels, in their
    order, are in the schema."""

    extents: dict[str, Extent] = field(default_factory=dict)
    sums: list[FixedSum] = field(default_factory=list)
    bands: list[Band] = field(default_factory=list)

    @staticmethod
    def of(X: pd.DataFrame) -> "InputSpace":
        numbers = X[[name for name in X if not name.endswith(FLAGS_SUFFIX)]].select_dtypes("number")
        known = {str(name): column.dropna().to_numpy(float) for name, column in numbers.items()}
        some = numbers.iloc[:: len(numbers) // _MOST_ROWS + 1]
        sums = fixed_sums(some)
        extents = {name: Extent.of(values) for name, values in known.items() if len(values)}
        return InputSpace(extents, sums, tight_bands(some, sums))

    @property
    def mixtures(self) -> list[FixedSum]:
        return [fixed for fixed in self.sums if fixed.fractions]

    def moved(
        self,
        planned: pd.DataFrame,
        changes: Mapping[str, Array],
        loose: Collection[str] | None = None,
    ) -> pd.DataFrame:
        """The rows with some inputs changed. A sum's other parts make room, in proportion.

        Without `loose`, each row keeps the total that it had. With it, the rows need not add up
        yet: each mixture is brought to the data's total, by its `loose` parts if it has any.

        >>> X = pd.DataFrame({"a": [20.0], "b": [60.0], "c": [20.0]})
        >>> InputSpace(sums=[FixedSum([*"abc"], 100, [33] * 3, True)]).moved(X, {"a": [60]})
              a     b     c
        0  60.0  30.0  10.0
        """
        rows = planned.assign(**changes)
        for fixed in self.sums if loose is None else self.mixtures:
            if not set(fixed.names) & set(changes):
                continue
            total = np.full((len(rows), 1), fixed.total)
            if loose is None:
                before = planned[fixed.names].to_numpy(float).sum(axis=1, keepdims=True)
                total = np.where(np.isnan(before), total, before)
            takers = np.isin(fixed.names, making_room(fixed, changes, loose or ()))
            parts = rows[fixed.names].to_numpy(float)
            parts = np.where(np.isnan(parts), fixed.means, parts)
            rows[fixed.names] = (_rescaled if fixed.fractions else _shifted)(parts, takers, total)
        return rows

    def lines(self) -> Iterator[str]:
        """For the printed plan."""
        yield from (f"{fixed}, which searches and tolerances keep" for fixed in self.sums)
        yield from (f"{band.written()}, which searches keep" for band in self.bands)

    def to_state(self) -> State:
        return {
            "extents": [[name, *extent] for name, extent in self.extents.items()],
            "sums": list(map(list, self.sums)),
            "bands": [[list(map(list, weights.items())), *ends] for weights, *ends in self.bands],
        }

    @staticmethod
    def from_state(state: State) -> "InputSpace":
        return InputSpace(
            {name: Extent(*extent) for name, *extent in state["extents"]},
            [FixedSum(*fixed) for fixed in state["sums"]],
            [Band(dict(weights), low, high) for weights, low, high in state["bands"]],
        )


def making_room(fixed: FixedSum, changed: Collection[str], loose: Collection[str]) -> list[str]:
    """The parts of a sum that give way to the changed ones."""
    others = [name for name in fixed.names if name not in changed]
    return [name for name in others if name in loose] or others or fixed.names


def all_whole(values: Array) -> bool:
    return bool(len(values) and np.all((values == np.round(values)) & (np.abs(values) < 2**53)))


def _shifted(parts: Array, takers: Array, total: Array) -> Array:
    """Coded columns have no proportions, so the takers share the difference equally."""
    return np.asarray(parts + takers * (total - parts.sum(axis=1, keepdims=True)) / takers.sum())


def _rescaled(parts: Array, takers: Array, total: Array) -> Array:
    parts = np.maximum(parts, 0)
    room = np.maximum(total - parts[:, ~takers].sum(axis=1, keepdims=True), 0)
    shares = np.where(parts[:, takers].any(axis=1, keepdims=True), parts[:, takers], 1.0)
    parts[:, takers] = room * shares / shares.sum(axis=1, keepdims=True)
    # The changed parts alone may be more than the total.
    return np.asarray(parts * (total / np.maximum(parts.sum(axis=1, keepdims=True), 1e-300)))
