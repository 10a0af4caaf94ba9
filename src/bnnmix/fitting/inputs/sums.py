"""Columns that add up to a constant, and other linear relations that a search should keep."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bnnmix.fitting.inputs.relations import linear_relations
from bnnmix.runtime.checks import Array

# A relation binds a search only with this many distinct rows for each input, and these to spare.
_ROWS_AN_INPUT, _SPARE_ROWS = 4, 10
# More relations than this describe a spectrum or the like, which no one sets by hand.
_MOST_RELATIONS = 8
# An input is part of a relation if it moves it by this share of what the leading input does.
_LEAST_PART = 0.01


class FixedSum(NamedTuple):
    """Inputs that add up to `total`. They are a mixture if they are `fractions`: never negative."""

    names: list[str]
    total: float
    means: list[float]
    fractions: bool

    def __str__(self) -> str:
        return f"{' + '.join(self.names)} == {self.total:.15g}"


class Band(NamedTuple):
    """In every row, the weighted sum of these inputs lies between `low` and `high`."""

    weights: dict[str, float]
    low: float
    high: float

    def written(self, quote: str = "") -> str:
        """As a constraint, with each name between two of `quote`."""
        terms = " + ".join(f"{w:.15g}*{quote}{name}{quote}" for name, w in self.weights.items())
        return f"{self.low:.15g} <= {terms.replace('+ -', '- ')} <= {self.high:.15g}"


def complete_numbers(X: pd.DataFrame) -> pd.DataFrame:
    """The numeric columns that are mostly filled in, at the rows that have them all."""
    numbers = X.select_dtypes(["integer", "floating"]).astype(float)
    return numbers.loc[:, numbers.notna().mean() > 0.5].dropna()


def fixed_sums(X: pd.DataFrame) -> list[FixedSum]:
    """The sets of numeric columns that add up to a constant, up to the rows' rounding.

    No column is a fraction of two mixtures.

    >>> X = pd.DataFrame({"sand": [70, 55, 20, 35, 90], "hours": [1, 2, 4, 8, 3]})
    >>> print(*fixed_sums(X.assign(clay=100 - X["sand"])))
    sand + clay == 100
    """
    numbers, sums = complete_numbers(X), list[FixedSum]()
    values = numbers.to_numpy()
    relations = linear_relations(values, spare_rows=2) if values.size else None
    for normal in () if relations is None else relations.normals.T:
        members = _summands(values, normal)
        parts, names = values[:, members], list(numbers.columns[members])
        if len(names) > 1 and _is_constant(parts.sum(axis=1), parts):
            total = _roundest(parts.sum(axis=1))
            free = not any(set(names) & set(other.names) for other in sums if other.fractions)
            fractions = bool(free and total > 0 and parts.min() >= 0)
            sums.append(FixedSum(names, total, parts.mean(axis=0).tolist(), fractions))
    return sums


def tight_bands(X: pd.DataFrame, sums: list[FixedSum]) -> list[Band]:
    """The other linear relations, such as that the parts of a mix fill one cubic metre."""
    # With one part of each sum left out, those sums no longer show as relations.
    numbers = complete_numbers(X.drop(columns=[fixed.names[-1] for fixed in sums]))
    values = numbers.drop_duplicates().to_numpy()
    if not values.size or len(values) < _ROWS_AN_INPUT * values.shape[1] + _SPARE_ROWS:
        return []
    relations = linear_relations(values)
    if relations is None or len(relations.levels) > _MOST_RELATIONS:
        return []
    bands = []
    for normal in relations.normals.T:
        parts = np.abs(normal) * np.ptp(values, axis=0)
        members = parts >= _LEAST_PART * parts.max()
        weights = np.array([float(f"{w:.4g}") for w in normal[members] / normal[parts.argmax()]])
        totals = values[:, members] @ weights
        # An exact relation still needs some width, since settings are rounded.
        step = 10.0 ** np.floor(np.log10(parts.max() / abs(normal[parts.argmax()]) / 200))
        ends = np.floor(totals.min() / step - 0.5), np.ceil(totals.max() / step + 0.5)
        named = dict(zip(numbers.columns[members], weights.tolist(), strict=True))
        bands.append(Band(named, *(float(f"{end * step:.12g}") for end in ends)))
    return bands


def _summands(values: Array, normal: Array) -> Array:
    """The columns whose coefficients are about that of the relation's largest term."""
    ratios = normal / normal[np.argmax(np.abs(normal) * np.ptp(values, axis=0))]
    members = np.abs(ratios - 1) < 0.5
    # A column that varies less than the others' rounding has a coefficient of chance.
    total = values[:, members].sum(axis=1)
    for column in np.flatnonzero(np.ptp(values, axis=0) > 0):
        other = total + values[:, column] * (-1 if members[column] else 1)
        if other.std() < total.std() * 0.95:
            total, members[column] = other, not members[column]
    return members


def _is_constant(totals: Array, parts: Array) -> bool:
    return bool(totals.std() <= 0.1 * np.linalg.norm(parts.std(axis=0)))


def _roundest(totals: Array) -> float:
    """The number of fewest digits that is as near the totals' median as they typically are."""
    centre = float(np.median(totals))
    if abs(centre) <= totals.std() + 1e-12:
        return 0.0
    roundings = (float(f"{centre:.{digits}g}") for digits in range(1, 18))
    reach = totals.std() + 1e-9 * abs(centre)
    return next(value for value in roundings if abs(value - centre) <= reach)
