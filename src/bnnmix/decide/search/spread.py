"""A few rows that stand for many: a space-filling start, or the background of an explanation."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from bnnmix.runtime.checks import Array

_MOST_ROWS = 2000


def spread_out(
    rows: pd.DataFrame, count: int, rng: np.random.Generator, taken: pd.DataFrame | None = None
) -> Array:
    """The positions of `count` rows that, with those `taken`, are distributed most like all.

    Each is chosen to lower the energy distance (Székely and Rizzo) the most. Distances along
    single inputs count too, so that each input's own range is covered evenly.
    """
    sample = rng.permutation(len(rows))[: max(_MOST_ROWS, count)]
    both = pd.concat([rows.iloc[sample], taken], ignore_index=True)[rows.columns]
    points, fixed = np.split(_coordinates(both), [len(sample)])
    distances = _distances(points, points)
    attraction, repulsion = distances.mean(axis=1), _distances(points, fixed).sum(axis=1)
    chosen: list[int] = []

    def add_best() -> None:
        cost = attraction - repulsion / (len(fixed) + len(chosen) + 1)
        cost[chosen] = np.inf
        chosen.append(int(np.argmin(cost)))
        repulsion[:] += distances[chosen[-1]]

    for _ in range(count):
        add_best()
    for _ in range(3 * count):  # early choices are made again, knowing the later ones
        repulsion -= distances[chosen.pop(0)]
        add_best()
    return sample[chosen]


def _distances(a: Array, b: Array) -> Array:
    return np.asarray(cdist(a, b) + cdist(a, b, "cityblock") / np.sqrt(a.shape[1]))


def _coordinates(frame: pd.DataFrame) -> Array:
    """Categories one-hot, and numbers half by their rank and half by their value, from 0 to 1."""
    parts = []
    for _, column in frame.items():
        if column.dtype.kind in "fiuM":
            ranks = column.rank(pct=True)
            values = (column - column.min()) / (column.max() - column.min())
            parts.append(((ranks + values.fillna(ranks)) / 2).fillna(0.5).to_numpy(float))
        else:
            parts.append(pd.get_dummies(column.astype(str)).to_numpy(float) / 2)
    return np.column_stack(parts)
