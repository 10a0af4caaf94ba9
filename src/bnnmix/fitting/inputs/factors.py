"""A table's inputs as the factors of an experiment, coded −1 and 1, and their polynomial."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from bnnmix.fitting.inputs.extremes import wild_values
from bnnmix.runtime.checks import Array
from bnnmix.tables.schema import FLAGS_SUFFIX

# A table is a design if, for each of several inputs, this many levels hold this share of the rows.
# That leaves room for a few runs that confirm it.
_LEVELS, _SHARE, _MOST_RUNS = 5, 0.75, 150
_MOST_STRAYS, _FEWEST_FOR_STRAYS = 2, 8


@dataclass(frozen=True)
class Factor:
    """One coded column. A category has one for each `level` but the first.

    Attributes:
        curved: Whether it has a third level, and so a square.
        coding: In words, the values that are coded −1 and 1.
    """

    input: str
    name: str
    coding: str
    low: float = -1.0
    high: float = 1.0
    curved: bool = False
    level: object = None

    def coded(self, rows: pd.DataFrame) -> Array:
        """A gap is 0. A category's column is 0 on average over its levels."""
        column = rows[self.input]
        values = (column == self.level).astype(float) if self.level is not None else column
        numbers = as_floats(values.mask(column.isna()))
        return np.nan_to_num((numbers - self.middle) / self.half)

    @property
    def middle(self) -> float:
        return self.low / 2 + self.high / 2

    @property
    def half(self) -> float:
        return self.high / 2 - self.low / 2


# One factor, or the two of a product or a square.
Term: TypeAlias = tuple[Factor, ...]


def as_floats(column: pd.Series) -> Array:
    """Dates become days since 1970."""
    if column.dtype.kind == "M":
        column = (column - pd.Timestamp(0)) / pd.Timedelta(days=1)
    return column.to_numpy(float, na_value=np.nan)


def _inputs(X: pd.DataFrame) -> pd.DataFrame:
    return X[[name for name in X if not name.endswith(FLAGS_SUFFIX) and X[name].nunique() > 1]]


def is_design(X: pd.DataFrame) -> bool:
    if len(X) > _MOST_RUNS or (X := _inputs(X)).shape[1] < 2:
        return False
    held = (X[name].value_counts().iloc[:_LEVELS].sum() for name in X)
    # Any few rows have few levels, so some must recur.
    recur = X.nunique().median() <= len(X) / 2
    return bool(recur and all(count >= _SHARE * len(X) for count in held))


def stray_cells(X: pd.DataFrame) -> pd.DataFrame:
    """Where one or two runs of a design lie beyond the two levels of all the rest, on one side.

    Such a cell is a slip or a further run. Either way, the design's effects are not about it.
    """
    strays = pd.DataFrame(False, X.index, X.select_dtypes("number").columns)
    for name in strays if len(X) >= _FEWEST_FOR_STRAYS and is_design(X) else ():
        counts = X[name].value_counts()
        usual = counts.index[counts > _MOST_STRAYS]
        below, above = X[name] < usual.min(), X[name] > usual.max()
        if len(usual) in (2, 3) and below.any() != above.any():
            strays[name] = (below | above) & ((below | above).sum() <= _MOST_STRAYS)
    return strays


def factors_of(X: pd.DataFrame) -> list[Factor]:
    X, factors = _inputs(X), []
    numbers = pd.DataFrame({name: as_floats(X[name]) for name in X if X[name].dtype.kind in "fiuM"})
    for name, column in X.items():
        if name in numbers:
            factors.append(_numeric(str(name), numbers, column.dtype.kind == "M"))
            continue
        first, *others = levels = list(pd.Categorical(column).remove_unused_categories().categories)
        for level in others:
            label = f"{name}={level}" if len(levels) > 2 else str(name)
            ends = 1 / len(levels) - 0.5, 1 / len(levels) + 0.5
            factors.append(Factor(str(name), label, f"{first} to {level}", *ends, level=level))
    return factors


def _numeric(name: str, numbers: pd.DataFrame, dates: bool) -> Factor:
    """At its factorial levels: those of the runs in which no input is at its centre."""
    known = numbers[name].dropna()
    tame = known[~wild_values(known.to_numpy())]
    low, high, which = tame.min(), tame.max(), "its range"
    centres = numbers.median().where(
        lambda centre: (centre > numbers.min()) & (centre < numbers.max())
    )
    counts = numbers.loc[~(numbers == centres).any(axis=1), name].value_counts()
    if len(counts) > 1 and counts.iloc[1] > 1 and counts.iloc[:2].sum() >= _SHARE * counts.sum():
        below, above = sorted(counts.index[:2])
        if abs(below - low - (high - above)) <= 0.05 * (high - low):
            low, high, which = below, above, "factorial levels"
    ends = (pd.Timestamp(x, unit="D").date() if dates else f"{x:.10g}" for x in (low, high))
    return Factor(name, name, "{} to {}, {}".format(*ends, which), low, high, known.nunique() > 2)


def polynomial(
    factors: Sequence[Factor],
    fractions: Collection[str] = (),
    paired: Collection[str] | None = None,
) -> list[Term]:
    """Main effects, products and squares. Only the inputs `paired` have the last two.

    The squares of a mixture's `fractions` follow from their products.
    """
    some = [factor for factor in factors if paired is None or factor.input in paired]
    return [
        *((factor,) for factor in factors),
        *((a, b) for a, b in itertools.combinations(some, 2) if a.input != b.input),
        *((factor, factor) for factor in some if factor.curved and factor.input not in fractions),
    ]


def is_square(term: Term) -> bool:
    return len(term) == 2 and term[0] == term[1]


def term_name(term: Term) -> str:
    return f"{term[0].name}^2" if is_square(term) else ":".join(factor.name for factor in term)


def model_matrix(terms: Sequence[Term], rows: pd.DataFrame) -> Array:
    """(rows, terms), with no constant."""
    coded = {factor: factor.coded(rows) for factor in {factor for term in terms for factor in term}}
    columns = [np.prod([coded[factor] for factor in term], axis=0) for term in terms]
    return np.reshape(columns, (len(terms), len(rows))).T
