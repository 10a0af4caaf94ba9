"""How far each input moves the drawn functions."""

import numpy as np
import pandas as pd

from bnnmix.decide.effects.table import NEGLIGIBLE, NONE, REAL, UNSURE
from bnnmix.report.domain import Domain
from bnnmix.report.effects import Functions
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

DRAWS = 96
# Rows that are predicted, over all inputs; and the fewest and most for one input.
_BUDGET, _FEWEST, _MOST = 3000, 24, 300
_CELLS_AT_ONCE = 2**21
# An input is real if all but this share of the draws agree on its effect, and it has this size,
# over the results' deviation. Among many idle inputs, some would pass a plainer test.
_DISSENT, _LEAST = 0.02, 0.03


def importance(
    functions: Functions, domain: Domain, spreads: Array, classes: bool
) -> list[pd.DataFrame]:
    """For each target, a row for each input, the most important first.

    `size` is the deviation of the part of the function that an input has a hand in, the root of its
    total Sobol variance. `low` and `high` are its 90 % interval, and `finding` is as in `effects`.
    """
    names, found = domain.names, []
    if not names:
        return [pd.DataFrame(columns=["size", "low", "high", "finding"])] * len(spreads)
    count = int(np.clip(_BUDGET / len(names), _FEWEST, _MOST))
    rows, donors = domain.sample(count), domain.sample(count, seed=1)
    donors = donors.sample(frac=1, random_state=0)  # or a short table would repeat its few pairs
    before = functions(rows)[:, None]
    for span in spans(len(names), max(1, _CELLS_AT_ONCE // max(rows.size, before.size))):
        moved = [domain.moved(rows, name, donors[name]) for name in names[span]]
        after = functions(pd.concat(moved, ignore_index=True))
        changes = (after.reshape(len(after), len(moved), count, -1) - before) / np.sqrt(2 * count)
        luck = [_luck(domain.X[name], rows[name], donors[name]) for name in names[span]]
        changes *= np.reshape(luck, (-1, 1, 1))
        # Each class's gain is another's loss.
        changes = changes.reshape(*changes.shape[:2], -1, 1) / np.sqrt(2) if classes else changes
        found.append(_summary(np.clip(changes, -1e100, 1e100)))
    tables = []
    for (size, low, high, agreed), spread in zip(np.concatenate(found).T, spreads, strict=False):
        table = pd.DataFrame({"size": size, "low": np.maximum(low, 0), "high": high}, names)
        real = (agreed > 0) & (size > _LEAST * spread)
        table["finding"] = np.select([real, high <= NEGLIGIBLE * spread], [REAL, NONE], UNSURE)
        tables.append(table.sort_values("size", ascending=False, kind="stable"))
    return tables


def _luck(column: pd.Series, before: pd.Series, after: pd.Series) -> float:
    """The factor that undoes how far these few pairs happened to move a number."""
    if not pd.api.types.is_float_dtype(column) or column.isna().any():
        return 1.0
    moved = np.mean((after.to_numpy() - before.to_numpy()) ** 2)
    return float(np.sqrt(2 * column.var(ddof=0) / moved)) if moved else 1.0


def _summary(changes: Array) -> Array:
    """From (draws, inputs, rows, targets), (inputs, 4, targets).

    Every draw has some size, so the lower end counts only what it shares with the typical draw.
    """
    typical = np.median(changes, axis=0)
    size = np.linalg.norm(typical, axis=1)
    along = (changes * typical).sum(axis=2) / (size + 1e-300)
    high = np.quantile(np.linalg.norm(changes, axis=2), 0.95, axis=0)
    low, agreed = np.quantile(along, [0.05, _DISSENT], axis=0)
    return np.stack([size, np.minimum(low, size), high, agreed], axis=1)
