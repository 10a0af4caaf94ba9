"""How one typed column becomes a network's inputs."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bnnmix.tables.dates import microseconds
from bnnmix.tables.schema import Field

Values: TypeAlias = np.ndarray | pd.Categorical

PERIODS = {"year": 365.2425, "week": 7.0, "day": 1.0}
# A cycle is used if the dates span this many of it and fall in this many of its parts.
_NEEDS = {"year": (2, 12, 4), "week": (4, 7, 4), "day": (2, 24, 4)}
_FEWEST_DATES_FOR_CYCLES = 20


@dataclass(frozen=True)
class Input:
    """One source column. `columns` are the positions of its encoded columns.

    `fill` stands in for a gap: the median, or each level's share. If `indicator` is set, the
    last encoded column is 1 in the rows that had a gap.
    """

    name: str
    kind: str
    start: int
    fill: tuple[float, ...]
    indicator: bool = False
    levels: tuple[str, ...] = ()
    cycles: tuple[str, ...] = ()
    binary: bool = False

    @classmethod
    def fit(cls, field: Field, values: Values, start: int) -> "Input":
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
        if kind == "date":
            return cls(name, kind, start, fill, gaps, cycles=_supported_cycles(known))
        return cls(name, kind, start, fill, gaps, binary=bool(((known == 0) | (known == 1)).all()))

    def to_json(self) -> dict[str, Any]:
        """What the column's field does not already say."""
        return {
            "fill": list(self.fill),
            "indicator": self.indicator,
            "cycles": list(self.cycles),
            "binary": self.binary,
        }

    @classmethod
    def from_json(cls, field: Field, data: dict[str, Any], start: int) -> "Input":
        fill, cycles = tuple(map(float, data["fill"])), tuple(data["cycles"])
        levels = field.levels or ()
        fits = len(fill) == (len(levels) if field.kind == "category" else 1)
        if not (fits and np.isfinite(fill).all() and set(cycles) <= set(PERIODS)):
            raise ValueError(f"input {field.name!r} is not described correctly")
        indicator, binary = bool(data["indicator"]), bool(data["binary"])
        return cls(field.name, field.kind, start, fill, indicator, levels, cycles, binary)

    @property
    def names(self) -> list[str]:
        if self.kind == "category":
            names = [f"{self.name}={level}" for level in self.levels[self._first_level :]]
        else:
            waves = [f"{wave} of {cycle}" for cycle in self.cycles for wave in ("sine", "cosine")]
            names = [self.name, *(f"{self.name} ({wave})" for wave in waves)]
        return names + [f"{self.name} (missing)"] * self.indicator

    @property
    def columns(self) -> list[int]:
        return list(range(self.start, self.start + len(self.names)))

    @property
    def continuous(self) -> list[bool]:
        return [not self.binary] * (len(self.names) - self.indicator) + [False] * self.indicator

    @property
    def _first_level(self) -> int:
        return int(len(self.levels) == 2)

    def unseen(self, values: Values) -> np.ndarray:
        if isinstance(values, pd.Categorical):
            return values.codes >= len(self.levels)
        return np.zeros(len(values), dtype=bool)

    def encode(self, values: Values) -> np.ndarray:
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
