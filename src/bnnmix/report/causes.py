"""Faults of a table that good held-out scores would hide: a leaked target, and a drift."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special, stats

from bnnmix.fitting.rows import Rows
from bnnmix.report.domain import is_category
from bnnmix.report.scores import Check
from bnnmix.report.writing import number

_FEWEST_ROWS, _FALSE_ALARMS = 20, 0.001
# Squared correlations: of an input that explains nearly everything, and of one that is exact.
_NEARLY_ALL, _EXACT = 0.99, 0.9999
_LEAST_DRIFT = 0.2  # as a correlation; a long table shows far smaller ones beyond doubt


def leaks(rows: Rows, target: str) -> Iterator[str]:
    """An input that gives the target by itself, though it was not set and others matter too."""
    measured = rows.y[target].notna().to_numpy() & (rows.flags[:, list(rows.y).index(target)] == 0)
    X, y = rows.X.loc[measured, rows.columns.schema.names], rows.y.loc[measured, target]
    for name in X if X.shape[1] > 1 else ():
        known = X[name].notna()
        x, known_y = X.loc[known, name], y[known]
        if len(x) < _FEWEST_ROWS or known_y.nunique() < 2 or x.nunique() < 2:
            continue
        others = X[known].drop(columns=name)
        if _names_the_class(x, known_y) if rows.classify else _is_a_copy(x, known_y, others):
            yield (
                f"{name} alone gives {target} almost exactly. If it is the same result in another "
                "form, or is known only afterwards, these scores mean nothing: fit again with "
                "--ignore for it."
            )


def _names_the_class(x: pd.Series, y: pd.Series) -> bool:
    """Each value goes with one class, and the classes have few values each or lie in ranges."""
    if (y.groupby(x, observed=True).nunique() > 1).any() or y.value_counts().iloc[1] < 10:
        return False
    if is_category(x):
        return x.nunique() <= 2 * y.nunique()
    return np.count_nonzero(np.diff(y.to_numpy()[np.argsort(x.to_numpy())])) == y.nunique() - 1


def _is_a_copy(x: pd.Series, y: pd.Series, others: pd.DataFrame) -> bool:
    if x.dtype.kind != "f":
        return False
    share = max(x.corr(y) ** 2, x.corr(y, method="spearman") ** 2)
    return (
        bool(share > _NEARLY_ALL) and not _was_set(x, y) and (share > _EXACT or _predict(others, y))
    )


def _was_set(x: pd.Series, y: pd.Series) -> bool:
    """As in a calibration: in even steps, or at levels whose results differ but lie well apart."""
    if x.is_unique:
        return bool(np.ptp(np.diff(np.sort(x))) < 1e-6 * x.std())
    levels = y.groupby(x)
    # A rounded copy would spread its results evenly from one level to the next.
    apart = levels.var().mean() ** 0.5 < 0.2 * levels.mean().diff().abs().median()
    return bool(apart and x.nunique() < 0.8 * y.nunique())


def _predict(X: pd.DataFrame, y: pd.Series) -> bool:
    """Whether any of these inputs goes with y beyond chance."""
    columns = pd.get_dummies(X).rank().fillna(len(X) / 2)
    r = columns.loc[:, columns.nunique() > 1].corrwith(y.rank()).abs()
    return (
        bool(len(r)) and 2 * special.ndtr(-r.max() * np.sqrt(len(y) - 1)) * len(r) < _FALSE_ALARMS
    )


def drift(rows: Rows, check: Check) -> Iterator[str]:
    """Held-out errors that rise or fall down the table, unless it is sorted by a target."""
    if check.classes is not None or any(
        _is_sorted(column.dropna()) for _, column in rows.y.items()
    ):
        return
    ours = check.ours
    table = pd.DataFrame({"place": rows.y.index.get_indexer(ours.index), "pit": ours["pit"]})
    # The rows of a batch err together, and those of a replicated setting need not be adjacent.
    runs = table.groupby(check.units).mean() if rows.groups is not None else table
    if len(runs) < _FEWEST_ROWS / 2 or runs["pit"].nunique() < 3:
        return
    r = stats.spearmanr(runs["place"], runs["pit"]).statistic
    count = min(len(runs), _count_of_stretches(table, check))
    chance = 2 * stats.t.sf(abs(r) * np.sqrt((count - 2) / (1 - r**2 + 1e-12)), count - 2)
    if abs(r) > _LEAST_DRIFT and chance < _FALSE_ALARMS:
        misses = (ours["actual"] - ours["median"]).iloc[np.argsort(table["place"].to_numpy())]
        first, *_, last = (np.median(part) for part in np.array_split(misses.to_numpy(), 4))
        size = abs(last - first)
        yield (
            f"Its errors drift down the table: for the same inputs, {check.target} is about "
            f"{number(size, size / 10)} {'higher' if r > 0 else 'lower'} in the last quarter than "
            "in the first. If the rows are in the order of the runs, something changed: add the "
            "date or the batch as an input."
        )


def _count_of_stretches(table: pd.DataFrame, check: Check) -> int:
    """Adjacent repeats of one setting share its error, and count as one."""
    return 1 + int(np.count_nonzero(np.diff(check.units[np.argsort(table["place"].to_numpy())])))


def _is_sorted(values: pd.Series) -> bool:
    steps = np.sign(np.diff(values.to_numpy(float)))
    return bool(abs(steps.sum()) >= 0.8 * np.count_nonzero(steps))
