"""The input to solve for: where it may lie, and the other inputs beside it."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from bnnmix.decide.search.axes import Level
from bnnmix.fitting.inputs.space import Extent, making_room
from bnnmix.fitting.model import FittedModel
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.tables.origin import listed

# In widths of the training range: how far beyond it the search goes, and where the prior halves.
_REACH, _HALVING = 2.0, 0.1


class UnknownInput:
    """A *place* is its value, or the log of that if its data spans decades.

    Attributes:
        seen: The ends of its training range.
        ends: The places between which to search.
        open: Whether it could lie beyond each of those.
        complete: Whether every other input is known.
    """

    def __init__(
        self,
        model: FittedModel,
        wanted: Hashable | None,
        at: Mapping[Hashable, Level],
        within: tuple[float, float] | None,
        notes: list[str],
    ) -> None:
        numeric = {source.name: source for source in model.inputs if source.kind == "number"}
        names = list(numeric) if wanted is None else [model.find_input(wanted)]
        if len(names) != 1 or names[0] not in numeric:
            raise ValueError(
                "Name one input to solve for, among those that the model uses as numbers: "
                f"{listed(numeric) or 'it has none'}."
            )
        self.name, self._model = names[0], model
        if within is not None:
            ends = checks.finite("within", within)
            if ends.shape != (2,) or ends[0] >= ends[1]:
                raise ValueError(f"within must be (low, high), such as (0, 10), not {within!r}.")
        extent = model.space.extents.get(self.name)
        if extent is None and (known := numeric[self.name].quantiles or within):
            extent = Extent.of(np.array(known, float))
        if extent is None or extent.low == extent.high:
            raise ValueError(
                f"The model does not hold the range of {self.name!r}. Give within (--within)."
            )
        self.seen = extent.low, extent.high
        self._read_others(at, notes)
        self._offset = extent.log_offset(*self.seen) if self._room is None else None
        if within is None and self._room is not None:
            within = 0.0, self._room
        if within is not None and within[0] + (self._offset or 0) <= 0:
            self._offset = extent.least_positive / 10 if self._offset == within[0] == 0 else None
        self._low, self._high = self._places(self.seen)
        reach = _REACH * (self._high - self._low)
        # On a log scale that starts at zero, nothing lies below the data.
        self.open = np.array([within is None and not self._offset, within is None])
        below, above = reach * self.open
        self.ends = self._places(within) if within else (self._low - below, self._high + above)

    def values(self, places: Array) -> Array:
        return places if self._offset is None else np.maximum(np.exp(places) - self._offset, 0)

    def is_seen(self, places: Array) -> Array:
        return (places >= self._low) & (places <= self._high)

    def prior(self, places: Array) -> Array:
        """Even over the training range, or between the ends that were given."""
        beyond = np.abs(places - np.clip(places, self._low, self._high)) * self.open[1]
        return np.asarray(1 / (1 + (beyond / (_HALVING * (self._high - self._low))) ** 2))

    def rows(self, places: Array) -> pd.DataFrame:
        return self.at(self.values(places))

    def at(self, values: Array) -> pd.DataFrame:
        planned = pd.DataFrame(self._others, index=range(len(values)))
        return self._model.typed(self._model.space.moved(planned, {self.name: values}, self._loose))

    def _places(self, ends: tuple[float, float]) -> tuple[float, float]:
        low, high = ends if self._offset is None else np.log(np.add(ends, self._offset))
        return float(low), float(high)

    def _read_others(self, at: Mapping[Hashable, Level], notes: list[str]) -> None:
        checks.instance("at", at, Mapping)
        model = self._model
        given = {model.find_input(name): value for name, value in at.items()}
        if self.name in given or len(given) < len(at) or any(map(np.ndim, given.values())):  # type: ignore[arg-type]
            raise ValueError(
                f"at must give one value to each input that it names, and none to {self.name!r}."
            )
        # The model averages over a gap, as it does in a prediction.
        self._others = dict.fromkeys(model.schema.names, np.nan) | given
        self._loose = [name for name in self._others if name not in given]
        self._room: float | None = None
        takers: list[str] = []
        for mixture in (mixture for mixture in model.space.mixtures if self.name in mixture.names):
            takers = making_room(mixture, [self.name], self._loose)
            stated = model.typed(pd.DataFrame(self._others, index=[0])).iloc[0]
            held = (stated[name] for name in mixture.names if name not in (self.name, *takers))
            self._room = mixture.total - sum(held)
            if self._room <= 0:
                raise ValueError(
                    f"The other parts leave none of {mixture.total:g} for {self.name!r}."
                )
            notes.append(
                f"In the data {mixture}, so {listed(takers)} will make up the rest, in fixed "
                "proportions."
            )
        unknown = (name for name, value in self._others.items() if pd.isna(value))
        missing = [name for name in unknown if name not in (self.name, *takers)]
        self.complete = not missing
        if missing:
            notes.append(
                f"With no value for {listed(missing)}, the interval allows for any in the training "
                "data. Give at (--at) to narrow it."
            )
