"""How one typed column becomes a network's inputs."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from bnnmix.fitting.inputs.extremes import blurred, wild_values
from bnnmix.runtime.storage import State
from bnnmix.tables.dates import microseconds
from bnnmix.tables.schema import Field

Values: TypeAlias = np.ndarray | pd.Categorical

PERIODS = {"year": 365.2425, "week": 7.0, "day": 1.0}
# A cycle is used if the dates span this many of it and fall in this many of its parts.
_NEEDS = {"year": (2, 12, 4), "week": (4, 7, 4), "day": (2, 24, 4)}
_FEWEST_DATES_FOR_CYCLES = 20
_SIDES = {-1: "below", 1: "above"}
_QUANTILES = (np.arange(32) + 0.5) / 32


@dataclass(frozen=True)
class Input:
    """One source column. `columns` are the positions of its encoded columns.

    `fill` encodes a gap: the median, or each level's share. If `indicator` is set, the
    last encoded column is 1 in the rows that had a gap. `limits` are the sides, -1 and 1,
    on which the training rows had limits such as <0.05; each has an indicator before that one.
    `quantiles` are those of a number or date in the training rows, at even steps.
    `pair` holds a number's values if it had only two.
    """

    name: str
    kind: str
    start: int
    fill: tuple[float, ...]
    indicator: bool = False
    levels: tuple[str, ...] = ()
    cycles: tuple[str, ...] = ()
    binary: bool = False
    limits: tuple[int, ...] = ()
    quantiles: tuple[float, ...] = ()
    pair: tuple[float, ...] = ()

    @classmethod
    def fit(cls, field: Field, values: Values, flags: np.ndarray | None, start: int) -> "Input":
        name, kind = field.name, field.kind
        if isinstance(values, pd.Categorical):
            levels = field.levels or ()
            counts = np.bincount(values.codes[values.codes >= 0], minlength=len(levels))
            shares = tuple((counts / max(counts.sum(), 1)).tolist())
            return cls(name, kind, start, shares, bool(values.isna().any()), levels, binary=True)
        numbers = _numbers(values)
        known = numbers[~np.isnan(numbers)]
        # Halving first keeps the mean of two huge middle values finite.
        fill = (2 * float(np.median(known / 2)) if len(known) else 0.0,)
        gaps = len(known) < len(numbers)
        # A column that has gaps in training has an indicator for them, and needs no stand-ins.
        tame = () if gaps else 2 * np.quantile(blurred(known[~wild_values(known)]) / 2, _QUANTILES)
        quantiles = tuple(map(float, tame))
        if kind == "date":
            cycles = _supported_cycles(known)
            return cls(name, kind, start, fill, gaps, cycles=cycles, quantiles=quantiles)
        binary = bool(((known == 0) | (known == 1)).all())
        limits = () if flags is None else tuple(side for side in _SIDES if side in np.sign(flags))
        distinct = np.unique(known).tolist()
        pair = tuple(distinct) if len(distinct) == 2 else ()
        return cls(name, kind, start, fill, gaps, (), (), binary, limits, quantiles, pair)

    def to_json(self) -> State:
        """What the column's field does not already say."""
        return {
            "fill": list(self.fill),
            "indicator": self.indicator,
            "cycles": list(self.cycles),
            "binary": self.binary,
            "quantiles": list(self.quantiles),
            "limits": list(self.limits),
            "pair": list(self.pair),
        }

    def exported(self) -> State:
        """For the report's script."""
        periods = [PERIODS[cycle] for cycle in self.cycles]
        exported = {"kind": self.kind, "fill": self.fill, "indicator": self.indicator}
        return exported | {"periods": periods, "limits": len(self.limits)}

    @classmethod
    def from_json(cls, field: Field, data: State, start: int) -> "Input":
        fill, cycles = tuple(map(float, data["fill"])), tuple(data["cycles"])
        levels = field.levels or ()
        fits = len(fill) == (len(levels) if field.kind == "category" else 1)
        limits, quantiles = tuple(data["limits"]), tuple(map(float, data["quantiles"]))
        fits &= set(limits) <= set(_SIDES)
        if not (fits and np.isfinite(fill + quantiles).all() and set(cycles) <= set(PERIODS)):
            raise ValueError(f"input {field.name!r} is not described correctly")
        indicator, binary = bool(data["indicator"]), bool(data["binary"])
        learnt = fill, indicator, levels, cycles, binary, limits, quantiles, tuple(data["pair"])
        return cls(field.name, field.kind, start, *learnt)

    @property
    def names(self) -> list[str]:
        if self.kind == "category":
            names = [f"{self.name}={level}" for level in self.levels[self._first_level :]]
        else:
            waves = [f"{wave} of {cycle}" for cycle in self.cycles for wave in ("sine", "cosine")]
            names = [self.name, *(f"{self.name} ({wave})" for wave in waves)]
        names += [f"{self.name} ({_SIDES[side]} limit)" for side in self.limits]
        return names + [f"{self.name} (missing)"] * self.indicator

    @property
    def columns(self) -> list[int]:
        return list(range(self.start, self.start + len(self.names)))

    @property
    def continuous(self) -> list[bool]:
        indicators = len(self.limits) + self.indicator
        return [not self.binary] * (len(self.names) - indicators) + [False] * indicators

    @property
    def _first_level(self) -> int:
        return int(len(self.levels) == 2)

    def unseen(self, values: Values) -> np.ndarray:
        if isinstance(values, pd.Categorical):
            return values.codes >= len(self.levels)
        return np.zeros(len(values), dtype=bool)

    def unknown(self, values: Values) -> np.ndarray:
        """Which values are unseen categories, or gaps where the training rows had none."""
        return self.unseen(values) | (pd.isna(values) & (not self.indicator))

    def stand_in(self, place: float, gap: bool) -> np.ndarray:
        """The encoded value at a `place` from 0 to 1 in the distribution of an unknown one."""
        if self.kind != "category":
            steps = len(self.quantiles)
            value = np.interp([place * steps - 0.5], np.arange(steps), self.quantiles)
            return self.encode(value.round() if self.binary else value)
        # A gap hides a known level, most likely a common one. A new level may be like any of them.
        shares = np.cumsum(self.fill if gap else np.ones(len(self.levels)))
        code = np.searchsorted(shares, place * shares[-1])
        return self.encode(pd.Categorical.from_codes([code], self.levels))

    def new_limits(self, flags: np.ndarray) -> np.ndarray:
        return ~np.isin(np.sign(flags), (0, *self.limits))

    def encode(self, values: Values, flags: np.ndarray | None = None) -> np.ndarray:
        gaps = pd.isna(values)
        if isinstance(values, pd.Categorical):
            rows = np.vstack([np.eye(len(self.levels)), self.fill])[:, self._first_level :]
            parts = [rows[np.where(gaps | self.unseen(values), -1, values.codes)]]
        else:
            numbers = np.where(gaps, self.fill[0], _numbers(values))
            parts = [numbers]
            for cycle in self.cycles:
                angle = 2 * np.pi * (numbers / PERIODS[cycle] % 1)
                parts += [np.where(gaps, 0.0, wave(angle)) for wave in (np.sin, np.cos)]
            sides = np.zeros(len(values)) if flags is None else np.sign(flags)
            parts += [sides == side for side in self.limits]
        return np.column_stack(parts + [gaps] * self.indicator)


def _numbers(values: np.ndarray) -> np.ndarray:
    """Numbers as they are, and dates as days since 1970."""
    return microseconds(values) / 86_400e6 if values.dtype.kind == "M" else values


def _supported_cycles(days: np.ndarray) -> tuple[str, ...]:
    days = np.unique(days)
    if len(days) < _FEWEST_DATES_FOR_CYCLES:
        return ()
    spacing = np.median(np.diff(days))
    return tuple(
        cycle
        for cycle, (repeats, parts, parts_seen) in _NEEDS.items()
        if np.ptp(days) >= repeats * PERIODS[cycle] - spacing
        and spacing < PERIODS[cycle] / 2
        and len(np.unique(np.floor(days % PERIODS[cycle] * parts / PERIODS[cycle]))) >= parts_seen
    )
