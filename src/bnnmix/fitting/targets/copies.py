"""Rows that repeat another whole, target included, more often than chance explains.

A copy looks like a second measurement without any error, and would drive the noise to zero.
Replicates of a count or a rounded value agree too, and those are observations.
"""

import numpy as np
import pandas as pd
from scipy import special

from bnnmix.fitting.targets.grids import rounding_step
from bnnmix.runtime.checks import Array

_BY_CHANCE = 1e-3
# Without replicates that differ, the noise may be this many times less than neighbours' gaps.
_QUIET = 4.0
_MOST_NEIGHBOURS = 2000


def row_identities(rows: Array) -> Array:
    """An integer for each row; equal rows, gaps included, get the same one."""
    return np.unique(np.where(np.isnan(rows), np.inf, rows), axis=0, return_inverse=True)[1].ravel()


def copies(inputs: Array, Y: Array, censored: Array) -> Array:
    """Which rows are copies. `inputs` are finite and of about unit size, and include any batch."""
    setting = row_identities(inputs)
    record = row_identities(np.c_[setting, Y, censored])
    repeat = pd.Series(record).groupby(record).cumcount().to_numpy()  # 0 for the first
    if not repeat.any():
        return repeat > 0
    counts, first = np.bincount(record), repeat == 0
    times = int(np.gcd.reduce(counts))
    # In a table that was pasted twice every count is even, also among replicates that differ.
    pasted = float(times) ** (setting.max() - record.max()) < _BY_CHANCE

    free = ~_ties_by_nature(Y, censored, first)
    sizes = np.bincount(setting[free], minlength=setting.max() + 1)
    tied = len(np.unique(setting[free & ~first]))
    if tied and not pasted:
        pairs = (sizes * (sizes - 1) / 2)[sizes > 1]
        one = _chance_of_a_tie(inputs[first], Y[first], setting[first])
        chance = np.minimum(pairs * one, 1).mean()
        pasted = special.bdtrc(tied - 1, len(pairs), chance) < _BY_CHANCE
    if not pasted:
        return np.zeros(len(Y), bool)
    return repeat >= counts[record] // times if times > 1 else free & ~first


def _ties_by_nature(Y: Array, censored: Array, first: Array) -> Array:
    """Rows that hold only limits, or a zero or an extreme that other settings reach too."""
    natural = np.isnan(Y) | (censored != 0)
    for value in (0.0, np.nanmin(Y, axis=0), np.nanmax(Y, axis=0)):
        natural |= (value == Y) & (np.sum(Y[first] == value, axis=0) > 1)
    return np.asarray(natural.all(axis=1))


def _chance_of_a_tie(inputs: Array, Y: Array, setting: Array) -> float:
    """A generous chance that two true replicates agree, from the distinct records."""
    chances = [1.0]
    for y in Y.T:
        seen = ~np.isnan(y)
        if len(np.unique(y[seen])) < 2:
            continue
        step = rounding_step(y)
        values = pd.DataFrame({"setting": setting, "y": y}).drop_duplicates().sort_values("y")
        gaps = values.groupby("setting")["y"].diff().dropna()
        if len(gaps):
            chances.append(step / gaps.quantile(0.25, interpolation="lower"))
            continue
        some = np.flatnonzero(seen)[:: seen.sum() // _MOST_NEIGHBOURS + 1]
        from scipy.spatial.distance import cdist  # slow to load, and few tables get here

        distances = cdist(inputs[some], inputs[some])
        np.fill_diagonal(distances, np.inf)
        gap = np.abs(y[some] - y[some][distances.argmin(axis=1)]).mean() / _QUIET
        chances.append(step / (step + gap) if gap else 1.0)
    return float(min(chances))
