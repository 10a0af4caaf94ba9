"""How much worse held-out predictions get when one input is scrambled."""

import numpy as np
import pandas as pd
from scipy import stats

from bnnmix.assess import evaluation
from bnnmix.assess.evaluation import Trial
from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.scores import least_errors
from bnnmix.report.domain import Domain
from bnnmix.report.effects import Functions
from bnnmix.report.scores import mean_and_error
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

# Rows that are predicted, over all inputs and splits; and the fewest and most for one input.
_BUDGET, _FEWEST, _MOST = 16_000, 200, 600
_DRAWS = 16
_CELLS_AT_ONCE = 2**21


def importance(task: Rows, domain: Domain, trials: list[Trial]) -> dict[str, pd.DataFrame]:
    """For each target, a row for each input, the most important first.

    `rise` is the growth of the average miss, or for classes the fall in the probability given to
    the right one. `low` and `high` are its 90 % interval, and `clear` says that it is not chance.
    """
    rng, names = np.random.default_rng(0), domain.names
    units = evaluation.units(task)
    count = int(np.clip(_BUDGET / len(names), _FEWEST, _MOST) / len(trials))
    chosen = [np.resize(rng.permutation(trial.test), count) for trial in trials]
    misses = np.concatenate(
        [
            _scrambled_misses(task.take(rows), domain, trial.model, rng)
            for rows, trial in zip(chosen, trials, strict=True)
        ]
    )
    found = {}
    for output, target in enumerate(task.y):
        known = ~np.isnan(misses[:, 0, output])
        own, own_units = misses[known, :, output], units[np.concatenate(chosen)[known]]
        if len(set(own_units)) < 2:
            found[target] = pd.DataFrame(np.nan, names, ["rise", "low", "high"]).assign(clear=False)
            continue
        rise, error = mean_and_error(own[:, 1:] - own[:, :1], own_units)
        # Among many idle inputs some would pass the plain test by chance, so `clear` is stricter.
        levels = [[0.95], [1 - 0.05 / len(names)]]
        margin, strict = error * stats.t.ppf(levels, len(set(own_units)) - 1)
        table = pd.DataFrame({"rise": rise, "low": rise - margin, "high": rise + margin}, names)
        table["clear"] = (rise > strict) & (rise > 0.02 * own[:, 0].mean())
        found[target] = table.sort_values("rise", ascending=False, kind="stable")
    return found


def _scrambled_misses(
    rows: Rows, domain: Domain, model: FittedModel, rng: np.random.Generator
) -> Array:
    """(rows, 1 + inputs, targets): as the rows are, and then with each input scrambled."""
    # Values come from the whole table, since a short split may hold no other.
    X, donors = (
        rows.X.reset_index(drop=True),
        domain.X.sample(len(rows), replace=True, random_state=rng),
    )
    functions, names, parts = model.draw(_DRAWS), [None, *domain.names], []
    for span in spans(len(names), max(1, _CELLS_AT_ONCE // X.size)):
        frames = [
            X if name is None else domain.moved(X, name, donors[name]) for name in names[span]
        ]
        parts.append(_misses(rows, model, functions, pd.concat(frames, ignore_index=True)))
    return np.concatenate(parts).swapaxes(0, 1)


def _misses(rows: Rows, model: FittedModel, functions: Functions, X: pd.DataFrame) -> Array:
    draws = functions(X)
    draws = draws.reshape(len(draws), -1, len(rows), draws.shape[-1])
    if rows.classes is not None:
        right = rows.classes.astype(str)[rows.values] == model.output_names
        return 1 - (draws.mean(axis=0) * right).sum(axis=-1, keepdims=True)
    return abs(least_errors(np.median(draws, axis=0), rows.y.to_numpy(), rows.censored))
