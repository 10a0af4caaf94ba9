"""Whether spellings that differ in letter case are different levels, as the targets show.

AA, Aa and aa are three genotypes, but Oak and OAK are one timber. Each such set gets an F test
of its spellings against the targets, in a regression that first allows for the other inputs.
"""

import itertools
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmix.runtime.checks import Array
from bnnmix.tables import suspicions
from bnnmix.tables.categories import exact_levels, level_key
from bnnmix.tables.kinds import guess_column
from bnnmix.tables.learning import Table

# For each column, the `level_key` of every set of spellings that stay apart.
Apart = dict[str, set[str]]

_FALSE_ALARMS = 0.002  # for a set of spellings, over all its tests
_ROWS_A_SPELLING, _OTHER_ROWS = 200, 1000
_MOST_COLUMNS, _MOST_PAIRED, _MOST_TERMS, _COSINES = 200, 20, 40, 8
_FEW_VALUES = 10


def inputs_apart(
    cells: pd.DataFrame, table: Table, y: ArrayLike, skip: Collection[str] = ()
) -> Apart:
    """The inputs' spellings that `y` tells apart. Columns in `skip` are no inputs."""
    names = [
        column.name
        for column in table.columns
        if column.name not in skip
        and (column.kind == "category" or column.reason == suspicions.CONSTANT)
        and cells[column.name].dtype.kind == "O"
    ]
    spelt = {name: exact_levels(cells[name], table.schema.missing) for name in names}
    sets = [(name, *found) for name in names for found in _sets(spelt[name])]
    if not sets or np.shape(y)[:1] != (len(cells),):
        return {}
    targets = pd.DataFrame(np.asarray(y, dtype=object).reshape(len(cells), -1)).infer_objects()
    outcomes = [outcome for _, column in targets.items() for outcome in _outcomes(column)]
    inputs = {name: column for name, column in table.frame.items() if name not in skip}
    inputs |= {name: pd.Series(levels) for name, levels in spelt.items()}
    apart: Apart = {}
    for name, key, spelling in sets:
        chances = []
        for outcome in outcomes:
            rows = _some_rows(spelling, np.isfinite(outcome))
            if len(np.unique(spelling[rows][spelling[rows] >= 0])) > 1 and np.ptp(outcome[rows]):
                merged = _indicators(np.where(spelling < 0, spelt[name].codes, -2)[rows])
                others = _matrix(
                    [column for other, column in inputs.items() if other != name], rows
                )
                chances.append(_chance(outcome[rows], spelling[rows], merged, others))
        if _least(chances) < _FALSE_ALARMS:
            apart.setdefault(name, set()).add(key)
    return apart


def classes_apart(column: pd.Series, inputs: pd.DataFrame, missing: Collection[str]) -> Apart:
    """The spellings of a target that its inputs tell apart, or that are all that it has."""
    levels, apart = exact_levels(column, missing), set()
    for key, spelling in _sets(levels):
        rows = _some_rows(spelling, spelling >= 0)
        ranks = _ranks(_matrix([column for _, column in inputs.items()], rows))
        terms = np.column_stack([ranks, ranks**2, *_products(ranks)])
        base = np.full((len(rows), 1), len(rows) ** -0.5)
        chances = [
            _f_test(term, base, _indicators(spelling[rows]), spelling[rows]) for term in terms.T
        ]
        alone = (spelling >= 0).sum() == (levels.codes >= 0).sum()
        if alone or _least(chances) < _FALSE_ALARMS:
            apart.add(key)
    return {str(column.name): apart} if apart else {}


def _least(chances: list[float]) -> float:
    """The least of several p-values, with Bonferroni's correction."""
    return min(chances) * len(chances) if chances else 1.0


def _sets(levels: pd.Categorical) -> Iterator[tuple[str, Array]]:
    """Each key that has several spellings, and each row's code among them, or −1."""
    keys = pd.Index([level_key(level) for level in levels.categories])
    for key in keys[keys.duplicated()].unique():
        yield key, np.where(np.append(keys == key, False)[levels.codes], levels.codes, -1)


def _outcomes(column: pd.Series) -> list[Array]:
    """A target as numbers without its far values, and if it may hold classes as indicators."""
    guess = guess_column("y", column, ())
    if guess.readings is None:
        codes = exact_levels(column, ()).codes
        return list(np.where(codes < 0, np.nan, _indicators(codes).T[-_MOST_COLUMNS:]))
    values = np.where(guess.readings.gaps, np.nan, guess.readings.under(guess.readings.vote()))
    if not (known := np.isfinite(values)).any():
        return []
    low, high = np.quantile(values[known], [0.1, 0.9], method="nearest")
    far = (np.abs(values - (low + high) / 2) > 100 * (high - low)) & (high > low)
    distinct = np.unique(values[known])
    classes = distinct if 2 < len(distinct) <= min(_FEW_VALUES, known.sum() / 4) else ()
    return [np.where(far, np.nan, values), *(np.where(known, values == c, np.nan) for c in classes)]


def _some_rows(spelling: Array, usable: Array) -> Array:
    """Enough rows of each spelling, and of the other levels, to keep the test cheap."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(usable))
    seen = pd.Series(rows).groupby(spelling[rows]).cumcount().to_numpy()
    return rows[seen < np.where(spelling[rows] < 0, _OTHER_ROWS, _ROWS_A_SPELLING)]


def _indicators(codes: Array) -> Array:
    return (codes[:, None] == np.unique(codes)).astype(float)


def _matrix(columns: list[pd.Series], rows: Array) -> Array:
    """The columns that vary, as standardised numbers and indicators. A gap is the mean."""
    parts = [np.empty((len(rows), 0))]
    for column in (column.iloc[rows] for column in columns):
        if isinstance(column.dtype, pd.CategoricalDtype):
            parts.append(_indicators(column.cat.codes.to_numpy()))
        elif column.nunique() > 1:
            values = (column - column.min()) / (column.max() - column.min())
            parts.append(values.fillna(values.mean()).to_numpy(float)[:, None])
    matrix = np.hstack(parts)
    matrix = matrix[:, matrix.std(axis=0) > 0]
    return (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)


def _ranks(matrix: Array) -> Array:
    """From −1/2 to 1/2."""
    return (pd.DataFrame(matrix[:, :_MOST_COLUMNS]).rank().to_numpy() - 0.5) / len(matrix) - 0.5


def _products(matrix: Array) -> Iterator[Array]:
    return (a * b for a, b in itertools.combinations(matrix.T[:_MOST_PAIRED], 2))


def _chance(y: Array, spelling: Array, merged: Array, others: Array) -> float:
    """The p-value of a difference between the spellings, in level or in any input's slope."""
    cosines = np.cos(np.pi * (_ranks(others)[..., None] + 0.5) * np.arange(1, _COSINES + 1))
    curves = others**2, cosines.reshape(len(y), -1), *_products(others)
    terms, y = np.column_stack([others, *curves]), y / np.abs(y).max()
    start = np.hstack([merged, others]) if others.shape[1] <= len(y) / 4 else merged
    base, misfit = _forward_selection(y, start, terms)
    if y.min() > 0:
        # Scaled by the geometric mean, the log has residuals that compare with the plain ones.
        logs = np.log(y) * np.exp(np.log(y).mean())
        log_base, log_misfit = _forward_selection(logs, start, terms)
        y, base = (logs, log_base) if log_misfit < misfit else (y, base)
    indicators = _indicators(spelling)[:, int(spelling.min() < 0) :]
    slopes = [
        _f_test(
            y, _extended(base, indicators.sum(axis=1, keepdims=True) * x), indicators * x, spelling
        )
        for x in others.T[:_MOST_PAIRED, :, None]
    ]
    return _least([_f_test(y, base, indicators, spelling), _least(slopes)])


def _forward_selection(y: Array, start: Array, terms: Array) -> tuple[Array, float]:
    """An orthonormal basis of `start` and the terms that beat chance, and y's sum of squares."""
    from scipy import special  # slow to load, and most tables never get here

    base = _extended(np.empty((len(y), 0)), start)
    residuals, terms = y - base @ (base.T @ y), terms - base @ (base.T @ terms)
    for _ in range(_MOST_TERMS if terms.size else 0):
        sizes, spare = np.vecdot(terms.T, terms.T), len(y) - base.shape[1] - 1
        gains = (residuals @ terms) ** 2 / np.where(sizes > 1e-9, sizes, np.inf)
        best, total = gains.argmax(), residuals @ residuals
        left = max(total - gains[best], 0.0) / max(total, 1e-300)
        if spare < 2 or total < 1e-20 or special.betainc(spare / 2, 0.5, left) * len(gains) > 0.05:
            break
        unit = terms[:, best] / np.sqrt(sizes[best])
        base, residuals = np.column_stack([base, unit]), residuals - unit * (unit @ residuals)
        terms = terms - np.outer(unit, unit @ terms)
    return base, float(residuals @ residuals)


def _extended(base: Array, columns: Array) -> Array:
    """An orthonormal basis, followed by the directions that `columns` add to it."""
    vectors, sizes, _ = np.linalg.svd(columns - base @ (base.T @ columns), full_matrices=False)
    return np.column_stack([base, vectors[:, sizes > 1e-6]])


def _f_test(y: Array, base: Array, columns: Array, spelling: Array) -> float:
    from scipy import special

    full, spelt = _extended(base, columns), spelling >= 0
    added, spare = full.shape[1] - base.shape[1], len(y) - full.shape[1]
    gain = np.sum((y @ full[:, base.shape[1] :]) ** 2)
    if not (added and spare and gain > 1e-18 * (y @ y)):
        return 1.0
    squares, freedoms = (y - full @ (full.T @ y)) ** 2, 1 - np.vecdot(full, full)
    # These rows may be noisier than the others.
    noise = max(squares.sum() / spare, squares[spelt].sum() / max(freedoms[spelt].sum(), 1), 1e-300)
    chance = special.fdtrc(added, spare, gain / added / noise)
    if len(np.unique(y)) > min(_FEW_VALUES, len(y) / 4):
        return float(chance)
    # The F test overrates a rare spelling that meets a rare class. No permutation test could give
    # less than one over the number of ways to deal the spellings out.
    ways = (
        special.gammaln(spelt.sum() + 1) - special.gammaln(np.bincount(spelling[spelt]) + 1).sum()
    )
    return float(max(chance, np.exp(-ways)))
