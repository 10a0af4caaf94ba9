"""The settings that a table covers, and how to change one input without breaking a recipe."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnnmix.fitting.inputs.space import InputSpace
from bnnmix.runtime.checks import Array
from bnnmix.tables.schema import FLAGS_SUFFIX

_MOST_LEVELS = 12
# A value is left off an axis if it is this many times the others' range beyond them.
_WILD = 3.0


def is_category(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def usual_range(values: Array) -> tuple[float, float]:
    """The least and the greatest value, unless they would squeeze all others into a corner."""
    low, high = np.quantile(values, [0.03, 0.97], method="nearest")
    reach = _WILD * (high - low) or np.inf
    usual = values[(values >= low - reach) & (values <= high + reach)]
    return float(usual.min()), float(usual.max())


def _coarse(column: pd.Series) -> pd.Series:
    """Dates to the day, and numbers to between 10 and 100 steps over their usual range."""
    if column.dtype.kind == "M":
        return column.dt.floor("D")
    if not len(known := column.dropna().to_numpy(float)):
        return column
    low, high = usual_range(known)
    # A far value is one row's, however it is rounded.
    return column.clip(low, high).round(
        -int(np.floor(np.log10((high - low or abs(high) or 1) / 10)))
    )


@dataclass(frozen=True)
class Domain:
    """The rows that a page describes, in the space of its model.

    If `private`, the values that it offers for showing are rounded, and are not any row's own.
    """

    X: pd.DataFrame
    space: InputSpace
    private: bool = False

    @property
    def names(self) -> list[str]:
        """The inputs. X may also have columns of flags, for inputs with limits such as <0.05."""
        return [name for name in self.X if not name.endswith(FLAGS_SUFFIX)]

    def partners(self, name: str) -> list[str]:
        mixtures = (mixture.names for mixture in self.space.mixtures if name in mixture.names)
        return [other for names in mixtures for other in names if other != name]

    def moved(self, rows: pd.DataFrame, name: str, values: pd.Series) -> pd.DataFrame:
        """`rows` with one input changed. Other fractions make up the difference, in proportion."""
        flags = {name + FLAGS_SUFFIX: np.int8(0)} if name + FLAGS_SUFFIX in rows else {}
        return self.space.moved(rows.assign(**flags), {name: values.array}, loose=())

    def shown(self, name: str) -> pd.Series:
        """An input's values, as the page may show them."""
        column = self.X[name]
        return _coarse(column) if self.private and not is_category(column) else column

    def grid(self, name: str, count: int) -> pd.Series:
        """Values that span an input: its commonest categories, or `count` even steps."""
        observed = self.shown(name).dropna()
        if is_category(observed):
            counts = observed.value_counts()
            common = counts[counts > 0].index[:_MOST_LEVELS]
            return pd.Series(common, dtype=observed.dtype).sort_values(ignore_index=True)
        if observed.dtype.kind == "M":
            return pd.Series(pd.date_range(observed.min(), observed.max(), count))
        low, high = usual_range(observed.to_numpy())
        if (observed == observed.round()).all() and high - low < count:
            return pd.Series(np.arange(low, high + 1))
        return pd.Series(np.linspace(low, high, count))

    def contrasts(self, name: str) -> pd.Series:
        """A few values that were tried and lie well apart: low, middle and high."""
        observed = self.shown(name).dropna()
        if is_category(observed):
            counts = observed.value_counts()
            return pd.Series(counts[counts > 0].index[:4], dtype=observed.dtype)
        ordered = observed.drop_duplicates().sort_values()
        chosen = np.round(np.array([0.1, 0.5, 0.9]) * (len(ordered) - 1)).astype(int)
        return ordered.iloc[np.unique(chosen)].reset_index(drop=True)

    def sample(self, count: int, seed: int = 0) -> pd.DataFrame:
        """`count` rows, with repeats only when the table is shorter."""
        order = np.random.default_rng(seed).permutation(len(self.X))
        return self.X.iloc[np.resize(order, count)].reset_index(drop=True)
