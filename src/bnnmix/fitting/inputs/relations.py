"""The linear relations that all the rows of a table obey, up to their rounding."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from bnnmix.runtime.checks import Array

_MOST_COLUMNS = 500
# As shares of the spread of a relation's terms: the scatter below which it counts as one, and
# the break that is always forgiven, since a new row may be rounded where the old ones were not.
_MOST_SCATTER, _LEAST_SLACK = 0.1, 0.05
_FALSE_ALARMS = 1e-3


class Relations(NamedTuple):
    """Rows keep `row @ normals` within `slack` of `levels`; normals is (columns, relations)."""

    normals: Array
    levels: Array
    slack: Array


def linear_relations(rows: Array, spare_rows: int = 3) -> Relations | None:
    """The relations that hold in `spare_rows` more distinct rows than it takes to fit them.

    Relations among two-valued columns alone are left out: one-hot columns obey them by
    construction, or because two rare categories happened to meet.
    """
    rows = np.unique(rows, axis=0)
    low, high = rows.min(axis=0), rows.max(axis=0)
    graded = ((rows > low) & (rows < high)).any(axis=0)
    order = np.argsort(~graded, kind="stable")
    order = order[(high > low)[order]][:_MOST_COLUMNS]
    # Dividing by the reach first keeps squares of huge or tiny values finite.
    reach = np.maximum(np.abs(low), np.abs(high))[order]
    scaled = rows[:, order] / reach
    centre, spread = scaled.mean(axis=0), scaled.std(axis=0)
    scaled = (scaled - centre) / spread

    normals, slacks = [], []
    for normal, freedom in _dependencies(scaled, spare_rows):
        involved = np.abs(normal) > 1e-3
        settings = len(np.unique(scaled[:, involved], axis=0))
        if graded[order][involved].any() and settings - involved.sum() >= spare_rows:
            normals.append(normal)
            slacks.append(_slack(scaled @ normal, freedom, len(order)))
    if not normals:
        return None
    weights = np.transpose(normals) / spread[:, None]
    full = np.zeros((rows.shape[1], len(normals)))
    full[order] = weights / reach[:, None]
    return Relations(full, centre @ weights, np.array(slacks))


def _dependencies(scaled: Array, spare_rows: int) -> Iterator[tuple[Array, int]]:
    """For each column that the earlier ones nearly fix: a unit normal, and its spare rows."""
    count, width = scaled.shape
    # `inverse` is that of the Cholesky factor of the basis's Gram matrix.
    gram, inverse = scaled.T @ scaled, np.zeros((width, width))
    basis: list[int] = []
    for column in range(width):
        size = len(basis)
        freedom = count - size - 1
        if freedom < spare_rows:
            return
        normal, shared = np.eye(1, width, column)[0], np.zeros(0)
        if basis:
            shared = inverse[:size, :size] @ gram[basis, column]
            normal[basis] = -shared @ inverse[:size, :size]
        left, length = max(gram[column, column] - shared @ shared, 0.0), np.linalg.norm(normal)
        # Few spare rows can look flat by luck, so they must be flatter, at their upper bound.
        allowed = _MOST_SCATTER * length * min(1.0, freedom / (2 * size + 1))
        if left / special.chdtri(freedom, 0.95) < allowed**2:
            yield normal / length, freedom
        else:
            basis.append(column)
            inverse[size, : size + 1] = normal[basis] / np.sqrt(left)


def _slack(residuals: Array, freedom: int, tests: int) -> float:
    """A regression's prediction bound, widened for residuals with long tails."""
    bound = -special.stdtrit(freedom, _FALSE_ALARMS / tests) * np.sqrt(
        residuals @ residuals / freedom
    )
    overfit = np.sqrt(len(residuals) / freedom)
    return float(max(overfit * max(bound, 2 * np.abs(residuals).max()), _LEAST_SLACK))
