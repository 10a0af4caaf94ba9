"""The input to solve for: where it may lie, and the other inputs beside it."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from bnnmix.decide.axes import Axis, Level
from bnnmix.decide.deviations import keep_sums
from bnnmix.fitting.inputs.domain import fixed_sums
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
        open: Whether it could lie beyond those.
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
        numeric = {own.name: own for own in model.inputs if own.kind == "number"}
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
        known = pd.Series(numeric[self.name].quantiles or within, dtype=float)
        if model.rows is not None:
            known = model.rows.X[self.name]
        if known.nunique() < 2:
            raise ValueError(
                f"The model does not hold the range of {self.name!r}. Give within (--within)."
            )
        axis = Axis.as_seen(self.name, known)
        self.seen = axis.low, axis.high
        self._log = axis.geometric and (within is None or within[0] > 0)
        self._low, self._high = self._places(self.seen)

        self._read_others(at, notes)
        if within is None and self._room is not None:
            within, self._log = (0.0, self._room), False
            self._low, self._high = self.seen
        self.open, reach = within is None, _REACH * (self._high - self._low)
        self.ends = self._places(within) if within else (self._low - reach, self._high + reach)

    def values(self, places: Array) -> Array:
        return np.exp(places) if self._log else places

    def is_seen(self, places: Array) -> Array:
        return (places >= self._low) & (places <= self._high)

    def prior(self, places: Array) -> Array:
        """Even over the training range, or between the ends that were given."""
        beyond = np.abs(places - np.clip(places, self._low, self._high)) * self.open
        return np.asarray(1 / (1 + (beyond / (_HALVING * (self._high - self._low))) ** 2))

    def rows(self, places: Array) -> pd.DataFrame:
        return self.at(self.values(places))

    def at(self, values: Array) -> pd.DataFrame:
        planned = pd.DataFrame(self._others, index=range(len(values)))
        return self._model.typed(keep_sums(planned, {self.name: values}, self._mixtures))

    def _places(self, ends: tuple[float, float]) -> tuple[float, float]:
        low, high = np.log(ends) if self._log else ends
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
        self._mixtures: list[list[str]] = []
        self._room: float | None = None
        rows = pd.DataFrame() if model.rows is None else model.rows.X
        for names, total in fixed_sums(rows):
            if self.name not in names or (rows[names] < 0).any(axis=None):
                continue
            rest = [name for name in names if name != self.name]
            # The parts that were left out make room. If none was, all the others do.
            free = [name for name in rest if name not in given] or rest
            stated = model.typed(pd.DataFrame(self._others, index=[0])).iloc[0]
            self._room = total - sum(stated[name] for name in rest if name not in free)
            if self._room <= 0:
                raise ValueError(f"The other parts leave none of {total:g} for {self.name!r}.")
            shares = stated[free].astype(float).fillna(rows[free].mean()) + 1e-12
            self._others |= {self.name: 0.0, **(self._room * shares / shares.sum())}
            self._mixtures = [[self.name, *free]]
            notes.append(
                f"In the data {' + '.join(names)} == {total:.15g}, so {listed(free)} will make up "
                "the rest, in fixed proportions."
            )
        missing = [k for k, value in self._others.items() if k != self.name and pd.isna(value)]
        self.complete = not missing
        if missing:
            notes.append(
                f"With no value for {listed(missing)}, the interval allows for any in the training "
                "data. Give at (--at) to narrow it."
            )
